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
// rank that has no line for no known reason. It also returns how many ranks there should be.
func (r *reader) assemble() (programs []tracing.Program, ranks int) {
	var pieces []piece
	for _, s := range r.scanners {
		pieces, s.pieces = append(pieces, s.pieces...), nil
		s.slab, s.buffer, s.table.slots = nil, nil, nil
	}
	slices.SortFunc(pieces, func(a, b piece) int { return a.start().compare(b.start()) })
	lengths, ranks := r.countRanks(pieces)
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

// countRanks returns the number of steps of each rank that can have a program, and how many ranks there should be.
func (r *reader) countRanks(pieces []piece) (lengths []uint32, ranks int) {
	runs := 0
	for _, p := range pieces {
		runs += len(p.runs)
		for _, run := range p.runs {
			ranks = max(ranks, int(run.rank)+1)
		}
	}
	// known counts the ranks that have a file, if some of those are unread or empty.
	known := max(r.unreadRanks(), r.reportEmptyFiles(pieces))
	ranks = max(ranks, known)
	// With many more ranks than runs there is a gap, and nothing beyond it needs memory.
	lengths = make([]uint32, min(ranks, max(known, 2*runs)))
	for i := range pieces {
		for rank, steps := range pieces[i].all {
			if int(rank) < len(lengths) {
				lengths[rank] += uint32(len(steps))
			}
		}
	}
	switch gap := slices.Index(lengths, 0); {
	case gap < 0, ranks == known:
	case len(lengths) == ranks && (len(r.entries) > 1 || r.isCut):
		r.reportGap(pieces, tracing.Rank(gap), codeAbsentRanks)
	default:
		r.reportGap(pieces, tracing.Rank(gap), codeRankGap)
		lengths = lengths[:gap]
	}
	return lengths, ranks
}

// reportGap reports the first line of the lowest rank above the one that is missing.
func (r *reader) reportGap(pieces []piece, missing tracing.Rank, code tracing.Code) {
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
	if code == codeAbsentRanks {
		remedy = "give the lines of every rank, or " + recordWhole
	}
	r.report.add(at, &syntax.Fault{Code: code, Cause: cause, Remedy: remedy})
}

func (r *reader) reportSecondFile(at place, rank tracing.Rank, program *tracing.Program) {
	first := place{program.File, int(program.Steps[0].Line())}
	r.report.add(at, &syntax.Fault{Code: codeRankInTwoFiles,
		Cause:  fmt.Sprintf("rank %d has lines in another file already, from %v", rank, first.position(r.files)),
		Remedy: "keep all the lines of a rank in one file, and list each file once"})
}

// reportEmptyFiles reports the files of an index without an action, each of which would silently lose a rank.
// If there are any, it returns the number of all files.
func (r *reader) reportEmptyFiles(pieces []piece) (files int) {
	if len(pieces) == 0 && len(r.entries) > 0 {
		r.report.add(place{line: r.entries[0].line}, emptyEntryFault)
		return 0
	}
	filled := make([]bool, len(r.files))
	for _, p := range pieces {
		filled[p.file] = true
	}
	for i, e := range r.entries {
		if !filled[i+1] {
			r.report.add(place{line: e.line}, emptyFileFault)
			files = len(r.entries)
		}
	}
	return files
}
