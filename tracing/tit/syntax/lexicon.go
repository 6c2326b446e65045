package syntax

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Place is a line of one of the files of a trace. A Line of 0 is none.
type Place struct {
	File int32
	Line int
}

// Compare orders places as the trace has them.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line))
}

// Position returns p with the name of its file.
func (p Place) Position(files []string) tracing.Position {
	return tracing.Position{File: files[p.File], Line: p.Line}
}

// A Trait is something about the text of an action that bears on how to read other lines, or on how to read it where it stands.
type Trait uint16

// The traits.
const (
	TaggedLine Trait = 1 << iota
	UntaggedLine
	// A send or receive of three fields fits both dialects, unless the third is the id of no datatype.
	CountLine
	DoubtfulLine // one that fits both, and whose second field is more likely a count than a tag
	OldWaitall
	ExactLine   // it names a communicator or a thread, or numbers a request
	SetsDoubles // an init with a field
	Persistent  // a Start, which is a receive on the rank that it names
	Short       // a collective that may lack its receive count
	Full        // a collective that could, but has all its fields
	Collective
	Vague // a source of -333, which is any source or MPI_PROC_NULL
	Locates
	Unparsed // the table had no room for its shape
	Faulty   // known only once it is parsed
)

// lastLikelyTag is the greatest second field that casts no doubt on the tagged dialect.
const lastLikelyTag = 64

var kindTraits = map[tracing.Kind]Trait{tracing.Start: Persistent, tracing.Location: Locates, tracing.SwitchThread: ExactLine}

func (l *line) traits(named *namedFields) Trait {
	t := kindTraits[l.kind] | l.dialectTraits()
	if named[commKey] != nil || named[requestKey] != nil && !isWord(named[requestKey], latest) {
		t |= ExactLine
	}
	if l.kind.IsCollective() {
		t |= Collective
	}
	switch {
	case l.kind == tracing.Init && l.fields > 0:
		t |= SetsDoubles
	case l.kind == tracing.Waitall && (l.fields == 2 || l.fields == 3):
		t |= OldWaitall
	case (l.kind == tracing.Irecv || l.kind == tracing.Wait || l.kind == tracing.Test) && l.number(0) == recordedAnySourceNumber:
		t |= Vague
	case l.missing() == 1:
		t |= Short
	case l.missing() == 0:
		t |= Full
	}
	return t
}

func (l *line) dialectTraits() Trait {
	message := l.kind.IsSend() || l.kind.IsRecv()
	switch dialect := l.dialect(); {
	case dialect == Tagged, message && len(l.named) > 0:
		return TaggedLine
	case dialect == Untagged:
		return UntaggedLine
	case !message || l.fields != 3:
		return 0
	case !isDatatypeID(l.number(2)):
		return CountLine
	case l.number(1) > lastLikelyTag:
		return DoubtfulLine
	}
	return 0
}

func isDatatypeID(number float64) bool {
	_, known := tracing.DatatypeByID(int(number))
	return known && number == float64(int(number))
}

// A Lexicon numbers the distinct actions of one trace, which its scanners meet
// on all cores. Once the ranks and the dialect are known, it parses each of them once.
type Lexicon struct {
	// Builder takes the streams and the shared actions.
	Builder *tracing.Builder
	// Report is told of each line that gives no action for a fault, by several scanners at once. The rank may be NoRank.
	Report func(Place, tracing.Rank, *Fault)

	scanners []*Scanner
	// context is that of Parse, which also sets origins. Those are indexed by ActionID.
	context Context
	origins []origin
}

// An origin says where the text of a shape is, and has its traits.
type origin struct {
	shape   int32
	scanner int16
	traits  Trait
}

// NewScanner returns a scanner for one more core.
func (l *Lexicon) NewScanner() *Scanner {
	s := &Scanner{lexicon: l, writer: l.Builder.NewWriter(), pieceOf: map[tracing.Rank]int{}, regions: map[string]bool{}}
	l.scanners = append(l.scanners, s)
	return s
}

// A Scan is what the scanners have found in all the files of a trace.
type Scan struct {
	// Pieces are in no particular order, and none is empty.
	Pieces []Piece
	Definitions
	first firstLines
}

// firstLines holds the first line with each trait.
type firstLines [16]Place

func (f *firstLines) note(traits Trait, at Place) {
	for ; traits != 0 && at.Line > 0; traits &= traits - 1 {
		if first := &f[bits.TrailingZeros16(uint16(traits))]; first.Line == 0 || at.Compare(*first) < 0 {
			*first = at
		}
	}
}

