package retrace

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// ExplainOptions say how to replay, and what to keep. The zero value replays on the built-in cluster.
type ExplainOptions struct {
	replay.Options
	// Analyzer observes the replay, beside the Tracers. Give one to keep a
	// timeline, or to share it with a tracer such as the Parquet writer.
	Analyzer *analysis.Analyzer
}

// An Explanation is the result of a replay, and what bounds it.
type Explanation struct {
	*replay.Result
	Report *analysis.Report
	// IdealDeadlock says that the jobs deadlock on an ideal network, where wildcard receives
	// may match otherwise. The report then does not tell serialisation from transfer efficiency.
	IdealDeadlock bool
}

// Explain replays jobs and says what bounds the run. On another core it replays
// them a second time, on an ideal network and unseen by the tracers. If they
// use files, it does so a third time, with files that take no time either.
func Explain(ctx context.Context, jobs []replay.Job, options ExplainOptions) (*Explanation, error) {
	analyzer := options.Analyzer
	if analyzer == nil {
		analyzer = analysis.New(analysis.Options{})
	}
	ideal := options.Options
	ideal.IdealNetwork = true
	ideal.Tracers, ideal.Progress = nil, nil

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var beside errgroup.Group
	var idealTime float64
	var withoutIO *replay.Result
	beside.Go(func() error {
		result, err := replay.RunJobs(ctx, jobs, ideal)
		if err != nil {
			return err
		}
		idealTime = result.SimulatedTime
		if slices.ContainsFunc(jobs, func(j replay.Job) bool { return replay.UsesFiles(j.Trace) }) {
			ideal.IdealFiles = true
			withoutIO, err = replay.RunJobs(ctx, jobs, ideal)
		}
		return err
	})
	result, err := observe(ctx, jobs, options.Options, analyzer)
	if err != nil {
		return nil, err
	}
	err = beside.Wait()
	_, deadlock := errors.AsType[*replay.DeadlockError](err)
	if err != nil && !deadlock {
		return nil, err
	}
	report := analyzer.Report(idealTime)
	if withoutIO != nil {
		report.SetTimeWithoutIO(withoutIO.SimulatedTime)
	}
	if err := analyzer.Err(); err != nil {
		return nil, err
	}
	return &Explanation{result, report, deadlock}, nil
}

// observe replays jobs into an analyzer. That works on another core, unless there are tracers, which may ask it about each action.
func observe(ctx context.Context, jobs []replay.Job, options replay.Options, analyzer *analysis.Analyzer) (*replay.Result, error) {
	if len(options.Tracers) > 0 {
		options.Tracers = slices.Concat([]tracing.Tracer{analyzer}, options.Tracers)
		return replay.RunJobs(ctx, jobs, options)
	}
	relay := newRelay(analyzer)
	options.Tracers = []tracing.Tracer{relay}
	result, err := replay.RunJobs(ctx, jobs, options)
	return result, cmp.Or(err, relay.Close())
}
