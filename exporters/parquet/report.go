package parquet

import (
	"errors"

	"github.com/retrace-mpi/retrace/internal/parquetfile"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// WriteReport writes links.parquet and critical_path.parquet from the report
// on the replay that w has observed. It may be called before or after Close.
func (w *Writer) WriteReport(report *analysis.Report) error {
	if w.roster.Run == nil {
		return errors.New("the Parquet writer has seen no replay: list it among the tracers before writing a report")
	}
	if err := w.writeLinks(report.Links); err != nil {
		return err
	}
	return w.writeCriticalPath(&report.CriticalPath)
}

func (w *Writer) writeLinks(links []analysis.Link) error {
	t, err := w.create("links")
	if err != nil {
		return err
	}
	name := parquetfile.NewText(t.Table, "link")
	bandwidth := parquetfile.NewColumn[float64](t.Table, "bandwidth")
	messages := parquetfile.NewColumn[int64](t.Table, "messages")
	bytes := parquetfile.NewColumn[int64](t.Table, "bytes")
	busy := parquetfile.NewColumn[float64](t.Table, "busy")
	contention := parquetfile.NewColumn[float64](t.Table, "contention")
	critical := parquetfile.NewColumn[float64](t.Table, "critical")
	for _, link := range links {
		name.AddString(link.Name)
		bandwidth.Add(link.Bandwidth)
		messages.Add(link.Messages)
		bytes.Add(link.Bytes)
		busy.Add(link.Busy)
		contention.Add(link.Contention)
		critical.Add(link.Critical)
		t.EndRow()
	}
	return w.finish(t)
}

func (w *Writer) writeCriticalPath(path *analysis.CriticalPath) error {
	t, err := w.create("critical_path")
	if err != nil {
		return err
	}
	process := newProcessColumns(t)
	action := parquetfile.NewText(t.Table, "action")
	start := parquetfile.NewColumn[float64](t.Table, "start")
	end := parquetfile.NewColumn[float64](t.Table, "end")
	class := parquetfile.NewText(t.Table, "class")
	peer := parquetfile.NewNullable[int32](t.Table, "peer")
	link := parquetfile.NewText(t.Table, "link")
	file := parquetfile.NewText(t.Table, "file")
	line := parquetfile.NewNullable[int64](t.Table, "line")
	step := parquetfile.NewNullable[int64](t.Table, "step")
	siteFile := parquetfile.NewText(t.Table, "site_file")
	siteLine := parquetfile.NewNullable[int64](t.Table, "site_line")
	kinds := newKindKeys(action)
	for s := range path.Segments() {
		values := process.valuesOf(&w.roster, s.Process)
		process.add(&values)
		action.Add(kinds[s.Kind])
		start.Add(s.Start)
		end.Add(s.End)
		class.AddString(s.Class.String())
		peer.AddNatural(int32(s.Peer))
		link.AddString(s.Link)
		file.AddString(s.Position.File)
		line.Add(int64(s.Position.Line), s.Position.Line > 0)
		step.AddNatural(int64(s.Index))
		siteFile.AddString(s.Site.File)
		siteLine.Add(int64(s.Site.Line), s.Site.File != "")
		t.EndRow()
	}
	return w.finish(t)
}
