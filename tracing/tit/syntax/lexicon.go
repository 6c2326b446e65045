package syntax

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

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
	ExactLine   // it names a communicator or numbers a request
	SetsDoubles // an init with a field
	Persistent  // a Start, which is a receive on the rank that it names
	Short       // a collective that may lack its receive count
	Full        // a collective that could, but has all its fields
	Collective
	Vague // a source of -333, which is any source or MPI_PROC_NULL
	Locates
	Faulty // known only once it is parsed
)

// lastLikelyTag is the greatest second field that casts no doubt on the tagged dialect.
const lastLikelyTag = 64

var kindTraits = map[tracing.Kind]Trait{tracing.Start: Persistent, tracing.Location: Locates}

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
	// Report is told of each line that gives no step for a fault, by several scanners at once.
	Report func(Place, *Fault)

	scanners []*Scanner
	// shapes counts the shapes of all scanners, and so gives each its ActionID.
	shapes atomic.Uint32
	// origins is indexed by ActionID, once a second parse has needed it.
	origins []origin
}

// An origin says where the text of a shape is.
type origin struct{ scanner, shape int32 }

// NewScanner returns a scanner for one more core.
func (l *Lexicon) NewScanner() *Scanner {
	s := &Scanner{lexicon: l}
	l.scanners = append(l.scanners, s)
	return s
}

// A Scan is what the scanners have found in all the files of a trace.
type Scan struct {
	// Pieces are in the order of the trace. The sites of their calls are the numbers on the lines.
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

// Has reports whether any line has a trait.
func (s *Scan) Has(t Trait) bool {
	_, found := s.First(t)
	return found
}

// Finish returns what the scanners have found, once they have all stopped.
func (l *Lexicon) Finish() *Scan {
	l.scanUnended()
	all := &Scan{}
	for _, s := range l.scanners {
		all.Pieces = append(all.Pieces, s.pieces...)
		all.merge(&s.definitions)
		for i, at := range s.first {
			all.first.note(1<<i, at)
		}
		*s = Scanner{table: shapeTable{shapes: s.table.shapes, text: s.table.text}}
	}
	slices.SortFunc(all.Pieces, func(a, b Piece) int { return a.start().Compare(b.start()) })
	return all
}

// Parse returns, by ActionID, the actions that the steps refer to and their traits. A Faulty one is only a valid stand-in.
func (l *Lexicon) Parse(c *Context) ([]tracing.Action, []Trait) {
	actions, traits := make([]tracing.Action, l.shapes.Load()), make([]Trait, l.shapes.Load())
	var cores sync.WaitGroup
	for _, s := range l.scanners {
		cores.Go(func() {
			for i := range s.table.shapes {
				shape := &s.table.shapes[i]
				id, _ := shape.step.Action()
				traits[id] = shape.traits
				if s.table.parse(shape, &actions[id], c) != nil {
					traits[id] = traits[id]&^Full | Faulty
					actions[id] = tracing.NewAction(standIn(s.table.textOf(shape)))
				}
			}
		})
	}
	cores.Wait()
	return actions, traits
}

// standIn returns the kind of a faulty line, if a shared action can have it.
func standIn(text []byte) tracing.Kind {
	if kind := split(text).kind; kind != 0 && kind != tracing.Compute {
		return kind
	}
	return tracing.CommSize
}

// ParseAgain returns what an action of [Lexicon.Parse] is in another context, or why it is faulty there.
func (l *Lexicon) ParseAgain(id tracing.ActionID, c *Context) (a tracing.Action, fault *Fault) {
	if l.origins == nil {
		l.origins = make([]origin, l.shapes.Load())
		for i, s := range l.scanners {
			for j := range s.table.shapes {
				id, _ := s.table.shapes[j].step.Action()
				l.origins[id] = origin{int32(i), int32(j)}
			}
		}
	}
	from := l.origins[id]
	table := &l.scanners[from.scanner].table
	fault = table.parse(&table.shapes[from.shape], &a, c)
	return a, fault
}

// parse sets a to the shared action of a shape: that of its text, less the offsets.
func (t *shapeTable) parse(s *shape, a *tracing.Action, c *Context) *Fault {
	line := split(t.textOf(s))
	_, _, fault := line.parse(a, c)
	if s.words > 0 {
		tracing.SharingStep(a, 0)
	}
	return fault
}
