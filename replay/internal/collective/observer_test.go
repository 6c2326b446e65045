package collective

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file runs the program in testdata/observer, which logs what a real library does inside its collectives.

var oracleLimit = flag.Duration("oracle.limit", 5*time.Minute, "how long one launch of the observer may take")

// An event is a line of its log.
type event struct {
	what          string
	first, second int64
}

// An observer is that program, built for one library.
type observer struct {
	program string
	// launcher returns the command that starts so many ranks on each of so many hosts, but for the program.
	launcher func(hosts, slots int) []string
	// interleaved says that the world's ranks go round the hosts, and do not fill them in turn.
	interleaved bool
}

func buildObserver(t *testing.T, mpicc, hooks string, flags ...string) string {
	program := filepath.Join(t.TempDir(), "observer")
	arguments := []string{"-O1", "-Wall", "-Wextra", "-Werror", "-fno-builtin", "-rdynamic", "-o", program}
	for _, file := range []string{"driver.c", "memory.c", hooks} {
		arguments = append(arguments, filepath.Join("testdata", "observer", file))
	}
	command := exec.Command(mpicc, append(arguments, flags...)...)
	command.Env = append(os.Environ(), "OMPI_CC=gcc", "MPICH_CC=gcc")
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return program
}

func openMPIObserver(t *testing.T) observer {
	mpirun := testenv.Need(t, "mpirun.openmpi")
	return observer{program: buildObserver(t, testenv.Need(t, "mpicc.openmpi"), "openmpi.c"), launcher: func(hosts, slots int) []string {
		return []string{mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
			"--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1", "-n", strconv.Itoa(hosts * slots)}
	}}
}

// mpichLauncher has MPICH pretend that its ranks are on several hosts.
func mpichLauncher(mpiexec string) func(hosts, slots int) []string {
	return func(hosts, slots int) []string {
		split := "MPIR_CVAR_NOLOCAL=1"
		if slots > 1 {
			split = fmt.Sprint("MPIR_CVAR_NUM_CLIQUES=", hosts)
		}
		return []string{"env", "UCX_TLS=self,sm", "MPIR_CVAR_CH4_NETMOD=ucx", split,
			mpiexec, "-launcher", "fork", "-localhost", "127.0.0.1", "-n", strconv.Itoa(hosts * slots)}
	}
}

func mpichObserver(t *testing.T) observer {
	source, err := os.ReadFile(filepath.Join("testdata", "observer", "mpich.c"))
	if err != nil {
		t.Fatal(err)
	}
	var flags []string
	for _, found := range regexp.MustCompile(`(?:__wrap_|WRAP_\w+\()((?:MPI|ucp)\w+)`).FindAllSubmatch(source, -1) {
		flags = append(flags, "-Wl,--wrap="+string(found[1]))
	}
	flags = append(flags, "-l:libmpich.a", "-l:libucp.so.0", "-l:libucs.so.0", "-l:libhwloc.so.15", "-lm")
	return observer{buildObserver(t, testenv.Need(t, "mpicc.mpich"), "mpich.c", flags...), mpichLauncher(testenv.Need(t, "mpiexec.mpich")), true}
}

// condaPrefix returns the folder in which conda-forge's build of a library is installed.
func condaPrefix(t *testing.T, name string) string {
	cache, _ := os.UserCacheDir()
	prefix := filepath.Join(cache, "retrace-conda", name)
	if _, err := os.Stat(filepath.Join(prefix, "bin", "mpicc")); err != nil {
		t.Skipf("conda-forge's %s is not in %s", name, prefix)
	}
	return prefix
}

// testbedObserver runs an Open MPI on hosts that are network namespaces, with links of no limit.
func testbedObserver(t *testing.T, prefix string) observer {
	testbed := testenv.Shared(t, "tools", "testbed")
	if exec.Command("unshare", "--net", "true").Run() != nil {
		t.Skip("only root can make hosts")
	}
	return observer{program: buildObserver(t, filepath.Join(prefix, "bin", "mpicc"), "openmpi.c"), launcher: func(hosts, slots int) []string {
		return []string{testbed, strconv.Itoa(hosts), "0", "--slots", strconv.Itoa(slots),
			filepath.Join(prefix, "bin", "mpirun"), "--prefix", prefix, "--mca", "btl", "self,sm,tcp", "-n", strconv.Itoa(hosts * slots)}
	}}
}

