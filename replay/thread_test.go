package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// ofRanks is a trace with these lines for each rank.
func ofRanks(t *testing.T, ranks ...string) *tracing.Trace {
	t.Helper()
	var b strings.Builder
	for r, lines := range ranks {
		for line := range strings.SplitSeq(lines, ";") {
			fmt.Fprintf(&b, "%d %s\n", r, line)
		}
	}
	return parse(t, b.String())
}

func TestThreadsOnPaper(t *testing.T) {
	large, empty := plainTime(1e6), plainTime(0)
	for name, c := range map[string]struct {
		ranks []string
		ends  []float64
	}{
		"a thread begins after the lines of the main one, and the rank ends with the last": {
			[]string{"compute 1s;thread 1;compute 4s;thread 2;compute 3s;thread 0;compute 2s"}, []float64{5}},
		"a follow is a join": {
			[]string{"thread 1;compute 4s;thread 0;compute 1s;follow 1;compute 2s;thread 1;compute 1s"}, []float64{6}},
		"a follow of what is over takes no time": {
			[]string{"thread 1;compute 1s;thread 0;compute 3s;follow 1;compute 2s"}, []float64{5}},
		"a follow may leave out lines, and then says when its thread begins": {
			[]string{"compute 1s;compute 2s;thread 1;follow 0 1;compute 4s"}, []float64{5}},
		"finalize waits for all": {
			[]string{"init;thread 1;compute 4s;thread 0;finalize"}, []float64{4}},
		"one thread blocks while another sends": {
			[]string{"thread 1;recv 1 0 1000000 6;thread 0;compute 1s;send 1 0 1000000 6", "recv 0 0 1000000 6;send 0 0 1000000 6"},
			[]float64{1 + 2*large, 1 + 2*large}},
		"a wait needs the post of another thread": {
			[]string{"thread 1;compute 2s;irecv 1 0 1000000 6 req=1;thread 0;wait req=1;compute 1s", "send 0 0 1000000 6"},
			[]float64{3 + large, 2 + large}},
		"a number that is used again names the request above": {
			[]string{"irecv 1 0 0 6 req=1;thread 1;compute 1s;wait req=1;compute 1s;thread 0;irecv 1 1 0 6 req=1;wait req=1",
				"send 0 1 0 6;compute 2s;send 0 0 0 6"},
			[]float64{3 + empty, 2}},
		"the end waits for the requests of all threads": {
			[]string{"thread 1;irecv 1 0 0 6 req=1;thread 0;compute 1s", "compute 2s;send 0 0 0 6"}, []float64{2 + empty, 2}},
		"receives of one envelope take its messages in the order of their lines": {
			[]string{"thread 1;compute 1s;recv 1 0 0 6;send 1 1 0 6;thread 0;recv 1 0 0 6;compute 1s", "send 0 0 0 6;recv 0 1 0 6;send 0 0 0 6"},
			[]float64{2 + 3*empty, 1 + 2*empty}},
		"sends of one envelope are taken in the order of their lines": {
			[]string{"thread 1;compute 1s;send 1 0 1000000 6;recv 1 1 1000000 6;thread 0;send 1 0 1000000 6;recv 1 2 1000000 6",
				"recv 0 0 1000000 6;send 0 1 1000000 6;recv 0 0 1000000 6;send 0 2 1000000 6"},
			[]float64{1 + 4*large, 1 + 4*large}},
		"a probe waits for the send whose line is first": {
			[]string{"thread 1;compute 1s;send 1 0 0 6;thread 0;send 1 0 0 6", "probe 0 0;compute 1s;recv 0 0 0 6;recv 0 0 0 6"},
			[]float64{1, 2 + 2*empty}},
		"a blocking receive goes before one that is posted meanwhile, and is still pending": {
			[]string{"thread 1;thread 2;irecv 1 0 0 6 req=1;thread 1;recv 1 0 0 6;send 1 1 0 6;thread 2;wait req=1;compute 1s",
				"send 0 0 0 6;recv 0 1 0 6;compute 1s;send 0 0 0 6"},
			[]float64{2 + 3*empty, 1 + 2*empty}},
		"a blocking receive comes after one that has been completed": {
			[]string{"thread 1;thread 2;compute 1s;irecv 1 0 0 6 req=1;wait req=1;send 1 1 0 6;thread 1;recv 1 0 0 6;compute 1s",
				"send 0 0 0 6;recv 0 1 0 6;send 0 0 0 6"},
			[]float64{2 + 3*empty, 1 + 2*empty}},
		"a large blocking send goes before one that is posted meanwhile, and is still pending": {
			[]string{"thread 1;thread 2;isend 1 0 1000000 6 req=1;thread 1;send 1 0 1000000 6;send 1 1 0 6;thread 2;wait req=1",
				"recv 0 0 1000000 6;recv 0 1 0 6;recv 0 0 1000000 6"},
			[]float64{2*large + empty, 2*large + empty}},
		"a probe sees a message that a later line has taken": {
			[]string{"thread 1;compute 2s;probe 1 0;thread 0;recv 1 0 0 6", "send 0 0 0 6"}, []float64{2, 0}},
		"each thread has its probe": {
			[]string{"thread 1;probe 1 0;thread 0;probe 1 0;thread 1;compute 2s;recv 1 0 0 6", "compute 1s;send 0 0 0 6"}, []float64{3 + empty, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			options := replay.Options{Platform: cluster(t, `core="3"`), Config: plainModel, MPI: replay.SimGrid}
			wantEnds(t, run(t, ofRanks(t, c.ranks...), options), c.ends...)
			options.ShufflePIDs = 7
			wantEnds(t, run(t, ofRanks(t, c.ranks...), options), c.ends...)
		})
	}
}

