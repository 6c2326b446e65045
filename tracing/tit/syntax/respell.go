package syntax

import (
	"bytes"
	"cmp"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Spelling is a line of a source with the reading that it was given.
type Spelling struct {
	// Written is the action as the line has it, before any repair, and Call its site and measured time.
	Written tracing.Action
	Call    tracing.Call
	context Context
	exact   bool
	text    []byte
	line    line
	form    *form
	// number is the one that the line has for the site of Call.
	number tracing.SiteID
	// one and other are room to spell two actions.
	one, other []byte
}

// NewSpelling returns a Spelling for the lines of a trace. Before its first use it may be copied, once for each core.
func NewSpelling(trace *tracing.Trace) Spelling {
	contents := trace.Contents()
	return Spelling{context: Context{Ranks: trace.Ranks(), Scope: NewScope(contents.Comms, contents.Regions)}, exact: contents.Exact}
}

// Recover reads text, a line after its rank, as it was read for the loaded
// action and call. A trace does not keep its dialect or its defaults, so Recover tries
// them all. It reports false if none gives that action, or that action with pids.
func (s *Spelling) Recover(text []byte, rank tracing.Rank, loaded *tracing.Action, call tracing.Call) bool {
	s.text, s.line = text, split(text)
	if s.line.kind != loaded.Kind {
		return false
	}
	c := &s.context
	c.Rank, c.NullSource = rank, loaded.Src == tracing.ProcNull
	c.DerivedSize = int(max(derivedSize(loaded.SendType), derivedSize(loaded.RecvType)))
	for _, pids := range [...]bool{false, true} {
		for _, c.Dialect = range [...]Dialect{Tagged, Untagged} {
			for _, c.Doubles = range [...]bool{false, true} {
				for _, c.Omitted = range [...]bool{false, true} {
					if s.gives(loaded, pids) {
						s.number, s.Call.Site = s.Call.Site, call.Site
						return s.Call == call
					}
				}
			}
		}
	}
	return false
}

func derivedSize(t tracing.Datatype) int64 {
	if t.IsDerived() {
		return t.Size()
	}
	return 0
}

func (s *Spelling) gives(loaded *tracing.Action, pids bool) bool {
	if d := s.line.dialect(); d != Either && d != s.context.Dialect {
		return false
	}
	var fault *Fault
	s.form, s.Call, fault = s.line.parse(&s.Written, &s.context)
	if fault != nil {
		return false
	}
	if !sameCounts(&s.Written, loaded) {
		s.Written, _ = InElements(s.Written)
	}
	if !s.exact && loaded.Kind == tracing.SendRecv {
		// A tag of 0 is none, and may have been inferred.
		s.Written.Tag = cmp.Or(s.Written.Tag, loaded.Tag)
		s.Written.RecvTag = cmp.Or(s.Written.RecvTag, loaded.RecvTag)
	}
	a := s.Written
	if pids {
		a.Src = mended(a.Src, loaded.Src)
		a.Dst = mended(a.Dst, loaded.Dst)
		a.Root = mended(a.Root, loaded.Root)
	}
	return s.Same(&a, loaded)
}

func mended(written, loaded tracing.Rank) tracing.Rank {
	if loaded >= 0 && written == loaded+1 {
		return loaded
	}
	return written
}

func (s *Spelling) spellerOf(a *tracing.Action) speller {
	return speller{Names: s.context.Scope.Names(a, s.context.Ranks), rank: s.context.Rank, named: true}
}

// Same reports whether two actions of the rank of the line agree in all that a line can say.
func (s *Spelling) Same(a, b *tracing.Action) bool {
	if *a == *b {
		return true
	}
	ofA, ofB := s.spellerOf(a), s.spellerOf(b)
	s.one = ofA.appendAction(s.one[:0], a, tracing.Call{})
	s.other = ofB.appendAction(s.other[:0], b, tracing.Call{})
	return bytes.Equal(s.one, s.other)
}

// Append appends the text with the values of a and call. A word stays if it has the
// same value, and so do the blanks. If the line's form cannot hold a, it gives way to today's.
func (s *Spelling) Append(b []byte, a *tracing.Action, call tracing.Call) []byte {
	if call.Site == s.Call.Site {
		call.Site = s.number
	}
	start := len(b)
	if a.Kind == s.Written.Kind && a.Comm == s.Written.Comm {
		b = s.appendNamed(s.appendFields(b, a), a, call)
		var again tracing.Action
		line := split(b[start:])
		if _, _, fault := line.parse(&again, &s.context); fault == nil && s.readsAs(&again, a) {
			return b
		}
	}
	b = append(b[:start], s.text[:len(s.text)-len(TrimBlanks(s.text))]...)
	anew := s.spellerOf(a)
	return anew.appendAction(b, a, call)
}

// readsAs is Same, but for the inferred tags of a sendRecv.
func (s *Spelling) readsAs(read, a *tracing.Action) bool {
	if a.Kind == tracing.SendRecv && a.Tag == s.Written.Tag && a.RecvTag == s.Written.RecvTag {
		read.Tag, read.RecvTag = a.Tag, a.RecvTag
	}
	return s.Same(read, a)
}

// appendFields appends the line up to its named fields.
func (s *Spelling) appendFields(b []byte, a *tracing.Action) []byte {
	with := s.spellerOf(a)
	spare := s.line.fields - s.form.least(with.Ranks)
	s.one = with.appendFields(s.one[:0], a, s.form, spare)
	with.Region = s.spellerOf(&s.Written).Region
	s.other = with.appendFields(s.other[:0], &s.Written, s.form, spare)

	_, rest := CutWord(s.text[:len(s.text)-len(s.line.named)])
	b = append(b, s.text[:len(s.text)-len(s.line.named)-len(rest)]...)
	// Defaults stay unwritten, unless a value after them is not the default.
	for wanted, had := s.one, s.other; !bytes.Equal(wanted, had); {
		var want, old []byte
		want, wanted = CutWord(wanted)
		old, had = CutWord(had)
		word, after := CutWord(rest)
		switch {
		case len(word) == 0:
			b = append(append(b, ' '), want...)
			continue
		case bytes.Equal(want, old):
			b = append(b, rest[:len(rest)-len(after)]...)
		default:
			b = append(append(b, rest[:len(rest)-len(after)-len(word)]...), want...)
		}
		rest = after
	}
	return append(b, rest...)
}

// appendNamed appends the named fields of the line or, if any has another value, all of them anew.
func (s *Spelling) appendNamed(b []byte, a *tracing.Action, call tracing.Call) []byte {
	with := s.spellerOf(a)
	s.one = with.appendNamed(s.one[:0], a, call)
	s.other = with.appendNamed(s.other[:0], &s.Written, tracing.Call{Site: s.number, Took: s.Call.Took})
	if bytes.Equal(s.one, s.other) {
		return append(b, s.line.named...)
	}
	return append(b, s.one...)
}
