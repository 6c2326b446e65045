package tracing

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Builder makes a trace of any length in bounded memory. Each goroutine takes a [Writer]
// from it and appends actions to streams, which [Builder.Build] then makes into a trace.
// It is safe for concurrent use.
type Builder struct {
	store *store
	// tableRoom is how many bytes the shared actions may still take.
	tableRoom atomic.Int64

	mutex   sync.Mutex
	actions []Action
	// reserved counts the ids beyond actions that Reserve has given.
	reserved int
	// ids is keyed by the bytes of appendAction.
	ids     map[string]ActionID
	writers []*Writer
}

// NewBuilder returns a builder without any action.
func NewBuilder() *Builder {
	b := &Builder{store: new(store), ids: map[string]ActionID{}}
	b.tableRoom.Store(room.table)
	return b
}

// NewWriter returns a writer for one more goroutine.
func (b *Builder) NewWriter() *Writer {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	w := &Writer{builder: b, nextLine: noLine, ids: map[string]ActionID{}}
	b.writers = append(b.writers, w)
	return w
}

// Err returns the failure of the temporary file, if any, so that a reader can stop early.
func (b *Builder) Err() error { return b.store.failure() }

// Build makes a trace whose programs have streams of b, once all writers have stopped. It sets c.Actions.
func (b *Builder) Build(c Contents) (*Trace, error) {
	for _, w := range b.writers {
		w.Flush()
	}
	if err := b.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	c.Actions = b.SharedActions()
	return New(c)
}

// Reserve serves a reader that knows two lines to be alike before it knows what they mean. It returns an id
// for [Writer.AppendShared], unless the table is full. The size is that of the action's lists, in bytes.
func (b *Builder) Reserve(size int) (id ActionID, ok bool) {
	if !b.takeRoom(size) {
		return 0, false
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if id = ActionID(len(b.actions) + b.reserved); id == maxSharedActions {
		return 0, false
	}
	b.reserved++
	return id, true
}

func (b *Builder) takeRoom(size int) bool {
	needed := int64(sharedActionSize + size)
	if b.tableRoom.Load() < needed {
		return false
	}
	b.tableRoom.Add(-needed)
	return true
}

// SharedActions returns the table, in which the reader then sets each action that it has reserved.
func (b *Builder) SharedActions() []Action {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.extend()
	return b.actions
}

func (b *Builder) extend() {
	b.actions = append(b.actions, make([]Action, b.reserved)...)
	b.reserved = 0
}

// Cursor returns a cursor on a stream that is flushed, for a reader that goes over it again before it builds the trace.
func (b *Builder) Cursor(s *Stream) Cursor {
	return Cursor{index: -1, stream: s, table: &table{actions: b.SharedActions(), readSize: room.readSize(1)}}
}

// share returns the id of the action that appendAction has made key of, unless it has none and the table is full.
func (b *Builder) share(key []byte) (id ActionID, ok bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if id, known := b.ids[string(key)]; known {
		return id, true
	}
	b.extend()
	// A count of one byte in the key takes eight in a list.
	if len(b.actions) == maxSharedActions || !b.takeRoom(10*len(key)) {
		return 0, false
	}
	id = ActionID(len(b.actions))
	b.actions = append(b.actions, readAction(key))
	b.ids[string(key)] = id
	return id, true
}

// An Editor changes the actions of one rank, in order, and drops those for which it returns false.
// It may give an action another Extra, but must not change the one that it has.
type Editor func(index int, a *Action) (keep bool)

// Rewrite returns a trace like t whose actions have been through editors, and keep their lines and calls.
// A rank whose editor is nil stays as it is, at no cost.
// Several ranks are edited at once, on all cores.
func (t *Trace) Rewrite(editorOf func(Rank) Editor) (*Trace, error) {
	b := NewBuilder()
	b.actions = slices.Clip(t.contents.Actions)
	c := t.contents
	c.Programs = slices.Clone(c.Programs)
	var taken atomic.Int32
	var cores sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), t.Ranks()) {
		w := b.NewWriter()
		cores.Go(func() {
			for r := Rank(taken.Add(1) - 1); int(r) < t.Ranks() && b.Err() == nil; r = Rank(taken.Add(1) - 1) {
				if edit := editorOf(r); edit != nil && t.Length(r) > 0 {
					c.Programs[r].Stream = w.rewrite(t.Cursor(r), edit)
				}
			}
		})
	}
	cores.Wait()
	if err := t.Err(); err != nil {
		return nil, err
	}
	return b.Build(c)
}

// rewrite returns a new stream with the edited actions of c, whose shared actions the builder has.
func (w *Writer) rewrite(c Cursor, edit Editor) *Stream {
	s := new(Stream)
	w.Select(s)
	var edited Action
	for c.Next() {
		original := c.Action()
		edited = original
		if !edit(c.Index(), &edited) {
			continue
		}
		if id, shared := c.Shared(); shared && edited == original {
			w.AppendShared(id, c.Offsets(), c.Line(), c.Call())
		} else {
			w.Append(&edited, c.Line(), c.Call())
		}
	}
	return s
}

// FromActions makes a trace with one list of actions for each rank.
// An action's line is its place in the lists taken one after the other.
func FromActions(name string, ranks [][]Action, comms ...Comm) (*Trace, error) {
	c := Contents{Path: name, Files: []string{name}, Programs: make([]Program, len(ranks))}
	if len(comms) > 0 {
		c.Comms = slices.Concat([]Comm{{Name: "MPI_COMM_WORLD"}}, comms)
	}
	b := NewBuilder()
	w := b.NewWriter()
	line := 0
	for r, actions := range ranks {
		s := new(Stream)
		c.Programs[r].Stream = s
		w.Select(s)
		for i := range actions {
			line++
			w.Append(&actions[i], line, Call{})
		}
	}
	return b.Build(c)
}
