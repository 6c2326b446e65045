package network

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/config"
)

// fatTree returns an idle network of 64 hosts, whose leaves have a quarter of their hosts' bandwidth.
func fatTree(t *testing.T, load func(platform.LinkID, float64)) *Network {
	t.Helper()
	p, err := platform.Read(strings.NewReader(`<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-63" speed="1Gf"
		bw="1GBps" lat="1us" topology="FAT_TREE" topo_parameters="2;8,8;1,2;1,1"/></platform>`), "platform.xml")
	if err != nil {
		t.Fatal(err)
	}
	params := config.Default()
	params.Real.MemoryBandwidth = 30e9
	if err := config.NewReader(&params).Set("mpi/protocol", "real"); err != nil {
		t.Fatal(err)
	}
	return New(Options{Platform: p, Params: &params, Scale: Scale{1, 1, 1}, Load: load})
}

// randomStreams returns streams of 1 kB to 1 MB that start within a millisecond, among so many hosts.
func randomStreams(t *testing.T, n *Network, seed uint64, count, hosts int) (streams []Stream) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	for range count {
		src := rng.IntN(hosts)
		dst := (src + 1 + rng.IntN(max(hosts-1, 1))) % hosts
		path, err := n.Path(platform.HostID(src), platform.HostID(dst))
		if err != nil {
			t.Fatal(err)
		}
		streams = append(streams, Stream{Path: path, Volume: 1e3 * math.Pow(1e3, rng.Float64()), From: 1e-3 * rng.Float64()})
	}
	return streams
}

// ends returns the date at which each stream arrives, and whether any went through the queues of links between hosts.
func ends(t *testing.T, n *Network, streams []Stream) (dates []float64, queued bool) {
	t.Helper()
	for i, s := range streams {
		n.Flow(TransferID(i+1), s)
	}
	dates = make([]float64, len(streams))
	for {
		instant, err := n.Advance()
		if err != nil {
			t.Fatal(err)
		}
		if instant == nil {
			n.Settle()
			return dates, queued
		}
		queued = queued || n.queued > 0
		for _, a := range instant.Arrived {
			dates[a.Owner-1] = n.Now
		}
	}
}

// plainEnds is ends for max-min fair rates, which it finds from nothing after each event, by progressive filling.
func plainEnds(streams []Stream) []float64 {
	dates, left := make([]float64, len(streams)), make([]float64, len(streams))
	for i, s := range streams {
		left[i] = s.Volume
	}
	for now := 0.0; slices.Contains(dates, 0); {
		next := math.Inf(1)
		var active []int
		for i, s := range streams {
			if s.From > now {
				next = min(next, s.From)
			} else if dates[i] == 0 {
				active = append(active, i)
			}
		}
		rates := plainRates(streams, active)
		for _, i := range active {
			next = min(next, now+left[i]/rates[i])
		}
		for _, i := range active {
			if left[i] -= rates[i] * (next - now); left[i] < 1e-3 {
				dates[i] = next
			}
		}
		now = next
	}
	return dates
}

func plainRates(streams []Stream, active []int) []float64 {
	const links = 1 << 9
	rates := make([]float64, len(streams))
	var used [links]float64
	for rising := slices.Clone(active); len(rising) > 0; {
		var count [links]float64
		for _, i := range rising {
			for _, l := range streams[i].Path.links {
				count[l.number]++
			}
		}
		level := math.Inf(1)
		for _, i := range rising {
			rates[i] = streams[i].Path.Bandwidth
			for _, l := range streams[i].Path.links {
				rates[i] = min(rates[i], (1/l.perByte-used[l.number])/count[l.number])
			}
			level = min(level, rates[i])
		}
		rising = slices.DeleteFunc(rising, func(i int) bool {
			if rates[i] > level*(1+1e-9) {
				return false
			}
			for _, l := range streams[i].Path.links {
				used[l.number] += rates[i]
			}
			return true
		})
	}
	return rates
}

func TestAFewFlowsAndThoseOfOneLinkAreMaxMinFair(t *testing.T) {
	for seed := range uint64(10) {
		for _, c := range []struct{ flows, hosts int }{{100, 64}, {200, 1}} {
			n := fatTree(t, nil)
			streams := randomStreams(t, n, seed, c.flows, c.hosts)
			got, _ := ends(t, n, streams)
			for i, want := range plainEnds(streams) {
				if math.Abs(got[i]-want) > 1e-7 {
					t.Fatalf("seed %d, %+v: stream %d ends at %g, not %g", seed, c, i, got[i], want)
				}
			}
		}
	}
}

func TestACrowdEndsAsItWouldWithMaxMinRates(t *testing.T) {
	sum := func(dates []float64) (total float64) {
		for _, date := range dates {
			total += date
		}
		return total
	}
	for seed := range uint64(5) {
		n := fatTree(t, nil)
		streams := randomStreams(t, n, seed, 500, 64)
		got, queued := ends(t, n, streams)
		want := plainEnds(streams)
		last, mean := slices.Max(got)/slices.Max(want), sum(got)/sum(want)
		if !queued || math.Abs(last-1) > 0.02 || math.Abs(mean-1) > 0.02 {
			t.Errorf("seed %d: queued is %t, and the last end is %.3f times the plain one, the mean %.3f", seed, queued, last, mean)
		}
	}
}

func TestLoadsAddUpToTheBytesAndChangeNoDate(t *testing.T) {
	for _, c := range []struct{ flows, hosts int }{{50, 64}, {500, 64}, {50, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			type reading struct{ load, since, bytes float64 }
			readings, latest := map[platform.LinkID]reading{}, 0.0
			var n *Network
			n = fatTree(t, func(id platform.LinkID, load float64) {
				if n.Now < latest || load*n.linkByID[id].perByte > 1+1e-9 {
					t.Fatalf("a load of %g comes at %g, after one at %g", load, n.Now, latest)
				}
				latest = n.Now
				r := readings[id]
				readings[id] = reading{load, n.Now, r.bytes + r.load*(n.Now-r.since)}
			})
			streams := randomStreams(t, n, 1, c.flows, c.hosts)
			got, _ := ends(t, n, streams)
			unobserved := fatTree(t, nil)
			if want, _ := ends(t, unobserved, randomStreams(t, unobserved, 1, c.flows, c.hosts)); !slices.Equal(got, want) {
				t.Error("loads change the dates")
			}
			bytes := map[platform.LinkID]float64{}
			for _, s := range streams {
				for _, l := range s.Path.links {
					bytes[l.id] += s.Volume
				}
			}
			for id, want := range bytes {
				if r := readings[id]; r.load != 0 || math.Abs(r.bytes/want-1) > 1e-3 {
					t.Errorf("link %d has carried %g bytes of %g, and ends with a load of %g", id, r.bytes, want, r.load)
				}
			}
		})
	}
}
