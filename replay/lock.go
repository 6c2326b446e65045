package replay

import (
	"github.com/retrace-mpi/retrace/replay/internal/protocol"
	"github.com/retrace-mpi/retrace/tracing"
)

// A tenure is the way in which a lock is held.
type tenure uint8

const (
	unlocked tenure = iota
	sharedTenure
	exclusiveTenure
)

// A lock guards one rank's share of a window. It is granted in the order in which requests arrive,
// so a shared one waits behind an exclusive one that came before it.
//
// The requests of a WinLockAll pass the queue, and wait only for an exclusive holder. The program took
// that lock earlier than it is asked for, and may count on having it together with those who hold it now.
type lock struct {
	tenure       tenure
	holders      int
	queue, ofAll []lockRequest
}

type lockRequest struct {
	id     protocol.MessageID
	access *targetAccess
	tenure tenure
}

func (l *lock) admits(t tenure) bool {
	return l.holders == 0 || t == sharedTenure && l.tenure == sharedTenure
}

func (l *lock) grant(r lockRequest) {
	l.holders++
	l.tenure = r.tenure
	r.access.tenure = r.tenure
}

// request grants the lock and reports true, or queues the message that asks for it.
func (l *lock) request(purpose errand, id protocol.MessageID) bool {
	r := lockRequest{id, purpose.access, purpose.tenure}
	queue := &l.queue
	if purpose.kind == tracing.WinLockAll {
		queue = &l.ofAll
	}
	if len(*queue) == 0 && l.admits(r.tenure) {
		l.grant(r)
		return true
	}
	*queue = append(*queue, r)
	return false
}

func (l *lock) release(a *targetAccess) {
	l.holders--
	a.tenure = unlocked
}

// grantNext grants the first request in the queue, if it can, and returns its message or 0.
func (l *lock) grantNext() protocol.MessageID {
	queue := &l.ofAll
	if len(*queue) == 0 {
		queue = &l.queue
	}
	if len(*queue) == 0 || !l.admits((*queue)[0].tenure) {
		return 0
	}
	r := (*queue)[0]
	*queue = (*queue)[1:]
	l.grant(r)
	return r.id
}
