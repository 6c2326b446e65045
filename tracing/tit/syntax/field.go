package syntax

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A field is one word of a line, or one word for each rank.
type field uint8

const (
	source field = iota
	destination
	target // of a one-sided call
	group  // ranks, in one word
	root
	sendTag
	recvTag
	sendCount
	recvCount
	capacity // the count of a point-to-point receive, negative when it is unknown
	sendCounts
	recvCounts
	sendBlocks // peers with their counts, in one word
	recvBlocks
	sendType
	recvType
	flops
	seconds
	work // flops, or seconds with their unit
	requests
	siteFile
	siteLine
	region
	function
	thread
	startPeer
	startTag
	startBytes
	startType
	zeros // as many as each rank has elements

	// The fields from here on are spelling: an Action does not hold them.

	sendTotal
	recvTotal
	offsets
	risingOffsets // displacements that keep the blocks in order and apart
	collectiveTag
	noise
	anything
)

// A fieldName is what [tracing.Kind.Fields] calls a field, and what a message does.
type fieldName struct{ id, label string }

var fieldNames = [...]fieldName{
	source: {"source", "source"}, destination: {"destination", "destination"}, root: {"root", "root"},
	sendTag: {"tag", "tag"}, recvTag: {"receive-tag", "tag"}, sendCount: {"count", "count"},
	recvCount: {"receive-count", "receive count"}, capacity: {"capacity", "count"}, sendCounts: {"counts", "send count"},
	recvCounts: {"receive-counts", "receive count"}, sendBlocks: {"blocks", "send blocks"}, recvBlocks: {"receive-blocks", "receive blocks"},
	sendType: {"type", "datatype"}, recvType: {"receive-type", "datatype"}, flops: {"flops", "flops"},
	seconds: {"seconds", "seconds"}, work: {"work", "flops"}, requests: {"number", "number"},
	siteFile: {"file", "file"}, siteLine: {"line", "line"}, region: {"region", "name"},
	function: {"call", "name"}, startPeer: {"peer", "peer"}, startTag: {"peer-tag", "tag"},
	startBytes: {"bytes", "bytes"}, startType: {"peer-type", "datatype"}, zeros: {"zeros", "zero"},
	sendTotal: {"total", "send total"}, recvTotal: {"receive-total", "receive total"}, offsets: {"offsets", "displacement"},
	risingOffsets: {"rising-offsets", "displacement"}, collectiveTag: {"collective-tag", "tag"}, noise: {"noise", "number"},
	anything: {"anything", "anything"}, thread: {"thread", "thread"}, target: {"target", "target"}, group: {"group", "group"},
}

var startFields = map[field]struct{ asSend, asRecv field }{
	startPeer: {destination, startPeer}, startTag: {sendTag, recvTag}, startBytes: {sendCount, capacity}, startType: {sendType, recvType},
}

// The numbers that SimGrid gives to MPI's constants.
const (
	anySourceNumber         = -555
	recordedAnySourceNumber = -333
	anyTagNumber            = -444
	procNullNumber          = -666
	// barrierTagNumber is the recorder's tag for an ibarrier. Any such tag means the oldest collective.
	barrierTagNumber = -779
	// unsignedUnknownCount is -1 as SimGrid's re-tracer prints it, to the nearest float64.
	unsignedUnknownCount = 1 << 64
)

// maxSeconds bounds a measured time, so that no sum of them overflows.
const maxSeconds = 1e100

func fieldNamed(id string) field {
	i := slices.IndexFunc(fieldNames[:], func(name fieldName) bool { return name.id == id })
	if i < 0 {
		panic("the table of actions has the unknown field " + id)
	}
	return field(i)
}

func (f field) String() string { return fieldNames[f].label }

func (f field) placeholder() string {
	name := strings.ToUpper(strings.ReplaceAll(f.String(), " ", "_"))
	if f.isList() {
		return name + "..."
	}
	return name
}

func (f field) isList() bool {
	return f == sendCounts || f == recvCounts || f == offsets || f == risingOffsets
}

// width returns the number of words of f, on a line with spare words beyond those that its form requires.
func (f field) width(ranks, spare int) int {
	switch {
	case f.isList():
		return ranks
	case f == zeros || f == anything:
		return spare
	}
	return 1
}

