package simgrid

import (
	"cmp"
	"context"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/cores"
)

// defaultSpeed is that of the hosts of the built-in cluster, in flops a second.
const defaultSpeed = 1e10

// A Converter turns the actions of a trace into those that SimGrid's format can hold.
//
// It reads the trace several times, and keeps nothing for each action. A survey
// finds the tags and communicators in use. A rehearsal of the translation finds
// the messages that need new tags, and where the output falls short.
// [Converter.Translate] then gives the output.
type Converter struct {
	trace *tracing.Trace
	// speed is the flops of a second of measured computation.
	speed          float64
	speedIsAssumed bool
	survey         survey
	tags           tagPlan
}

// NewConverter plans the conversion of a checked trace, in which a second of
// measured computation becomes speed flops. A speed of 0 means that of the built-in cluster.
//
// The findings say where the output differs from the trace: a [tracing.Partial]
// one where its times may be far off. If the output would mean something
// else altogether, the error is a [*tracing.Finding].
func NewConverter(ctx context.Context, trace *tracing.Trace, speed float64) (*Converter, []tracing.Finding, error) {
	c := &Converter{trace: trace, speed: cmp.Or(speed, defaultSpeed), speedIsAssumed: speed == 0}
	if err := c.takeSurvey(ctx); err != nil {
		return nil, nil, err
	}
	if err := c.separateCommunicators(ctx); err != nil {
		return nil, nil, err
	}
	first, err := c.rehearse(ctx)
	if err != nil || len(first.periods) == 0 {
		return c, first.report.folded.List(), err
	}
	if err := c.rotateTags(ctx, first.periods); err != nil {
		return nil, nil, err
	}
	// What is still amiss with the new tags is for the user to know.
	second, err := c.rehearse(ctx)
	return c, second.report.folded.List(), err
}

// A rehearsal is what a translation without output has found.
type rehearsal struct {
	report *report
	// periods holds the envelopes whose requests are waited for out of order. See [rotation].
	periods map[envelope]int
	// What holds for the whole trace is said once, at the first place to which it applies. These are nil without any.
	firstMeasured, firstCollective *place
	err                            error
}

// rehearse has each core take some ranks, and joins what they find.
func (c *Converter) rehearse(ctx context.Context) (*rehearsal, error) {
	all := &rehearsal{report: &report{trace: c.trace}, periods: map[envelope]int{}}
	for _, part := range cores.InParts(c.trace, func(from, to tracing.Rank) *rehearsal {
		part := &rehearsal{report: all.report, periods: map[envelope]int{}}
		for rank := from; rank < to && part.err == nil; rank++ {
			t := c.newTranslator(rank)
			t.rehearsal = part
			part.err = t.run(ctx)
		}
		return part
	}) {
		for e, period := range part.periods {
			all.periods[e] = max(all.periods[e], period)
		}
		all.firstMeasured = cmp.Or(all.firstMeasured, part.firstMeasured)
		all.firstCollective = cmp.Or(all.firstCollective, part.firstCollective)
		all.err = cmp.Or(all.err, part.err)
	}
	c.doubtSpeed(all)
	c.doubtLibrary(all)
	return all, all.err
}

// Translate passes the output of a rank to emit. An action lasts until emit returns.
// Several ranks may be translated at once.
func (c *Converter) Translate(ctx context.Context, rank tracing.Rank, emit func(*tracing.Action)) error {
	t := c.newTranslator(rank)
	t.emit = emit
	return t.run(ctx)
}

// A translator goes through one rank, either in a rehearsal or to emit its output.
type translator struct {
	*Converter
	rank      tracing.Rank
	rehearsal *rehearsal
	emit      func(*tracing.Action)

	// at is the action under way, and output the one that is being emitted.
	at     place
	output tracing.Action

	// took is the measured time of the action under way, until it is written.
	took float64

	requests requests
	// posted counts the messages of each envelope whose tags rotate.
	posted map[direction]int
	probe  *probe
	shifts shifts
}

func (c *Converter) newTranslator(rank tracing.Rank) *translator {
	t := &translator{Converter: c, rank: rank, posted: map[direction]int{}}
	t.requests.reset(c.trace, rank)
	return t
}

func (t *translator) run(ctx context.Context) error {
	var a tracing.Action
	for c := t.trace.Cursor(t.rank); c.Next(); {
		if c.Index()%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		t.at = placeOf(t.rank, &c)
		t.took = c.Call().Took
		c.Read(&a)
		t.translate(&a)
	}
	t.end()
	t.judgeShifts()
	t.doubtCores()
	return t.trace.Err()
}

func (t *translator) translate(a *tracing.Action) {
	switch a.Kind {
	case tracing.Enter, tracing.Leave, tracing.Gap, tracing.SwitchThread, tracing.Follow: // of thread 0 alone
	case tracing.Compute, tracing.Poll, tracing.Sleep:
		if !a.Waits { // else the call after it waits in its place
			t.work(a)
		}
	case tracing.Probe:
		t.beginProbe(a)
	case tracing.BufferFlush:
		t.note(farOff, t.at, "SimGrid has no call that waits for buffered sends", losslessRemedy)
	case tracing.RequestFree:
		t.free(a)
	case tracing.Finalize:
		t.end()
		t.write(*a)
	default:
		t.communicate(a)
	}
}

