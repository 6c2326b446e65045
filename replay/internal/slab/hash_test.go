package slab

import (
	"slices"
	"testing"
)

func TestHashPairSpreadsRegularPatterns(t *testing.T) {
	const pairs, buckets = 1 << 12, 1 << 14
	patterns := map[string]func(i int32) (src, dst int32, tag uint64){
		"ring":        func(i int32) (int32, int32, uint64) { return i, (i + 1) % pairs, 0 },
		"row leaders": func(i int32) (int32, int32, uint64) { return i * buckets, (i + 1) * buckets, 0 },
		"gather":      func(i int32) (int32, int32, uint64) { return i, 0, 0 },
		"scatter":     func(i int32) (int32, int32, uint64) { return 0, i, 0 },
		"all to all":  func(i int32) (int32, int32, uint64) { return i / 64, i % 64, 0 },
		"tags":        func(i int32) (int32, int32, uint64) { return 0, 1, uint64(i) },
	}
	for name, pair := range patterns {
		load := make([]int, buckets)
		for i := range int32(pairs) {
			load[HashPair(pair(i))%buckets]++
		}
		if fullest := slices.Max(load); fullest > 8 {
			t.Errorf("%s: a bucket has %d pairs", name, fullest)
		}
	}
}

func TestHashPairKeepsNeighboursTogether(t *testing.T) {
	lines := map[uint64]bool{}
	for src := range int32(1024) {
		lines[HashPair(src, src+32, 7)/16] = true
	}
	if len(lines) > 1024/8 {
		t.Errorf("the buckets of 1,024 neighbours lie in %d cache lines", len(lines))
	}
}
