package simgrid

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A survey is what the translation of one rank has to know of all.
type survey struct {
	// whole says of each communicator whether it has all ranks in order, and so is as good as World.
	whole []bool
	// carriesMessages marks the communicators with point-to-point messages.
	carriesMessages []bool
	// largest is the bytes of the largest message to each rank.
	largest []int64
	// synchronous marks the ranks that get a message whose sender waits for them, whatever its size.
	synchronous []bool
	// unpredictable marks the ranks with an action whose requests depend on the platform.
	unpredictable []bool
	// collectives is a run-length code of the communicators of the collectives, in the order of their calls.
	collectives []commRun
}

// A commRun is some collectives in a row on one communicator. It ends before the collective of the number end.
type commRun struct {
	comm tracing.CommID
	end  int
}

func (s *survey) isWhole(comm tracing.CommID) bool { return s.whole[comm] }

// takeSurvey also refuses windows, and the collectives that would mean something else on World.
func (c *Converter) takeSurvey(ctx context.Context) error {
	comms, ranks := c.trace.Contents().Comms, c.trace.Ranks()
	c.survey = survey{carriesMessages: make([]bool, len(comms)), largest: make([]int64, ranks),
		synchronous: make([]bool, ranks), unpredictable: make([]bool, ranks)}
	for id, comm := range comms {
		c.survey.whole = append(c.survey.whole, tracing.CommID(id) == tracing.World || len(comm.Members) == ranks && slices.IsSorted(comm.Members) && comm.Boundary == 0)
	}
	for rank := range tracing.Rank(ranks) {
		if err := cmp.Or(ctx.Err(), c.surveyRank(rank)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Converter) surveyRank(rank tracing.Rank) error {
	s := &c.survey
	var order collectiveOrder
	for cursor, a := range c.trace.Calls(rank) {
		at := placeOf(rank, cursor)
		switch {
		case a.Kind.IsPointToPoint():
			c.tags.pool.use(a.Tag)
			c.tags.pool.use(a.RecvTag)
			s.carriesMessages[a.Comm] = true
			if e, sends := c.trace.SendEnvelope(rank, a); sends {
				s.largest[e.Dst] = max(s.largest[e.Dst], a.SendBytes())
				s.synchronous[e.Dst] = s.synchronous[e.Dst] || a.Kind == tracing.Ssend || a.Kind == tracing.Issend
			}
		case a.Thread > 0:
			return c.refuse(severalThreads, at, "this rank has several threads in MPI, and SimGrid's traces have one for each rank")
		case a.Kind.IsOnWindow():
			return c.refuse(oneSided, at, fmt.Sprintf("SimGrid's replayer has no %v, nor any other call on a window", a.Kind))
		case isUnpredictable(a):
			s.unpredictable[rank] = true
		case !a.Kind.IsCollective(), a.Kind.IsOnFile():
		case !s.isWhole(a.Comm) && (c.trace.Size(a.Comm) > 1 || a.Kind.IsNonBlocking()):
			return c.refuseComm(at, a, "this %v is on communicator %q, which is not all ranks in order")
		case a.Kind.IsNeighborhood():
			return c.refuse(neighborhood, at, fmt.Sprintf("SimGrid has no %v, nor any neighbourhood collective", a.Kind))
		case s.isWhole(a.Comm) && !order.follows(&s.collectives, a.Comm):
			return c.refuseComm(at, a, "the ranks call this %v of communicator %q and the collectives of another in different orders")
		}
	}
	return nil
}

// A collectiveOrder is how far a rank has got in the collectives of all ranks.
type collectiveOrder struct{ calls, run int }

// follows reports whether the rank's next collective is on the communicator that the
// ranks before it have there. If none of them has got so far, it extends the runs.
func (o *collectiveOrder) follows(runs *[]commRun, comm tracing.CommID) bool {
	o.calls++
	for ; o.run < len(*runs); o.run++ {
		run := &(*runs)[o.run]
		if o.calls <= run.end {
			return run.comm == comm
		}
		if o.run == len(*runs)-1 && run.comm == comm {
			run.end = o.calls
			return true
		}
	}
	*runs = append(*runs, commRun{comm, o.calls})
	return true
}

// refuseComm takes a format with places for the kind of a and the name of its communicator.
func (c *Converter) refuseComm(at place, a *tracing.Action, format string) error {
	cause := fmt.Sprintf(format, a.Kind, c.trace.Contents().Comms[a.Comm].Name)
	return c.refuse(subCommunicator, at, cause+"; SimGrid's traces have no sub-communicators")
}
