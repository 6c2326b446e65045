package replay

import "github.com/retrace-mpi/retrace/tracing"

// A replay follows a recording: each task of a task farm goes to the worker that had it then, even if
// that worker is now the slowest. The real master would give it to whoever is free. This file watches
// the farms of a replay and notes their tasks, and farm_round.go hands those out a second time.
//
// A task is what a worker does from a message of its master to the next one, if it answers in between.
// A round is the tasks between two moments at which the master waits for all: a collective, its end, or
// having every worker's answer and no task for any.

// adaptedShare is the share of the time below which adapting is not worth reporting.
const adaptedShare = 0.05

// A farmWatcher is the tracer that estimates what the task farms of a replay would gain by adapting.
type farmWatcher struct {
	engine *engine
	// ranks is indexed by pid.
	ranks   []farmRank
	masters []*master
	// underWay holds the messages between a master and another rank, until they are received.
	underWay map[tracing.MessageID]farmMessage
}

// A farmRank is what is known of any rank.
type farmRank struct {
	// master is set if it is one, and worker is its part for the master that it has last talked to.
	master *master
	worker *worker
	// blocked is how long it has been blocked, and computed how long it has computed.
	blocked, computed float64
	// index is that of the action that it is in.
	index int32
}

type master struct {
	pid     tracing.PID
	round   *round
	workers map[tracing.PID]*worker
	// idle is how long it has been blocked with no bytes flowing. The rest of its time is service, which no schedule can spare.
	idle float64
	// gain is that of the rounds that are over, and end the date at which the last of them ended.
	gain, end float64
}

type farmMessage struct {
	// round and dispatch are set for a message of a master.
	round *round
	dispatch
	// active is when its bytes began to flow, or 0.
	active float64
}

// newFarmWatcher returns nil if no job has a farm.
func newFarmWatcher(e *engine) *farmWatcher {
	if !e.params.SimulateComputation || e.options.IdealNetwork {
		return nil
	}
	f := &farmWatcher{engine: e, underWay: map[tracing.MessageID]farmMessage{}}
	for j := range e.jobs {
		for _, rank := range findMasters(e.jobs[j].trace) {
			f.masters = append(f.masters, &master{pid: e.jobs[j].pids[rank], round: newRound(), workers: map[tracing.PID]*worker{}})
		}
	}
	if f.masters == nil {
		return nil
	}
	f.ranks = make([]farmRank, len(e.processes))
	for _, m := range f.masters {
		f.ranks[m.pid].master = m
	}
	return f
}

// ends returns the master and the other end of a message, or nils unless it is point to point and has one of each.
func (f *farmWatcher) ends(message *tracing.Message) (*master, *worker) {
	m, other := f.ranks[message.Src.PID].master, message.Dst.PID
	if m == nil {
		m, other = f.ranks[other].master, message.Src.PID
	}
	r := &f.ranks[other]
	if m == nil || r.master != nil || message.Collective != 0 || message.Role != 0 {
		return nil, nil
	}
	if r.worker = m.workers[other]; r.worker == nil {
		p := &f.engine.processes[other]
		host := f.engine.options.Platform.Host(f.engine.hosts[other])
		r.worker = &worker{rank: r, host: f.engine.hosts[other], cores: int(p.cores()), hostCores: host.Cores,
			speed: host.Speed * f.engine.options.Scale.Speed, declared: host.Declared}
		m.workers[other] = r.worker
	}
	return m, r.worker
}

// CommIn adds computations to the task under way, and ends a round at a collective of its master.
func (f *farmWatcher) CommIn(e *tracing.CommInEvent) {
	r, a := &f.ranks[e.PID], &e.Action
	r.index = int32(e.Index)
	switch {
	case r.master != nil && a.Kind.IsCollective() && !a.Kind.IsNonBlocking():
		r.master.endRound()
	case r.worker == nil:
	case a.Kind.IsCollective():
		r.worker.entangled = true
	case a.Kind == tracing.Compute || a.Kind == tracing.Poll && !a.Waits:
		amount := a.Amount
		if p := &f.engine.processes[e.PID]; p.job.scaler != nil {
			amount *= p.job.scaler.factor(e.Scope)
		}
		if a.InSeconds {
			r.worker.task.seconds += amount
		} else {
			r.worker.task.flops += amount
		}
	}
}

