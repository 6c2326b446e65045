package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/collective"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/replay/internal/slab"
	"github.com/retrace-mpi/retrace/tracing"
)

// An engine is one replay. Processes are state machines that one loop steps;
// messages, requests and calls are reused.
type engine struct {
	options  Options
	params   config.Params
	network  *network.Network
	protocol protocol.Protocol
	// cores is nil unless messages and calls give work to cores, as they do under the real protocol.
	cores *protocol.Cores
	// overheads says that the protocol can take a process time.
	overheads bool
	// needsProgress says that it must know when a process is inside MPI.
	needsProgress bool
	// runsAhead says that processes may: see ahead.go.
	runsAhead bool
	// pacesAbove is the most ranks of an all-to-all that gets no window.
	pacesAbove tracing.Rank
	// hasThreads says that some rank has several. acting is the process that was resumed last.
	hasThreads bool
	contests   map[match.Envelope]*contest
	acting     *process
	hooks      *hooks   // nil without tracers
	dates      *dateLog // nil without tracers that need only dates

	files *files // nil without calls on files

	jobs []job
	// processes and their hosts are indexed by pid. One without a job is a gap. Threads come after them, and have no entry in hosts.
	processes []process
	hosts     []platform.HostID
	running   int
	// ready holds the processes that have been unblocked in this instant.
	ready []tracing.PID

	messages    []message
	freeMessage protocol.MessageID
	matcher     match.Matcher
	// probing counts the processes in that state.
	probing int

	requests    []request
	freeRequest requestID
	serial      int64
	// named is the index by name of the pending requests that a search has needed it for.
	named slab.Queues[requestID]
	// ended holds each process's requests that have ended, if some action takes the oldest such.
	ended []endedRequests

	windows *windows // nil without calls on windows

	freeCall *call
	// icollectives counts the non-blocking collectives that each member has started.
	icollectives map[member]int32
	hanIsSetUp   map[member]bool
	// reductions holds the flops of each request of a non-blocking collective that has any.
	reductions map[requestID]float64

	// done counts the actions entered, and work all that the loop has done since it last looked up.
	done, total, work int
	// err is the first failure. The loop stops at the end of the instant.
	err error
}

type job struct {
	JobResult
	id    tracing.JobID
	trace *tracing.Trace
	// ops is indexed like the shared actions of the trace, and barrier is the one that may end the trace.
	ops      []op
	barrier  op
	selector *collective.Selector
	// nodes holds the hosts of each communicator that has needed them.
	nodes  map[tracing.CommID]*collective.Nodes
	scopes *tracing.Scopes // nil if neither a tracer nor the scaler needs them
	scaler *scaler         // nil without scaled regions
	// flushes says that it has a BufferFlush.
	flushes bool
	// transports is indexed by communicator, and filled as needed.
	transports []*config.Transport
	// corrected says that the platform has corrections for the collectives of its library.
	corrected bool
	// pids is indexed by the rank in World.
	pids []tracing.PID
	// failedTests counts the tests of all its ranks that have failed since one succeeded.
	failedTests int
}

// lookEvery is how much work passes between two looks at the context and at the tracers.
const lookEvery = 1 << 14

func (e *engine) run(ctx context.Context) (*Result, error) {
	if err := e.begin(); err != nil {
		return nil, err
	}
	if e.dates != nil {
		defer e.dates.close()
	}
	e.resumeAll(ctx, e.launch())
	for e.err == nil && e.running > 0 {
		instant, err := e.network.Advance()
		if err != nil {
			return nil, e.locate(err)
		}
		if instant == nil {
			if e.awaitLatest() {
				continue
			}
			return nil, e.deadlock()
		}
		e.handle(ctx, instant)
	}
	e.network.Settle()
	e.look(ctx)
	if e.err != nil {
		return nil, e.err
	}
	return e.result(), nil
}

// handle takes the transfers of an instant, and then runs the processes that can go on.
func (e *engine) handle(ctx context.Context, instant *network.Instant) {
	if e.hooks != nil {
		e.hooks.reach(instant)
	}
	if e.files != nil {
		e.advanceAccesses(instant)
	}
	for _, transfer := range instant.Activated {
		e.protocol.Activate(transfer)
	}
	for i, arrival := range instant.Arrived {
		if len(e.messages) >= slab.Large {
			e.prefetchArrivals(slab.Batch(instant.Arrived, i))
		}
		if e.windows != nil {
			e.arrive(arrival)
		} else {
			e.protocol.Arrive(arrival)
		}
	}
	e.resumeAll(ctx, instant.Woken)
}

// resumeAll resumes the processes that have woken, and then those that are ready, unless the replay fails.
func (e *engine) resumeAll(ctx context.Context, list []tracing.PID) {
	e.work++
	for taken := 0; ; {
		for i, pid := range list {
			if len(e.processes) >= slab.Large {
				e.prefetchProcesses(slab.Batch(list, i))
			}
			e.acting = &e.processes[pid]
			e.resume(e.acting)
			if e.work >= lookEvery || e.err != nil {
				e.look(ctx)
				if e.err != nil {
					return
				}
			}
		}
		// A process may make others ready.
		if taken == len(e.ready) {
			break
		}
		list, taken = e.ready[taken:], len(e.ready)
	}
	e.ready = e.ready[:0]
	if e.work >= lookEvery {
		e.look(ctx)
	}
}

// launch starts the processes in the order of their jobs and ranks, whatever their pids. It returns those that start at once.
func (e *engine) launch() (now []tracing.PID) {
	now = make([]tracing.PID, 0, e.running)
	for p := range e.eachProcess {
		if p.job.Start == 0 {
			now = append(now, p.id)
		} else {
			e.network.Wake(p.id, p.job.Start)
		}
	}
	return now
}

// look sees whether the replay is to stop, and reports its progress.
func (e *engine) look(ctx context.Context) {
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
		if p.state == running || p.state == receiving {
			return fmt.Errorf("%v: %w", p.position(), err)
		}
	}
	for i := range e.messages {
		m := &e.messages[i]
		send, recv := m.sides[match.Sender], m.sides[match.Receiver]
		if send.stage > unposted && recv.stage >= inFlight && recv.stage < done {
			return fmt.Errorf("%v: %w", e.processes[m.Src].positionOf(send.index), err)
		}
	}
	return err
}

func (e *engine) result() *Result {
	result := &Result{Platform: e.options.Platform, RealProtocol: e.params.Real.On(), Jobs: make([]JobResult, len(e.jobs))}
	for j := range e.jobs {
		result.Jobs[j] = e.jobs[j].JobResult
		result.SimulatedTime = max(result.SimulatedTime, e.jobs[j].End)
	}
	if e.hooks != nil && e.hooks.meter != nil {
		result.Energy = e.hooks.meter.energy(result.SimulatedTime)
	}
	if e.hooks != nil && e.hooks.farms != nil {
		result.AdaptedTime = e.hooks.farms.adaptedTime(result.SimulatedTime)
	}
	return result
}
