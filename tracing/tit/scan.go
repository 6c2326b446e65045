package tit

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

const (
	// maxLine is the last line on which a step can stand.
	maxLine = math.MaxUint32
	// Slabs of steps double in size between these bounds.
	minSlab, maxSlab = 1 << 8, 1 << 20
)

// A scanner turns chunks into steps, on one core. It takes them in the order of the trace.
type scanner struct {
	*reader
	buffer []byte
	table  shapeTable
	pieces []piece
	// slab and runs are the memory that the next piece goes into.
	slab     []tracing.Step
	slabSize int
	runs     []run
	survey   survey
}

// A piece is the steps of a chunk.
type piece struct {
	file int32
	// steps has the capacity of its slab, so that a rank which goes on in the next piece can stay in place.
	steps []tracing.Step
	runs  []run
}

// A run is some consecutive steps of one rank.
type run struct {
	rank tracing.Rank
	// end is the index in the piece that follows its last step.
	end int32
}

func (s *scanner) scan(file int32, chunk syntax.Chunk) {
	if last := chunk.Text[len(chunk.Text)-1:]; syntax.EndLength(last) == 0 {
		s.openEnd.Store(true)
		if s.isCut {
			chunk.Text = withoutCutLine(chunk.Text)
		}
	}
	if len(chunk.Text) == 0 {
		return
	}
	text := withLineFeeds(chunk)
	// The shortest step is a digit and a line end.
	most := min(chunk.Ends+1, len(text)/2)
	if len(s.slab) < most {
		s.slabSize = min(max(2*s.slabSize, 4*most, minSlab), maxSlab)
		s.slab = make([]tracing.Step, max(s.slabSize, most))
	}
	steps, count := s.slab, 0
	s.runs = s.runs[:0]
	current, opening := tracing.NoRank, lineOpening{}
	for line := chunk.Line; len(text) > 0; line++ {
		if opening.starts(text) {
			text = text[opening.length:]
		} else {
			rank, n := s.scanStart(text, place{file, line})
			if opening = (lineOpening{}); rank == tracing.NoRank {
				text = text[n:]
				continue
			}
			if rank != current && current != tracing.NoRank {
				s.runs = append(s.runs, run{current, int32(count)})
			}
			if uint64(chunk.Line+chunk.Ends) <= maxLine {
				opening = openingOf(text, n)
			}
			current, text = rank, text[n:]
		}
		if flops, n := syntax.ScanCompute(text); n > 0 && text[n] == '\n' {
			steps[count], text = tracing.ComputeStep(flops, uint32(line)), text[n+1:]
		} else if id, n := s.table.guess(text); n > 0 {
			steps[count], text = tracing.ActionStep(id, uint32(line)), text[n:]
		} else {
			n := bytes.IndexByte(text, '\n') + 1
			steps[count], text = s.step(text[:n], place{file, line}), text[n:]
		}
		count++
		var repeated int
		repeated, text = s.table.repeat(text, opening, steps[count:], uint32(line+1))
		count, line = count+repeated, line+repeated
	}
	if count > 0 {
		s.runs = append(s.runs, run{current, int32(count)})
		s.pieces = append(s.pieces, piece{file, steps[:count], slices.Clone(s.runs)})
		s.slab = steps[count:]
	}
}

// A lineOpening is the rank of a line with the blank after it, which the next line mostly repeats. The zero one starts no line.
type lineOpening struct {
	word, mask uint64
	length     int
}

func openingOf(text []byte, length int) lineOpening {
	if length > 8 || len(text) < 8 || text[length-1] != ' ' {
		return lineOpening{}
	}
	mask := uint64(math.MaxUint64) >> (64 - 8*length)
	return lineOpening{binary.LittleEndian.Uint64(text) & mask, mask, length}
}

func (o lineOpening) starts(text []byte) bool {
	return len(text) >= 8 && binary.LittleEndian.Uint64(text)&o.mask == o.word && o.length > 0
}

// scanStart returns the rank of a line and where its action starts, or NoRank and the length of the line.
func (s *scanner) scanStart(text []byte, at place) (tracing.Rank, int) {
	if text[0] == '\n' {
		return tracing.NoRank, 1
	}
	if rank, n := syntax.ScanRank(text); n > 0 && text[n] == ' ' && rank != tracing.MaxRanks && uint64(at.line) <= maxLine {
		return rank, n + 1
	}
	return s.scanUnusualStart(text, at)
}

// withLineFeeds rewrites a chunk in place so that each line, the last too, ends in LF.
func withLineFeeds(chunk syntax.Chunk) []byte {
	text := chunk.Text
	if chunk.HasCR {
		kept := 0
		for i, c := range text {
			if c == '\r' {
				if i+1 < len(text) && text[i+1] == '\n' {
					continue
				}
				c = '\n'
			}
			text[kept] = c
			kept++
		}
		text = text[:kept]
	}
	if text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	return text
}

// scanUnusualStart is scanStart for a line that does not start with a valid rank and a blank.
func (s *scanner) scanUnusualStart(text []byte, at place) (tracing.Rank, int) {
	line := text[:bytes.IndexByte(text, '\n')]
	if syntax.IsIdle(line) {
		if bytes.HasPrefix(line, []byte(gapComment)) {
			s.report.add(at, convertedGapFault)
		}
		return tracing.NoRank, len(line) + 1
	}
	word, rest := syntax.CutWord(line)
	switch rank, digits := syntax.ScanRank(word); {
	case digits < len(word):
		s.report.add(at, noRankFault(word))
	case rank == tracing.MaxRanks:
		s.report.add(at, tooManyRanksFault)
	case uint64(at.line) > maxLine:
		s.fail(at, tooManyLinesFault)
	default:
		return rank, len(line) - len(syntax.TrimBlanks(rest))
	}
	return tracing.NoRank, len(line) + 1
}

// step returns the step of an action's text, which has its line end.
func (s *scanner) step(text []byte, at place) tracing.Step {
	id, slot, found := s.table.find(text)
	if !found {
		// Computations seldom repeat, however they are spelled, so they stay out of the table.
		if name, _ := syntax.CutWord(text); len(name) > 0 && name[0]|' ' == 'c' {
			var a tracing.Action
			if line := syntax.Split(text[:len(text)-1]); line.Kind == tracing.Compute && line.Parse(&a, &syntax.Context{}) == nil {
				return tracing.ComputeStep(a.Amount, uint32(at.line))
			}
		}
		id = tracing.ActionID(s.shapes.Add(1) - 1)
		s.table.add(slot, text, id)
		s.survey.note(text[:len(text)-1], at)
	}
	return tracing.ActionStep(id, uint32(at.line))
}
