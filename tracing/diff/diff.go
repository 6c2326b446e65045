// Package diff says how two traces differ.
//
// [Traces] aligns the lines of each rank by their meaning, and sorts the pairs
// that are not alike into real differences, pids in place of ranks, and spelling.
// Its time is in step with the length of the traces, and its memory is not: it reads both through
// a window of some lines, and only after a long gap looks further ahead, up to a horizon.
package diff

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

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

// Options say what to compare. The zero value compares all that bears on a replay.
type Options struct {
	// IgnoreTimes leaves out what differs between two runs of one program: computations,
	// sleeps, polls, which requests a call found ended, and all spelling of lines that mean the same.
	IgnoreTimes bool
}

// Traces compares two traces as they are written, rank by rank. After a line that
// only one of them has, it finds its place again. The result is void if either trace has a [tracing.Trace.Err].
func Traces(trace, other *tracing.Trace, options Options) *Comparison {
	return compare(newVersion(trace, options), newVersion(other, options))
}

// A Source is a trace that has been read from files.
type Source struct {
	Trace *tracing.Trace
	// IsText says that the files are TIT.
	IsText bool
}

// Sources is like [Traces], but reads the files again, to compare the spelling of their lines and to quote those that differ.
func Sources(ctx context.Context, source, other Source, options Options) (*Comparison, error) {
	a, b := newVersion(source.Trace, options), newVersion(other.Trace, options)
	spelled := source.IsText && other.IsText && canReadAgain(a.trace) && canReadAgain(b.trace) && !options.IgnoreTimes
	if spelled {
		var both errgroup.Group
		for _, v := range []*version{a, b} {
			both.Go(func() (err error) {
				v.text, err = readText(ctx, v.trace)
				return err
			})
		}
		if err := both.Wait(); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	c := compare(a, b)
	err := cmp.Or(ctx.Err(), a.trace.Err(), b.trace.Err())
	if spelled {
		err = cmp.Or(err, a.text.err, b.text.err)
	}
	if err != nil {
		return nil, err
	}
	var excerpts []*Excerpt
	for i := range c.Differences {
		if source.IsText {
			excerpts = append(excerpts, &c.Differences[i].Trace)
		}
		if other.IsText {
			excerpts = append(excerpts, &c.Differences[i].Other)
		}
	}
	quote(excerpts)
	return c, nil
}
