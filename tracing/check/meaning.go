package check

import (
	"math"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
)

// A meaning is what a replay makes of an action, without what is mere spelling.
type meaning struct {
	kind           tracing.Kind
	target         tracing.Target
	comm           tracing.CommID
	src, dst, root tracing.Rank
	tag, recvTag   tracing.Tag
	send, receive  size
	amount         float64
}

// A size is the bytes of a block, or a fingerprint of a list of blocks.
type size struct {
	value int64
	unit  unit
}

type unit uint8

const (
	inBytes unit = iota
	inDerivedElements
	asList
	unknownSize
)

func sizeOf(count int64, list []int64, bytes int64, t tracing.Datatype) size {
	if len(list) > 0 {
		count, bytes = list[0], list[0]*t.Size()
	}
	switch {
	case slices.ContainsFunc(list, func(n int64) bool { return n != count }):
		var fingerprint uint64
		for _, n := range list {
			fingerprint = mix(fingerprint + 1 + uint64(n*max(t.Size(), 1)))
		}
		return size{int64(fingerprint), asList}
	case count < 0:
		return size{unit: unknownSize}
	case count > 0 && bytes == 0 && t.IsDerived():
		return size{count, inDerivedElements}
	}
	return size{bytes, inBytes}
}

func meaningOf(a *tracing.Action, self tracing.Rank) meaning {
	var extra tracing.Extra
	if a.Extra != nil {
		extra = *a.Extra
	}
	m := meaning{
		kind: a.Kind, target: a.Target, comm: a.Comm, src: a.Src, dst: a.Dst, root: a.Root,
		tag: a.Tag, recvTag: a.RecvTag, amount: a.Amount,
		send:    sizeOf(a.SendCount, extra.SendCounts, a.SendBytes(), a.SendType),
		receive: sizeOf(a.RecvCount, extra.RecvCounts, a.RecvBytes(), a.RecvType),
	}
	switch kind := a.Kind.Blocking(); {
	case isStartReceive(a):
		m.kind, m.src = tracing.Irecv, tracing.AnySource
	case kind == tracing.Start:
		m.kind = tracing.Isend
	case kind == tracing.Waitall:
		m.target = tracing.Named
	case a.Target == tracing.OldestCollective:
		m.src, m.dst, m.tag = tracing.NoRank, tracing.NoRank, tracing.NoTag
	case (kind == tracing.Gather || kind == tracing.Gatherv) && self != a.Root:
		m.receive = size{}
	case (kind == tracing.Scatter || kind == tracing.Scatterv) && self != a.Root:
		m.send = size{}
	}
	return m
}

func (m meaning) namesRank() bool { return m.src >= 0 || m.dst >= 0 || m.root >= 0 }

// withPIDs returns m as a writer that confuses ranks with pids would give it.
func (m meaning) withPIDs() meaning {
	for _, r := range []*tracing.Rank{&m.src, &m.dst, &m.root} {
		if *r >= 0 {
			*r++
		}
	}
	return m
}

// printedDigits is how many significant digits SimGrid keeps of flops.
const printedDigits = 6

// fingerprint is the same for meanings that differ only in the rounding of their amount.
func (m meaning) fingerprint() uint64 {
	var h uint64
	for _, word := range [...]uint64{
		uint64(m.kind) | uint64(m.target)<<8 | uint64(m.send.unit)<<16 | uint64(m.receive.unit)<<24 | uint64(m.comm)<<32,
		pack(int32(m.src), int32(m.dst)), pack(int32(m.root), int32(m.tag)), uint64(m.recvTag),
		uint64(m.send.value), uint64(m.receive.value), math.Float64bits(round(m.amount, printedDigits)),
	} {
		h = mix(h + word)
	}
	return h
}

func round(x float64, digits int) float64 {
	if x < 1e6 && x == math.Trunc(x) {
		return x
	}
	var buffer [32]byte
	rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], x, 'e', digits-1, 64)), 64)
	return rounded
}

