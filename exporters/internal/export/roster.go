// Package export holds what the exporters share: numbering the processes of a
// run, summing up an action, and nesting regions.
package export

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// ErrUsed refuses a second replay, which would spoil the output of the first.
var ErrUsed = errors.New("an exporter serves one replay: make a new one for each")

// A Slot numbers the processes of all jobs from 0 without a gap, which pids need not do.
type Slot int32

// A Roster lists the processes of a run.
type Roster struct {
	*tracing.Run
	// Labels holds the names of the jobs, numbered where several have the same.
	Labels []string
	// first holds the slot of each job's rank 0, and then the number of slots.
	first []Slot
}

// NewRoster returns the roster of a run.
func NewRoster(run *tracing.Run) Roster {
	r := Roster{Run: run, first: []Slot{0}}
	taken := map[string]bool{}
	for id, job := range run.Jobs {
		label := job.Name
		for n := 2; taken[label]; n++ {
			label = fmt.Sprintf("%s (%d)", job.Name, n)
		}
		taken[label] = true
		r.Labels = append(r.Labels, label)
		r.first = append(r.first, r.first[id]+Slot(len(job.PIDs)))
	}
	return r
}

// Len returns the number of processes.
func (r *Roster) Len() int { return int(r.first[len(r.Jobs)]) }

// Slot returns the slot of a process.
func (r *Roster) Slot(p tracing.Process) Slot { return r.first[p.Job] + Slot(p.Rank) }

// Job returns the job of the process in a slot.
func (r *Roster) Job(slot Slot) tracing.JobID {
	next, _ := slices.BinarySearch(r.first, slot+1)
	return tracing.JobID(next - 1)
}

// All yields every process, by job and then by rank.
func (r *Roster) All() iter.Seq2[Slot, tracing.Process] {
	return func(yield func(Slot, tracing.Process) bool) {
		for id, job := range r.Jobs {
			for rank, pid := range job.PIDs {
				p := tracing.Process{Job: tracing.JobID(id), Rank: tracing.Rank(rank), PID: pid}
				if !yield(r.Slot(p), p) {
					return
				}
			}
		}
	}
}

// Host returns the name of the host of a process.
func (r *Roster) Host(p tracing.Process) string { return r.Jobs[p.Job].Hosts[p.Rank] }
