package parquet

import (
	"cmp"
	"errors"
	"iter"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

var errNoReplay = errors.New("the Parquet writer has seen no replay: list it among the tracers before writing a report")

// WriteReport writes profile.parquet, links.parquet, critical_path.parquet and, for a trace with call paths, functions.parquet
// from the report on the replay that w has observed. It may be called before or after Close.
func (w *Writer) WriteReport(report *analysis.Report) error {
	if w.roster.Run == nil {
		return errNoReplay
	}
	w.restriction = report.Restriction.String()
	if err := writeTable(w, profileTable, profileRows(report.Profile)); err != nil {
		return err
	}
	if report.Functions != nil {
		if err := writeTable(w, functionsTable, functionRows(report.Functions)); err != nil {
			return err
		}
	}
	if err := writeTable(w, linksTable, linkRows(report.Links)); err != nil {
		return err
	}
	return cmp.Or(writeTable(w, pathTable, w.segmentRows(&report.CriticalPath)), report.CriticalPath.Err())
}

// A linkRow is a row of links.parquet.
type linkRow struct {
	Link       string  `parquet:"link,optional"`
	Bandwidth  float64 `parquet:"bandwidth"`
	Messages   int64   `parquet:"messages"`
	Bytes      int64   `parquet:"bytes"`
	Busy       float64 `parquet:"busy"`
	Contention float64 `parquet:"contention"`
	Critical   float64 `parquet:"critical"`
	Label      string  `parquet:"label,optional"`
}

func linkRows(links []analysis.Link) iter.Seq[linkRow] {
	return func(yield func(linkRow) bool) {
		for _, l := range links {
			if !yield(linkRow{validText(l.Name), l.Bandwidth, l.Messages, l.Bytes, l.Busy, l.Contention, l.Critical, validText(l.Label)}) {
				return
			}
		}
	}
}

// A segmentRow is a row of critical_path.parquet.
type segmentRow struct {
	processColumns
	Action string        `parquet:"action,optional"`
	Start  float64       `parquet:"start"`
	End    float64       `parquet:"end"`
	Class  string        `parquet:"class,optional"`
	Peer   *tracing.Rank `parquet:"peer"`
	Link   string        `parquet:"link,optional"`
	File   string        `parquet:"file,optional"`
	Line   *int64        `parquet:"line"`
	Step   *int64        `parquet:"step"`
	scopeColumns
}

func (w *Writer) segmentRows(path *analysis.CriticalPath) iter.Seq[segmentRow] {
	return func(yield func(segmentRow) bool) {
		for s := range path.Segments() {
			row := segmentRow{
				processColumns: w.processColumns(s.Process),
				Action:         kindName(s.Kind),
				Start:          s.Start,
				End:            s.End,
				Class:          s.Class.String(),
				Peer:           natural(new(s.Peer)),
				Link:           validText(s.Link),
				File:           validText(s.Position.File),
				Line:           onlyIf(s.Position.Line > 0, new(int64(s.Position.Line))),
				Step:           natural(new(int64(s.Index))),
				scopeColumns:   newScopeColumns(s.Scope.Site, s.Scope.Region.String()),
			}
			if !yield(row) {
				return
			}
		}
	}
}
