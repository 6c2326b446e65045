package syntax

import (
	"cmp"
	"iter"
	"strings"
	"unicode"

	"github.com/retrace-mpi/retrace/tracing"
)

// Names are what the line of an action says that the action only refers to.
type Names struct {
	// Comm is the name of its communicator, or "" for the world, and Ranks the size of that.
	Comm  string
	Ranks int
	// Region is that of an Enter or a Leave.
	Region string
}

// AppendLine appends the line of an action, without its end, as SimGrid's
// recorder writes it but with every field and all digits.
func AppendLine(b []byte, rank tracing.Rank, a *tracing.Action, ranks int) []byte {
	s := speller{Names: Names{Ranks: ranks}, rank: rank}
	b = s.appendAction(append(appendWhole(b, rank), ' '), a, tracing.Call{})
	switch a.Kind.Blocking() {
	case tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan, tracing.Exscan:
		b = append(b, ' ')
	}
	return b
}

// AppendNamed appends the line of an action with named fields, without its
// end. It loses nothing, and allocates nothing. The site of the call is the
// number that [AppendSite] gives it on this rank.
func AppendNamed(b []byte, rank tracing.Rank, a *tracing.Action, call tracing.Call, names Names) []byte {
	s := speller{Names: names, rank: rank, named: true}
	return s.appendAction(append(appendWhole(b, rank), ' '), a, call)
}

// A speller writes the actions of one rank on one communicator.
type speller struct {
	Names
	rank tracing.Rank
	// named allows what SimGrid does not read.
	named bool
}

func (s *speller) appendAction(b []byte, a *tracing.Action, call tracing.Call) []byte {
	b = s.appendFields(append(b, a.Kind.String()...), a, s.formOf(a), 0)
	if !s.named {
		return b
	}
	return s.appendNamed(b, a, call)
}

var bareForm form

// formOf returns the form in which to write an action that has no line yet.
func (s *speller) formOf(a *tracing.Action) *form {
	list := forms[a.Kind]
	switch {
	case len(list) == 0, takesOneRequest(a.Kind) && (a.Target == tracing.ByHandle || a.Target == tracing.Latest):
		return &bareForm
	case takesOneRequest(a.Kind) && a.Target == tracing.OldestCollective:
		return &list[1]
	case s.named && list[len(list)-1].sparse && s.isSparse(a, &list[0]):
		return &list[len(list)-1]
	}
	return &list[0]
}

// isSparse reports whether most counts in the lists of a are 0.
func (s *speller) isSparse(a *tracing.Action, dense *form) bool {
	words, blocks := 0, 0
	if dense.has(sendCounts) {
		words += s.Ranks
		blocks += countBlocks(a.SendBlocks(s.Ranks))
	}
	if dense.has(recvCounts) {
		words += s.Ranks
		blocks += countBlocks(a.RecvBlocks(s.Ranks))
	}
	return 2*blocks < words
}

func countBlocks(blocks iter.Seq2[tracing.Rank, int64]) (n int) {
	for _, count := range blocks {
		n += int(min(count, 1))
	}
	return n
}

// appendFields appends every field of a form, each after a blank. Fields of no fixed width get the spare words.
func (s *speller) appendFields(b []byte, a *tracing.Action, f *form, spare int) []byte {
	for _, each := range f.fields {
		if each == requests && a.Number < 0 && f.required < len(f.fields) {
			break
		}
		each = each.resolve(a)
		for i := range each.width(s.Ranks, spare) {
			b = s.appendWord(append(b, ' '), a, each, tracing.Rank(i))
		}
	}
	return b
}

// appendWord appends a field of a or, of a list, the word for one peer.
func (s *speller) appendWord(b []byte, a *tracing.Action, f field, peer tracing.Rank) []byte {
	switch f {
	case source:
		return appendPeer(b, a.Src)
	case destination, target:
		return appendPeer(b, a.Dst)
	case group:
		return appendRanks(b, extraOf(a).Group)
	case startPeer:
		return appendWhole(b, s.rank)
	case root:
		return appendPeer(b, a.Root)
	case sendTag, recvTag:
		return appendTag(b, a.Tag)
	case sendCount:
		return appendWhole(b, a.SendCount)
	case recvCount, capacity:
		return appendWhole(b, a.RecvCount)
	case sendCounts:
		return appendWhole(b, a.SendCountTo(peer))
	case recvCounts:
		return appendWhole(b, a.RecvCountFrom(peer))
	case sendBlocks:
		return appendBlocks(b, a.Kind, a.SendBlocks(s.Ranks))
	case recvBlocks:
		return appendBlocks(b, a.Kind, a.RecvBlocks(s.Ranks))
	case sendTotal:
		return appendNumber(b, total(a.SendBlocks(s.Ranks)))
	case recvTotal:
		return appendNumber(b, total(a.RecvBlocks(s.Ranks)))
	case sendType:
		return s.appendDatatype(b, a.SendType)
	case recvType:
		return s.appendDatatype(b, a.RecvType)
	case flops, seconds, work:
		b = appendNumber(b, a.Amount)
		if a.InSeconds && a.Amount > 0 && f == work {
			b = append(b, 's')
		}
		return b
	case requests:
		return appendWhole(b, a.Number)
	case thread:
		return appendWhole(b, int(a.Thread))
	case siteFile:
		return appendFile(b, extraOf(a).Site.File)
	case siteLine:
		return appendWhole(b, extraOf(a).Site.Line)
	case region:
		return appendName(b, s.Region)
	case function:
		return appendName(b, extraOf(a).Call)
	case collectiveTag:
		return appendWhole(b, barrierTagNumber)
	case noise:
		return appendWhole(b, recordedAnySourceNumber)
	}
	return append(b, '0')
}

