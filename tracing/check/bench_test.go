package check_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
)

// pending returns two ranks with n requests of distinct tags, matched and waited
// for in reverse order. Their sizes vary, so that every exact check has to run.
func pending(t testing.TB, n int) *tracing.Trace {
	var sender, receiver, waits []tracing.Action
	for i := range n {
		send, recv, wait := tracing.NewAction(tracing.Isend), tracing.NewAction(tracing.Recv), tracing.NewAction(tracing.Wait)
		send.Dst, send.Tag, send.SendCount, send.SendType = 1, tracing.Tag(i), int64(i), tracing.Byte
		recv.Src, recv.Tag, recv.RecvCount, recv.RecvType = 0, tracing.Tag(n-1-i), int64(n-1-i), tracing.Byte
		wait.Src, wait.Dst, wait.Tag = 0, 1, recv.Tag
		sender, receiver, waits = append(sender, send), append(receiver, recv), append(waits, wait)
	}
	return fromActions(t, append(sender, waits...), receiver)
}

func TestManyPendingRequests(t *testing.T) {
	trace := pending(t, 200_000)
	if repaired, findings := check.Trace(trace, check.Options{}); len(findings) > 0 || repaired != trace {
		t.Errorf("findings are %v", brief(findings))
	}
}

// The time of one operation should grow in step with the number of requests.
func BenchmarkPendingRequests(b *testing.B) {
	for _, n := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			trace := pending(b, n)
			for b.Loop() {
				check.Trace(trace, check.Options{})
			}
		})
	}
}

func fromActions(t rapid.TB, ranks ...[]tracing.Action) *tracing.Trace {
	trace, err := tracing.FromActions("t", ranks)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}
