package analysis

import (
	"github.com/retrace-mpi/retrace/internal/inflight"
	"github.com/retrace-mpi/retrace/tracing"
)

// A flight is what a message carries of its causes.
type flight struct {
	id tracing.MessageID
	// chain led to the start of the transfer.
	chain activityID
	// active is when its bytes began to flow.
	active float64
	// sender and receiver are what the two sides needed of a collective when they posted.
	sender, receiver entry
	// A flight is dropped once it is over and, in a collective, received.
	awaitsRecv, over bool
	// ignored says that it was sent outside the part of the run that is explained.
	ignored bool
}

// flights holds the messages that may still release a rank or be received in a collective.
type flights struct {
	byID inflight.Table[tracing.MessageID, *flight]
	// landed arrived at landedAt. Ranks resume at that same date, so they stay until a later one.
	landed   []*flight
	landedAt float64
	free     []*flight
}

func (fs *flights) get(id tracing.MessageID) *flight {
	f := fs.byID.Get(id)
	if f != nil {
		return f
	}
	f = reuse(&fs.free)
	*f = flight{id: id}
	fs.byID.Add(id, f)
	return f
}

func (fs *flights) land(f *flight, now float64) {
	if now > fs.landedAt {
		for _, old := range fs.landed {
			old.chain = noActivity
			old.over = true
			fs.dropIfDone(old)
		}
		fs.landed = fs.landed[:0]
		fs.landedAt = now
	}
	fs.landed = append(fs.landed, f)
}

// receive returns what the sender of a collective's message needed.
func (fs *flights) receive(id tracing.MessageID) entry {
	f := fs.get(id)
	f.awaitsRecv = false
	fs.dropIfDone(f)
	return f.sender
}

func (fs *flights) dropIfDone(f *flight) {
	if f.over && !f.awaitsRecv {
		fs.byID.Take(f.id)
		fs.free = append(fs.free, f)
	}
}
