package retrace

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
	"github.com/retrace-mpi/retrace/tracing/extrapolate"
)

// ExtrapolateOptions say which trace to make.
type ExtrapolateOptions struct {
	Ranks int
	// Grid gives the sides of the grid of ranks. By default they are chosen as the recordings chose theirs.
	Grid []int
	// Test says where the largest recording is replayed beside its prediction. The zero value is the built-in cluster.
	Test replay.Options
}

// An Extrapolation is a trace for more ranks, and how well its method has predicted the largest recording.
type Extrapolation struct {
	*extrapolate.Result
	Test analysis.ScalingTest
}

// Extrapolate makes a trace for any number of ranks from recordings of one program on three or more.
// Several of one size are repeats. It first predicts the largest recording from the others.
// If that fails, or the program does what cannot be followed, the error is an [*extrapolate.Refusal].
func Extrapolate(ctx context.Context, recordings []*tracing.Trace, options ExtrapolateOptions) (*Extrapolation, error) {
	wanted := extrapolate.Options{Ranks: options.Ranks, Grid: options.Grid}
	s, err := newStudy(ctx, recordings)
	if err != nil {
		return nil, err
	}
	if err := s.model.Check(ctx, wanted); err != nil {
		return nil, err
	}
	test, err := s.test(ctx, options.Test, options.Ranks)
	if err != nil {
		return nil, err
	}
	result, err := s.model.Trace(ctx, wanted)
	if err != nil {
		return nil, err
	}
	contents := result.Trace.Contents()
	contents.Extrapolated += "; " + test.String()
	if result.Trace, err = tracing.New(contents); err != nil {
		return nil, err
	}
	return &Extrapolation{result, test}, nil
}

// A study is a model of some recordings, with the means to test it.
type study struct {
	recordings []*tracing.Trace
	model      *extrapolate.Model
	// predicted is what the other sizes make of the largest. It is nil until a test needs it.
	predicted *tracing.Trace
}

func newStudy(ctx context.Context, recordings []*tracing.Trace) (*study, error) {
	var sizes []int
	for _, t := range recordings {
		sizes = append(sizes, t.Ranks())
	}
	slices.Sort(sizes)
	const fewest = 3
	if sizes = slices.Compact(sizes); len(sizes) < fewest {
		refusal := &extrapolate.Refusal{Cause: "no recording is given", Remedy: "give recordings of one program on three or more numbers of ranks"}
		if len(sizes) > 0 {
			largest := slices.Max(sizes)
			refusal.Cause = fmt.Sprintf("the recordings have only %s ranks, and three sizes are needed: two to fit, and one to test", human.List(sizes))
			refusal.Remedy = fmt.Sprintf("record the program on %s ranks too", human.List([]int{2 * largest, 4 * largest}[:fewest-len(sizes)]))
		}
		return nil, refusal
	}
	model, err := extrapolate.New(ctx, recordings)
	return &study{recordings: recordings, model: model}, err
}

// The errors of a test beyond which its model is refused. Messages alone may miss by more, since they are seldom all of the time.
const (
	worstTimeError    = 0.3
	worstMessageError = 0.5
)

// test predicts the largest recording from the others, and replays both. The model is to serve for so many ranks.
func (s *study) test(ctx context.Context, options replay.Options, ranks int) (analysis.ScalingTest, error) {
	sizes := s.model.Sizes()
	largest := sizes[len(sizes)-1]
	test := analysis.ScalingTest{Ranks: largest, From: sizes[len(sizes)-2]}
	better := fmt.Sprintf("add a recording of %d ranks, and repeat those that shared their cores with other work", 2*largest)
	if s.predicted == nil {
		others, err := extrapolate.New(ctx, slices.DeleteFunc(slices.Clone(s.recordings), func(t *tracing.Trace) bool { return t.Ranks() == largest }))
		var result *extrapolate.Result
		if err == nil {
			result, err = others.Trace(ctx, extrapolate.Options{Ranks: largest, IsTest: true})
		}
		if refusal, ok := errors.AsType[*extrapolate.Refusal](err); ok {
			err = &extrapolate.Refusal{Cause: fmt.Sprintf("the recording of %d ranks cannot be predicted from the others, as a test: %s", largest, refusal.Cause), Remedy: better}
		}
		if err != nil {
			return test, err
		}
		s.predicted = result.Trace
	}

	options, err := fitted(options, s.predicted)
	if err != nil {
		return test, err
	}
	messagesAlone := options
	messagesAlone.Scale.Speed = 1e6
	for _, trial := range []struct {
		options replay.Options
		result  *float64
	}{{options, &test.Error}, {messagesAlone, &test.MessageError}} {
		recorded, err := replay.Run(ctx, s.model.Recording(largest), trial.options)
		if err != nil {
			return test, err
		}
		predicted, err := replay.Run(ctx, s.predicted, trial.options)
		if _, ok := errors.AsType[*replay.DeadlockError](err); ok {
			err = &extrapolate.Refusal{Cause: fmt.Sprintf("the order of the program's messages does not carry over from %d ranks to %d, where it deadlocks", test.From, largest), Remedy: better}
		}
		if err != nil {
			return test, err
		}
		if recorded.SimulatedTime > 0 {
			*trial.result = predicted.SimulatedTime/recorded.SimulatedTime - 1
		}
	}
	if (math.Abs(test.Error) > worstTimeError || math.Abs(test.MessageError) > worstMessageError) && !slices.Contains(sizes, ranks) {
		return test, &extrapolate.Refusal{Cause: fmt.Sprintf("the recordings follow no law that would hold on %s: %v", human.Count(ranks, "rank"), test), Remedy: better}
	}
	return test, nil
}

// fitted returns options whose platform has a core for each rank of a trace. It grows a platform that retrace has written.
func fitted(options replay.Options, trace *tracing.Trace) (replay.Options, error) {
	p := options.Platform
	if replay.UsesFiles(trace) && (p == nil || !p.FileSystem().Exists()) {
		return options, &extrapolate.Refusal{Cause: "the program uses MPI-IO, whose measured times do not carry over to other sizes, and the platform has no file system",
			Remedy: "make one with retrace platform --nodes 1 --file-bandwidth RATE -o FILE, and give it with --platform"}
	}
	if p == nil || p.NumHosts() == 0 {
		return options, nil
	}
	perNode := options.RanksPerNode
	if perNode == 0 {
		threads := 1
		for rank := range tracing.Rank(trace.Ranks()) {
			threads = max(threads, trace.Cores(rank))
		}
		perNode = max(p.Host(0).Cores/threads, 1)
	}
	if options.MapBy == replay.ByNode { // a job gets the nodes that it fills, not all that the machine has
		options.RanksPerNode = perNode
	}
	nodes := (trace.Ranks() + perNode - 1) / perNode
	switch {
	case nodes <= p.NumHosts():
		return options, nil
	case !p.HasOwnList():
		return options, fmt.Errorf("%s has %s, and %s need %d; retrace grows only a platform that it has written\n  make one with: retrace platform --like %s -o FILE",
			human.Name(p.Name()), human.Count(p.NumHosts(), "host"), human.Count(trace.Ranks(), "rank"), nodes, human.Name(p.Name()))
	}
	var err error
	options.Platform, err = platform.Grow(p, nodes)
	return options, err
}
