package collective

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

// drawOwnChoices draws calls of each collective under the library's own choice, a few on each layout of hosts.
func drawOwnChoices(rng *rand.Rand, library string, layouts int, layout func() []int32, count func() int64) (trials []*trial) {
	for range layouts {
		hosts := layout()
		for _, s := range subjects(library) {
			if s.options.Algorithms == nil && !s.kind.IsNeighborhood() {
				trials = append(trials, drawObservable(rng, s, hosts, count()))
			}
		}
	}
	return trials
}

func oneOnEachHost(n int) (hosts []int32) {
	for host := range int32(n) {
		hosts = append(hosts, host)
	}
	return hosts
}

// anyCount draws counts of every order of magnitude.
func anyCount(rng *rand.Rand) func() int64 {
	return func() int64 { return rng.Int64N(1 << rng.IntN(18)) }
}

// compareTallies holds the bytes that each rank sends and reduces to the real ones, and returns the tallies of all ranks.
func compareTallies(t *testing.T, tr *trial, events [][]event) (got, want []tally) {
	ops, err := tr.ops(t)
	if err != nil {
		t.Fatal(err)
	}
	for r := range tr.size() {
		got, want = append(got, tallyOps(ops[r], r)), append(want, tallyEvents(events[r], r))
		if got[r].reduced != want[r].reduced || !maps.Equal(got[r].sent, want[r].sent) {
			t.Errorf("%v\nrank %d reduces %d and sends %v\nbut really %d and %v", tr, r, got[r].reduced, got[r].sent, want[r].reduced, want[r].sent)
			return nil, nil
		}
	}
	return got, want
}

// compareWork also holds each rank's copies, and the bytes that it touches of new buffers, to within a tenth of the real ones.
// Small buffers cannot be told from the library's bookkeeping, which is what slack allows for.
func compareWork(t *testing.T, tr *trial, events [][]event) {
	const slack = 128 * kib
	isNear := func(a, b int64) bool { return max(a-b, b-a) <= b/10+slack }
	got, want := compareTallies(t, tr, events)
	for r := range got {
		// Where blocks are uneven, a buffer is taken to be touched as if they were not.
		if !isNear(got[r].copied, want[r].copied) || !isNear(got[r].touched, want[r].touched) && !tr.actions[r].Kind.IsVector() {
			t.Errorf("%v\nrank %d copies %d and touches %d, but really %d and %d", tr, r, got[r].copied, got[r].touched, want[r].copied, want[r].touched)
			return
		}
	}
}

func TestLocalWorkIsThatOfOpenMPI(t *testing.T) {
	o, rng := openMPIObserver(t), rand.New(rand.NewPCG(*oracleSeed, 1))
	layout := func() []int32 { return oneOnEachHost(2 + rng.IntN(*oracleRanks-1)) }
	large := func() int64 { return 40_000 + rng.Int64N(40_000) }
	trials := append(drawOwnChoices(rng, OpenMPI, *oracleDraws/2, layout, anyCount(rng)), drawOwnChoices(rng, OpenMPI, *oracleDraws/2, layout, large)...)
	for i, events := range o.run(t, trials, *oracleRanks, 1) {
		compareWork(t, trials[i], events)
	}

	// A launch forces the first algorithm on every collective, or the second, and so on.
	for nth := 0; ; nth++ {
		forced := map[string]string{}
		for kind, m := range libraries[OpenMPI] {
			if names := m.names(); len(names) > 1 && nth < len(names) && m.find(names[nth]).needs == nil {
				forced[nameOf(kind)] = names[nth]
			}
		}
		if len(forced) == 0 {
			return
		}
		var trials []*trial
		for range *oracleDraws / 3 {
			hosts := layout()
			for _, kind := range slices.Sorted(maps.Keys(libraries[OpenMPI])) {
				if forced[nameOf(kind)] != "" {
					trials = append(trials, drawObservable(rng, subject{kind, Options{Library: OpenMPI, Algorithms: forced}}, hosts, large()))
				}
			}
		}
		options, _ := MCAOptions(forced)
		for i, events := range o.run(t, trials, *oracleRanks, 1, options...) {
			compareWork(t, trials[i], events)
		}
	}
}

func TestLocalWorkAndNonBlockingRoundsAreThoseOfMPICH(t *testing.T) {
	o, rng := mpichObserver(t), rand.New(rand.NewPCG(*oracleSeed, 2))
	for _, slots := range []int{1, 3} {
		hosts := max(*oracleRanks/slots, 2)
		layout := func() []int32 { return drawHosts(rng, hosts, slots) }
		large := func() int64 { return 40_000 + rng.Int64N(40_000) }
		trials := append(drawOwnChoices(rng, MPICH, *oracleDraws*2/3, layout, anyCount(rng)), drawOwnChoices(rng, MPICH, *oracleDraws/3, layout, large)...)
		for i, events := range o.run(t, trials, hosts, slots) {
			// The copies that keep the order in a reduce-scatter depend on how the library packs its datatypes.
			if a := trials[i].actions[0]; a.NonCommutative && a.Kind.Pattern() == tracing.ReduceScatter {
				compareTallies(t, trials[i], events)
			} else {
				compareWork(t, trials[i], events)
			}
			if trials[i].actions[0].Kind.IsNonBlocking() {
				compareRounds(t, trials[i], events)
			}
		}
	}
}

// A round is the posts of a non-blocking collective from one wait to the next, in no order.
type round []string

func endRound(all []round) []round {
	if last := all[len(all)-1]; len(last) > 0 {
		slices.Sort(last)
		return append(all, nil)
	}
	return all
}

