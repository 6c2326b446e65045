package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
)

// These runs outgrow the route cache and the sizes from which the engine
// prefetches and sorts. Their ends are worked out on paper, under plainModel.

func largeCluster(t *testing.T, hosts int) replay.Options {
	return replay.Options{Config: plainModel, Platform: readPlatform(t, fmt.Sprintf(
		`<cluster id="c" prefix="n" suffix="" radical="0-%d" speed="1Gf" bw="125MBps" lat="50us"/>`, hosts-1))}
}

func TestAlltoallOnMoreRoutesThanAreCached(t *testing.T) {
	const ranks, bytes, rounds = 200, 2000, 3
	ends := run(t, parse(t, everyone(ranks, slices.Repeat([]string{"alltoall 2000 2000 6 6"}, rounds)...)), largeCluster(t, ranks))
	want := rounds * (100e-6 + (ranks-1)*(bytes+16)*8e-9)
	if !near(ends, slices.Repeat([]float64{want}, ranks), 1e-10) {
		t.Errorf("ranks end from %v to %v, not at %v", slices.Min(ends), slices.Max(ends), want)
	}
}

func TestGatherOfManyRanksThatComeInNoOrder(t *testing.T) {
	const ranks, stride, bytes = 20_011, 7919, 1000
	// The senders are 100 ns apart, so the root's link is full from the first to the last byte.
	flops := func(rank int) int { return 100 * (rank * stride % ranks) }
	var b strings.Builder
	for r := range ranks {
		fmt.Fprintf(&b, "%d compute %d\n%[1]d gather 1000 1000 0 6 6\n", r, flops(r))
	}
	ends := run(t, parse(t, b.String()), largeCluster(t, ranks))
	for r, end := range ends {
		want := float64(flops(r)) * 1e-9
		if r == 0 {
			want = 100e-9 + 100e-6 + (ranks-1)*(bytes+16)*8e-9
		}
		if !near([]float64{end}, []float64{want}, 2e-9) {
			t.Fatalf("rank %d ends at %v, not %v", r, end, want)
		}
	}
}

func TestLongRouteSharesItsLinksWithTheWayBack(t *testing.T) {
	const hops, bytes = 100, 1e6
	var links, route strings.Builder
	for i := range hops {
		// The narrowest link is the last.
		fmt.Fprintf(&links, `<link id="l%d" bandwidth="%dMBps" latency="1us"/>`, i, 125+hops-1-i)
		fmt.Fprintf(&route, `<link_ctn id="l%d"/>`, i)
	}
	p := readPlatform(t, `<zone id="z" routing="Full"><host id="a" speed="1Gf"/><host id="b" speed="1Gf"/>`+
		links.String()+`<route src="a" dst="b">`+route.String()+`</route></zone>`)
	want := 100e-6 + 1.05*(bytes+16)*8e-9
	wantEnds(t, run(t, parse(t, "0 send 1 0 1e6 6;1 recv 0 0 1e6 6"),
		replay.Options{Platform: p, Config: []string{"smpi/lat-factor:1", "smpi/bw-factor:1"}}), want, want)
}
