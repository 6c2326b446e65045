package tit

import (
	"fmt"
	"os"
	"slices"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A recorder compares each action of the hooks with the step of the trace, and
// keeps only what differs. So a faithful replay costs no memory per line.
type recorder struct {
	tracing.NopTracer
	jobs  []*job
	err   error
	begun bool
}

// A job is what the hooks have told about one trace.
type job struct {
	tracing.Job
	contents tracing.Contents
	// entered counts, for each rank, the steps up to the last that it has entered.
	entered []uint32
	// patches holds those of a rank in the order of their steps.
	patches map[tracing.Rank][]patch
}

// A patch is a way in which the engine has departed from a step.
type patch struct {
	step   int
	edit   edit
	action *tracing.Action
	call   tracing.Call
}

type edit uint8

const (
	replace edit = iota
	drop
	insertBefore
	insertAfter
)

// Begin refuses a trace that has no TIT files to take the spelling from.
func (r *recorder) Begin(run *tracing.Run) error {
	if r.begun {
		return export.ErrUsed
	}
	jobs := make([]*job, len(run.Jobs))
	for i, j := range run.Jobs {
		path := j.Trace.Path()
		if wire.IsAnchor(path) {
			return fmt.Errorf("%s: a re-trace follows the lines of a TIT trace, and this is OTF2; retrace convert writes it as TIT", path)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return fmt.Errorf("%s: a re-trace reads its source again, which must be a regular file; retrace convert writes one", path)
		}
		jobs[i] = &job{Job: j, contents: j.Trace.Contents(), entered: make([]uint32, j.Trace.Ranks())}
	}
	r.jobs, r.begun = jobs, true
	return nil
}

// CommIn notes the action.
func (r *recorder) CommIn(e *tracing.CommInEvent) {
	if uint(e.Job) >= uint(len(r.jobs)) || uint(e.Rank) >= uint(len(r.jobs[e.Job].entered)) {
		r.err = fmt.Errorf("the re-trace was told of rank %d of job %d, which is not in the replay", e.Rank, e.Job)
		return
	}
	j := r.jobs[e.Job]
	steps, next := j.contents.Programs[e.Rank].Steps, int(j.entered[e.Rank])
	switch kind := e.Action.Kind; {
	case next <= e.Index && e.Index < len(steps):
		for ; next < e.Index; next++ {
			j.note(e.Rank, patch{step: next, edit: drop})
		}
		j.entered[e.Rank] = uint32(next + 1)
		if e.Action != j.Trace.Action(steps[next]) || e.Call != j.Trace.Call(e.Rank, next) {
			j.note(e.Rank, patch{next, replace, clone(e.Action), e.Call})
		}
	case e.Index < 0 && (kind == tracing.Init || kind == tracing.Finalize):
		// The engine has made it up.
	case next == 0:
		j.note(e.Rank, patch{0, insertBefore, clone(e.Action), e.Call})
	default:
		j.note(e.Rank, patch{next - 1, insertAfter, clone(e.Action), e.Call})
	}
}

// Err returns what has gone wrong so far.
func (r *recorder) Err() error { return r.err }

// finish hands over the jobs, so that a second Close has nothing to do.
func (r *recorder) finish() ([]*job, error) {
	jobs := r.jobs
	r.jobs = nil
	return jobs, r.err
}

func (j *job) note(rank tracing.Rank, p patch) {
	if j.patches == nil {
		j.patches = map[tracing.Rank][]patch{}
	}
	j.patches[rank] = append(j.patches[rank], p)
}

// patchesOf returns the patches of one step.
func (j *job) patchesOf(rank tracing.Rank, step int) []patch {
	if step >= int(j.entered[rank]) {
		return []patch{{step: step, edit: drop}}
	}
	all := j.patches[rank]
	from, _ := slices.BinarySearchFunc(all, step, func(p patch, step int) int { return p.step - step })
	to := from
	for to < len(all) && all[to].step == step {
		to++
	}
	return all[from:to]
}

// clone copies an action out of an event, whose memory is used again.
func clone(a tracing.Action) *tracing.Action {
	if a.Extra != nil {
		extra := *a.Extra
		extra.SendCounts, extra.RecvCounts = slices.Clone(extra.SendCounts), slices.Clone(extra.RecvCounts)
		extra.Sends, extra.Recvs = slices.Clone(extra.Sends), slices.Clone(extra.Recvs)
		extra.Handles = slices.Clone(extra.Handles)
		a.Extra = &extra
	}
	return &a
}
