package parquet

import (
	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/parquetfile"
	"github.com/retrace-mpi/retrace/tracing"
)

// processColumns say whose row it is.
type processColumns struct {
	job, host *parquetfile.Text
	rank, pid *parquetfile.Column[int32]
}

func newProcessColumns(t table) processColumns {
	return processColumns{
		job:  parquetfile.NewText(t.Table, "job"),
		rank: parquetfile.NewColumn[int32](t.Table, "rank"),
		pid:  parquetfile.NewColumn[int32](t.Table, "pid"),
		host: parquetfile.NewText(t.Table, "host"),
	}
}

// processValues are the values of the processColumns of one table.
type processValues struct {
	job, host parquetfile.Key
	rank, pid int32
}

func (c *processColumns) valuesOf(roster *export.Roster, p tracing.Process) processValues {
	return processValues{c.job.Key(roster.Labels[p.Job]), c.host.Key(roster.Host(p)), int32(p.Rank), int32(p.PID)}
}

func (c *processColumns) add(v *processValues) {
	c.job.Add(v.job)
	c.rank.Add(v.rank)
	c.pid.Add(v.pid)
	c.host.Add(v.host)
}

func (w *Writer) writeRanks() error {
	t, err := w.create("ranks")
	if err != nil {
		return err
	}
	process := newProcessColumns(t)
	start := parquetfile.NewColumn[float64](t.Table, "start")
	end := parquetfile.NewNullable[float64](t.Table, "end")
	for slot, p := range w.roster.All() {
		values, job := process.valuesOf(&w.roster, p), &w.roster.Jobs[p.Job]
		process.add(&values)
		start.Add(job.Start)
		// A rank without actions ends as it starts, and one that a failed replay cut short has no end.
		r := &w.ranks[slot]
		end.Add(max(r.end, job.Start), r.ended || len(job.Trace.Steps(p.Rank)) == 0)
		t.EndRow()
	}
	return w.finish(t)
}

// kindKeys holds the keys of the actions' names in one column. The zero kind is null.
type kindKeys [256]parquetfile.Key

func newKindKeys(column *parquetfile.Text) (keys kindKeys) {
	for _, kind := range tracing.Kinds() {
		keys[kind] = column.Key(kind.String())
	}
	return keys
}
