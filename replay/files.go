package replay

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file replays MPI-IO. A call is an access, which first waits for the other members if it is collective.
// That takes no message. With a file system it then spends the latency and moves its bytes, whatever its process does.
// Without one it keeps its measured time (files_measured.go).

// An access is one process's part in a call on a file.
type access struct {
	id      network.TransferID
	process *process
	// index is that of the action that made it.
	index  int32
	bytes  int64
	writes bool
	stage  accessStage
	// request is the one that it is part of, until a wait takes that. From then on, or at once if it blocks, it is awaited.
	request requestID
	awaited bool
	// round is nil unless it is collective.
	round *fileRound
	// measured is what a recording says of the action that awaits it.
	measured measuredCall
	// transfer is what the hooks say of it.
	transfer tracing.Transfer
}

type accessStage uint8

const (
	gathering accessStage = iota // its round lacks members
	idle                         // without a file system, nothing has awaited it yet
	dated                        // its process has awaited it from ahead, and the loop has yet to get there
	delayed                      // it spends the latency
	moving                       // it moves its bytes, or spends its measured time
	over
)

// A fileRound is one collective call on a file, as its members enter it.
type fileRound struct {
	members []*access
	// lastBegan is the latest measured date at which one of them entered.
	lastBegan float64
}

// A fileMember is a rank of a job in one of its files.
type fileMember struct {
	job  tracing.JobID
	file tracing.CommID
	rank tracing.Rank
}

// A roundKey numbers the collective calls on a file since it was opened.
type roundKey struct {
	job    tracing.JobID
	file   tracing.CommID
	number int
}

// firstAccess is above the ids of all messages, with which accesses share the network.
const firstAccess network.TransferID = 1 << 30

// files is the state of the calls on files.
type files struct {
	// accesses is indexed by id, less firstAccess. Those in free are not in use.
	accesses, free []*access
	byRequest      map[requestID]*access
	// entered counts the collective calls of each member, and rounds holds those that still lack some.
	entered map[fileMember]int
	rounds  map[roundKey]*fileRound
	// clocks is indexed by id. It is nil with a file system.
	clocks []measuredClock
}

// setUpFiles prepares for the calls on files, if some job has any.
func (e *engine) setUpFiles() error {
	if !slices.ContainsFunc(e.jobs, func(j job) bool { return UsesFiles(j.trace) }) {
		return nil
	}
	e.files = &files{byRequest: map[requestID]*access{}, entered: map[fileMember]int{}, rounds: map[roundKey]*fileRound{}}
	if e.options.Platform.FileSystem().Exists() {
		return nil
	}
	return e.setUpClocks()
}

// UsesFiles reports whether a trace has calls of MPI-IO.
func UsesFiles(trace *tracing.Trace) bool {
	return trace.Any(func(a *tracing.Action) bool { return a.Kind.IsOnFile() })
}

func (f *files) newAccess(p *process) *access {
	if len(f.free) == 0 {
		f.free = append(f.free, &access{id: firstAccess + network.TransferID(len(f.accesses))})
		f.accesses = append(f.accesses, f.free[0])
	}
	a := f.free[len(f.free)-1]
	f.free = f.free[:len(f.free)-1]
	*a = access{id: a.id, process: p, index: p.index}
	return a
}

// accessFile begins the call on a file that a process has entered.
func (e *engine) accessFile(p *process) {
	action := p.op.action
	a := e.files.newAccess(p)
	a.bytes = action.FileBytes()
	a.writes = action.Kind.WritesFile()
	if a.writes {
		p.job.IO.Written += a.bytes
	} else {
		p.job.IO.Read += a.bytes
	}

	if !p.op.nonBlocking {
		e.awaitAccess(a)
	} else {
		a.request = e.newRequest(p, collectiveName)
		e.requests[a.request].parts = 1
		e.requests[a.request].onFile = true
		e.files.byRequest[a.request] = a
		e.enqueue(p, a.request)
		e.keepMeasuredPost(p)
	}
	if action.Kind.IsCollective() {
		e.joinRound(a, action)
	} else {
		e.startAccess(a, p)
	}
}

// joinRound adds an access to the round of its call, and starts them all if it is the last.
func (e *engine) joinRound(a *access, action *tracing.Action) {
	f, p := e.files, a.process
	me := fileMember{p.job.id, action.Comm, p.rank}
	key := roundKey{me.job, me.file, f.entered[me]}
	f.entered[me]++
	if action.Kind == tracing.FileClose {
		delete(f.entered, me)
	}
	if f.rounds[key] == nil {
		f.rounds[key] = new(fileRound)
	}
	r := f.rounds[key]
	a.round = r
	r.members = append(r.members, a)
	r.lastBegan = max(r.lastBegan, e.measure(p).began)
	if len(r.members) < p.job.trace.Size(me.file) {
		return
	}
	delete(f.rounds, key)
	for _, member := range r.members {
		e.startAccess(member, p)
	}
}

