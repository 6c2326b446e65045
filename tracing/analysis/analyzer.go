// Package analysis explains a replay: where each rank's time goes and who is
// to blame, the critical path, the POP efficiencies, and the load of the network.
//
// An [Analyzer] is a tracer. Replay with it, replay once more on an ideal
// network, and ask it for its [Report]. A [Profiler] only sums time by site and
// region, and [Compare] sets two of its profiles side by side.
//
// Every instant of a rank has one [Class] and one row of the [Profile], so both
// add up to the rank's end; the critical path adds up to the simulated time.
// Where a rank has threads, the profile has the time of each, and the classes that of one at a time (threads.go).
package analysis

import "github.com/retrace-mpi/retrace/tracing"

// Options say what an [Analyzer] keeps besides its totals.
type Options struct {
	// Timeline keeps what each rank does when, as [Report.Timeline], and whom it sends to, as [Traffic.Partners].
	Timeline bool
	Restriction
}

// ActionTimes splits one action into classes, which add up to its length.
type ActionTimes struct {
	tracing.Process
	// Index is that of [tracing.CommOutEvent].
	Index int
	Times
	// Culprit is the rank, in World, behind the action's longest wait, or NoRank.
	Culprit tracing.Rank
	// Link is the one behind its longest contention, or NoLink.
	Link tracing.LinkID
}

// An Analyzer observes one replay. Its memory follows the number of ranks, of
// links in use and of messages in flight. The critical path of a long run goes to a temporary file.
type Analyzer struct {
	options  Options
	profiler Profiler
	run      *tracing.Run
	ranks    []rankState
	// running counts the ranks that have not ended, and end is when one last left an action.
	running int
	end     float64
	total   Times

	chains   *chains
	flights  flights
	errands  errands
	links    linkTable
	traffic  trafficCounter
	timeline *recorder
	// left is the action that was left last.
	left    ActionTimes
	relayed []piece // scratch for relay
}

// rankState is what is known of one rank, or of one of its threads.
type rankState struct {
	rank tracing.Rank
	// action is the one that it is in, if inAction, or has left last.
	action   actionRef
	inAction bool
	// pieces classifies that action, without gaps, from settled on.
	pieces []blockedPiece
	// message is what the pieces that are being classified wait for.
	message messageNumber
	settled float64
	// needs is the latest entry into a collective that the action is known to depend on.
	needs entry
	// chain leads from the start of the job to what the rank is doing.
	chain activityID
	// thread is nil unless the rank has several.
	thread *threadState

	times Times
	// work is the part of its transfer and contention in which its own core worked for MPI.
	work float64
	// caused is how long other ranks have waited for this one.
	caused           float64
	culprits, jammed ranking
}

// New returns an Analyzer for one replay.
func New(options Options) *Analyzer { return &Analyzer{options: options} }

// Begin makes room for the run.
func (a *Analyzer) Begin(run *tracing.Run) error {
	*a = Analyzer{options: a.options, run: run}
	a.profiler.restriction = a.options.Restriction
	a.links.window = a.options.Restriction
	if err := a.profiler.Begin(run); err != nil {
		return err
	}
	a.running = len(a.profiler.ranks)
	a.ranks = make([]rankState, a.running)
	for j, job := range run.Jobs {
		a.end = max(a.end, job.Start)
		for r := range job.Trace.Ranks() {
			a.ranks[int(a.profiler.first[j])+r] = rankState{rank: tracing.Rank(r), settled: job.Start}
			if threads := job.Trace.Threads(tracing.Rank(r)); threads > 1 {
				a.ranks[int(a.profiler.first[j])+r].formTeam(threads)
			}
		}
	}
	a.chains = newChains()
	a.traffic = newTrafficCounter(len(a.ranks))
	if a.options.Timeline {
		a.timeline = newRecorder(len(a.ranks))
		a.traffic.partners = newPartnerCounter(len(a.ranks))
	}
	return nil
}

func (a *Analyzer) row(p tracing.Process) row { return a.profiler.row(p) }

// counts reports whether the restriction lets in what a process does at a date.
func (a *Analyzer) counts(p tracing.Process, date float64) bool {
	return a.options.holds(date) && a.profiler.accounts[a.state(p).action.account].counts
}

// Err returns the failure of the temporary file, if there is one. It may also come from [Analyzer.Report].
func (a *Analyzer) Err() error {
	if a.chains == nil {
		return nil
	}
	return a.chains.err
}