// members returns the world's rank for each of a trial's.
func (o observer) members(tr *trial, hosts, slots int) (world []int) {
	taken := make([]int, hosts)
	for _, host := range tr.hosts {
		if o.interleaved {
			world = append(world, taken[host]*hosts+int(host))
		} else {
			world = append(world, int(host)*slots+taken[host])
		}
		taken[host]++
	}
	return world
}

// arguments spells an action as the observer reads it.
func arguments(a *tracing.Action, size rank) string {
	number := map[bool]int{true: 1}
	operation := number[a.UserDefined] + number[a.NonCommutative]
	words := []any{nameOf(a.Kind), max(a.Root, 0), number[a.InPlace], operation,
		max(a.SendCount, 0), max(a.SendType.Size(), 1), max(a.RecvCount, 0), max(a.RecvType.Size(), 1)}
	for _, count := range []func(rank) int64{a.SendCountTo, a.RecvCountFrom} {
		for peer := range size {
			words = append(words, max(count(peer), 0))
		}
	}
	return fmt.Sprintln(words...)
}

// run returns the events of each trial on each of its ranks. options go to the launcher.
func (o observer) run(t *testing.T, trials []*trial, hosts, slots int, options ...string) [][][]event {
	folder := t.TempDir()
	plans := make([]strings.Builder, hosts*slots)
	members := make([][]int, len(trials))
	for i, tr := range trials {
		members[i] = o.members(tr, hosts, slots)
		if i == 0 || !slices.Equal(members[i], members[i-1]) {
			for world := range plans {
				fmt.Fprintln(&plans[world], i, "join", slices.Index(members[i], world))
			}
		}
		for r, world := range members[i] {
			fmt.Fprint(&plans[world], i, " ", arguments(&tr.actions[r], tr.size()))
		}
	}
	for world := range plans {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint("plan.", world)), []byte(plans[world].String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	ctx, cancel := context.WithTimeout(t.Context(), *oracleLimit)
	defer cancel()
	words := slices.Concat(o.launcher(hosts, slots), options, []string{o.program})
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir, command.WaitDelay = folder, 5*time.Second
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	out, failure := command.CombinedOutput()

	reached := 0
	events := make([][][]event, len(trials))
	for i, tr := range trials {
		events[i] = make([][]event, tr.size())
	}
	for world := range plans {
		log, err := os.ReadFile(filepath.Join(folder, fmt.Sprint("log.", world)))
		if err != nil {
			t.Fatalf("%v: %v: %.2000s", words, failure, out)
		}
		for lines := bufio.NewScanner(strings.NewReader(string(log))); lines.Scan(); {
			var i int
			var e event
			if _, err := fmt.Sscan(lines.Text(), &i, &e.what, &e.first, &e.second); err != nil {
				t.Fatal(err)
			}
			if e.what == "before" || e.what == "after" { // which name the world's ranks
				e.first = int64(slices.Index(members[i], int(e.first)))
			}
			r := slices.Index(members[i], world)
			events[i][r] = append(events[i][r], e)
			reached = max(reached, i)
		}
	}
	// The monitoring of Open MPI 5 crashes in MPI_Finalize.
	if _, err := os.Stat(filepath.Join(folder, "done")); err != nil {
		t.Fatalf("%v: %v: %.1000s\nin one of %v", words, failure, out, trials[reached:min(reached+2, len(trials))])
	}
	return events
}

// drawObservable draws a call of about count elements with a rank on each of these hosts.
func drawObservable(rng *rand.Rand, s subject, hosts []int32, count int64) *trial {
	datatype := []tracing.Datatype{tracing.Byte, tracing.Double, tracing.Double}[rng.IntN(3)]
	if s.kind.Blocking() == tracing.Alltoallw {
		datatype = tracing.Byte
	}
	s.options.LocalWork = true
	tr := newTrial(rng, s.options, s.kind, rank(len(hosts)), count, datatype)
	tr.hosts = hosts
	pattern := s.kind.Pattern()
	isMPICH := strings.HasPrefix(s.options.Library, MPICH)
	// MPICH 4.0.2 crashes on some of these in place.
	crashes := isMPICH && (s.kind.Blocking() == tracing.ReduceScatter || pattern == tracing.Reduce && tr.root != 0)
	if rng.IntN(3) == 0 && pattern != tracing.Barrier && pattern != tracing.Bcast && !crashes {
		tr.makeInPlace()
		// A rank of Open MPI that has no block at all falls out of step with the others.
		for r := 0; pattern == tracing.Alltoallv && r < len(hosts); r++ {
			lists := tr.actions[r].Extra
			lists.SendCounts[r], lists.RecvCounts[r] = 1, 1
		}
	}
	// Only a user-defined operation shows what Open MPI reduces, and it chooses as for a built-in one.
	if commutes := rng.IntN(4) > 0 || s.options.Algorithms != nil; !isMPICH || !commutes || rng.IntN(4) == 0 {
		tr.setOperation(commutes)
	}
	return tr
}

// drawHosts returns the hosts of up to so many ranks on each: in runs or shuffled, equally many or not.
func drawHosts(rng *rand.Rand, hosts, slots int) (all []int32) {
	used, each, uniform := 2+rng.IntN(hosts-1), min(2+rng.IntN(slots), slots), rng.IntN(4) > 0
	for host := range int32(used) {
		if !uniform {
			each = 1 + rng.IntN(slots)
		}
		all = append(all, slices.Repeat([]int32{host}, each)...)
	}
	if rng.IntN(3) == 0 {
		rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	}
	return all
}

// A tally adds up what a rank does in a call.
type tally struct {
	reduced, copied, touched int64
	// sent holds the bytes for each other rank that gets any.
	sent map[rank]int64
}

func tallyOps(ops []Op, me rank) tally {
	sum := tally{sent: map[rank]int64{}}
	for _, op := range ops {
		switch op.Opcode {
		case Reduce:
			sum.reduced += op.Bytes
		case Copy:
			sum.copied += op.Bytes
		case Allocate:
			sum.touched += op.Touched()
		case Send, Ssend, Isend:
			sum.sent[op.Peer] += op.Bytes
		}
	}
	sum.trim(me)
	return sum
}

func (sum *tally) trim(me rank) {
	maps.DeleteFunc(sum.sent, func(peer rank, bytes int64) bool { return bytes == 0 || peer == me })
}

// executed returns the events of a call without the sends that only plan it.
func executed(events []event) []event {
	start := slices.IndexFunc(events, func(e event) bool { return e.what == "start" })
	plan := slices.DeleteFunc(slices.Clone(events[:start+1]), func(e event) bool { return strings.HasSuffix(e.what, "send") })
	return append(plan, events[start+1:]...)
}

func tallyEvents(events []event, me rank) tally {
	const maxBuffers, usersBuffers = 4096, 2
	events = executed(events)

	// What the library does not free again is its own memory, and no work buffer.
	freed := map[int64]bool{}
	for _, e := range events {
		if e.what == "free" {
			freed[e.first] = true
		}
	}
	isBuffer := func(n int64) bool { return n < usersBuffers || freed[n] }

	sum := tally{sent: map[rank]int64{}}
	for _, e := range events {
		switch e.what {
		case "reduce":
			sum.reduced += e.second
		case "copy":
			if isBuffer(e.first/maxBuffers) && isBuffer(e.first%maxBuffers) {
				sum.copied += e.second
			}
		case "free":
			sum.touched += e.second
		case "send", "ssend", "isend", "after":
			sum.sent[rank(e.first)] += e.second
		case "before":
			sum.sent[rank(e.first)] -= e.second
		}
	}
	sum.copied = max(sum.copied, sum.sent[me]) // which may pass through the transport
	sum.trim(me)
	return sum
}
