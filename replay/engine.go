package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/queues"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// An engine is one replay. Processes are state machines that one loop steps;
// messages and requests live in slabs, and are reused.
type engine struct {
	options Options
	params  config.Params
	machine *network.Machine
	jobs    []job
	// processes and their hosts are indexed by pid. One without a job is a gap.
	processes []process
	hosts     []platform.HostID
	running   int

	messages    []message
	freeMessage messageID
	lanes       laneTable
	matcher     matcher

	requests    []request
	freeRequest requestID
	serial      int64
	// named holds the pending requests by name, if some action asks for one so.
	named     queues.Set[requestID]
	usesNames bool
	// anonymous says that the engine is plain and that requests are only ever taken all together, so that a count of them is enough.
	anonymous bool
	// ended holds each process's requests that have ended, if some action takes the oldest such.
	ended []endedRequests

	// overheads says that sending or receiving can take a process time.
	overheads bool
	// plain says that there are neither overheads nor hooks.
	plain bool
	// brisk says that it is plain, computes, and has neither wildcards nor eager messages.
	brisk bool
	// call and stage are scratch space for collectives.
	call  collective.Call
	stage collective.Stage
	// backlog holds, by pid, the rest of a stage whose posting an overhead has interrupted.
	backlog []collective.Stage

	// ready holds the processes that the arrivals of this instant have unblocked.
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
	// actions, ops and briskOps are indexed by the steps.
	actions  []tracing.Action
	ops      []op
	briskOps []briskOp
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
	e.resumeAll(ctx, e.launch())
	for e.err == nil {
		if e.running == 0 {
			e.machine.Settle()
			break
		}
		instant, err := e.machine.Advance()
		if err != nil {
			return nil, e.locate(err)
		}
		if instant == nil {
			return nil, e.deadlock()
		}
		if e.hooks != nil {
			e.hooks.advanced(e, instant)
		}
		for i, arrival := range instant.Arrived {
			if len(e.messages) >= slab.Large {
				e.fetchArrivals(slab.Batch(instant.Arrived, i))
			}
			e.arrive(messageID(arrival.Owner), platform.LinkID(arrival.Bottleneck))
		}
		if len(instant.Woken) > 0 {
			e.resumeAll(ctx, instant.Woken)
		}
		if len(e.ready) > 0 {
			e.resumeAll(ctx, e.ready)
			e.ready = e.ready[:0]
		}
		if e.work++; e.work >= pollEvery {
			e.poll(ctx)
		}
	}
	if e.poll(ctx); e.err != nil {
		return nil, e.err
	}
	return e.result(), nil
}

// resumeAll resumes the processes of a list, unless the replay fails.
func (e *engine) resumeAll(ctx context.Context, list []tracing.PID) {
	for i := 0; i < len(list) && e.err == nil; i++ {
		if len(e.processes) >= slab.Large {
			e.fetchProcesses(slab.Batch(list, i))
		}
		if p := &e.processes[list[i]]; !p.hurried || !e.hurry(p) {
			e.resume(p)
		}
		if e.work++; e.work >= pollEvery {
			e.poll(ctx)
		}
	}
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

// locate puts before the failure of a run that is too long the position of an action that outlasts it. All that are under way do.
func (e *engine) locate(err error) error {
	if !errors.Is(err, network.ErrEndless) {
		return err
	}
	for p := range e.eachProcess {
		if p.state == running || p.state == paying {
			return fmt.Errorf("%v: %w", p.position(), err)
		}
	}
	for i := range e.messages {
		if m := &e.messages[i]; m.flags&(isStarted|isArrived) == isStarted {
			p := &e.processes[m.src]
			return fmt.Errorf("%v: %w", p.positionOf(m.index[sender]), err)
		}
	}
	return err
}

func (e *engine) result() *Result {
	result := &Result{Platform: e.options.Platform, Jobs: make([]JobResult, len(e.jobs))}
	for j := range e.jobs {
		result.Jobs[j] = e.jobs[j].JobResult
		result.SimulatedTime = max(result.SimulatedTime, e.jobs[j].End)
	}
	return result
}

func (e *engine) hostOf(pid tracing.PID) platform.HostID { return e.hosts[pid] }