// resolve turns a field of a Start into that of the send or the receive that a is.
func (f field) resolve(a *tracing.Action) field {
	switch {
	case a.Kind != tracing.Start:
		return f
	case a.Dst == tracing.NoRank:
		return startFields[f].asRecv
	}
	return startFields[f].asSend
}

// extra returns the Extra of an action that is being made.
func extra(a *tracing.Action) *tracing.Extra {
	if a.Extra == nil {
		a.Extra = new(tracing.Extra)
	}
	return a.Extra
}

var noExtra tracing.Extra

// extraOf returns the Extra of an action, to be read.
func extraOf(a *tracing.Action) *tracing.Extra { return cmp.Or(a.Extra, &noExtra) }

// parse gives a the value of word i of a field. It returns the code of the fault, if the word has one.
func (f field) parse(a *tracing.Action, i int, word []byte, c *Context) tracing.Code {
	switch f {
	case anything:
	case siteFile:
		extra(a).Site.File = string(word)
	case function:
		extra(a).Call = parseName(word)
	case region:
		a.Region = c.Scope.regionID[parseName(word)]
	case sendBlocks:
		return parseBlocks(&extra(a).Sends, word, a.Kind, c.Ranks)
	case recvBlocks:
		return parseBlocks(&extra(a).Recvs, word, a.Kind, c.Ranks)
	case group:
		return parseGroup(a, word, c.Ranks)
	case work:
		return parseWork(a, word)
	default:
		if size, ok := cutUnit(word, 'B'); ok && (f == sendType || f == recvType) {
			return f.parseElementSize(a, size)
		}
		if x, ok := parseNumber(word); ok {
			return f.set(a, i, x, c)
		}
		return codeNotANumber
	}
	return ""
}

func parseBlocks(list *[]tracing.Block, word []byte, kind tracing.Kind, ranks int) tracing.Code {
	if string(word) == nothing {
		return ""
	}
	*list = make([]tracing.Block, 0, bytes.Count(word, []byte(":")))
	for item := range bytes.SplitSeq(word, []byte(",")) {
		var peer tracing.Rank
		left, right, _ := bytes.Cut(item, []byte(":"))
		count, ok := parseNumber(right)
		switch n := len(*list); {
		case !ok || count < 0 || !parseRank(left, &peer) || int(peer) >= ranks, n > 0 && peer <= (*list)[n-1].Peer && !kind.IsNeighborhood():
			return codeBadValue
		case count > tracing.MaxBytes:
			return codeTooLarge
		}
		*list = append(*list, tracing.Block{Peer: peer, Count: int64(count)})
	}
	return ""
}

// parseGroup takes the ranks in any order, but each only once.
func parseGroup(a *tracing.Action, word []byte, ranks int) tracing.Code {
	if string(word) == nothing {
		return ""
	}
	var members []tracing.Rank
	for item := range bytes.SplitSeq(word, []byte(",")) {
		r, ok := parseRange(item)
		if !ok || int(max(r.First, r.Last)) >= ranks || len(members) >= ranks {
			return codeBadValue
		}
		for i := range r.Len() {
			members = append(members, r.First+i*r.Stride)
		}
	}
	slices.Sort(members)
	extra(a).Group = slices.Compact(members)
	return unless(len(a.Extra.Group) == len(members), codeBadValue)
}

func parseWork(a *tracing.Action, word []byte) tracing.Code {
	word, inSeconds := cutUnit(word, 's')
	x, ok := parseNumber(word)
	switch {
	case !ok:
		return codeNotANumber
	case x < 0:
		return codeNegative
	case inSeconds && x > maxSeconds:
		return codeBadValue
	}
	a.Amount = math.Abs(x)
	a.InSeconds = inSeconds && x > 0 // no time at all is the same in either unit
	return ""
}

func (f field) parseElementSize(a *tracing.Action, word []byte) tracing.Code {
	size, ok := parseWhole(word)
	switch {
	case !ok || size < 0 || size > tracing.MaxElementSize:
		return codeBadValue
	case f == sendType:
		a.SendType = tracing.DatatypeOfSize(int(size))
	default:
		a.RecvType = tracing.DatatypeOfSize(int(size))
	}
	return ""
}

