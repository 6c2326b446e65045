"""Writes the archives of the tests with the reference library: archives.py DIR makes DIR/NAME/traces.otf2.

The folder work beside this script is one of them, kept for the example.
"""

import contextlib
import os
import sys

import _otf2
import otf2
from otf2.enums import (CollectiveOp, GroupFlag, GroupType, LocationType, MeasurementMode,
                        MetricMode, Paradigm, Type)

NO_ROOT = 0xFFFFFFFF
ARCHIVES = []


def archive(ranks, **options):
    """Registers a function that fills an archive. Its clock counts microseconds."""
    def register(fill):
        ARCHIVES.append((fill, ranks, options))
        return fill
    return register


class Run:
    def __init__(self, trace, ranks, ids=None):
        self.trace, self.defs = trace, trace.definitions
        node = self.defs.system_tree_node("node")
        self.locations = []
        for rank in range(ranks):
            process = self.defs.location_group(f"MPI Rank {rank}", system_tree_parent=node)
            location = self.defs.location("Master thread", group=process)
            if ids:
                location._ref = ids[rank]
            self.locations.append(location)
        # As in Score-P's archives, another paradigm's list and communicator come first.
        other = dict(paradigm=Paradigm.MEASUREMENT_SYSTEM, members=self.locations[::-1])
        self.defs.group("all", group_type=GroupType.COMM_LOCATIONS, **other)
        self.defs.comm("threads", self.defs.group("threads", group_type=GroupType.COMM_GROUP, **other))
        self.defs.group("ranks", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=self.locations)
        self.world = self.comm("MPI_COMM_WORLD", range(ranks))
        self.ranks = [Rank(self, location) for location in self.locations]

    def group(self, name, ranks, kind=GroupType.COMM_GROUP, flags=GroupFlag.NONE):
        return self.defs.group(name, group_type=kind, paradigm=Paradigm.MPI, group_flags=flags,
                               members=[self.locations[r] for r in ranks])

    def comm(self, name, ranks, **options):
        return self.defs.comm(name, self.group(name, ranks, **options))


class Rank:
    def __init__(self, run, location):
        self.run, self.now = run, 1000
        self.running = False
        self.out = run.trace.event_writer_from_location(location)

    def __getattr__(self, event):
        return lambda *fields: getattr(self.out, event)(self.now, *fields)

    @contextlib.contextmanager
    def call(self, name, ticks=5):
        region = self.run.defs.region(name, paradigm=Paradigm.MPI if name.startswith("MPI_") else Paradigm.USER)
        if name in ("MPI_Init", "MPI_Finalize"):
            self.running = name == "MPI_Init"
        self.enter(region)
        yield
        self.now += ticks
        self.leave(region)

    def plain(self, name, ticks=5):
        with self.call(name, ticks):
            pass

    def collective(self, op, comm, root, sent, received):
        with self.call("MPI_" + op.capitalize()):
            self.mpi_collective_begin()
            self.mpi_collective_end(getattr(CollectiveOp, op.upper()), comm, root, sent, received)


def three_collectives(run, comm, members):
    for me, rank in enumerate(run.ranks[r] for r in members):
        rank.now += 100 * me
        rank.collective("allreduce", comm, NO_ROOT, 4 * 100000, 4 * 100000)
        rank.collective("bcast", comm, 1, 4 * 5000 if me == 1 else 0, 5000)
        rank.collective("alltoall", comm, NO_ROOT, 4 * 70000, 4 * 70000)


@archive(8)
def halves(run):
    for rank in run.ranks:
        rank.plain("MPI_Init")
        rank.collective("create_handle", run.world, NO_ROOT, 0, 0)
    for name, members in ("even", [0, 2, 4, 6]), ("odd", [7, 5, 3, 1]):
        three_collectives(run, run.comm(name, members), members)


@archive(4)
def half(run):
    for rank in run.ranks:
        rank.plain("MPI_Init")
    three_collectives(run, run.world, range(4))


@archive(3)
def comms(run):
    reverse = run.comm("reverse", [2, 0])
    by_world = run.comm("global", [2, 1], flags=GroupFlag.GLOBAL_MEMBERS)
    alone = run.comm("MPI_COMM_SELF", [], kind=GroupType.COMM_SELF)
    run.comm("unused", [0, 1])
    a, b, c = run.ranks
    a.mpi_send(0, reverse, 1, 10)
    c.mpi_recv(1, reverse, 1, 10)
    b.mpi_send(2, by_world, 2, 20)
    c.mpi_recv(1, by_world, 2, 20)
    for rank in a, b:
        rank.mpi_send(0, alone, 3, 30)
        rank.mpi_recv(0, alone, 3, 30)


