package syntax

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// Slabs of steps double in size between these bounds.
const minSlab, maxSlab = 1 << 8, 1 << 20

// A Scanner turns files into steps, on one core. It takes them in the order of the trace.
type Scanner struct {
	lexicon     *Lexicon
	buffer      []byte
	table       shapeTable
	pieces      []Piece
	definitions Definitions
	first       firstLines
	unended     []unendedLine
	// steps and calls are what is left of the slabs that the next piece goes
	// into. They are as long as each other, but calls is nil until a line has had one.
	steps    []tracing.Step
	calls    []tracing.Call
	slabSize int
	runs     []run
}

// A Piece is the steps of some consecutive lines of a file.
type Piece struct {
	File int32
	// Steps has the capacity of its slab, so that a rank which goes on in the next piece can stay in place.
	Steps []tracing.Step
	// Calls is nil, or like Steps.
	Calls []tracing.Call
	runs  []run
}

// A run is some consecutive steps of one rank, from start to before end in their piece.
type run struct {
	rank       tracing.Rank
	start, end int32
}

func (p *Piece) start() Place { return Place{p.File, int(p.Steps[0].Line())} }

// Runs yields each part of p that is of one rank.
func (p *Piece) Runs(yield func(tracing.Rank, Piece) bool) {
	for _, run := range p.runs {
		part := Piece{File: p.File, Steps: p.Steps[run.start:run.end]}
		if p.Calls != nil {
			part.Calls = p.Calls[run.start:run.end]
		}
		if !yield(run.rank, part) {
			return
		}
	}
}

