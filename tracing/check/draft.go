package check

import (
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
)

// A draft is a trace under repair. It shares with the original all that is unchanged.
type draft struct {
	original *tracing.Trace
	tracing.Contents
	ownActions, ownPrograms bool
}

func newDraft(t *tracing.Trace) *draft { return &draft{original: t, Contents: t.Contents()} }

func (d *draft) ranks() tracing.Rank { return tracing.Rank(len(d.Programs)) }

func (d *draft) position(p place) tracing.Position { return d.original.Position(p.rank, int(p.index)) }

// at returns the action of a step that is not a computation.
func (d *draft) at(p place) *tracing.Action {
	id, _ := d.Programs[p.rank].Steps[p.index].Action()
	return &d.Actions[id]
}

// actionsOf yields the actions of a rank, but for its computations.
func (d *draft) actionsOf(r tracing.Rank) iter.Seq2[place, *tracing.Action] {
	return func(yield func(place, *tracing.Action) bool) {
		for i, s := range d.Programs[r].Steps {
			if id, ok := s.Action(); ok && !yield(place{r, int32(i)}, &d.Actions[id]) {
				return
			}
		}
	}
}

// find returns the first step whose action matches, and the number of such
// steps. It reads no step unless some shared action matches.
func (d *draft) find(matches func(*tracing.Action) bool) (first place, count int) {
	var matching []bool
	for id := range d.Actions {
		if matches(&d.Actions[id]) {
			if matching == nil {
				matching = make([]bool, len(d.Actions))
			}
			matching[id] = true
		}
	}
	if matching == nil {
		return first, 0
	}
	for r := range d.ranks() {
		for i, s := range d.Programs[r].Steps {
			if id, ok := s.Action(); ok && matching[id] {
				if count++; count == 1 {
					first = place{r, int32(i)}
				}
			}
		}
	}
	return first, count
}

// editActions makes the shared actions the draft's own, to be changed for all their steps.
func (d *draft) editActions() {
	if !d.ownActions {
		d.Actions, d.ownActions = slices.Clone(d.Actions), true
	}
}

// A patch changes one field of the action of one step.
type patch struct {
	place
	change
}

type change struct {
	field field
	value int32
}

type field uint8

const (
	sparedField field = iota
	sourceField
	tagField
	recvTagField
)

func (c change) applyTo(a *tracing.Action) {
	switch c.field {
	case sparedField:
		a.Spared = true
	case sourceField:
		a.Src = tracing.Rank(c.value)
	case tagField:
		a.Tag = tracing.Tag(c.value)
	case recvTagField:
		a.RecvTag = tracing.Tag(c.value)
	}
}

// apply points each patched step at a changed copy of its action.
func (d *draft) apply(patches []patch) {
	if len(patches) == 0 {
		return
	}
	d.editActions()
	if !d.ownPrograms {
		d.Programs, d.ownPrograms = slices.Clone(d.Programs), true
	}
	type origin struct {
		id tracing.ActionID
		change
	}
	copies := map[origin]tracing.ActionID{}
	for _, p := range patches {
		program := &d.Programs[p.rank]
		if &program.Steps[0] == &d.original.Steps(p.rank)[0] {
			program.Steps = slices.Clone(program.Steps)
		}
		step := &program.Steps[p.index]
		id, _ := step.Action()
		changed, known := copies[origin{id, p.change}]
		if !known {
			changed = tracing.ActionID(len(d.Actions))
			copies[origin{id, p.change}] = changed
			d.Actions = append(d.Actions, d.Actions[id])
			p.applyTo(&d.Actions[changed])
		}
		*step = tracing.ActionStep(changed, step.Line())
	}
}

func (d *draft) finish() *tracing.Trace {
	if !d.ownActions {
		return d.original
	}
	t, err := tracing.New(d.Contents)
	if err != nil {
		panic(err) // repairs touch only ranks, tags and marks, on which New has no view
	}
	return t
}

// inParts splits the ranks among the cores, and returns the results in the order of the ranks.
func inParts[T any](d *draft, work func(from, to tracing.Rank) T) []T {
	const stepsPerPart = 1 << 18 // fewer are done before another core has woken up
	ranks := len(d.Programs)
	results := make([]T, max(1, min(runtime.GOMAXPROCS(0), ranks, d.original.Len()/stepsPerPart)))
	run := func(part int) {
		results[part] = work(tracing.Rank(ranks*part/len(results)), tracing.Rank(ranks*(part+1)/len(results)))
	}
	var group sync.WaitGroup
	for part := 1; part < len(results); part++ {
		group.Go(func() { run(part) })
	}
	run(0)
	group.Wait()
	return results
}
