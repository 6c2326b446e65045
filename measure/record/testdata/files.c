// Each form of MPI-IO, on two ranks. No two calls ask for the same number of bytes.
// An argument leaves out the non-blocking collectives, on which the ROMIO in Open MPI 4.1 crashes.
#include <mpi.h>

#define IGNORE MPI_STATUS_IGNORE
static int data[256];

int main(int argc, char **argv) {
	int rank;
	MPI_File file, own;
	MPI_Request request;
	MPI_Offset size;
	MPI_Datatype sparse;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Offset at = 1024 * rank;
	MPI_Type_vector(3, 1, 2, MPI_INT, &sparse);
	MPI_Type_commit(&sparse);

	MPI_File_delete("missing", MPI_INFO_NULL);
	MPI_File_open(MPI_COMM_WORLD, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
	MPI_File_open(MPI_COMM_WORLD, "both", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
	MPI_File_set_size(file, 2048);
	MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
	MPI_File_seek(file, at, MPI_SEEK_SET);
	MPI_File_write(file, data, 1, MPI_INT, IGNORE);
	MPI_File_write_at(file, at, data, 1, sparse, IGNORE);
	MPI_File_write_shared(file, data, 4, MPI_INT, IGNORE);
	MPI_File_write_all(file, data, 5 * (1 - rank), MPI_INT, IGNORE);
	MPI_File_write_ordered(file, data, 6, MPI_INT, IGNORE);
	MPI_File_iwrite_at(file, at, data, 7, MPI_INT, &request);
	MPI_Wait(&request, IGNORE);
	if (argc == 1) MPI_File_iwrite_at_all(file, at, data, 8, MPI_INT, &request);
	MPI_Wait(&request, IGNORE);
	MPI_File_write_at_all_begin(file, at, data, 9, MPI_INT);
	MPI_File_write_at_all_end(file, data, IGNORE);
	MPI_File_sync(file);
#if MPI_VERSION >= 4
	MPI_File_read_at_c(file, at, data, 10, MPI_INT, IGNORE);
#else
	MPI_File_read_at(file, at, data, 10, MPI_INT, IGNORE);
#endif
	MPI_File_read_shared(file, data, 11, MPI_INT, IGNORE);
	MPI_File_read_at_all(file, at, data, 4, sparse, IGNORE);
	MPI_File_read_ordered(file, data, 13, MPI_INT, IGNORE);
	MPI_File_iread(file, data, 14, MPI_INT, &request);
	MPI_Wait(&request, IGNORE);
	if (argc == 1) MPI_File_iread_at_all(file, at, data, 15, MPI_INT, &request);
	MPI_Wait(&request, IGNORE);
	MPI_File_read_all_begin(file, data, 16, MPI_INT);
	MPI_File_read_all_end(file, data, IGNORE);
	MPI_File_read_ordered_begin(file, data, 17, MPI_INT);
	MPI_File_read_ordered_end(file, data, IGNORE);

	MPI_File_open(MPI_COMM_SELF, rank ? "one" : "zero", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &own);
	MPI_File_write(own, data, 18, MPI_INT, IGNORE);
	MPI_File_get_size(own, &size);
	MPI_File_read_at(own, size - 8, data, 19, MPI_INT, IGNORE); // meets the end of the file
	MPI_File_close(&own);
	MPI_File_close(&file);
	MPI_Type_free(&sparse);
	return MPI_Finalize();
}
