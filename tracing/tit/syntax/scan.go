package syntax

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Scanner turns files into streams, on one core. It takes them in the order of the trace.
//
// It cannot parse a line yet, since that takes the number of ranks and the dialect. But it can tell that
// two lines have one shape, so it appends each as the id of its shape, which the [Lexicon] parses later, once.
// When the table of shapes is full, a line of a new shape is appended as text.
type Scanner struct {
	lexicon *Lexicon
	writer  *tracing.Writer
	// buffers has one for each chunk that the scanner takes at once.
	buffers     [][]byte
	table       shapeTable
	definitions Definitions
	regions     map[string]bool
	first       firstLines
	unended     []unendedLine
	// isTimed says that lines have measured times, so that none repeats another to the letter.
	isTimed bool

	// pieces[current] is the one that lines go to. Those of the file in hand start at firstPiece,
	// and pieceOf finds them by rank, as far as it has been needed.
	pieces              []Piece
	current, firstPiece int
	greatestRank        tracing.Rank
	pieceOf             map[tracing.Rank]int
	spareStreams        []tracing.Stream
	// returns counts how often a line has gone back to an earlier piece.
	returns int
}

// A Piece is the actions of one rank that one scanner has found in one file.
type Piece struct {
	File int32
	Rank tracing.Rank
	// Running is how many more inits it has than finalizes.
	Running int
	// Stream has the sites of its calls by the numbers on the lines.
	Stream *tracing.Stream
}

// Start returns the first line of p.
func (p *Piece) Start() Place { return Place{p.File, p.Stream.FirstLine()} }