// Scan scans what is left of a file. Several scanners may do so at once, if the source is Shared.
// The error is that of ctx or of the source, but never io.EOF.
func (s *Scanner) Scan(ctx context.Context, file int32, source *Source) error {
	for ctx.Err() == nil {
		chunk, err := source.Next(&s.buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if chunk.Line == 1 && !source.Shared {
			s.reserveFile(chunk, source.size())
		}
		chunk = s.holdBack(file, chunk)
		if len(chunk.Text) > 0 {
			s.scanChunk(file, chunk)
		}
	}
	return ctx.Err()
}

// reserve makes the slabs hold so many steps.
func (s *Scanner) reserve(most int) {
	if len(s.steps) >= most {
		return
	}
	s.slabSize = min(max(2*s.slabSize, 4*most, minSlab), maxSlab)
	s.newSlabs(max(s.slabSize, most))
}

// reserveFile makes room for a long file of so many bytes, as its first chunk suggests, so that its steps need not move to be joined.
func (s *Scanner) reserveFile(first Chunk, size int64) {
	const margin, most = 1.125, 1 << 26
	if lines := margin * float64(first.Ends) * float64(size) / float64(len(first.Text)); size > 2*chunkSize && lines > float64(len(s.steps)) {
		s.newSlabs(int(min(lines, most)) + first.Ends)
	}
}

func (s *Scanner) newSlabs(length int) {
	s.steps = make([]tracing.Step, length)
	if s.calls != nil {
		s.calls = make([]tracing.Call, len(s.steps))
	}
}

func (s *Scanner) scanChunk(file int32, chunk Chunk) {
	text := withLineFeeds(chunk)
	s.reserve(min(chunk.Ends+1, len(text)/2)) // the shortest step is a digit and a line end
	s.runs = s.runs[:0]
	steps, count := s.steps, 0
	current, opening := run{rank: tracing.NoRank}, lineOpening{}
	for line := chunk.Line; len(text) > 0; line++ {
		if opening.starts(text) {
			text = text[opening.length:]
		} else {
			rank, n := s.scanStart(text, Place{file, line})
			opening = openingOf(text, n)
			text = text[n:]
			if rank == tracing.NoRank {
				opening = lineOpening{}
				continue
			}
			if rank != current.rank {
				s.endRun(current, count)
				current = run{rank: rank, start: int32(count)}
			}
		}
		step, n := ScanCompute(text)
		if n == 0 || text[n] != '\n' {
			step, n = s.scanExpected(text, count)
		}
		if n == 0 {
			n = bytes.IndexByte(text, '\n')
			var isStep bool
			step, isStep = s.scanOther(text[:n], count, current.rank, Place{file, line})
			if !isStep {
				text = text[n+1:]
				continue
			}
		}
		steps[count], text = step.WithLine(uint32(line)), text[n+1:]
		count++
		if s.calls == nil {
			var repeated int
			repeated, text = s.table.repeat(text, opening, steps[count:], uint32(line+1))
			count += repeated
			line += repeated
		}
	}
	s.endRun(current, count)
	s.endPiece(file, count)
}

func (s *Scanner) endRun(r run, end int) {
	r.end = int32(end)
	if r.end > r.start {
		s.runs = append(s.runs, r)
	}
}

func (s *Scanner) endPiece(file int32, count int) {
	if count == 0 {
		return
	}
	piece := Piece{File: file, Steps: s.steps[:count], runs: slices.Clone(s.runs)}
	s.steps = s.steps[count:]
	if s.calls != nil {
		piece.Calls, s.calls = s.calls[:count], s.calls[count:]
	}
	s.pieces = append(s.pieces, piece)
}

// setCall gives a call to the step of the given index in the piece.
func (s *Scanner) setCall(index int, call tracing.Call) {
	if call == (tracing.Call{}) {
		return
	}
	if s.calls == nil {
		s.calls = make([]tracing.Call, len(s.steps))
	}
	s.calls[index] = call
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
func (s *Scanner) scanStart(text []byte, at Place) (tracing.Rank, int) {
	if rank, n := ScanRank(text); n > 0 && text[n] == ' ' && rank != tracing.MaxRanks {
		return rank, n + 1
	}
	line := text[:bytes.IndexByte(text, '\n')]
	word, rest := CutWord(line)
	switch rank, digits := ScanRank(word); {
	case bytes.HasPrefix(line, []byte(PartialComment)):
		s.definitions.Gaps = append(s.definitions.Gaps, at)
	case IsIdle(line):
	case digits < len(word):
		s.lexicon.Report(at, &Fault{"no-rank", "the line does not start with a rank",
			cmp.Or(separatorRemedy(word), "write RANK ACTION FIELD..., with ranks from 0; a comment needs a # before it")})
	case rank == tracing.MaxRanks:
		s.lexicon.Report(at, &Fault{TooManyRanks, "the rank is beyond the limit of 16777216 ranks", "number the ranks from 0 without a gap"})
	default:
		return rank, len(line) - len(TrimBlanks(rest))
	}
	return tracing.NoRank, len(line) + 1
}

// withLineFeeds rewrites a chunk in place so that each line, the last too, ends in LF.
func withLineFeeds(chunk Chunk) []byte {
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

// tookField starts the named field that differs from line to line.
const tookField = " took="

// scanTook reads the tookField that text starts with, and returns its length, or 0.
func scanTook(text []byte) (seconds float64, length int) {
	if len(text) < len(tookField) || string(text[:len(tookField)]) != tookField {
		return 0, 0
	}
	seconds, length = scanNumber(text[len(tookField):])
	if length == 0 {
		return 0, 0
	}
	return seconds, len(tookField) + length
}

// scanExpected returns the step of the line that text starts with, and its length without the end, if it has the expected shape.
func (s *Scanner) scanExpected(text []byte, index int) (tracing.Step, int) {
	if len(s.table.shapes) == 0 {
		return tracing.Step{}, 0
	}
	shape := s.table.expected()
	step, n := s.table.match(shape, text)
	if n == 0 {
		return step, 0
	}
	took, more := shape.took, 0
	if !shape.closed {
		took, more = scanTook(text[n:])
	}
	if text[n+more] != '\n' {
		return step, 0
	}
	s.table.remember(shape, text[:n], step)
	s.setCall(index, tracing.Call{Site: shape.site, Took: took})
	return step, n + more
}

// scanOther returns the step of any text without its end, unless that is a definition or has a fault that needs no context.
func (s *Scanner) scanOther(text []byte, index int, rank tracing.Rank, at Place) (step tracing.Step, isStep bool) {
	name, fields := CutWord(text)
	if by := definerOf(name); by != nil {
		if fault := s.definitions.define(by, at, rank, fields); fault != nil {
			s.lexicon.Report(at, fault)
		}
		return step, false
	}
	// Computations seldom repeat, however they are spelled, so they stay out of the table.
	if isWord(name, tracing.Compute.String()) {
		var a tracing.Action
		line := split(text)
		if _, call, fault := line.parse(&a, &Context{}); fault == nil {
			s.setCall(index, call)
			return workStep(a.Amount, a.InSeconds), true
		}
	}
	last := max(bytes.LastIndexByte(text, ' '), 0)
	took, n := scanTook(text[last:])
	timed := n > 0 && last+n == len(text) && commentStart(text) < 0
	if timed {
		text = text[:last]
	}
	shape, step, isNew := s.table.find(text)
	if isNew {
		step = s.describe(shape, text, at)
	}
	if !timed {
		took = shape.took
	} else if shape.closed {
		s.lexicon.Report(at, repeatedKey(actionKeys[tookKey]))
		return step, false
	}
	s.setCall(index, tracing.Call{Site: shape.site, Took: took})
	return step, true
}

// describe numbers a new shape, notes what its text says without a context, and returns its step.
func (s *Scanner) describe(shape *shape, text []byte, at Place) tracing.Step {
	line := split(text)
	named, _ := line.parseNamed() // the parse will find any fault again
	site, _ := parseWhole(named[siteKey])
	shape.site = tracing.SiteID(site)
	shape.took, _ = parseSeconds(named[tookKey])
	shape.closed = named[tookKey] != nil || commentStart(text) >= 0
	shape.traits = line.traits(&named)
	shape.step = shape.step.WithAction(tracing.ActionID(s.lexicon.shapes.Add(1) - 1))
	s.first.note(shape.traits, at)
	if line.kind != 0 && forms[line.kind][0].has(region) {
		s.definitions.Regions = append(s.definitions.Regions, parseName(line.word(0)))
	}
	return shape.step
}
