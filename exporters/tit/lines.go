package tit

import (
	"bytes"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

const (
	// cacheSize is the number of entries in an editor's cache.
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
	// readers is indexed by rank, and shared with the other editors, which have other files and so other ranks.
	readers []*reader
	// opened lists the ranks that have a reader for the current file.
	opened  []tracing.Rank
	pending []patch // scratch
	// faithful holds texts that have exactly the values of a shared action with its offsets and a site. They lack their measured times.
	faithful [cacheSize]faithfulText
}

type faithfulText struct {
	id      tracing.ActionID
	offsets tracing.Offsets
	site    tracing.SiteID
	text    []byte
}

// A sourceLine is a line that holds a step.
type sourceLine struct {
	at   tracing.Position
	rank tracing.Rank
	*reader
	// text is the line without its end. The action starts at offset action.
	text, end []byte
	action    int
}

// edit returns the re-trace of a chunk, which is the chunk itself where they are the same.
func (e *editor) edit(file int32, chunk syntax.Chunk) (_ []byte, found comparison, _ error) {
	text, copied := chunk.Text, 0
	e.out = e.out[:0]
	for offset, number := 0, chunk.Line; offset < len(text); number++ {
		rest := syntax.TrimBlanks(text[offset:])
		rank, digits := syntax.ScanRank(rest)
		var step *reader
		if digits > 0 {
			step = e.find(file, rank, number)
		}
		rest = rest[digits:]
		if step != nil {
			found.steps++
			if n := e.confirm(rest, step); n > 0 {
				offset = len(text) - len(rest) + n
				continue
			}
		}
		line, after := syntax.CutLine(text[offset:], chunk.HasCR)
		end, at := len(text)-len(after), tracing.Position{File: e.contents.Files[file], Line: number}
		if step != nil {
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

// find returns the reader of a rank, at the step that stands on a line. It returns nil if none does.
func (e *editor) find(file int32, rank tracing.Rank, line int) *reader {
	if int(rank) >= len(e.contents.Programs) || e.contents.Programs[rank].File != file {
		return nil
	}
	if e.readers[rank] == nil {
		e.readers[rank] = e.newReader(rank)
		e.opened = append(e.opened, rank)
	}
	if !e.readers[rank].seek(line) {
		return nil
	}
	return e.readers[rank]
}

// closeReaders forgets the readers of the current file.
func (e *editor) closeReaders() {
	for _, rank := range e.opened {
		e.readers[rank] = nil
	}
	e.opened = e.opened[:0]
}

// confirm is the quick way to see that a line stays as it is. Given the text
// after the rank, it returns the length of the rest of the line, or 0 if in doubt.
func (e *editor) confirm(text []byte, r *reader) int {
	if len(text) == 0 || r.isPatched() {
		return 0
	}
	n, call := 0, r.steps.Call()
	if id, shared := r.steps.Shared(); shared {
		known := &e.faithful[id%cacheSize]
		if known.id != id || known.offsets != r.steps.Offsets() || known.site != call.Site || !bytes.HasPrefix(text, known.text) {
			return 0
		}
		if took, length := syntax.ScanTook(text[len(known.text):]); took == call.Took && len(known.text) > 0 {
			n = len(known.text) + length
		}
	} else if amount, inSeconds, ok := r.steps.Computation(); ok && call == (tracing.Call{}) {
		if written, writtenInSeconds, length := syntax.ScanCompute(text[1:]); length > 0 && written == amount && writtenInSeconds == inSeconds {
			n = 1 + length
		}
	}
	if end := syntax.EndLength(text[n:]); n > 0 && end > 0 {
		return n + end
	}
	return 0
}

// rewrite appends what becomes of a line. It reports false if the line is not the one that was loaded.
func (e *editor) rewrite(l *sourceLine, found *comparison) bool {
	text := l.text[l.action:]
	loaded, call := l.steps.Action(), l.steps.Call()
	e.pending = l.takePatches(e.pending[:0])
	if !e.spelling.Recover(text, l.rank, &loaded, call) {
		// What a partial trace cannot match has been changed before the replay.
		e.out = append(append(e.out, l.text...), l.end...)
		return e.Trace.Partial()
	}
	patches, done := e.pending, &loaded
	for i := range patches {
		switch p := &patches[i]; p.edit {
		case insertBefore:
			e.insert(l, &p.action, found)
		case replace:
			done = &p.action
			call = p.call
		case drop:
			done = nil
		}
	}
	switch start := len(e.out); {
	case done == nil:
		e.differ(found, l.at, l.text, nil, false)
	case call == e.spelling.Call && e.spelling.Same(done, &e.spelling.Written):
		e.out = append(append(e.out, l.text...), l.end...)
		untimed, took, _ := syntax.CutTook(text)
		if id, shared := l.steps.Shared(); shared && len(patches) == 0 && len(untimed) <= maxCachedLength && took == call.Took {
			known := &e.faithful[id%cacheSize]
			*known = faithfulText{id, l.steps.Offsets(), call.Site, append(known.text[:0], untimed...)}
		}
	default:
		e.out = e.spelling.Append(append(e.out, l.text[:l.action]...), done, call)
		e.differ(found, l.at, l.text, e.out[start:], call == e.spelling.Call && e.onlyPIDsDiffer(&loaded, done))
		e.out = append(e.out, l.end...)
	}
	for i := range patches {
		if patches[i].edit == insertAfter {
			e.insert(l, &patches[i].action, found)
		}
	}
	return true
}

// insert appends a line that the source lacks, with the line end of its neighbour.
func (e *editor) insert(l *sourceLine, a *tracing.Action, found *comparison) {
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

func (e *editor) differ(found *comparison, at tracing.Position, want, got []byte, pid bool) {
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
