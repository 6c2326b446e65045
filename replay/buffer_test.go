package replay_test

import (
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func flushing(leftOut int64) tracing.Action {
	return action(tracing.BufferFlush, func(a *tracing.Action) { a.Number = leftOut })
}

func TestAFlushWaitsUntilTheBufferedMessagesHaveLeft(t *testing.T) {
	bsend, recv := sending(tracing.Bsend, 1, 1e6, 0), receiving(tracing.Recv, 0, 0)
	one := plainTime(1e6)
	for name, c := range map[string]struct {
		sender, receiver []tracing.Action
		ends             []float64
	}{
		"the send does not wait": {[]tracing.Action{bsend, computing(3), flushing(0)}, []tracing.Action{computing(1), recv}, []float64{3, 1 + one}},
		"the flush does":         {[]tracing.Action{bsend, flushing(0), computing(3)}, []tracing.Action{computing(1), recv}, []float64{4 + one, 1 + one}},
		"nor does an ibsend's wait": {
			[]tracing.Action{sending(tracing.Ibsend, 1, 1e6, 1), naming(tracing.Wait, 1), computing(3), flushing(0)},
			[]tracing.Action{computing(1), recv}, []float64{3, 1 + one},
		},
		"later sends are left out": {
			[]tracing.Action{bsend, bsend, flushing(1)},
			[]tracing.Action{computing(1), recv, computing(1), recv}, []float64{1 + one, 2 + 2*one},
		},
		"many sends": {
			append(slices.Repeat([]tracing.Action{bsend, computing(one / 2)}, 20), flushing(0)),
			slices.Repeat([]tracing.Action{recv}, 20), []float64{20 * one, 20 * one},
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantEnds(t, run(t, ofActions(t, c.sender, c.receiver), plainOptions(t)), c.ends...)
		})
	}
}
