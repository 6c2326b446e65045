/* Frames pass through a chain of filters, one for each rank, with blocking
 * sends and receives. The filter in the middle is slower than the others: the
 * ranks before it wait to send, and those after it wait to receive. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 65536, FRAMES = 16, PASSES = 2, SLOW_PASSES = 8 };

static void smooth(float *frame) {
  for (int i = 1; i < SAMPLES; i++)
    frame[i] = 0.75f * frame[i] + 0.25f * frame[i - 1];
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  float *frame = calloc(SAMPLES, sizeof *frame);
  double energy = 0, total;

  for (int number = 0; number < FRAMES; number++) {
    if (rank > 0)
      MPI_Recv(frame, SAMPLES, MPI_FLOAT, rank - 1, number, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
      for (int i = 0; i < SAMPLES; i++)
        frame[i] = 1 + (i + number) % 17;
    for (int pass = 0; pass < (rank == ranks / 2 ? SLOW_PASSES : PASSES); pass++)
      smooth(frame);
    energy += frame[SAMPLES - 1];
    if (rank < ranks - 1)
      MPI_Send(frame, SAMPLES, MPI_FLOAT, rank + 1, number, MPI_COMM_WORLD);
  }
  MPI_Reduce(&energy, &total, 1, MPI_DOUBLE, MPI_SUM, ranks - 1, MPI_COMM_WORLD);
  if (rank == ranks - 1)
    printf("pipeline: energy %g\n", total);
  free(frame);
  MPI_Finalize();
  return 0;
}
