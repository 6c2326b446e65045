// Package hugepage asks the system for huge pages of memory, where it gives
// them only on request. One spares 512 page faults, and many misses of the
// address cache. This is only advice: without it a program is slower, and as right.
package hugepage

import "unsafe"

const (
	size = 2 << 20
	// heapSize is how much of the heap [Heap] covers. It is a size that stacks have.
	heapSize = 32 << 20
)

// Heap asks for huge pages under the first 32 MB that the program will allocate.
//
// Go has no setting for that, but it reuses the addresses that it has freed. A
// large stack comes from the heap too and, unlike a slice, is freed without a
// collection, which would cost half of what the pages save.
func Heap() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		var top byte
		growStack(nil)
		// The part of the heap that is in use lies just below the new stack.
		const length = heapSize + 2*size
		advise(uintptr(unsafe.Pointer(&top))-length, length)
	}()
	<-done
}

// A frame with room for a bulk, and for the copy that the compiler makes, needs a stack of heapSize.
type bulk [heapSize/4 + size]byte

// growStack has such a frame. Given nil, it touches none of it.
//
//go:noinline
func growStack(b *bulk) {
	if b != nil {
		take(*b)
	}
}

//go:noinline
func take(bulk) {}
