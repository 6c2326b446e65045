package otf2

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A merger joins the programs in the order of the ranks, so that the result does not depend on who read what.
type merger struct {
	*archive
	contents tracing.Contents
	ids      map[sharedAction]tracing.ActionID
	sizer    sizer
	// defined has the communicators by the ids in the programs' actions, and numbers those in use by their place in contents.
	defined map[tracing.CommID]*comm
	numbers map[commInstance]tracing.CommID
	// memberBudget bounds their members: communicators can share a group, so a
	// few bytes could ask for a table of all ranks again and again.
	memberBudget int64
}

// A commInstance is a communicator. Each rank owns an MPI_COMM_SELF; the others have no owner.
type commInstance struct {
	id    tracing.CommID
	owner tracing.Rank
}

// listBudget is the counts that the lists of all-to-alls may hold, beyond one for each byte of the archive.
const listBudget = 1 << 23

func (a *archive) newMerger() *merger {
	m := &merger{
		archive: a, ids: map[sharedAction]tracing.ActionID{}, defined: map[tracing.CommID]*comm{},
		contents: tracing.Contents{
			Path: a.path, Files: []string{a.path, a.definitionsPath()}, Comms: []tracing.Comm{{Name: worldName}}, Hosts: a.hosts, Exact: true,
			Library: a.ownLibrary(), Regions: a.regionNames, Sites: a.sites,
		},
		sizer:        sizer{recorder: a.recorder, budget: listBudget + a.size.Load(), lists: map[string]*tracing.Extra{}},
		numbers:      map[commInstance]tracing.CommID{{tracing.World, tracing.NoRank}: tracing.World},
		memberBudget: 1<<16 + a.size.Load(),
	}
	for _, c := range a.comms {
		m.defined[c.id] = c
	}
	return m
}

func (a *archive) merge(programs []program) (*tracing.Trace, []tracing.Finding, error) {
	ranks := programs[:a.ranks]
	if err := a.checkLocalFiles(ranks); err != nil {
		return nil, nil, err
	}
	m := a.newMerger()
	for rank := range ranks {
		if err := m.renumber(&ranks[rank], tracing.Rank(rank)); err != nil {
			return nil, nil, err
		}
	}
	if err := m.addCollectives(ranks); err != nil {
		return nil, nil, err
	}
	m.addPrograms(programs)
	trace, err := tracing.New(m.contents)
	if err != nil {
		return nil, nil, err
	}
	findings, err := a.findings(programs)
	if err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(ranks, func(p program) bool { return p.called }) {
		return nil, nil, refusal("no-mpi", tracing.Position{File: a.path}, "the ranks' master threads make no MPI call",
			"record with MPI measurement on; with Score-P, check SCOREP_MPI_ENABLE_GROUPS")
	}
	return trace, findings, nil
}

// renumber moves the actions of a rank among those of the trace.
func (m *merger) renumber(p *program, rank tracing.Rank) error {
	const unused = math.MaxUint32 // as the action of a cancelled send stays
	global := slices.Repeat([]tracing.ActionID{unused}, len(p.actions))
	for i, step := range p.steps {
		own, ok := step.Action()
		if !ok {
			continue
		}
		if global[own] == unused {
			shared := p.actions[own]
			comm, err := m.number(m.defined[shared.action.Comm], rank)
			if err != nil {
				return err
			}
			shared.action.Comm = comm
			global[own] = m.intern(shared)
		}
		p.steps[i] = step.WithAction(global[own])
	}
	p.actions = nil
	return nil
}

func (m *merger) intern(shared sharedAction) tracing.ActionID {
	id, ok := m.ids[shared]
	if !ok {
		id = tracing.ActionID(len(m.contents.Actions))
		m.ids[shared] = id
		m.contents.Actions = append(m.contents.Actions, shared.expand())
	}
	return id
}

// number returns the id in the trace of a communicator that a rank uses. It is World for nil.
func (m *merger) number(c *comm, rank tracing.Rank) (tracing.CommID, error) {
	if c == nil || c.id == tracing.World {
		return tracing.World, nil
	}
	key := commInstance{c.id, tracing.NoRank}
	if c.Type == wire.CommSelf {
		key.owner = rank
	}
	if id, ok := m.numbers[key]; ok {
		return id, nil
	}
	members := c.world
	if c.Type == wire.CommSelf {
		members = []tracing.Rank{rank}
	}
	m.memberBudget -= int64(len(members))
	if m.memberBudget < 0 {
		return 0, refusal("unsupported-archive", tracing.Position{File: m.definitionsPath()},
			fmt.Sprintf("the %d and more communicators in use have more members than the archive has bytes", len(m.numbers)),
			"record the calls that create them too, or use fewer")
	}
	m.numbers[key] = tracing.CommID(len(m.contents.Comms))
	m.contents.Comms = append(m.contents.Comms, tracing.Comm{Name: c.name, Members: members})
	return m.numbers[key], nil
}

func (m *merger) addPrograms(programs []program) {
	c := &m.contents
	start, end := uint64(math.MaxUint64), uint64(0)
	for i := range programs {
		p := &programs[i]
		if i < m.ranks {
			p.dropUnfilled()
			c.Programs = append(c.Programs, tracing.Program{File: int32(len(c.Files)), Steps: p.steps, Calls: p.calls})
		}
		c.Files = append(c.Files, p.file)
		if p.localFile != "" {
			c.Files = append(c.Files, p.localFile)
		}
		if len(p.steps) > 0 {
			start, end = min(start, p.start), max(end, p.end)
		}
	}
	if exact, err := strconv.ParseUint(m.anchor.Properties[wire.EndProperty], 10, 64); err == nil {
		end = exact
	}
	if end > start {
		c.Measured = m.seconds(end - start)
	}
	for rank := range c.Programs {
		if p := &programs[rank]; len(p.steps) > 0 {
			c.Programs[rank].Start = min(m.seconds(p.start-start), c.Measured)
			c.Programs[rank].End = min(m.seconds(p.end-start), c.Measured)
		}
	}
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
