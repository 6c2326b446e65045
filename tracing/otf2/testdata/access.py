"""Like archives.py, for windows, files and inter-communicators."""

import contextlib

import _otf2
import otf2
from otf2.enums import (CollectiveOp, GroupType, IoAccessMode, IoCreationFlag, IoHandleFlag, IoOperationFlag, IoOperationMode,
                        IoParadigmClass, IoParadigmFlag, IoStatusFlag, LockType, RmaAtomicType, RmaSyncLevel, RmaSyncType)

from archives import ARCHIVES, NO_ROOT, archive, write_all

ARCHIVES.clear()
ALL = 0xFFFFFFFF
SELF, THIS_GROUP = 0xFFFFFFFE, 0xFFFFFFFD
BOTH = RmaSyncLevel.PROCESS | RmaSyncLevel.MEMORY


def does(rank, name, *events, ticks=5):
    """One call, with its events as a name and fields each."""
    with rank.call("MPI_" + name, ticks):
        for event, *fields in events:
            getattr(rank, event)(*fields)


def meets(rank, name, window, op, *events):
    does(rank, name, ["rma_collective_begin"], *events, ["rma_collective_end", op, BOTH, window, NO_ROOT, 0, 0])


@contextlib.contextmanager
def window_on(run, comm, ranks, name="Win_create"):
    window = run.defs.rma_win("MPI Window", comm)
    for rank in ranks:
        meets(rank, name, window, CollectiveOp.CREATE_HANDLE, ["rma_win_create", window])
    yield window
    for rank in ranks:
        meets(rank, "Win_free", window, CollectiveOp.DESTROY_HANDLE, ["rma_win_destroy", window])


@archive(2)
def fences(run):
    a, b = run.ranks
    with window_on(run, run.world, run.ranks, "Win_allocate") as w:
        for rank in a, b:
            meets(rank, "Win_fence", w, CollectiveOp.BARRIER)
        does(a, "Put", ["rma_put", w, 1, 100, 1])
        does(a, "Accumulate", ["rma_atomic", w, 1, RmaAtomicType.ACCUMULATE, 8, 0, 1])
        does(b, "Get", ["rma_get", w, 0, 200, 1])
        for rank in a, b:
            meets(rank, "Win_fence", w, CollectiveOp.BARRIER, ["rma_op_complete_blocking", w, 1])


@archive(3)
def epochs(run):
    """A group lists ranks of the world, and a target is a rank of the window."""
    origin, _, target = run.ranks
    origins, targets = run.group("origins", [0]), run.group("targets", [2])
    with window_on(run, run.comm("reverse", [2, 0]), [origin, target]) as w:
        does(origin, "Win_start", ["rma_group_sync", RmaSyncLevel.NONE, w, targets])
        does(origin, "Put", ["rma_put", w, 0, 100, 1])
        does(origin, "Win_complete", ["rma_op_complete_blocking", w, 1], ["rma_group_sync", BOTH, w, targets])
        does(target, "Win_post", ["rma_group_sync", RmaSyncLevel.NONE, w, origins])
        does(target, "Win_test")
        does(target, "Win_test", ["rma_group_sync", RmaSyncLevel.NONE, w, origins])
        does(target, "Win_test", ["rma_group_sync", BOTH, w, origins])


@archive(3)
def locks(run):
    a, b, _ = run.ranks
    with window_on(run, run.world, run.ranks) as w:
        does(a, "Win_lock", ["rma_request_lock", w, 2, 0, LockType.EXCLUSIVE], ["rma_acquire_lock", w, 2, 0, LockType.EXCLUSIVE])
        does(a, "Compare_and_swap", ["rma_atomic", w, 2, RmaAtomicType.COMPARE_AND_SWAP, 16, 8, 1])
        does(a, "Win_flush")  # of the one target that is locked
        does(a, "Win_sync", ["rma_sync", w, 0, RmaSyncType.MEMORY], ticks=3)
        does(a, "Win_unlock", ["rma_release_lock", w, 2, 0])

        does(b, "Win_lock_all", ["rma_request_lock", w, ALL, 0, LockType.SHARED])
        does(b, "Win_flush")  # with nothing under way
        does(b, "Put", ["rma_put", w, 0, 10, 1])
        does(b, "Put", ["rma_put", w, 2, 20, 2])
        does(b, "Win_flush_local", ["rma_op_complete_blocking", w, 1])
        does(b, "Win_flush", ["rma_op_complete_remote", w, 1])
        does(b, "Rget", ["rma_get", w, 0, 30, 3])
        does(b, "Irecv", ["mpi_irecv_request", 3])
        does(b, "Test", ["rma_op_test", w, 3])
        does(b, "Waitall", ["rma_op_complete_non_blocking", w, 3], ["mpi_irecv", 0, run.world, 0, 8, 3])
        does(b, "Rput", ["rma_put", w, 2, 40, 4])
        does(b, "Win_flush_all", ["rma_op_complete_blocking", w, 2], ["rma_op_complete_non_blocking", w, 4])
        does(b, "Wait")
        does(b, "Win_unlock_all", ["rma_release_lock", w, ALL, 0])
        does(a, "Send", ["mpi_send", 1, run.world, 0, 8])


