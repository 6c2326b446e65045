package replay_test

import (
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// paperMachine gives a message between hosts a latency of 1 s and 1 s for each 100 bytes. Up to 1000 bytes are eager.
func paperMachine(t *testing.T, settings ...string) replay.Options {
	return replay.Options{
		Platform: readPlatform(t, `<cluster id="c" prefix="n" suffix="" radical="0-9" core="4" speed="1Gf" bw="100Bps" lat="0.5s"/>`),
		Config: slices.Concat([]string{"mpi/network/eager-limit:1000B", "mpi/host/eager-limit:100B", "mpi/host/buffer:0",
			"mpi/host/latency:0.25s", "mpi/host/bandwidth:1kBps"}, settings),
	}
}

func TestTheRealProtocolOnPaper(t *testing.T) {
	const (
		buffered  = "mpi/network/buffer:1MB"
		exchange  = "0 irecv 1 0 2000 6; 0 isend 1 0 2000 6; 0 waitall; 1 irecv 0 0 2000 6; 1 isend 0 0 2000 6; 1 waitall"
		lateStart = "0 sleep 1; 1 sleep 1;"
		bothAway  = "0 isend 1 0 2000 6; 0 sleep 50; 0 waitall; 1 irecv 0 0 2000 6; 1 sleep 30; 1 waitall"
		fanOut    = "0 isend 1 0 500 6; 0 isend 2 0 500 6; 0 waitall; 1 recv 0 0 500 6; 2 recv 0 0 500 6"
		halo      = "0 irecv 1 0 2000 6; 0 irecv 2 0 2000 6; 0 isend 1 0 2000 6; 0 isend 2 0 2000 6; 0 waitall;" +
			"1 irecv 0 0 2000 6; 1 isend 0 0 2000 6; 1 waitall; 2 irecv 0 0 2000 6; 2 isend 0 0 2000 6; 2 waitall"
		twoPairs = "0 send 1 0 1000 6; 1 recv 0 0 1000 6; 2 send 3 0 1000 6; 3 recv 2 0 1000 6"
	)
	oneHost := []platform.HostID{0}
	for _, test := range []struct {
		rule, trace string
		settings    []string
		hosts       []platform.HostID
		ends        []float64
	}{
		{"an eager message leaves before its receive", "0 send 1 0 1000 6; 1 sleep 20; 1 recv 0 0 1000 6", nil, nil, []float64{11, 20}},
		{"a send that fits the buffer returns at once", "0 send 1 0 1000 6; 1 recv 0 0 1000 6", []string{buffered}, nil, []float64{0, 11}},
		{"a rendezvous takes three latencies", "0 send 1 0 1100 6; 1 recv 0 0 1100 6", nil, nil, []float64{14, 14}},
		{"the answer waits for the receive", "0 send 1 0 2000 6; 1 sleep 20; 1 recv 0 0 2000 6", []string{buffered}, nil, []float64{21, 42}},
		{"a synchronous send is never eager", "0 Ssend 1 0 100 6; 1 sleep 20; 1 recv 0 0 100 6", []string{buffered}, nil, []float64{21, 23}},
		{"a buffered send returns at once", "0 bsend 1 0 2000 6; 1 sleep 20; 1 recv 0 0 2000 6", nil, nil, []float64{0, 42}},
		{"a send returns once the rest fits", "0 send 1 0 2000 6; 1 recv 0 0 2000 6", []string{"mpi/network/buffer:500B"}, nil, []float64{18, 23}},
		{"earlier messages fill the buffer", "0 send 1 0 800 6; 0 send 1 0 800 6; 1 recv 0 0 800 6; 1 recv 0 0 800 6",
			[]string{"mpi/network/buffer:800B"}, nil, []float64{9, 17}},
		{"progress needs both", bothAway, nil, nil, []float64{71, 71}},
		{"progress needs the receiver", bothAway, []string{"mpi/network/progress:receiver"}, nil, []float64{52, 52}},
		{"progress needs neither", bothAway, []string{"mpi/network/progress:neither"}, nil, []float64{50, 30}},
		{"a test makes progress", "0 isend 1 0 2000 6; 0 sleep 5; 0 test 0 1 0; 0 sleep 45; 0 waitall; 1 recv 0 0 2000 6", nil, nil, []float64{50, 26}},
		{"a post makes none", "0 send 1 0 2000 6; 1 sleep 5; 1 irecv 0 0 2000 6; 1 sleep 5; 1 waitall", nil, nil, []float64{32, 32}},
		{"the messages of a pair go in order", "0 isend 1 0 1000 6; 0 isend 1 1 100 6; 0 waitall; 1 recv 0 1 100 6; 1 sleep 1; 1 recv 0 0 1000 6",
			nil, nil, []float64{12, 13}},
		{"connections share a link evenly", fanOut, nil, nil, []float64{11, 11, 11}},
		{"a message waits in a link's queue", fanOut, []string{"mpi/network/queue:500B"}, nil, []float64{11, 6, 11}},
		{"but only for so many bytes", fanOut, []string{"mpi/network/queue:200B"}, nil, []float64{11, 9, 11}},
		{"an idle link passes a burst", "0 send 1 0 500 6; 0 send 1 0 500 6; 1 recv 0 0 500 6; 1 recv 0 0 500 6",
			[]string{buffered, "mpi/network/burst:200B"}, nil, []float64{0, 9}},
		{"a connection gets its share at most", "0 send 1 0 500 6; 1 recv 0 0 500 6", []string{"mpi/network/connection-share:0.5"}, nil, []float64{11, 11}},
		{"after a computation an exchange goes both ways at once", lateStart + exchange, nil, nil, []float64{24, 24}},
		{"straight after MPI an answer finds data ahead of it", exchange, nil, nil, []float64{44, 44}},
		{"unless handshakes pass data", exchange, []string{"mpi/network/ordered-handshake:no"}, nil, []float64{23, 23}},
		{"two-way traffic loses bandwidth", lateStart + exchange, []string{"mpi/network/two-way-loss:0.5"}, nil, []float64{34, 34}},
		{"a header takes bandwidth", "0 send 1 0 0 6; 0 send 1 0 200 6; 1 recv 0 0 0 6; 1 recv 0 0 200 6", []string{buffered, "mpi/network/header:100B"}, nil, []float64{0, 5}},
		{"of two neighbours, the earlier sends to both before it receives", halo, nil, nil, []float64{84, 84, 84}},
		{"but not small messages", lateStart + exchange, []string{"mpi/network/two-way-loss:0.5", "mpi/network/two-way-above:2kB"}, nil, []float64{24, 24}},
		{"both ends pay an overhead", "0 send 1 0 500 6; 1 recv 0 0 500 6",
			[]string{buffered, "mpi/network/send-overhead:0:1s:2ms", "mpi/network/receive-overhead:3s"}, nil, []float64{2, 11}},
		{"factors go by size", "0 send 1 0 500 6; 1 recv 0 0 500 6",
			[]string{"mpi/network/latency-factor:100:3;500:9", "mpi/network/bandwidth-factor:100:0.5"}, nil, []float64{13, 13}},
		{"a host has its own figures", twoPairs, nil, oneHost, []float64{1.75, 1.75, 1.75, 1.75}},
		{"its pairs share the memory", twoPairs, []string{"mpi/host/memory-bandwidth:1kBps"}, oneHost, []float64{2.75, 2.75, 2.75, 2.75}},
		{"and each host has its own", twoPairs, []string{"mpi/host/memory-bandwidth:1kBps"}, []platform.HostID{0, 0, 1, 1}, []float64{1.75, 1.75, 1.75, 1.75}},
	} {
		t.Run(test.rule, func(t *testing.T) {
			options := paperMachine(t, test.settings...)
			options.Hosts = test.hosts
			wantEnds(t, run(t, parse(t, test.trace), options), test.ends...)
		})
	}
}

func TestWaitingForAPeerThatMakesNoProgress(t *testing.T) {
	analyzer := analysis.New(analysis.Options{})
	options := paperMachine(t)
	options.Tracers = append(options.Tracers, analyzer)
	run(t, parse(t, "0 sleep 4; 0 isend 1 0 2000 6; 0 sleep 46; 0 waitall; 1 recv 0 0 2000 6"), options)
	report := analyzer.Report(50)
	if got, want := report.Ranks[1].Times, (analysis.Times{LateSender: 4, NoProgress: 46, Transfer: 21}); got != want {
		t.Errorf("the receiver has %+v, not %+v", got, want)
	}
	if path := report.CriticalPath; path.Compute != 50 || path.Latency != 1 || path.Bandwidth != 20 {
		t.Errorf("the critical path is %+v", path)
	}
}

func TestSimGridsProtocolCanBeChosenOnACalibratedPlatform(t *testing.T) {
	trace := parse(t, "0 send 1 0 100000 6; 1 recv 0 0 100000 6")
	options := plainOptions(t, "mpi/protocol:simgrid")
	options.Platform = readPlatform(t, `<config><prop id="mpi/network/buffer" value="1MB"/></config>
		<cluster id="c" prefix="n" suffix="" radical="0-9" speed="1Gf" bw="125MBps" lat="50us"/>`)
	got := run(t, trace, options)
	wantEnds(t, got, plainTime(100000), plainTime(100000))
}

func TestSettingsOfTheRealProtocolAreChecked(t *testing.T) {
	for setting, want := range map[string]string{
		"mpi/protocol:ucx":               "real or simgrid",
		"mpi/host/progress:yes":          "both, sender",
		"mpi/network/eager-limit:1,5kB":  "64KiB",
		"mpi/network/buffer:-1":          "not a size",
		"mpi/host/bandwidth:12":          "has no unit",
		"mpi/host/memory-bandwidth:0Bps": "not positive",
		"mpi/host/latency:-1us":          "negative",
		"mpi/network/connection-share:2": "above 1",
		"mpi/network/eager-limits:1kB":   "did you mean mpi/network/eager-limit",
	} {
		wantError(t, replay.CheckConfig([]string{setting}), want)
	}
}
