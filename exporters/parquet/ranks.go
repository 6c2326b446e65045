package parquet

import "github.com/retrace-mpi/retrace/tracing"

// processColumns say whose row it is.
type processColumns struct {
	Job  string       `parquet:"job,optional"`
	Rank tracing.Rank `parquet:"rank"`
	PID  tracing.PID  `parquet:"pid"`
	Host string       `parquet:"host,optional"`
}

func (w *Writer) processColumns(p tracing.Process) processColumns {
	return processColumns{validText(w.roster.Labels[p.Job]), p.Rank, p.PID, validText(w.roster.Host(p))}
}

// A rankRow is a row of ranks.parquet.
type rankRow struct {
	processColumns
	Start    float64  `parquet:"start"`
	End      *float64 `parquet:"end"`
	Measured float64  `parquet:"measured,optional"`
	// Waited and WaitedInCalls are the recorded rank's wait for a core.
	Waited        *float64 `parquet:"measured_core_wait"`
	WaitedInCalls *float64 `parquet:"measured_core_wait_in_calls"`
}

func (w *Writer) rankRows(yield func(rankRow) bool) {
	for slot, p := range w.roster.All() {
		if p.Thread > 0 {
			continue
		}
		job, r := &w.roster.Jobs[p.Job], &w.ranks[slot]
		// A rank without actions ends as it starts, and one that a failed replay cut short has no end.
		ended := r.ended || job.Trace.Length(p.Rank) == 0
		end := max(r.current.end, job.Start)
		recorded := &job.Trace.Contents().Programs[p.Rank]
		row := rankRow{processColumns: w.processColumns(p), Start: job.Start, End: onlyIf(ended, &end), Measured: recorded.End - recorded.Start}
		if wait := recorded.CoreWait; wait != nil {
			row.Waited = &wait.Between
			row.WaitedInCalls = &wait.InCalls
		}
		if !yield(row) {
			return
		}
	}
}
