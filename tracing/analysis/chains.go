package analysis

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/internal/spill"
	"github.com/retrace-mpi/retrace/tracing"
)

// An activity is a computation, an overhead or a part of a transfer, with the one that let it begin.
// It lasts from the end of that one to its own.
type activity struct {
	before activityID
	piece
	// action and rank are those that it counts for.
	action actionRef
	rank   tracing.Rank
	// delay is the part of a transfer that passes before its bytes flow.
	delay float64
}

// An activityID is a place in [chains]. An activity comes after the one before it.
type activityID int64

const noActivity activityID = 0

// chains holds the chains of activities that may yet become the critical path.
//
// Each rank, and each message in flight, is the head of a chain that leads back to
// the start of its job. A rank that has waited for a message drops its own chain
// and goes on with the message's, so chains soon merge and most activities die:
//
//	rank 0   a ── b ── c        when rank 0 takes up m, nothing leads back to c
//	              └── m ── f
//	rank 1   d ── e             and if rank 1 has done likewise, nor to d and e
//
// So activities are appended to a list, from which prune removes the dead ones now
// and then. What is left still grows with the run: the common trunk, or a chain
// for each group of ranks that never hears of the others. Its oldest part goes
// to a temporary file, which is seldom read before the end.
type chains struct {
	// old has the activities from 0 on, in whole blocks, and recent those that follow.
	old    spill.List[activity]
	recent []activity
	// crowded is the length of recent at which to prune again.
	crowded int
	// cached is the block of old that was read last, and begins at cachedFrom.
	cached     []activity
	cachedFrom activityID
	moved      []activityID // scratch for prune
	err        error
}

// These are variables so that a test can make a short run take the way of a long one.
var (
	// blockLength is the number of activities that are read at once.
	blockLength activityID = 1 << 10
	// leastGarbage is the number of activities that are worth pruning, and mostRecent the number that may stay in memory.
	leastGarbage, mostRecent = 1 << 14, 1 << 16
)

func newChains() *chains {
	return &chains{recent: []activity{noActivity: {}}, crowded: leastGarbage}
}

func (c *chains) firstRecent() activityID { return activityID(c.old.Len()) }

func (c *chains) add(a activity) activityID {
	c.recent = append(c.recent, a)
	return c.firstRecent() + activityID(len(c.recent)-1)
}

// at returns an activity, which is valid until the next call on c.
func (c *chains) at(id activityID) *activity {
	if first := c.firstRecent(); id >= first {
		return &c.recent[id-first]
	}
	return c.oldAt(id)
}

func (c *chains) oldAt(id activityID) *activity {
	if from := id - id%blockLength; c.cached == nil || from != c.cachedFrom {
		c.cached = slices.Grow(c.cached[:0], int(blockLength))[:blockLength]
		c.cachedFrom = from
		if err := c.old.Read(c.cached, int64(from)); err != nil {
			c.err = cmp.Or(c.err, err)
			clear(c.cached) // which ends the chain
		}
	}
	return &c.cached[id-c.cachedFrom]
}

func (c *chains) isCrowded() bool { return len(c.recent) >= c.crowded && c.err == nil }

// prune keeps the recent activities that some head leads back to, and gives the heads their new ids.
func (c *chains) prune(heads []*activityID) {
	first := c.firstRecent()
	c.moved = slices.Grow(c.moved[:0], len(c.recent))[:len(c.recent)]
	clear(c.moved)

	// Mark each chain, back to where it joins one that is marked.
	const dead, alive = 0, -1
	for _, head := range heads {
		for id := *head; id >= first && c.moved[id-first] == dead; id = c.recent[id-first].before {
			c.moved[id-first] = alive
		}
	}
	if first == noActivity {
		c.moved[noActivity] = alive
	}

	// Close the gaps. The order stays, so the one before an activity has always moved already.
	follow := func(id *activityID) {
		if *id >= first {
			*id = c.moved[*id-first]
		}
	}
	kept := 0
	for i, mark := range c.moved {
		if mark == dead {
			continue
		}
		c.moved[i] = first + activityID(kept)
		c.recent[kept] = c.recent[i]
		follow(&c.recent[kept].before)
		kept++
	}
	c.recent = c.recent[:kept]
	for _, head := range heads {
		follow(head)
	}

	if room := mostRecent + 2*len(heads); kept > room {
		c.retire(kept - room/2)
	}
	// To wait for as many new activities as were looked at makes pruning cost a constant for each.
	c.crowded = 2*len(c.recent) + len(heads) + leastGarbage
}

// retire moves the oldest activities to the file: as many whole blocks as fit in count.
func (c *chains) retire(count int) {
	count -= count % int(blockLength)
	if err := c.old.Append(c.recent[:count]); err != nil {
		c.err = cmp.Or(c.err, err)
		return
	}
	c.recent = slices.Delete(c.recent, 0, count)
}

// A finishedChain reads one chain in time order, although its links point backwards.
// It notes where the chain leaves each block, and turns it round a block at a time.
type finishedChain struct {
	chains *chains
	// exits holds the chain's latest activity in each block that has any, in time order.
	exits  []activityID
	failed atomic.Pointer[error]
}

// finish returns the chain that ends at last. No activity may be added afterwards.
func (c *chains) finish(last activityID) *finishedChain {
	chain := &finishedChain{chains: c}
	for id := last; id != noActivity; {
		chain.exits = append(chain.exits, id)
		for from := max(id-id%blockLength, 1); id >= from; {
			id = c.at(id).before
		}
	}
	slices.Reverse(chain.exits)
	return chain
}

// all yields the activities in time order. Several goroutines may run it at once.
func (f *finishedChain) all(yield func(*activity) bool) {
	c := f.chains
	var buffer []activity
	var backwards []*activity
	for _, exit := range f.exits {
		from := exit - exit%blockLength
		var block []activity
		if from >= c.firstRecent() {
			block = c.recent[from-c.firstRecent():]
		} else {
			buffer = slices.Grow(buffer[:0], int(blockLength))[:exit-from+1]
			if err := c.old.Read(buffer, int64(from)); err != nil {
				f.failed.Store(&err)
				return
			}
			block = buffer
		}
		backwards = backwards[:0]
		for id := exit; id >= max(from, 1); id = block[id-from].before {
			backwards = append(backwards, &block[id-from])
		}
		for _, a := range slices.Backward(backwards) {
			if !yield(a) {
				return
			}
		}
	}
}

func (f *finishedChain) failure() error {
	if err := f.failed.Load(); err != nil {
		return *err
	}
	return nil
}
