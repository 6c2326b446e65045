package slab

import "syscall"

// adviseHuge is only advice: a system that declines it is slower, and as right.
func adviseHuge(b []byte) { _ = syscall.Madvise(b, syscall.MADV_HUGEPAGE) }
