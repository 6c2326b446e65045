package parquet

import (
	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/parquetfile"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// An event is a row of events.parquet.
type event struct {
	start, end, flops float64
	step              int64
	export.Summary
	slot export.Slot
	line uint32
	kind tracing.Kind
}

type explainedEvent struct {
	event
	times   analysis.Times
	culprit tracing.Rank
	link    tracing.LinkID
}

// events is the table of actions, in the order in which they end.
type events struct {
	table  table
	roster *export.Roster
	// constants holds, by slot, the values that all rows of a rank share.
	constants []rankValues
	kinds     kindKeys

	process                processColumns
	action, file           *parquetfile.Text
	start, end             *parquetfile.Column[float64]
	flops                  *parquetfile.Nullable[float64]
	peer, root, tag, comm  *parquetfile.Nullable[int32]
	recvPeer, recvTag      *parquetfile.Nullable[int32]
	bytes, recvBytes, line *parquetfile.Nullable[int64]
	step                   *parquetfile.Nullable[int64]

	classes     [analysis.Contention + 1]*parquetfile.Column[float64]
	culpritRank *parquetfile.Nullable[int32]
	culpritLink *parquetfile.Text
	links       map[tracing.LinkID]parquetfile.Key
}

type rankValues struct {
	processValues
	file parquetfile.Key
}

func newEvents(t table, roster *export.Roster, explained bool) *events {
	e := &events{
		table: t, roster: roster,
		process:   newProcessColumns(t),
		action:    parquetfile.NewText(t.Table, "action"),
		start:     parquetfile.NewColumn[float64](t.Table, "start"),
		end:       parquetfile.NewColumn[float64](t.Table, "end"),
		peer:      parquetfile.NewNullable[int32](t.Table, "peer"),
		root:      parquetfile.NewNullable[int32](t.Table, "root"),
		tag:       parquetfile.NewNullable[int32](t.Table, "tag"),
		bytes:     parquetfile.NewNullable[int64](t.Table, "bytes"),
		flops:     parquetfile.NewNullable[float64](t.Table, "flops"),
		file:      parquetfile.NewText(t.Table, "file"),
		line:      parquetfile.NewNullable[int64](t.Table, "line"),
		step:      parquetfile.NewNullable[int64](t.Table, "step"),
		comm:      parquetfile.NewNullable[int32](t.Table, "comm"),
		recvPeer:  parquetfile.NewNullable[int32](t.Table, "recv_peer"),
		recvTag:   parquetfile.NewNullable[int32](t.Table, "recv_tag"),
		recvBytes: parquetfile.NewNullable[int64](t.Table, "recv_bytes"),
	}
	if explained {
		for class := range e.classes {
			e.classes[class] = parquetfile.NewColumn[float64](t.Table, analysis.Class(class).String())
		}
		e.culpritRank = parquetfile.NewNullable[int32](t.Table, "culprit_rank")
		e.culpritLink = parquetfile.NewText(t.Table, "culprit_link")
		e.links = map[tracing.LinkID]parquetfile.Key{tracing.NoLink: parquetfile.Null}
	}
	e.kinds = newKindKeys(e.action)
	return e
}

// prepare waits for the first batch, so that the names of a million hosts are not hashed on the engine's core.
func (e *events) prepare() {
	if e.constants != nil {
		return
	}
	e.constants = make([]rankValues, e.roster.Len())
	for slot, p := range e.roster.All() {
		file := e.roster.Jobs[p.Job].Trace.Position(p.Rank, -1).File
		e.constants[slot] = rankValues{e.process.valuesOf(e.roster, p), e.file.Key(file)}
	}
}

func (e *events) add(batch []event) error {
	e.prepare()
	for i := range batch {
		e.addValues(&batch[i])
		e.table.EndRow()
	}
	return e.table.Err()
}

func (e *events) addExplained(batch []explainedEvent) error {
	e.prepare()
	for i := range batch {
		row := &batch[i]
		e.addValues(&row.event)
		for class, column := range e.classes {
			column.Add(row.times.Of(analysis.Class(class)))
		}
		e.culpritRank.AddNatural(int32(row.culprit))
		link, ok := e.links[row.link]
		if !ok {
			link = e.culpritLink.Key(e.roster.Link(row.link).Name)
			e.links[row.link] = link
		}
		e.culpritLink.Add(link)
		e.table.EndRow()
	}
	return e.table.Err()
}

func (e *events) addValues(row *event) {
	constants := &e.constants[row.slot]
	e.process.add(&constants.processValues)
	e.action.Add(e.kinds[row.kind])
	e.start.Add(row.start)
	e.end.Add(row.end)
	e.peer.AddNatural(int32(row.Peer))
	e.root.AddNatural(int32(row.Root))
	e.tag.AddNatural(int32(row.Tag))
	e.bytes.AddNatural(row.Bytes)
	e.flops.Add(row.flops, export.HasFlops(row.kind))
	e.file.Add(constants.file)
	e.line.Add(int64(row.line), row.line > 0)
	e.step.AddNatural(row.step)
	e.comm.AddNatural(int32(row.Comm))
	e.recvPeer.AddNatural(int32(row.RecvPeer))
	e.recvTag.AddNatural(int32(row.RecvTag))
	e.recvBytes.AddNatural(row.RecvBytes)
}
