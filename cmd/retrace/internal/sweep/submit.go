package sweep

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/slurm"
	"github.com/retrace-mpi/retrace/internal/human"
)

// SlurmOptions say how to spread a sweep over a cluster.
type SlurmOptions struct {
	// Command is the program, its verb and the arguments that give the same sweep again.
	Command []string
	// Sbatch holds more options for sbatch.
	Sbatch []string
	// Tasks bounds the size of the array.
	Tasks int
	// NoWait returns as soon as the array is submitted.
	NoWait bool
}

// Submit has a job array replay the points that the dataset lacks, but for those that an earlier
// array is still at. complete says that no point is left to come. If ctx ends, the new array is cancelled.
func (s *Sweep) Submit(ctx context.Context, options SlurmOptions) (complete bool, err error) {
	limit, err := slurm.MaxTasks(ctx, options.Sbatch)
	if err != nil {
		return false, err
	}
	// Before the dataset is read, so that a task which ends meanwhile is seen in one of the two.
	earlier, err := s.options.Dataset.runningBatches(ctx)
	if err != nil {
		return false, err
	}
	missing, err := s.resume()
	if err != nil {
		return false, err
	}
	batches, rest := s.join(earlier, missing)
	var own *batch
	if len(rest) > 0 && ctx.Err() == nil {
		if own, err = s.submit(rest, min(len(rest), limit, options.Tasks), options); err != nil {
			return false, err
		}
		batches = append(batches, own)
	}
	if !options.NoWait {
		err = s.await(ctx, batches)
	}
	if ctx.Err() != nil && own != nil {
		s.cancel(own)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil || options.NoWait {
		return len(missing) == 0, err
	}
	s.collect(batches, missing)
	return true, nil
}

// runningBatches returns the batches of d that have tasks left.
func (d Dataset) runningBatches(ctx context.Context) (running []*batch, err error) {
	entries, _ := os.ReadDir(d.path(slurmFolder)) // there is none before the first batch
	for _, entry := range entries {
		b := &batch{dir: d.path(slurmFolder, entry.Name())}
		if readJSON(b.path(arrayFile), &b.array) != nil || readJSON(b.path(planFile), &b.plan) != nil {
			continue
		}
		if left, err := b.poll(ctx); err != nil {
			return nil, err
		} else if left > 0 {
			running = append(running, b)
		}
	}
	return running, nil
}

// poll returns how many tasks have yet to end.
func (b *batch) poll(ctx context.Context) (left int, err error) {
	states, err := b.array.States(ctx)
	if err != nil {
		return 0, err
	}
	b.states = states
	for task := range b.plan.Tasks {
		if !b.state(task).Ended() {
			left++
		}
	}
	if left == 0 {
		_ = os.Remove(b.path(arrayFile)) // if it stays, Slurm is asked once more
	}
	return left, nil
}

func (b *batch) state(task int) slurm.State { return cmp.Or(b.states[task], b.states[slurm.Rest]) }

// join returns the batches that are still to replay some of the missing points, and the points that none is.
func (s *Sweep) join(running []*batch, missing []*point) (joined []*batch, rest []*point) {
	rest = slices.Clone(missing)
	for _, b := range running {
		coming := map[Digest]bool{}
		for task, points := range b.plan.Tasks {
			for _, id := range points {
				coming[id] = !b.state(task).Ended()
			}
		}
		before := len(rest)
		rest = slices.DeleteFunc(rest, func(p *point) bool { return coming[p.row.id()] })
		if len(rest) < before {
			s.options.Notef("job array %s is still to replay %s", b.array.ID, human.Count(before-len(rest), "point"))
			joined = append(joined, b)
		}
	}
	return joined, rest
}

func (s *Sweep) submit(points []*point, tasks int, options SlurmOptions) (*batch, error) {
	b, err := s.newBatch(points, tasks, options.Command)
	if err != nil {
		return nil, err
	}
	if b.array, err = slurm.Submit(b.path(scriptFile), tasks, options.Sbatch); err != nil {
		return nil, err
	}
	if err := writeJSON(b.path(arrayFile), b.array); err != nil {
		s.cancel(b)
		return nil, err
	}
	s.options.Notef("submitted job array %s: %s in %s", b.array.ID, human.Count(len(points), "point"), human.Count(tasks, "task"))
	return b, nil
}

func (s *Sweep) cancel(b *batch) {
	if err := b.array.Cancel(); err != nil {
		s.options.Warnf("job array %s goes on: %v", b.array.ID, err)
		return
	}
	_ = os.Remove(b.path(arrayFile)) // its tasks may linger, but nobody should count on them
	s.options.Notef("cancelled job array %s", b.array.ID)
}

// await returns when all tasks have ended. It asks less and less often, to spare the controller, and outlasts its restart.
func (s *Sweep) await(ctx context.Context, batches []*batch) error {
	const (
		firstPause   = 200 * time.Millisecond
		longestPause = 30 * time.Second
		patience     = 5 * time.Minute
	)
	answered := time.Now()
	for pause := firstPause; ; pause = min(pause+pause/5, longestPause) {
		switch left, total, err := pollAll(ctx, batches); {
		case err == nil && left == 0:
			return nil
		case err == nil:
			answered = time.Now()
			s.progress(total-left, total)
		case time.Since(answered) > patience:
			return fmt.Errorf("no news of the job array, which may still run; the same command waits for it again: %w", err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func pollAll(ctx context.Context, batches []*batch) (left, total int, err error) {
	for _, b := range batches {
		n, err := b.poll(ctx)
		if err != nil {
			return 0, 0, err
		}
		left, total = left+n, total+len(b.plan.Tasks)
	}
	return left, total, nil
}

// collect gives each point its result or, from the last batch that had it, the cause of its failure.
func (s *Sweep) collect(batches []*batch, points []*point) {
	s.recall(points)
	known := s.byID()
	for _, b := range batches {
		for task, ids := range b.plan.Tasks {
			cause := b.causes(task)
			for _, id := range ids {
				if p := known[id]; p != nil && !p.done {
					p.err = cause(id)
				}
			}
		}
	}
}
