// A call from a method that is inlined, and an error handler that throws through the recorder.
#include <mpi.h>

namespace mesh {
template <class T> struct Halo {
	T value{};
	void sum() { MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }
};
}

static void fail(MPI_Comm *, int *code, ...) { throw *code; }

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Errhandler handler;
	MPI_Comm_create_errhandler(fail, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	try {
		MPI_Send(&argc, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
	} catch (int) {
		mesh::Halo<double>().sum();
	}
	MPI_Finalize();
}
