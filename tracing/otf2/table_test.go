package otf2

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

func TestTableBehavesAsAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got table[int]
		want := map[wire.Ref]int{}
		for i, ref := range rapid.SliceOf(rapid.Uint32Range(0, 80)).Draw(t, "references") {
			got.set(wire.Ref(ref), i+1)
			want[wire.Ref(ref)] = i + 1
		}
		for ref := range wire.Ref(100) {
			if got.get(ref) != want[ref] {
				t.Fatalf("%d has %d, want %d", ref, got.get(ref), want[ref])
			}
		}
	})
}
