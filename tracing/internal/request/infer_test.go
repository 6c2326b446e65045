package request

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func inferOf(t *testing.T, actions []tracing.Action) (Inference, *Resolver) {
	trace, err := tracing.FromActions("t", [][]tracing.Action{actions, nil})
	if err != nil {
		t.Fatal(err)
	}
	r := new(Resolver)
	return r.Infer(trace, 0), r
}

func fromRank1(kind tracing.Kind, tag int) tracing.Action {
	a := tracing.NewAction(kind)
	a.Src, a.Tag = 1, tracing.Tag(tag)
	if kind.IsCompletion() {
		a.Dst = 0
	}
	return a
}

func TestForgettingChangesNoInference(t *testing.T) {
	usual := sweptKept
	defer func() { sweptKept = usual }()
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		kinds := []tracing.Kind{tracing.Irecv, tracing.Irecv, tracing.Irecv, tracing.Waitall, tracing.Wait, tracing.Test, tracing.Start}
		var actions []tracing.Action
		for range 80 {
			a := fromRank1(kinds[rng.IntN(len(kinds)-int(seed%2))], rng.IntN(6))
			if a.Kind == tracing.Wait && seed%3 == 0 && rng.IntN(4) == 0 {
				a.Target = tracing.Latest
			}
			actions = append(actions, a)
		}
		sweptKept = usual
		want, _ := inferOf(t, actions)
		sweptKept = rng.Int32N(4)
		if got, _ := inferOf(t, actions); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}

// A listener is posted first and waited for last, while every other request has a tag of its own.
func TestMemoryDoesNotFollowTheRequests(t *testing.T) {
	usual := sweptKept
	defer func() { sweptKept = usual }()
	sweptKept = 10
	actions := []tracing.Action{fromRank1(tracing.Irecv, 0)}
	for tag := range 2 * idleNames {
		actions = append(actions, fromRank1(tracing.Irecv, 1+tag), tracing.NewAction(tracing.Waitall))
	}
	found, r := inferOf(t, append(actions, fromRank1(tracing.Wait, 0)))
	if !reflect.DeepEqual(found, Inference{Spared: []int{0}, AllTaken: true}) || len(r.requests) > 20 || len(r.queues) > idleNames+40 {
		t.Errorf("%+v, with %d requests and %d queues", found, len(r.requests), len(r.queues))
	}
}
