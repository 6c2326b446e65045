package main

import (
	"bufio"

	"github.com/rs/zerolog"

	"github.com/retrace-mpi/retrace/tracing"
)

// An actionLog logs each action as it ends: as text for a person, else as lines of JSON.
type actionLog struct {
	tracing.NopTracer
	buffer *bufio.Writer
	logger zerolog.Logger
	jobs   []tracing.Job
}

func newActionLog(term *terminal) *actionLog {
	l := &actionLog{buffer: bufio.NewWriter(term.stderr)}
	l.logger = zerolog.New(l.buffer)
	if term.interactive {
		l.logger = zerolog.New(zerolog.ConsoleWriter{Out: l.buffer, PartsExclude: []string{zerolog.TimestampFieldName},
			FieldsOrder: []string{"job", "rank", "host", "date", "duration"}})
	}
	return l
}

func (l *actionLog) Begin(run *tracing.Run) error {
	l.jobs = run.Jobs
	return nil
}

func (l *actionLog) CommOut(e *tracing.CommOutEvent) {
	job := &l.jobs[e.Job]
	event := l.logger.Debug()
	if len(l.jobs) > 1 {
		event = event.Str("job", job.Name)
	}
	event.Int32("rank", int32(e.Rank)).Str("host", job.Hosts[e.Rank]).
		Float64("date", e.Entered).Float64("duration", e.Time-e.Entered).
		Stringer("at", e.Position).Msg(e.Kind.String())
}

func (l *actionLog) Close() error { return l.buffer.Flush() }
