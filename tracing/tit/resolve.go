package tit

import (
	"iter"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A resolver gives shared actions their meaning. Most mean the same wherever they
// stand. For the others it walks the programs, and gives each use the action of its context.
type resolver struct {
	*reader
	context syntax.Context
	actions []tracing.Action
	// traits is indexed by the ids that the scanners have given.
	traits []syntax.Trait
	// variants holds what an action has turned out to mean in a context.
	variants map[variantKey]variant
	// whole is false if ranks are missing, so that the length of a list proves nothing.
	whole bool
	// mayLackRanks says that the last rank is cut short, and so perhaps those after it cut off.
	mayLackRanks bool
	// nulls holds the inboxes whose vague sources are MPI_PROC_NULL.
	nulls map[simgrid.Inbox]bool
}

// contextual are the reasons to look at each use of an action.
const contextual = syntax.Faulty | syntax.SetsDoubles | syntax.Persistent | syntax.Short

type variantKey struct {
	id                     tracing.ActionID
	rank                   tracing.Rank
	doubles, omitted, null bool
}

type variant struct {
	id    tracing.ActionID
	fault *syntax.Fault
}

// resolve fills in the actions that the steps refer to, and removes the steps of faulty lines.
func (r *reader) resolve(c *tracing.Contents, dialect syntax.Dialect, ranks int) {
	v := &resolver{reader: r, whole: len(c.Programs) == ranks, variants: map[variantKey]variant{}}
	v.context = syntax.Context{Ranks: ranks, Rank: tracing.NoRank, Dialect: dialect, DerivedSize: r.options.DerivedSize,
		Scope: syntax.NewScope(c.Comms, c.Regions)}
	v.actions, v.traits = r.lexicon.Parse(&v.context)
	var all syntax.Trait
	for _, t := range v.traits {
		all |= t
	}
	if all&syntax.Vague != 0 && all&syntax.Faulty == 0 && v.whole && !c.Exact {
		v.nulls = simgrid.NullSources(ranks, v.lines(c.Programs))
	}
	v.mayLackRanks = all&syntax.Faulty != 0 && len(c.Programs) > 0 && isCut(c.Programs[len(c.Programs)-1], v.actions)
	var fullKinds []tracing.Kind
	if all&syntax.Short != 0 && all&syntax.Full != 0 && !c.Exact {
		fullKinds = v.fullCollectives(c.Programs)
	}
	if all&contextual != 0 || len(v.nulls) > 0 {
		for rank := range c.Programs {
			v.walk(tracing.Rank(rank), &c.Programs[rank], fullKinds)
		}
	}
	c.Actions = v.actions
}

// lines yields each action that is no computation, as it is before its context is known.
func (v *resolver) lines(programs []tracing.Program) iter.Seq[simgrid.Line] {
	return func(yield func(simgrid.Line) bool) {
		var a tracing.Action
		for rank, program := range programs {
			for _, step := range program.Steps {
				id, shared := step.Action()
				if !shared {
					continue
				}
				a = step.Complete(v.actions[id])
				if !yield(simgrid.Line{Rank: tracing.Rank(rank), Action: &a, Vague: v.traits[id]&syntax.Vague != 0}) {
					return
				}
			}
		}
	}
}

// fullCollectives returns, for the n-th collective of the trace, its kind if a rank writes it in full, or else 0.
func (v *resolver) fullCollectives(programs []tracing.Program) (kinds []tracing.Kind) {
	for _, program := range programs {
		n := 0
		for _, step := range program.Steps {
			id, ok := step.Action()
			if !ok || v.traits[id]&syntax.Collective == 0 {
				continue
			}
			if n == len(kinds) {
				kinds = append(kinds, 0)
			}
			if v.traits[id]&syntax.Full != 0 {
				kinds[n] = v.actions[id].Kind
			}
			n++
		}
	}
	return kinds
}

// A walker is where a rank has got to in its lines.
type walker struct {
	rank    tracing.Rank
	file    int32
	doubles bool
	// fullKinds is what is left of those of fullCollectives.
	fullKinds []tracing.Kind
}

func (v *resolver) walk(rank tracing.Rank, program *tracing.Program, fullKinds []tracing.Kind) {
	w := walker{rank: rank, file: program.File, fullKinds: fullKinds}
	kept := 0
	for i, step := range program.Steps {
		if _, shared := step.Action(); shared {
			meaning := v.meaning(&w, step)
			if meaning.fault != nil {
				v.reportFault(placeOf(w.file, step), meaning)
				continue
			}
			step = step.WithAction(meaning.id)
		}
		program.Steps[kept] = step
		if program.Calls != nil {
			program.Calls[kept] = program.Calls[i]
		}
		kept++
	}
	program.Steps = slices.Clip(program.Steps[:kept])
	program.Calls = slices.Clip(program.Calls[:min(kept, len(program.Calls))])
}

func (v *resolver) reportFault(at syntax.Place, meaning variant) {
	switch miscounted := meaning.fault.Code == syntax.FieldCount; {
	case miscounted && v.mayLackRanks && v.actions[meaning.id].Kind.IsVector():
		v.report.add(at, longListFault)
	case !miscounted || v.whole:
		v.report.add(at, meaning.fault)
	}
}

// meaning returns what the action of a step is where it stands.
func (v *resolver) meaning(w *walker, step tracing.Step) variant {
	id, _ := step.Action()
	t, a := v.traits[id], &v.actions[id]
	w.doubles = w.doubles || t&syntax.SetsDoubles != 0
	key := variantKey{id: id, rank: tracing.NoRank, doubles: w.doubles}
	if t&syntax.Persistent != 0 {
		key.rank = w.rank
	}
	if t&syntax.Collective != 0 && len(w.fullKinds) > 0 {
		key.omitted = t&syntax.Short != 0 && w.fullKinds[0] == a.Kind
		w.fullKinds = w.fullKinds[1:]
	}
	key.null = t&syntax.Vague != 0 && v.nulls[simgrid.Inbox{Rank: w.rank, Tag: step.Complete(*a).Tag}]
	if key.null && a.Kind == tracing.Irecv {
		v.report.add(placeOf(w.file, step), simgrid.NullSourceFault)
	}
	if t&contextual == 0 && !w.doubles && !key.null {
		return variant{id: id}
	}
	return v.variant(key)
}

func (v *resolver) variant(key variantKey) variant {
	meaning, known := v.variants[key]
	if known {
		return meaning
	}
	context := v.context
	context.Rank, context.Doubles = key.rank, key.doubles
	context.Omitted, context.NullSource = key.omitted, key.null
	a, fault := v.lexicon.ParseAgain(key.id, &context)
	meaning = variant{key.id, fault}
	if fault == nil && a != v.actions[key.id] {
		meaning.id = tracing.ActionID(len(v.actions))
		v.actions = append(v.actions, a)
	}
	v.variants[key] = meaning
	return meaning
}
