package replay_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// opened is the date at which the ranks of a trace from onWindow begin its lines.
const opened = 64.0

var windowCall = regexp.MustCompile(`\d+ (win_|r?put|r?get|r?accumulate|fetch_and_op|compare_and_swap)[^;]*`)

// onWindow returns a trace in which so many ranks make the window w, and begin some lines on it at one date.
func onWindow(t *testing.T, ranks int, lines string, options replay.Options) *tracing.Trace {
	t.Helper()
	text := everyone(ranks, fmt.Sprintf("comm w 0-%d", ranks-1), "win_create comm=w")
	for r, end := range run(t, parse(t, text), options) {
		text += fmt.Sprintf("%d sleep %v\n", r, opened-end)
	}
	return parse(t, text+windowCall.ReplaceAllString(lines, "$0 comm=w"))
}

func wantWindowEnds(t *testing.T, lines string, options replay.Options, want []float64) {
	t.Helper()
	got := run(t, onWindow(t, len(want), lines, options), options)
	for r := range got {
		got[r] -= opened
	}
	if !near(got, want, 1e-9) {
		t.Errorf("ranks end at %.9g, not %.9g", got, want)
	}
}

func TestWindowsOnPaper(t *testing.T) {
	const (
		rdma     = "mpi/network/needs-target:no"
		lazy     = "mpi/network/lazy-epochs:yes"
		buffered = "mpi/network/buffer:1MB"
		reducing = "mpi/reduction:0.01s"

		lockedPut = "0 win_lock 1; 0 put 1 300 6; 0 win_unlock 1;"
		turn      = "R win_lock 0 exclusive=1; R sleep 10; R win_unlock 0;"
		sharing   = "R win_lock 0; R sleep 10; R win_unlock 0;"
		epoch     = "0 win_start 1; 0 put 1 300 6; 0 win_complete; 1 win_post 0; 1 win_wait"
	)
	// unchecked puts lines of rank 0 in an epoch that takes no message to open.
	unchecked := func(lines string) string { return "0 win_lock_all nocheck=1;" + lines + "; 0 win_unlock_all;" }
	as := func(rank, lines string) string { return strings.ReplaceAll(lines, "R", rank) }
	oneHost := []platform.HostID{0}
	type ends = []float64
	for _, test := range []struct {
		rule, trace string
		settings    []string
		hosts       []platform.HostID
		ends        ends
	}{
		{"a lock and an unlock are a round trip each", lockedPut, nil, nil, ends{7, 0}},
		{"nocheck takes no lock", "0 win_lock 1 nocheck=1; 0 put 1 300 6; 0 win_unlock 1", nil, nil, ends{5, 0}},
		{"nor any message, without a transfer", "0 win_lock 1 nocheck=1; 0 win_flush 1; 0 win_unlock 1", nil, nil, ends{0, 0}},
		{"a get is a request and an answer", unchecked("0 get 1 300 6"), nil, nil, ends{5, 0}},
		{"a fetching operation has data both ways", unchecked("0 get_accumulate 1 200 300 6 6"), nil, nil, ends{7, 0}},
		{"a lock is held until what it fetches has come", "0 win_lock 1; 0 get 1 300 6; 0 win_unlock 1", []string{rdma}, nil, ends{9, 0}},
		{"a local flush waits for the send", unchecked("0 put 1 300 6; 0 win_flush_local 1; 0 sleep 50"), nil, nil, ends{56, 0}},
		{"which a buffer ends at once", unchecked("0 put 1 300 6; 0 win_flush_local_all; 0 sleep 50"), []string{buffered}, nil, ends{52, 0}},
		{"a flush waits for the target", unchecked("0 put 1 300 6; 0 win_flush 1; 0 sleep 50"), []string{buffered}, nil, ends{55, 0}},
		{"a flush leaves other targets alone", unchecked("0 put 1 300 6; 0 win_flush 2; 0 sleep 50"), nil, nil, ends{52, 0, 0}},
		{"a flush of all asks all at once", unchecked("0 put 1 0 6; 0 put 2 0 6; 0 win_flush_all; 0 sleep 50"), nil, nil, ends{52, 0, 0}},
		{"a local flush waits for a get", unchecked("0 get 1 300 6; 0 win_flush_local 1; 0 sleep 50"), []string{buffered}, nil, ends{55, 0}},
		{"the request of a put is local", unchecked("0 rput 1 300 6; 0 waitall; 0 sleep 50"), nil, nil, ends{56, 0}},
		{"that of a get ends with its data", unchecked("0 rget 1 300 6; 0 waitall; 0 sleep 50"), nil, nil, ends{55, 0}},
		{"a wait names it as it does a collective", unchecked("0 rget 1 300 6; 0 wait 0 0 -1; 0 sleep 50"), nil, nil, ends{55, 0}},
		{"a flush also waits for it", unchecked("0 rget 1 300 6; 0 win_flush 1; 0 sleep 50; 0 waitall"), nil, nil, ends{55, 0}},
		{"nothing goes to no target", unchecked("0 put -666 300 6; 0 rget -666 300 6; 0 waitall"), nil, nil, ends{0, 0}},

		{"a target that computes grants nothing", lockedPut + "1 sleep 20", nil, nil, ends{26, 20}},
		{"unless it is not needed", lockedPut + "1 sleep 20", []string{rdma}, nil, ends{7, 20}},
		{"as where a handshake does not need both ends", lockedPut + "1 sleep 20", []string{"mpi/network/progress:receiver"}, nil, ends{7, 20}},
		{"a target serves whenever it is inside MPI", lockedPut + "1 sleep 20; 1 poll 1 0; 1 sleep 20", nil, nil, ends{41, 40}},
		{"or any of its threads is", lockedPut + "1 thread 1; 1 recv 2 0 0 6; 1 thread 0; 1 sleep 20; 2 sleep 30; 2 send 1 0 0 6", nil, nil, ends{7, 31, 30}},
		{"the threads of an origin wait apart", "0 thread 1; 0 win_lock 2; 0 win_unlock 2; 0 thread 0;" + lockedPut + "0 sleep 20; 2 sleep 20",
			nil, nil, ends{27, 0, 20}},
		{"a large put is a rendezvous for a target that is needed", unchecked("0 put 1 2000 6") + "1 sleep 20", nil, nil, ends{43, 20}},
		{"and else leaves at once", unchecked("0 put 1 2000 6; 0 sleep 30") + "1 sleep 50", []string{rdma}, nil, ends{32, 50}},
		{"an accumulation takes the target's core", unchecked("0 accumulate 1 300 6") + "1 recv 2 0 0 6; 2 sleep 4; 2 send 1 0 0 6",
			[]string{reducing}, nil, ends{8, 7, 4}},
		{"or only its time", unchecked("0 accumulate 1 300 6") + "1 recv 2 0 0 6; 2 sleep 4; 2 send 1 0 0 6", []string{reducing, rdma}, nil, ends{8, 5, 4}},
		{"a target pays overheads to answer", unchecked("0 get 1 0 6"),
			[]string{"mpi/network/send-overhead:2s", "mpi/network/receive-overhead:3s"}, nil, ends{12, 0}},

		{"exclusive locks take turns", as("1", turn) + "2 sleep 1;" + as("2", turn), nil, nil, ends{0, 14, 26}},
		{"shared ones do not", as("1", sharing) + "2 sleep 1;" + as("2", sharing), nil, nil, ends{0, 14, 15}},
		{"a shared lock waits behind an exclusive one", as("1", sharing) + "2 sleep 1;" + as("2", turn) + "3 sleep 2;" + as("3", sharing),
			nil, nil, ends{0, 14, 26, 38}},
		{"and all that are shared then go together", as("1", turn) + "2 sleep 1;" + as("2", sharing) + "3 sleep 2;" + as("3", sharing),
			nil, nil, ends{0, 14, 26, 26}},
		{"a lock of all takes none that it does not use", "1 win_lock_all; 1 sleep 10; 1 win_unlock_all;" + as("2", turn), nil, nil, ends{0, 10, 14}},
		{"and keeps those that it does", "1 win_lock_all; 1 put 0 0 6; 1 win_flush_all; 1 sleep 10; 1 win_unlock_all; 2 sleep 1;" + as("2", turn),
			nil, nil, ends{0, 16, 28}},
		{"it passes the queue of a shared lock", as("1", sharing) + "2 sleep 1;" + as("2", turn) + "3 sleep 2; 3 win_lock_all; 3 put 0 0 6; 3 win_unlock_all",
			nil, nil, ends{0, 14, 26, 6}},
		{"a lazy lock waits only when it is used", as("1", turn) + "2 sleep 1;" + as("2", turn), []string{lazy}, nil, ends{0, 12, 14}},

		{"a small transfer then waits at the target", as("1", turn) + "2 sleep 1; 2 win_lock 0; 2 get 0 300 6; 2 sleep 1; 2 win_unlock 0",
			[]string{lazy}, nil, ends{0, 12, 17}},
		{"and a large one at the origin", "0 win_lock 1; 0 put 1 9000 6; 0 sleep 200; 0 win_unlock 1", []string{lazy, rdma}, nil, ends{204, 0}},
		{"a flush may ask idle targets too", unchecked("0 win_flush_all") + "2 sleep 20", []string{"mpi/network/flush-idle-targets:yes"}, nil, ends{23, 0, 20}},
		{"but not those of an earlier epoch", lockedPut + "0 win_lock 2; 0 win_flush_all; 0 win_unlock 2; 1 poll 1 8s; 1 sleep 50",
			[]string{"mpi/network/flush-idle-targets:yes"}, nil, ends{11, 58, 0}},

		{"a start waits for the post, and a wait for the data", epoch, nil, nil, ends{5, 5}},
		{"a complete is local", epoch, []string{buffered}, nil, ends{1, 5}},
		{"a late post", "1 sleep 10;" + epoch, nil, nil, ends{15, 15}},
		{"a lazy start", "0 win_start 1; 0 sleep 10; 0 win_complete; 1 sleep 10; 1 win_post 0; 1 win_wait", []string{lazy}, nil, ends{11, 12}},
		{"whose small puts leave after the post", "0 win_start 1; 0 put 1 300 6; 0 sleep 5; 0 win_complete; 1 sleep 10; 1 win_post 0; 1 win_wait",
			[]string{lazy}, nil, ends{15, 15}},
		{"whose first large transfer waits for all posts",
			"0 win_start 1-2; 0 put 1 9000 6; 0 win_complete; 1 win_post 0; 1 win_wait; 2 sleep 10; 2 win_post 0; 2 win_wait",
			[]string{lazy, rdma}, nil, ends{102, 102, 12}},
		{"nocheck needs no post", "0 win_start 1 nocheck=1; 0 put 1 300 6; 0 win_complete; 1 win_post 0 nocheck=1; 1 win_wait", nil, nil, ends{4, 4}},
		{"a fence is a flush and a barrier", "0 win_fence; 0 put 1 300 6; 0 win_fence; 1 win_fence; 1 win_fence", []string{"mpi/library:openmpi"}, nil, ends{6, 7}},

		{"in a host nobody is asked", lockedPut + "1 sleep 20", nil, oneHost, ends{0.8, 20}},
		{"and the origin does the work", unchecked("0 accumulate 1 300 6"), []string{reducing}, oneHost, ends{3, 0}},
		{"a rank does not wait for itself", "0 win_lock 0; 0 get 0 300 6; 0 sleep 9; 0 win_unlock 0", []string{"mpi/host/needs-target:yes"}, nil, ends{9.25, 0}},
	} {
		t.Run(test.rule, func(t *testing.T) {
			options := paperMachine(t, test.settings...)
			options.Hosts = test.hosts
			wantWindowEnds(t, test.trace, options, test.ends)
		})
	}
}