@archive(2)
def spin(run):
    """Both ranks read one counter 1,000 times, and only rank 1 works in between."""
    with window_on(run, run.world, run.ranks) as w:
        for me, rank in enumerate(run.ranks):
            does(rank, "Win_lock", ["rma_request_lock", w, 0, 0, LockType.SHARED])
            for _ in range(1000):
                rank.now += 100 * me
                does(rank, "Get", ["rma_get", w, 0, 8, 1])
                does(rank, "Win_flush", ["rma_op_complete_blocking", w, 1])
            does(rank, "Win_unlock", ["rma_release_lock", w, 0, 0])


@archive(2)
def unrecorded(run):
    a, _ = run.ranks
    with window_on(run, run.world, run.ranks) as w:
        does(a, "Win_lock_all", ["rma_request_lock", w, ALL, 0, LockType.SHARED])
        does(a, "Get")
        does(a, "Put", ["rma_put", w, 1, 10, 1])
        does(a, "Put")
        does(a, "Win_flush")
        does(a, "Fetch_and_op", ["rma_put", w, 1, 8, 2])
        does(a, "Rget", ["rma_get", w, 1, 30, 3])
        does(a, "Wait")
        does(a, "Win_unlock_all", ["rma_release_lock", w, ALL, 0])
        does(a, "Win_fence")


class Files:
    def __init__(self, run):
        self.defs = run.defs
        self.posix = self.defs.io_paradigm("POSIX", "POSIX I/O", IoParadigmClass.SERIAL, IoParadigmFlag.OS)
        self.mpi = self.defs.io_paradigm("MPI-IO", "MPI-IO", IoParadigmClass.PARALLEL, IoParadigmFlag.NONE)
        self.count = 0

    def handle(self, name, comm, parent=None, paradigm=None):
        self.count += 1
        file = self.defs.io_regular_file(name, scope=None)
        return self.defs.io_handle(f"handle {self.count}", file, paradigm or self.mpi, IoHandleFlag.NONE, comm, parent)

    def open(self, rank, name, comm):
        """Each rank gets a handle of its own."""
        handle = self.handle(name, comm)
        does(rank, "File_open", ["io_create_handle", handle, IoAccessMode.READ_WRITE, IoCreationFlag.NONE, IoStatusFlag.NONE])
        return handle


def begin(handle, mode, size, flags=IoOperationFlag.NONE):
    return ["io_operation_begin", handle, getattr(IoOperationMode, mode), flags, size, 1]


@archive(2)
def files(run):
    """Rank 1 reaches the collective write 400 ticks late, and it ends 100 ticks after that."""
    io = Files(run)
    for me, rank in enumerate(run.ranks):
        rank.plain("MPI_Init")
        f = io.open(rank, "out.h5", run.world)
        inner = io.handle("out.h5", None, f, io.posix)
        does(rank, "File_set_view")
        rank.now += 400 * me
        with rank.call("MPI_File_write_at_all", 0):
            rank.io_operation_begin(*begin(f, "WRITE", 1000, IoOperationFlag.COLLECTIVE)[1:])
            with rank.call("pwrite", 500 - 400 * me):
                rank.io_operation_begin(*begin(inner, "WRITE", 2000)[1:])
                rank.io_operation_complete(inner, 2000, 1)
            rank.io_operation_complete(f, 1000, 1)
        does(rank, "File_close", ["io_destroy_handle", f])


