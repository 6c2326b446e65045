package otf2

import (
	"encoding/binary"

	"github.com/retrace-mpi/retrace/tracing"
)

// A program is what one location yields. Its steps refer to its own actions.
type program struct {
	file      string
	localFile string // empty if there is none
	steps     []tracing.Step
	calls     []tracing.Call // one for each step
	actions   []sharedAction
	parts     []part
	tallies   tallies
	census    census
	// called is set if it makes any call of MPI.
	called bool
	// start and end are the ticks between which the steps took place.
	start, end uint64
}

// noStep holds the place of an action that is described later. If it is still there at the end, it is removed.
var noStep tracing.Step

// A sharedAction is an action in a form that can be compared.
type sharedAction struct {
	action  tracing.Action
	handles string // four bytes each
}

// actionStep returns the step of an action at an event. Steps that differ only in size or tag share their action.
func (r *rankReader) actionStep(a tracing.Action, handles []tracing.Handle, event uint32) tracing.Step {
	step := tracing.SharingStep(&a, event)
	key := sharedAction{action: a}
	if handles != nil {
		packed := make([]byte, 0, 4*len(handles))
		for _, handle := range handles {
			packed = binary.LittleEndian.AppendUint32(packed, uint32(handle))
		}
		key.handles = string(packed)
	}
	id, ok := r.ids[key]
	if !ok {
		id = tracing.ActionID(len(r.actions))
		r.ids[key] = id
		r.actions = append(r.actions, key)
	}
	return step.WithAction(id)
}

func (s *sharedAction) expand() tracing.Action {
	a := s.action
	if s.handles != "" {
		a.Extra = &tracing.Extra{Handles: make([]tracing.Handle, len(s.handles)/4)}
		for i := range a.Extra.Handles {
			a.Extra.Handles[i] = tracing.Handle(binary.LittleEndian.Uint32([]byte(s.handles[4*i : 4*i+4])))
		}
	}
	return a
}

// dropUnfilled removes the steps that were never described.
func (p *program) dropUnfilled() {
	kept := 0
	for i, step := range p.steps {
		if step != noStep {
			p.steps[kept], p.calls[kept] = step, p.calls[i]
			kept++
		}
	}
	p.steps, p.calls = p.steps[:kept], p.calls[:kept]
}
