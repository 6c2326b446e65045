package slab

import "math/bits"

// HashPair hashes two ranks or hosts, and what else tells their entries apart.
//
// Neighbours mostly talk to peers at the same distances. So a block of successive sources
// gets successive hashes for each distance, and finds its entries in a few cache lines.
func HashPair[ID ~int32](src, dst ID, rest uint64) uint64 {
	const block = 64
	place := uint64(uint32(src)/block)<<32 | uint64(uint32(dst-src))
	high, low := bits.Mul64(place^0x1d8e4e27c47d124f, rest^0x9e3779b97f4a7c15)
	// Without a second round, keys that zero the low bits of one factor would crowd together.
	return (high^low)*0xd6e8feb86659fd93>>32 + uint64(uint32(src)%block)
}