// Classes splits the action that a process leaves. It is for another tracer of the same
// replay to call in its CommOut, whether that comes before the analyzer's or after.
// The value is reused. It is nil if the analyzer is not among the tracers.
func (a *Analyzer) Classes(e *tracing.CommOutEvent) *ActionTimes {
	if a.run == nil || int(e.Job) >= len(a.run.Jobs) || int(a.row(e.Process)) >= len(a.ranks) {
		return nil
	}
	a.CommOut(e)
	if a.left.Process != e.Process || a.left.Index != e.Index {
		return nil
	}
	return &a.left
}

// CommIn implements [tracing.Tracer].
func (a *Analyzer) CommIn(e *tracing.CommInEvent) {
	r := a.state(e.Process)
	a.profiler.CommIn(e)
	r.action = actionRef{int32(e.Index), uint32(e.Position.Line), a.profiler.state(e.Process).account}
	r.inAction = true
	r.needs = entry{e.Time, e.Rank}
	if r.thread != nil {
		r.enterAsThread(e)
	}
}

// CommOut implements [tracing.Tracer].
func (a *Analyzer) CommOut(e *tracing.CommOutEvent) {
	r := a.state(e.Process)
	if !r.inAction {
		return // another tracer has asked for its Classes
	}
	r.inAction = false
	switch {
	case e.Kind == tracing.Compute || e.Kind == tracing.Sleep || e.Kind == tracing.Poll && e.Work == 0:
		a.spend(r, Compute, e.Time)
	case e.Busy == 0:
		a.spend(r, Transfer, e.Time)
	case pausesFirst(e.Kind):
		a.spend(r, Compute, snap(e.Entered+e.Busy, e.Time))
		a.spend(r, Transfer, e.Time)
	default:
		a.spend(r, Transfer, snap(e.Time-e.Busy, r.reached()))
		a.spend(r, Compute, e.Time)
	}
	if r.thread != nil {
		r.leaveAsThread(e.Time)
	}
	rank := &a.ranks[a.row(e.Process)]
	before := rank.times.Transfer + rank.times.Contention
	a.settle(e.Process, r)
	// Work that has filled a wait for another rank has cost nothing, and a window may hold only a part of the rest.
	if e.Work > 0 && a.left.Transfer+a.left.Contention > 0 {
		rank.work += (rank.times.Transfer + rank.times.Contention - before) * min(e.Work/(a.left.Transfer+a.left.Contention), 1)
	}
	a.profiler.CommOut(e)
	a.end = max(a.end, e.Time)
	if e.Last {
		a.running--
		r.pieces = nil
		rank.settled, rank.chain = r.settled, r.chain
	}
	if a.chains.isCrowded() {
		a.pruneChains()
	}
}

// pruneChains drops the activities that neither a rank nor a message goes back to.
func (a *Analyzer) pruneChains() {
	heads := make([]*activityID, 0, len(a.ranks)+a.flights.byID.Len())
	for i := range a.ranks {
		heads = append(heads, &a.ranks[i].chain)
		if t := a.ranks[i].thread; t != nil {
			heads = t.appendHeads(heads)
		}
	}
	for _, f := range a.flights.byID.All() {
		heads = append(heads, &f.chain)
	}
	a.chains.prune(a.errands.appendHeads(heads))
}

// pausesFirst reports whether the busy part of an action comes before its overheads.
func pausesFirst(k tracing.Kind) bool {
	return k == tracing.Init || k >= tracing.Test && k <= tracing.Testsome
}

// snap returns date, or near if the two differ only by rounding.
func snap(date, near float64) float64 {
	if slack := 1e-13 * max(date, near); date-near <= slack && near-date <= slack {
		return near
	}
	return date
}

// Send implements [tracing.Tracer].
func (a *Analyzer) Send(e *tracing.SendEvent) {
	src := a.row(e.Src)
	counts := a.counts(e.Src, e.Time)
	if counts {
		a.traffic.add(src, a.row(e.Dst), e.Bytes)
	}
	if e.Role != 0 {
		a.sendErrand(&e.Message)
	}
	if e.Collective != 0 {
		f := a.flights.get(e.ID)
		f.sender = a.state(e.Src).needs
		f.awaitsRecv = true
	}
	if !counts {
		a.flights.get(e.ID).ignored = true
	}
}

