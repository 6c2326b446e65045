package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// twoGroups is a trace in which each rank does one line on an inter-communicator of {0, 1} and {2, 3}.
func twoGroups(lines ...string) string {
	text := "0 comm b 0-1 2-3"
	for r, line := range lines {
		text += fmt.Sprintf(";%d init;%[1]d %s comm=b;%[1]d finalize", r, line)
	}
	return text
}

func TestACollectiveOfTwoGroupsPassesThroughTheirLeaders(t *testing.T) {
	one, two := plainTime(1e6), plainTime(2e6)
	for name, c := range map[string]struct {
		lines []string
		ends  []float64
	}{
		"bcast":     {[]string{"bcast 0 -666", "bcast 1e6 1", "bcast 1e6 1", "bcast 1e6 1"}, []float64{0, one, 2 * one, 2 * one}},
		"reduce":    {[]string{"reduce 1e6 0 3", "reduce 1e6 0 3", "reduce 0 0 -666", "reduce 1e6 0 3"}, []float64{2 * one, one, 0, 2 * one}},
		"gather":    {[]string{"gather 0 1e6 0", "gather 0 0 -666", "gather 1e6 0 0", "gather 1e6 0 0"}, []float64{one + two, 0, one + two, one}},
		"scatter":   {[]string{"scatter 1e6 0 0", "scatter 0 0 -666", "scatter 0 1e6 0", "scatter 0 1e6 0"}, []float64{two, 0, two + one, two + one}},
		"allreduce": {strings.Split(strings.Repeat(",allreduce 1e6 0", 4)[1:], ","), []float64{3 * one, 3 * one, 3 * one, 3 * one}},
	} {
		t.Run(name, func(t *testing.T) {
			wantEnds(t, run(t, parse(t, twoGroups(c.lines...)), plainOptions(t)), c.ends...)
		})
	}
}

func TestDataOnAnInterCommunicatorMustGoToTheOtherGroup(t *testing.T) {
	for text, want := range map[string]string{
		twoGroups("send 1 0 8", "recv 0 0 8", "barrier", "barrier"):                       "trace.txt:3: \"0 send 1 0 8 comm=b\": this send names rank 1 of communicator \"b\", which is in the caller's own group",
		twoGroups("bcast 8 0", "bcast 8 0", "bcast 8 0", "bcast 8 0"):                     "\"1 bcast 8 0 comm=b\": this bcast names rank 0",
		twoGroups("scan 8 0", "scan 8 0", "scan 8 0", "scan 8 0"):                         "MPI has no scan between two groups",
		twoGroups("alltoallv 1:8 -", "alltoallv - 0:8", "alltoallv - -", "alltoallv - -"): "this alltoallv names rank 1",
		"0 comm b 0-1 1-2;2 init":                                          "has a rank twice",
		"0 comm b 0 1-2;1 comm b 0-1 2;2 init":                             "has other members",
		"0 comm b 0-1;0 bcast 8 -666 comm=b;1 bcast 8 1 comm=b;1 finalize": "is out of range",
	} {
		_, _, err := retrace.Load(t.Context(), write(t, t.TempDir(), "trace.txt", strings.ReplaceAll(text, ";", "\n")), retrace.LoadOptions{})
		wantError(t, err, want)
	}
}

// crossing adds up the bytes that go to each group from the other.
type crossing struct {
	tracing.NopTracer
	inSecond map[tracing.Rank]bool
	bytes    map[bool]int64
}

func (c *crossing) Recv(e *tracing.RecvEvent) {
	if to := c.inSecond[e.Dst.Rank]; to != c.inSecond[e.Src.Rank] {
		c.bytes[to] += e.Bytes
	}
}

