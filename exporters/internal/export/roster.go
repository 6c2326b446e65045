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
// The ranks come first, and then their threads but the main ones.
type Slot int32

// A Roster lists the processes of a run.
type Roster struct {
	*tracing.Run
	// Labels holds the names of the jobs, numbered where several have the same.
	Labels []string
	// first holds the slot of each job's rank 0, and then the number of slots.
	first []Slot
	// threads holds those that have the slots after the ranks, and second the slot of each rank's thread 1.
	threads []tracing.Process
	second  map[Slot]Slot
}

// NewRoster returns the roster of a run.
func NewRoster(run *tracing.Run) Roster {
	r := Roster{Run: run, first: []Slot{0}, second: map[Slot]Slot{}}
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
	for _, p := range r.All() {
		if p.Thread == 1 {
			r.second[r.RankSlot(p)] = Slot(r.Len())
		}
		if p.Thread > 0 {
			r.threads = append(r.threads, p)
		}
	}
	return r
}

// Ranks returns the number of ranks.
func (r *Roster) Ranks() int { return int(r.first[len(r.Jobs)]) }

// Len returns the number of slots.
func (r *Roster) Len() int { return r.Ranks() + len(r.threads) }

// RankSlot returns the slot of the main thread of a process's rank.
func (r *Roster) RankSlot(p tracing.Process) Slot { return r.first[p.Job] + Slot(p.Rank) }

// Slot returns the slot of a process.
func (r *Roster) Slot(p tracing.Process) Slot {
	if p.Thread == 0 {
		return r.RankSlot(p)
	}
	return r.second[r.RankSlot(p)] + Slot(p.Thread-1)
}

// Job returns the job of the process in a slot.
func (r *Roster) Job(slot Slot) tracing.JobID {
	if i := int(slot) - r.Ranks(); i >= 0 {
		return r.threads[i].Job
	}
	next, _ := slices.BinarySearch(r.first, slot+1)
	return tracing.JobID(next - 1)
}

// All yields every process, by job, rank and thread.
func (r *Roster) All() iter.Seq2[Slot, tracing.Process] {
	return func(yield func(Slot, tracing.Process) bool) {
		for id, job := range r.Jobs {
			for rank, pid := range job.PIDs {
				p := tracing.Process{Job: tracing.JobID(id), Rank: tracing.Rank(rank), PID: pid}
				for p.Thread = range tracing.Thread(job.Trace.Threads(p.Rank)) {
					if !yield(r.Slot(p), p) {
						return
					}
				}
			}
		}
	}
}

// Host returns the name of the host of a process.
func (r *Roster) Host(p tracing.Process) string { return r.Jobs[p.Job].Hosts[p.Rank] }
