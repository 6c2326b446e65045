package otf2

import (
	"cmp"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/match"
)

// A census is what the ranks' messages say about the calls that have no events.
type census struct {
	// surplus is the number of sends less that of receives.
	surplus int
	// postponed holds the losses whose meaning only the whole archive tells.
	postponed map[lossVariant]occurrences
}

func (c *census) postpone(what loss, at occurrences) {
	if c.postponed == nil {
		c.postponed = map[lossVariant]occurrences{}
	}
	variant := variantOf(what, at.detail)
	if earlier, known := c.postponed[variant]; known {
		earlier.count += at.count
		at = earlier
	}
	c.postponed[variant] = at
}

// settle says what a loss means, now that all ranks are read. A call without
// events had MPI_PROC_NULL for its peer if the recorder gives that function
// events otherwise, and no message lacks an end. A flush likewise had nothing to complete.
func (a *archive) settle(v lossVariant, surplus int) loss {
	switch {
	case v.loss == silentCall && a.hasEvents[v.function].Load() && surplus == 0:
		return noLoss
	case v.loss == silentCall:
		return unrecordedCall
	case (v.loss == silentAccess || v.loss == silentFlush) && !a.hasEvents[v.function].Load():
		return unrecordedAccess
	case v.loss == silentAccess:
		return noTarget
	case v.loss == silentFlush:
		return noLoss
	case v.loss == silentOpen && a.hasEvents[v.function].Load():
		return failedOpen
	case v.loss == silentOpen:
		return unrecordedFile
	case v.loss == openReceive && surplus <= 0 && a.recorder != ezTrace:
		return unusedReceive
	}
	return unfinishedRequest
}

// listFindings returns the losses of all locations.
func (a *archive) listFindings(programs []program, trace *tracing.Trace) ([]tracing.Finding, error) {
	surplus := 0
	for i := range programs {
		surplus += programs[i].census.surplus
	}
	for i := range programs {
		for variant, at := range programs[i].census.postponed {
			if lost := a.settle(variant, surplus); lost != noLoss {
				programs[i].report(lost, at)
			}
		}
	}
	if a.recorder == ezTrace && !a.findings.Has(losses[unfinishedRequest].code) {
		reportUnmatched(programs, trace)
	}
	general, err := a.recorderFindings()
	return append(a.findings.List(), general...), cmp.Or(err, trace.Err())
}

// reportUnmatched reports the messages that lack their other end. EZTrace
// hides some receives, and gives persistent ones the wrong sender.
func reportUnmatched(programs []program, trace *tracing.Trace) {
	match.Pairs(trace, nil, func(send, receive *match.End) {
		if send == nil || receive == nil {
			end := cmp.Or(send, receive)
			programs[end.Rank].lose(unmatchedEnd, uint32(end.Line), end.Rank.String())
		}
	})
}
