// Package hugepage asks the system for huge pages of memory, where it gives
// them only on request. One spares 512 page faults, and many misses of the address cache.
package hugepage

// Size is the usual size of a huge page, in bytes.
const Size = 2 << 20

// Advise asks for b, which starts a page, to be given huge pages when it is
// first touched. A system that declines is slower, and as right.
func Advise(b []byte) { advise(b) }
