package syntax

import (
	"bytes"

	"github.com/retrace-mpi/retrace/tracing"
)

// An unendedLine is the last line of a file, without a line end. It is whole if
// somebody typed it, and may be anything short of whole if the file was cut.
type unendedLine struct {
	at   Place
	text []byte
}

// holdBack returns a chunk without its unended line, which waits until the rest of the trace is known.
func (s *Scanner) holdBack(file int32, chunk Chunk) Chunk {
	start := bytes.LastIndexAny(chunk.Text, "\r\n") + 1
	if last := chunk.Text[start:]; !IsIdle(last) {
		s.unended = append(s.unended, unendedLine{Place{file, chunk.Line + chunk.Ends}, bytes.Clone(last)})
		chunk.Text = chunk.Text[:start]
	}
	return chunk
}

// isWhole reports whether the line has no digits to lose, but for those of its measured time.
func (u *unendedLine) isWhole() bool {
	_, text := CutWord(u.text)
	line := split(text)
	_, _, fault := line.parse(new(tracing.Action), &Context{})
	return (line.kind == tracing.Init || line.kind == tracing.Finalize) && fault == nil
}

// scanUnended scans the lines that were held back, but for those of files that were cut: even
// one that parses may have lost digits. What shows the cut also makes the trace partial.
func (l *Lexicon) scanUnended() {
	var lines []unendedLine
	var pieces []Piece
	recorded := false
	for _, s := range l.scanners {
		lines = append(lines, s.unended...)
		pieces = append(pieces, s.pieces...)
		recorded = recorded || len(s.definitions.Recordings) > 0 && s.definitions.Recordings[0].Value.Ranks > 0
	}
	if len(lines) == 0 {
		return
	}
	running := l.RunningRanks(pieces)
	for _, line := range lines {
		ranks, hasSteps := running[line.at.File]
		if cut := ranks > 0 || recorded && !hasSteps; !cut || line.isWhole() {
			l.scanners[0].scanChunk(line.at.File, Chunk{Text: line.text, Line: line.at.Line, Ends: 1})
		}
	}
}

// RunningRanks returns, for each file with steps, how many more inits it has than finalizes.
func (l *Lexicon) RunningRanks(pieces []Piece) map[int32]int {
	change := make([]int8, l.shapes.Load())
	for _, s := range l.scanners {
		for i := range s.table.shapes {
			id, _ := s.table.shapes[i].step.Action()
			switch name, _ := CutWord(s.table.textOf(&s.table.shapes[i])); kindOf(name) {
			case tracing.Init:
				change[id] = 1
			case tracing.Finalize:
				change[id] = -1
			}
		}
	}
	running := map[int32]int{}
	for _, piece := range pieces {
		sum := 0
		for _, step := range piece.Steps {
			if id, shared := step.Action(); shared {
				sum += int(change[id])
			}
		}
		running[piece.File] += sum
	}
	return running
}
