package network

import "github.com/retrace-mpi/retrace/platform"

// A backlog estimates a link's queue. Flows share bandwidth as a fluid and have no
// queue, but a packet waits for those that reached the link before it.
//
// It is apart from the queues of queueing.go, which share bandwidth. A backlog shares none: it delays
// a start, takes a burst off a volume, and says whether data is coming the other way.
type backlog struct {
	// drained is when the link will have passed all that was sent its way, and fed when the links before it will have.
	drained, fed float64
}

// queued returns the links of a path whose backlogs the model needs.
func (p *Path) queued() []*link {
	if p.queues {
		return p.links
	}
	return nil
}

// Busy returns how much longer some link of a path has bytes to pass.
func (n *Network) Busy(path *Path) (seconds float64) {
	for _, b := range path.queued() {
		seconds = later(seconds, b.drained-n.Now)
	}
	return seconds
}

// A Passage is what the queues of a path do to a message.
type Passage struct {
	// Wait is its time behind earlier messages, most of it on the link Jam.
	Wait float64
	Jam  platform.LinkID
	// Volume is what is left to flow once idle links have passed their burst.
	Volume float64
}

// wait returns how long a packet that is sent now spends in the link's queue.
func (n *Network) wait(b *link) float64 {
	if ahead := b.drained - later(b.fed, n.Now); ahead > 0 {
		return earlier(ahead, float64(n.Params.Real.Queue)*b.perByte)
	}
	return 0
}

// later is the counterpart of earlier.
func later(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

// Pass returns the passage of a handshake, which waits on every link and adds to no queue.
func (n *Network) Pass(path *Path) Passage {
	passage, longest := Passage{Jam: platform.NoLink}, 0.0
	for _, b := range path.queued() {
		wait := n.wait(b)
		passage.Wait += wait
		if wait > longest {
			longest, passage.Jam = wait, b.id
		}
	}
	return passage
}

// Enqueue adds a volume to the queues of a path. It waits only on the first
// link: a wait for a later one would leave those before it idle.
func (n *Network) Enqueue(path *Path, volume float64) Passage {
	if len(path.queued()) == 0 {
		return Passage{Jam: platform.NoLink, Volume: volume}
	}
	passage := Passage{Wait: n.wait(path.links[0]), Jam: platform.NoLink}
	if passage.Wait > 0 {
		passage.Jam = path.links[0].id
	}
	burst, fed := float64(n.Params.Real.Burst), n.Now
	for _, b := range path.queued() {
		b.fed = later(b.fed, fed)
		b.drained = later(b.drained, n.Now-burst*b.perByte) + volume*b.perByte
		fed = later(fed, b.drained)
		passage.Volume = later(passage.Volume, (b.drained-n.Now)/b.perByte)
	}
	if burst == 0 || passage.Volume > volume {
		passage.Volume = volume
	}
	return passage
}