@archive(2, chunk_size_events=256 * 1024, chunk_size_definitions=256 * 1024)
def chunks(run):
    for i in range(3000):
        run.defs.region(f"function {i} " + "x" * 100)
    for i in range(20000):
        for rank, event in zip(run.ranks, ("mpi_send", "mpi_recv")):
            rank.now += 1
            getattr(rank, event)(1 if event == "mpi_send" else 0, run.world, i % 7, i)


@archive(3, ids=[1 << 40, 7, (1 << 63) + 5])
def sparse(run):
    for me, rank in enumerate(run.ranks):
        with rank.call("MPI_Sendrecv"):
            rank.mpi_send((me + 1) % 3, run.world, me, 100 + me)
            rank.mpi_recv((me - 1) % 3, run.world, (me - 1) % 3, 100 + (me - 1) % 3)


@archive(2)
def mapped(run):
    """Both ranks write a send on the world, which their tables turn into something else."""
    reverse = run.comm("reverse", [1, 0])
    send, ssend, bsend = (run.defs.region(name, paradigm=Paradigm.MPI) for name in ("MPI_Send", "MPI_Ssend", "MPI_Bsend"))
    for me, rank in enumerate(run.ranks):
        rank.plain("MPI_Init", 0)
        for rank.now in 2000, 4000:
            with rank.call("MPI_Send", 0):
                rank.mpi_send(me, run.world, 0, 8)
        local = _otf2.Archive_GetDefWriter(run.trace.handle, run.locations[me]._ref)
        for kind, old, new in (_otf2.MAPPING_COMM, run.world, reverse), (_otf2.MAPPING_REGION, send, (ssend, bsend)[me]):
            table = _otf2.IdMap_Create((_otf2.ID_MAP_DENSE, _otf2.ID_MAP_SPARSE)[me], 8)
            for i in range(old._ref if me == 0 else 0):
                _otf2.IdMap_AddIdPair(table, i, i)
            _otf2.IdMap_AddIdPair(table, old._ref, new._ref)
            _otf2.DefWriter_WriteMappingTable(local, kind, table)
        if me == 1:  # its clock is slow by a tenth, and then fast by a fifth
            for time, offset in (1500, -50), (2500, 50), (3500, -150):
                _otf2.DefWriter_WriteClockOffset(local, time, offset, 0.0)


@archive(2)
def requests(run):
    a, b = run.ranks
    for name, request in ("MPI_Isend", 900), ("MPI_Issend", 5), ("MPI_Isend", 6), ("MPI_Ibsend", 7):
        with a.call(name):
            a.mpi_isend(1, run.world, request, 64, request)
    with a.call("MPI_Test"):
        a.mpi_request_test(5)
    with a.call("MPI_Wait"):
        a.mpi_request_cancelled(6)
    with a.call("MPI_Request_free"):
        a.mpi_isend_complete(7)
    with a.call("MPI_Waitall"):
        a.mpi_isend_complete(5)
        a.mpi_isend_complete(900)
    for request in 1, 2, 3, 4:
        with b.call("MPI_Irecv"):
            b.mpi_irecv_request(request)
    with b.call("MPI_Testany"):
        b.mpi_irecv(0, run.world, 5, 64, 2)
    with b.call("MPI_Waitsome"):
        b.mpi_request_cancelled(4)
        b.mpi_irecv(0, run.world, 7, 64, 3)
        b.mpi_irecv(0, run.world, 900, 64, 1)
    for rank in a, b:
        with rank.call("MPI_Iallreduce"):
            rank.non_blocking_collective_request(1)
        rank.now += 3
        with rank.call("MPI_Wait"):
            rank.non_blocking_collective_complete(CollectiveOp.ALLREDUCE, run.world, NO_ROOT, 16, 16, 1)


