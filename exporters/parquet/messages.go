package parquet

import (
	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/parquetfile"
	"github.com/retrace-mpi/retrace/tracing"
)

// A message is a Send or, with only its first four fields set, a Recv.
type message struct {
	id       tracing.MessageID
	time     float64
	step     int64
	received bool

	collective tracing.Kind
	job        tracing.JobID
	src, dst   tracing.Rank
	comm       tracing.CommID
	tag        tracing.Tag
	bytes      int64
}

// messages is the table of messages, in the order in which they are received.
type messages struct {
	table table
	sends export.InFlight[message]
	jobs  []parquetfile.Key
	kinds kindKeys

	job, collective    *parquetfile.Text
	src, dst, comm     *parquetfile.Column[int32]
	tag                *parquetfile.Nullable[int32]
	bytes, id          *parquetfile.Column[int64]
	sent               *parquetfile.Column[float64]
	received           *parquetfile.Nullable[float64]
	sendStep, recvStep *parquetfile.Nullable[int64]
}

func newMessages(t table, roster *export.Roster) *messages {
	m := &messages{
		table:      t,
		job:        parquetfile.NewText(t.Table, "job"),
		src:        parquetfile.NewColumn[int32](t.Table, "src"),
		dst:        parquetfile.NewColumn[int32](t.Table, "dst"),
		tag:        parquetfile.NewNullable[int32](t.Table, "tag"),
		bytes:      parquetfile.NewColumn[int64](t.Table, "bytes"),
		collective: parquetfile.NewText(t.Table, "collective"),
		sent:       parquetfile.NewColumn[float64](t.Table, "sent"),
		received:   parquetfile.NewNullable[float64](t.Table, "received"),
		id:         parquetfile.NewColumn[int64](t.Table, "id"),
		comm:       parquetfile.NewColumn[int32](t.Table, "comm"),
		sendStep:   parquetfile.NewNullable[int64](t.Table, "send_step"),
		recvStep:   parquetfile.NewNullable[int64](t.Table, "recv_step"),
	}
	m.kinds = newKindKeys(m.collective)
	for _, label := range roster.Labels {
		m.jobs = append(m.jobs, m.job.Key(label))
	}
	return m
}

func (m *messages) add(batch []message) error {
	for i := range batch {
		if hook := &batch[i]; hook.received {
			send := m.sends.Take(hook.id)
			m.addRow(&send, hook)
		} else {
			m.sends.Add(hook.id, *hook)
		}
	}
	return m.table.Err()
}

func (m *messages) addUnreceived() {
	for _, send := range m.sends.All() {
		m.addRow(&send, &message{step: -1})
	}
}

func (m *messages) addRow(send, recv *message) {
	m.job.Add(m.jobs[send.job])
	m.src.Add(int32(send.src))
	m.dst.Add(int32(send.dst))
	m.tag.AddNatural(int32(send.tag))
	m.bytes.Add(send.bytes)
	m.collective.Add(m.kinds[send.collective])
	m.sent.Add(send.time)
	m.received.Add(recv.time, recv.received)
	m.id.Add(int64(send.id))
	m.comm.Add(int32(send.comm))
	m.sendStep.AddNatural(send.step)
	m.recvStep.AddNatural(recv.step)
	m.table.EndRow()
}
