package exporttest

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// An Exporter is what all exporters are.
type Exporter interface {
	tracing.Tracer
	tracing.Beginner
	tracing.Failer
	io.Closer
}

// A Log is all that happened in a replay.
type Log struct {
	tracing.NopTracer
	Run    *tracing.Run
	Result *replay.Result
	// Actions are in the order of their ends, and Messages in that of their ids.
	Actions  []tracing.CommOutEvent
	Messages []Message
	Loads    []tracing.LinkLoadEvent
}

// A Message is a message and its fate.
type Message struct {
	tracing.Message
	// Received is negative if nobody receives it.
	Received float64
}

// Begin keeps the run.
func (l *Log) Begin(run *tracing.Run) error { l.Run = run; return nil }

// CommOut keeps an action.
func (l *Log) CommOut(e *tracing.CommOutEvent) { l.Actions = append(l.Actions, *e) }

// Send keeps a message.
func (l *Log) Send(e *tracing.SendEvent) { l.Messages = append(l.Messages, Message{e.Message, -1}) }

// Recv dates a message.
func (l *Log) Recv(e *tracing.RecvEvent) { l.Messages[e.ID-1].Received = e.Time }

// WantsLinkLoad returns true.
func (l *Log) WantsLinkLoad() bool { return true }

// LinkLoad keeps a load.
func (l *Log) LinkLoad(e *tracing.LinkLoadEvent) { l.Loads = append(l.Loads, *e) }

// Try replays s into an exporter, listed after the other tracers, and closes it.
func (s Scenario) Try(t testing.TB, exporter Exporter, others ...tracing.Tracer) (result *replay.Result, err error) {
	s.Options.Tracers = append(others, exporter)
	result, err = replay.RunJobs(t.Context(), s.Jobs, s.Options)
	return result, errors.Join(err, exporter.Close())
}

// Export is Try for a replay that must succeed.
func (s Scenario) Export(t testing.TB, exporter Exporter, others ...tracing.Tracer) *Log {
	t.Helper()
	log := new(Log)
	var err error
	if log.Result, err = s.Try(t, exporter, append(others, log)...); err != nil {
		t.Fatal(err)
	}
	return log
}

// ErrFull is the error of a [FullDisk].
var ErrFull = errors.New("no space left")

// FullDisk is a writer that always fails.
type FullDisk struct{}

func (FullDisk) Write([]byte) (int, error) { return 0, ErrFull }

// Deadlock returns a replay that fails with an action open and a message in flight.
func Deadlock(t testing.TB) Scenario {
	return Of(Trace(t, [][]tracing.Action{
		{Compute(1e6), Send(tracing.Send, 1, 1, 1)},
		{Compute(2e6), Recv(tracing.Recv, 0, 2, 1)},
	}))
}

// SameOnAnyCores checks that write gives the same bytes with one core as with four.
func SameOnAnyCores(t *testing.T, write func(Scenario) string) {
	t.Helper()
	s := Of(Ring(t, 1, 8, 400))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := write(s)
	runtime.GOMAXPROCS(4)
	if four := write(s); one != four || one == "" {
		t.Errorf("one core writes %d bytes, and four write %d other bytes", len(one), len(four))
	}
}

// Streams checks that the heap is no larger late in a long replay than early in it.
func Streams(t *testing.T, exporter Exporter) {
	t.Helper()
	s := Of(Ring(t, 1, 4, 30_000))
	probe := &heapProbe{every: s.Jobs[0].Trace.Len() / 2}
	if _, err := s.Try(t, exporter, probe); err != nil {
		t.Fatal(err)
	}
	// The slack is for batches, of which a pipe takes more when its consumer lags.
	if early, late := probe.heap[0], probe.heap[1]; late > early+5<<20 {
		t.Errorf("the heap grows from %d to %d bytes in %d actions", early, late, probe.every)
	}
}

// ServesOneReplay checks that an exporter refuses a second replay, before it is closed and after.
func (s Scenario) ServesOneReplay(t *testing.T, exporter Exporter) {
	t.Helper()
	s.Options.Tracers = []tracing.Tracer{exporter}
	if _, err := replay.RunJobs(t.Context(), s.Jobs, s.Options); err != nil {
		t.Fatal(err)
	}
	for _, when := range []string{"before", "after"} {
		if _, err := replay.RunJobs(t.Context(), s.Jobs, s.Options); err == nil || !strings.Contains(err.Error(), "serves one replay") {
			t.Errorf("a second replay %s Close gives %v", when, err)
		}
		if err := exporter.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

type heapProbe struct {
	tracing.NopTracer
	every, actions int
	heap           []uint64
}

func (p *heapProbe) CommOut(*tracing.CommOutEvent) {
	p.actions++
	if p.actions%p.every == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		p.heap = append(p.heap, stats.HeapAlloc)
	}
}

// Benchmark times the replay of a ring into new exporters.
func Benchmark(b *testing.B, exporter func() Exporter) {
	s := Of(Ring(b, 1, 16, 2000))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := s.Try(b, exporter()); err != nil {
			b.Fatal(err)
		}
	}
}
