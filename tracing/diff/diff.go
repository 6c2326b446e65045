// Package diff says how two traces differ.
//
// [Traces] aligns the lines of each rank by their meaning, and sorts the pairs
// that are not alike into real differences, pids in place of ranks, and spelling.
package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Class says how much a difference between two traces matters.
type Class string

// The classes of difference.
const (
	Real     Class = "real"     // the traces describe different runs
	PID      Class = "pid"      // one has a pid where the other has the rank
	Spelling Class = "spelling" // both mean the same
)

// A Comparison is the outcome of [Traces].
type Comparison struct {
	// Real, PID and Spelling count the lines that differ, by class.
	Real     int `json:"real"`
	PID      int `json:"pid"`
	Spelling int `json:"spelling"`
	// Differences has the real ones first and those of spelling last. Repeats
	// are folded, so its length is bounded.
	Differences []Difference `json:"differences"`
}

// Equivalent reports whether the traces differ in spelling at most.
func (c *Comparison) Equivalent() bool { return c.Real == 0 && c.PID == 0 }

// A Difference is the first of Count pairs of lines that differ in the same way.
type Difference struct {
	Class Class        `json:"class"`
	Cause string       `json:"cause"`
	Count int          `json:"count"`
	Rank  tracing.Rank `json:"rank"`
	Trace Excerpt      `json:"trace"`
	Other Excerpt      `json:"other"`
}

// An Excerpt is one trace's side of a [Difference].
type Excerpt struct {
	tracing.Position
	// Absent says that this trace lacks the line. Position is then that of the
	// rank's line before the gap, if there is one.
	Absent bool `json:"absent,omitempty"`
	// Text is the line as written, where it is known.
	Text string `json:"text,omitempty"`
}

// String gives the position and the line, or says that there is none.
func (e Excerpt) String() string {
	switch {
	case e.Absent && e.Line > 0:
		return fmt.Sprintf("%v: (no such line after this one)", e.Position)
	case e.Absent:
		return fmt.Sprintf("%v: (no such line)", e.Position)
	case e.Text == "":
		return e.Position.String()
	}
	return fmt.Sprintf("%v: %q", e.Position, e.Text)
}

// String gives the class, the cause and the count, and under them both lines.
func (d Difference) String() string {
	times := ""
	if d.Count > 1 {
		times = fmt.Sprintf(" (%d times)", d.Count)
	}
	return fmt.Sprintf("%s: %s%s\n  %v\n  %v", d.Class, d.Cause, times, d.Trace, d.Other)
}

// Options are the options of [Traces].
type Options struct {
	// Respelled, if not nil, reports whether two lines that hold the same action differ as text.
	Respelled func(inTrace, inOther tracing.Position) bool
}

// Traces compares two traces as they are written, rank by rank. After a line that
// only one of them has, it finds its place again. Its time is linear.
func Traces(trace, other *tracing.Trace, options Options) *Comparison {
	d := &differ{options: options, a: newScript(trace), b: newScript(other), folds: map[fold]int{}}
	al := &aligner{visit: d.visit}
	common := tracing.Rank(min(trace.Ranks(), other.Ranks()))
	if trace.Ranks() != other.Ranks() {
		d.addMissingRanks(common)
	}
	for r := range common {
		d.a.load(r)
		d.b.load(r)
		d.lastA, d.lastB = none, none
		al.align(d.a.lines, d.b.lines)
	}
	return d.comparison()
}

// maxDetailed is the number of differences beyond which all of one reason and kind are folded.
const maxDetailed = 20

// A fold holds what the differences that are reported as one have in common.
type fold struct {
	reason reason
	kind   tracing.Kind
	// values tells real differences apart by what the lines hold, but for ranks and flops.
	values [2]meaning
}

type differ struct {
	options      Options
	a, b         script
	lastA, lastB int
	differences  []Difference
	folds        map[fold]int
	// sameRanks marks the kinds of action in which both traces give some rank alike.
	sameRanks [1 << 8]bool
}

func (d *differ) addMissingRanks(common tracing.Rank) {
	lines := 0
	excerpt := func(t *tracing.Trace) Excerpt {
		for r := int(common); r < t.Ranks(); r++ {
			lines += len(t.Steps(tracing.Rank(r)))
		}
		if t.Ranks() == int(common) {
			return Excerpt{Position: tracing.Position{File: t.Path()}, Absent: true}
		}
		return Excerpt{Position: t.Position(common, 0)}
	}
	inTrace, inOther := excerpt(d.a.trace), excerpt(d.b.trace)
	d.differences = append(d.differences, Difference{
		Class: Real, Cause: fmt.Sprintf("the first trace has %d ranks, and the second %d", d.a.trace.Ranks(), d.b.trace.Ranks()),
		Count: max(lines, 1), Rank: common, Trace: inTrace, Other: inOther,
	})
}