// First returns the first line with a trait, if there is one.
func (s *Scan) First(t Trait) (Place, bool) {
	at := s.first[bits.TrailingZeros16(uint16(t))]
	return at, at.Line > 0
}

// Has reports whether any line has one of some traits.
func (s *Scan) Has(traits Trait) bool {
	for ; traits != 0; traits &= traits - 1 {
		if _, found := s.First(traits); found {
			return true
		}
	}
	return false
}

// Finish returns what the scanners have found, once they have all stopped.
func (l *Lexicon) Finish() *Scan {
	l.scanUnended()
	all := &Scan{Pieces: l.pieces()}
	for _, s := range l.scanners {
		s.definitions.Regions = slices.Collect(maps.Keys(s.regions))
		all.merge(&s.definitions)
		for i, at := range s.first {
			all.first.note(1<<i, at)
		}
		*s = Scanner{table: shapeTable{shapes: s.table.shapes, text: s.table.text}}
	}
	return all
}

// pieces returns those of all scanners that have an action.
func (l *Lexicon) pieces() []Piece {
	lists := make([][]Piece, len(l.scanners))
	for i, s := range l.scanners {
		s.writer.Flush()
		lists[i] = s.pieces
	}
	return slices.DeleteFunc(slices.Concat(lists...), func(p Piece) bool { return p.Stream.Len() == 0 })
}

// Parse sets the builder's shared actions to what the shapes mean in a context, and reports
// whether any is Faulty there. Such a one is only a valid stand-in.
func (l *Lexicon) Parse(c Context) (anyFaulty bool) {
	actions := l.Builder.SharedActions()
	l.context = c
	l.origins = make([]origin, len(actions))
	var cores sync.WaitGroup
	for number, s := range l.scanners {
		cores.Go(func() {
			for i := range s.table.shapes {
				shape := &s.table.shapes[i]
				a, traits := &actions[shape.id], shape.traits
				if s.table.parse(shape, a, &c) != nil {
					traits = standIn(a, s.table.textOf(shape), traits)
				}
				l.origins[shape.id] = origin{int32(i), int16(number), traits}
			}
		})
	}
	cores.Wait()
	return slices.ContainsFunc(l.origins, func(o origin) bool { return o.traits&Faulty != 0 })
}

// standIn makes a an action of the kind of a faulty line, if it has one, and returns the traits of that.
func standIn(a *tracing.Action, text []byte, traits Trait) Trait {
	*a = tracing.NewAction(cmp.Or(split(text).kind, tracing.CommSize))
	return traits&^Full | Faulty
}

// unparsed wraps the text of a line, so that a stream can hold it until [Lexicon.Read].
func unparsed(text []byte) tracing.Action {
	return tracing.Action{Kind: tracing.Gap, Extra: &tracing.Extra{Call: string(text)}}
}

func unparsedText(at *tracing.Cursor) []byte { return []byte(at.Action().Extra.Call) }

// Read sets a to what a line of a [Piece], other than a computation, means in the context of [Lexicon.Parse]. It returns its traits.
func (l *Lexicon) Read(at *tracing.Cursor, a *tracing.Action) Trait {
	if id, shared := at.Shared(); shared {
		at.Read(a)
		return l.origins[id].traits
	}
	text := unparsedText(at)
	line := split(text)
	named, _ := line.parseNamed()
	traits := line.traits(&named)
	if _, _, fault := line.parse(a, &l.context); fault != nil {
		return standIn(a, text, traits)
	}
	return traits
}

// ReadAgain returns what that line means in another context, without its offsets, or why it is faulty there.
func (l *Lexicon) ReadAgain(at *tracing.Cursor, c *Context) (a tracing.Action, fault *Fault) {
	if id, shared := at.Shared(); shared {
		from := l.origins[id]
		table := &l.scanners[from.scanner].table
		fault = table.parse(&table.shapes[from.shape], &a, c)
		return a, fault
	}
	line := split(unparsedText(at))
	_, _, fault = line.parse(&a, c)
	return a, fault
}

// parse sets a to the shared action of a shape: that of its text, less the offsets.
func (t *shapeTable) parse(s *shape, a *tracing.Action, c *Context) *Fault {
	line := split(t.textOf(s))
	_, _, fault := line.parse(a, c)
	if s.words > 0 {
		tracing.TakeOffsets(a)
	}
	return fault
}
