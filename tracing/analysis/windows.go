package analysis

import (
	"github.com/retrace-mpi/retrace/internal/inflight"
	"github.com/retrace-mpi/retrace/tracing"
)

// A rank that waits on a window is let go by one message, but waits for all that led to it. A flush ends with an
// acknowledgement, which answers a request, which came behind a put, which lay at a target that computed. No
// action of the target takes part, so each message carries that history, and hands it to the one that it leads to.

// A history is what has led to a message, up to some date.
type history struct {
	// pieces classifies the time of a rank that waits for the message, and chain is the way of the critical path.
	pieces []piece
	chain  activityID
}

func (h *history) add(p piece) {
	n := len(h.pieces)
	switch {
	case n > 0 && p.end <= h.pieces[n-1].end:
	case n > 0 && p.class == h.pieces[n-1].class && p.peer == h.pieces[n-1].peer && p.link == h.pieces[n-1].link:
		h.pieces[n-1].end = p.end
	default:
		h.pieces = append(h.pieces, p)
	}
}

func (h *history) copy(from *history) {
	h.pieces = append(h.pieces[:0], from.pieces...)
	h.chain = from.chain
}

// An errand is a message on a window that has yet to take effect.
type errand struct {
	history
	// call is the action that it serves, of the rank caller. Its time on the critical path counts for that.
	call   actionRef
	caller tracing.Rank
	// alone is when it would have arrived on an empty network, and arrived when it did.
	alone, arrived float64
}

// A sequence is the messages of one origin to one target of a window, or those that go back. They take effect in order.
type sequence struct {
	// history is that of the latest one to have done so, at a date.
	history
	date     float64
	underWay int
}

type sequenceKey struct {
	src, dst row
	window   tracing.CommID
	isBack   bool
}

// A handover is the latest unlock at a target.
type handover struct {
	date   float64
	holder tracing.Rank
	chain  activityID
}

// errands holds the histories that may still release a rank.
type errands struct {
	byID inflight.Table[tracing.MessageID, *errand]
	free []*errand
	// sequences has those with messages under way.
	sequences     map[sequenceKey]*sequence
	freeSequences []*sequence
	handovers     map[row]*handover
	// latest is the errand that has taken effect last. Its answer is sent, or its rank resumed, before the next does.
	latest errand
}

// reuse takes a value from a list of free ones, or makes one.
func reuse[T any](free *[]*T) *T {
	n := len(*free)
	if n == 0 {
		return new(T)
	}
	value := (*free)[n-1]
	*free = (*free)[:n-1]
	return value
}

func (es *errands) appendHeads(heads []*activityID) []*activityID {
	for _, m := range es.byID.All() {
		heads = append(heads, &m.chain)
	}
	for _, seq := range es.sequences {
		heads = append(heads, &seq.chain)
	}
	for _, h := range es.handovers {
		heads = append(heads, &h.chain)
	}
	return append(heads, &es.latest.chain)
}

// goesBack reports whether a message goes from a target to an origin.
func goesBack(m *tracing.Message) bool { return m.Role.IsAnswer() || m.OneSided == tracing.WinPost }

func (a *Analyzer) sequenceOf(m *tracing.Message) sequenceKey {
	return sequenceKey{a.row(m.Src), a.row(m.Dst), m.Comm, goesBack(m)}
}

// targetOf returns the rank whose window a message is about.
func targetOf(m *tracing.Message) tracing.Rank {
	if goesBack(m) {
		return m.Src.Rank
	}
	return m.Dst.Rank
}

func (a *Analyzer) sendErrand(sent *tracing.Message) {
	es := &a.errands
	m := reuse(&es.free)
	es.byID.Add(sent.ID, m)
	if sent.Role.IsAnswer() {
		m.copy(&es.latest.history)
		m.call, m.caller = es.latest.call, es.latest.caller
	} else {
		m.copy(&history{})
		m.call, m.caller = a.state(sent.Src).action, sent.Src.Rank
	}

	key := a.sequenceOf(sent)
	if es.sequences == nil {
		es.sequences, es.handovers = map[sequenceKey]*sequence{}, map[row]*handover{}
	}
	seq := es.sequences[key]
	if seq == nil {
		seq = reuse(&es.freeSequences)
		seq.chain, seq.date = noActivity, -1
		es.sequences[key] = seq
	}
	seq.underWay++
}

