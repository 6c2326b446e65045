package simgrid

import (
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// An Inbox is the messages of one tag to one rank.
type Inbox struct {
	Rank tracing.Rank
	Tag  tracing.Tag
}

// A Line is an action of a rank, before its reader has settled what it means.
type Line struct {
	Rank   tracing.Rank
	Action *tracing.Action
	// Vague says that its source is -333, which the recorder writes for any source and for MPI_PROC_NULL alike.
	Vague bool
}

// NullSourceFault is the warning for an irecv that [NullSources] has found to be from MPI_PROC_NULL.
var NullSourceFault = &syntax.Fault{Code: CodeNullSource,
	Cause:  "no send is left for this receive, so its source is read as MPI_PROC_NULL; the recorder writes -333 for that and for any source alike",
	Remedy: "retrace convert writes -666 for it; if any source is meant, write -555 and add the send"}

// NullSources returns the inboxes with a vague irecv whose messages the other
// receives use up. As a wildcard it would leave one receive waiting for ever, so it is
// from MPI_PROC_NULL, as at the edge of a grid. It goes over the lines of so many ranks twice.
func NullSources(ranks int, lines iter.Seq[Line]) map[Inbox]bool {
	// spare counts the sends less the sure receives, in each inbox that is in doubt.
	spare := map[Inbox]int{}
	for l := range lines {
		if l.Vague && l.Action.Kind == tracing.Irecv {
			spare[Inbox{l.Rank, l.Action.Tag}] = 0
		}
	}
	if len(spare) == 0 {
		return nil
	}
	// The tags of a sendRecv are not recorded, so for a rank that gets one only the total tells.
	total := make([]int, ranks)
	getsSendRecv := make([]bool, ranks)
	count := func(box Inbox, n int) {
		total[box.Rank] += n
		if _, inDoubt := spare[box]; inDoubt {
			spare[box] += n
		}
	}
	for l := range lines {
		a := l.Action
		if !a.Kind.IsPointToPoint() || l.Vague {
			continue
		}
		if a.Kind == tracing.Start && a.Dst == l.Rank { // a persistent receive, as it is written
			count(Inbox{l.Rank, a.Tag}, -1)
			continue
		}
		if a.Dst >= 0 && int(a.Dst) < ranks {
			count(Inbox{a.Dst, a.Tag}, 1)
			getsSendRecv[a.Dst] = getsSendRecv[a.Dst] || a.Kind == tracing.SendRecv
		}
		switch {
		case a.Src < 0 && a.Src != tracing.AnySource:
		case a.Kind == tracing.SendRecv:
			total[l.Rank]--
		default:
			count(Inbox{l.Rank, a.Tag}, -1)
		}
	}
	nulls := map[Inbox]bool{}
	for box, left := range spare {
		if total[box.Rank] <= 0 || left <= 0 && box.Tag != tracing.AnyTag && !getsSendRecv[box.Rank] {
			nulls[box] = true
		}
	}
	return nulls
}
