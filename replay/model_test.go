package replay_test

import (
	"context"
	"errors"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

// These ends are SimGrid's, with its full solver.
func TestDefaultModel(t *testing.T) {
	const us = 1e-6
	for _, c := range []struct {
		name, trace string
		ends        []float64
	}{
		{"detached", "0 send 1 0 1000;1 recv 0 0 1000", []float64{0, 0.000218796985}},
		{"rendezvous", "0 send 1 0 1e6;1 recv 0 0 1e6", []float64{0.009668855617, 0.009668855617}},
		{"sharing", "0 compute 1e7;0 isend 1 0 1e7;0 isend 2 0 1e7;0 waitall;1 irecv 0 0 1e7;1 waitall;" +
			"2 irecv 3 0 1e7;2 irecv 0 0 1e7;2 waitall;3 isend 2 0 1e7;3 waitall",
			[]float64{0.181251823086, 0.181251823086, 0.181251823086, 0.161251823086}},
		{"barrier", everyone(5, "barrier"),
			[]float64{202.097477 * us, 404.194953 * us, 404.194953 * us, 404.194953 * us, 404.194953 * us}},
		{"bcast", everyone(5, "bcast 100000"),
			[]float64{6044.796073 * us, 6044.796073 * us, 6044.796073 * us, 6044.796073 * us, 2014.932024 * us}},
		{"allreduce", everyone(5, "allreduce 1000 0"),
			[]float64{290.097941 * us, 556.428897 * us, 556.428897 * us, 775.225882 * us, 556.428897 * us}},
		{"alltoall", everyone(5, "alltoall 1000 1000"),
			[]float64{294.851338 * us, 294.851338 * us, 294.851338 * us, 294.851338 * us, 294.851338 * us}},
		{"scan", everyone(5, "scan 1000 0"),
			[]float64{0, 290.097941 * us, 290.097941 * us, 290.097941 * us, 290.097941 * us}},
		{"reducescatter", everyone(5, "reducescatter 100 200 300 400 500 0"),
			[]float64{661.834337 * us, 904.398307 * us, 904.398307 * us, 1123.195293 * us, 650.587324 * us}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantEnds(t, run(t, parse(t, c.trace), replay.Options{Platform: cluster(t, "")}), c.ends...)
		})
	}
}