// isRounding reports whether one number is the other with fewer digits, but no fewer than SimGrid prints.
func isRounding(x, y float64) bool {
	const float64Digits = 17
	for digits := printedDigits; digits < float64Digits; digits++ {
		roundX, roundY := round(x, digits), round(y, digits)
		if roundX == y || roundY == x {
			return true
		}
	}
	return false
}

// A line is a step, made ready for alignment.
type line struct {
	// exact is the fingerprint of its meaning, and withPIDs that of the same with pids.
	exact, withPIDs uint64
	// request is the index of the step that posted what a wait or test without a triple means, or none.
	request int32
	kind    tracing.Kind
	// idle says that the line may be left out with no change in meaning.
	idle bool
}

// A script is the lines of one rank of one trace.
type script struct {
	trace *tracing.Trace
	rank  tracing.Rank
	lines []line

	// posted holds the steps whose requests may be pending, of which certain are sure to be.
	posted   []int32
	certain  int
	requests table[requestState]
}

type requestState struct {
	index  int32
	tested bool
}

func (s *script) action(index int) tracing.Action {
	return s.trace.Action(s.trace.Steps(s.rank)[index])
}

// meaning gives every wait for a message the triple of its request, whatever the dialect.
func (s *script) meaning(index int) meaning {
	a := s.action(index)
	if request := s.lines[index].request; request != none {
		posted := s.action(int(request))
		posted.Handle = 0
		k := postedKey(s.trace, s.rank, &posted)
		a.Target, a.Src, a.Dst, a.Tag, a.Comm = tracing.Named, k.src, k.dst, k.tag, k.comm
		if k == collectivesKey {
			a.Target = tracing.OldestCollective
		}
	}
	return meaningOf(&a, s.trace.RankIn(a.Comm, s.rank))
}

func (s *script) load(r tracing.Rank) {
	s.rank, s.lines, s.posted, s.certain = r, s.lines[:0], s.posted[:0], 0
	s.requests.clear()
	for i, a := range s.trace.Actions(r) {
		s.lines = append(s.lines, line{request: none})
		l := &s.lines[i]
		s.follow(l, int32(i), &a)
		m := s.meaning(i)
		l.kind, l.exact = m.kind, m.fingerprint()
		if l.withPIDs = l.exact; m.namesRank() {
			l.withPIDs = m.withPIDs().fingerprint()
		}
	}
}

// follow keeps track of requests, to find the lines that SimGrid leaves out of
// a re-trace because a test has already completed theirs, or there are none.
func (s *script) follow(l *line, index int32, a *tracing.Action) {
	switch a.Kind {
	case tracing.Init, tracing.Finalize, tracing.Location, tracing.CommSize, tracing.CommSplit, tracing.CommDup:
		l.idle = true
	case tracing.Compute, tracing.Sleep:
		l.idle = a.Amount == 0
	case tracing.Waitall:
		l.idle = s.certain == 0
		if a.Target != tracing.ByHandle {
			s.posted, s.certain = s.posted[:0], 0
			s.requests.clear()
		}
	case tracing.Wait, tracing.Test:
		s.followCompletion(l, a)
	default:
		if a.Kind.IsNonBlocking() {
			s.posted = append(s.posted, index)
			s.certain++
			if a.Handle != 0 {
				*s.requests.at(handleKey(a.Handle)) = requestState{index: index}
			}
		}
	}
}

func (s *script) followCompletion(l *line, a *tracing.Action) {
	k := wantedKey(a)
	switch latest := len(s.posted) - 1; {
	case a.Target == tracing.Latest && latest >= 0:
		l.request = s.posted[latest]
		k = handleKey(tracing.Handle(l.request)) // any name will do that is this request's alone
		if a.Kind == tracing.Wait {
			s.posted = s.posted[:latest]
		}
	case a.Target == tracing.ByHandle && s.requests.find(k) != nil:
		l.request = s.requests.find(k).index
	}
	state := s.requests.at(k)
	l.idle, state.tested = state.tested, a.Kind == tracing.Test
	if !l.idle {
		s.certain = max(s.certain-1, 0)
	}
}
