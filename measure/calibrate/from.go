package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/measure/calibrate/internal/benchmark"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// Benchmarks describe a machine by what others have measured on it.
type Benchmarks struct {
	// Cores is how many a node has.
	Cores   int
	Library replay.Library
	Outputs []Output
	// Progress, if not nil, is told how much is done, out of a total.
	Progress func(done, total int)
}

// An Output is a file of the OSU or Intel MPI benchmarks, or a typed table, and the job that it comes from.
type Output struct {
	Path                string
	Nodes, RanksPerNode int
}

// A run is a series of a benchmark, with the ranks that took part.
type run struct {
	benchmark.Series
	nodes, ranksPerNode int
	library             replay.Library
}

// mostRanks bounds the job of a benchmark.
const mostRanks = 1 << 20

// FromBenchmarks calibrates without MPI. It also returns a warning for each part of a file that it has not used.
//
// A ping-pong gives the times of lone messages at once. The figures that only show among others are then estimated
// from all runs together (estimate.go), and the largest run of each collective corrects what is left.
func FromBenchmarks(ctx context.Context, given Benchmarks) (*Result, []tracing.Finding, error) {
	runs, unused, err := readRuns(given)
	if err != nil {
		return nil, nil, err
	}
	c := cluster{library: given.Library}
	for i := range max(2, slices.MaxFunc(runs, func(a, b run) int { return a.nodes - b.nodes }).nodes) {
		c.nodes = append(c.nodes, platform.Node{Name: fmt.Sprint("node", i), Cores: given.Cores})
	}
	b := &bench{ctx: ctx, Result: Result{model: assumedModel(c)}}
	b.source = fmt.Sprintf("%s of benchmarks, for nodes of %s with %s",
		human.Count(len(given.Outputs), "file"), human.Count(given.Cores, "core"), given.Library)
	b.estimate(runs, given.Progress)

	for _, r := range runs {
		switch {
		case !r.isCollective():
			b.fitted = append(b.fitted, r.observations(mostReplayed)...)
		case r.isLargestOf(runs):
			b.corrected = append(b.corrected, r.observations(mostReplayed)...)
		default:
			b.checks = append(b.checks, r.observations(3)...)
		}
	}
	b.predict(b.corrected)
	const noise = 0.02
	b.correct(noise)
	// Corrections hold for the algorithms of one release, whichever a recording was made with.
	if library := &b.model.library; len(b.model.corrections) > 0 && *library == library.Name() && b.corrected[0].release != "" {
		*library += replay.Library("@" + b.corrected[0].release)
	}
	b.compare()
	return &b.Result, unused, b.err
}

// mostReplayed is more sizes than the benchmarks have by default.
const mostReplayed = 32

func readRuns(given Benchmarks) (runs []run, unused []tracing.Finding, err error) {
	for _, output := range given.Outputs {
		switch {
		case output.Nodes < 1 || output.RanksPerNode < 1 || output.Nodes > mostRanks/output.RanksPerNode || output.Nodes*output.RanksPerNode < 2:
			return nil, nil, fmt.Errorf("%s: a benchmark needs from 2 to %d ranks, not %dx%d\n  give its nodes, and the ranks on each",
				output.Path, mostRanks, output.Nodes, output.RanksPerNode)
		case output.RanksPerNode > given.Cores:
			return nil, nil, fmt.Errorf("%s: its %d ranks on a node outnumber the node's %s\n  give the nodes first, and all the cores of one",
				output.Path, output.RanksPerNode, human.Count(given.Cores, "core"))
		}
		series, skipped, err := benchmark.Read(output.Path)
		if err != nil {
			return nil, nil, err
		}
		unused = append(unused, skipped...)
		for _, s := range series {
			r, err := place(s, output, given.Library)
			if err != nil {
				return nil, nil, err
			}
			if r.messages() > mostMessages {
				unused = append(unused, tracing.Finding{Code: "unused-row", Severity: tracing.Warning, Position: s.Position,
					Cause: fmt.Sprintf("this %s has too many ranks to replay at each size", s.Call), Remedy: "give a run on fewer nodes too"})
			} else if r.Ranks > 1 {
				runs = addRun(runs, r)
			}
		}
	}
	if len(runs) == 0 {
		return nil, nil, errors.New("no benchmark can be used\n  give the output of a ping-pong, or of a collective on up to 2,048 ranks")
	}
	for i := range runs {
		runs[i].MergeRepeats()
	}
	return runs, unused, nil
}

// addRun adds a run, or merges it with its repeat in another file or its other sizes there.
func addRun(runs []run, r run) []run {
	i := slices.IndexFunc(runs, func(other run) bool { return other.IsLike(&r.Series) && other.ranksPerNode == r.ranksPerNode })
	if i < 0 {
		return append(runs, r)
	}
	runs[i].Points = append(runs[i].Points, r.Points...)
	return runs
}