// These ends are worked out on paper, under plainModel.
func TestRules(t *testing.T) {
	const ms = 1e-3
	small, large := plainTime(1000), plainTime(1e6)
	for _, c := range []struct {
		name, trace string
		config      []string
		ends        []float64
	}{
		{"a detached message starts at the match", "0 send 1 0 1000;1 sleep 1;1 recv 0 0 1000", nil, []float64{0, 1 + small}},
		{"an eager message starts at its post", "0 send 1 0 1000;1 sleep 1;1 recv 0 0 1000",
			[]string{"smpi/async-small-thresh:1001"}, []float64{0, 1}},
		{"a synchronous send waits for its receive", "0 Ssend 1 0 1000 6;1 sleep 1;1 recv 0 0 1000",
			[]string{"smpi/async-small-thresh:1001"}, []float64{1 + small, 1 + small}},
		{"a buffered send never waits", "0 bsend 1 0 1e6 6;1 recv 0 0 1e6", nil, []float64{0, large}},
		{"overheads", "0 send 1 0 1000;0 isend 1 0 1000;0 waitall;1 recv 0 0 1000;1 recv 0 0 1000",
			[]string{"smpi/os:0:1e-3:1e-6", "smpi/ois:0:5e-3:0", "smpi/or:0:0.5:0;1000:9:9;10:4e-3:0"},
			[]float64{7 * ms, 7*ms + small + 4*ms}},
		{"a wildcard takes the oldest send", "0 sleep 1;0 recv -555 -444 1e6;0 sleep 1;0 recv -555 -444 1e6;" +
			"1 sleep 0.5;1 send 0 7 1e6;2 send 0 8 1e6", nil, []float64{2 + 2*large, 2 + 2*large, 1 + large}},
		{"a send takes the oldest receive, wildcard or not",
			"0 irecv -555 3 1e6;0 irecv 1 3 1e6;0 wait 1 0 3;1 sleep 1;1 send 0 3 1e6;1 sleep 1;1 send 0 3 1e6",
			nil, []float64{2 + 2*large, 2 + 2*large}},
		{"a wildcard never takes a collective's message",
			"0 irecv -555 -444 1000;0 reduce 1000 0;0 waitall;1 reduce 1000 0;1 sleep 1;1 send 0 0 1000", nil, []float64{1 + small, 1}},
		{"waitAny takes the first to end", "0 irecv 1 0 1000;0 irecv 2 0 1000;0 waitAny 2;0 sleep 5;0 waitAny 1;" +
			"1 sleep 2;1 send 0 0 1000;2 sleep 1;2 send 0 0 1000", nil, []float64{6 + small, 2, 1}},
		{"waitall leaves a spared request", "0 irecv 1 0 1000;0 irecv 1 1 1000;0 waitall 1;0 sleep 5;0 wait 1 0 0;" +
			"1 send 0 1 1000;1 sleep 2;1 send 0 0 1000", nil, []float64{5 + small, 2}},
		{"failed tests pause longer and longer", "0 irecv 1 0 1000;0 test 1 0 0;0 test 1 0 0;0 test 1 0 0;0 wait 1 0 0;" +
			"1 sleep 2;1 send 0 0 1000", []string{"smpi/test:1"}, []float64{3, 2}},
		{"or do not", "0 irecv 1 0 1000;0 test 1 0 0;0 test 1 0 0;0 test 1 0 0;0 sleep 1;1 sleep 9;1 send 0 0 1000;1 recv 0 1 1e6;0 send 1 1 1e6",
			[]string{"smpi/test:3", "smpi/grow-injected-times:no"}, []float64{10 + large, 10 + large}},
		{"testall takes nothing until all have ended", "0 irecv 1 0 1000;0 irecv 1 1 1000;0 testall;0 testall;" +
			"1 send 0 0 1000;1 sleep 2;1 send 0 1 1000", []string{"smpi/test:1", "smpi/or:0:10:0"}, []float64{23, 2}},
		{"testany takes one and testsome the rest", "0 irecv 1 0 1000;0 irecv 1 1 1000;0 irecv 1 2 1000;0 testany;0 send 1 0 1000;0 testsome;" +
			"1 send 0 0 1000;1 send 0 1 1000;1 send 0 2 1000;1 recv 0 0 1000", []string{"smpi/test:1", "smpi/or:0:10:0"}, []float64{32, 21 + small}},
		{"a test that begins does not count one that fails at that date", "0 irecv 1 0 1000;0 test 1 0 0;1 irecv 0 0 1000;0 send 1 0 1000;" +
			"1 sleep 0.5;1 sleep 0.5;1 test 0 1 0;1 send 0 0 1000", []string{"smpi/test:1"}, []float64{2 + small, 2}},
		{"it does if it follows a post", "0 irecv 1 0 1000;0 test 1 0 0;1 sleep 0.5;1 sleep 0.5;1 isend 0 0 1000;1 test 1 0 0",
			[]string{"smpi/test:1"}, []float64{1 + small, 3}},
		{"the end waits for what is left", "0 isend 1 0 1e6;0 isend 1 0 1e6;1 recv 0 0 1e6;1 sleep 1;1 recv 0 0 1e6",
			nil, []float64{1 + 2*large, 1 + 2*large}},
		{"a non-blocking collective overlaps", everyone(2, "ibcast 1e6 0 6", "compute 1e6", "wait 0 0 -3335"), nil, []float64{large, large}},
		{"a non-blocking reduction computes at its wait", everyone(2, "ireduce 1e6 1e9 0 6", "waitall"), nil, []float64{1 + large, 1 + large}},
		{"a reduction computes even when compute does not", everyone(1, "compute 5e9", "allreduce 1 1e9"),
			[]string{"smpi/simulate-computation:no"}, []float64{1}},
		{"init and the closing barrier, with or without their lines", "0 init;0 finalize;1 sleep 1",
			[]string{"smpi/init:2", "smpi/barrier-finalization:yes"}, []float64{3 + plainTime(0), 3 + 2*plainTime(0)}},
		{"sendRecv with oneself does nothing", "0 sendRecv 1e6 0 1e6 0", nil, []float64{0}},
		{"a tiny sleep lasts one precision", "0 sleep 1e-15;0 sleep 0", []string{"precision/timing:1e-3"}, []float64{ms}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantEnds(t, run(t, parse(t, c.trace), plainOptions(t, c.config...)), c.ends...)
		})
	}
}

