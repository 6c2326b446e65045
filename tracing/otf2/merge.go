package otf2

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A program is what one location yields. Its steps refer to its own actions.
type program struct {
	file      string
	localFile string // empty if there is none
	steps     []tracing.Step
	actions   []sharedAction
	tallies   tallies
	// start and end are the ticks between which the steps took place.
	start, end uint64
}

// A sharedAction is an action in a form that can be compared.
type sharedAction struct {
	action  tracing.Action
	handles string // four bytes each
}

func (r *rankReader) intern(a tracing.Action, handles []tracing.Handle) tracing.ActionID {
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
	return id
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

// merge joins the programs in the order of the ranks, so that the result does not depend on who read what.
func (a *archive) merge(programs []program) (*tracing.Trace, []tracing.Finding, error) {
	c := tracing.Contents{Path: a.path, Files: []string{a.path, a.definitionsPath()}}
	ranks := programs[:a.ranks]
	if err := a.checkLocalFiles(ranks); err != nil {
		return nil, nil, err
	}
	var err error
	if c.Comms, err = a.numberComms(ranks); err != nil {
		return nil, nil, err
	}
	var all tallies
	ids := map[sharedAction]tracing.ActionID{}
	start, end := uint64(math.MaxUint64), uint64(0)
	for i := range programs {
		p := &programs[i]
		if i < a.ranks {
			p.renumber(&c, ids)
			c.Programs = append(c.Programs, tracing.Program{File: int32(len(c.Files)), Steps: p.steps})
		}
		c.Files = append(c.Files, p.file)
		if p.localFile != "" {
			c.Files = append(c.Files, p.localFile)
		}
		for _, t := range p.tallies {
			all.add(t)
		}
		if len(p.steps) > 0 {
			start, end = min(start, p.start), max(end, p.end)
		}
	}
	if end > start {
		c.Measured = float64(end-start) / a.resolution
	}
	trace, err := tracing.New(c)
	if err != nil {
		return nil, nil, err
	}
	if trace.Len() == 0 {
		return nil, nil, refusal("no-mpi", tracing.Position{File: a.path}, "the ranks' master threads make no MPI call that can be replayed",
			"record with MPI measurement on; with Score-P, check SCOREP_MPI_ENABLE_GROUPS")
	}
	return trace, all.findings(), nil
}

// renumber moves the actions of p among those of c.
func (p *program) renumber(c *tracing.Contents, ids map[sharedAction]tracing.ActionID) {
	const unused = math.MaxUint32 // as the action of a cancelled send stays
	global := slices.Repeat([]tracing.ActionID{unused}, len(p.actions))
	for i, step := range p.steps {
		own, ok := step.Action()
		if !ok {
			continue
		}
		if global[own] == unused {
			key := &p.actions[own]
			if global[own], ok = ids[*key]; !ok {
				global[own] = tracing.ActionID(len(c.Actions))
				ids[*key] = global[own]
				c.Actions = append(c.Actions, key.expand())
			}
		}
		p.steps[i] = tracing.ActionStep(global[own], step.Line())
	}
	p.actions = nil
}

// checkLocalFiles lets an archive go without local definitions, but not lose
// some of them: references would then mean something else, unnoticed.
func (a *archive) checkLocalFiles(ranks []program) error {
	lacking := slices.IndexFunc(ranks, func(p program) bool { return p.localFile == "" })
	if lacking < 0 || !slices.ContainsFunc(ranks, func(p program) bool { return p.localFile != "" }) {
		return nil
	}
	return fileError(tracing.Position{File: a.locationPath(&a.locations[lacking], ".def")}, fs.ErrNotExist)
}

// numberComms lists the communicators in use, in the order in which the ranks
// meet them, and puts their numbers into the actions. Each rank has an MPI_COMM_SELF of its own.
func (a *archive) numberComms(ranks []program) ([]tracing.Comm, error) {
	type instance struct {
		id    tracing.CommID
		owner tracing.Rank
	}
	defined := make(map[tracing.CommID]*comm, len(a.comms))
	for _, c := range a.comms {
		defined[c.id] = c
	}
	numbers := map[instance]tracing.CommID{{tracing.World, tracing.NoRank}: tracing.World}
	comms := []tracing.Comm{{Name: worldName}}
	// Communicators can share a group, so a few bytes could ask for a table of all ranks again and again.
	budget := 1<<16 + a.size.Load()
	for rank := range ranks {
		for i := range ranks[rank].actions {
			action := &ranks[rank].actions[i].action
			if action.Comm == tracing.World {
				continue
			}
			c := defined[action.Comm]
			key, members := instance{c.id, tracing.NoRank}, c.world
			if c.kind == wire.CommSelf {
				key.owner = tracing.Rank(rank)
				members = []tracing.Rank{key.owner}
			}
			if _, ok := numbers[key]; !ok {
				if budget -= int64(len(members)); budget < 0 {
					return nil, refusal("unsupported-archive", tracing.Position{File: a.definitionsPath()},
						fmt.Sprintf("the %d and more communicators in use have more members than the archive has bytes", len(comms)),
						"record the calls that create them too, or use fewer")
				}
				numbers[key] = tracing.CommID(len(comms))
				comms = append(comms, tracing.Comm{Name: c.name, Members: members})
			}
			action.Comm = numbers[key]
		}
	}
	return comms, nil
}
