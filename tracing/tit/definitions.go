package tit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

const (
	// maxAbsentRanks bounds how many more ranks a recording may declare than it has files, since each takes memory.
	maxAbsentRanks = 1 << 16
	// maxMembers bounds the members of all communicators that differ in them.
	maxMembers = 1 << 26
)

func (r *reader) reportDefinition(at syntax.Place, remedy, format string, arguments ...any) {
	r.report.add(at, &syntax.Fault{Code: syntax.BadDefinition, Cause: fmt.Sprintf(format, arguments...), Remedy: remedy})
}

// declaredRanks returns the number of ranks that the recording lines give, or 0.
func (r *reader) declaredRanks(recordings []syntax.Defined[syntax.Recording]) int {
	i := slices.IndexFunc(recordings, func(d syntax.Defined[syntax.Recording]) bool { return d.Value.Ranks > 0 })
	if i < 0 {
		return 0
	}
	ranks := recordings[i].Value.Ranks
	if ranks > max(len(r.entries), len(recordings))+maxAbsentRanks {
		r.reportDefinition(recordings[i].At, "give the index that lists the files of all ranks", "the recording has %d ranks, and nearly all are missing", ranks)
		return 0
	}
	return ranks
}

// describeRun fills in what the recording lines say, and reports the ranks that they declare and that have no action.
func (r *reader) describeRun(c *tracing.Contents, recordings []syntax.Defined[syntax.Recording]) {
	hosts := make([]string, len(c.Programs))
	var run syntax.Recording
	for _, d := range recordings {
		run.Ranks = cmp.Or(run.Ranks, d.Value.Ranks)
		run.Library = cmp.Or(run.Library, d.Value.Library)
		c.Release = cmp.Or(c.Release, d.Value.Release)
		c.Vendor = cmp.Or(c.Vendor, d.Value.Vendor)
		c.Measured = max(c.Measured, d.Value.Took)
		if cmp.Or(d.Value.Ranks, run.Ranks) != run.Ranks || cmp.Or(d.Value.Library, run.Library) != run.Library {
			r.reportDefinition(d.At, "keep each recording in a folder of its own", "this is another run than that of %v", recordings[0].At.Position(r.files))
		}
		if int(d.Rank) < len(hosts) {
			hosts[d.Rank] = d.Value.Host
		}
	}
	c.Library = run.Library
	if !slices.Contains(hosts, "") {
		c.Hosts = hosts
	}
	if run.Ranks > 0 && run.Ranks < len(c.Programs) {
		r.reportDefinition(recordings[0].At, "keep each recording in a folder of its own", "the recording has %d ranks, but there is a rank %d", run.Ranks, len(c.Programs)-1)
	}
	r.reportAbsentRanks(c.Programs, recordings[0].At)
}

func (r *reader) reportAbsentRanks(programs []tracing.Program, at syntax.Place) {
	var absent []int
	for rank := range programs {
		if programs[rank].Stream == nil {
			absent = append(absent, rank)
		}
	}
	if absent != nil {
		r.report.add(at, &syntax.Fault{Code: codeAbsentRanks,
			Cause:  fmt.Sprintf("the recording has no action for %d of its %d ranks; the first is rank %d", len(absent), len(programs), absent[0]),
			Remedy: "give its index, with the files of all hosts gathered beside it; if the run was killed or the disk was full, record again"})
	}
}

// setMeasured gives the programs their starts and ends, from the first start on.
func setMeasured(c *tracing.Contents, intervals []syntax.Defined[syntax.Interval]) {
	origin := math.Inf(1)
	for _, d := range intervals {
		origin = min(origin, d.Value.Start)
	}
	measured, end := map[tracing.Rank]bool{}, 0.0
	for _, d := range intervals {
		if int(d.Rank) < len(c.Programs) {
			program := &c.Programs[d.Rank]
			program.Start, program.End = d.Value.Start-origin, d.Value.End-origin
			program.CoreWait = d.Value.CoreWait
			program.Cores = d.Value.Cores
			measured[d.Rank] = true
			end = max(end, program.End)
		}
	}
	if len(measured) == len(c.Programs) {
		c.Measured = cmp.Or(c.Measured, end)
	}
}

// communicators returns the communicators in the order of their first lines, after that of the world.
func (r *reader) communicators(definitions []syntax.Defined[syntax.Comm], ranks int) []tracing.Comm {
	comms := []tracing.Comm{{Name: "MPI_COMM_WORLD"}}
	first := map[string]int{}
	var places []syntax.Place
	groups := groups{ranks: ranks, byRanges: map[string][]tracing.Rank{}}
	for _, d := range definitions {
		name := syntax.Excerpt([]byte(d.Value.Name))
		members, fault := groups.members(slices.Concat(d.Value.Members, d.Value.Second))
		boundary := boundaryOf(d.Value)
		switch id, known := first[d.Value.Name]; {
		case fault != "":
			r.reportDefinition(d.At, "list ranks of the world, each once", "communicator %q %s", name, fault)
		case !known:
			first[d.Value.Name] = len(comms)
			comms = append(comms, tracing.Comm{Name: d.Value.Name, Members: members, Boundary: boundary})
			places = append(places, d.At)
		case &members[0] != &comms[id].Members[0] && !slices.Equal(members, comms[id].Members), boundary != comms[id].Boundary:
			r.reportDefinition(d.At, "give each communicator a name of its own", "communicator %q has other members at %v", name, places[id-1].Position(r.files))
		}
	}
	return comms
}

func boundaryOf(comm syntax.Comm) (boundary tracing.Rank) {
	if comm.Second == nil {
		return 0
	}
	for _, each := range comm.Members {
		boundary += each.Len()
	}
	return boundary
}

// groups expands lists of members, once for each way in which they are written.
type groups struct {
	ranks, expanded int
	byRanges        map[string][]tracing.Rank
}

func (g *groups) members(ranges []syntax.Range) (members []tracing.Rank, fault string) {
	key := fmt.Sprint(ranges)
	if members, known := g.byRanges[key]; known {
		return members, ""
	}
	for _, each := range ranges {
		if greatest := max(each.First, each.Last); int(greatest) >= g.ranks {
			return nil, fmt.Sprintf("has rank %d, but the ranks run from 0 to %d", greatest, g.ranks-1)
		}
		for rank := each.First; rank != each.Last+each.Stride && len(members) <= g.ranks; rank += each.Stride {
			g.expanded++
			if g.expanded > maxMembers {
				return nil, fmt.Sprintf("is beyond the limit of %d members in all", maxMembers)
			}
			members = append(members, rank)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(members)))) < len(members) {
		return nil, "has a rank twice"
	}
	g.byRanges[key] = members
	return members, ""
}
