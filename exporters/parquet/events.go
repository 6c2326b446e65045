package parquet

import (
	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// An event is what the hooks note of an action.
type event struct {
	start, end float64
	// amount is flops, or seconds if inSeconds.
	amount     float64
	step, line int64
	export.Summary
	algorithm string
	process   tracing.Process
	kind      tracing.Kind
	inSeconds bool
	scope     *tracing.Scope
	measured  float64
}

// An explainedEvent adds what the analyzer says of the action.
type explainedEvent struct {
	event
	times   analysis.Times
	culprit tracing.Rank
	link    tracing.LinkID
}

// An eventRow is a row of events.parquet.
type eventRow struct {
	processColumns
	Action    string          `parquet:"action,optional"`
	Start     float64         `parquet:"start"`
	End       float64         `parquet:"end"`
	Peer      *tracing.Rank   `parquet:"peer"`
	Root      *tracing.Rank   `parquet:"root"`
	Tag       *tracing.Tag    `parquet:"tag"`
	Bytes     *int64          `parquet:"bytes"`
	Flops     *float64        `parquet:"flops"`
	File      string          `parquet:"file,optional"`
	Line      *int64          `parquet:"line"`
	Step      *int64          `parquet:"step"`
	Comm      *tracing.CommID `parquet:"comm"`
	RecvPeer  *tracing.Rank   `parquet:"recv_peer"`
	RecvTag   *tracing.Tag    `parquet:"recv_tag"`
	RecvBytes *int64          `parquet:"recv_bytes"`
	Seconds   *float64        `parquet:"seconds"`
	Algorithm string          `parquet:"algorithm,optional"`
	scopeColumns
	Measured float64 `parquet:"measured,optional"`
	Thread   int32   `parquet:"thread"`
}

// An explainedRow is a row of events.parquet when there is an analyzer.
type explainedRow struct {
	eventRow
	analysis.Times
	CulpritRank *tracing.Rank `parquet:"culprit_rank"`
	CulpritLink string        `parquet:"culprit_link,optional"`
}

// processTexts are the columns that all events of a process have in common.
type processTexts struct {
	processColumns
	file string
}

// scopeColumns checks the texts of each scope once.
func (w *Writer) scopeColumns(job tracing.JobID, scope *tracing.Scope) *scopeColumns {
	for len(w.scopes[job]) <= scope.ID {
		w.scopes[job] = append(w.scopes[job], nil)
	}
	known := &w.scopes[job][scope.ID]
	if *known == nil {
		*known = new(newScopeColumns(scope.Site, scope.Region.String()))
	}
	return *known
}

func (w *Writer) fillEvent(row *eventRow, e *event) bool {
	process := &w.processes[w.roster.Slot(e.process)]
	*row = eventRow{
		processColumns: process.processColumns,
		Action:         e.kind.String(),
		Start:          e.start,
		End:            e.end,
		Peer:           natural(&e.Peer),
		Root:           natural(&e.Root),
		Tag:            natural(&e.Tag),
		Bytes:          natural(&e.Bytes),
		Flops:          onlyIf(export.HasFlops(e.kind) && !e.inSeconds, &e.amount),
		File:           process.file,
		Line:           onlyIf(e.line > 0, &e.line),
		Step:           natural(&e.step),
		Comm:           natural(&e.Comm),
		RecvPeer:       natural(&e.RecvPeer),
		RecvTag:        natural(&e.RecvTag),
		RecvBytes:      natural(&e.RecvBytes),
		Algorithm:      e.algorithm,
		Seconds:        onlyIf(e.inSeconds, &e.amount),
		scopeColumns:   *w.scopeColumns(e.process.Job, e.scope),
		Measured:       e.measured,
		Thread:         int32(e.process.Thread),
	}
	return true
}

func (w *Writer) fillExplained(row *explainedRow, e *explainedEvent) bool {
	*row = explainedRow{
		Times:       e.times,
		CulpritRank: natural(&e.culprit),
	}
	if e.link != tracing.NoLink {
		row.CulpritLink = validText(w.roster.Link(e.link).Name)
	}
	return w.fillEvent(&row.eventRow, &e.event)
}
