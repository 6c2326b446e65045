package replay_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// recordedOn returns a trace whose ranks each computed for a second on the named hosts.
func recordedOn(t *testing.T, hosts string) *tracing.Trace {
	t.Helper()
	c := tracing.Contents{Path: "run", Files: []string{"run"}, Hosts: strings.Fields(hosts)}
	b := tracing.NewBuilder()
	w := b.NewWriter()
	for range c.Hosts {
		s := new(tracing.Stream)
		w.Select(s)
		w.AppendCompute(1, true, 1, tracing.Call{})
		c.Programs = append(c.Programs, tracing.Program{Stream: s})
	}
	trace, err := b.Build(c)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestRanksKeepTheirRecordedHostsWhereThePlatformHasThemAll(t *testing.T) {
	for _, c := range []struct {
		recorded, want string
		options        replay.Options
	}{
		{recorded: "n7 n2 n7", want: "n7 n2 n7"},
		{recorded: "n7 x n7", want: "n0 n1 n2"},
		{"n7 n2 n7", "n4 n5 n4", replay.Options{Hosts: []platform.HostID{4, 5}}},
		{"x y x z", "n0 n1 n0 n2", replay.Options{KeepGrouping: true}},
		{"x y y", "n4 n5 n5", replay.Options{KeepGrouping: true, Hosts: []platform.HostID{4, 4, 5, 5}}},
	} {
		c.options.Platform = cluster(t, "")
		result, err := replay.Run(t.Context(), recordedOn(t, c.recorded), c.options)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, rank := range result.Jobs[0].Ranks {
			got = append(got, result.Platform.HostName(rank.Host))
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("ranks of %s run on %v, not %s", c.recorded, got, c.want)
		}
	}
	_, err := replay.Run(t.Context(), recordedOn(t, "x y z"), replay.Options{KeepGrouping: true, Hosts: []platform.HostID{0, 1}})
	wantError(t, err, "no host is left", `"z"`)
	_, err = replay.Run(t.Context(), parse(t, "0 compute 1"), replay.Options{KeepGrouping: true})
	wantError(t, err, "does not say which ranks shared a host")
}

func TestMeasuredSecondsStaySecondsUnlessScaledOrCrowded(t *testing.T) {
	fast := readPlatform(t, `<cluster id="c" prefix="n" suffix="" radical="0-1" speed="7Gf" bw="1GBps" lat="1us"/>`)
	trace := recordedOn(t, "n0 n1 n1")
	wantEnds(t, run(t, trace, replay.Options{Platform: fast}), 1, 2, 2)
	wantEnds(t, run(t, trace, replay.Options{Platform: fast, Scale: replay.Scale{Speed: 4}}), 0.25, 0.5, 0.5)
}

func TestAFasterNetworkLeavesTrafficInsideAHostAlone(t *testing.T) {
	trace := parse(t, "0 send 1 0 1e6;1 recv 0 0 1e6;2 send 3 0 2e6;3 recv 2 0 2e6")
	for _, attributes := range []string{"", `loopback_bw="1GBps" loopback_lat="1us"`, `bb_bw="50MBps" bb_lat="3us"`} {
		options := replay.Options{Platform: cluster(t, attributes), Hosts: []platform.HostID{0}}
		want := run(t, trace, options)
		options.Scale = replay.Scale{Bandwidth: 10, Latency: 0.1}
		wantEnds(t, run(t, trace, options), want...)
	}
}
