package tit

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

func placeOf(file int32, step tracing.Step) syntax.Place {
	return syntax.Place{File: file, Line: int(step.Line())}
}

// assemble joins the pieces into one program for each rank. It also returns how many ranks there should be.
// The programs stop before the first rank that has no line for no known reason.
func (r *reader) assemble(pieces []syntax.Piece, declared int) (programs []tracing.Program, ranks int) {
	lengths, ranks := r.countRanks(pieces, declared)
	timed := slices.ContainsFunc(pieces, func(p syntax.Piece) bool { return p.Calls != nil })
	programs = make([]tracing.Program, len(lengths))
	moved := make([]struct{ steps, calls bool }, len(lengths))
	for i := range pieces {
		if timed && pieces[i].Calls == nil {
			pieces[i].Calls = make([]tracing.Call, len(pieces[i].Steps))
		}
		for rank, run := range pieces[i].Runs {
			if int(rank) >= len(programs) {
				continue
			}
			program := &programs[rank]
			if program.Steps != nil && program.File != run.File {
				r.reportSecondFile(placeOf(run.File, run.Steps[0]), rank, program)
				continue
			}
			program.File = run.File
			program.Steps = extend(program.Steps, run.Steps, &moved[rank].steps, lengths[rank])
			program.Calls = extend(program.Calls, run.Calls, &moved[rank].calls, lengths[rank])
		}
		pieces[i] = syntax.Piece{}
	}
	for i := range programs {
		programs[i].Steps = slices.Clip(programs[i].Steps)
		programs[i].Calls = slices.Clip(programs[i].Calls)
	}
	return programs, ranks
}

// extend appends more to a list that is to reach the given length. The list stays in its slab for as
// long as its parts follow each other there. Then it has moved to memory of its own.
func extend[T any](list, more []T, moved *bool, length uint32) []T {
	switch {
	case list == nil:
		return more
	case *moved:
	case cap(list) > len(list) && &list[:len(list)+1][len(list)] == &more[0]:
		return list[:len(list)+len(more)]
	default:
		*moved = true
		list = append(make([]T, 0, length), list...)
	}
	return append(list, more...)
}

// countRanks returns the number of steps of each rank that can have a program, and how many ranks there should be.
func (r *reader) countRanks(pieces []syntax.Piece, declared int) (lengths []uint32, ranks int) {
	// known counts the ranks that a recording declares, or that have a file if some of those are unread or empty.
	known := declared
	if declared == 0 {
		known = max(r.unreadRanks(), r.reportEmptyFiles(pieces))
	}
	runs := 0
	ranks = known
	for i := range pieces {
		for rank := range pieces[i].Runs {
			ranks = max(ranks, int(rank)+1)
			runs++
		}
	}
	// With many more ranks than runs there is a gap, and nothing beyond it needs memory.
	lengths = make([]uint32, min(ranks, max(known, 2*runs)))
	for i := range pieces {
		for rank, run := range pieces[i].Runs {
			if int(rank) < len(lengths) {
				lengths[rank] += uint32(len(run.Steps))
			}
		}
	}
	switch gap := slices.Index(lengths, 0); {
	case len(lengths) == ranks && (gap < 0 || ranks == known):
	case len(lengths) == ranks && (len(r.entries) > 1 || r.lexicon.RunningRanks(pieces)[int32(len(r.entries))] > 0):
		r.reportGap(pieces, tracing.Rank(gap), codeAbsentRanks)
	default:
		r.reportGap(pieces, tracing.Rank(gap), codeRankGap)
		lengths = lengths[:gap]
	}
	return lengths, ranks
}

// reportGap reports the first line of the lowest rank above the one that is missing.
func (r *reader) reportGap(pieces []syntax.Piece, missing tracing.Rank, code tracing.Code) {
	next, at := tracing.Rank(tracing.MaxRanks), syntax.Place{}
	for i := range pieces {
		for rank, run := range pieces[i].Runs {
			if missing < rank && rank < next {
				next, at = rank, placeOf(run.File, run.Steps[0])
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

func (r *reader) reportSecondFile(at syntax.Place, rank tracing.Rank, program *tracing.Program) {
	first := placeOf(program.File, program.Steps[0])
	r.report.add(at, &syntax.Fault{Code: codeRankInTwoFiles,
		Cause:  fmt.Sprintf("rank %d has lines in another file already, from %v", rank, first.Position(r.files)),
		Remedy: "keep all the lines of a rank in one file, and list each file once"})
}

// reportEmptyFiles reports the files of an index without an action, each of which would silently lose a rank.
// If there are any, it returns the number of all files.
func (r *reader) reportEmptyFiles(pieces []syntax.Piece) (files int) {
	if len(pieces) == 0 {
		if len(r.entries) > 0 {
			r.report.add(syntax.Place{Line: r.entries[0].line}, emptyEntryFault)
		} else if len(r.report.tallies) == 0 {
			r.report.add(syntax.Place{}, emptyEntryFault)
		}
		return 0
	}
	filled := make([]bool, len(r.files))
	for _, p := range pieces {
		filled[p.File] = true
	}
	for i, e := range r.entries {
		if !filled[i+1] {
			r.report.add(syntax.Place{Line: e.line}, emptyFileFault)
			files = len(r.entries)
		}
	}
	return files
}
