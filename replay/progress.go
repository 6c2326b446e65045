package replay

// A presence says whether a process makes progress on its messages. It stays inside
// under a protocol that does not ask. Posting is not enough to bring it back: a
// library reads what has come only when it waits or tests.
type presence uint8

const (
	inside    presence = iota
	away               // it has computed or slept since it last waited
	returning          // it has begun to wait, and the protocol has yet to be told
)

func (e *engine) leaveMPI(p *process) {
	if e.needsProgress && p.presence == inside {
		p.presence = away
		if p.thread == nil || p.thread.leave() {
			e.protocol.Leave(p.pid, e.dateOf(p))
		}
	}
}

func (p *process) beginWait() {
	if p.presence == away {
		p.presence = returning
	}
}

// enterMPI may finish some of the process's sends, so no request may be half changed.
func (e *engine) enterMPI(p *process) {
	if p.presence != inside {
		p.presence = inside
		if p.thread == nil || p.thread.enter() {
			e.protocol.Enter(p.pid, e.dateOf(p))
			e.serveInbox(p)
		}
	}
}

// isInMPI reports whether the rank of a process makes progress.
func (p *process) isInMPI() bool {
	if p.thread != nil {
		return p.thread.inMPI > 0
	}
	return p.presence == inside
}

// leave and enter count a thread, and report whether the rank leaves or enters with it: it is in MPI while any thread is.
func (t *team) leave() bool {
	t.inMPI--
	return t.inMPI == 0
}

func (t *team) enter() bool {
	t.inMPI++
	return t.inMPI == 1
}
