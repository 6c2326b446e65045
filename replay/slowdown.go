package replay

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/retrace-mpi/retrace/platform"
)

// Slowdowns replays each job alone, on the hosts and from the date that it had
// in together, the result of [RunJobs] for the same jobs and options. It returns
// how many times longer each took beside the others. No tracer sees these replays.
func Slowdowns(ctx context.Context, jobs []Job, options Options, together *Result) ([]float64, error) {
	if len(jobs) != len(together.Jobs) {
		return nil, fmt.Errorf("the result is that of %d jobs, not %d", len(together.Jobs), len(jobs))
	}
	options.Platform = together.Platform
	// Each rank is given its host, so nothing may place it anew.
	options.KeepGrouping = false
	options.RanksPerNode = 0
	options.MapBy = ""
	options.Tracers, options.Progress = nil, nil
	slowdowns := make([]float64, len(jobs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, job := range jobs {
		group.Go(func() error {
			shared := &together.Jobs[i]
			job.Hosts = make([]platform.HostID, len(shared.Ranks))
			for r, rank := range shared.Ranks {
				job.Hosts[r] = rank.Host
			}
			own := options
			own.Regions = slices.DeleteFunc(slices.Clone(options.Regions), func(r ScaledRegion) bool { return CheckRegion([]Job{job}, r.Name) != nil })
			alone, err := RunJobs(ctx, []Job{job}, own)
			if err != nil {
				return err
			}
			slowdowns[i] = 1
			if alone.SimulatedTime > job.Start {
				slowdowns[i] = (shared.End - job.Start) / (alone.SimulatedTime - job.Start)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slowdowns, nil
}
