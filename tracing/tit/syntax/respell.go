package syntax

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// Same reports whether two actions agree in all that a line can say.
func Same(a, b *tracing.Action, c *Context) bool {
	if a.Kind != b.Kind || plainForm(a) != plainForm(b) {
		return false
	}
	for each := range plainForm(a).all {
		if each.resolve(a) != each.resolve(b) || !each.resolve(a).same(a, b, c) {
			return false
		}
	}
	return true
}

func (f field) same(a, b *tracing.Action, c *Context) bool {
	if f.isSpelling() {
		return true
	}
	for i := range f.width(c.Ranks, 0) {
		if !f.sameWord(a, b, i, c) {
			return false
		}
	}
	return true
}

func (f field) sameWord(a, b *tracing.Action, i int, c *Context) bool {
	if f == siteFile {
		return site(a).File == site(b).File
	}
	return f.isSpelling() || f.get(a, i, c) == f.get(b, i, c)
}

// A Spelling is a line of a source with the reading that it was given.
type Spelling struct {
	// Written is the action as the line has it, before any repair.
	Written tracing.Action
	Context
	text []byte
	line Line
	form *form
}

// Recover reads text, a line after its rank, as it was read for the loaded
// action. A trace does not keep its dialect or its defaults, so Recover tries
// them all. It reports false if none gives that action, or that action with pids.
func (s *Spelling) Recover(text []byte, loaded *tracing.Action, rank tracing.Rank, ranks int) bool {
	s.text, s.line = text, Split(text)
	s.Context = Context{Ranks: ranks, Rank: rank, NullSource: loaded.Src == tracing.ProcNull}
	if s.line.Kind != loaded.Kind {
		return false
	}
	for _, pids := range [...]bool{false, true} {
		for _, s.Dialect = range [...]Dialect{Tagged, Untagged} {
			for _, s.Doubles = range [...]bool{false, true} {
				for _, s.Omitted = range [...]bool{false, true} {
					if s.gives(loaded, pids) {
						return true
					}
				}
			}
		}
	}
	return false
}

func (s *Spelling) gives(loaded *tracing.Action, pids bool) bool {
	if d := s.line.Dialect(); d != Either && d != s.Dialect {
		return false
	}
	var fault *Fault
	if s.form, fault = s.line.parse(&s.Written, &s.Context); fault != nil {
		return false
	}
	if !sameCounts(&s.Written, loaded) {
		s.Written, _ = InElements(s.Written)
	}
	a := s.Written
	if pids {
		a.Src, a.Dst, a.Root = mended(a.Src, loaded.Src), mended(a.Dst, loaded.Dst), mended(a.Root, loaded.Root)
	}
	return Same(&a, loaded, &s.Context)
}

func mended(written, loaded tracing.Rank) tracing.Rank {
	if loaded >= 0 && written == loaded+1 {
		return loaded
	}
	return written
}

// Append appends the text with the values of a. A word stays if it has a's
// value, and so do the blanks. If the line's form cannot hold a, it gives way to today's.
func (s *Spelling) Append(b []byte, a *tracing.Action) []byte {
	start := len(b)
	if a.Kind == s.Written.Kind {
		b = s.appendInForm(b, a)
		var check tracing.Action
		if line := Split(b[start:]); line.Parse(&check, &s.Context) == nil && Same(&check, a, &s.Context) {
			return b
		}
	}
	b = append(b[:start], s.text[:len(s.text)-len(TrimBlanks(s.text))]...)
	return appendAction(b, a, &s.Context)
}

func (s *Spelling) appendInForm(b []byte, a *tracing.Action) []byte {
	rest := s.line.rest
	b = append(b, s.text[:len(s.text)-len(rest)]...)
	list := slices.Collect(s.form.all)
	// Defaults stay unwritten, unless a value after them is not the default.
	needed := len(list)
	for needed > 0 && list[needed-1].resolve(a).same(a, &s.Written, &s.Context) {
		needed--
	}
	spare := s.line.Fields - width(s.form.required, s.Ranks)
	for _, each := range list[:needed] {
		each = each.resolve(a)
		for i := range each.width(s.Ranks, spare) {
			word, after := CutWord(rest)
			if len(word) == 0 {
				b = each.append(append(b, ' '), a, i, &s.Context)
				continue
			}
			if each.sameWord(a, &s.Written, i, &s.Context) {
				b = append(b, rest[:len(rest)-len(after)]...)
			} else {
				b = each.append(append(b, rest[:len(rest)-len(after)-len(word)]...), a, i, &s.Context)
			}
			rest = after
		}
	}
	return append(b, rest...)
}