func TestThreadsShareTheCoresOfTheirHost(t *testing.T) {
	trace := ofRanks(t, "thread 1;compute 1s;thread 0;compute 2s")
	wantEnds(t, run(t, trace, plainOptions(t)), 3)
	wantEnds(t, run(t, trace, replay.Options{}), 2)
}

// The queues of the threads overflow, since the main one looks for its join, and each has another pace.
func TestThreadsKeepTheirLinesWhenTheyDriftApart(t *testing.T) {
	const threads, rounds = 5, 600
	lines := []string{"compute 1s"}
	for range rounds {
		for thread := 1; thread <= threads; thread++ {
			lines = append(lines, fmt.Sprintf("thread %[1]d;irecv 0 %[1]d 0 6 req=%[1]d;compute %[1]ds;send 0 %[1]d 0 6;wait req=%[1]d", thread))
		}
	}
	for joined := 1; joined <= threads; joined++ {
		join := fmt.Sprintf(";thread 0;follow %d;compute 5000s", joined)
		idealEnds(t, []float64{float64(1 + rounds*joined + 5000)}, strings.Join(lines, ";")+join)
	}
}

func idealEnds(t *testing.T, want []float64, ranks ...string) {
	t.Helper()
	wantEnds(t, run(t, ofRanks(t, ranks...), replay.Options{IdealNetwork: true, MPI: replay.OpenMPI}), want...)
}

func TestCollectivesKeepTheirOrderOnlyWithinACommunicator(t *testing.T) {
	const late = "comm b 0-1;thread 1;compute 2s;barrier;thread 0;barrier%s;compute 1s"
	const prompt = "thread 1;barrier;thread 0;barrier%s"
	idealEnds(t, []float64{3, 2}, fmt.Sprintf(late, ""), fmt.Sprintf(prompt, ""))
	idealEnds(t, []float64{2, 2}, fmt.Sprintf(late, " comm=b"), fmt.Sprintf(prompt, " comm=b"))
}

