package request_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// The resolver must agree with a plain list of pending requests, searched from its start.
func TestResolverAgreesWithAList(t *testing.T) {
	trace, err := tracing.FromActions("t", make([][]tracing.Action, 2))
	if err != nil {
		t.Fatal(err)
	}
	var resolver request.Resolver
	rapid.Check(t, func(t *rapid.T) {
		type entry struct {
			id     request.ID
			tag    tracing.Tag
			spared bool
		}
		var list []entry
		resolver.Reset(trace, 0)
		for step := range 300 {
			a := tracing.NewAction(rapid.SampledFrom([]tracing.Kind{tracing.Isend, tracing.Isend, tracing.Isend, tracing.Wait, tracing.Waitall}).Draw(t, "kind"))
			a.Dst, a.Tag = 1, tracing.Tag(rapid.IntRange(0, 40).Draw(t, "tag"))
			flag := rapid.Bool().Draw(t, "spared, or latest")
			if a.Kind == tracing.Isend {
				a.Spared = flag
				list = append(list, entry{resolver.Post(step, &a), a.Tag, flag})
				continue
			}
			a.Src = 0
			if a.Kind == tracing.Wait && flag {
				a.Target = tracing.Latest
			}
			var want []request.ID
			for i, e := range list {
				oldest := a.Target == tracing.Named && e.tag == a.Tag && want == nil
				latest := a.Target == tracing.Latest && i == len(list)-1
				if a.Kind == tracing.Waitall && !e.spared || a.Kind == tracing.Wait && (oldest || latest) {
					want = append(want, e.id)
				}
			}
			list = slices.DeleteFunc(list, func(e entry) bool { return slices.Contains(want, e.id) })
			got := resolver.Take(&a)
			if pending, _ := resolver.Pending(); !slices.Equal(got, want) || pending != len(list) {
				t.Fatalf("%+v takes %v and leaves %d, want %v and %d", a, got, pending, want, len(list))
			}
		}
	})
}
