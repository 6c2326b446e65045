package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"
)

// isAdvised reports whether the kernel has noted the advice for the middle of b.
func isAdvised(t *testing.T, b []byte) bool {
	defer runtime.KeepAlive(b)
	mappings, err := os.ReadFile("/proc/self/smaps")
	if _, missing := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil || missing != nil {
		t.Skip("the system has no huge pages")
	}
	address, within := uintptr(unsafe.Pointer(&b[len(b)/2])), false
	for line := range strings.Lines(string(mappings)) {
		var from, to uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &from, &to); err == nil {
			within = from <= address && address < to
		} else if within && strings.HasPrefix(line, "VmFlags:") {
			return slices.Contains(strings.Fields(line), "hg")
		}
	}
	return false
}

// adviseHugePages leans on how Go places stacks and slices, which a new release may change.
func TestAdviceReachesTheHeap(t *testing.T) {
	adviseHugePages()
	// The stack is freed just after adviseHugePages returns.
	for tries := 0; !isAdvised(t, make([]byte, advisedBytes/2)); tries++ {
		if tries == 10 {
			t.Fatal("memory allocated after adviseHugePages has no advice")
		}
		time.Sleep(10 * time.Millisecond)
	}
}