// startAccess sets an access going, now that the last process that it needs has entered the call.
func (e *engine) startAccess(a *access, last *process) {
	switch fs := e.options.Platform.FileSystem(); {
	case e.options.IdealFiles:
		e.timeAccess(a, last, moving, 0)
	case fs.Exists():
		e.timeAccess(a, last, delayed, fs.Latency)
	case a.awaited:
		e.keepMeasured(a, last)
	default:
		a.stage = idle
		e.finishPart(a.process, a.request, 0)
	}
}

// timeAccess begins the transfer of an access with a stage of a known length.
func (e *engine) timeAccess(a *access, starter *process, stage accessStage, seconds float64) {
	a.stage = stage
	e.network.Signal(a.id, e.network.Now+seconds)
	if e.hooks != nil {
		e.hooks.accessStarted(a, starter)
	}
}

// awaitAccess makes an access one of the things that its process waits for before it goes on.
func (e *engine) awaitAccess(a *access) {
	p := a.process
	p.beginWait()
	p.outstanding++
	a.request = 0
	a.awaited = true
	a.measured = e.measure(p)
}

// takeAccess is for the request of an access, which its process completes.
func (e *engine) takeAccess(id requestID) {
	a := e.files.byRequest[id]
	delete(e.files.byRequest, id)
	switch a.stage {
	case over:
		e.files.free = append(e.files.free, a)
	case idle:
		e.awaitAccess(a)
		e.keepMeasured(a, a.process)
	default:
		e.awaitAccess(a)
	}
}

// advanceAccesses takes the arrivals that are no messages out of an instant, and begins their next stages.
func (e *engine) advanceAccesses(instant *network.Instant) {
	instant.Arrived = slices.DeleteFunc(instant.Arrived, func(arrival network.Arrival) bool {
		id := network.TransferID(arrival.Owner)
		if id >= firstAccess {
			e.advanceAccess(e.files.accesses[id-firstAccess])
		}
		return id >= firstAccess
	})
}

// movesBytes reports whether an access has a flow.
func (e *engine) movesBytes(a *access) bool {
	return a.bytes > 0 && e.options.Platform.FileSystem().Exists() && !e.options.IdealFiles
}

func (e *engine) advanceAccess(a *access) {
	p := a.process
	switch {
	case a.stage == dated:
		e.keepMeasured(a, p)
	case a.stage == delayed && e.movesBytes(a):
		a.stage = moving
		if e.hooks != nil {
			e.hooks.accessPhase(a, tracing.Active)
		}
		if err := e.network.Access(a.id, e.hosts[p.pid], float64(a.bytes), a.writes); err != nil {
			e.fail(fmt.Errorf("%w\n  needed by %v", err, p.positionOf(a.index)))
		}
	default:
		e.endAccess(a)
	}
}

func (e *engine) endAccess(a *access) {
	p := a.process
	a.stage = over
	wasBlocked := p.state != running
	if a.awaited {
		p.outstanding--
		if p.state == blocked && p.outstanding == 0 {
			e.unblock(p, 0)
		}
		e.files.free = append(e.files.free, a)
	} else {
		e.finishPart(p, a.request, 0)
	}
	if e.hooks != nil {
		e.hooks.accessEnded(a, wasBlocked && p.state == running)
	}
}

// describeFileWaits adds to the report of a deadlock the processes that wait for another to enter a call on a file.
func (e *engine) describeFileWaits(report *DeadlockError) {
	if e.files == nil {
		return
	}
	stuck := map[tracing.PID]*access{}
	for _, a := range e.files.accesses {
		isNeeded := a.awaited || a.process.state == blockedAny
		if known := stuck[a.process.id]; a.stage == gathering && isNeeded && (known == nil || a.index < known.index) {
			stuck[a.process.id] = a
		}
	}
	for p := range e.eachProcess {
		if a := stuck[p.id]; a != nil && len(report.Waits) < shownWaits {
			report.Waits = append(report.Waits, e.describeFileWait(a))
		}
	}
}

func (e *engine) describeFileWait(a *access) Wait {
	p := a.process
	call := p.job.trace.Cursor(p.rank)
	call.SkipTo(int(a.index))
	file := call.Action().Comm
	isIn := map[tracing.Rank]bool{}
	for _, member := range a.round.members {
		isIn[member.process.rank] = true
	}
	missing := tracing.Rank(0)
	for isIn[p.job.trace.WorldRank(file, missing)] {
		missing++
	}
	other := &e.processes[p.job.pidOf(file, missing)]
	wait := p.waitFor(fmt.Sprintf("%s waits in %v for rank %d to enter %v", p.name(), p.op.action.Kind, other.rank, call.Kind()))
	if other.state == exited {
		wait.Cause += fmt.Sprintf(", but rank %d has ended", other.rank)
	} else if other.thread == nil {
		wait.Hint = fmt.Sprintf("rank %d is in %v at %v", other.rank, other.op.action.Kind, other.position())
	}
	return wait
}
