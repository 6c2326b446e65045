package otf2

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// neighborTag keeps the messages of neighbourhood collectives apart from the program's.
const neighborTag = math.MaxInt32

// neighborEvents writes the start or the end of each message of a neighbourhood
// collective, since the event of a collective cannot name neighbours.
func (w *Writer) neighborEvents(l *location, j *job, a *tracing.Action, index int, receive, send wire.RecordID) {
	e := wire.Event{Ref: j.comm(a.Comm), Tag: neighborTag, Request: requestID(index)}
	write := func(id wire.RecordID, peer tracing.Rank, bytes int64) {
		e.Type = id
		e.Peer = uint32(peer)
		e.Bytes = uint64(bytes)
		e.Request += 1 << 32 // above every index
		w.emit(l, &e)
	}
	if a.Extra == nil {
		return
	}
	for _, block := range a.Extra.Recvs {
		write(receive, block.Peer, block.Count*a.RecvType.Size())
	}
	for _, block := range a.Extra.Sends {
		write(send, block.Peer, block.Count*a.SendType.Size())
	}
}
