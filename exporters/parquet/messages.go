package parquet

import "github.com/retrace-mpi/retrace/tracing"

// A message is what a Send notes, or a Recv, which sets only the first four fields.
type message struct {
	id         tracing.MessageID
	isReceived bool
	received   float64
	recvStep   int64

	sent       float64
	sendStep   int64
	bytes      int64
	job        tracing.JobID
	src, dst   tracing.Rank
	comm       tracing.CommID
	tag        tracing.Tag
	collective tracing.Kind
	oneSided   tracing.Kind
	role       tracing.Role
}

// A messageRow is a row of messages.parquet.
type messageRow struct {
	Job        string            `parquet:"job,optional"`
	Src        tracing.Rank      `parquet:"src"`
	Dst        tracing.Rank      `parquet:"dst"`
	Tag        *tracing.Tag      `parquet:"tag"`
	Bytes      int64             `parquet:"bytes"`
	Collective string            `parquet:"collective,optional"`
	Sent       float64           `parquet:"sent"`
	Received   *float64          `parquet:"received"`
	ID         tracing.MessageID `parquet:"id"`
	Comm       tracing.CommID    `parquet:"comm"`
	SendStep   *int64            `parquet:"send_step"`
	RecvStep   *int64            `parquet:"recv_step"`
	OneSided   string            `parquet:"one_sided,optional"`
	Role       string            `parquet:"role,optional"`
}

// roleNames has no name for the role of an ordinary message.
var roleNames = [...]string{
	tracing.PutData: "put_data", tracing.FetchedData: "fetched_data", tracing.Request: "request",
	tracing.Notice: "notice", tracing.Grant: "grant", tracing.Ack: "ack",
}

// fillMessage keeps a send until its receive comes, which gives the row.
func (w *Writer) fillMessage(row *messageRow, m *message) bool {
	if !m.isReceived {
		w.inFlight.Add(m.id, *m)
		return false
	}
	whole := w.inFlight.Take(m.id)
	whole.isReceived = true
	whole.received = m.received
	whole.recvStep = m.recvStep
	*m = whole
	*row = w.messageRow(m)
	return true
}

// unreceived yields the rows of the messages that are still in flight.
func (w *Writer) unreceived(yield func(messageRow) bool) {
	for _, m := range w.inFlight.All() {
		if !yield(w.messageRow(&m)) {
			return
		}
	}
}

func (w *Writer) messageRow(m *message) messageRow {
	return messageRow{
		Job:        w.processes[w.roster.Slot(tracing.Process{Job: m.job})].Job,
		Src:        m.src,
		Dst:        m.dst,
		Tag:        natural(&m.tag),
		Bytes:      m.bytes,
		Collective: kindName(m.collective),
		Sent:       m.sent,
		Received:   onlyIf(m.isReceived, &m.received),
		ID:         m.id,
		Comm:       m.comm,
		SendStep:   natural(&m.sendStep),
		RecvStep:   natural(&m.recvStep),
		OneSided:   kindName(m.oneSided),
		Role:       roleNames[m.role],
	}
}
