package tit

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A recorder compares each action of the hooks with the step of the trace, and
// keeps only what differs, as patches. A faithful replay has none.
type recorder struct {
	tracing.NopTracer
	jobs   []*job
	err    error
	begun  bool
	loaded tracing.Action // scratch
}

// A job is what the hooks have told about one trace.
type job struct {
	tracing.Job
	contents tracing.Contents
	// ranks is indexed by rank and thread.
	ranks [][]rankRecord
	// patches stores those of all ranks, which may be as many as the steps, as when computations are scaled.
	patches *tracing.Builder
	writer  *tracing.Writer
}

// A rankRecord is what the hooks have told about one rank, or one of its threads.
type rankRecord struct {
	// entered counts the steps up to the last that it has entered, which loaded is at.
	entered int
	loaded  tracing.Cursor
	// turn is whose that step is.
	turn tracing.Thread
	// patches is nil if it has none. They are in the order of their steps.
	patches *tracing.Stream
}

// A patch is a way in which the engine has departed from a step.
type patch struct {
	edit   edit
	action tracing.Action
	call   tracing.Call
}

type edit uint8

const (
	replace edit = iota
	drop
	insertBefore
	insertAfter
	edits
)

// maxPatchedStep is the last step whose patches a stream can place. Their line is the step times edits, plus the edit.
const maxPatchedStep = math.MaxUint32/int(edits) - 1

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
		jobs[i] = newJob(j)
	}
	r.jobs = jobs
	r.begun = true
	return nil
}

func newJob(replayed tracing.Job) *job {
	trace := replayed.Trace
	j := &job{Job: replayed, contents: trace.Contents(), ranks: make([][]rankRecord, trace.Ranks()), patches: tracing.NewBuilder()}
	j.writer = j.patches.NewWriter()
	for r := range j.ranks {
		j.ranks[r] = slices.Repeat([]rankRecord{{loaded: trace.Cursor(tracing.Rank(r))}}, trace.Threads(tracing.Rank(r)))
	}
	return j
}

// CommIn notes the action.
func (r *recorder) CommIn(e *tracing.CommInEvent) {
	if uint(e.Job) >= uint(len(r.jobs)) || uint(e.Rank) >= uint(len(r.jobs[e.Job].ranks)) {
		r.err = fmt.Errorf("the re-trace was told of rank %d of job %d, which is not in the replay", e.Rank, e.Job)
		return
	}
	j := r.jobs[e.Job]
	rank := &j.ranks[e.Rank][e.Thread]
	switch kind := e.Action.Kind; {
	case rank.entered <= e.Index && e.Index < j.Trace.Length(e.Rank):
		for ; rank.entered <= e.Index && rank.loaded.Next(); rank.entered++ {
			rank.turn = rank.loaded.ThreadAfter(rank.turn)
			if rank.entered < e.Index && rank.turn == e.Thread {
				r.note(j, rank, rank.entered, &patch{edit: drop})
			}
		}
		rank.loaded.Read(&r.loaded)
		if !e.Action.Equal(&r.loaded) || e.Call != rank.loaded.Call() {
			r.note(j, rank, e.Index, &patch{replace, e.Action, e.Call})
		}
	case e.Index < 0 && (kind == tracing.Init || kind == tracing.Finalize):
		// The engine has made it up.
	case rank.entered == 0:
		r.note(j, rank, 0, &patch{insertBefore, e.Action, e.Call})
	default:
		r.note(j, rank, rank.entered-1, &patch{insertAfter, e.Action, e.Call})
	}
}

func (r *recorder) note(j *job, rank *rankRecord, step int, p *patch) {
	if step > maxPatchedStep {
		r.err = fmt.Errorf("%s: the re-trace of a rank can differ only in its first %d actions", j.Trace.Path(), maxPatchedStep)
		return
	}
	if rank.patches == nil {
		rank.patches = new(tracing.Stream)
	}
	j.writer.Select(rank.patches)
	j.writer.Append(&p.action, step*int(edits)+int(p.edit), p.call)
}

// Err returns what has gone wrong so far.
func (r *recorder) Err() error {
	for _, j := range r.jobs {
		r.err = cmp.Or(r.err, j.patches.Err())
	}
	return r.err
}

// finish hands over the jobs, so that a second Close has nothing to do.
func (r *recorder) finish() ([]*job, error) {
	for _, j := range r.jobs {
		j.writer.Flush()
	}
	jobs, err := r.jobs, r.Err()
	r.jobs = nil
	return jobs, err
}

// A reader goes through the steps of a rank, and their patches, beside the lines of its file.
type reader struct {
	steps tracing.Cursor
	// patchReader is that of the thread whose turn it is.
	*patchReader
	turn    tracing.Thread
	threads []patchReader
}

type patchReader struct {
	patches tracing.Cursor
	// hasPatch says that patches is at one, of the current step or a later one.
	hasPatch bool
	entered  int
}

func (j *job) newReader(rank tracing.Rank) *reader {
	r := &reader{steps: j.Trace.Cursor(rank), threads: make([]patchReader, len(j.ranks[rank]))}
	for thread, record := range j.ranks[rank] {
		p := &r.threads[thread]
		p.entered = record.entered
		if record.patches != nil {
			p.patches = j.patches.Cursor(record.patches)
			p.hasPatch = p.patches.Next()
		}
	}
	r.patchReader = &r.threads[0]
	return r
}

// seek moves on to the step of a line, and reports whether the line has one.
func (r *reader) seek(line int) bool {
	for r.steps.Line() < line && r.steps.Next() {
		if len(r.threads) > 1 {
			r.turn = r.steps.ThreadAfter(r.turn)
			r.patchReader = &r.threads[r.turn]
		}
	}
	return r.steps.Line() == line
}

// isPatched reports whether the engine may have departed from the current step.
func (r *reader) isPatched() bool {
	return r.steps.Index() >= r.entered || r.hasPatch && r.patches.Line()/int(edits) <= r.steps.Index()
}

// takePatches appends those of the current step.
func (r *reader) takePatches(patches []patch) []patch {
	step := r.steps.Index()
	if step >= r.entered {
		return append(patches, patch{edit: drop})
	}
	for ; r.hasPatch && r.patches.Line()/int(edits) <= step; r.hasPatch = r.patches.Next() {
		patches = append(patches, patch{edit(r.patches.Line() % int(edits)), r.patches.Action(), r.patches.Call()})
	}
	return patches
}
