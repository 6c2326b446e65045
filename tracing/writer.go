package tracing

import (
	"encoding/binary"
	"math"
	"slices"
)

// A Writer appends actions to streams, on one goroutine. A stream has one writer at a time.
//
// It gathers the records of all its streams in one batch. When that is full, it sorts
// them by stream and hands them to the store, and each stream gets one more block.
type Writer struct {
	builder *Builder
	stream  *Stream
	// nextLine is the line that the next record need not state. The first of a run always does.
	nextLine int
	batch    []byte
	// runs and parts describe the batch, up to the run that is open. That starts at openStart and has openRecords.
	runs                   []run
	parts                  []part
	openStart, openRecords int
	// revisited counts the parts whose streams had records before, and continued those whose streams have blocks.
	revisited, continued int
	// ids is the writer's own copy of those of the builder, which needs no lock.
	ids         map[string]ActionID
	key, sorted []byte
	// recent spares most actions without an Extra their key and the map.
	recent *[recentActions]recentAction
}

const recentActions = 1 << 9

type recentAction struct {
	Action
	id    ActionID
	isSet bool
}

const noLine = -1

// A run is some consecutive records of one part. It starts where the run before it ends.
type run struct{ part, end uint32 }

// A part is all records of one stream in a batch.
type part struct {
	stream                 *Stream
	start, length, records uint32
	isRevisited            bool
}

// Select makes s the stream that actions are appended to. It is cheap enough to come before every one.
func (w *Writer) Select(s *Stream) {
	if s == w.stream {
		return
	}
	w.closeRun()
	w.stream = s
	if !s.isBegun {
		s.isBegun = true
		s.store = w.builder.store
		w.builder.tableRoom.Add(room.tablePerStream)
	}
}

// Append appends an action, with its line from 1, to the selected stream. It keeps no reference to a or its Extra.
func (w *Writer) Append(a *Action, line int, call Call) {
	if a.Kind == Compute && a.Amount >= 0 {
		w.AppendCompute(a.Amount, a.InSeconds, line, call)
		return
	}
	shared := *a
	offsets := TakeOffsets(&shared)
	if id, ok := w.idOf(&shared); ok {
		w.AppendShared(id, offsets, line, call)
	} else {
		w.AppendInline(a, line, call)
	}
}

// idOf returns the id of an action without offsets, unless it has none and the table is full.
func (w *Writer) idOf(a *Action) (id ActionID, ok bool) {
	if w.recent == nil {
		w.recent = new([recentActions]recentAction)
	}
	hash := uint32(a.Kind)<<24 + uint32(a.Handle)<<16 + uint32(a.Comm)<<12 + uint32(a.Src+a.Dst+Rank(a.Region)) + uint32(a.SendCount)<<8
	recent := &w.recent[hash*0x9e3779b1>>16%recentActions]
	if recent.isSet && recent.Action == *a {
		return recent.id, true
	}

	w.key = appendAction(w.key[:0], a)
	if id, ok = w.ids[string(w.key)]; !ok {
		if id, ok = w.builder.share(w.key); ok {
			w.ids[string(w.key)] = id
		}
	}
	if ok && a.Extra == nil {
		*recent = recentAction{*a, id, true}
	}
	return id, ok
}

// AppendCompute is Append for a computation of so many flops or seconds.
func (w *Writer) AppendCompute(amount float64, inSeconds bool, line int, call Call) {
	if !(amount >= 0 && amount <= math.MaxFloat64) {
		a := NewAction(Compute)
		a.Amount = amount
		w.AppendInline(&a, line, call) // where New looks for faults
		return
	}
	form := flopsForm
	if inSeconds && amount > 0 { // no time at all is the same in either unit
		form = secondsForm
	}
	w.put(form, math.Float64bits(math.Abs(amount)), line, call)
}

// AppendShared is Append for the action of an id from [Builder.Reserve], with offsets.
func (w *Writer) AppendShared(id ActionID, offsets Offsets, line int, call Call) {
	w.stream.sharedActions = max(w.stream.sharedActions, id+1)
	w.put(sharedForm|head(id)<<idShift, uint64(offsets.Tag)<<32|uint64(offsets.Count), line, call)
}

// AppendInline is Append for an action that is not to be shared.
func (w *Writer) AppendInline(a *Action, line int, call Call) {
	w.key = appendAction(w.key[:0], a)
	w.stream.hasInline = true
	w.put(inlineForm, uint64(len(w.key)), line, call)
	w.batch = append(w.batch, w.key...)
}

