package replay_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

func TestTheReleaseComesFromTheFirstToGiveOne(t *testing.T) {
	for _, c := range []struct{ flag, setting, recorded, want string }{
		{"openmpi", "", "", "openmpi 4.1.4"},
		{"mpich", "", "", "mpich 4.0.2"},
		{"", "", "library=openmpi release=5.0.8", "openmpi 5.0.11"},
		{"", "", "library=openmpi release=5.0.0rc3", "openmpi 5.0.2"},
		{"", "", "library=openmpi release=4.1.8", "openmpi 4.1.6"},
		{"", "", "library=openmpi release=3.1.2", "openmpi 4.1.4"},
		{"", "", "library=openmpi release=unknown", "openmpi 4.1.4"},
		{"", "", "library=mpich release=4.3.1", "mpich 5.0.2"},
		{"openmpi", "openmpi", "library=openmpi release=5.0.8", "openmpi 5.0.11"},
		{"", "openmpi@4.1.4", "library=openmpi release=5.0.8", "openmpi 4.1.4"},
		{"openmpi", "openmpi@5.0.11", "library=mpich release=4.0.2", "openmpi 5.0.11"},
		{"openmpi@5", "openmpi@4.1.4", "", "openmpi 5.0.11"},
		{"openmpi@4", "", "", "openmpi 4.1.6"},
		{"mpich", "openmpi@5", "library=openmpi release=5.0.8", "mpich 4.0.2"},
		{"simgrid", "", "library=openmpi release=5.0.8", "simgrid "},
	} {
		options := replay.Options{MPI: replay.Library(c.flag)}
		if c.setting != "" {
			options.Platform = configured(t, "mpi/library", c.setting)
		}
		result, err := replay.Run(t.Context(), parse(t, "0 recording 1 "+c.recorded+"\n0 init\n0 finalize"), options)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(result.Jobs[0].MPI) + " " + result.Jobs[0].Release; got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}

// On three hosts of two ranks, the root's link carries each segment twice, and nothing else takes as long.
func TestHanBroadcastsOnceToEachHostAndHidesTheRest(t *testing.T) {
	const segment, segments = 65536, 8
	options := plainOptions(t)
	options.MPI, options.Hosts = "openmpi@5", []platform.HostID{0, 0, 1, 1, 2, 2}
	trace := parse(t, everyone(6, fmt.Sprint("bcast ", segments*segment, " 0")))
	seen := tallyOf(t, trace, options)
	whole := [2]int64{segments, segments * segment}
	for _, pair := range [][2]int64{{0, 2}, {0, 4}, {0, 1}, {2, 3}, {4, 5}} {
		if seen.traffic[pair] != whole || len(seen.traffic) != 5 || seen.algorithms[0] != "han" {
			t.Fatalf("%v sends %v", seen.algorithms, seen.traffic)
		}
	}

	// The same messages by hand: a leader hands a segment on while it receives the next.
	var lines []string
	add := func(format string, arguments ...any) { lines = append(lines, fmt.Sprintf(format, arguments...)) }
	for i := range segments + 1 {
		for leader := 0; leader < 6; leader += 2 {
			switch {
			case i == segments:
			case leader == 0:
				add("0 isend 2 1 %d\n0 isend 4 1 %[1]d", segment)
			default:
				add("%d irecv 0 1 %d", leader, segment)
			}
			if i > 0 {
				add("%d send %d 1 %d\n%[2]d recv %[1]d 1 %[3]d", leader, leader+1, segment)
			}
			add("%d waitall", leader)
		}
	}
	wantEnds(t, run(t, trace, options), run(t, parse(t, strings.Join(lines, "\n")), options)...)
}

func TestHanRunsBesideTheProgramsOwnRequests(t *testing.T) {
	options := plainOptions(t)
	options.MPI, options.Hosts = "openmpi@5", []platform.HostID{0, 1, 2, 3, 4, 0, 1, 2, 3, 4}
	trace := parse(t, everyone(10, "ibcast 300000 3", "ireduce 20000 0 1 0", "allreduce 40000 0 0", "reduce 40000 0 7 0", "waitall", "barrier"))
	for _, protocol := range []string{"simgrid", "real"} {
		options.Config = []string{"mpi/protocol:" + protocol}
		if got, want := tallyOf(t, trace, options).algorithms[:4], []string{"binomial", "rabenseifner", "han", "han"}; !slices.Equal(got, want) {
			t.Errorf("it runs %v", got)
		}
	}
}

func TestAPlatformChoosesAlgorithmsBySize(t *testing.T) {
	const choices = `<config><prop id="mpi/library" value="openmpi"/><prop id="mpi/algorithm/%s" value=%q/></config>
		<cluster id="c" prefix="n" suffix="" radical="0-9" speed="1Gf" bw="125MBps" lat="50us"/>`
	on := func(collective, ranges string) replay.Options {
		return replay.Options{Platform: readPlatform(t, fmt.Sprintf(choices, collective, ranges))}
	}
	trace := parse(t, everyone(4, "allreduce 1000 0", "allreduce 1001 0", "allreduce 50000 0", "allreduce 1001 0 userop=1 commutes=0", "allgather 8 8"))
	ranges := on("allreduce", "20000:auto; 1000:ring")
	forced, other := ranges, ranges
	forced.Algorithms = map[string]string{"allreduce": "nonoverlapping"}
	other.MPI = replay.MPICH
	for want, options := range map[string]replay.Options{
		"recursive_doubling ring rabenseifner recursive_doubling recursive_doubling":                                       ranges,
		"nonoverlapping nonoverlapping nonoverlapping nonoverlapping recursive_doubling":                                   forced,
		"reduce_scatter_allgather reduce_scatter_allgather reduce_scatter_allgather recursive_doubling recursive_doubling": other,
		"recursive_doubling recursive_doubling rabenseifner recursive_doubling recursive_doubling":                         on("allgather", "two_proc"),
	} {
		if got := strings.Join(tallyOf(t, trace, options).algorithms[:5], " "); got != want {
			t.Errorf("it runs %s, not %s", got, want)
		}
	}
	for _, c := range [][3]string{{"allreduce", "0:rign", "recursive_doubling"}, {"all_reduce", "ring", "unknown collective"},
		{"allreduce", "1k:ring", "no number of bytes"}, {"allreduce", "8:ring;8:auto", "two algorithms"}} {
		_, err := replay.Run(t.Context(), trace, on(c[0], c[1]))
		wantError(t, err, "mpi/algorithm/"+c[0], c[2])
	}
}

// The odd ranks describe the same bytes by larger elements.
func TestRanksWithOtherDatatypesMeet(t *testing.T) {
	const ranks = 18
	for _, c := range []struct {
		library    replay.Library
		algorithms map[string]string
		even, odd  string
	}{
		{"openmpi", nil, "bcast 2000000 1 6", "bcast 2 1 1000000B"},
		{"openmpi", map[string]string{"bcast": "split_binary_tree"}, "bcast 2400 0 6", "bcast 1 0 2400B"},
		{"openmpi", nil, "allgatherv 320" + strings.Repeat(" 40", ranks) + " 6 0", "allgatherv 40" + strings.Repeat(" 40", ranks) + " 0 0"},
		{"openmpi@5", nil, "bcast 240000 1 6", "bcast 6 1 40000B"},
		{"mpich", nil, "allgatherv 60000" + strings.Repeat(" 60000", ranks) + " 6 6", "allgatherv 3" + strings.Repeat(" 3", ranks) + " 20000B 20000B"},
		{"mpich", nil, "ialltoall 800 800 6 6", "ialltoall 100 100 0 0"},
		{"simgrid", map[string]string{"bcast": "NTSL"}, "bcast 30000 0 6", "bcast 6 0 5000B"},
	} {
		var mixed strings.Builder
		options := plainOptions(t)
		options.MPI, options.Algorithms = c.library, c.algorithms
		for r := range ranks {
			options.Hosts = append(options.Hosts, platform.HostID(r/3))
			fmt.Fprintf(&mixed, "%d %s\n%[1]d waitall\n%[1]d sleep %[3]d\n%[1]d %[2]s\n%[1]d waitall\n", r, []string{c.even, c.odd}[r%2], 2-r%2)
		}
		// An even rank enters the first call first, and an odd one the second.
		want := tallyOf(t, parse(t, everyone(ranks, c.even, "waitall", c.odd, "waitall")), options).traffic
		if got := tallyOf(t, parse(t, mixed.String()), options).traffic; !maps.Equal(got, want) {
			t.Errorf("%+v sends\n%v, not\n%v", c, got, want)
		}
	}
}

func TestOpenMPISendsNoEmptyBlockWhereItsReleaseDoesNot(t *testing.T) {
	ring := func(ranks int, call string) (text string) {
		for r := range ranks {
			text += fmt.Sprintf("%d %s %d:100 %d:100\n", r, call, (r+1)%ranks, (r+ranks-1)%ranks)
		}
		return text
	}
	for _, c := range []struct {
		library      replay.Library
		call         string
		ranks, pairs int
	}{
		{"openmpi", "alltoallw", 6, 6},
		{"openmpi@4.1.5", "alltoallv", 6, 30}, {"openmpi@4.1.6", "alltoallv", 6, 6},
		{"openmpi@5.0.2", "alltoallv", 3, 6}, {"openmpi@5.0.3", "alltoallv", 3, 3}, // which is pairwise
	} {
		if traffic := tallyOf(t, parse(t, ring(c.ranks, c.call)), replay.Options{MPI: c.library}).traffic; len(traffic) != c.pairs {
			t.Errorf("%+v sends %v", c, traffic)
		}
	}
}