// Whatever the library, the placement and the sizes of the groups, each byte that the other group needs crosses once.
func TestEachByteCrossesBetweenGroupsOnce(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		a, b := rapid.IntRange(1, 9).Draw(rt, "first"), rapid.IntRange(1, 9).Draw(rt, "second")
		order := rapid.Permutation(strings.Fields("0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17")[:a+b]).Draw(rt, "order")
		n, root := rapid.SampledFrom([]int{1, 300, 70000}).Draw(rt, "count"), rapid.IntRange(0, a-1).Draw(rt, "root")
		blocks := func(first, ranks, count int) (list string) {
			for r := range ranks {
				list += fmt.Sprintf(",%d:%d", first+r, count)
			}
			return list[1:]
		}
		f := fmt.Sprintf
		cases := []struct {
			// first is the line of the first group or of its root, and rest that of the others there.
			first, rest, second string
			toFirst, toSecond   int
		}{
			{"barrier", "", "barrier", 0, 0},
			{f("bcast %d %d", n, root), "bcast 0 -666", f("bcast %d %d", n, root), 0, n},
			{f("reduce %d 0 %d", n, root), "reduce 0 0 -666", f("reduce %d 0 %d", n, root), n, 0},
			{f("gather 0 %d %d", n, root), "gather 0 0 -666", f("gather %d 0 %d", n, root), b * n, 0},
			{f("scatter %d 0 %d", n, root), "scatter 0 0 -666", f("scatter 0 %d %d", n, root), 0, b * n},
			{f("gatherv 0 %s %d", blocks(a, b, n), root), "gatherv 0 - -666", f("gatherv %d - %d", n, root), b * n, 0},
			{f("scatterv %s 0 %d", blocks(a, b, n), root), "scatterv - 0 -666", f("scatterv - %d %d", n, root), 0, b * n},
			{f("allreduce %d 0", n), "", f("allreduce %d 0", n), n, n},
			{f("allgather %d 5", n), "", f("allgather 5 %d", n), b * 5, a * n},
			{f("allgatherv %d %s", n, blocks(a, b, 5)), "", f("allgatherv 5 %s", blocks(0, a, n)), b * 5, a * n},
			{f("alltoall %d 5", n), "", f("alltoall 5 %d", n), a * b * 5, a * b * n},
			{f("alltoallv %s -", blocks(a, b, n)), "", f("alltoallv - %s", blocks(0, a, n)), 0, a * b * n},
			{f("reducescatter_block %d 0", b*n), "", f("reducescatter_block %d 0", a*n), a * b * n, a * b * n},
			{f("reducescatter %s 0", blocks(0, a, b*n)), "", f("reducescatter %s 0", blocks(a, b, a*n)), a * b * n, a * b * n},
		}
		c := rapid.SampledFrom(cases).Draw(rt, "case")
		form := rapid.SampledFrom([]string{";%s %s comm=b;%[1]s finalize", ";%s i%s comm=b req=1;%[1]s wait req=1;%[1]s finalize"}).Draw(rt, "form")
		text := f("0 comm b %s %s", strings.Join(order[:a], ","), strings.Join(order[a:], ","))
		seen := &crossing{inSecond: map[tracing.Rank]bool{}, bytes: map[bool]int64{}}
		for i, world := range order {
			line := c.first
			if i >= a {
				line = c.second
			} else if i != root && c.rest != "" {
				line = c.rest
			}
			text += f(form, world, line)
		}
		trace := parse(t, text)
		for _, world := range trace.Contents().Comms[1].Members[a:] {
			seen.inSecond[world] = true
		}
		options := replay.Options{Platform: cluster(t, `core="4"`), Tracers: []tracing.Tracer{seen}, RanksPerNode: rapid.IntRange(2, 4).Draw(rt, "per node"),
			MPI:    rapid.SampledFrom([]replay.Library{"simgrid", "openmpi", "openmpi@5", "mpich"}).Draw(rt, "library"),
			Config: []string{"mpi/protocol:" + rapid.SampledFrom([]string{"simgrid", "real"}).Draw(rt, "protocol")}}
		if _, err := replay.Run(t.Context(), trace, options); err != nil {
			rt.Fatal(err)
		}
		if seen.bytes[false] != int64(c.toFirst) || seen.bytes[true] != int64(c.toSecond) {
			rt.Fatalf("%d and %d bytes cross, not %d and %d", seen.bytes[false], seen.bytes[true], c.toFirst, c.toSecond)
		}
	})
}