// landErrand adds the journey of a message to its history.
func (a *Analyzer) landErrand(e *tracing.TransferEvent, f *flight) {
	m, target := a.errands.byID.Get(e.ID), targetOf(&e.Message)
	m.alone, m.arrived = endAlone(&e.Transfer, e.Time), e.Time
	m.add(piece{e.Started, tracing.NoRank, tracing.NoLink, Transfer})
	m.add(piece{e.Progressed, target, tracing.NoLink, NoProgress})
	m.chain = f.chain
	a.pass(m, piece{m.alone, target, tracing.NoLink, Transfer}, min(f.active, m.alone)-e.Progressed)
	a.pass(m, piece{m.arrived, target, e.Bottleneck, Contention}, 0)
}

// pass adds to a history a piece that is also on its chain.
func (a *Analyzer) pass(m *errand, p piece, delay float64) {
	m.add(p)
	if m.chain == noActivity && p.end > 0 || m.chain != noActivity && p.end > a.chains.at(m.chain).end {
		m.chain = a.chains.add(activity{m.chain, p, m.call, m.caller, delay})
	}
}

// takeEffect adds to the history of a message what it has waited for at its destination.
func (a *Analyzer) takeEffect(e *tracing.RecvEvent) {
	es := &a.errands
	m, target := es.byID.Take(e.ID), targetOf(&e.Message)
	key := a.sequenceOf(&e.Message)
	seq := es.sequences[key]

	// A message without data that comes behind others on its connection has waited for them, not for a link.
	if seq.date > m.arrived || seq.date >= m.alone && !e.Role.IsData() {
		m.copy(&seq.history)
	}
	if e.Noticed > 0 {
		m.add(piece{e.Noticed, target, tracing.NoLink, NoProgress})
		m.chain = a.chainAt(a.ranks[key.dst].chain, e.Noticed)
	}
	if isRequest(e, tracing.WinLock, tracing.WinLockAll) {
		if h := es.handovers[key.dst]; h != nil && h.date == e.Time && max(m.arrived, e.Noticed) < e.Time {
			m.add(piece{e.Time, h.holder, tracing.NoLink, LateSender})
			m.chain = h.chain
		}
	}
	a.pass(m, piece{e.Time, tracing.NoRank, tracing.NoLink, Transfer}, 0)

	es.advance(key, m, e)
	es.latest, *m = *m, es.latest
	es.free = append(es.free, m)
}

// isRequest reports whether a message is the request of a call for one target, or of its form for all.
func isRequest(e *tracing.RecvEvent, one, all tracing.Kind) bool {
	return e.Role == tracing.Request && (e.OneSided == one || e.OneSided == all)
}

// chainAt returns the part of a chain that is over at a date.
func (a *Analyzer) chainAt(chain activityID, date float64) activityID {
	for chain != noActivity && a.chains.at(chain).end > date {
		chain = a.chains.at(chain).before
	}
	return chain
}

// advance keeps the history of a message that has taken effect, for those that have waited for it.
func (es *errands) advance(key sequenceKey, m *errand, e *tracing.RecvEvent) {
	if isRequest(e, tracing.WinUnlock, tracing.WinUnlockAll) {
		if es.handovers[key.dst] == nil {
			es.handovers[key.dst] = new(handover)
		}
		*es.handovers[key.dst] = handover{e.Time, e.Src.Rank, m.chain}
	}
	seq := es.sequences[key]
	seq.underWay--
	if seq.underWay > 0 {
		seq.copy(&m.history)
		seq.date = e.Time
		return
	}
	delete(es.sequences, key)
	es.freeSequences = append(es.freeSequences, seq)
}

// resumeOnWindow classifies the wait of a rank for an answer or a notice, which has just taken effect.
func (a *Analyzer) resumeOnWindow(r *rankState, e *tracing.ResumeEvent) {
	m, t := &a.errands.latest, &e.Transfer
	r.classify(piece{e.Since, tracing.NoRank, tracing.NoLink, Transfer})
	if a.timeline != nil {
		r.message = a.timeline.note(Message{int(a.row(t.Src)), int(a.row(t.Dst)), t.Bytes, t.Sent, e.Time})
	}
	switch t.OneSided {
	case tracing.WinPost:
		r.classify(piece{t.Sent, t.Src.Rank, tracing.NoLink, LateReceiver})
	case tracing.WinComplete:
		r.classify(piece{t.Sent, t.Src.Rank, tracing.NoLink, LateSender})
	}
	for _, p := range m.pieces {
		r.classify(p)
	}
	r.message = 0
	r.chain = m.chain
}