// place works out where the ranks of a series were. Launchers fill one node after the other, so a series that
// left some of its job idle ran on the first nodes. But a benchmark that only ever has two ranks was given its own nodes.
func place(s benchmark.Series, output Output, library replay.Library) (run, error) {
	all := output.Nodes * output.RanksPerNode
	fault := func(cause, remedy string) error {
		return &tracing.Finding{Code: "bad-row", Severity: tracing.Error, Position: s.Position, Cause: cause, Remedy: remedy}
	}
	r := run{Series: s, ranksPerNode: output.RanksPerNode, library: library}
	r.Ranks = cmp.Or(s.Ranks, all)
	if r.Ranks > all {
		return r, fault(fmt.Sprintf("this %s ran on %d ranks, but %dx%d is %d", s.Call, s.Ranks, output.Nodes, output.RanksPerNode, all),
			"give the nodes of the job, and the ranks on each")
	}
	if s.Alone {
		r.ranksPerNode = (r.Ranks + output.Nodes - 1) / output.Nodes
	}
	r.ranksPerNode = min(r.ranksPerNode, r.Ranks)
	r.nodes = (r.Ranks + r.ranksPerNode - 1) / r.ranksPerNode
	if s.Algorithm == "" {
		return r, nil
	}
	if err := replay.CheckAlgorithms(library, map[string]string{string(s.Call): s.Algorithm}); err != nil {
		return r, fault(err.Error(), "name one of them, or leave the algorithm empty for the library's own choice")
	}
	return r, nil
}

func (r *run) isCollective() bool { return slices.Contains(benchmark.Collectives, r.Call) }

// mostMessages bounds those of one replay, to some seconds.
const mostMessages = 1 << 22

// messages is about the most that one round can have.
func (r *run) messages() int {
	// MPICH broadcasts a large message by a scatter and a ring.
	isRing := strings.Contains(r.Algorithm, "ring") || r.Call == "bcast" && strings.HasPrefix(string(r.library), string(replay.MPICH))
	switch {
	case isRing || r.Call == "alltoall" || r.Call == "allgather" || r.Call == "reduce_scatter":
		return r.Ranks * r.Ranks
	case r.Window > 0:
		return r.Ranks * r.Window
	}
	return r.Ranks * 8
}

// isLargestOf reports whether this is the first run of its kind with the most ranks.
func (r *run) isLargestOf(runs []run) bool {
	var largest *run
	for i := range runs {
		other := &runs[i]
		isAlike := other.Call == r.Call && other.Algorithm == r.Algorithm && (other.nodes > 1) == (r.nodes > 1)
		if isAlike && (largest == nil || other.Ranks > largest.Ranks) {
			largest = other
		}
	}
	return &largest.Points[0] == &r.Points[0]
}

// observations returns at most so many sizes of a run, evenly spread and with the largest. A large run has fewer.
func (r *run) observations(most int) (seen []observation) {
	most = min(most, len(r.Points), max(4, 8*mostMessages/r.messages()))
	for i := range most {
		last := len(r.Points) - 1
		p := r.Points[last-int(math.Round(float64((most-1-i)*last)/float64(max(most-1, 1))))]
		o := r.observation(p.Bytes)
		o.curve = fmt.Sprintf("%s on %dx%d", r.Call, r.nodes, r.ranksPerNode)
		if r.Algorithm != "" {
			o.curve += ", " + r.Algorithm
		}
		o.bytes, o.measured = p.Bytes, p.Seconds
		o.ranksPerHost = r.ranksPerNode
		o.spansHosts, o.sharesHosts = r.nodes > 1, r.ranksPerNode > 1
		seen = append(seen, o)
	}
	return seen
}

// observation does as the benchmarks do. They time a pattern of messages many times in a row.
func (r *run) observation(bytes int64) observation {
	// The first rounds differ from the later ones, which alone count.
	const warmUp, rounds = 2, 4
	ranks := firstRanks(r.Ranks)
	ofRanks := mean
	if r.Slowest {
		ofRanks = slices.Max
	}
	var round pattern
	switch r.Call {
	case benchmark.PingPong:
		steps, read := pingPong(pair{0, 1}, bytes, 0, 1)
		return observation{pattern: steps, read: read}
	case benchmark.PingPing, benchmark.Sendrecv:
		round = together(ring(ranks), bytes)
	case benchmark.Exchange:
		round = together(bothWays(ring(ranks)...), bytes)
	case benchmark.Stream, benchmark.TwoWayStream:
		return r.stream(bytes)
	default:
		for op, name := range collectiveNames {
			if name == string(r.Call) {
				o := timeCollective(r.Ranks, op, bytes, 1, ofRanks)
				o.forced = r.Algorithm
				return o
			}
		}
	}
	firstTimed := warmUp * len(round[0])
	return observation{pattern: round.repeated(warmUp + rounds), read: func(t timing) float64 { return ofRanks(t.rounds(firstTimed, rounds)) }}
}

// stream has a window of messages for each pair, and then a word back that they have arrived.
func (r *run) stream(bytes int64) observation {
	ranks := firstRanks(r.Ranks / 2 * 2)
	pairs := across(ranks[:r.Ranks/2], ranks[r.Ranks/2:])
	if r.Call == benchmark.TwoWayStream {
		return observation{pattern: together(slices.Repeat(bothWays(pairs...), r.Window), bytes), read: timing.last}
	}
	round := together(slices.Repeat(pairs, r.Window), bytes)
	for _, p := range pairs {
		round[p.to] = append(round[p.to], send(p.from, 0))
		round[p.from] = append(round[p.from], recv(p.to, 0))
	}
	return observation{pattern: round, read: timing.last}
}