func appendPeer(b []byte, r tracing.Rank) []byte {
	switch r {
	case tracing.AnySource:
		r = anySourceNumber
	case tracing.ProcNull:
		r = procNullNumber
	}
	return appendWhole(b, r)
}

func appendTag(b []byte, tag tracing.Tag) []byte {
	if tag == tracing.AnyTag {
		tag = anyTagNumber
	}
	return appendWhole(b, tag)
}

// appendBlocks leaves out empty blocks, but among neighbours, to which even those are messages.
func appendBlocks(b []byte, kind tracing.Kind, blocks iter.Seq2[tracing.Rank, int64]) []byte {
	start := len(b)
	for peer, count := range blocks {
		if count > 0 || kind.IsNeighborhood() {
			b = append(appendWhole(b, peer), ':')
			b = append(appendWhole(b, count), ',')
		}
	}
	return endList(b, start)
}

// endList ends a list from start on, each of whose items has a comma after it.
func endList(b []byte, start int) []byte {
	if len(b) == start {
		return append(b, nothing...)
	}
	return b[:len(b)-1]
}

func total(blocks iter.Seq2[tracing.Rank, int64]) (sum float64) {
	for _, count := range blocks {
		sum += float64(count)
	}
	return sum
}

// appendDatatype writes the lack of a datatype as one of no size.
func (s *speller) appendDatatype(b []byte, t tracing.Datatype) []byte {
	switch {
	case t == 0 && s.named:
		t = tracing.DatatypeOfSize(0)
	case t == 0:
		t = tracing.Derived(0)
	case s.named && t.IsDerived() && t.Size() > 0:
		return append(appendWhole(b, t.Size()), 'B')
	}
	return appendWhole(b, t.ID())
}

// appendFile writes the file of a location as one word that SimGrid takes.
func appendFile(b []byte, file string) []byte {
	if file == "" {
		return append(b, '?')
	}
	return append(b, strings.Map(func(r rune) rune {
		if r == ' ' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, file)...)
}

func appendKey(b []byte, key string) []byte { return append(append(append(b, ' '), key...), '=') }

// appendNamed appends the named fields that differ from their defaults, each after a blank.
func (s *speller) appendNamed(b []byte, a *tracing.Action, call tracing.Call) []byte {
	if s.Comm != "" && takes(a.Kind, commKey) || a.Kind.IsOnWindow() {
		b = appendName(appendKey(b, actionKeys[commKey]), cmp.Or(s.Comm, World))
	}
	switch {
	case a.Kind.IsNonBlocking() && a.Handle != 0:
		b = appendWhole(appendKey(b, actionKeys[requestKey]), a.Handle)
	case a.Kind.IsCompletion() && a.Target == tracing.ByHandle, a.Kind == tracing.RequestFree:
		b = appendKey(b, actionKeys[requestKey])
		start := len(b)
		for handle := range a.Requests {
			b = append(appendWhole(b, handle), ',')
		}
		b = endList(b, start)
	case takesOneRequest(a.Kind) && a.Target == tracing.Latest:
		b = append(appendKey(b, actionKeys[requestKey]), latest...)
	}
	if a.Kind == tracing.SendRecv && (a.Tag != 0 || a.RecvTag != 0) {
		b = appendTag(appendKey(b, actionKeys[sendTagKey]), sideTag(a.Dst, a.Tag))
		b = appendTag(appendKey(b, actionKeys[recvTagKey]), sideTag(a.Src, a.RecvTag))
	}
	if a.InPlace {
		b = append(appendKey(b, actionKeys[inPlaceKey]), '1')
	}
	if a.UserDefined {
		b = append(appendKey(b, actionKeys[userOpKey]), '1')
	}
	if a.NonCommutative {
		b = append(appendKey(b, actionKeys[commutesKey]), '0')
	}
	if a.Wildcard {
		b = append(appendKey(b, actionKeys[anyKey]), '1')
	}
	if a.Idle {
		b = append(appendKey(b, actionKeys[idleKey]), '1')
	}
	if a.Spins {
		b = append(appendKey(b, actionKeys[spinKey]), '1')
	}
	if a.Exclusive {
		b = append(appendKey(b, actionKeys[exclusiveKey]), '1')
	}
	if a.NoCheck {
		b = append(appendKey(b, actionKeys[noCheckKey]), '1')
	}
	if began := extraOf(a).Began; began > 0 {
		b = appendNumber(appendKey(b, actionKeys[beganKey]), began)
	}
	if call.Site != tracing.NoSite {
		b = appendWhole(appendKey(b, actionKeys[siteKey]), call.Site)
	}
	if call.Took > 0 {
		b = appendNumber(appendKey(b, actionKeys[tookKey]), call.Took)
	}
	return b
}

// sideTag gives a tag to the half of a sendRecv that does nothing and has none.
func sideTag(peer tracing.Rank, tag tracing.Tag) tracing.Tag {
	if peer == tracing.ProcNull && tag == tracing.NoTag {
		return 0
	}
	return tag
}
