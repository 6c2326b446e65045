// The ways to start, name and end a request, between two ranks. Rank 0 does what is to be seen.
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
static char out[1 << 16], in[1 << 16], pool[1 << 17];

static void first(void) {
	MPI_Request q[40];
	MPI_Message messages[2];
	int flag, size;
	void *detached;

	// Small sends are over at once, and libraries give them all one handle.
	for (int i = 0; i < 3; i++) MPI_Isend(out, i, MPI_INT, 1, i, WORLD, &q[i]);
	MPI_Wait(&q[1], MPI_STATUS_IGNORE);
	MPI_Wait(&q[2], MPI_STATUS_IGNORE);
	MPI_Waitall(3, q, MPI_STATUSES_IGNORE);

	MPI_Irecv(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, q);
	MPI_Irecv(in + 800, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, q + 1);
	for (flag = 0; !flag;) MPI_Request_get_status(q[0], &flag, MPI_STATUS_IGNORE);
	MPI_Waitall(2, q, MPI_STATUSES_IGNORE);

	MPI_Irecv(in, 1, MPI_INT, 1, 99, WORLD, q);
	MPI_Cancel(q);
	MPI_Wait(q, MPI_STATUS_IGNORE);
	MPI_Irecv(in, 1, MPI_INT, 1, 99, WORLD, q);
	MPI_Cancel(q);
	MPI_Request_free(q);

	// Two matched messages of one tag, taken in the other order.
	MPI_Mprobe(1, 4, WORLD, &messages[0], MPI_STATUS_IGNORE);
	for (flag = 0; !flag;) MPI_Improbe(MPI_ANY_SOURCE, 4, WORLD, &flag, &messages[1], MPI_STATUS_IGNORE);
	MPI_Imrecv(in, 100, MPI_INT, &messages[1], q);
	MPI_Mrecv(in + 400, 100, MPI_INT, &messages[0], MPI_STATUS_IGNORE);
	MPI_Wait(q, MPI_STATUS_IGNORE);

	MPI_Buffer_attach(pool, sizeof pool);
	MPI_Ssend_init(out, 5, MPI_SHORT, 1, 5, WORLD, q);
	MPI_Bsend_init(out, 6, MPI_CHAR, 1, 6, WORLD, q + 1);
	MPI_Recv_init(in, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, q + 2);
	for (int step = 0; step < 2; step++) {
		MPI_Startall(3, q);
		MPI_Waitall(3, q, MPI_STATUSES_IGNORE);
	}
	for (int i = 0; i < 3; i++) MPI_Request_free(&q[i]);
	MPI_Buffer_detach(&detached, &size);

	// A message need not be a whole number of the receiver's elements.
	MPI_Datatype triple;
	MPI_Type_contiguous(3, MPI_INT, &triple);
	MPI_Type_commit(&triple);
	MPI_Sendrecv(out, 2, triple, 1, 8, in, 2, triple, 1, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
	MPI_Isend(out, 1, triple, 1, 10, WORLD, q);
	MPI_Request_free(q);

	for (int i = 0; i < 40; i++) q[i] = MPI_REQUEST_NULL;
	MPI_Irecv(in, 1, MPI_INT, 1, 11, WORLD, &q[39]);
	int indices[40], done;
	for (done = 0; !done;) MPI_Testsome(40, q, &done, indices, MPI_STATUSES_IGNORE);
}

static void second(void) {
	for (int i = 0; i < 3; i++) MPI_Recv(in, 10, MPI_INT, 0, i, WORLD, MPI_STATUS_IGNORE);
	MPI_Send(out, 7, MPI_DOUBLE, 0, 3, WORLD);
	MPI_Send(out, 1, MPI_INT, 0, 4, WORLD);
	MPI_Send(out, 2, MPI_INT, 0, 4, WORLD);
	for (int step = 0; step < 2; step++) {
		MPI_Recv(in, 5, MPI_SHORT, 0, 5, WORLD, MPI_STATUS_IGNORE);
		MPI_Recv(in, 6, MPI_CHAR, 0, 6, WORLD, MPI_STATUS_IGNORE);
		MPI_Ssend(out, 1 + step, MPI_INT, 0, 70 + step, WORLD);
	}
	MPI_Sendrecv(out, 4, MPI_INT, 0, 9, in, 6, MPI_INT, 0, 8, WORLD, MPI_STATUS_IGNORE);
	MPI_Recv(in, 3, MPI_INT, 0, 10, WORLD, MPI_STATUS_IGNORE);
	MPI_Send(out, 1, MPI_INT, 0, 11, WORLD);
}

int main(int argc, char **argv) {
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	rank == 0 ? first() : second();
	MPI_Finalize();
	return 0;
}
