package analysis_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

const speed = 1e9

// cluster makes eight hosts of one core, with further attributes of their cluster.
func cluster(t *rapid.T, attributes string) *platform.Platform {
	p, err := platform.Read(strings.NewReader(fmt.Sprintf(`<platform version="4.1"><zone id="z" routing="Full">
		<cluster id="c" prefix="n" suffix="" radical="0-7" speed="%gf" bw="125MBps" lat="20us"
			loopback_bw="1GBps" %s/>
		</zone></platform>`, float64(speed), attributes)), "cluster.xml")
	if err != nil {
		t.Fatal(err)
	}
	return p.WithFileSystem(platform.FileSystem{Bandwidth: 300e6, Latency: 1e-4})
}

var (
	shapes = rapid.SampledFrom([]string{
		"", `bb_bw="100MBps" bb_lat="5us"`, `sharing_policy="SHARED"`, `topology="TORUS" topo_parameters="4,2"`,
	})
	settings = rapid.SliceOfDistinct(rapid.SampledFrom([]string{
		"smpi/os:0:3e-5:1e-9", "smpi/ois:0:2e-5:0", "smpi/or:0:4e-5:1e-9", "smpi/async-small-thresh:4096",
		"smpi/init:1e-3", "smpi/finalization-barrier:yes", "network/crosstraffic:no",
	}), rapid.ID)
	realSettings = rapid.SliceOfNDistinct(rapid.SampledFrom([]string{
		"mpi/network/buffer:100kB", "mpi/network/queue:30kB", "mpi/network/burst:1500B", "mpi/network/header:90B", "mpi/network/two-way-loss:0.3",
		"mpi/network/send-overhead:0:2us:1ns", "mpi/network/receive-overhead:3us", "mpi/network/ordered-handshake:no",
		"mpi/network/progress:sender", "mpi/host/memory-bandwidth:1GBps", "mpi/host/ordered-handshake:yes", "mpi/host/latency:0",
		"mpi/network/lazy-epochs:yes", "mpi/network/flush-idle-targets:yes", "mpi/host/needs-target:yes", "mpi/reduction:1ns",
	}), 1, -1, rapid.ID)
	sizes = rapid.SampledFrom([]int64{0, 8, 1000, 20_000, 70_000, 1 << 20})
)

func message(src, dst tracing.Rank, bytes int64, sendKind, recvKind tracing.Kind) (send, recv tracing.Action) {
	send, recv = tracing.NewAction(sendKind), tracing.NewAction(recvKind)
	send.Dst, send.Tag, send.SendCount, send.SendType = dst, 0, bytes, tracing.Byte
	recv.Src, recv.Tag, recv.RecvCount, recv.RecvType = src, 0, bytes, tracing.Byte
	return send, recv
}

// steadyProgram draws ranks whose course does not depend on timing: they have no test, waitAny or wildcard.
func steadyProgram(t *rapid.T) [][]tracing.Action {
	ranks := make([][]tracing.Action, rapid.IntRange(2, 8).Draw(t, "ranks"))
	anyRank := rapid.Custom(func(t *rapid.T) tracing.Rank { return tracing.Rank(rapid.IntRange(0, len(ranks)-1).Draw(t, "rank")) })
	kind := func(kinds ...tracing.Kind) tracing.Kind { return rapid.SampledFrom(kinds).Draw(t, "kind") }
	for range rapid.IntRange(1, 30).Draw(t, "rounds") {
		r, compute := anyRank.Draw(t, "actor"), tracing.NewAction(tracing.Compute)
		compute.Amount = float64(rapid.IntRange(1, 1000).Draw(t, "work")) * 1e4
		ranks[r] = append(ranks[r], compute)
		switch peer, bytes := anyRank.Draw(t, "peer"), sizes.Draw(t, "bytes"); peer {
		case r:
			a := tracing.NewAction(kind(tracing.Barrier, tracing.Bcast, tracing.Reduce, tracing.Allreduce, tracing.Scan,
				tracing.Scatter, tracing.Alltoall, tracing.Iallreduce, tracing.Waitall))
			a.SendCount, a.RecvCount, a.SendType, a.RecvType = bytes, bytes, tracing.Byte, tracing.Byte
			if a.Kind.HasRoot() {
				a.Root = r
			}
			for i := range ranks {
				ranks[i] = append(ranks[i], a)
			}
		default:
			send, recv := message(r, peer, bytes, kind(tracing.Send, tracing.Isend, tracing.Ssend), kind(tracing.Recv, tracing.Irecv))
			ranks[r], ranks[peer] = append(ranks[r], send), append(ranks[peer], recv)
		}
	}
	return ranks
}

