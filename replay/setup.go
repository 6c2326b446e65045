package replay

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/queues"
	"github.com/retrace-mpi/retrace/tracing"
)

func newEngine(jobs []Job, options Options) (*engine, error) {
	ranks, err := countRanks(jobs)
	if err != nil {
		return nil, err
	}
	if options.Platform == nil {
		options.Platform = platform.Default(ranks)
	}
	if options.Scale, err = options.Scale.filled(); err != nil {
		return nil, err
	}
	e := &engine{
		options:  options,
		running:  ranks,
		jobs:     make([]job, len(jobs)),
		messages: make([]message, 1+2*ranks)[:1],
		lanes:    newLaneTable(ranks),
		matcher:  matcher{waiting: queues.New[side]()},
		requests: make([]request, 1),
		named:    queues.New[requestID](),
	}
	if e.params, err = configure(options.Config, options.Platform.Config()); err != nil {
		return nil, err
	}
	if options.IdealNetwork {
		e.params.Send, e.params.Isend, e.params.Recv = nil, nil, nil
	}
	hosts, err := placeJobs(jobs, options)
	if err != nil {
		return nil, err
	}
	e.createProcesses(jobs, hosts, drawPIDs(ranks, options.ShufflePIDs))
	if err := e.assignCores(); err != nil {
		return nil, err
	}
	e.hooks = newHooks(options.Tracers, len(e.processes))
	e.compile()
	e.machine = network.New(network.Options{
		Platform: options.Platform, Params: &e.params, Ideal: options.IdealNetwork, Processes: ranks,
		Bandwidth: options.Scale.Bandwidth, Latency: options.Scale.Latency, Speed: options.Scale.Speed,
		Causes: e.hooks != nil && len(e.hooks.causes) > 0, Load: e.hooks.linkLoad(e),
	})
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
		if *factor = cmp.Or(*factor, 1); !(*factor >= 1/extreme && *factor <= extreme) {
			return s, fmt.Errorf("%v is no factor for a platform; give one from %g to %g", *factor, 1/extreme, extreme)
		}
	}
	return s, nil
}

// A placement puts rank r on entry offset + r of a list, round and round.
type placement struct {
	list   []platform.HostID
	offset int
}

func (p placement) host(r int) platform.HostID { return p.list[(p.offset+r)%len(p.list)] }

func placeJobs(jobs []Job, options Options) ([]placement, error) {
	placements := make([]placement, len(jobs))
	common := placement{list: options.Hosts}
	for i, j := range jobs {
		if placements[i].list = j.Hosts; len(j.Hosts) == 0 {
			if len(common.list) == 0 {
				common.list = options.Platform.Hosts()
			}
			placements[i] = common
			common.offset += j.Trace.Ranks()
		}
		if len(placements[i].list) == 0 {
			return nil, fmt.Errorf("%s: the platform has no host; declare a host or a cluster", options.Platform.Name())
		}
		for r := range j.Trace.Ranks() {
			if host := placements[i].host(r); host < 0 || int(host) >= options.Platform.NumHosts() {
				return nil, fmt.Errorf("%s has no host of id %d", options.Platform.Name(), host)
			}
		}
	}
	return placements, nil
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

func (e *engine) createProcesses(jobs []Job, placements []placement, pids []tracing.PID) {
	var highest tracing.PID
	for _, pid := range pids {
		highest = max(highest, pid)
	}
	e.processes, e.hosts = make([]process, int(highest)+1), make([]platform.HostID, int(highest)+1)
	for i, given := range jobs {
		ranks, j := given.Trace.Ranks(), &e.jobs[i]
		*j = job{id: tracing.JobID(i), trace: given.Trace, actions: given.Trace.Contents().Actions, pids: pids[:ranks], tests: 1}
		j.JobResult = JobResult{Name: given.name(), Start: given.Start, Ranks: make([]RankResult, ranks)}
		pids = pids[ranks:]
		e.total += given.Trace.Len()
		for r, pid := range j.pids {
			p := &e.processes[pid]
			p.job, p.pid, p.rank, e.hosts[pid] = j, pid, tracing.Rank(r), placements[i].host(r)
			p.steps, p.index = given.Trace.Steps(p.rank), -1
			j.Ranks[r] = RankResult{PID: pid, Host: e.hostOf(pid)}
		}
	}
}

// assignCores gives a speed to each process that is sure of a steady core of its own.
func (e *engine) assignCores() error {
	tenants := make([]int32, e.options.Platform.NumHosts())
	for p := range e.eachProcess {
		tenants[e.hostOf(p.pid)]++
	}
	for p := range e.eachProcess {
		host := e.options.Platform.Host(e.hostOf(p.pid))
		if host.Unsupported != nil {
			return host.Unsupported
		}
		if int(tenants[e.hostOf(p.pid)]) <= host.Cores && host.SpeedProfile == nil {
			p.speed = host.Speed * e.options.Scale.Speed
		}
	}
	return nil
}

// eachProcess yields the processes by job and rank.
func (e *engine) eachProcess(yield func(*process) bool) {
	for j := range e.jobs {
		for _, pid := range e.jobs[j].pids {
			if !yield(&e.processes[pid]) {
				return
			}
		}
	}
}

// compile makes the ops, and switches on the bookkeeping that only some traces and settings need.
func (e *engine) compile() {
	e.anonymous = true
	for j := range e.jobs {
		job := &e.jobs[j]
		job.ops = make([]op, len(job.actions))
		for i := range job.actions {
			a, o := &job.actions[i], &job.ops[i]
			if *o, _ = job.compile(a); o.receives() {
				e.matcher.expect(o.anySource, o.recvTag)
			}
			switch a.Kind {
			case tracing.Wait, tracing.Test:
				e.usesNames = true
			case tracing.Waitall:
				e.usesNames = e.usesNames || a.Target == tracing.ByHandle
			case tracing.Waitany, tracing.Testany, tracing.Testsome:
				if e.ended == nil {
					e.ended = make([]endedRequests, len(e.processes))
				}
			}
			e.anonymous = e.anonymous && !a.Spared && o.verb != doTest && (o.verb != doCollective || !o.nonBlocking)
		}
	}
	if e.overheads = e.params.Send != nil || e.params.Isend != nil || e.params.Recv != nil; e.overheads {
		e.backlog = make([]collective.Stage, len(e.processes))
	}
	e.plain = !e.overheads && e.hooks == nil
	e.anonymous = e.anonymous && e.plain && !e.usesNames && e.ended == nil
	if e.brisk = e.plain && e.params.SimulateComputation && e.matcher.wildcards == 0 && e.params.EagerBelow <= 0; !e.brisk {
		return
	}
	for j := range e.jobs {
		job := &e.jobs[j]
		job.briskOps = make([]briskOp, len(job.ops))
		for i := range job.ops {
			job.briskOps[i] = e.briskOpOf(&job.ops[i])
		}
	}
}