func compareRounds(t *testing.T, tr *trial, events [][]event) {
	ops, _ := tr.ops(t)
	for r := range tr.size() {
		got, want := []round{nil}, []round{nil}
		for _, op := range slices.DeleteFunc(ops[r], isLocal) {
			switch last := &got[len(got)-1]; op.Opcode {
			case Send, Ssend, Isend:
				*last = append(*last, fmt.Sprint("to ", op.Peer))
			case Recv, Irecv:
				*last = append(*last, fmt.Sprint("from ", op.Peer))
			}
			if op.Opcode != Isend && op.Opcode != Irecv {
				got = endRound(got)
			}
		}
		start := slices.IndexFunc(events[r], func(e event) bool { return e.what == "start" })
		for _, e := range events[r][:start+1] {
			switch last := &want[len(want)-1]; {
			case e.what == "waitall" || e.what == "start":
				want = endRound(want)
			case e.first == int64(r) || e.first < 0: // a local copy, or MPI_PROC_NULL
			case e.what == "irecv":
				*last = append(*last, fmt.Sprint("from ", e.first))
			case strings.HasSuffix(e.what, "send") || e.what == "deferred":
				*last = append(*last, fmt.Sprint("to ", e.first))
			}
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("%v\nrank %d has the rounds %q\nbut really %q", tr, r, got, want)
			return
		}
	}
}

func TestBytesAreThoseThatOpenMPI5Counts(t *testing.T) {
	const library, hosts, slots = OpenMPI + "@5.0.11", 5, 3
	o, rng := testbedObserver(t, condaPrefix(t, "openmpi")), rand.New(rand.NewPCG(*oracleSeed, 3))
	layout := func() []int32 { return drawHosts(rng, hosts, slots) }
	trials := drawOwnChoices(rng, library, *oracleDraws/3, layout, anyCount(rng))
	var ofHan []*trial
	for range 2 * *oracleDraws {
		hosts := layout()
		for _, kind := range slices.Sorted(maps.Keys(libraries[library])) {
			if m := libraries[library][kind]; m.find("han") != nil {
				ofHan = append(ofHan, drawObservable(rng, subject{kind, Options{Library: library}}, hosts, anyCount(rng)()))
				ofHan = append(ofHan, drawObservable(rng, subject{kind, Options{Library: library}}, hosts, 8000+rng.Int64N(30_000)))
			}
		}
	}
	trials = append(trials, ofHan...)
	// Behind the monitor of collectives, han would find out anew in each call that hosts are unequal.
	for i, events := range o.run(t, trials, hosts, slots, "--mca", "pml", "ob1,monitoring", "--mca", "coll", "^monitoring", "-x", "OMPI_MCA_pml_monitoring_enable=1") {
		compareTallies(t, trials[i], events)
	}
}

// The stages of han's pipelines begin in one order on every rank. Its non-blocking
// collectives go on whenever the rank waits, so only their first posts have a fixed place.
func TestHanOverlapsItsLevels(t *testing.T) {
	tr := newTrial(rand.New(rand.NewPCG(1, 2)), Options{Library: OpenMPI + "@5"}, tracing.Allreduce, 6, 3*hanSegment, tracing.Byte)
	tr.hosts = []int32{0, 0, 1, 1, 2, 2}
	selector, _ := NewSelector(tr.options)
	var s Schedule
	if err := selector.Start(&s, Call{Action: &tr.actions[0], Size: 6, Nodes: NewNodes(6, func(r rank) int32 { return tr.hosts[r] })}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for ops := s.Next(); len(ops) > 0; ops = s.Next() {
		for _, op := range ops {
			switch op.Opcode {
			case Join:
				got = append(got, "|")
			case Fork, Recv, Isend:
				got = append(got, nameOf(op.Channel))
			}
		}
	}
	// As Open MPI 5.0.11 was seen to do on rank 0.
	const want = "reduce ireduce reduce | ibcast ireduce reduce | ibcast ireduce bcast | ibcast bcast | bcast"
	if strings.Join(got, " ") != want {
		t.Errorf("the stages are %q, not %q", got, want)
	}
}

func TestBytesAreThoseThatMPICH5Sends(t *testing.T) {
	bin, rng := filepath.Join(condaPrefix(t, "mpich"), "bin"), rand.New(rand.NewPCG(*oracleSeed, 4))
	o := observer{buildObserver(t, filepath.Join(bin, "mpicc"), "ucx.c", "-Wl,-rpath,"+filepath.Join(bin, "..", "lib")), mpichLauncher(filepath.Join(bin, "mpiexec")), true}
	layout := func() []int32 { return oneOnEachHost(2 + rng.IntN(*oracleRanks-1)) }
	trials := drawOwnChoices(rng, MPICH+"@5.0.2", *oracleDraws, layout, anyCount(rng))
	// These send by datatypes of their own, whose sizes UCX is not told.
	trials = slices.DeleteFunc(trials, func(tr *trial) bool {
		a := tr.actions[0]
		return a.Kind.Pattern() == tracing.Gather || a.Kind.Pattern() == tracing.ReduceScatter && a.NonCommutative
	})
	for _, kind := range []tracing.Kind{tracing.Bcast, tracing.Ibcast} { // which need many ranks to scatter
		for ranks := 8; ranks <= *oracleRanks; ranks++ {
			trials = append(trials, drawObservable(rng, subject{kind, Options{Library: MPICH + "@5.0.2"}}, oneOnEachHost(ranks), 20_000))
		}
	}
	for i, events := range o.run(t, trials, *oracleRanks, 1) {
		ops, _ := trials[i].ops(t)
		for r := range trials[i].size() {
			if got, want := tallyOps(ops[r], r).sent, tallyEvents(events[r], r).sent; !maps.Equal(got, want) {
				t.Errorf("%v\nrank %d sends %v\nbut really %v", trials[i], r, got, want)
				break
			}
		}
	}
}