func job(t *rapid.T, ranks [][]tracing.Action) []replay.Job {
	trace, err := tracing.FromActions("drawn", ranks)
	if err != nil {
		t.Fatal(err)
	}
	if trace, _, err = simgrid.Mend(trace, simgrid.Options{}); err != nil {
		t.Fatal(err)
	}
	trace, _ = check.Trace(trace, check.Options{})
	return []replay.Job{{Trace: trace}}
}

func TestRandomTracesAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		jobs := job(t, tracegen.Random(random, tracegen.Options{
			Ranks: rapid.IntRange(2, 12).Draw(t, "ranks"), Phases: rapid.IntRange(1, 20).Draw(t, "phases"), Lockstep: rapid.Bool().Draw(t, "lockstep"),
			Files: true,
		}))
		explain(t, jobs, replay.Options{Platform: cluster(t, shapes.Draw(t, "shape")), Config: settings.Draw(t, "settings")})
	})
}

func TestRandomTracesAddUpUnderTheRealProtocol(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		jobs := job(t, tracegen.Random(random, tracegen.Options{
			Ranks: rapid.IntRange(2, 12).Draw(t, "ranks"), Phases: rapid.IntRange(1, 20).Draw(t, "phases"), Lockstep: rapid.Bool().Draw(t, "lockstep"),
			Files: true,
		}))
		// The traces count on SimGrid's limit for sends that return before their receive.
		config := append(realSettings.Draw(t, "settings"), "mpi/host/eager-limit:64KiB")
		explain(t, jobs, replay.Options{Platform: cluster(t, shapes.Draw(t, "shape")), Config: config})
	})
}

func TestALoneMessageHasNoContention(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ranks := make([][]tracing.Action, 8)
		src := tracing.Rank(rapid.IntRange(0, 7).Draw(t, "src"))
		dst := (src + tracing.Rank(rapid.IntRange(1, 7).Draw(t, "distance"))) % 8
		pause := tracing.NewAction(tracing.Sleep)
		pause.Amount = rapid.Float64Range(0, 1000).Draw(t, "pause")
		send, recv := message(src, dst, rapid.Int64Range(0, 1<<30).Draw(t, "bytes"), tracing.Isend, tracing.Recv)
		ranks[src] = append(ranks[src], pause, send)
		ranks[dst] = append(ranks[dst], recv)
		report := explain(t, job(t, ranks), replay.Options{Platform: cluster(t, shapes.Draw(t, "shape"))})
		if report.Times.Contention != 0 || report.CriticalPath.Contention != 0 || report.Times.Transfer == 0 {
			t.Fatalf("got %+v", report.Times)
		}
	})
}

func TestLengtheningThePathLengthensTheRun(t *testing.T) {
	const extra = 1e-5
	rapid.Check(t, func(t *rapid.T) {
		// Each transfer has the whole of a fat pipe, which is too narrow for them to fill any other link.
		options := replay.Options{Platform: cluster(t, `bb_bw="250kBps" bb_sharing_policy="FATPIPE"`), Config: settings.Draw(t, "settings")}
		ranks := steadyProgram(t)
		report := explain(t, job(t, ranks), options)
		if report.Times.Contention != 0 {
			t.Fatalf("got %+v", report.Times)
		}
		follows := func(s analysis.Segment, change float64) bool {
			changed := slices.Clone(ranks)
			changed[s.Rank] = slices.Clone(ranks[s.Rank])
			changed[s.Rank][s.Index].Amount += change * speed
			result, err := replay.RunJobs(t.Context(), job(t, changed), options)
			if err != nil {
				t.Fatal(err)
			}
			// The engine merges dates that are less than a nanosecond apart.
			return math.Abs(result.SimulatedTime-report.SimulatedTime-change) <= 1e-8
		}
		// A queue of receive overheads starts with its earliest message. Where two tie, only shortening one moves it.
		queues := slices.ContainsFunc(options.Config, func(c string) bool { return strings.HasPrefix(c, "smpi/or:") })
		for s := range report.CriticalPath.Segments() {
			if s.Kind == tracing.Compute && !follows(s, extra) && (!queues || !follows(s, -extra)) {
				t.Fatalf("the run does not follow a change of %v s in %+v", extra, s)
			}
		}
	})
}

func TestJobsThatShareHostsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		jobs := append(job(t, steadyProgram(t)), job(t, steadyProgram(t))...)
		jobs[1].Start = rapid.SampledFrom([]float64{0, 1e-3, 1}).Draw(t, "start")
		options := replay.Options{Platform: cluster(t, shapes.Draw(t, "shape")), Config: settings.Draw(t, "settings"), ShufflePIDs: 1}
		if report := explain(t, jobs, options); report.Verdict.Bound == analysis.ByNothing {
			t.Fatalf("got %+v", report.Verdict)
		}
	})
}
