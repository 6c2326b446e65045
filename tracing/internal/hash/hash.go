// Package hash makes fingerprints of numbers. They are the same in every run.
package hash

// Pack puts two numbers into one word.
func Pack(high, low int32) uint64 { return uint64(uint32(high))<<32 | uint64(uint32(low)) }

// Mix gives a word that looks random, and another for each x. It is the finaliser of SplitMix64.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