func TestWindowsUnderSimGridsProtocol(t *testing.T) {
	// The request of the unlock overtakes the data, with which it shares the links for its 16 bytes. No target is needed.
	const lines = "0 win_lock 1; 0 put 1 1000000 6; 0 win_unlock 1; 1 sleep 1"
	wantWindowEnds(t, lines, plainOptions(t), []float64{3*plainTime(0) + plainTime(1e6+16), 1})
}

func TestOnlyLocksTakeTimeOnAnIdealNetwork(t *testing.T) {
	options := paperMachine(t, "mpi/reduction:0.01s")
	options.IdealNetwork = true
	wantWindowEnds(t, "0 sleep 50; 1 win_lock 0 exclusive=1; 1 accumulate 0 5000 6; 1 sleep 10; 1 win_unlock 0;"+
		"2 sleep 1; 2 win_lock 0; 2 get 0 5000 6; 2 win_unlock 0", options, []float64{50, 10, 10})
}

// A backlog follows the number of messages that have been sent and have not taken effect.
type backlog struct {
	tracing.NopTracer
	now, most int
}

func (b *backlog) Send(*tracing.SendEvent) {
	b.now++
	b.most = max(b.most, b.now)
}

func (b *backlog) Recv(*tracing.RecvEvent) { b.now-- }

