package transcript

import (
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A function is one of MPI's, with the way to transcribe a call of it.
type function struct {
	name       string
	transcribe func(*Transcript, call)
	kind       tracing.Kind
}

// functionNamed finds a function in the table. One that is not there is a gap.
func functionNamed(name string) function {
	key := strings.TrimSuffix(strings.Replace(name, "MPIX_", "MPI_", 1), "_c")
	f, known := functions[key]
	if !known {
		f.transcribe = (*Transcript).gap
	}
	f.name = name
	return f
}

var functions = tabulate()

func tabulate() map[string]function {
	table := map[string]function{}
	add := func(transcribe func(*Transcript, call), kind tracing.Kind, names string) {
		for name := range strings.FieldsSeq(names) {
			table["MPI_"+strings.TrimPrefix(name, "MPI_")] = function{transcribe: transcribe, kind: kind}
		}
	}
	for _, kind := range tracing.Kinds() {
		switch {
		case kind.Blocking() == tracing.CommCreate, kind == tracing.Start, kind.IsOnFile():
		case kind.MakesWindow():
			add((*Transcript).makeWindow, kind, kind.Function())
		case kind.IsOnWindow():
			add((*Transcript).onWindow, kind, kind.Function())
		case kind.IsCollective() && !kind.IsNonBlocking():
			add((*Transcript).collective, kind, kind.Function())
			add((*Transcript).initCollective, kind.NonBlocking(), kind.Function()+"_init")
		case kind.IsCollective():
			add((*Transcript).collective, kind, kind.Function())
		case kind.IsPointToPoint():
			add((*Transcript).transfer, kind, kind.Function())
		case kind.IsCompletion():
			add((*Transcript).complete, kind, kind.Function())
		}
	}
	add((*Transcript).init, tracing.Init, "Init Init_thread")
	add((*Transcript).finish, tracing.Finalize, "Finalize")
	add((*Transcript).region, 0, "Pcontrol")

	add((*Transcript).transfer, tracing.Send, "Rsend")
	add((*Transcript).transfer, tracing.Isend, "Irsend")
	add((*Transcript).transfer, tracing.SendRecv, "Sendrecv_replace")
	add((*Transcript).isendrecv, 0, "Isendrecv Isendrecv_replace")
	add((*Transcript).probe, tracing.Probe, "Probe Iprobe Mprobe Improbe")
	add((*Transcript).receiveMatched, tracing.Recv, "Mrecv")
	add((*Transcript).receiveMatched, tracing.Irecv, "Imrecv")
	add((*Transcript).poll, tracing.Poll, "Stream_progress Request_is_complete")
	add((*Transcript).attachBuffer, 0, "Comm_attach_buffer")
	add((*Transcript).detachBuffer, 0, "Buffer_detach Comm_detach_buffer")
	add((*Transcript).flushBuffer, 0, "Buffer_flush Comm_flush_buffer")
	add((*Transcript).iflushBuffer, 0, "Buffer_iflush Comm_iflush_buffer")

	add((*Transcript).initTransfer, tracing.Isend, "Send_init Rsend_init")
	add((*Transcript).initTransfer, tracing.Issend, "Ssend_init")
	add((*Transcript).initTransfer, tracing.Ibsend, "Bsend_init")
	add((*Transcript).initTransfer, tracing.Irecv, "Recv_init")
	add((*Transcript).initPartitioned, tracing.Isend, "Psend_init")
	add((*Transcript).initPartitioned, tracing.Irecv, "Precv_init")
	add((*Transcript).start, 0, "Start Startall")
	add((*Transcript).ready, 0, "Pready Pready_range Pready_list")
	add((*Transcript).complete, tracing.Test, "Request_get_status Parrived")
	add((*Transcript).complete, tracing.Testany, "Request_get_status_any")
	add((*Transcript).complete, tracing.Testall, "Request_get_status_all")
	add((*Transcript).complete, tracing.Testsome, "Request_get_status_some")
	add((*Transcript).cancel, 0, "Cancel")
	add((*Transcript).free, tracing.RequestFree, "Request_free")

	add((*Transcript).duplicate, tracing.CommCreate, "Comm_dup Comm_dup_with_info")
	add((*Transcript).duplicate, tracing.IcommCreate, "Comm_idup Comm_idup_with_info")
	add((*Transcript).divide, tracing.CommCreate,
		"Comm_split Comm_split_type Comm_create Cart_create Cart_sub Graph_create Dist_graph_create Dist_graph_create_adjacent")
	add((*Transcript).unite, tracing.CommCreate, "Comm_create_group Comm_create_from_group Intercomm_merge Intercomm_create Intercomm_create_from_groups")
	add((*Transcript).freeComm, 0, "Comm_free")
	add((*Transcript).disconnect, tracing.Barrier, "Comm_disconnect")

	add((*Transcript).testWindow, tracing.WinWait, "Win_test")
	add((*Transcript).syncWindow, tracing.Poll, "Win_sync")
	add((*Transcript).onWindow, tracing.Barrier, "Win_set_info")
	add((*Transcript).freeWindow, tracing.WinFree, "Win_free")
	addFileFunctions(add)
	return table
}
