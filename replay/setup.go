package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

func newEngine(jobs []Job, options Options) (*engine, error) {
	ranks, err := countRanks(jobs)
	if err != nil {
		return nil, err
	}
	if options.Platform == nil {
		options.Platform = BuiltIn(jobs, options)
	}
	if options.Scale, err = options.Scale.filled(); err != nil {
		return nil, err
	}
	if err := checkScaledRegions(jobs, options.Regions); err != nil {
		return nil, err
	}
	e := &engine{
		pacesAbove:   largestUnpaced,
		options:      options,
		running:      ranks,
		jobs:         make([]job, len(jobs)),
		messages:     make([]message, 1, 1+2*ranks),
		matcher:      match.New(ranks),
		requests:     make([]request, 1),
		named:        slab.NewQueues[requestID](),
		icollectives: map[member]int32{},
		hanIsSetUp:   map[member]bool{},
		reductions:   map[requestID]float64{},
	}
	if e.params, err = configure(options.Config, options.Platform.Config()); err != nil {
		return nil, err
	}
	hosts, err := placeJobs(jobs, ranks, options)
	if err != nil {
		return nil, err
	}
	e.createProcesses(jobs, hosts, drawPIDs(ranks, options.ShufflePIDs))
	if err := e.assignCores(); err != nil {
		return nil, err
	}
	if e.params.Real.On() && !options.IdealNetwork {
		e.cores = protocol.NewCores(&e.params.Real, e.hosts)
		// The meter of energy must hear of computations in time order.
		e.runsAhead = !options.Platform.HasWattages() && !e.hasThreads
	}
	for j := range e.jobs {
		e.compile(&e.jobs[j])
		if err := e.chooseLibrary(&e.jobs[j]); err != nil {
			return nil, err
		}
	}
	if err := e.setUpFiles(); err != nil {
		return nil, err
	}
	e.hooks = newHooks(e)
	for j := range e.jobs {
		if e.hooks != nil || e.jobs[j].scaler != nil {
			e.jobs[j].scopes = tracing.NewScopes(e.jobs[j].trace)
		}
	}
	e.network = network.New(network.Options{
		Platform: options.Platform, Params: &e.params, Ideal: options.IdealNetwork, Processes: ranks,
		Scale: network.Scale(options.Scale), Causes: e.hooks.observer() != nil, Load: e.hooks.linkLoad(),
	})
	e.protocol = protocol.New(protocol.Options{Params: &e.params, Network: e.network, Hosts: e.hosts,
		Cores: e.cores, Done: e.finishEnds, Observer: e.hooks.observer()})
	e.overheads = e.protocol.HasOverheads()
	e.needsProgress = e.protocol.NeedsProgress()
	return e, nil
}

func countRanks(jobs []Job) (ranks int, err error) {
	const latestStart = 1e12
	if len(jobs) == 0 {
		return 0, errors.New("there is no job to replay")
	}
	for i, j := range jobs {
		if j.Trace == nil {
			return 0, fmt.Errorf("job %d has no trace", i)
		}
		if !(j.Start >= 0 && j.Start <= latestStart) {
			return 0, fmt.Errorf("job %q starts at %v; give a date from 0 to %g seconds", j.name(), j.Start, latestStart)
		}
		ranks += j.Trace.Ranks()
	}
	if ranks > tracing.MaxRanks {
		return 0, fmt.Errorf("the jobs have %d ranks together; the limit is %d", ranks, tracing.MaxRanks)
	}
	return ranks, nil
}

func (j Job) name() string { return cmp.Or(j.Name, j.Trace.Path()) }

func (s Scale) filled() (Scale, error) {
	const extreme = 1e12
	for _, factor := range []*float64{&s.Bandwidth, &s.Latency, &s.Speed} {
		*factor = cmp.Or(*factor, 1)
		if !(*factor >= 1/extreme && *factor <= extreme) {
			return s, fmt.Errorf("%v is no factor for a platform; give one from %g to %g", *factor, 1/extreme, extreme)
		}
	}
	return s, nil
}