func TestPutsDoNotPileUpOnAnIdealNetwork(t *testing.T) {
	const puts = 10000
	options := paperMachine(t)
	options.IdealNetwork = true
	trace := onWindow(t, 2, "0 win_lock_all;"+strings.Repeat("0 put 1 8 6;", puts)+"0 win_unlock_all", options)
	var b backlog
	options.Tracers = []tracing.Tracer{&b}
	wantEnds(t, run(t, trace, options), opened, opened)
	if b.most > puts/5 {
		t.Errorf("%d messages were under way at once", b.most)
	}
}

func TestALockOfAllCostsOnlyTheTargetsThatItUses(t *testing.T) {
	const ranks = 50
	count := func(lines string) replay.JobResult {
		options := replay.Options{}
		result, err := replay.Run(t.Context(), onWindow(t, ranks, lines, options), options)
		if err != nil {
			t.Fatal(err)
		}
		return result.Jobs[0]
	}
	idle := count("")
	busy := count(strings.ReplaceAll(everyone(ranks, "win_lock_all", "fetch_and_op 0 1 1 0 0", "win_flush_all", "win_unlock_all"), "\n", ";"))
	// Each rank has a request and an answer for the lock, the operation and the unlock.
	if got := busy.Messages - idle.Messages; got != 6*ranks {
		t.Errorf("it takes %d messages", got)
	}
	if want := (replay.OneSided{Calls: ranks, Bytes: 16 * ranks}); busy.OneSided != want {
		t.Errorf("got %+v, want %+v", busy.OneSided, want)
	}
}

