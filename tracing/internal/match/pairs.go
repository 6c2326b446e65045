package match

import "github.com/retrace-mpi/retrace/tracing"

// An End is a send or a receive of a trace.
type End struct {
	// Envelope is what it is matched by.
	tracing.Envelope
	// Rank does it, in the action of that Index, Line, Kind and Site.
	Rank        tracing.Rank
	Index, Line int
	Kind        tracing.Kind
	Site        tracing.SiteID
	IsSend      bool
	// Bytes is negative for a receive of unknown size.
	Bytes int64
	Type  tracing.Datatype
}

// AppendEnds appends the halves of the action of a rank that a cursor is at, if they have a peer that exists. The send comes first.
func AppendEnds(ends []End, t *tracing.Trace, r tracing.Rank, c *tracing.Cursor, a *tracing.Action) []End {
	if !a.Kind.IsPointToPoint() || t.IsSelfExchange(r, a) {
		return ends
	}
	// Each is filled in place: a copy of what was just written field by field stalls the processor.
	add := func(envelope tracing.Envelope, isSend bool, bytes int64, datatype tracing.Datatype) {
		ends = append(ends, End{})
		end := &ends[len(ends)-1]
		end.Envelope = envelope
		end.Rank = r
		end.Index = c.Index()
		end.Line = c.Line()
		end.Kind = a.Kind
		end.Site = c.Call().Site
		end.IsSend = isSend
		end.Bytes = bytes
		end.Type = datatype
	}
	if envelope, ok := t.SendEnvelope(r, a); ok {
		add(envelope, true, a.SendBytes(), a.SendType)
	}
	if envelope, ok := t.RecvEnvelope(r, a); ok {
		add(envelope, false, a.RecvBytes(), a.RecvType)
	}
	return ends
}

// firstLead is how many posts of a rank may wait at first, before the others get their turn.
const firstLead = 64

// Pairs calls visit with each send of a trace and the receive that takes it. Last come the sends that
// nothing takes, with a nil receive, and then the receives without a send. The ends last only until visit returns.
//
// It leaves out the ends for which choose returns false, unless choose is nil. That may also change an envelope, as to ignore tags.
//
// If the ranks were read one after the other, all sends of the first would wait for the last. So they take turns:
// a rank stops once it is ahead by its lead, and goes on when half of those posts are taken. If all
// have stopped, the lead is doubled. Memory thus follows the messages that the program has in flight, and those that never meet.
func Pairs(t *tracing.Trace, choose func(*End) bool, visit func(send, receive *End)) {
	p := pairing{trace: t, choose: choose, visit: visit, ranks: make([]walker, t.Ranks())}
	for r := range p.ranks {
		p.ranks[r].cursor = t.Cursor(tracing.Rank(r))
		p.ranks[r].isStopped = true
	}
	for p.lead = firstLead; p.wakeAll(); p.lead *= 2 {
		for len(p.ready) > 0 {
			r := p.ready[0]
			p.ready = p.ready[1:]
			p.walk(r)
		}
	}
	sends, receives := p.matcher.Waiting()
	for i := range sends {
		visit(&sends[i], nil)
	}
	for i := range receives {
		visit(nil, &receives[i])
	}
}

// A pairing is the state of one call of Pairs.
type pairing struct {
	trace   *tracing.Trace
	choose  func(*End) bool
	visit   func(send, receive *End)
	matcher Matcher[End]
	ranks   []walker
	ready   []tracing.Rank
	lead    int
	// action, ends and partner are here so that the callbacks' pointers cost no allocation.
	action  tracing.Action
	ends    []End
	partner End
}

// A walker is a rank on its way through its stream.
type walker struct {
	cursor tracing.Cursor
	// waiting counts its posts in the matcher.
	waiting   int
	isStopped bool
}

// wakeAll readies the ranks that have not ended, and reports whether there are any.
func (p *pairing) wakeAll() bool {
	for r := range p.ranks {
		p.wake(tracing.Rank(r))
	}
	return len(p.ready) > 0
}

func (p *pairing) wake(r tracing.Rank) {
	if w := &p.ranks[r]; w.isStopped {
		w.isStopped = false
		p.ready = append(p.ready, r)
	}
}

func (p *pairing) walk(r tracing.Rank) {
	w := &p.ranks[r]
	for w.waiting < p.lead {
		if !w.cursor.NextCall() {
			return
		}
		w.cursor.Read(&p.action)
		p.ends = AppendEnds(p.ends[:0], p.trace, r, &w.cursor, &p.action)
		for i := range p.ends {
			if end := &p.ends[i]; p.choose == nil || p.choose(end) {
				p.post(end)
			}
		}
	}
	w.isStopped = true
}

func (p *pairing) post(end *End) {
	var met bool
	if end.IsSend {
		p.partner, met = p.matcher.TakeReceive(end.Envelope)
	} else {
		p.partner, met = p.matcher.TakeSend(end.Envelope)
	}
	switch {
	case !met && end.IsSend:
		p.matcher.AddSend(end.Envelope, *end)
	case !met:
		p.matcher.AddReceive(end.Envelope, *end)
	case end.IsSend:
		p.visit(end, &p.partner)
	default:
		p.visit(&p.partner, end)
	}
	if !met {
		p.ranks[end.Rank].waiting++
		return
	}
	other := &p.ranks[p.partner.Rank]
	other.waiting--
	if other.waiting <= p.lead/2 {
		p.wake(p.partner.Rank)
	}
}
