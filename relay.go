package retrace

import (
	"github.com/retrace-mpi/retrace/internal/pipeline"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A relay is a tracer that copies each event, and gives it to an analyzer on another core.
// Analysing takes more than half as long as replaying, and copying far less.
type relay struct {
	analyzer *analysis.Analyzer
	pipe     *pipeline.Pipe[events]
	// batch is the one that is being filled.
	batch *events
}

// events holds a stretch of a replay: a list for each hook, and the order in which they fired.
type events struct {
	order     []hook
	ins       []tracing.CommInEvent
	outs      []tracing.CommOutEvent
	sends     []tracing.SendEvent
	recvs     []tracing.RecvEvent
	transfers []tracing.TransferEvent
	resumes   []tracing.ResumeEvent
	// routes is what those of the transfers point into.
	routes []tracing.LinkID
}

type hook uint8

const (
	commInHook hook = iota
	commOutHook
	sendHook
	recvHook
	transferHook
	resumeHook
	hooks
)

// batchEvents pays for waking a goroutine, and keeps a batch within the processor's cache.
const batchEvents = 1 << 10

func newRelay(analyzer *analysis.Analyzer) *relay {
	r := &relay{analyzer: analyzer}
	r.pipe = pipeline.OneByOne(r.deliver)
	r.batch = r.pipe.Next()
	return r
}

// next notes that a hook fires, and returns the batch for its event.
func (r *relay) next(fired hook) *events {
	if len(r.batch.order) == batchEvents {
		b := r.pipe.Next()
		*b = events{b.order[:0], b.ins[:0], b.outs[:0], b.sends[:0], b.recvs[:0], b.transfers[:0], b.resumes[:0], b.routes[:0]}
		r.batch = b
	}
	r.batch.order = append(r.batch.order, fired)
	return r.batch
}

func (r *relay) Begin(run *tracing.Run) error { return r.analyzer.Begin(run) }

func (r *relay) Err() error { return r.pipe.Err() }

// Close returns when the analyzer has had all events.
func (r *relay) Close() error { return r.pipe.Close() }

func (r *relay) CommIn(e *tracing.CommInEvent) {
	b := r.next(commInHook)
	b.ins = append(b.ins, *e)
}

func (r *relay) CommOut(e *tracing.CommOutEvent) {
	b := r.next(commOutHook)
	b.outs = append(b.outs, *e)
	b.outs[len(b.outs)-1].Completed = nil // the engine reuses it, and the analyzer has no need of it
}

func (r *relay) Send(e *tracing.SendEvent) {
	b := r.next(sendHook)
	b.sends = append(b.sends, *e)
}

func (r *relay) Recv(e *tracing.RecvEvent) {
	b := r.next(recvHook)
	b.recvs = append(b.recvs, *e)
}

func (r *relay) Transfer(e *tracing.TransferEvent) {
	b := r.next(transferHook)
	b.transfers = append(b.transfers, *e)
	b.routes = append(b.routes, e.Route...)
	b.transfers[len(b.transfers)-1].Route = b.routes[len(b.routes)-len(e.Route):]
}

func (r *relay) Resume(e *tracing.ResumeEvent) {
	b := r.next(resumeHook)
	b.resumes = append(b.resumes, *e)
}

func (r *relay) deliver(b *events) error {
	a := r.analyzer
	var delivered [hooks]int
	for _, fired := range b.order {
		i := delivered[fired]
		delivered[fired]++
		switch fired {
		case commInHook:
			a.CommIn(&b.ins[i])
		case commOutHook:
			a.CommOut(&b.outs[i])
		case sendHook:
			a.Send(&b.sends[i])
		case recvHook:
			a.Recv(&b.recvs[i])
		case transferHook:
			a.Transfer(&b.transfers[i])
		case resumeHook:
			a.Resume(&b.resumes[i])
		}
	}
	return a.Err()
}
