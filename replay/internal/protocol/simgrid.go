package protocol

import (
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/match"
	"github.com/retrace-mpi/retrace/replay/internal/network"
	"github.com/retrace-mpi/retrace/tracing"
)

// simGrid is the protocol of SimGrid's SMPI. A message is one transfer, with
// the same id, whose latency and bandwidth have factors by size.
type simGrid struct {
	Options
	// payload is that of the latest message, of so many bytes.
	bytes   int64
	payload network.Payload
}

// header is what SMPI adds to the bytes of every message.
const header = 16

// isDetached reports whether the sender goes on without waiting for the transfer.
func (s *simGrid) isDetached(m *Message) bool {
	return m.Mode == Buffered || (m.Mode == Standard || m.Mode == Direct) && m.Bytes < s.Params.DetachedBelow
}

// isEager reports whether the transfer starts without waiting for the receive.
func (s *simGrid) isEager(m *Message) bool {
	return m.Bytes < s.Params.EagerBelow && m.Mode != Synchronous || m.Mode == Direct
}

func (s *simGrid) Send(id MessageID, m *Message, matched bool) (done bool, err error) {
	if matched || s.isEager(m) {
		err = s.start(id, m, match.Sender)
	}
	return s.isDetached(m), err
}

func (s *simGrid) Recv(id MessageID, m *Message) error {
	if s.isEager(m) {
		return nil
	}
	return s.start(id, m, match.Receiver)
}

func (s *simGrid) start(id MessageID, m *Message, by match.End) error {
	if m.Bytes != s.bytes {
		size := m.Bytes + header
		s.bytes = m.Bytes
		s.payload.LatencyFactor = s.Params.LatencyFactor.Of(size)
		s.payload.Volume = float64(size) / s.Params.BandwidthFactor.Of(size)
	}
	launch, err := s.Network.Transfer(network.TransferID(id), s.host(m.Src), s.host(m.Dst), s.payload)
	if err == nil && s.Observer != nil {
		s.Observer.Started(id, by, launch.Alone)
		if launch.Active {
			s.Observer.Active(id)
		}
	}
	return err
}

func (s *simGrid) Activate(id network.TransferID) { s.Observer.Active(MessageID(id)) }

func (s *simGrid) Arrive(a network.Arrival) {
	if s.Observer != nil {
		s.Observer.Jammed(MessageID(a.Owner), platform.LinkID(a.Bottleneck))
		s.Observer.Arrived(MessageID(a.Owner))
	}
	s.Done(MessageID(a.Owner), SenderDone|ReceiverDone)
}

func (s *simGrid) NeedsProgress() bool        { return false }
func (s *simGrid) Leave(tracing.PID, float64) {}
func (s *simGrid) Enter(tracing.PID, float64) {}

func (s *simGrid) HasOverheads() bool {
	return !s.Network.Ideal && (s.Params.Send != nil || s.Params.Isend != nil || s.Params.Recv != nil)
}

func (s *simGrid) SendOverhead(m Message, blocking bool) float64 {
	switch {
	case !blocking:
		return s.Params.Isend.Of(m.Bytes)
	case s.isDetached(&m):
		return s.Params.Send.Of(m.Bytes)
	}
	return 0
}

func (s *simGrid) RecvOverhead(m *Message) float64 {
	if !s.isDetached(m) {
		return 0
	}
	return s.Params.Recv.Of(m.Bytes)
}

func (s *simGrid) TestPause(failures int) float64 {
	if !s.Params.GrowTest {
		return s.Params.Test
	}
	return float64(1+failures) * s.Params.Test
}

// Window is 0: each flow counts in SimGrid's shares.
func (*simGrid) Window(Message) int { return 0 }
