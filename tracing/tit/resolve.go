package tit

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A resolver gives shapes their meaning. Most mean the same wherever they
// stand. For the others it walks the programs, and gives each use the action of its context.
type resolver struct {
	*reader
	context syntax.Context
	actions []tracing.Action
	// traits and origins are indexed by the id of a shape.
	traits  []trait
	origins []origin
	// variants holds what a shape has turned out to mean in a context.
	variants map[variantKey]variant
	// whole is false if ranks are missing, so that the length of a list proves nothing.
	whole bool
	// nulls holds the inboxes whose vague sources are MPI_PROC_NULL.
	nulls map[inbox]bool
}

// A trait is a reason to look at each use of a shape.
type trait uint8

const (
	faulty      trait = 1 << iota
	setsDoubles       // an init with a field
	persistent        // a Start, which is a receive on the rank that it names
	short             // a collective that may lack its receive count
	// These alone are no such reason.
	full       // a collective that could, but has all its fields
	collective // any collective
	vague      // a source of -333, which is any source or MPI_PROC_NULL

	contextual = faulty | setsDoubles | persistent | short
)

// An origin says where the text of a shape is.
type origin struct{ scanner, shape int32 }

type variantKey struct {
	id                     tracing.ActionID
	rank                   tracing.Rank
	doubles, omitted, null bool
}

type variant struct {
	id    tracing.ActionID
	fault *syntax.Fault
}

// resolve returns the actions that the steps refer to, and removes the steps of faulty lines.
func (r *reader) resolve(programs []tracing.Program, ranks int, dialect syntax.Dialect) []tracing.Action {
	shapes := r.shapes.Load()
	v := &resolver{
		reader:  r,
		context: syntax.Context{Ranks: ranks, Rank: tracing.NoRank, Dialect: dialect, DerivedSize: r.options.DerivedSize},
		actions: make([]tracing.Action, shapes),
		traits:  make([]trait, shapes),
		whole:   len(programs) == ranks,
	}
	_ = r.onScanners(0, func(s *scanner) error {
		v.parseShapes(&s.table)
		return nil
	})
	var all trait
	for _, t := range v.traits {
		all |= t
	}
	if all&vague != 0 && all&faulty == 0 && v.whole {
		v.nulls = v.nullSources(programs)
	}
	if all&contextual == 0 && len(v.nulls) == 0 {
		return v.actions
	}
	v.variants, v.origins = map[variantKey]variant{}, make([]origin, shapes)
	for i, s := range r.scanners {
		for j, shape := range s.table.shapes {
			v.origins[shape.id] = origin{int32(i), int32(j)}
		}
	}
	var fullKinds []tracing.Kind
	if all&short != 0 && all&full != 0 {
		fullKinds = v.fullCollectives(programs)
	}
	for rank := range programs {
		v.walk(tracing.Rank(rank), &programs[rank], fullKinds)
	}
	return v.actions
}

func (t *shapeTable) line(index int) syntax.Line {
	text := t.textOf(&t.shapes[index])
	return syntax.Split(text[:len(text)-1])
}

func (v *resolver) parseShapes(table *shapeTable) {
	for i, shape := range table.shapes {
		line := table.line(i)
		var t trait
		if line.Parse(&v.actions[shape.id], &v.context) != nil {
			// No step will refer to it, but it must be valid.
			t, v.actions[shape.id] = faulty, tracing.NewAction(tracing.CommSize)
		}
		switch {
		case line.Kind == tracing.Init && line.Fields > 0:
			t |= setsDoubles
		case line.Kind == tracing.Start:
			t |= persistent
		case line.HasVagueSource():
			t |= vague
		case line.Missing() == 1:
			t |= short
		case line.Missing() == 0 && t == 0:
			t |= full
		}
		if line.Kind.IsCollective() {
			t |= collective
		}
		v.traits[shape.id] = t
	}
}

// fullCollectives returns, for the n-th collective of the trace, its kind if a rank writes it in full, or else 0.
func (v *resolver) fullCollectives(programs []tracing.Program) (kinds []tracing.Kind) {
	for _, program := range programs {
		n := 0
		for _, step := range program.Steps {
			id, ok := step.Action()
			if !ok || v.traits[id]&collective == 0 {
				continue
			}
			if n == len(kinds) {
				kinds = append(kinds, 0)
			}
			if v.traits[id]&full != 0 {
				kinds[n] = v.actions[id].Kind
			}
			n++
		}
	}
	return kinds
}

func (v *resolver) walk(rank tracing.Rank, program *tracing.Program, fullKinds []tracing.Kind) {
	kept, doubles, collectives := program.Steps[:0], false, 0
	for _, step := range program.Steps {
		id, ok := step.Action()
		if !ok {
			kept = append(kept, step)
			continue
		}
		t := v.traits[id]
		doubles = doubles || t&setsDoubles != 0
		key := variantKey{id: id, rank: tracing.NoRank, doubles: doubles}
		if t&persistent != 0 {
			key.rank = rank
		}
		if t&short != 0 && collectives < len(fullKinds) {
			key.omitted = fullKinds[collectives] == v.line(id).Kind
		}
		if t&collective != 0 {
			collectives++
		}
		key.null = t&vague != 0 && v.nulls[inbox{rank, v.actions[id].Tag}]
		if key.null && v.actions[id].Kind == tracing.Irecv {
			v.report.add(place{program.File, int(step.Line())}, nullSourceFault)
		}
		meaning := variant{id: id}
		if t&contextual != 0 || doubles || key.null {
			meaning = v.variant(key)
		}
		if meaning.fault == nil {
			kept = append(kept, tracing.ActionStep(meaning.id, step.Line()))
		} else if v.mayLackRanks && meaning.fault.Code == syntax.FieldCount && v.line(id).Kind.IsVector() {
			v.report.add(place{program.File, int(step.Line())}, longListFault)
		} else if v.whole || meaning.fault.Code != syntax.FieldCount {
			v.report.add(place{program.File, int(step.Line())}, meaning.fault)
		}
	}
	program.Steps = slices.Clip(kept)
}

func (v *resolver) line(id tracing.ActionID) syntax.Line {
	from := v.origins[id]
	return v.scanners[from.scanner].table.line(int(from.shape))
}

func (v *resolver) variant(key variantKey) variant {
	meaning, known := v.variants[key]
	if known {
		return meaning
	}
	context, line := v.context, v.line(key.id)
	context.Rank, context.Doubles, context.Omitted, context.NullSource = key.rank, key.doubles, key.omitted, key.null
	var a tracing.Action
	meaning = variant{key.id, line.Parse(&a, &context)}
	if meaning.fault == nil && a != v.actions[key.id] {
		meaning.id = tracing.ActionID(len(v.actions))
		v.actions = append(v.actions, a)
	}
	v.variants[key] = meaning
	return meaning
}
