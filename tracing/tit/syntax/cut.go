package syntax

import (
	"bytes"
	"slices"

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
	recorded := false
	for _, s := range l.scanners {
		lines = append(lines, s.unended...)
		recorded = recorded || len(s.definitions.Recordings) > 0 && s.definitions.Recordings[0].Value.Ranks > 0
	}
	if len(lines) == 0 {
		return
	}
	running := RunningRanks(l.pieces())
	slices.SortFunc(lines, func(a, b unendedLine) int { return a.at.Compare(b.at) })
	late := l.NewScanner()
	for _, line := range lines {
		ranks, hasActions := running[line.at.File]
		if cut := ranks > 0 || recorded && !hasActions; !cut || line.isWhole() {
			late.scanChunk(line.at.File, Chunk{Text: line.text, Line: line.at.Line, Ends: 1})
		}
	}
}

// RunningRanks returns, for each file with actions, how many more inits it has than finalizes.
func RunningRanks(pieces []Piece) map[int32]int {
	running := map[int32]int{}
	for _, piece := range pieces {
		running[piece.File] += piece.Running
	}
	return running
}
