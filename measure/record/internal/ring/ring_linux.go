package ring

import (
	"cmp"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	capacity = 1 << 13
	notes    = 1 << 8
)

// A Ring is a queue with one writer and one reader, whose counters wrap around.
type Ring struct {
	claims, recorded, bell atomic.Uint32
	scribe, regions        uint32
	taken                  atomic.Uint32
	samples                uint32
	tickets, rounds        atomic.Uint32
	_                      [28]byte
	written                atomic.Uint32
	_                      [60]byte
	read                   atomic.Uint32
	_                      [60]byte
	records                [capacity]Record
	notes                  [notes]Note
}

// Options say what the recorder is to do.
type Options struct{ Regions, Samples bool }

// A Segment is the number by which another process attaches a ring.
type Segment int

// New makes a ring that this process is the scribe of. It is System V memory,
// which no full disk or limit on files touches, and goes with its last user.
func New(options Options) (*Ring, Segment, error) {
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
	if options.Regions {
		r.regions = 1
	}
	if options.Samples {
		r.samples = 1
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

// Drain passes on the waiting records and notes in the order in which they came, and frees each only once
// it has been dealt with. It then sleeps until the bell rings, at most for so long.
func (r *Ring) Drain(take func(*Record), takeNote func(*Note), sleep time.Duration) {
	bell := r.bell.Load()
	at, written := r.read.Load(), r.written.Load()
	for _, note := range r.posted(written) {
		for ; int32(note.position-at) > 0; at++ {
			take(&r.records[at%capacity])
		}
		takeNote(note)
		note.state.Store(vacant)
	}
	for ; at != written; at++ {
		take(&r.records[at%capacity])
	}
	r.read.Store(written)
	futex(&r.read, futexWake, math.MaxInt32, 0)
	r.rounds.Add(1)
	futex(&r.rounds, futexWake, math.MaxInt32, 0)
	futex(&r.bell, futexWait, bell, sleep)
}

// posted returns the notes that came while at most so many records were written, in their order.
func (r *Ring) posted(written uint32) (found []*Note) {
	// A note with a later ticket may rely on one that is posted behind this search.
	tickets := r.tickets.Load()
	for i := range r.notes {
		note := &r.notes[i]
		if note.state.Load() == posted && int32(tickets-note.ticket) > 0 && int32(written-note.position) >= 0 {
			found = append(found, note)
		}
	}
	slices.SortFunc(found, func(a, b *Note) int { return int(cmp.Or(int32(a.position-b.position), int32(a.ticket-b.ticket))) })
	return found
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