@archive(1)
def work(run):
    """One tick of work is worth 7 instructions, and MPI's own ticks are worth many."""
    member = lambda name, **options: run.defs.metric_member(name, value_type=Type.UINT64, **options)
    counters = run.defs.metric_class([member("PAPI_TOT_CYC", metric_mode=MetricMode.ACCUMULATED_START),
                                      member("PAPI_TOT_INS", metric_mode=MetricMode.ACCUMULATED_START),
                                      member("memory", metric_mode=MetricMode.ABSOLUTE_POINT)])
    rank, = run.ranks
    instructions = 1 << 60

    def call(name, after):
        nonlocal instructions
        rank.now += after
        instructions += 7 * after
        rank.metric(counters, [0, instructions, 0])
        with rank.call(name, 0):
            if name == "MPI_Barrier":
                rank.mpi_collective_begin()
                rank.mpi_collective_end(CollectiveOp.BARRIER, run.world, NO_ROOT, 0, 0)
            rank.now += 1000
            instructions += 99999
            rank.metric(counters, [0, instructions, 0])

    with rank.call("main"):
        call("MPI_Initialized", 300)
        call("MPI_Init", 300)
        call("MPI_Comm_rank", 10)
        call("MPI_Barrier", 20)
        rank.now += 1
        rank.buffer_flush(rank.now + 500)
        rank.now += 500
        call("MPI_Barrier", 40)
        call("MPI_Finalize", 50)
        call("MPI_Finalized", 300)


@archive(1)
def unwound(run):
    rank, = run.ranks
    for name in "MPI_Init", "MPI_Finalize":
        context = run.defs.calling_context(run.defs.region(name), run.defs.source_code_location("a.c", 1), None)
        rank.calling_context_enter(context, 2)
        rank.now += 100
        rank.calling_context_leave(context)
        rank.now += 9


@archive(2)
def losses(run):
    window = run.defs.rma_win("window", run.world)
    a, b = run.ranks
    for rank in a, b:
        rank.plain("MPI_Init")
    for _ in range(3):
        with a.call("shmem_put", 0):
            a.rma_put(window, 1, 100, 1)
    a.plain("MPI_Get_count")
    a.plain("MPI_File_write_all")
    a.plain("MPI_Neighbor_alltoall")
    a.plain("MPI_File_read", 7)
    a.collective("alltoallv", run.world, NO_ROOT, 101, 40)
    b.collective("alltoallv", run.world, NO_ROOT, 40, 101)
    b.now += 2
    b.measurement_on_off(MeasurementMode.OFF)
    b.now += 1000
    b.measurement_on_off(MeasurementMode.ON)
    b.now += 4
    with b.call("MPI_Wait"):
        b.mpi_irecv(0, run.world, 1, 8, 44)
    with b.call("MPI_Irecv"):
        b.mpi_irecv_request(45)
    for i, kind in enumerate((LocationType.CPU_THREAD, LocationType.CPU_THREAD, LocationType.METRIC)):
        thread = Rank(run, run.defs.location(f"thread {i}", type=kind, group=run.locations[0].group))
        thread.plain("loop")
        if i == 1:
            thread.mpi_send(1, run.world, 1, 8)
    run.defs.location("idle", group=run.locations[0].group)


@archive(2)
def duplicate(run):
    """Score-P 8 makes a handle in MPI_Init and in MPI_Comm_dup, which rank 1 reaches late."""
    for me, rank in enumerate(run.ranks):
        for name in "MPI_Init", "MPI_Comm_dup":
            with rank.call(name):
                rank.mpi_collective_begin()
                rank.mpi_collective_end(CollectiveOp.CREATE_HANDLE, run.world, NO_ROOT, 0, 0)
            rank.now += 70 * me * (name == "MPI_Init")
        rank.plain("MPI_Finalize")


@archive(2)
def edges(run):
    """The measurement is off only before the first communication and after the last."""
    for rank in run.ranks:
        rank.plain("MPI_Initialized")
        rank.now += 50
        with rank.call("MPI_Init"):
            rank.mpi_collective_begin()
            rank.mpi_collective_end(CollectiveOp.CREATE_HANDLE, run.world, NO_ROOT, 0, 0)
        for mode in MeasurementMode.OFF, MeasurementMode.ON:
            rank.measurement_on_off(mode)
        rank.collective("barrier", run.world, NO_ROOT, 0, 0)
        rank.measurement_on_off(MeasurementMode.OFF)
        rank.running = False


@archive(1)
def stopped(run):
    run.ranks[0].plain("MPI_Init")
    run.ranks[0].running = False


@archive(2)
def line(run):
    """Each rank has MPI_PROC_NULL on one side, and one receive that it never needs."""
    a, b = run.ranks
    with a.call("MPI_Send"):
        a.mpi_send(1, run.world, 0, 8)
    b.plain("MPI_Send")
    a.plain("MPI_Recv")
    with b.call("MPI_Recv"):
        b.mpi_recv(0, run.world, 0, 8)
    with b.call("MPI_Irecv"):
        b.mpi_irecv_request(1)


