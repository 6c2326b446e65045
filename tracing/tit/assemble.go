package tit

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

func (p *piece) start() place { return place{p.file, int(p.steps[0].Line())} }

// all yields the steps of each run, with the capacity of their slab.
func (p *piece) all(yield func(tracing.Rank, []tracing.Step) bool) {
	start := int32(0)
	for _, run := range p.runs {
		if !yield(run.rank, p.steps[start:run.end]) {
			return
		}
		start = run.end
	}
}

// assemble joins the pieces into one program for each rank, up to the first
// rank that has no line. It also returns how many ranks there should be.
func (r *reader) assemble() (programs []tracing.Program, ranks int) {
	var pieces []piece
	for _, s := range r.scanners {
		pieces, s.pieces = append(pieces, s.pieces...), nil
		s.slab, s.buffer, s.table.slots = nil, nil, nil
	}
	slices.SortFunc(pieces, func(a, b piece) int { return a.start().compare(b.start()) })
	r.reportEmptyFiles(pieces)
	lengths, ranks := countSteps(pieces)
	if len(lengths) < ranks {
		r.reportGap(pieces, tracing.Rank(len(lengths)))
	}
	programs = make([]tracing.Program, len(lengths))
	// A rank's steps stay where they are, unless they lie apart. Then they have moved.
	moved := make([]bool, len(lengths))
	for i := range pieces {
		p := &pieces[i]
		for rank, steps := range p.all {
			if int(rank) >= len(programs) {
				continue
			}
			switch program := &programs[rank]; {
			case program.Steps == nil:
				*program = tracing.Program{File: p.file, Steps: steps}
			case program.File != p.file:
				r.reportSecondFile(place{p.file, int(steps[0].Line())}, rank, program)
			case moved[rank]:
				program.Steps = append(program.Steps, steps...)
			case follows(program.Steps, steps):
				program.Steps = program.Steps[:len(program.Steps)+len(steps)]
			default:
				moved[rank] = true
				program.Steps = append(append(make([]tracing.Step, 0, lengths[rank]), program.Steps...), steps...)
			}
		}
		*p = piece{}
	}
	for i := range programs {
		programs[i].Steps = slices.Clip(programs[i].Steps)
	}
	return programs, ranks
}

// follows reports whether b lies right after a in memory.
func follows(a, b []tracing.Step) bool { return cap(a) > len(a) && &a[:len(a)+1][len(a)] == &b[0] }

// countSteps returns the number of steps of each rank before the first that has none, and the greatest rank plus one.
func countSteps(pieces []piece) (lengths []uint32, ranks int) {
	runs := 0
	for _, p := range pieces {
		runs += len(p.runs)
		for _, run := range p.runs {
			ranks = max(ranks, int(run.rank)+1)
		}
	}
	// With more ranks than runs there is a gap, and nothing beyond it needs memory.
	lengths = make([]uint32, min(ranks, runs))
	for i := range pieces {
		for rank, steps := range pieces[i].all {
			if int(rank) < len(lengths) {
				lengths[rank] += uint32(len(steps))
			}
		}
	}
	if gap := slices.Index(lengths, 0); gap >= 0 {
		lengths = lengths[:gap]
	}
	return lengths, ranks
}

// reportGap reports the first line of the lowest rank above the one that is missing.
func (r *reader) reportGap(pieces []piece, missing tracing.Rank) {
	next, at := tracing.Rank(tracing.MaxRanks), place{}
	for i := range pieces {
		for rank, steps := range pieces[i].all {
			if missing < rank && rank < next {
				next, at = rank, place{pieces[i].file, int(steps[0].Line())}
			}
		}
	}
	cause := fmt.Sprintf("there is a rank %d, but rank %d has no line", next, missing)
	if next > missing+1 {
		cause = fmt.Sprintf("there is a rank %d, but ranks %d to %d have no line", next, missing, next-1)
	}
	remedy := "number the ranks from 0 without a gap; a rank that does nothing still needs an init"
	if len(r.files) == 1 && missing == 0 {
		remedy += "; if this is the file of one rank, give the index that lists them all"
	}
	r.report.add(at, &syntax.Fault{Code: codeRankGap, Cause: cause, Remedy: remedy})
}

func (r *reader) reportSecondFile(at place, rank tracing.Rank, program *tracing.Program) {
	first := place{program.File, int(program.Steps[0].Line())}
	r.report.add(at, &syntax.Fault{Code: codeRankInTwoFiles,
		Cause:  fmt.Sprintf("rank %d has lines in another file already, from %v", rank, first.position(r.files)),
		Remedy: "keep all the lines of a rank in one file, and list each file once"})
}

// reportEmptyFiles reports the files of an index without an action, each of which would silently lose a rank.
func (r *reader) reportEmptyFiles(pieces []piece) {
	filled := make([]bool, len(r.files))
	for _, p := range pieces {
		filled[p.file] = true
	}
	for i, e := range r.entries {
		if !filled[i+1] {
			r.report.add(place{line: e.line}, emptyEntryFault)
		}
	}
}
