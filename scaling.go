package retrace

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
	"github.com/retrace-mpi/retrace/tracing/extrapolate"
)

// ScalingOptions say on which sizes and machines a program is to be replayed.
type ScalingOptions struct {
	// Ranks are the sizes besides those that were recorded.
	Ranks []int
	// Platforms each get a curve. One that retrace has written grows to fit the ranks. The default is the built-in cluster.
	Platforms []*platform.Platform
	// Problem is by default told from how all computation together grows with the ranks.
	Problem analysis.Problem
	// Replay holds the other options of every replay. Its Platform, Hosts and Tracers are not used.
	Replay replay.Options
	// Progress is called after each replay with the ranks that have been replayed, out of a total.
	Progress func(done, total int)
}

// Scaling says how a program scales, from recordings of it on three or more numbers of ranks. It extrapolates
// the sizes that were not recorded, as [Extrapolate] does, and refuses what that refuses.
func Scaling(ctx context.Context, recordings []*tracing.Trace, options ScalingOptions) (*analysis.Scaling, error) {
	s, err := newStudy(ctx, recordings)
	if err != nil {
		return nil, err
	}
	recorded := s.model.Sizes()
	sizes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, options.Ranks))))
	if err := s.checkSizes(ctx, sizes); err != nil {
		return nil, err
	}
	result := &analysis.Scaling{Recorded: recorded, Problem: options.Problem, Caveats: tracing.CaveatsOf(recordings...), Notes: []string{}}
	result.Extrapolated = len(sizes) > len(recorded)
	for _, t := range recordings {
		result.Recordings = append(result.Recordings, t.Path())
	}
	if result.Problem == "" {
		result.Problem = analysis.ProblemOf(s.model.WorkGrowth())
	}

	// A failed test refuses every size that was not recorded, even one between those that were.
	farthest := recorded[0]
	for _, ranks := range sizes {
		if !slices.Contains(recorded, ranks) {
			farthest = ranks
		}
	}

	platforms := options.Platforms
	if len(platforms) == 0 {
		platforms = []*platform.Platform{nil}
	}
	machines := make([]replay.Options, len(platforms))
	for i, p := range platforms {
		machines[i] = options.Replay
		machines[i].Platform = p
		machines[i].Hosts, machines[i].Tracers = nil, nil
		curve := analysis.ScalingCurve{Platform: "the built-in cluster"}
		if p != nil {
			curve.Platform = p.Name()
		}
		if curve.Test, err = s.test(ctx, machines[i], farthest); err != nil {
			return nil, err
		}
		result.Curves = append(result.Curves, curve)
	}

	done, total := 0, 0
	for _, ranks := range sizes {
		total += ranks * len(machines)
	}
	for _, ranks := range sizes {
		made := &extrapolate.Result{Trace: s.model.Recording(ranks)}
		if made.Trace == nil {
			if made, err = s.model.Trace(ctx, extrapolate.Options{Ranks: ranks}); err != nil {
				return nil, err
			}
			result.Notes = append(result.Notes[:0], made.Notes...)
		}
		for i, machine := range machines {
			if err := s.measure(ctx, made, machine, result, &result.Curves[i]); err != nil {
				return nil, err
			}
			if done += ranks; options.Progress != nil {
				options.Progress(done, total)
			}
		}
	}
	result.Conclude()
	return result, nil
}

// checkSizes returns the first refusal before any long work is done.
func (s *study) checkSizes(ctx context.Context, sizes []int) error {
	for i, ranks := range sizes {
		if s.model.Recording(ranks) != nil {
			continue
		}
		err := s.model.Check(ctx, extrapolate.Options{Ranks: ranks})
		if refusal, ok := errors.AsType[*extrapolate.Refusal](err); ok && i > 0 {
			refusal.Remedy += fmt.Sprintf("; the sizes up to %d can be given", sizes[i-1])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// measure adds the replay of a trace to a curve.
func (s *study) measure(ctx context.Context, made *extrapolate.Result, machine replay.Options, result *analysis.Scaling, curve *analysis.ScalingCurve) error {
	trace := made.Trace
	options, err := fitted(machine, trace)
	if err != nil {
		return err
	}
	run, err := Explain(ctx, []replay.Job{{Trace: trace}}, ExplainOptions{Options: options})
	if err != nil {
		return err
	}
	for _, warning := range replay.CaveatsOf(run.Platform).Warnings {
		if !slices.ContainsFunc(result.Warnings, func(f tracing.Finding) bool { return f.Cause == warning.Cause }) {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	point := analysis.NewScalingPoint(run.Report)
	point.Nodes = PlacementOf(run.Result).Hosts
	point.From = made.From
	point.Grid = made.Grid

	repeats := slices.DeleteFunc(slices.Clone(s.recordings), func(t *tracing.Trace) bool { return t.Ranks() != trace.Ranks() })
	point.Recordings = len(repeats)
	for _, repeat := range repeats {
		if repeat == trace {
			continue
		}
		run, err := replay.Run(ctx, repeat, options)
		if err != nil {
			return err
		}
		point.Low = math.Min(point.Low, run.SimulatedTime)
		point.High = math.Max(point.High, run.SimulatedTime)
	}
	curve.Points = append(curve.Points, point)
	return nil
}