func TestAnyThreadInMPIMovesACollectiveOn(t *testing.T) {
	// The barrier has two rounds, and rank 1 sends only when it is over.
	const others = "compute 1s;ibarrier req=1;wait req=1"
	idealEnds(t, []float64{5, 1, 1, 1},
		"ibarrier req=1;thread 1;recv 1 0 0 6;thread 0;compute 5s;wait req=1", others+";send 0 0 0 6", others, others)
	idealEnds(t, []float64{5, 2, 2, 2},
		"ibarrier req=1;thread 1;compute 2s;recv 1 0 0 6;thread 0;compute 5s;wait req=1", others+";barrier comm=b;send 0 0 0 6",
		"comm b 1-3;"+others+";barrier comm=b", others+";barrier comm=b")
}

func TestARankIsInMPIWhileAnyThreadIs(t *testing.T) {
	const receiver = "irecv 1 0 1000000 6 req=1;thread 1;%s;thread 0;compute 3s;wait req=1"
	senderEnd := func(other string) float64 {
		trace := ofRanks(t, fmt.Sprintf(receiver, other), "compute 1s;send 0 0 1000000 6;send 0 1 0 6")
		return run(t, trace, replay.Options{})[1]
	}
	if end := senderEnd("recv 1 1 0 6"); end > 1.01 {
		t.Errorf("the sender ends at %v, though a thread of the receiver was in MPI", end)
	}
	if end := senderEnd("compute 2s;recv 1 1 0 6"); end < 2 || end > 2.01 {
		t.Errorf("the sender ends at %v, though the receiver enters MPI at 2", end)
	}
}

func TestADeadlockNamesTheThread(t *testing.T) {
	_, err := replay.Run(t.Context(), ofRanks(t, "thread 2;recv 1 0 0 6;thread 0;follow 2;send 1 0 0 6", "recv 0 0 0 6;send 0 0 0 6"), replay.Options{})
	wantError(t, err, "2 of 2 ranks", "trace.txt:2: thread 2 of rank 0 waits in recv for rank 1 to send tag 0")
}

type threadLog struct {
	tracing.NopTracer
	lines []string
}

func (l *threadLog) CommOut(e *tracing.CommOutEvent) {
	l.lines = append(l.lines, fmt.Sprintf("%d.%d %v %g-%g %v", e.Rank, e.Thread, e.Kind, e.Entered, e.Time, e.Last))
}

func (l *threadLog) Recv(e *tracing.RecvEvent) {
	l.lines = append(l.lines, fmt.Sprintf("%d.%d to %d.%d", e.Src.Rank, e.Src.Thread, e.Dst.Rank, e.Dst.Thread))
}

func TestHooksSayWhichThread(t *testing.T) {
	log := &threadLog{}
	trace := ofRanks(t, "irecv 0 0 0 6 req=1;thread 1;compute 2s;send 0 0 0 6;thread 2;wait req=1;compute 1s;thread 0;follow 2;finalize")
	run(t, trace, replay.Options{IdealNetwork: true, Tracers: []tracing.Tracer{log}})
	for _, want := range []string{"0.1 compute 0-2 false", "0.1 to 0.2", "0.2 wait 0-2 false", "0.0 follow 3-3 false", "0.0 finalize 3-3 true"} {
		if !slices.Contains(log.lines, want) {
			t.Errorf("the hooks lack %q: %q", want, log.lines)
		}
	}
}

func TestThreadsShareTheEpochsOfAWindow(t *testing.T) {
	const target = "win_fence comm=world;win_fence comm=world"
	// The second fence comes after the put of the other thread, which comes after the first.
	idealEnds(t, []float64{3, 3}, "thread 1;thread 0;compute 1s;win_fence comm=world;thread 1;put 1 8 comm=world;compute 2s;put 1 8 comm=world;thread 0;win_fence comm=world", target)

	// Each thread flushes its own put, and neither waits for the other's computation.
	const access = "put 1 1000 comm=world;win_flush 1 comm=world;compute 1s;get 1 1000 comm=world;win_flush 1 comm=world"
	trace := ofRanks(t, "win_lock_all comm=world;thread 1;"+access+";thread 0;"+access+";win_unlock_all comm=world;barrier", "barrier")
	if end := run(t, trace, replay.Options{})[0]; end < 1 || end > 1.001 {
		t.Errorf("the origin ends at %v, and not just after 1", end)
	}
}