func TestJobsHaveWindowsOfTheirOwn(t *testing.T) {
	options := paperMachine(t)
	trace := onWindow(t, 2, "1 win_lock 0 exclusive=1; 1 sleep 10; 1 win_unlock 0", options)
	result, err := replay.RunJobs(t.Context(), []replay.Job{{Trace: trace}, {Trace: trace}}, options)
	if err != nil {
		t.Fatal(err)
	}
	wantEnds(t, []float64{result.Jobs[0].End, result.Jobs[1].End}, opened+14, opened+14)
}

func TestDeadlocksNameTheLockOrTheEpoch(t *testing.T) {
	for lines, parts := range map[string][]string{
		"0 win_lock 0 exclusive=1; 0 sleep 9; 0 win_lock 1; 0 win_unlock 1; 0 win_unlock 0;" +
			"1 win_lock 1 exclusive=1; 1 sleep 9; 1 win_lock 0; 1 win_unlock 0; 1 win_unlock 1": {
			"2 of them in a cycle", "rank 0 waits in win_lock for the lock of window w at rank 1, which rank 1 holds exclusively", "Take locks in one order"},
		"1 win_lock 0; 1 recv 2 0 0 6; 1 win_unlock 0; 2 sleep 9; 2 win_lock 0 exclusive=1; 2 win_unlock 0; 2 send 1 0 0 6": {
			"2 of them in a cycle", "rank 2 waits in win_lock for the lock of window w at rank 0, which rank 1 holds shared", "rank 1 is in recv at"},
		"1 win_lock 0 exclusive=1; 1 recv 2 0 0 6; 1 win_unlock 0; 2 sleep 9; 2 win_lock_all; 2 rget 0 8 6; 2 waitall; 2 win_unlock_all; 2 send 1 0 0 6": {
			"2 of them in a cycle", "rank 2 waits in waitall for the lock of window w at rank 0, which rank 1 holds exclusively"},
		"0 win_start 1; 0 win_complete; 0 send 1 0 0 6; 1 recv 0 0 0 6; 1 win_post 0; 1 win_wait": {
			"rank 0 waits in win_start for rank 1 to post window w to it"},
		"0 recv 1 0 0 6; 0 win_start 1; 0 win_complete; 1 win_post 0; 1 win_wait; 1 send 0 0 0 6": {
			"rank 1 waits in win_wait for rank 0 to start and complete its epoch on window w"},
	} {
		options := paperMachine(t)
		_, err := replay.Run(t.Context(), onWindow(t, 3, lines, options), options)
		wantError(t, err, parts...)
	}
}

// Only where no target is needed do processes run ahead in a replay with windows.
func TestRunningAheadLeavesTheDatesOfWindowsAlone(t *testing.T) {
	options := replay.Options{Platform: cluster(t, `core="2"`), Hosts: []platform.HostID{0, 0, 1, 1, 2, 2},
		Config: slices.Concat(realMachines[1], []string{"mpi/network/eager-limit:64KiB", "mpi/host/eager-limit:64KiB", "mpi/reduction:1ns"})}
	runs, apart := 0, 0
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		text := strings.Join(slices.Concat(tracegen.Recording(rng, 2+rng.IntN(5), 4)...), "\n")
		if !strings.Contains(text, "win_free") || strings.Contains(text, "file_") {
			continue
		}
		trace := parse(t, text)
		want, err := replay.RunInStep(t.Context(), trace, options)
		if err != nil {
			t.Fatal(err)
		}
		runs++
		// Processes that act in one instant may do so in another order, which a few runs show.
		if !near(run(t, trace, options), endsOf(want.Jobs[0]), 1e-7) {
			apart++
		}
	}
	t.Logf("%d of %d runs differ", apart, runs)
	if runs < 20 || apart > runs/10 {
		t.Errorf("%d of %d runs differ", apart, runs)
	}
}
