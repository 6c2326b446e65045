package otf2

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A merger makes the trace of the programs, so that the result does not depend on who read what.
type merger struct {
	*archive
	contents tracing.Contents
	sizer    sizer
	// numbers has the place in contents of the communicators that are in use.
	numbers map[commInstance]tracing.CommID
	// memberBudget bounds their members: communicators can share a group, so a
	// few bytes could ask for a table of all ranks again and again.
	memberBudget int64
	// outsiders are what [merger.findOutsiders] finds.
	outsiders map[*comm][]tracing.Rank
}

// A commInstance is a communicator. Each rank owns an MPI_COMM_SELF; the others have no owner.
type commInstance struct {
	id    tracing.CommID
	owner tracing.Rank
}

func (a *archive) newMerger() *merger {
	return &merger{
		archive: a,
		contents: tracing.Contents{
			Path: a.path, Files: []string{a.path, a.definitionsPath()}, Comms: []tracing.Comm{{Name: worldName}}, Hosts: a.hosts, Exact: true,
			Library: a.ownLibrary(), Release: a.anchor.Properties[wire.ReleaseProperty], Regions: a.regionNames, Sites: a.sites,
		},
		sizer:        sizer{recorder: a.recorder},
		numbers:      map[commInstance]tracing.CommID{},
		memberBudget: 1<<16 + a.size.Load(),
	}
}

func (a *archive) merge(ctx context.Context, programs []program) (*tracing.Trace, []tracing.Finding, error) {
	ranks := programs[:a.ranks]
	if err := a.checkLocalFiles(ranks); err != nil {
		return nil, nil, err
	}
	m := a.newMerger()
	if err := m.numberComms(ranks); err != nil {
		return nil, nil, err
	}
	builder := tracing.NewBuilder()
	copies, err := m.copyRanks(ctx, ranks, a.drafts, builder)
	if err != nil {
		return nil, nil, err
	}
	m.addPrograms(programs, copies)
	trace, err := builder.Build(m.contents)
	if err != nil {
		return nil, nil, err
	}
	findings, err := a.listFindings(programs, trace)
	if err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(ranks, func(p program) bool { return p.called }) {
		return nil, nil, refusal("no-mpi", tracing.Position{File: a.path}, "the ranks' master threads make no MPI call",
			"record with MPI measurement on; with Score-P, check SCOREP_MPI_ENABLE_GROUPS")
	}
	return trace, findings, nil
}

// numberComms adds the communicators that are in use to the trace: those of messages
// and then those of collectives, each by the first rank and the first step that uses it.
func (m *merger) numberComms(ranks []program) error {
	m.findOutsiders(ranks)
	for _, ofCollectives := range []bool{false, true} {
		for rank := range ranks {
			steps := ranks[rank].draft.firstUses
			for _, use := range slices.SortedFunc(maps.Keys(steps), func(x, y commUse) int { return cmp.Compare(steps[x], steps[y]) }) {
				if use.isCollective != ofCollectives {
					continue
				}
				if err := m.number(use.comm, tracing.Rank(rank)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// number gives a communicator that a rank uses its id in the trace, unless it has one.
func (m *merger) number(defined tracing.CommID, rank tracing.Rank) error {
	c := m.definedComms[defined]
	key := c.instance(rank)
	if _, ok := m.numbers[key]; ok {
		return nil
	}
	members := c.world
	switch {
	case c.second != nil:
		var err error
		if members, err = m.membersOfBoth(c); err != nil {
			return err
		}
	case c.isSelf():
		members = []tracing.Rank{rank}
	}
	m.memberBudget -= int64(len(members))
	if m.memberBudget < 0 {
		return refusal("unsupported-archive", tracing.Position{File: m.definitionsPath()},
			fmt.Sprintf("the %d and more communicators in use have more members than the archive has bytes", len(m.contents.Comms)),
			"record the calls that create them too, or use fewer")
	}
	m.numbers[key] = tracing.CommID(len(m.contents.Comms))
	m.contents.Comms = append(m.contents.Comms, tracing.Comm{Name: c.name, Members: members, Boundary: c.boundary()})
	return nil
}

// numberOf returns the id in the trace of a communicator in a rank's draft.
func (m *merger) numberOf(defined tracing.CommID, rank tracing.Rank) tracing.CommID {
	if defined == tracing.World {
		return tracing.World
	}
	return m.numbers[m.definedComms[defined].instance(rank)]
}

func (m *merger) addPrograms(programs []program, ranks []rankCopy) {
	c := &m.contents
	start, end := uint64(math.MaxUint64), uint64(0)
	for i := range programs {
		p := &programs[i]
		if i < m.ranks {
			c.Programs = append(c.Programs, tracing.Program{File: int32(len(c.Files)), Stream: ranks[i].stream})
		}
		c.Files = append(c.Files, p.file)
		if p.localFile != "" {
			c.Files = append(c.Files, p.localFile)
		}
		if i < m.ranks && ranks[i].stream.Len() > 0 {
			start, end = min(start, p.start), max(end, p.end)
		}
	}
	m.countThreads()
	if exact, err := strconv.ParseUint(m.anchor.Properties[wire.EndProperty], 10, 64); err == nil {
		end = exact
	}
	if end > start {
		c.Measured = m.seconds(end - start)
	}
	for rank := range c.Programs {
		if p := &programs[rank]; ranks[rank].stream.Len() > 0 {
			c.Programs[rank].Start = min(m.seconds(p.start-start), c.Measured)
			c.Programs[rank].End = min(m.seconds(p.end-start), c.Measured)
		}
	}
}

// countThreads gives a rank a core for each of its OpenMP threads, as Score-P names them. Other threads may be idle, or come one after the other.
func (m *merger) countThreads() {
	others := map[wire.Ref]int{}
	for _, l := range m.locations[m.ranks:] {
		if l.Type == wire.CPUThread && strings.HasPrefix(l.Name, "OMP") {
			others[l.Process]++
		}
	}
	for rank, l := range m.locations[:m.ranks] {
		if n := others[l.Process]; n > 0 {
			m.contents.Programs[rank].Cores = 1 + n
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
