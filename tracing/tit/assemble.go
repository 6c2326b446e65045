package tit

import (
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// assemble joins the pieces into one program for each rank. It also returns how many ranks there should be.
// The programs stop before the first rank that has no line for no known reason.
func (r *reader) assemble(pieces []syntax.Piece, declared int) (programs []tracing.Program, ranks int) {
	files, ranks := r.countRanks(pieces, declared)
	programs = make([]tracing.Program, len(files))
	var strays []syntax.Piece
	for _, piece := range pieces {
		switch rank := piece.Rank; {
		case int(rank) >= len(programs):
		case piece.File != files[rank]:
			strays = append(strays, piece)
		case programs[rank].Stream == nil:
			programs[rank] = tracing.Program{File: piece.File, Stream: piece.Stream}
		default:
			programs[rank].Stream.Merge(piece.Stream)
		}
	}
	for _, piece := range strays {
		r.reportSecondFile(piece, syntax.Place{File: files[piece.Rank], Line: programs[piece.Rank].Stream.FirstLine()})
	}
	return programs, ranks
}

// noFile is the file of a rank without a line.
const noFile = math.MaxInt32

// countRanks returns the first file of each rank that can have a program, and how many ranks there should be.
func (r *reader) countRanks(pieces []syntax.Piece, declared int) (files []int32, ranks int) {
	// known counts the ranks that a recording declares, or that have a file if some of those are unread or empty.
	known := declared
	if declared == 0 {
		known = max(r.unreadRanks(), r.reportEmptyFiles(pieces))
	}
	ranks = known
	for _, piece := range pieces {
		ranks = max(ranks, int(piece.Rank)+1)
	}
	// With many more ranks than have lines there is a gap, and nothing beyond it needs memory.
	files = slices.Repeat([]int32{noFile}, min(ranks, max(known, 2*len(pieces))))
	present := 0
	for _, piece := range pieces {
		if int(piece.Rank) < len(files) {
			if files[piece.Rank] == noFile {
				present++
			}
			files[piece.Rank] = min(files[piece.Rank], piece.File)
		}
	}
	// How many pieces a rank has depends on the cores, so only the ranks decide.
	isDense := len(files) == ranks && ranks <= max(known, 2*present)
	switch gap := slices.Index(files, noFile); {
	case isDense && (gap < 0 || ranks == known):
	case isDense && (len(r.entries) > 1 || syntax.RunningRanks(pieces)[int32(len(r.entries))] > 0):
		r.reportGap(pieces, tracing.Rank(gap), codeAbsentRanks)
	default:
		r.reportGap(pieces, tracing.Rank(gap), codeRankGap)
		files = files[:gap]
	}
	return files, ranks
}

// reportGap reports the first line of the lowest rank above the one that is missing.
func (r *reader) reportGap(pieces []syntax.Piece, missing tracing.Rank, code tracing.Code) {
	next, at := tracing.Rank(tracing.MaxRanks), syntax.Place{}
	for _, piece := range pieces {
		if missing < piece.Rank && (piece.Rank < next || piece.Rank == next && piece.Start().Compare(at) < 0) {
			next = piece.Rank
			at = piece.Start()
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

func (r *reader) reportSecondFile(piece syntax.Piece, first syntax.Place) {
	r.report.addOfRank(piece.Start(), piece.Rank, &syntax.Fault{Code: codeRankInTwoFiles,
		Cause:  fmt.Sprintf("rank %d has lines in another file already, from %v", piece.Rank, first.Position(r.files)),
		Remedy: "keep all the lines of a rank in one file, and list each file once"})
}

// reportEmptyFiles reports the files of an index without an action, each of which would silently lose a rank.
// If there are any, it returns the number of all files.
func (r *reader) reportEmptyFiles(pieces []syntax.Piece) (files int) {
	if len(pieces) == 0 {
		if len(r.entries) > 0 {
			r.report.add(syntax.Place{Line: r.entries[0].line}, emptyEntryFault)
		} else if len(r.report.list()) == 0 {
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
