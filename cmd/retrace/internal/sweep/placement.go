package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// ParseCount reads a number of ranks, nodes or cores.
func ParseCount(text string) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number from 1 up")
	}
	return int(n), nil
}

// ParseMapping reads the value of --map-by.
func ParseMapping(text string) (replay.Mapping, error) {
	mapping := replay.Mapping(strings.ToLower(strings.TrimSpace(text)))
	if mapping != replay.ByCore && mapping != replay.ByNode {
		return "", fmt.Errorf("%q is no mapping; want core or node", text)
	}
	return mapping, nil
}

// AddPlacements adds numbers of ranks for each node, written as [Factors] are, and mappings.
func (g *Grid) AddPlacements(ranksPerNode, mappings []string) error {
	for _, text := range ranksPerNode {
		var counts Factors
		if counts.Set(text) != nil || slices.ContainsFunc(counts, func(n float64) bool { return n != float64(int32(n)) }) {
			return fmt.Errorf("--ranks-per-node %s: give whole numbers from 1 up, such as 1,2,4 or 1..32", text)
		}
		for _, count := range counts {
			g.RanksPerNode = appendNew(g.RanksPerNode, int(count))
		}
	}
	for _, text := range mappings {
		mapping, err := ParseMapping(text)
		if err != nil {
			return err
		}
		g.Mappings = appendNew(g.Mappings, mapping)
	}
	if g.KeepGrouping && len(g.RanksPerNode)+len(g.Mappings) > 0 {
		return replay.ErrTwoPlacements
	}
	return nil
}

// A seating is all that decides the hosts of a point's ranks.
type seating struct {
	platform, hostfile int
	ranksPerNode       int
	mapping            replay.Mapping
}

const spreadRemedy = "spread the ranks over several hosts: with --ranks-per-node N, --map-by node or a --hostfile, and without --keep-grouping"

// CheckNetwork refuses a grid that varies the network although no message crosses it, at any point.
func (s *Sweep) CheckNetwork(ctx context.Context) error {
	i := slices.IndexFunc(s.axes, func(a axis) bool { return a.ofNetwork && len(a.labels) > 1 })
	if i < 0 {
		return nil
	}
	return s.refuseUnusedNetwork(ctx, s.axes[i].name)
}

// CheckPlatforms refuses the results of several platforms if they are equal, and no message has crossed their networks.
// It takes the replays to tell, since platforms may also differ in their hosts.
func (s *Sweep) CheckPlatforms(ctx context.Context) error {
	if len(s.machines) < 2 {
		return nil
	}
	// The platform is the first axis.
	first := map[string]*point{}
	for _, p := range s.points {
		others := fmt.Sprint(p.at[1:])
		if first[others] == nil {
			first[others] = p
		}
		if !p.done || p.row.SimulatedTime != first[others].row.SimulatedTime || p.row.Joules != first[others].row.Joules {
			return nil
		}
	}
	return s.refuseUnusedNetwork(ctx, "platform")
}

// refuseUnusedNetwork finds the placements under which no message leaves its host, and returns an error if there is no other.
func (s *Sweep) refuseUnusedNetwork(ctx context.Context, varied string) error {
	s.offNetwork = map[seating]bool{}
	refuse := true
	var messages int64
	for _, p := range s.points {
		if _, tried := s.offNetwork[p.seating]; tried {
			continue
		}
		options, err := s.optionsAt(p)
		var result *replay.Result
		if err == nil {
			result, err = replayUntilNetwork(ctx, s.trace, options)
		}
		// A point with any other error will fail, and say why.
		refuse = refuse && !errors.Is(err, errNetworkUsed)
		s.offNetwork[p.seating] = err == nil
		if err == nil {
			messages += result.Jobs[0].Messages
		}
	}
	if !refuse || !slices.ContainsFunc(s.points, func(p *point) bool { return s.offNetwork[p.seating] }) {
		return ctx.Err()
	}
	if messages == 0 {
		return fmt.Errorf("%s sends no message, so every %s gives the same time\n  sweep something else, such as --speed", s.options.Trace, varied)
	}
	return fmt.Errorf("no message leaves its host, so every %s gives the same time\n  %s", varied, spreadRemedy)
}

var errNetworkUsed = errors.New("a message leaves its host")

// replayUntilNetwork gives a result only if no message leaves its host. Otherwise it stops soon after the first that does.
func replayUntilNetwork(ctx context.Context, trace *tracing.Trace, options replay.Options) (*replay.Result, error) {
	watch := &networkWatch{hasFileSystem: platformOf(trace, options).FileSystem().Exists()}
	options.Tracers = []tracing.Tracer{watch}
	result, err := replay.Run(ctx, trace, options)
	return result, errors.Join(err, watch.err)
}

type networkWatch struct {
	tracing.NopTracer
	// hasFileSystem says that reads and writes pass the links of their hosts.
	hasFileSystem bool
	hosts         []string
	err           error
}

func (w *networkWatch) Begin(run *tracing.Run) error {
	w.hosts = run.Jobs[0].Hosts
	return nil
}

func (w *networkWatch) CommIn(e *tracing.CommInEvent) {
	if w.hasFileSystem && e.Action.Kind.IsOnFile() && e.Action.FileBytes() > 0 {
		w.err = errNetworkUsed
	}
}

func (w *networkWatch) Send(e *tracing.SendEvent) {
	if w.hosts[e.Src.Rank] != w.hosts[e.Dst.Rank] {
		w.err = errNetworkUsed
	}
}

func (w *networkWatch) Err() error { return w.err }

// Notes returns what a replay would say of the placements. One that holds for only some points names them.
func (s *Sweep) Notes() (notes []string) {
	var texts []string
	points := map[string][]*point{}
	for _, p := range s.points {
		own := strings.FieldsFunc(p.row.Notes, func(c rune) bool { return c == '\n' })
		if s.offNetwork[p.seating] {
			own = append(own, "no message leaves its host, so the network plays no part")
		}
		for _, note := range own {
			if points[note] == nil {
				texts = append(texts, note)
			}
			points[note] = append(points[note], p)
		}
	}
	axes := slices.DeleteFunc(s.varying(), func(i int) bool { return !s.axes[i].places || len(s.axes[i].labels) == 1 })
	for _, note := range texts {
		if len(axes) > 0 && len(points[note]) < len(s.points) {
			seats := []string{}
			for _, p := range points[note] {
				seats = appendNew(seats, s.describe(p, axes))
			}
			note = fmt.Sprintf("at %s: %s", strings.Join(seats, "; "), note)
		}
		notes = append(notes, note)
	}
	return notes
}