// Scan scans what is left of a file. Several scanners may do so at once, if the source is Shared.
// The error is that of ctx, of the source or of the builder, but never io.EOF.
func (s *Scanner) Scan(ctx context.Context, file int32, source *Source) error {
	var chunks []Chunk
	for turn := 1; ctx.Err() == nil; turn = s.nextTurn(source) {
		for len(s.buffers) < turn {
			s.buffers = append(s.buffers, nil)
		}
		var err error
		chunks, err = source.nextChunks(chunks[:0], s.buffers[:turn])
		for _, chunk := range chunks {
			if chunk = s.holdBack(file, chunk); len(chunk.Text) > 0 {
				s.scanChunk(file, chunk)
			}
		}
		if source.Shared {
			s.writer.Flush() // the next lines are another scanner's, so no block may go on beyond them
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err := cmp.Or(err, s.lexicon.Builder.Err()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// nextTurn returns how many chunks to take at once. Where the ranks of a shared file alternate, one chunk
// has few lines of each, and flushing them would cut the streams into tiny blocks.
func (s *Scanner) nextTurn(source *Source) int {
	const fewReturns, bytesPerRank, allTurns = 16, 2 << 10, 32 << 20
	alternate := source.Shared && s.returns > fewReturns
	s.returns = 0
	if !alternate {
		return 1
	}
	return 1 + min((len(s.pieces)-s.firstPiece)*bytesPerRank, allTurns/len(s.lexicon.scanners))/chunkSize
}

// selectPiece makes the lines go to the piece of a rank in a file.
func (s *Scanner) selectPiece(file int32, rank tracing.Rank) {
	if len(s.pieces) == 0 || s.pieces[s.current].File != file {
		clear(s.pieceOf)
		s.firstPiece = len(s.pieces)
		s.greatestRank = tracing.NoRank
	} else if s.pieces[s.current].Rank == rank {
		return
	}
	index, known := s.findPiece(rank)
	if known {
		s.returns++
	} else {
		if len(s.spareStreams) == 0 {
			s.spareStreams = make([]tracing.Stream, min(1+len(s.pieces), 1024))
		}
		index = len(s.pieces)
		s.pieces = append(s.pieces, Piece{File: file, Rank: rank, Stream: &s.spareStreams[0]})
		s.spareStreams = s.spareStreams[1:]
		s.greatestRank = max(s.greatestRank, rank)
	}
	s.current = index
	s.writer.Select(s.pieces[index].Stream)
}

// findPiece looks for a rank in the file in hand. Ranks mostly come in rising order, once or again and again, which needs no map.
func (s *Scanner) findPiece(rank tracing.Rank) (index int, known bool) {
	if rank > s.greatestRank {
		return 0, false
	}
	if next := s.current + 1; next < len(s.pieces) && s.pieces[next].Rank == rank {
		return next, true
	}
	for i := s.firstPiece + len(s.pieceOf); i < len(s.pieces); i++ {
		s.pieceOf[s.pieces[i].Rank] = i
	}
	index, known = s.pieceOf[rank]
	return index, known
}

func (s *Scanner) scanChunk(file int32, chunk Chunk) {
	text := withLineFeeds(chunk)
	var opening lineOpening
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
			s.selectPiece(file, rank)
		}
		// Three ways to take the action, from the quickest to the one that takes anything.
		amount, inSeconds, n := ScanCompute(text)
		if n > 0 && text[n] == '\n' {
			s.writer.AppendCompute(amount, inSeconds, line, tracing.Call{})
		} else if n = s.scanExpected(text, line); n == 0 {
			n = bytes.IndexByte(text, '\n')
			s.scanOther(text[:n], Place{file, line})
		}
		text = text[n+1:]
		if !s.isTimed {
			text, line = s.scanRepeats(text, opening, line)
		}
	}
}

// scanRepeats takes the lines after the given one for as long as they have the opening and the very text of the
// expected shape. It returns the rest of the text, and the last line that it took. Most lines of a trace
// without measured times pass here, so it compares four words at once, and leaves long shapes to scanExpected.
func (s *Scanner) scanRepeats(text []byte, opening lineOpening, line int) ([]byte, int) {
	t := &s.table
	if len(t.shapes) == 0 {
		return text, line
	}
	word := func(b *[windowSize]byte, i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }
	for next := t.shapes[t.last].next; len(text) >= 8+windowSize && opening.starts(text); line++ {
		shape := &t.shapes[next]
		n := uint(shape.length)
		if n > windowSize || shape.running != 0 {
			break
		}
		found := (*[windowSize]byte)(text[opening.length:])
		known := (*[windowSize]byte)(t.text[shape.start : shape.start+windowSize])
		mask := (*[windowSize]byte)(ramp[windowSize-n:])
		if (word(found, 0)^word(known, 0))&word(mask, 0)|(word(found, 1)^word(known, 1))&word(mask, 1)|
			(word(found, 2)^word(known, 2))&word(mask, 2)|(word(found, 3)^word(known, 3))&word(mask, 3) != 0 {
			break
		}
		s.writer.AppendShared(shape.id, shape.offsets, line+1, shape.call)
		t.before = t.last
		t.last = next
		next = shape.next
		text = text[opening.length+int(n):]
	}
	return text, line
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
	case bytes.HasPrefix(line, []byte(ExtrapolatedComment)):
		s.definitions.Extrapolated = max(s.definitions.Extrapolated, string(bytes.TrimSpace(line[len(ExtrapolatedComment):])))
	case IsIdle(line):
	case digits < len(word):
		s.lexicon.Report(at, tracing.NoRank, &Fault{"no-rank", "the line does not start with a rank",
			cmp.Or(separatorRemedy(word), "write RANK ACTION FIELD..., with ranks from 0; a comment needs a # before it")})
	case rank == tracing.MaxRanks:
		s.lexicon.Report(at, tracing.NoRank, &Fault{TooManyRanks, "the rank is beyond the limit of 16777216 ranks", "number the ranks from 0 without a gap"})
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

// CutTook takes a measured time off the end of the text of an action, if it has one there.
func CutTook(text []byte) (rest []byte, seconds float64, found bool) {
	last := max(bytes.LastIndexByte(text, ' '), 0)
	seconds, n := ScanTook(text[last:])
	if n == 0 || last+n != len(text) || commentStart(text) >= 0 {
		return text, 0, false
	}
	return text[:last], seconds, true
}

// ScanTook reads the " took=SECONDS" that text starts with, and returns its length, or 0.
func ScanTook(text []byte) (seconds float64, length int) {
	if len(text) < len(tookField) || string(text[:len(tookField)]) != tookField {
		return 0, 0
	}
	seconds, length = scanNumber(text[len(tookField):])
	if length == 0 {
		return 0, 0
	}
	return seconds, len(tookField) + length
}

// scanExpected takes the line that text starts with if it has an expected shape. It returns its length without the end, or 0.
func (s *Scanner) scanExpected(text []byte, line int) int {
	if len(s.table.shapes) == 0 {
		return 0
	}
	for _, index := range s.table.expected() {
		shape := &s.table.shapes[index]
		offsets, length := s.table.match(shape, text)
		if length == 0 {
			continue
		}
		call, more := shape.call, 0
		if !shape.closed {
			call.Took, more = ScanTook(text[length:])
		}
		if text[length+more] != '\n' {
			continue
		}
		s.table.remember(index, text[:length], offsets)
		s.pieces[s.current].Running += int(shape.running)
		s.writer.AppendShared(shape.id, offsets, line, call)
		return length + more
	}
	return 0
}

// scanOther takes any line without its rank and its end. It reports the faults that need no context.
func (s *Scanner) scanOther(text []byte, at Place) {
	piece := &s.pieces[s.current]
	name, fields := CutWord(text)
	if by := definerOf(name); by != nil {
		define := s.definitions.define
		if by.name == siteName {
			define = s.definitions.scanSite
		}
		if fault := define(by, at, piece.Rank, fields); fault != nil {
			s.lexicon.Report(at, piece.Rank, fault)
		}
		return
	}
	// Computations seldom repeat, however they are spelled, so they stay out of the table.
	if isWord(name, tracing.Compute.String()) {
		var a tracing.Action
		line := split(text)
		if _, call, fault := line.parse(&a, &Context{}); fault == nil {
			s.writer.AppendCompute(a.Amount, a.InSeconds, at.Line, call)
			return
		}
	}
	text, took, timed := CutTook(text)
	s.isTimed = s.isTimed || timed

	shape, offsets, vacancy := s.table.find(text)
	isShared := shape != nil
	if !isShared {
		described := s.describe(text, at)
		described.offsets = offsets
		// A count of two bytes in the text takes eight in a list.
		if described.id, isShared = s.lexicon.Builder.Reserve(5 * len(text)); isShared {
			s.table.add(described, text, vacancy)
		}
		shape = &described
	}
	call := shape.call
	if timed && shape.closed {
		s.lexicon.Report(at, piece.Rank, repeatedKey(actionKeys[tookKey]))
		return
	} else if timed {
		call.Took = took
	}
	piece.Running += int(shape.running)
	if isShared {
		s.writer.AppendShared(shape.id, offsets, at.Line, call)
	} else {
		s.first.note(Unparsed, at)
		s.writer.AppendInline(new(unparsed(text)), at.Line, call)
	}
}

// describe notes what the text of a new shape says without a context.
func (s *Scanner) describe(text []byte, at Place) (described shape) {
	line := split(text)
	named, _ := line.parseNamed() // the parse will find any fault again
	site, _ := parseWhole(named[siteKey])
	described.call.Site = tracing.SiteID(site)
	described.call.Took, _ = parseSeconds(named[tookKey])
	described.closed = named[tookKey] != nil || commentStart(text) >= 0
	described.traits = line.traits(&named)
	s.first.note(described.traits, at)
	switch {
	case line.kind == tracing.Init:
		described.running = 1
	case line.kind == tracing.Finalize:
		described.running = -1
	case line.kind != 0 && forms[line.kind][0].has(region):
		s.regions[parseName(line.word(0))] = true
	}
	return described
}
