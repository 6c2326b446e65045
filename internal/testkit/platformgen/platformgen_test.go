package platformgen

import (
	"math/rand/v2"
	"testing"
)

func TestSeedDecidesThePlatform(t *testing.T) {
	kinds, texts := map[string]bool{}, map[string]bool{}
	const seeds = 200
	for seed := range uint64(seeds) {
		first, again := Random(rand.New(rand.NewPCG(seed, 0))), Random(rand.New(rand.NewPCG(seed, 0)))
		if first.XML != again.XML {
			t.Fatalf("seed %d gave two platforms", seed)
		}
		kinds[first.Kind], texts[first.XML] = true, true
	}
	if len(kinds) != len(Kinds) || len(texts) != seeds {
		t.Errorf("%d seeds gave %d platforms of %d kinds", seeds, len(texts), len(kinds))
	}
}
