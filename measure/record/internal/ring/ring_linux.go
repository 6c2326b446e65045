package ring

import (
	"math"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const capacity = 1 << 13

// A Ring is a queue with one writer and one reader, whose counters wrap around.
type Ring struct {
	claims, recorded, bell atomic.Uint32
	scribe, regions        uint32
	taken                  atomic.Uint32
	_                      [40]byte
	written                atomic.Uint32
	_                      [60]byte
	read                   atomic.Uint32
	_                      [60]byte
	records                [capacity]Record
}

// A Segment is the number by which another process attaches a ring.
type Segment int

// New makes a ring that this process is the scribe of. It is System V memory,
// which no full disk or limit on files touches, and goes with its last user.
func New(regions bool) (*Ring, Segment, error) {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, int(unsafe.Sizeof(Ring{})), unix.IPC_CREAT|0o600)
	if err != nil {
		return nil, 0, err
	}
	memory, err := unix.SysvShmAttach(id, 0, 0)
	_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil)
	if err != nil {
		return nil, 0, err
	}
	r := (*Ring)(unsafe.Pointer(&memory[0]))
	r.scribe = uint32(os.Getpid())
	if regions {
		r.regions = 1
	}
	return r, Segment(id), nil
}

// Claims returns how many processes have called MPI_Init. Only the first is recorded.
func (r *Ring) Claims() int { return int(r.claims.Load()) }

// Recorded returns the pid of the recorded process, or 0.
func (r *Ring) Recorded() int { return int(r.recorded.Load()) }

// RefuseClaim tells the recorder that another job has the folder. It must come before its [Claim] is freed.
func (r *Ring) RefuseClaim() { r.taken.Store(1) }

// The operations of futex(2).
const (
	futexWait = 0
	futexWake = 1
)

// Drain passes the waiting records to take, and frees each only once take is done with it.
// It then sleeps until the bell rings, at most for so long.
func (r *Ring) Drain(take func(*Record), sleep time.Duration) {
	bell := r.bell.Load()
	written := r.written.Load()
	for at := r.read.Load(); at != written; at++ {
		take(&r.records[at%capacity])
	}
	r.read.Store(written)
	futex(&r.read, futexWake, math.MaxInt32, 0)
	futex(&r.bell, futexWait, bell, sleep)
}

// Wake ends the sleep of [Ring.Drain].
func (r *Ring) Wake() {
	r.bell.Add(1)
	futex(&r.bell, futexWake, 1, 0)
}

// IsFull reports whether the recorder has to wait.
func (r *Ring) IsFull() bool { return r.written.Load()-r.read.Load() == capacity }

// futex may return early and for any reason, which its callers allow for.
func futex(word *atomic.Uint32, operation uintptr, value uint32, timeout time.Duration) {
	limit := unix.NsecToTimespec(timeout.Nanoseconds())
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), operation, uintptr(value), uintptr(unsafe.Pointer(&limit)), 0, 0)
}