func (f *farmWatcher) CommOut(e *tracing.CommOutEvent) {
	if e.Kind == tracing.Compute || e.Kind == tracing.Poll {
		f.ranks[e.PID].computed += e.Busy
	}
}

// Send notes a master's dispatch, or a worker's answer.
func (f *farmWatcher) Send(e *tracing.SendEvent) {
	m, w := f.ends(&e.Message)
	switch {
	case m == nil:
		f.entangle(e.Src.PID)
	case e.Src.PID == m.pid:
		f.underWay[e.ID] = farmMessage{round: m.round, dispatch: m.round.dispatch(w, e.Time, e.Time-m.idle)}
	default:
		f.underWay[e.ID] = farmMessage{}
		w.answer(m.round, e.Time, e.Bytes)
	}
}

// Recv begins a worker's task, or gives a master an answer.
func (f *farmWatcher) Recv(e *tracing.RecvEvent) {
	m, w := f.ends(&e.Message)
	message := f.underWay[e.ID]
	delete(f.underWay, e.ID)
	switch {
	case m == nil:
		f.entangle(e.Dst.PID)
	case e.Dst.PID == m.pid:
		if m.round.collect(w, e.Time, e.Time-m.idle, f.ranks[m.pid].index) {
			m.endRound()
		}
	case message.round == m.round:
		w.take(m.round, message.dispatch, e.Time, e.Bytes)
	}
}

// entangle notes that a rank talks to another than a master, so that its task is not its own to give away.
func (f *farmWatcher) entangle(pid tracing.PID) {
	if w := f.ranks[pid].worker; w != nil {
		w.entangled = true
	}
}

// Transfer measures the path between each worker and its master.
func (f *farmWatcher) Transfer(e *tracing.TransferEvent) {
	message, known := f.underWay[e.ID]
	switch {
	case !known:
	case e.Phase == tracing.Active:
		message.active = e.Time
		f.underWay[e.ID] = message
	case e.Phase == tracing.Arrived:
		_, w := f.ends(&e.Message)
		active := max(message.active, e.Progressed)
		w.delay.add(active-e.Progressed, 1)
		w.perByte.add(e.Time-active, float64(e.Bytes))
	}
}

func (f *farmWatcher) Resume(e *tracing.ResumeEvent) {
	r := &f.ranks[e.PID]
	r.blocked += e.Time - e.Since
	if r.master == nil {
		return
	}
	until := e.Time
	if active := f.underWay[e.Transfer.ID].active; active > 0 {
		until = max(active, e.Since)
	}
	r.master.idle += until - e.Since
}

func (m *master) endRound() {
	if len(m.round.workers) == 0 {
		return
	}
	m.gain += m.round.finish()
	m.end = max(m.end, m.round.end)
	m.round = newRound()
}

// adaptedTime returns the time with adapted farms, or 0 if that is about the simulated one.
func (f *farmWatcher) adaptedTime(simulated float64) float64 {
	// Farms run side by side, so the run gains what the last of them to end does.
	var end, adaptedEnd float64
	for _, m := range f.masters {
		m.endRound()
		end = max(end, m.end)
		adaptedEnd = max(adaptedEnd, m.end-m.gain)
	}
	adapted := simulated - (end - adaptedEnd)
	// The ranks that take no task still do all that they did.
	for p := range f.engine.eachProcess {
		if r := &f.ranks[p.pid]; r.worker == nil || !r.worker.hasWorked {
			adapted = max(adapted, p.job.Ranks[p.rank].End-r.blocked)
		}
	}
	if adapted > (1-adaptedShare)*simulated {
		return 0
	}
	return adapted
}
