package tit

import (
	"bytes"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

const (
	// cacheSize is the number of entries in each of an editor's caches.
	cacheSize = 1 << 10
	// maxCachedLength keeps the lists of vector collectives out of the cache.
	maxCachedLength = 256
)

// An editor turns chunks of the source into chunks of the re-trace, on one core.
type editor struct {
	*job
	most     int
	source   syntax.Source
	in, out  []byte
	spelling syntax.Spelling
	// next guesses the next step of a rank, which saves a search by line number.
	next [cacheSize]uint32
	// faithful holds texts that have exactly the values of a step, on line 0, and no call.
	faithful [cacheSize]struct {
		step tracing.Step
		text []byte
	}
}

// A sourceLine is a line that holds a step.
type sourceLine struct {
	at   tracing.Position
	rank tracing.Rank
	step int
	// text is the line without its end. The action starts at offset action.
	text, end []byte
	action    int
}

// edit returns the re-trace of a chunk, which is the chunk itself where they are the same.
func (e *editor) edit(file int32, chunk syntax.Chunk) (_ []byte, found tally, _ error) {
	text, copied := chunk.Text, 0
	e.out = e.out[:0]
	for offset, number := 0, chunk.Line; offset < len(text); number++ {
		rest := syntax.TrimBlanks(text[offset:])
		rank, digits := syntax.ScanRank(rest)
		step, isStep := 0, false
		if digits > 0 {
			step, isStep = e.find(file, rank, number)
		}
		rest = rest[digits:]
		if isStep {
			found.steps++
			if n := e.confirm(rest, rank, step); n > 0 {
				offset = len(text) - len(rest) + n
				continue
			}
		}
		line, after := syntax.CutLine(text[offset:], chunk.HasCR)
		end, at := len(text)-len(after), tracing.Position{File: e.contents.Files[file], Line: number}
		if isStep {
			e.out = append(e.out, text[copied:offset]...)
			l := sourceLine{at, rank, step, line, text[offset+len(line) : end], len(text) - len(rest) - offset}
			copied = end
			if !e.rewrite(&l, &found) {
				return nil, found, changedError(at)
			}
		} else if !e.needsNoStep(line) {
			return nil, found, changedError(at)
		}
		offset = end
	}
	if found.count == 0 {
		return text, found, nil
	}
	e.out = append(e.out, text[copied:]...)
	return e.out, found, nil
}

// needsNoStep reports whether a line of the source can be without a step, and so stays as it is.
func (e *editor) needsNoStep(line []byte) bool {
	_, text := syntax.CutWord(line)
	return syntax.IsIdle(line) || syntax.IsDefinition(text) || e.Trace.Partial()
}

// find returns the index of the step of a rank that stands on a line.
func (e *editor) find(file int32, rank tracing.Rank, line int) (step int, found bool) {
	if int(rank) >= len(e.contents.Programs) || e.contents.Programs[rank].File != file {
		return 0, false
	}
	steps, next := e.contents.Programs[rank].Steps, &e.next[rank%cacheSize]
	step = int(*next)
	if step < len(steps) && int(steps[step].Line()) == line {
		*next++
		return step, true
	}
	step, found = slices.BinarySearchFunc(steps, line, func(s tracing.Step, line int) int { return int(s.Line()) - line })
	*next = uint32(step + 1)
	return step, found
}

// confirm is the quick way to see that a line stays as it is. Given the text
// after the rank, it returns the length of the rest of the line, or 0 if in doubt.
func (e *editor) confirm(text []byte, rank tracing.Rank, index int) int {
	if len(text) == 0 || (e.patches != nil || index >= int(e.entered[rank])) && len(e.patchesOf(rank, index)) > 0 {
		return 0
	}
	if e.Trace.Call(rank, index) != (tracing.Call{}) {
		return 0
	}
	step := e.contents.Programs[rank].Steps[index].WithLine(0)
	n := 0
	if id, shared := step.Action(); shared {
		if known := &e.faithful[id%cacheSize]; known.step == step && bytes.HasPrefix(text, known.text) {
			n = len(known.text)
		}
	} else if amount, inSeconds, length := syntax.ScanCompute(text[1:]); length > 0 && amount == step.Amount() && inSeconds == step.InSeconds() {
		n = 1 + length
	}
	if end := syntax.EndLength(text[n:]); n > 0 && end > 0 {
		return n + end
	}
	return 0
}

// rewrite appends what becomes of a line. It reports false if the line is not the one that was loaded.
func (e *editor) rewrite(l *sourceLine, found *tally) bool {
	step, text := e.contents.Programs[l.rank].Steps[l.step], l.text[l.action:]
	loaded, call := e.Trace.Action(step), e.Trace.Call(l.rank, l.step)
	if !e.spelling.Recover(text, l.rank, &loaded, call) {
		// What a partial trace cannot match has been changed before the replay.
		e.out = append(append(e.out, l.text...), l.end...)
		return e.Trace.Partial()
	}
	patches, done := e.patchesOf(l.rank, l.step), &loaded
	for _, p := range patches {
		switch p.edit {
		case insertBefore:
			e.insert(l, p.action, found)
		case replace, drop:
			done, call = p.action, p.call
		}
	}
	switch start := len(e.out); {
	case done == nil:
		e.differ(found, l.at, l.text, nil, false)
	case call == e.spelling.Call && e.spelling.Same(done, &e.spelling.Written):
		e.out = append(append(e.out, l.text...), l.end...)
		if id, shared := step.Action(); shared && len(patches) == 0 && len(text) <= maxCachedLength && call == (tracing.Call{}) {
			known := &e.faithful[id%cacheSize]
			known.step, known.text = step.WithLine(0), append(known.text[:0], text...)
		}
	default:
		e.out = e.spelling.Append(append(e.out, l.text[:l.action]...), done, call)
		e.differ(found, l.at, l.text, e.out[start:], call == e.spelling.Call && e.onlyPIDsDiffer(&loaded, done))
		e.out = append(e.out, l.end...)
	}
	for _, p := range patches {
		if p.edit == insertAfter {
			e.insert(l, p.action, found)
		}
	}
	return true
}

// insert appends a line that the source lacks, with the line end of its neighbour.
func (e *editor) insert(l *sourceLine, a *tracing.Action, found *tally) {
	end := l.end
	if len(end) == 0 {
		end = []byte("\n")
		if len(e.out) > 0 && syntax.EndLength(e.out[len(e.out)-1:]) == 0 {
			e.out = append(e.out, end...)
		}
	}
	start := len(e.out)
	e.out = syntax.AppendLine(e.out, l.rank, a, e.Trace.Size(a.Comm))
	e.differ(found, l.at, nil, e.out[start:], false)
	e.out = append(e.out, end...)
}

func (e *editor) differ(found *tally, at tracing.Position, want, got []byte, pid bool) {
	found.count++
	if len(found.differences) < e.most {
		found.differences = append(found.differences, Difference{at, string(want), string(got), pid})
	}
}

// onlyPIDsDiffer reports whether the line and the engine's action would be the
// same with ranks on both sides. The loaded action has ranks.
func (e *editor) onlyPIDsDiffer(loaded, done *tracing.Action) bool {
	rankOf := func(value, rank tracing.Rank) tracing.Rank {
		if rank >= 0 && int(rank) < len(e.PIDs) && tracing.PID(value) == e.PIDs[rank] {
			return rank
		}
		return value
	}
	a := *done
	a.Src = rankOf(a.Src, loaded.Src)
	a.Dst = rankOf(a.Dst, loaded.Dst)
	a.Root = rankOf(a.Root, loaded.Root)
	return e.spelling.Same(&a, loaded)
}

func changedError(at tracing.Position) error {
	return &tracing.Finding{Code: "source-changed", Severity: tracing.Error, Position: at,
		Cause:  "the trace has changed since it was loaded, so the re-trace cannot follow its spelling",
		Remedy: "replay it again, and leave its files alone meanwhile"}
}