func TestRanksShareCores(t *testing.T) {
	options := replay.Options{Platform: cluster(t, `core="2"`), Hosts: []platform.HostID{0}}
	// Three at 2/3 of a core until the first ends, then two at a core each.
	wantEnds(t, run(t, parse(t, "0 compute 1e9;1 compute 2e9;2 compute 3e9"), options), 1.5, 2.5, 3.5)
}

func TestScaleAndIdealNetwork(t *testing.T) {
	trace, options := parse(t, "0 compute 1e9;0 send 1 0 999984;1 recv 0 0 999984"), plainOptions(t)
	options.Scale = replay.Scale{Bandwidth: 2, Latency: 10, Speed: 4}
	wantEnds(t, run(t, trace, options), 0.25+1e-3+4e-3, 0.25+1e-3+4e-3)
	options.IdealNetwork = true
	wantEnds(t, run(t, trace, options), 0.25, 0.25)
}

func TestProfiles(t *testing.T) {
	p := readPlatform(t, `<zone id="z" routing="Full">
		<host id="a" speed="1Gf"/><host id="b" speed="1Gf"/><link id="l" bandwidth="1MBps" latency="1s"/>
		<route src="a" dst="b"><link_ctn id="l"/></route>
		<trace id="speed" periodicity="2">0 1
			1 0.5</trace><trace_connect kind="SPEED" trace="speed" element="a"/>
		<trace id="bw" periodicity="1000">12 4e6</trace><trace_connect kind="BANDWIDTH" trace="bw" element="l"/>
		<trace id="lat" periodicity="1000">20 3</trace><trace_connect kind="LATENCY" trace="lat" element="l"/>
		</zone>`)
	options := plainOptions(t, "network/TCP-gamma:0")
	options.Platform = p
	// 1.5 Gflop per period of 2 s.
	wantEnds(t, run(t, parse(t, "0 compute 3.5e9;1 compute 3.5e9"), options), 4.5, 3.5)
	wantEnds(t, run(t, parse(t, "0 sleep 101;0 compute 1e9"), options), 102.5)
	// Two flows of 2 MB share 1 MB/s from 11 s to 12 s. Then each is bound by the bandwidth of its start.
	wantEnds(t, run(t, parse(t, everyone(2, "sleep 10")+"0 isend 1 0 1999984;0 isend 1 0 1999984;1 irecv 0 0 2e6;1 irecv 0 0 2e6;1 waitall"), options), 13.5, 13.5)
	wantEnds(t, run(t, parse(t, "0 sleep 30;0 send 1 0 1999984;1 recv 0 0 2e6"), options), 33.5, 33.5)

	_, err := replay.Run(t.Context(), parse(t, "0 compute 1;0 recv 1 0 1;1 finalize"), options)
	wantError(t, err, "deadlock") // although the profiles go on for ever
}

func TestRunsThatThePlatformCannotServe(t *testing.T) {
	p := readPlatform(t, `<zone id="z" routing="Full"><host id="a" speed="1f"/><host id="b" speed="1f"/></zone>`)
	_, err := replay.Run(t.Context(), parse(t, "0 send 1 0 1;1 recv 0 0 1"), replay.Options{Platform: p})
	wantError(t, err, `from host "a" to "b" has no link`, "trace.txt:2")
	_, err = replay.Run(t.Context(), parse(t, "0 recv 1 0 1;1 compute 1;1 compute 1e300;1 send 0 0 1"), replay.Options{Platform: p})
	wantError(t, err, "trace.txt:3: the simulated time passes 1e15 seconds")
	_, err = replay.Run(t.Context(), parse(t, "0 recv 1 0 1e15 6;1 isend 0 0 1e15 6;1 waitall"), replay.Options{Scale: replay.Scale{Bandwidth: 1e-12}})
	wantError(t, err, "trace.txt:2: the simulated time passes 1e15 seconds")
	_, err = replay.Run(t.Context(), parse(t, "0 finalize"), replay.Options{Platform: p, Hosts: []platform.HostID{2}})
	wantError(t, err, "no host of id 2")
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stoppedAt, all := 0, 0
	options := replay.Options{Progress: func(done, total int) { stoppedAt, all = done, total; cancel() }}
	_, err := replay.Run(ctx, parse(t, everyone(20000, "barrier", "barrier", "barrier", "barrier")), options)
	if !errors.Is(err, context.Canceled) || stoppedAt >= all {
		t.Errorf("got %v after %d of %d actions", err, stoppedAt, all)
	}
}