@archive(2)
def forms(run):
    io, alone = Files(run), run.comm("MPI_COMM_SELF", [], kind=GroupType.COMM_SELF)
    for me, rank in enumerate(run.ranks):
        own = io.open(rank, f"log.{me}", alone)
        does(rank, "File_read_at", begin(own, "READ", 1000), ["io_operation_complete", own, 600, 1])
        does(rank, "File_get_size", ticks=9)
        does(rank, "File_iwrite", begin(own, "WRITE", 50, IoOperationFlag.NON_BLOCKING), ["io_operation_issued", own, 1])
        does(rank, "Test", ["io_operation_test", own, 1])
        does(rank, "Wait", ["io_operation_complete", own, 50, 1])
        does(rank, "File_close", ["io_destroy_handle", own])
        does(rank, "File_delete")
        f = io.open(rank, "all", run.world)
        does(rank, "File_read_ordered_begin", begin(f, "READ", 70), ["io_operation_issued", f, 1])
        does(rank, "File_read_ordered_end", ["io_operation_complete", f, 60, 1])
        does(rank, "File_sync")
        does(rank, "File_close", ["io_destroy_handle", f])


@archive(1)
def unknown(run):
    io, (rank,) = Files(run), run.ranks
    does(rank, "File_open")
    f = io.open(rank, "first", run.world)
    does(rank, "File_write", ticks=7)
    io.open(rank, "second", run.comm("copy", [0]))
    does(rank, "File_sync")
    does(rank, "File_iread", begin(f, "READ", 8), ["io_operation_issued", f, 1])
    with rank.call("write", 0):
        rank.io_operation_begin(*begin(io.handle("log", None, None, io.posix), "WRITE", 9)[1:])


def inter_comm(run, name, first, second):
    """The Python bindings of OTF2 3.0.2 cannot write one, so a communicator is written as one by the C function."""
    groups = [run.group(name, ranks, GroupType.COMM_GROUP if ranks else GroupType.COMM_SELF) for ranks in (first, second)]
    comm, text = run.defs.comm(name, groups[0]), run.defs._string(name)
    plain = otf2.definitions.Comm.write

    def write(self, writer, registry):
        if self is not comm:
            return plain(self, writer, registry)
        _otf2.GlobalDefWriter_WriteInterComm(writer._handle, comm._ref, text._ref, groups[0]._ref, groups[1]._ref, ALL, _otf2.COMM_FLAG_NONE)

    otf2.definitions.Comm.write = write
    return comm


@archive(5)
def groups(run):
    bridge = inter_comm(run, "bridge", [4, 0], [1, 2, 3])
    a, b, *others = (run.ranks[r] for r in (4, 0, 1, 2, 3))
    does(b, "Send", ["mpi_send", 2, bridge, 7, 10])
    does(others[2], "Recv", ["mpi_recv", 1, bridge, 7, 10])
    a.collective("bcast", bridge, THIS_GROUP, 0, 0)
    b.collective("bcast", bridge, SELF, 3 * 100, 0)
    a.collective("gatherv", bridge, SELF, 0, 6)
    b.collective("gatherv", bridge, THIS_GROUP, 0, 0)
    for rank in a, b:
        rank.collective("allgather", bridge, NO_ROOT, 3 * 20, 3 * 30)
    for me, rank in enumerate(others):
        rank.collective("bcast", bridge, 1, 0, 100)
        rank.collective("gatherv", bridge, 0, me + 1, 0)
        rank.collective("allgather", bridge, NO_ROOT, 2 * 30, 2 * 20)


@archive(3)
def manager(run):
    """Rank 1 joins the others with its MPI_COMM_SELF."""
    bridge = inter_comm(run, "bridge", [0, 2], [])
    workers, alone = run.comm("workers", [0, 2]), run.comm("MPI_COMM_SELF", [], kind=GroupType.COMM_SELF)
    for rank, own in zip(run.ranks, (workers, alone, workers)):
        does(rank, "Intercomm_create", ["mpi_collective_begin"], ["comm_create", bridge],
             ["mpi_collective_end", CollectiveOp.CREATE_HANDLE, own, NO_ROOT, 0, 0])
    does(run.ranks[1], "Send", ["mpi_send", 1, bridge, 0, 10])
    does(run.ranks[2], "Recv", ["mpi_recv", 0, bridge, 0, 10])


@archive(3)
def unbalanced(run):
    """The totals count the ranks of a member's own group."""
    bridge = inter_comm(run, "bridge", [0], [1, 2])
    for rank, own in zip(run.ranks, (1, 2, 2)):
        rank.collective("allreduce", bridge, NO_ROOT, 8 * own, 8 * own)


write_all()