// Recv implements [tracing.Tracer].
func (a *Analyzer) Recv(e *tracing.RecvEvent) {
	if e.Role != 0 {
		a.takeEffect(e)
	}
	if e.Collective != 0 {
		a.state(e.Dst).needs.raise(a.flights.receive(e.ID))
	}
}

// Transfer implements [tracing.CauseTracer].
func (a *Analyzer) Transfer(e *tracing.TransferEvent) {
	if a.running == 0 {
		return // a detached message outlives the run
	}
	f := a.flights.get(e.ID)
	if e.OnFile && e.Phase == tracing.Started { // it has no Send
		f.ignored = !a.counts(e.Dst, e.Time)
	}
	route := e.Route
	// A message that was sent before a window keeps its links busy within it.
	if f.ignored && a.profiler.restriction.Region != "" {
		route = nil
	}
	switch e.Phase {
	case tracing.Started, tracing.Progressed:
		starter := e.Src
		if e.ByReceiver {
			starter = e.Dst
		}
		if e.Phase == tracing.Progressed {
			starter.Thread = e.Thread
		}
		r := a.state(starter)
		if e.Phase == tracing.Started && e.Role.IsAnswer() {
			f.chain = a.errands.latest.chain // its request has set it going, whatever the target is doing
		} else {
			if !r.isOutsideMPI() {
				a.spend(r, Transfer, e.Time)
			}
			f.chain = r.chain
		}
		f.active = e.Time
		if e.Phase == tracing.Started {
			f.receiver = a.state(e.Dst).needs
		}
		if e.Phase == tracing.Started && !f.ignored {
			a.links.carry(route, e.Bytes)
		}
	case tracing.Active:
		f.active = e.Time
		a.links.enter(route, e.Time)
	case tracing.Arrived:
		a.links.leave(route, e.Time)
		if e.Role != 0 {
			a.landErrand(e, f)
		}
		a.flights.land(f, e.Time)
	}
}

// endAlone returns when a transfer that has got so far at a date would have on an empty network.
func endAlone(t *tracing.Transfer, date float64) float64 {
	if t.Bottleneck == tracing.NoLink {
		return date // nothing was in its way, whatever rounding or a profile did to its date
	}
	return snap(min(t.Progressed+t.Alone, date), date)
}

// Resume implements [tracing.CauseTracer].
func (a *Analyzer) Resume(e *tracing.ResumeEvent) {
	r, t := a.state(e.Process), &e.Transfer
	if t.OnFile {
		a.resumeFromFile(r, e)
		return
	}
	if e.Probed {
		sender := a.state(t.Src)
		a.spend(sender, Transfer, e.Time)
		r.classify(piece{e.Since, tracing.NoRank, tracing.NoLink, Transfer})
		r.classify(piece{e.Time, t.Src.Rank, tracing.NoLink, LateSender})
		r.chain = sender.chain
		return
	}
	if t.Role != 0 && !e.Sending {
		a.resumeOnWindow(r, e)
		return
	}
	f := a.flights.get(t.ID)
	peer, late := t.Src.Rank, LateSender
	needs := f.sender
	if e.Sending {
		peer, late = t.Dst.Rank, LateReceiver
		needs = f.receiver
	}
	alone := endAlone(t, e.Time)

	r.classify(piece{e.Since, tracing.NoRank, tracing.NoLink, Transfer})
	if a.timeline != nil {
		r.message = a.timeline.note(Message{int(a.row(t.Src)), int(a.row(t.Dst)), t.Bytes, t.Sent, e.Time})
	}
	if t.Collective == 0 {
		r.classify(piece{t.Started, peer, tracing.NoLink, late})
	} else {
		r.needs.raise(needs)
		a.relay(r, f.chain, t.Started)
	}
	r.classify(piece{t.Progressed, peer, tracing.NoLink, NoProgress})
	r.classify(piece{alone, peer, tracing.NoLink, Transfer})
	r.classify(piece{e.Time, peer, t.Bottleneck, Contention})
	r.message = 0

	// The date of the arrival follows from the start of the transfer, even if the rank blocked later.
	r.chain = f.chain
	a.extend(r, piece{alone, peer, tracing.NoLink, Transfer}, min(f.active, alone)-t.Progressed)
	a.extend(r, piece{e.Time, peer, t.Bottleneck, Contention}, 0)
}
