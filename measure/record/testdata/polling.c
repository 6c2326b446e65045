// Rank 0 prepares for 0.3 s and then lets rank 1 go on, which polls meanwhile in the way that the argument names.
#include <mpi.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
enum { MESSAGES = 3 };

static const char *way;
static int is(const char *name) { return strcmp(way, name) == 0; }

static double spent(void) {
	struct timespec time;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec + time.tv_nsec * 1e-9;
}

static void work(double seconds) {
	for (double end = spent() + seconds; spent() < end;) continue;
}

static void poll_requests(void) {
	MPI_Request requests[MESSAGES];
	int done = 0, left = MESSAGES, index, indices[MESSAGES];
	for (int i = 0; i < MESSAGES; i++) MPI_Irecv(NULL, 0, MPI_INT, 0, i, WORLD, &requests[i]);
	if (is("spin"))
		while (!done) MPI_Testall(MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
	if (is("timeout"))
		for (double end = MPI_Wtime() + 100; !done && MPI_Wtime() < end;) MPI_Testall(MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
	if (is("yield"))
		for (; left > 0; left -= done, sched_yield()) MPI_Testany(MESSAGES, requests, &index, &done, IGNORE);
	if (is("nap"))
		for (; left > 0; left -= done) {
			nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL);
			MPI_Testsome(MESSAGES, requests, &done, indices, MPI_STATUSES_IGNORE);
		}
	if (is("turns"))
		for (int first = 0, second = 0, third = 0; !(first && second && third);) {
			usleep(20000);
			MPI_Test(&requests[0], &first, IGNORE);
			MPI_Test(&requests[1], &second, IGNORE);
			MPI_Test(&requests[2], &third, IGNORE);
		}
	// These two work for 0.4 s, whenever the messages come.
	if (is("work"))
		for (int slice = 0; slice < 8000; slice++) {
			work(50e-6);
			if (!done) MPI_Testall(MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
		}
	if (is("fine"))
		for (int slice = 0; slice < 400000; slice++) {
			for (double end = MPI_Wtime() + 1e-6; MPI_Wtime() < end;) continue;
			MPI_Testall(MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
		}
	MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

static void poll_probes(void) {
	for (int i = 0; i < MESSAGES; i++) {
		int found = 0;
		MPI_Message message;
		if (is("probe")) {
			while (MPI_Iprobe(MPI_ANY_SOURCE, i, WORLD, &found, IGNORE), !found) usleep(1000);
			MPI_Recv(NULL, 0, MPI_INT, 0, i, WORLD, IGNORE);
		} else {
			while (!found) MPI_Improbe(0, i, WORLD, &found, &message, IGNORE);
			MPI_Mrecv(NULL, 0, MPI_INT, &message, IGNORE);
		}
	}
}

int main(int count, char **words) {
	int rank;
	MPI_Init(&count, &words);
	MPI_Comm_rank(WORLD, &rank);
	way = words[1];
	if (rank == 0)
		for (int i = 0; i < MESSAGES; i++) {
			MPI_Pcontrol(1, "prepare");
			usleep(100000);
			MPI_Pcontrol(-1, "prepare");
			MPI_Send(NULL, 0, MPI_INT, 1, i, WORLD);
		}
	else if (is("probe") || is("matched"))
		poll_probes();
	else
		poll_requests();
	return MPI_Finalize();
}
