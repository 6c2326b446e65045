package otf2

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A numbering gives ids from 0 to things as they are first met.
type numbering[K comparable] struct {
	keys []K
	ids  map[K]wire.Ref
}

func (n *numbering[K]) of(key K) wire.Ref {
	id, known := n.ids[key]
	if !known {
		if n.ids == nil {
			n.ids = map[K]wire.Ref{}
		}
		id = wire.Ref(len(n.keys))
		n.ids[key] = id
		n.keys = append(n.keys, key)
	}
	return id
}

// A burst is the transfers without a request that a rank has under way to one target. One record completes them all.
type burst struct {
	id uint64
	// hasLeft says that they are complete at the origin.
	hasLeft bool
}

const syncsAll = wire.SyncsProcesses | wire.SyncsMemory

// beginWindowCall writes the events at the start of a call on a window.
func (w *Writer) beginWindowCall(l *location, j *job) {
	a := &l.action
	e := wire.Event{Ref: w.windows.of(j.comm(a.Comm)), Peer: targetOf(a)}
	switch kind := a.Kind; {
	case a.Dst == tracing.ProcNull:
	case kind.IsOneSided():
		w.beginTransfer(l, &e)
	case kind.IsCollective():
		w.emit(l, &wire.Event{Type: wire.WinCollectiveBegin})
	case kind == tracing.WinLock || kind == tracing.WinLockAll:
		e.Type = wire.RequestLock
		e.Mode = wire.SharedLock
		if a.Exclusive {
			e.Mode = wire.ExclusiveLock
		}
		w.attachNoCheck(a)
		w.emit(l, &e)
	}
}

func targetOf(a *tracing.Action) uint32 {
	if a.Dst == tracing.NoRank {
		return wire.AllTargets
	}
	return uint32(a.Dst)
}

func (w *Writer) attachNoCheck(a *tracing.Action) {
	if a.NoCheck {
		w.attach(wire.NoCheckAttribute, 1)
	}
}

func (w *Writer) beginTransfer(l *location, e *wire.Event) {
	a := &l.action
	e.Type, e.Mode = wire.TransferOf(a.Kind)
	e.Bytes = uint64(a.SendBytes())
	e.Received = uint64(max(a.RecvBytes(), 0))
	e.Request = requestID(l.index)
	if a.Kind.IsNonBlocking() {
		l.await(new(*a))
	} else {
		e.Request = l.window(e.Ref).join(a.Dst, e.Request)
	}
	w.emit(l, e)
}

// A window is what one rank has under way on one.
type window struct {
	bursts map[tracing.Rank]burst
	// accessed and exposed are the groups of its latest WinStart and WinPost.
	accessed, exposed wire.Ref
}

func (l *location) window(id wire.Ref) *window {
	if l.windows[id] == nil {
		if l.windows == nil {
			l.windows = map[wire.Ref]*window{}
		}
		l.windows[id] = &window{bursts: map[tracing.Rank]burst{}}
	}
	return l.windows[id]
}

// join returns the id of the burst to a target, and starts one with the given id if there is none.
func (win *window) join(target tracing.Rank, id uint64) uint64 {
	if b, ok := win.bursts[target]; ok && !b.hasLeft {
		return b.id
	}
	win.bursts[target] = burst{id: id}
	return id
}

// endWindowCall writes the events at the end of a call on a window.
func (w *Writer) endWindowCall(l *location, j *job) {
	a := &l.action
	if a.Dst == tracing.ProcNull || a.Kind.IsOneSided() {
		return
	}
	id := w.windows.of(j.comm(a.Comm))
	win, e := l.window(id), wire.Event{Ref: id, Peer: targetOf(a)}
	switch kind := a.Kind; kind {
	case tracing.WinLock, tracing.WinLockAll:
		return
	case tracing.WinPost, tracing.WinStart:
		e.Type = wire.GroupSync
		e.Group = w.groupOf(j, a)
		if kind == tracing.WinPost {
			win.exposed = e.Group
		} else {
			win.accessed = e.Group
		}
		w.attachNoCheck(a)
	case tracing.WinWait:
		e = wire.Event{Type: wire.GroupSync, Ref: id, Group: win.exposed, Flags: syncsAll}
	case tracing.WinComplete:
		w.endBursts(l, id, false)
		clear(win.bursts)
		e = wire.Event{Type: wire.GroupSync, Ref: id, Group: win.accessed, Flags: syncsAll}
	case tracing.WinUnlock, tracing.WinUnlockAll:
		w.endBursts(l, id, true)
		e.Type = wire.ReleaseLock
	case tracing.WinFlush, tracing.WinFlushAll, tracing.WinFlushLocal, tracing.WinFlushLocalAll:
		w.endBursts(l, id, kind == tracing.WinFlush || kind == tracing.WinFlushAll)
		e.Type = wire.Sync
	default:
		w.endBursts(l, id, true)
		w.markWindow(l, id)
		e = wire.Event{Type: wire.WinCollectiveEnd, Ref: id, Op: wire.OpOf(kind), Flags: syncsAll, Peer: wire.Undefined32}
	}
	w.emit(l, &e)
}

// markWindow writes that the current call makes or frees a window, if it does.
func (w *Writer) markWindow(l *location, id wire.Ref) {
	switch kind := l.action.Kind; {
	case kind.MakesWindow():
		w.emit(l, &wire.Event{Type: wire.WinCreate, Ref: id})
	case kind == tracing.WinFree:
		w.emit(l, &wire.Event{Type: wire.WinDestroy, Ref: id})
		delete(l.windows, id)
	}
}

// endBursts completes the transfers to the target of the current call, or to all: at the origin, and perhaps at the target too.
func (w *Writer) endBursts(l *location, id wire.Ref, atTarget bool) {
	bursts, targets := l.window(id).bursts, []tracing.Rank{l.action.Dst}
	if l.action.Dst == tracing.NoRank {
		targets = slices.Sorted(maps.Keys(bursts))
	}
	for _, target := range targets {
		b, ok := bursts[target]
		if !ok {
			continue
		}
		if !b.hasLeft {
			w.emit(l, &wire.Event{Type: wire.CompleteBlocking, Ref: id, Request: b.id})
			bursts[target] = burst{b.id, true}
		}
		if atTarget {
			w.emit(l, &wire.Event{Type: wire.CompleteRemote, Ref: id, Request: b.id})
			delete(bursts, target)
		}
	}
}

// groupOf returns the group that a WinPost or a WinStart names. Its key is its locations, four bytes each.
func (w *Writer) groupOf(j *job, a *tracing.Action) wire.Ref {
	var key []byte
	if a.Extra != nil {
		for _, r := range a.Extra.Group {
			key = binary.LittleEndian.AppendUint32(key, uint32(j.firstLocation)+uint32(j.trace.WorldRank(a.Comm, r)))
		}
	}
	return w.firstEpochGroup + w.epochGroups.of(string(key))
}

// defineWindows adds the windows in use and the groups of their epochs, after the communicators.
func (w *Writer) defineWindows(d *wire.Definitions) {
	for _, key := range w.epochGroups.keys {
		var members []uint64
		for member := range slices.Chunk([]byte(key), 4) {
			members = append(members, uint64(binary.LittleEndian.Uint32(member)))
		}
		defineGroup(d, members)
	}
	for id, comm := range w.windows.keys {
		d.Windows = append(d.Windows, wire.Window{ID: wire.Ref(id), Comm: comm, Name: d.Comms[comm].Name})
	}
}