@archive(2)
def silent(run):
    a, b = run.ranks
    for _ in range(2):
        with a.call("MPI_Send"):
            a.mpi_send(1, run.world, 0, 8)
    with b.call("MPI_Recv"):
        b.mpi_recv(0, run.world, 0, 8)
    for name in "MPI_Recv", "MPI_Isendrecv", "MPI_Bcast_init", "MPI_Of_tomorrow", "MPI_Allreduce", "MPI_Type_commit", "mpi_helper":
        b.plain(name)
    with b.call("MPI_Irecv"):
        b.mpi_irecv_request(1)
    for rank in a, b:
        with rank.call("MPI_Neighbor_alltoall"):
            rank.mpi_collective_end(CollectiveOp.ALLTOALL, run.world, NO_ROOT, 16, 16)
        with rank.call("MPI_Ineighbor_allgather"):
            rank.non_blocking_collective_request(2)
        with rank.call("MPI_Wait"):
            rank.non_blocking_collective_complete(CollectiveOp.ALLGATHER, run.world, NO_ROOT, 16, 16, 2)


@archive(2)
def polls(run):
    a, b = run.ranks
    a.plain("MPI_Test")
    a.now += 1
    with a.call("MPI_Isend"):
        a.mpi_isend(1, run.world, 0, 8, 1)
    for event in [a.mpi_request_test] * 3 + [a.mpi_isend_complete]:
        a.now += 10
        with a.call("MPI_Test"):
            event(1)
    b.mpi_recv(0, run.world, 0, 8)


@archive(2)
def spins(run):
    """Rank 1 waits for each of three messages, which come 1 ms apart: in a function around its test, in probes, and with pauses."""
    a, b = run.ranks
    for tag in range(3):
        a.now += 1000
        with a.call("MPI_Send"):
            a.mpi_send(1, run.world, tag, 8)

    def poll(tag, tests, pause, around):
        with b.call("MPI_Irecv"):
            b.mpi_irecv_request(1)
        for left in range(tests, -1, -1):
            b.now += pause
            with around(), b.call("MPI_Test", 1):
                if left:
                    b.mpi_request_test(1)
                else:
                    b.mpi_irecv(0, run.world, tag, 8, 1)

    poll(0, 500, 1, lambda: b.call("is_done", 0))
    for _ in range(500):
        b.now += 1
        b.plain("MPI_Iprobe", 1)
    with b.call("MPI_Recv"):
        b.mpi_recv(0, run.world, 1, 8)
    poll(2, 20, 1000, contextlib.nullcontext)


@archive(2)
def functions(run):
    """Rank 0 works before MPI_Init and after its last call, and never leaves a function."""
    a, b = run.ranks
    solve = run.defs.region("solve", paradigm=Paradigm.COMPILER, source_file="solve.c", begin_line_number=12)
    a.enter(run.defs.region("main"))
    a.plain("MPI_Initialized")
    a.plain("setup", 4)
    a.plain("MPI_Init")
    a.now += 2
    a.enter(solve)
    a.enter(solve)
    a.now += 10
    a.leave(solve)
    a.leave(run.defs.region("never entered"))
    a.collective("barrier", run.world, NO_ROOT, 0, 0)
    a.now += 3
    with a.call("MPI_Wtime"):
        a.plain("callback", 0)
    a.now += 100
    a.plain("cleanup")
    a.leave(solve)
    a.running = False
    b.plain("MPI_Init")
    b.collective("barrier", run.world, NO_ROOT, 0, 0)


@archive(2)
def tau(run):
    """Three ways to wait for two irecvs and two isends."""
    for me, rank in enumerate(run.ranks):
        for waits in [("all", 0, 1)], [("", 0), ("",), ("", 1), ("",)], [("all", 0, 1), ("all",)]:
            for tag in 0, 1:
                rank.plain("MPI_Irecv()")
            for tag in 0, 1:
                with rank.call("MPI_Isend()"):
                    rank.mpi_send(1 - me, run.world, tag, 100000)
            for suffix, *tags in waits:
                with rank.call(f"MPI_Wait{suffix}()"):
                    for tag in tags:
                        rank.mpi_recv(1 - me, run.world, tag, 100000)


def write_all():
    for fill, ranks, options in ARCHIVES:
        ids = options.pop("ids", None)
        with otf2.writer.open(os.path.join(sys.argv[1], fill.__name__), timer_resolution=10**6, **options) as trace:
            run = Run(trace, ranks, ids)
            fill(run)
            for rank in run.ranks:
                if rank.running:
                    rank.plain("MPI_Finalize", 0)


if __name__ == "__main__":
    write_all()
