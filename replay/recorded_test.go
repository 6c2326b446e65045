package replay_test

import (
	"testing"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func action(kind tracing.Kind, change func(*tracing.Action)) tracing.Action {
	a := tracing.NewAction(kind)
	change(&a)
	return a
}

func computing(seconds float64) tracing.Action {
	return action(tracing.Compute, func(a *tracing.Action) { a.Amount, a.InSeconds = seconds, true })
}

func sending(kind tracing.Kind, dst tracing.Rank, bytes int64, handle tracing.Handle) tracing.Action {
	return action(kind, func(a *tracing.Action) {
		a.Dst, a.Tag, a.SendCount, a.SendType, a.Handle = dst, 7, bytes, tracing.Byte, handle
	})
}

func receiving(kind tracing.Kind, src tracing.Rank, handle tracing.Handle) tracing.Action {
	return action(kind, func(a *tracing.Action) { a.Src, a.Tag, a.Handle = src, 7, handle })
}

func naming(kind tracing.Kind, handle tracing.Handle) tracing.Action {
	return action(kind, func(a *tracing.Action) { a.Target, a.Handle = tracing.ByHandle, handle })
}

func ofActions(t *testing.T, ranks ...[]tracing.Action) *tracing.Trace {
	t.Helper()
	trace, err := tracing.FromActions("t", ranks)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestAProbeWaitsForTheSendAndLeavesIt(t *testing.T) {
	for _, src := range []tracing.Rank{0, tracing.AnySource} {
		probe := receiving(tracing.Probe, src, 0)
		trace := ofActions(t,
			[]tracing.Action{computing(1), sending(tracing.Send, 1, 1e6, 0)},
			[]tracing.Action{probe, computing(2), probe, receiving(tracing.Recv, 0, 0)})
		wantEnds(t, run(t, trace, plainOptions(t)), 3+plainTime(1e6), 3+plainTime(1e6))
	}
	_, err := replay.Run(t.Context(), ofActions(t, nil, []tracing.Action{receiving(tracing.Probe, 0, 0)}), replay.Options{})
	wantError(t, err, "deadlock", "t:1: rank 1 probes for rank 0 to send tag 7")
}

func TestARecordedTestWaitsForWhatItCompleted(t *testing.T) {
	poll := action(tracing.Poll, func(a *tracing.Action) { a.Number, a.Amount, a.InSeconds = 1e6, 0.25, true })
	trace := ofActions(t,
		[]tracing.Action{computing(1), sending(tracing.Send, 1, 1e6, 0)},
		[]tracing.Action{receiving(tracing.Irecv, 0, 1), poll, naming(tracing.Test, 1), poll})
	wantEnds(t, run(t, trace, plainOptions(t)), 1+plainTime(1e6), 1.25+plainTime(1e6))
}

func TestAFreedRequestGoesOnAndItsHandleIsFree(t *testing.T) {
	trace := ofActions(t,
		[]tracing.Action{sending(tracing.Isend, 1, 1e6, 1), naming(tracing.RequestFree, 1),
			sending(tracing.Isend, 2, 1e6, 1), naming(tracing.Wait, 1), computing(3)},
		[]tracing.Action{computing(2), receiving(tracing.Recv, 0, 0)},
		[]tracing.Action{receiving(tracing.Recv, 0, 0)})
	wantEnds(t, run(t, trace, plainOptions(t)), 3+plainTime(1e6), 2+plainTime(1e6), plainTime(1e6))
}
