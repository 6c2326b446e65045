package replay_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// looping returns programs that go three times round a random body. A tangled one has two of its actions swapped.
func looping(rng *rand.Rand, tangled bool) [][]tracing.Action {
	programs := tracegen.Random(rng, tracegen.Options{Ranks: 2 + rng.IntN(9), Phases: 1 + rng.IntN(4), Lockstep: rng.IntN(3) == 0, SimGridOnly: true})
	for r, p := range programs {
		body := slices.Repeat(p[1:len(p)-1], 3)
		if tangled && len(body) > 0 {
			i, j := rng.IntN(len(body)), rng.IntN(len(body))
			body[i], body[j] = body[j], body[i]
		}
		programs[r] = slices.Concat(p[:1], body, p[len(p)-1:])
	}
	return programs
}

func TestTracersChangeNoResultAndNoDeadlockReport(t *testing.T) {
	p, dir := cluster(t, `bb_bw="300MBps" bb_lat="1us"`), t.TempDir()
	ended, stuck := 0, 0
	for seed := range uint64(1500) {
		text := tracegen.Text(looping(rand.New(rand.NewPCG(seed, 0)), seed%8 != 0))
		trace, _, err := retrace.Load(t.Context(), write(t, dir, fmt.Sprint(seed), text), retrace.LoadOptions{})
		if err != nil {
			continue // a swap can make a trace invalid
		}
		got, gotErr := replay.Run(t.Context(), trace, replay.Options{Platform: p})
		want, wantErr := replay.Run(t.Context(), trace, replay.Options{Platform: p, Tracers: []tracing.Tracer{tracing.NopTracer{}}})
		if !reflect.DeepEqual(got, want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("seed %d: got %+v, %v\nwant %+v, %v", seed, got, gotErr, want, wantErr)
		}
		if errors.As(gotErr, new(*replay.DeadlockError)) {
			stuck++
		} else if gotErr == nil {
			ended++
		}
	}
	if ended < 200 || stuck < 200 {
		t.Errorf("only %d runs have ended and %d are stuck", ended, stuck)
	}
}
