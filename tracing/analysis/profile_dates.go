package analysis

import "github.com/retrace-mpi/retrace/tracing"

// A profileReader follows the traces for a [Profiler] that is given only dates.
type profileReader struct {
	// cursors is indexed by row, and scopes by job.
	cursors []tracing.Cursor
	scopes  []*tracing.Scopes
	in      tracing.CommInEvent
	out     tracing.CommOutEvent
}

func newProfileReader(run *tracing.Run) *profileReader {
	reader := &profileReader{}
	for _, job := range run.Jobs {
		reader.scopes = append(reader.scopes, tracing.NewScopes(job.Trace))
		for r := range tracing.Rank(job.Trace.Ranks()) {
			reader.cursors = append(reader.cursors, job.Trace.Cursor(r))
		}
	}
	return reader
}

// ActionsEnded implements [tracing.DateTracer]. It makes as much of the events of each action as the profile needs.
func (p *Profiler) ActionsEnded(e *tracing.EndsEvent) {
	if p.reader == nil {
		p.reader = newProfileReader(p.run)
	}
	row := p.row(e.Process)
	cursor, scopes := &p.reader.cursors[row], p.reader.scopes[e.Job]
	in, out := &p.reader.in, &p.reader.out
	in.Process = e.Process
	out.Process = e.Process
	for i, date := range e.Dates {
		if index := e.First + i; index >= 0 && cursor.Next() {
			cursor.Read(&in.Action)
			in.Call = cursor.Call()
			in.Scope = scopes.Next(e.Rank, 0, cursor)
		} else {
			in.Action = tracing.NewAction(tracing.Finalize)
			if index < 0 {
				in.Action.Kind = tracing.Init
			}
			in.Scope = scopes.None()
		}
		out.Entered = p.ranks[row].end
		out.Time = date
		p.CommIn(in)
		p.CommOut(out)
	}
}
