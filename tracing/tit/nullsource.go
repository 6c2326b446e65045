package tit

import (
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
)

// An inbox is the messages of one tag to one rank.
type inbox struct {
	rank tracing.Rank
	tag  tracing.Tag
}

// nullSources returns the inboxes with an irecv from -333 whose messages the
// other receives use up. As a wildcard it would leave one receive waiting for
// ever, so it is from MPI_PROC_NULL, as at the edge of a grid.
func (v *resolver) nullSources(programs []tracing.Program) map[inbox]bool {
	// spare counts the sends less the sure receives, in each inbox that is in doubt.
	spare := map[inbox]int{}
	for rank, id := range sharedSteps(programs) {
		if v.traits[id]&vague != 0 && v.actions[id].Kind == tracing.Irecv {
			spare[inbox{rank, v.actions[id].Tag}] = 0
		}
	}
	if len(spare) == 0 {
		return nil
	}
	// The tags of a sendRecv are not recorded, so for a rank that gets one only the total tells.
	total, getsSendRecv := make([]int, len(programs)), make([]bool, len(programs))
	count := func(box inbox, n int) {
		total[box.rank] += n
		if _, inDoubt := spare[box]; inDoubt {
			spare[box] += n
		}
	}
	for rank, id := range sharedSteps(programs) {
		switch a := &v.actions[id]; {
		case !a.Kind.IsPointToPoint() || v.traits[id]&vague != 0:
		case a.Kind == tracing.Start && a.Dst == rank:
			count(inbox{rank, a.Tag}, -1)
		default:
			if a.Dst >= 0 && int(a.Dst) < len(programs) {
				count(inbox{a.Dst, a.Tag}, 1)
				getsSendRecv[a.Dst] = getsSendRecv[a.Dst] || a.Kind == tracing.SendRecv
			}
			if receives := a.Src >= 0 || a.Src == tracing.AnySource; receives && a.Kind == tracing.SendRecv {
				total[rank]--
			} else if receives {
				count(inbox{rank, a.Tag}, -1)
			}
		}
	}
	nulls := map[inbox]bool{}
	for box, left := range spare {
		if total[box.rank] <= 0 || left <= 0 && box.tag != tracing.AnyTag && !getsSendRecv[box.rank] {
			nulls[box] = true
		}
	}
	return nulls
}

// sharedSteps yields the rank and the action of each step that is no computation.
func sharedSteps(programs []tracing.Program) iter.Seq2[tracing.Rank, tracing.ActionID] {
	return func(yield func(tracing.Rank, tracing.ActionID) bool) {
		for rank, program := range programs {
			for _, step := range program.Steps {
				if id, ok := step.Action(); ok && !yield(tracing.Rank(rank), id) {
					return
				}
			}
		}
	}
}
