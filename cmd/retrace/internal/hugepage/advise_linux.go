package hugepage

import "syscall"

func advise(address, length uintptr) {
	start := address &^ uintptr(syscall.Getpagesize()-1)
	_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, address+length-start, syscall.MADV_HUGEPAGE)
}
