/* Heat diffusion on a square grid of ranks. Each step exchanges halos with
 * four neighbours, relaxes the tile, and sums the change over all ranks.
 *
 * A hot spot lies on one tile, which takes extra sweeps at every step: the
 * other ranks wait for it in the allreduce. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 512, STEPS = 10, HOT_SWEEPS = 3 };

typedef double Tile[SIDE + 2][SIDE + 2];

/* The cell of a tile at place i along an edge, on the border (depth 0) or just inside it (depth 1). */
static double *edge(Tile tile, int direction, int i, int depth) {
  int across = direction % 2 ? SIDE + 1 - depth : depth;
  return direction < 2 ? &tile[across][i + 1] : &tile[i + 1][across];
}

static void exchange(Tile tile, const int neighbours[4]) {
  double out[4][SIDE], in[4][SIDE];
  MPI_Request requests[8];
  int pending = 0;
  for (int d = 0; d < 4; d++)
    if (neighbours[d] >= 0)
      MPI_Irecv(in[d], SIDE, MPI_DOUBLE, neighbours[d], d ^ 1, MPI_COMM_WORLD, &requests[pending++]);
  for (int d = 0; d < 4; d++)
    if (neighbours[d] >= 0) {
      for (int i = 0; i < SIDE; i++)
        out[d][i] = *edge(tile, d, i, 1);
      MPI_Isend(out[d], SIDE, MPI_DOUBLE, neighbours[d], d, MPI_COMM_WORLD, &requests[pending++]);
    }
  MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
  for (int d = 0; d < 4; d++)
    for (int i = 0; neighbours[d] >= 0 && i < SIDE; i++)
      *edge(tile, d, i, 0) = in[d][i];
}

static double relax(Tile tile) {
  double change = 0;
  for (int y = 1; y <= SIDE; y++)
    for (int x = 1; x <= SIDE; x++) {
      double mean = (tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1]) / 4;
      change += fabs(mean - tile[y][x]);
      tile[y][x] = mean;
    }
  return change;
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int width = (int)lround(sqrt(ranks)), row = rank / width, column = rank % width;
  if (width * width != ranks) {
    fprintf(stderr, "stencil: the number of ranks must be a square\n");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  int neighbours[4] = {row > 0 ? rank - width : -1, row < width - 1 ? rank + width : -1,
                       column > 0 ? rank - 1 : -1, column < width - 1 ? rank + 1 : -1};
  int hot = row == 1 && column == 1;

  Tile *tile = malloc(sizeof(Tile));
  for (int y = 0; y < SIDE + 2; y++)
    for (int x = 0; x < SIDE + 2; x++)
      (*tile)[y][x] = hot ? 100 : 20;
  MPI_Barrier(MPI_COMM_WORLD);

  double total = 0;
  for (int step = 0; step < STEPS; step++) {
    exchange(*tile, neighbours);
    double change = 0;
    for (int sweep = 0; sweep < (hot ? HOT_SWEEPS : 1); sweep++)
      change += relax(*tile);
    MPI_Allreduce(&change, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0)
    printf("stencil: the last step changed %g\n", total);
  free(tile);
  MPI_Finalize();
  return 0;
}