func (d *differ) visit(i, j int) {
	d.lastA, d.lastB = max(d.lastA, i), max(d.lastB, j)
	var f fold
	switch {
	case j == none:
		f = d.a.foldAlone(i, onlyInTrace)
	case i == none:
		f = d.b.foldAlone(j, onlyInOther)
	default:
		f = d.compare(i, j)
		if f.reason == identical {
			return
		}
	}
	for side := range f.values {
		v := &f.values[side]
		*v = meaning{kind: v.kind, target: v.target, comm: v.comm, tag: v.tag, recvTag: v.recvTag, send: v.send, receive: v.receive}
	}
	if _, known := d.folds[f]; f.reason.class() != Real || !known && len(d.differences) >= maxDetailed {
		f.values = [2]meaning{}
	}
	if n, known := d.folds[f]; known {
		d.differences[n].Count++
		return
	}
	d.folds[f] = len(d.differences)
	d.differences = append(d.differences, Difference{
		Class: f.reason.class(), Cause: f.reason.describe(f.kind), Count: 1, Rank: d.a.rank,
		Trace: Excerpt{Position: d.a.trace.Position(d.a.rank, d.lastA), Absent: i == none},
		Other: Excerpt{Position: d.b.trace.Position(d.b.rank, d.lastB), Absent: j == none},
	})
}

// foldAlone classifies a line that only this script has.
func (s *script) foldAlone(index int, side reason) fold {
	m := s.meaning(index)
	f := fold{reason: side, kind: m.kind, values: [2]meaning{m}}
	switch {
	case s.lines[index].idle && side == onlyInTrace:
		f.reason = idleInTrace
	case s.lines[index].idle:
		f.reason = idleInOther
	case m.kind == tracing.Compute && index > 0 && s.lines[index-1].kind.IsCollective() &&
		isRounding(s.action(index-1).Amount, m.amount):
		f.reason = flopsTwice
	}
	return f
}

func (d *differ) compare(i, j int) fold {
	a, b := d.a.meaning(i), d.b.meaning(j)
	f := fold{reason: compareMeanings(a, b), kind: a.kind, values: [2]meaning{a, b}}
	if a.kind == b.kind && a.namesRank() && a.src == b.src && a.dst == b.dst && a.root == b.root {
		d.sameRanks[a.kind] = true
	}
	if f.reason != identical {
		return f
	}
	switch {
	case !sameFields(d.a.action(i), d.b.action(j)):
		f.reason = otherForm
	case d.options.Respelled != nil && d.options.Respelled(d.a.trace.Position(d.a.rank, i), d.b.trace.Position(d.b.rank, j)):
		f.reason, f.kind = otherText, 0
	}
	return f
}

// sameFields compares two actions of the same meaning.
func sameFields(a, b tracing.Action) bool {
	if a.Extra != nil && b.Extra != nil && a.Extra.Site != b.Extra.Site {
		return false
	}
	// Each trace numbers its communicators and regions in its own way.
	a.Extra, b.Extra = nil, nil
	a.Comm, a.Region = b.Comm, b.Region
	return a == b
}

func (d *differ) comparison() *Comparison {
	// Where no writer is known to put pids, a rank that is one higher is a pid only if all are.
	for f, n := range d.folds {
		known := slices.Contains([]tracing.Kind{tracing.Wait, tracing.Test, tracing.Bcast, tracing.Reduce, tracing.SendRecv}, f.kind)
		if difference := &d.differences[n]; difference.Class == PID && !known && (d.sameRanks[f.kind] || difference.Count == 1) {
			difference.Class, difference.Cause = Real, otherRank.describe(f.kind)
		}
	}
	c := &Comparison{Differences: append([]Difference{}, d.differences...)}
	order := []Class{Real, PID, Spelling}
	slices.SortStableFunc(c.Differences, func(a, b Difference) int {
		return cmp.Compare(slices.Index(order, a.Class), slices.Index(order, b.Class))
	})
	totals := map[Class]*int{Real: &c.Real, PID: &c.PID, Spelling: &c.Spelling}
	for _, difference := range c.Differences {
		*totals[difference.Class] += difference.Count
	}
	return c
}
