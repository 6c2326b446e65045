package check

import (
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/retrace-mpi/retrace/tracing"
)

// A draft is a trace at one stage of its repair. It is immutable: a repair
// makes the next draft, which shares with it all that is unchanged.
type draft struct {
	trace *tracing.Trace
	tracing.Contents
}

func newDraft(t *tracing.Trace) *draft { return &draft{t, t.Contents()} }

func draftOf(contents tracing.Contents) *draft {
	t, err := tracing.New(contents)
	if err != nil {
		panic(err) // repairs change ranks, tags and marks, and make counts smaller, none of which New can refuse
	}
	return newDraft(t)
}

// A place is one step of one rank.
type place struct {
	rank  tracing.Rank
	index int32
}

func (d *draft) ranks() tracing.Rank { return tracing.Rank(len(d.Programs)) }

func (d *draft) position(p place) tracing.Position { return d.trace.Position(p.rank, int(p.index)) }

func (d *draft) last(r tracing.Rank) place { return place{r, int32(len(d.Programs[r].Steps) - 1)} }

func (d *draft) at(p place) tracing.Action { return d.trace.Action(d.Programs[p.rank].Steps[p.index]) }

// actionsOf yields the actions of a rank, but for its computations. Each lasts until the next.
func (d *draft) actionsOf(r tracing.Rank) iter.Seq2[place, *tracing.Action] {
	return func(yield func(place, *tracing.Action) bool) {
		var a tracing.Action
		for i, s := range d.Programs[r].Steps {
			if id, ok := s.Action(); ok {
				a = d.Actions[id]
				s.AddOffsets(&a)
				if !yield(place{r, int32(i)}, &a) {
					return
				}
			}
		}
	}
}

// anyAction reports whether some shared action matches. It reads no step, and so sees no count or tag whole.
func (d *draft) anyAction(matches func(*tracing.Action) bool) bool {
	for id := range d.Actions {
		if matches(&d.Actions[id]) {
			return true
		}
	}
	return false
}

// find returns the first step whose action matches, and the number of such
// steps.
func (d *draft) find(matches func(*tracing.Action) bool) (first place, count int) {
	for r := range d.ranks() {
		for at, a := range d.actionsOf(r) {
			if !matches(a) {
				continue
			}
			if count == 0 {
				first = at
			}
			count++
		}
	}
	return first, count
}

// edited returns a draft in which every shared action has been through change.
func (d *draft) edited(change func(*tracing.Action)) *draft {
	contents := d.Contents
	contents.Actions = slices.Clone(d.Actions)
	for id := range contents.Actions {
		change(&contents.Actions[id])
	}
	return draftOf(contents)
}

// A patch changes the action of one step.
type patch struct {
	place
	change func(*tracing.Action)
}

// patched returns a draft in which each patched step has a changed copy of its action.
func (d *draft) patched(patches []patch) *draft {
	if len(patches) == 0 {
		return d
	}
	next := d.Contents
	next.Actions, next.Programs = slices.Clone(d.Actions), slices.Clone(d.Programs)
	copies := map[tracing.Action]tracing.ActionID{}
	var changed tracing.Action
	for _, p := range patches {
		program := &next.Programs[p.rank]
		if &program.Steps[0] == &d.Programs[p.rank].Steps[0] {
			program.Steps = slices.Clone(program.Steps)
		}
		step := &program.Steps[p.index]
		id, _ := step.Action()
		changed = step.Complete(next.Actions[id])
		p.change(&changed)
		shared := tracing.SharingStep(&changed, step.Line())
		id, known := copies[changed]
		if !known {
			id = tracing.ActionID(len(next.Actions))
			copies[changed] = id
			next.Actions = append(next.Actions, changed)
		}
		*step = shared.WithAction(id)
	}
	return draftOf(next)
}

// without returns a draft that lacks some steps.
func (d *draft) without(removed map[place]bool) *draft {
	if len(removed) == 0 {
		return d
	}
	contents := d.Contents
	contents.Programs = make([]tracing.Program, len(d.Programs))
	for r, program := range d.Programs {
		kept := program
		kept.Steps, kept.Calls = nil, nil
		for i, step := range program.Steps {
			if removed[place{tracing.Rank(r), int32(i)}] {
				continue
			}
			kept.Steps = append(kept.Steps, step)
			if program.Calls != nil {
				kept.Calls = append(kept.Calls, program.Calls[i])
			}
		}
		contents.Programs[r] = kept
	}
	return draftOf(contents)
}

// inParts splits the ranks among the cores, and returns the results in the order of the ranks.
func inParts[T any](d *draft, work func(from, to tracing.Rank) T) []T {
	const stepsPerPart = 1 << 18 // fewer are done before another core has woken up
	ranks := len(d.Programs)
	results := make([]T, max(1, min(runtime.GOMAXPROCS(0), ranks, d.trace.Len()/stepsPerPart)))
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
