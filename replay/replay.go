// Package replay simulates traces on a platform, and tells [tracing.Tracer]s what happens.
//
// [Run] replays one trace and [RunJobs] several; [Options] say where and how.
// A result depends on neither the tracers, the pids nor the number of cores.
//
// The engine compiles each action into an op, whose peers are pids (op.go). Each
// rank is a state machine (process.go), and one loop steps them all (engine.go).
// It keeps the state of messages, requests and collective calls, and leaves each
// decision to a package under internal: which send meets which receive (match),
// how a message of some size travels (protocol), which messages make a collective
// (collective), and when transfers and computations end (network, maxmin).
// Settings are read in config.
//
// The loop asks the network for the next instant at which something ends, tells the protocol what has
// arrived, and resumes each process that can go on until it blocks or sleeps again. If rank 0 computes for
// 2 s and then sends to rank 1, which only receives, and the message takes 1 s, there are three turns:
//
//	0 s  Rank 0 sleeps for its computation. Rank 1 posts its receive, which finds no send, and blocks.
//	2 s  Rank 0 wakes and posts its send, which meets that receive. The protocol starts a transfer, and rank 0 blocks.
//	3 s  The transfer arrives. Both sides of the message are done, so both ranks go on, and end.
//
// Under the real protocol a process skips the turns that concern nobody else (ahead.go).
package replay

import (
	"context"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

// Options say where and how to replay. The zero value replays on the [BuiltIn]
// cluster, with one host for each rank.
type Options struct {
	// Platform is the simulated machine.
	Platform *platform.Platform
	// Hosts is the host list of [Run], and of each [Job] that has none: rank r
	// runs on entry r modulo its length. The default is [platform.Platform.Hosts];
	// jobs that use it take its entries one after the other. But a lone trace
	// that names its hosts keeps them by default, if the platform has them all
	// and retrace has not made its names up.
	Hosts []platform.HostID
	// KeepGrouping puts ranks that were recorded on one host on one host of the list, and others apart.
	KeepGrouping bool
	// RanksPerNode and MapBy place the ranks as a launcher does, if either is set. The nodes are those of the host
	// list, with a slot for each entry, or else the platform's, with one for each core. RanksPerNode replaces
	// the slots, and takes only as many nodes as it fills. MapBy defaults to [ByCore].
	RanksPerNode int
	MapBy        Mapping
	// Config holds settings of the model as KEY:VALUE. They win over those of the platform.
	Config []string
	// MPI is the library whose collective algorithms run. The default is the setting
	// mpi/library, or [SimGrid] if a setting chooses among its algorithms; else the
	// library that a job's trace was recorded with; else SimGrid. A name without a release
	// takes that of the setting or of the recording, or else is Open MPI 4.1.4 or MPICH 4.0.2.
	MPI Library
	// Algorithms forces algorithms of that library, by collective: {"allreduce": "ring"}. See [Algorithms].
	Algorithms map[string]string
	// Scale changes the platform for a what-if.
	Scale Scale
	// Regions changes the computations of parts of the program for a what-if.
	Regions []ScaledRegion
	// IdealNetwork makes every message instant and free of overheads.
	IdealNetwork bool
	// IdealFiles makes every call on a file instant, once its members have entered it.
	IdealFiles bool
	// ShufflePIDs, if not 0, seeds a draw of pids that are neither contiguous
	// nor in order, and of which none is a valid rank. Times do not change.
	ShufflePIDs uint64
	// Tracers observe the replay.
	Tracers []tracing.Tracer
	// Progress is called now and then with the number of actions done, out of a total.
	Progress func(done, total int)
}

// Scale holds factors on the network and on the hosts. A factor of 0 stands for 1.
// Bandwidth and Latency leave messages inside a host alone. Speed also applies
// to computations that were measured in seconds.
type Scale struct {
	Bandwidth, Latency, Speed float64
}

// A Job is a trace to replay beside others.
type Job struct {
	// Name defaults to the trace's path.
	Name  string
	Trace *tracing.Trace
	Hosts []platform.HostID
	// Start is the date at which its ranks begin.
	Start float64
}

// A Result says how long a replay took.
type Result struct {
	// SimulatedTime is when the last rank ends.
	SimulatedTime float64
	// AdaptedTime estimates that date if the task farms of a recording gave each task to a free worker, and
	// not to the one that had it then. It is 0 unless that would gain more than 5%.
	AdaptedTime float64
	// Platform is the one that served, built in or not.
	Platform *platform.Platform
	// RealProtocol says that messages went as in real MPI libraries, and not as in SimGrid.
	RealProtocol bool
	Jobs         []JobResult
	// Energy is nil unless some host has a wattage.
	Energy *tracing.Energy
}

// A JobResult is the part of a [Result] about one job.
type JobResult struct {
	Name string
	// MPI is the library whose collective algorithms ran, and Release its release, which is "" for SimGrid.
	MPI     Library
	Release string
	// Recorded names the library that the trace was recorded with, such as "openmpi 5.0.8" or "Intel MPI 2021.10", if it says.
	Recorded string
	// Start and End are dates.
	Start, End float64
	// Messages and Bytes count what was sent, inside collectives too.
	Messages, Bytes int64
	IO              IO
	OneSided        OneSided
	// Ranks is indexed by rank.
	Ranks []RankResult
}

// IO counts the bytes of MPI-IO.
type IO struct {
	Read    int64 `json:"read"`
	Written int64 `json:"written"`
}

// OneSided counts the calls on windows that move data, and their bytes in both directions.
type OneSided struct {
	Calls int64 `json:"calls"`
	Bytes int64 `json:"bytes"`
}

// A RankResult says where a rank ran and when it ended.
type RankResult struct {
	PID  tracing.PID
	Host platform.HostID
	End  float64
	// Cores is how many it takes while it computes.
	Cores int
}

// Run replays one trace. A trace that cannot end gives a [*DeadlockError].
func Run(ctx context.Context, trace *tracing.Trace, options Options) (*Result, error) {
	return RunJobs(ctx, []Job{{Trace: trace}}, options)
}

// Check returns the error with which [Run] would refuse to begin, and replays nothing.
func Check(trace *tracing.Trace, options Options) error {
	options.Tracers = nil
	_, err := newEngine([]Job{{Trace: trace}}, options)
	return err
}

// RunJobs replays several traces at once on one platform, whose hosts and links they share.
func RunJobs(ctx context.Context, jobs []Job, options Options) (*Result, error) {
	e, err := newEngine(jobs, options)
	if err != nil {
		return nil, err
	}
	return e.run(ctx)
}
