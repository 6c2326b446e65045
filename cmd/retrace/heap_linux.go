package main

import (
	"syscall"
	"unsafe"
)

const (
	hugePage = 2 << 20
	// advisedBytes is how much of the heap [adviseHugePages] covers. It is a size that stacks have.
	advisedBytes = 32 << 20
)

// adviseHugePages asks for huge pages under the first 32 MB that the program will allocate.
// One spares 512 page faults. This is only advice: without it the program is slower, and as right.
//
// Go has no setting for that, but it reuses the addresses that it has freed. A
// large stack comes from the heap too and, unlike a slice, is freed without a
// collection, which would cost half of what the pages save.
func adviseHugePages() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		var top byte
		growStack(nil)
		// The part of the heap that is in use lies just below the new stack.
		const length = advisedBytes + 2*hugePage
		start := (uintptr(unsafe.Pointer(&top)) - length) &^ uintptr(syscall.Getpagesize()-1)
		_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, length, syscall.MADV_HUGEPAGE)
	}()
	<-done
}

// A frame with room for a bulk, and for the copy that the compiler makes, needs a stack of advisedBytes.
type bulk [advisedBytes/4 + hugePage]byte

// growStack has such a frame. Given nil, it touches none of it.
//
//go:noinline
func growStack(b *bulk) {
	if b != nil {
		takeBulk(*b)
	}
}

//go:noinline
func takeBulk(bulk) {}
