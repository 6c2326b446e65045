package replay

import (
	"context"
	"fmt"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/machine"
	"github.com/retrace-mpi/retrace/replay/internal/model"
	"github.com/retrace-mpi/retrace/replay/internal/queues"
	"github.com/retrace-mpi/retrace/tracing"
)

// An engine is one replay. Processes are state machines that one loop steps;
// messages and requests live in slabs, and are reused.
type engine struct {
	options Options
	params  model.Params
	machine *machine.Machine
	jobs    []job
	// processes is indexed by pid. One without a job is a gap.
	processes []process
	running   int

	messages    []message
	freeMessage messageID
	pairing     pairing
	matcher     matcher

	requests    []request
	freeRequest requestID
	serial      int64
	// named holds the pending requests by name, if some action asks for one so.
	named     queues.Set[requestID]
	usesNames bool
	// anonymous says that requests are only ever taken all together, and unobserved, so that their sides are enough.
	anonymous bool
	// ended holds each process's requests that have ended, if some action takes the oldest such.
	ended []endedRequests

	// overheads says that sending or receiving can take a process time.
	overheads bool
	// plain says that there are neither overheads nor hooks.
	plain bool
	// call and stage are scratch space for collectives.
	call  collective.Call
	stage collective.Stage
	// backlog holds, by pid, the rest of a stage whose posting an overhead has interrupted.
	backlog []collective.Stage

	ready []tracing.PID
	hooks *hooks // nil without tracers
	// done counts the actions entered, and work all that the loop has done since it last polled.
	done, total, work int
	// err is the first failure. The loop stops at the end of the instant.
	err error
}

type job struct {
	JobResult
	id    tracing.JobID
	trace *tracing.Trace
	// actions and ops are indexed by the steps.
	actions []tracing.Action
	ops     []op
	// pids is indexed by the rank in World.
	pids []tracing.PID
	// tests is the multiple of smpi/test that the next test pauses for. All ranks share it.
	tests float64
}

// pollEvery is how much work passes between two looks at the context and at the tracers.
const pollEvery = 1 << 14

func (e *engine) run(ctx context.Context) (*Result, error) {
	if err := e.hooks.begin(e); err != nil {
		return nil, err
	}
	woken := e.launch()
	for {
		for _, pid := range woken {
			e.step(ctx, pid)
		}
		for i := 0; i < len(e.ready); i++ {
			e.step(ctx, e.ready[i])
		}
		if e.ready = e.ready[:0]; e.err != nil {
			return nil, e.err
		}
		if e.running == 0 {
			e.machine.Settle()
			break
		}
		instant, err := e.machine.Advance()
		if err != nil {
			return nil, err
		}
		if instant == nil {
			return nil, e.deadlock()
		}
		if e.hooks != nil {
			e.hooks.advanced(e, instant)
		}
		for _, arrival := range instant.Arrived {
			e.arrive(messageID(arrival.Owner), platform.LinkID(arrival.Bottleneck))
		}
		if woken = instant.Woken; e.countWork() {
			e.poll(ctx)
		}
	}
	if e.poll(ctx); e.err != nil {
		return nil, e.err
	}
	return e.result(), nil
}

// step resumes a process, unless the replay has failed.
func (e *engine) step(ctx context.Context, pid tracing.PID) {
	if e.err == nil {
		if e.resume(&e.processes[pid]); e.work >= pollEvery {
			e.poll(ctx)
		}
	}
}

// countWork reports whether it is time to poll.
func (e *engine) countWork() bool {
	e.work++
	return e.work >= pollEvery
}

// launch starts the processes in the order of their jobs and ranks, whatever their pids. It returns those that start at once.
func (e *engine) launch() (now []tracing.PID) {
	for j := range e.jobs {
		if e.jobs[j].Start == 0 {
			now = append(now, e.jobs[j].pids...)
			continue
		}
		for _, pid := range e.jobs[j].pids {
			e.machine.Wake(pid, e.jobs[j].Start)
		}
	}
	return now
}

func (e *engine) poll(ctx context.Context) {
	e.work = 0
	if ctx.Err() != nil {
		e.fail(context.Cause(ctx))
	}
	e.fail(e.hooks.failure())
	if e.options.Progress != nil {
		e.options.Progress(e.done, e.total)
	}
}

func (e *engine) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

// failAt reports a failure of the platform, with the action that met it.
func (e *engine) failAt(p *process, err error) {
	e.fail(fmt.Errorf("%w\n  needed by %v", err, p.position()))
}

func (e *engine) result() *Result {
	result := &Result{Platform: e.options.Platform, Jobs: make([]JobResult, len(e.jobs))}
	for j := range e.jobs {
		result.Jobs[j] = e.jobs[j].JobResult
		result.SimulatedTime = max(result.SimulatedTime, e.jobs[j].End)
	}
	return result
}

func (e *engine) hostOf(pid tracing.PID) platform.HostID { return e.processes[pid].host }