// put appends a record, but for its body.
func (w *Writer) put(h head, value uint64, line int, call Call) {
	if start := len(w.batch); line == w.nextLine && call == (Call{}) && cap(w.batch)-start >= baseSize {
		w.batch = w.batch[:start+baseSize]
		binary.LittleEndian.PutUint32(w.batch[start:], uint32(h))
		binary.LittleEndian.PutUint64(w.batch[start+4:], value)
		w.nextLine++
		w.openRecords++
		return
	}
	w.putAnyForm(h, value, line, call)
}

func (w *Writer) putAnyForm(h head, value uint64, line int, call Call) {
	if cap(w.batch)-len(w.batch) < maxFixedSize {
		w.makeRoom()
	}
	start := len(w.batch)
	record := (*[maxFixedSize]byte)(w.batch[start : start+maxFixedSize])
	if line != w.nextLine {
		h |= hasLine
		binary.LittleEndian.PutUint32(record[baseSize:], uint32(line))
	}
	if call.Site != NoSite || call.Took != 0 {
		h |= hasCall
		binary.LittleEndian.PutUint32(record[h.callStart():], uint32(call.Site))
		binary.LittleEndian.PutUint64(record[h.callStart()+4:], math.Float64bits(call.Took))
		if !w.stream.usedSites.has(call.Site) {
			w.stream.useSite(call.Site)
		}
		w.stream.isTimed = w.stream.isTimed || call.Took > 0
	}
	binary.LittleEndian.PutUint32(record[:], uint32(h))
	binary.LittleEndian.PutUint64(record[4:], value)
	w.batch = w.batch[:start+h.fixedSize()]
	w.nextLine = line + 1
	w.openRecords++
}

// makeRoom flushes the batch if it is full, and else lets it grow.
func (w *Writer) makeRoom() {
	full := room.batch + room.batchFor(w.revisited)
	if len(w.batch)+maxFixedSize > full {
		w.Flush()
	}
	// It starts small, since most traces are.
	if cap(w.batch)-len(w.batch) < maxFixedSize {
		w.batch = slices.Grow(w.batch, min(max(3*len(w.batch), 4<<10), full-len(w.batch)))
	}
}

func (w *Writer) closeRun() {
	if w.openRecords == 0 {
		return
	}
	s := w.stream
	if s.batched == 0 {
		w.parts = append(w.parts, part{stream: s})
		s.batched = int32(len(w.parts))
		w.continued += min(len(s.blocks), 1)
	}
	p := &w.parts[s.batched-1]
	if !p.isRevisited && (p.records > 0 || len(s.blocks) > 0) {
		p.isRevisited = true
		w.revisited++
	}
	p.length += uint32(len(w.batch) - w.openStart)
	p.records += uint32(w.openRecords)
	w.runs = append(w.runs, run{part: uint32(s.batched - 1), end: uint32(len(w.batch))})
	w.openStart = len(w.batch)
	w.nextLine = noLine
	w.openRecords = 0
}

// Flush puts all that was appended into its streams. [Builder.Build] does so too.
func (w *Writer) Flush() {
	w.closeRun()
	if len(w.runs) == 0 {
		return
	}
	records := w.sortByStream()
	segment := w.builder.store.add(records)
	// With many ranks, most streams get one block and no more. One allocation serves them all.
	firstBlocks := make([]block, len(w.parts)-w.continued)
	for _, p := range w.parts {
		s := p.stream
		s.batched = 0
		if len(s.blocks) == 0 {
			s.blocks = firstBlocks[:0:1]
			firstBlocks = firstBlocks[1:]
		}
		s.blocks = append(s.blocks, block{segment: segment, start: p.start, length: p.length,
			line: binary.LittleEndian.Uint32(records[p.start+baseSize:]), end: int64(s.Len()) + int64(p.records)})
	}
	w.batch = w.batch[:0]
	w.runs = w.runs[:0]
	w.parts = w.parts[:0]
	w.openStart = 0
	w.revisited = 0
	w.continued = 0
}

// sortByStream returns the batch with the runs of each part together, and sets where the parts start.
func (w *Writer) sortByStream() []byte {
	var end uint32
	for i := range w.parts {
		w.parts[i].start = end
		end += w.parts[i].length
	}
	if len(w.runs) == len(w.parts) {
		return w.batch
	}
	w.sorted = slices.Grow(w.sorted[:0], len(w.batch))[:len(w.batch)]
	for i := range w.parts {
		w.parts[i].length = 0
	}
	var start uint32
	for _, r := range w.runs {
		p := &w.parts[r.part]
		p.length += uint32(copy(w.sorted[p.start+p.length:], w.batch[start:r.end]))
		start = r.end
	}
	return w.sorted
}
