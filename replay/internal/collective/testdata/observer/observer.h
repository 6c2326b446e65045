// The observer runs collectives under a real MPI library, and logs what each rank does inside them.
#include <mpi.h>
#include <stddef.h>

// watching is set while a collective runs. What the observer itself does meanwhile is not watched.
extern __thread int watching;

// note logs an event of the collective that runs.
void note(const char *what, long first, long second);

// note_message logs a post to or from a rank of any communicator.
void note_message(const char *what, MPI_Comm comm, int peer, long count, MPI_Datatype type);

long size_of(MPI_Datatype type);

// memory.c: copies are logged between these two buffers and the library's work buffers.
void watch_memory(char *send, char *receive, size_t bytes);

// openmpi.c or mpich.c: starts to log the library's posts and waits.
void watch_messages(void);
