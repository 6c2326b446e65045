package tit

import (
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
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
	for rank, step := range sharedSteps(programs) {
		if id, _ := step.Action(); v.traits[id]&syntax.Vague != 0 && v.actions[id].Kind == tracing.Irecv {
			spare[inbox{rank, step.Complete(v.actions[id]).Tag}] = 0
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
	for rank, step := range sharedSteps(programs) {
		id, _ := step.Action()
		switch a := step.Complete(v.actions[id]); {
		case !a.Kind.IsPointToPoint() || v.traits[id]&syntax.Vague != 0:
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

// sharedSteps yields each step that is no computation, with its rank.
func sharedSteps(programs []tracing.Program) iter.Seq2[tracing.Rank, tracing.Step] {
	return func(yield func(tracing.Rank, tracing.Step) bool) {
		for rank, program := range programs {
			for _, step := range program.Steps {
				if _, shared := step.Action(); shared && !yield(tracing.Rank(rank), step) {
					return
				}
			}
		}
	}
}