// set gives a the value x for word i of a numeric field. Every valid value is exact in a float64.
func (f field) set(a *tracing.Action, i int, x float64, c *Context) tracing.Code {
	switch f {
	case flops, seconds:
		a.Amount = math.Abs(x)
		return unless(x >= 0, codeNegative)
	case sendCount, recvCount, capacity, sendCounts, recvCounts:
		return f.setCount(a, c.Ranks-i, x)
	case sendTotal, recvTotal, offsets, risingOffsets, noise:
		return ""
	case zeros:
		a.RecvCount++
		return unless(x == 0, FieldCount)
	}
	n := int32(x)
	if float64(n) != x {
		return codeBadValue
	}
	return unless(f.setWhole(a, n, c), codeBadValue)
}

func unless(ok bool, code tracing.Code) tracing.Code {
	if ok {
		return ""
	}
	return code
}

// setCount sets a count, or adds one to a list that lacks so many.
func (f field) setCount(a *tracing.Action, left int, x float64) tracing.Code {
	switch {
	case x == unsignedUnknownCount && f == capacity:
		x = -1
	case x < 0 && f != capacity:
		return codeNegative
	case x > tracing.MaxBytes:
		return codeTooLarge
	}
	switch n := int64(max(x, -tracing.MaxBytes)); f {
	case sendCount:
		a.SendCount = n
	case sendCounts:
		extra(a).SendCounts = append(slices.Grow(extra(a).SendCounts, left), n)
	case recvCounts:
		extra(a).RecvCounts = append(slices.Grow(extra(a).RecvCounts, left), n)
	default:
		a.RecvCount = n
	}
	return ""
}

func (f field) setWhole(a *tracing.Action, n int32, c *Context) (ok bool) {
	switch f {
	case source:
		if n == recordedAnySourceNumber && c.NullSource {
			n = procNullNumber
		}
		a.Src, ok = peer(n)
	case destination, target, startPeer:
		// The recorder has one number for every peer that is no rank, and a destination is never a wildcard.
		if n == recordedAnySourceNumber {
			n = procNullNumber
		}
		a.Dst, ok = peer(n)
		if f == startPeer && ok && a.Dst == c.Rank {
			a.Src, a.Dst = tracing.AnySource, tracing.NoRank
		}
		ok = ok && a.Dst != tracing.AnySource
	case root:
		a.Root, ok = tracing.Rank(n), n >= 0
		if n == procNullNumber && c.hasTwoGroups {
			a.Root, ok = tracing.ProcNull, true
		}
	case sendTag, recvTag:
		a.Tag, ok = tracing.Tag(n), n >= 0
		if f == recvTag && n == anyTagNumber {
			a.Tag, ok = tracing.AnyTag, true
		}
	case collectiveTag:
		ok = n < 0 && n != anyTagNumber
	case sendType:
		a.SendType, ok = c.datatype(n)
	case recvType:
		a.RecvType, ok = c.datatype(n)
	case requests:
		a.Number, ok = int64(max(n, -1)), true
	case thread:
		a.Thread = tracing.Thread(n)
		ok = n >= 0 && n < tracing.MaxThreads
	case siteLine:
		extra(a).Site.Line, ok = int(n), true
	}
	return ok
}

func peer(n int32) (tracing.Rank, bool) {
	switch n {
	case anySourceNumber, recordedAnySourceNumber:
		return tracing.AnySource, true
	case procNullNumber:
		return tracing.ProcNull, true
	}
	return tracing.Rank(n), n >= 0
}

func (c *Context) datatype(id int32) (tracing.Datatype, bool) {
	t, ok := tracing.DatatypeByID(int(id))
	if ok && t.IsDerived() {
		t = tracing.Derived(c.DerivedSize)
	}
	return t, ok
}

// setDefault gives a the value of a field that its line leaves out.
func (f field) setDefault(a *tracing.Action, c *Context) {
	datatype := tracing.Byte
	if c.Doubles {
		datatype = tracing.Double
	}
	switch f {
	case root:
		a.Root = 0
	case sendType:
		a.SendType = datatype
	case recvType:
		a.RecvType = datatype
	}
}