// communicate translates any action that is not work, and has a line in the output.
func (t *translator) communicate(a *tracing.Action) {
	if t.receiveProbed(a) {
		return
	}
	if a.Kind.IsCompletion() {
		t.complete(a)
		return
	}
	if a.Kind.IsOnFile() {
		t.onFile(a)
		return
	}
	if a.Kind.IsPointToPoint() || a.Kind.IsCollective() {
		t.abandonShifts()
	}
	switch {
	case a.Kind == tracing.SendRecv:
		t.sendRecv(a)
	case a.Kind.IsPointToPoint():
		t.pointToPoint(a)
	case a.Kind.IsCollective():
		t.collective(a)
	default:
		t.write(*a)
	}
}

// work translates a computation, a poll or a sleep.
func (t *translator) work(a *tracing.Action) {
	line := *a
	if a.Kind != tracing.Sleep {
		line = computation(a.Amount)
		if a.InSeconds {
			line.Amount *= t.speed
			if r := t.rehearsal; r != nil && r.firstMeasured == nil {
				r.firstMeasured = new(t.at)
			}
		}
	}
	if a.Kind == tracing.Poll {
		t.doubtProgress(a)
	}
	t.shifts.pass(t.secondsOf(&line))
	if t.probe != nil {
		t.probe.holdBack(&line)
	} else if t.rehearsal == nil { // SimGrid takes any work
		t.write(line)
	}
}

func computation(flops float64) tracing.Action {
	a := tracing.NewAction(tracing.Compute)
	a.Amount = flops
	return a
}

// secondsOf returns how long a computation or a sleep of the output lasts on the host that it is written for.
func (c *Converter) secondsOf(line *tracing.Action) float64 {
	if line.Kind == tracing.Sleep {
		return line.Amount
	}
	return line.Amount / c.speed
}

// write emits an action whose ranks and tags are final.
func (t *translator) write(a tracing.Action) {
	a.Comm = tracing.World
	a.Handle = 0
	a.InPlace = false
	a.NonCommutative = false
	a.UserDefined = false
	t.output = a
	t.spellSizes(&t.output)
	if t.rehearsal == nil {
		t.emit(&t.output)
	} else if why := whyNotForSimGrid(&t.output); why != "" {
		t.note(notForSimGrid, t.at, "SimGrid's replayer does not take "+why, "retrace replays it; for SimGrid, change these lines or the program")
	}
}

func (t *translator) pointToPoint(a *tracing.Action) {
	if a.Unmet {
		return
	}
	_, receives := a.RecvHalf()
	m := t.message(a, receives)
	t.write(lineOf(m, a.Kind))
	if a.Kind.IsNonBlocking() {
		t.requests.post(t.requests.nameOf(a), m.name(), m.receive, t.at.index, a.Spared)
	}
}

// lineOf returns the send or receive that is written for a half of an action of some kind.
func lineOf(m message, kind tracing.Kind) tracing.Action {
	if kind == tracing.Start { // it counts bytes
		m.half.Type = tracing.Byte
	}
	if kind == tracing.Start || kind == tracing.SendRecv {
		kind = tracing.Isend
		if m.receive {
			kind = tracing.Irecv
		}
	}
	line := tracing.NewAction(kind)
	line.Tag = m.tag
	if m.receive {
		line.Src = m.src
		line.RecvCount = m.half.Count
		line.RecvType = m.half.Type
	} else {
		line.Dst = m.dst
		line.SendCount = m.half.Count
		line.SendType = m.half.Type
	}
	return line
}

// sendRecv writes one whose tags are not 0 as its parts, since its line has no tags.
func (t *translator) sendRecv(a *tracing.Action) {
	line := *a
	line.Src = t.trace.WorldRank(a.Comm, a.Src)
	line.Dst = t.trace.WorldRank(a.Comm, a.Dst)
	line.Tag = 0
	line.RecvTag = 0
	if t.trace.IsSelfExchange(t.rank, a) {
		t.write(line)
		return
	}
	halves := slices.DeleteFunc([]message{t.message(a, false), t.message(a, true)}, message.isNull)
	if !slices.ContainsFunc(halves, func(m message) bool { return m.tag != 0 }) {
		t.write(line)
		return
	}
	var parts [2]*posting
	for i, m := range halves {
		t.write(lineOf(m, a.Kind))
		parts[i] = t.requests.add(m.name(), m.receive, t.at.index)
	}
	// Only a receive has an overhead to pay, so waiting for it first takes as long as waiting for both at once.
	for _, part := range slices.Backward(parts[:len(halves)]) {
		t.waitFor(part)
	}
}

func (t *translator) collective(a *tracing.Action) {
	if !t.survey.isWhole(a.Comm) {
		// The survey has refused all but a communicator of one rank, on which only the flops are left.
		if a.Amount > 0 {
			t.write(computation(a.Amount))
		}
		return
	}
	if r := t.rehearsal; r != nil && r.firstCollective == nil {
		r.firstCollective = new(t.at)
	}
	line := *a
	line.Kind = a.Kind.Pattern()
	if a.Kind.IsNonBlocking() {
		line.Kind = line.Kind.NonBlocking()
		posted := t.requests.post(t.requests.nameOf(a), collectives, false, t.at.index, a.Spared)
		posted.flops = a.Amount
	}
	t.write(line)
}
