package protocol

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
)

// alone is how long the data of a message takes on an empty network, after so many legs of its handshake.
func (l *library) alone(p *transfer, handshakes float64) float64 {
	path := p.there.path
	return handshakes*l.handshakeLatency(p, p.there) + p.latency(path) + p.volume()/path.Bandwidth
}

// observeStart reports the post that a message has waited for, with the legs of its handshake that have yet to begin.
func (l *library) observeStart(id MessageID, by match.End, handshakes float64) {
	if l.Observer == nil {
		return
	}
	p := &l.transfers[id]
	alone := l.alone(p, handshakes)
	if by == match.Receiver && p.leg == announcing {
		alone += min(max(p.ready-l.Network.Now, 0), l.handshakeLatency(p, p.there))
	}
	l.Observer.Started(id, by, alone)
}

// observeProgress reports that a handshake which lay unread is read, if that is all it waited for.
func (l *library) observeProgress(id MessageID) {
	switch p := &l.transfers[id]; {
	case l.Observer == nil || !p.matched:
	case p.leg == announcing:
		l.Observer.Progressed(id, match.Receiver, l.alone(p, 1))
	default:
		l.Observer.Progressed(id, match.Sender, l.alone(p, 0))
	}
}

// observeQueue reports the link on which a message is about to wait behind others, if any.
func (l *library) observeQueue(id MessageID, c *connection, path *network.Path, passage network.Passage) {
	switch {
	case l.Observer == nil:
	case passage.Jam != platform.NoLink:
		l.Observer.Jammed(id, passage.Jam)
	case c.passed < c.queued && c.first != 0:
		l.Observer.Jammed(id, path.First)
	}
}
