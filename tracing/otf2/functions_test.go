package otf2

import (
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

func TestEffectsOfFunctions(t *testing.T) {
	for want, names := range map[effect]string{
		harmless: "MPI_Comm_split_type MPI_Comm_create_group MPI_Comm_idup MPI_Cart_sub MPI_Type_commit() MPI_Get_count_c MPI_Send_init " +
			"MPI_Win_get_attr MPI_File_read_ordered_end MPI_Waitsome MPI_Probe mpi_comm_rank MPI_Comm_f2c MPI_T_init_thread",
		pointToPoint:  "MPI_Rsend MPI_Mrecv MPI_Imrecv MPI_Isendrecv_replace MPI_Startall MPI_Send_c MPI_SEND",
		collective:    "MPI_Exscan MPI_Ialltoallw MPI_Reduce_scatter_block MPI_Allreduce()",
		neighbourhood: "MPI_Neighbor_allgatherv MPI_Ineighbor_alltoallw_c",
		remoteAccess:  "MPI_Get MPI_Rget_accumulate MPI_Win_fence MPI_Win_create MPI_Compare_and_swap",
		fileAccess:    "MPI_File_read_at MPI_File_iwrite MPI_File_open MPI_File_write_at_all_begin MPI_File_read_shared_c MPI_File_preallocate",
		local:         "MPI_File_get_size MPI_File_seek MPI_Win_sync",
		unknown:       "MPI_Abort MPI_Comm_spawn MPI_Comm_disconnect MPI_Barrier_init MPI_Neighbor_alltoall_init MPI_Pready MPI_Psend_init MPIX_Comm_agree",
	} {
		for name := range strings.FieldsSeq(names) {
			if r := classify(wire.Region{Name: name, Paradigm: wire.MPI}, scoreP); r.effect != want || !r.isCall {
				t.Errorf("%s is %+v, want the effect %d", name, r, want)
			}
		}
	}
}
