package replay

import "github.com/retrace-mpi/retrace/tracing"

// A dateLog takes the ends of actions to the [tracing.DateTracer]s, which work on another core.
// Each process keeps its latest dates, so that a tracer reads a stretch of one stream at a time.
type dateLog struct {
	tracers []tracing.DateTracer
	// batch is being filled. The tracers take the full ones, and give them back empty.
	batch       *dateBatch
	full, empty chan *dateBatch
	done        chan struct{}
}

type dateBatch struct {
	events []tracing.EndsEvent
	// dates is what the events point into. It never grows.
	dates []float64
}

const (
	dateBatches   = 4
	datesPerBatch = 1 << 14
	// All the processes together keep at most keptDates, and each at most keptDatesEach.
	keptDates     = 1 << 20
	keptDatesEach = 64
)

// startDateLog starts the goroutine of some tracers, which close ends.
func (e *engine) startDateLog(tracers []tracing.DateTracer) *dateLog {
	each := min(max(keptDates/e.running, 1), keptDatesEach)
	room := make([]float64, each*e.running)
	for p := range e.eachProcess {
		p.dates = room[:0:each]
		room = room[each:]
	}

	log := &dateLog{tracers: tracers, full: make(chan *dateBatch, dateBatches), empty: make(chan *dateBatch, dateBatches), done: make(chan struct{})}
	for range dateBatches {
		log.empty <- &dateBatch{dates: make([]float64, 0, datesPerBatch)}
	}
	log.batch = <-log.empty
	go log.serve()
	return log
}

func (log *dateLog) serve() {
	defer close(log.done)
	for batch := range log.full {
		for i := range batch.events {
			for _, t := range log.tracers {
				t.ActionsEnded(&batch.events[i])
			}
		}
		batch.events = batch.events[:0]
		batch.dates = batch.dates[:0]
		log.empty <- batch
	}
}

// take moves the dates of a process to the batch. The last is that of the action that it is leaving.
func (log *dateLog) take(p *process) {
	if len(log.batch.dates)+len(p.dates) > datesPerBatch {
		log.full <- log.batch
		log.batch = <-log.empty
	}
	b := log.batch
	start := len(b.dates)
	b.dates = append(b.dates, p.dates...)
	b.events = append(b.events, tracing.EndsEvent{Process: p.identity(), First: int(p.index) + 1 - len(p.dates), Dates: b.dates[start:]})
	p.dates = p.dates[:0]
}

// close returns when the tracers have had all that was taken.
func (log *dateLog) close() {
	log.full <- log.batch
	close(log.full)
	<-log.done
}
