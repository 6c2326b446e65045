/* A matrix is scattered by rows, transposed twice, and gathered again: first
 * by pairwise MPI_Sendrecv, then by MPI_Alltoall. There is little to compute,
 * so the network's backbone bounds the run. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 128, CELLS = BLOCK * BLOCK, ROUNDS = 3, ROOT = 2 };

/* A rank's rows are stored as one square block for each rank. */
static void transpose_blocks(double *to, const double *from, int blocks) {
  for (int b = 0; b < blocks; b++)
    for (int y = 0; y < BLOCK; y++)
      for (int x = 0; x < BLOCK; x++)
        to[b * CELLS + x * BLOCK + y] = from[b * CELLS + y * BLOCK + x];
}

int main(int argc, char **argv) {
  int rank, ranks, rounds = ROUNDS;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int share = ranks * CELLS;
  double *rows = calloc(share, sizeof *rows), *spare = calloc(share, sizeof *spare), *matrix = NULL;
  if (rank == ROOT) {
    matrix = malloc(ranks * share * sizeof *matrix);
    for (int i = 0; i < ranks * share; i++)
      matrix[i] = i;
  }
  MPI_Bcast(&rounds, 1, MPI_INT, ROOT, MPI_COMM_WORLD);
  MPI_Scatter(matrix, share, MPI_DOUBLE, rows, share, MPI_DOUBLE, ROOT, MPI_COMM_WORLD);

  for (int round = 0; round < rounds; round++) {
    for (int i = 0; i < CELLS; i++)
      spare[rank * CELLS + i] = rows[rank * CELLS + i];
    for (int shift = 1; shift < ranks; shift++) {
      int to = (rank + shift) % ranks, from = (rank - shift + ranks) % ranks;
      MPI_Sendrecv(rows + to * CELLS, CELLS, MPI_DOUBLE, to, 0, spare + from * CELLS, CELLS, MPI_DOUBLE, from, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    transpose_blocks(rows, spare, ranks);
    MPI_Alltoall(rows, CELLS, MPI_DOUBLE, spare, CELLS, MPI_DOUBLE, MPI_COMM_WORLD);
    transpose_blocks(rows, spare, ranks);
  }

  int wrong = 0, all_wrong;
  for (int i = 0; i < share; i++)
    wrong += rows[i] != rank * share + i;
  MPI_Reduce(&wrong, &all_wrong, 1, MPI_INT, MPI_SUM, ROOT, MPI_COMM_WORLD);
  MPI_Gather(rows, share, MPI_DOUBLE, matrix, share, MPI_DOUBLE, ROOT, MPI_COMM_WORLD);
  if (rank == ROOT)
    printf("transpose: %d cells are out of place\n", all_wrong);
  free(matrix);
  free(spare);
  free(rows);
  MPI_Finalize();
  return 0;
}
