package otf2

import (
	"slices"
	"strings"
	"sync"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// An effect is what a function of MPI does to the time of a run.
type effect uint8

const (
	// unknown is that of a function that is listed nowhere, which may well communicate.
	unknown effect = iota
	// harmless functions move no data between ranks, or do so through the events of other calls.
	harmless
	// pointToPoint functions have no event if their peer is MPI_PROC_NULL, and one for each message otherwise.
	pointToPoint
	collective
	neighbourhood
	// remoteAccess functions work on a window, and fileAccess ones on a file.
	remoteAccess
	fileAccess
	// local functions work on a rank's own view of one of those. Their time is computation, as in a recording of retrace.
	local
)

func (e effect) communicates() bool { return e != harmless && e != local }

// A function is one of MPI's, by its name in lower case without "mpi_".
type function struct {
	// kind is that of its action, or of the nearest. It is 0 if there is none.
	kind   tracing.Kind
	effect effect
}

// harmlessFunctions are listed by name, and harmlessFamilies by how the names start.
// Making a communicator moves a few bytes, and is replayed where an event says among whom.
const (
	harmlessFunctions = `initialized finalized query_thread is_thread_main wtime wtick pcontrol
		get_count get_elements get_elements_x get_address get_version get_library_version get_processor_name get_hw_resource_info
		address alloc_mem free_mem pack pack_size pack_external pack_external_size unpack unpack_external reduce_local
		iprobe mprobe improbe cancel test_cancelled send_init bsend_init ssend_init rsend_init recv_init
		comm_rank comm_group comm_compare comm_test_inter comm_remote_size comm_remote_group comm_free comm_free_keyval
		comm_dup_with_info comm_idup_with_info comm_split_type comm_delete_attr comm_call_errhandler
		comm_attach_buffer comm_detach_buffer intercomm_create intercomm_create_from_groups intercomm_merge
		dims_create topo_test cartdim_get graphdims_get register_datarep lookup_name publish_name unpublish_name
		open_port close_port win_shared_query win_delete_attr win_call_errhandler win_create_errhandler win_create_keyval
		win_free_keyval file_call_errhandler file_create_errhandler file_set_errhandler sizeof f_sync_reg`
	harmlessFamilies = `type_ group_ info_ op_ status_ request_ grequest_ session_ errhandler_ error_ add_error_ remove_error_
		attr_ keyval_ aint_ buffer_ cart_ graph_ dist_graph_ t_ comm_create comm_get_ comm_set_ win_get_ win_set_`
	localFunctions = `win_attach win_detach win_sync file_seek`
)

// variants are the functions that have no kind of action of their own.
var variants = map[string]tracing.Kind{
	"init_thread": tracing.Init, "startall": tracing.Start, "buffer_detach": tracing.BufferFlush,
	"rsend": tracing.Send, "irsend": tracing.Isend, "mrecv": tracing.Recv, "imrecv": tracing.Irecv,
	"sendrecv_replace": tracing.SendRecv, "isendrecv": tracing.Isend, "isendrecv_replace": tracing.Isend,
	"win_test":      tracing.WinWait,
	"file_set_size": tracing.FileSet, "file_preallocate": tracing.FileSet, "file_set_info": tracing.FileSet,
	"file_set_atomicity": tracing.FileSet, "file_seek_shared": tracing.FileSet,
}

var functions = sync.OnceValue(func() map[string]function {
	all := map[string]function{}
	for effect, names := range map[effect]string{harmless: harmlessFunctions, local: localFunctions} {
		for name := range strings.FieldsSeq(names) {
			all[name] = function{effect: effect}
		}
	}
	for name, kind := range variants {
		all[name] = functionOf(kind)
	}
	for _, kind := range tracing.Kinds() {
		if name, ok := strings.CutPrefix(wire.RegionName(kind), "MPI_"); ok && kind != tracing.Poll {
			all[strings.ToLower(name)] = functionOf(kind)
		}
	}
	return all
})

func functionOf(kind tracing.Kind) function {
	switch {
	case kind.IsOnWindow():
		return function{kind, remoteAccess}
	case kind.IsOnFile():
		return function{kind, fileAccess}
	case kind.IsPointToPoint():
		return function{kind, pointToPoint}
	case kind.IsNeighborhood():
		return function{kind, neighbourhood}
	case kind.IsCollective() && kind.Blocking() != tracing.CommCreate:
		return function{kind, collective}
	}
	return function{kind, harmless}
}

var harmlessPrefixes = strings.Fields(harmlessFamilies)

// lookUp finds a function. MPI 4 has a twin of each for large counts, whose name ends in "_c".
func lookUp(name string) function {
	name = strings.TrimSuffix(name, "_c")
	if f, ok := functions()[name]; ok {
		return f
	}
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	switch {
	case slices.ContainsFunc(harmlessPrefixes, starts), strings.HasSuffix(name, "_c2f"), strings.HasSuffix(name, "_f2c"):
		return function{effect: harmless}
	case starts("file_get_"):
		return function{effect: local}
	}
	return lookUpReadOrWrite(name)
}

var readOrWrite = lazy.Regexp(`^file_(i?)(read|write)(?:_at|_shared)?(_all|_ordered)?(_begin|_end)?$`)

// lookUpReadOrWrite finds the forms of reading and writing. A split collective is a non-blocking one and its wait.
func lookUpReadOrWrite(name string) function {
	parts := readOrWrite().FindStringSubmatch(name)
	if parts == nil {
		return function{}
	}
	immediate, verb, together, split := parts[1], parts[2], parts[3], parts[4]
	if split == "_end" {
		return function{effect: harmless}
	}
	if split == "_begin" {
		immediate = "i"
	}
	if together != "" {
		together = "_all"
	}
	return functions()["file_"+immediate+verb+together]
}