// drawPIDs returns a pid for each of n processes.
func drawPIDs(n int, seed uint64) []tracing.PID {
	pids := make([]tracing.PID, n)
	if seed == 0 {
		for i := range pids {
			pids[i] = tracing.PID(i + 1)
		}
		return pids
	}
	// Above n, so that a pid is never a rank, nor a rank plus one.
	rng := rand.New(rand.NewPCG(seed, 0))
	next := tracing.PID(n)
	for i := range pids {
		next += tracing.PID(2 + rng.IntN(2))
		pids[i] = next
	}
	rng.Shuffle(n, func(i, j int) { pids[i], pids[j] = pids[j], pids[i] })
	return pids
}

func (e *engine) createProcesses(jobs []Job, placements [][]platform.HostID, pids []tracing.PID) {
	e.hosts = slices.Repeat([]platform.HostID{platform.NoHost}, 1+int(slices.Max(pids)))
	e.processes = make([]process, len(e.hosts)+extraThreads(jobs))
	for i, given := range jobs {
		ranks, j := given.Trace.Ranks(), &e.jobs[i]
		*j = job{id: tracing.JobID(i), trace: given.Trace, pids: pids[:ranks], scaler: newScaler(e.options.Regions)}
		j.JobResult = JobResult{Name: given.name(), Start: given.Start, Ranks: make([]RankResult, ranks)}
		j.transports = make([]*config.Transport, len(given.Trace.Contents().Comms))
		pids = pids[ranks:]
		e.total += given.Trace.Len()
		for r, pid := range j.pids {
			rank := tracing.Rank(r)
			e.processes[pid] = process{job: j, pid: pid, id: pid, rank: rank, index: -1,
				cursor: given.Trace.Cursor(rank), length: int32(given.Trace.Length(rank))}
			e.hosts[pid] = placements[i][r]
			j.Ranks[r] = RankResult{PID: pid, Host: e.hosts[pid], Cores: given.Trace.Cores(rank)}
		}
	}
	e.createThreads(tracing.PID(len(e.hosts)))
}

// assignCores gives a speed to each process that is sure of a steady core of its own.
func (e *engine) assignCores() error {
	tenants := make(map[platform.HostID]int32, len(e.hosts))
	for p := range e.eachProcess {
		tenants[e.hosts[p.pid]] += p.cores()
	}
	for p := range e.eachProcess {
		host := e.options.Platform.Host(e.hosts[p.pid])
		if host.Unsupported != nil {
			return host.Unsupported
		}
		if int(tenants[e.hosts[p.pid]]) <= host.Cores && host.SpeedProfile == nil {
			p.speed = host.Speed * e.options.Scale.Speed
			p.pace = host.Speed / host.Declared * e.options.Scale.Speed
		}
	}
	return nil
}

// eachProcess yields the processes by job, rank and thread.
func (e *engine) eachProcess(yield func(*process) bool) {
	for j := range e.jobs {
		for _, pid := range e.jobs[j].pids {
			p := &e.processes[pid]
			if !yield(p) {
				return
			}
			for i := 1; p.thread != nil && i < len(p.thread.threads); i++ {
				if !yield(p.thread.threads[i]) {
					return
				}
			}
		}
	}
}

// compile makes the ops of a job, and switches on the bookkeeping that only some actions need.
func (e *engine) compile(j *job) {
	barrier := tracing.NewAction(tracing.Barrier)
	j.barrier, _ = j.compile(&barrier)
	actions := j.trace.Contents().Actions
	j.ops = make([]op, len(actions))
	for i := range actions {
		j.ops[i], _ = j.compile(&actions[i])
	}
	e.findContests(j)
	for a := range j.trace.Variety {
		switch o, _ := j.compile(a); {
		case o.mode == protocol.Buffered:
			e.runsAhead = false // its message needs progress after the process has forgotten it
		case o.opcode == doWindow || o.opcode == doFence:
			e.useWindows()
		case o.opcode == doFlush:
			j.flushes = true
		case o.receives() || o.opcode == doProbe:
			e.matcher.Expect(o.anySource, o.recvTag == tracing.AnyTag)
		case (o.opcode == doWaitany || o.opcode == doTest && a.Kind != tracing.Test) && e.ended == nil:
			e.ended = make([]endedRequests, len(e.processes))
		}
	}
}
