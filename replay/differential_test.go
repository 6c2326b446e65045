package replay_test

import (
	"context"
	"errors"
	"fmt"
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

	"github.com/retrace-mpi/retrace/internal/testkit/platformgen"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/tracing"
)

// simgridEnds replays a folder with SimGrid's full solver, and reads from its Paje file when each rank ends.
func simgridEnds(ctx context.Context, dir string, ranks int, settings []string) ([]float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	args := []string{"-no-privatize", "-replay", "trace.txt", "-np", strconv.Itoa(ranks), "-platform", "platform.xml",
		"-hostfile", "hostfile", "-trace", "-trace-file", "simgrid.paje"}
	for _, setting := range append([]string{"tracing/precision:12", "network/optim:Full", "network/maxmin-selective-update:no"}, settings...) {
		args = append(args, "--cfg="+setting)
	}
	command := exec.CommandContext(ctx, "smpirun", args...)
	command.Dir, command.WaitDelay = dir, time.Second
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "Simulation time") {
		return nil, fmt.Errorf("smpirun failed (%w): %s", err, output[max(len(output)-1500, 0):])
	}
	paje, err := os.ReadFile(filepath.Join(dir, "simgrid.paje"))
	if err != nil {
		return nil, err
	}
	const create, destroy = "6", "7"
	ends, rankOf := make([]float64, ranks), map[string]int{}
	for line := range strings.Lines(string(paje)) {
		fields := strings.Fields(line)
		var rank int
		if len(fields) == 6 && fields[0] == create {
			if _, err := fmt.Sscanf(fields[5], `"rank-%d"`, &rank); err == nil {
				rankOf[fields[2]] = rank
			}
		} else if len(fields) == 4 && fields[0] == destroy {
			if rank, ok := rankOf[fields[3]]; ok {
				if ends[rank], err = strconv.ParseFloat(fields[1], 64); err != nil {
					return nil, err
				}
			}
		}
	}
	return ends, nil
}

func randomSettings(rng *rand.Rand) (settings []string) {
	for _, choices := range [][]string{
		{"smpi/lat-factor:0:1;1000:2.5", "smpi/lat-factor:0:3"},
		{"smpi/bw-factor:0:0.5;5000:0.9", "smpi/bw-factor:0:1"},
		{"smpi/os:0:2e-6:1e-10;1420:3e-6:2e-10"},
		{"smpi/ois:0:1e-6:1e-10"},
		{"smpi/or:0:3e-6:1e-9;5000:1e-6:2e-9"},
		{"smpi/send-is-detached-thresh:4096", "smpi/send-is-detached-thresh:327680"},
		{"smpi/async-small-thresh:4096"},
		{"smpi/test:1e-5"},
		{"smpi/init:1e-3"},
		{"smpi/simulate-computation:no"},
		{"smpi/finalization-barrier:yes"},
		{"network/crosstraffic:no"},
		{"network/weight-S:0", "network/weight-S:20537"},
		{"network/TCP-gamma:20000"},
		{"network/loopback-bw:1e9"},
		{"network/loopback-lat:1e-6"},
	} {
		if rng.IntN(6) == 0 {
			settings = append(settings, choices[rng.IntN(len(choices))])
		}
	}
	return settings
}

// An experiment is a run to make under both simulators.
type experiment struct {
	platform string
	profiles map[string]string
	hosts    []string
	actions  [][]tracing.Action
	settings []string
}

var errSimGrid = errors.New("SimGrid failed")

// compare returns nil if all ranks end at the same dates.
func (x experiment) compare(t *testing.T) error {
	dir, ranks := t.TempDir(), len(x.actions)
	write(t, dir, "platform.xml", x.platform)
	for name, text := range x.profiles {
		write(t, dir, name, text)
	}
	write(t, dir, "hostfile", strings.Join(x.hosts, "\n")+"\n")
	programs := make([]string, ranks)
	for line := range strings.Lines(tracegen.Text(x.actions)) {
		rank, _ := strconv.Atoi(strings.Fields(line)[0])
		programs[rank] += line
	}
	index := ""
	for rank, program := range programs { // SimGrid aborts on a merged trace under smpi/init
		index += filepath.Base(write(t, dir, fmt.Sprint("rank-", rank), program)) + "\n"
	}
	write(t, dir, "trace.txt", index)
	trace, options := loadFolder(t, dir)
	options.Config = x.settings
	got := run(t, trace, options)
	want, err := simgridEnds(t.Context(), dir, ranks, x.settings)
	if err != nil {
		return fmt.Errorf("%w with %q: %w", errSimGrid, x.settings, err)
	}
	if !near(got, want, 1e-5*slices.Max(want)+2e-9) {
		return fmt.Errorf("with %q, ranks end at\n%.9f, but under SimGrid at\n%.9f", x.settings, got, want)
	}
	return nil
}

func (x experiment) without(key string) experiment {
	x.settings = slices.DeleteFunc(slices.Clone(x.settings), func(s string) bool { return strings.HasPrefix(s, key) })
	return x
}

// SimGrid can abort when eager messages overtake each other.
const eagerKey = "smpi/async-small-thresh"

func (x experiment) isEager() bool { return len(x.without(eagerKey).settings) < len(x.settings) }

// departure names the known fault of SimGrid that causes a difference, if
// the difference goes away with each of the conditions of that fault.
func (x experiment) departure(t *testing.T) string {
	if x.isEager() { // SimGrid may fail on the variants
		lazy := x.without(eagerKey)
		if lazy.compare(t) == nil {
			return ""
		}
		x = lazy
	}
	noFatPipe, lone := x.without("network/loopback-bw"), x
	noFatPipe.platform, lone.actions = strings.ReplaceAll(x.platform, "FATPIPE", "SHARED"), oneAtATime(len(x.hosts))
	// A cluster's loopback is a fat pipe too, and a bypass may lead through it.
	noFatPipe.platform = regexp.MustCompile(`loopback_bw="[^"]*"`).ReplaceAllString(noFatPipe.platform, `loopback_bw="1PBps"`)
	if noFatPipe.compare(t) == nil && lone.compare(t) == nil {
		return "transfers hinder each other on a fat pipe"
	}
	return ""
}

// oneAtATime sends a large message between every two ranks, never two at once.
func oneAtATime(ranks int) [][]tracing.Action {
	actions := make([][]tracing.Action, ranks)
	for pair := range ranks * ranks {
		src, dst := pair/ranks, pair%ranks
		send, recv := tracing.NewAction(tracing.Send), tracing.NewAction(tracing.Recv)
		send.Dst, send.Tag, send.SendCount, send.SendType = tracing.Rank(dst), 0, 1e6, tracing.Byte
		recv.Src, recv.Tag, recv.RecvCount, recv.RecvType = tracing.Rank(src), 0, 1e6, tracing.Byte
		if src != dst {
			actions[src], actions[dst] = append(actions[src], send), append(actions[dst], recv)
		}
		for r := range actions {
			actions[r] = append(actions[r], tracing.NewAction(tracing.Barrier))
		}
	}
	for r := range actions {
		actions[r] = slices.Concat([]tracing.Action{tracing.NewAction(tracing.Init)}, actions[r], []tracing.Action{tracing.NewAction(tracing.Finalize)})
	}
	return actions
}

// TestEndsEqualSimGrids tries a few dozen seeds, or as many as RETRACE_DIFFERENTIAL says.
// Routes are compared in package platform.
func TestEndsEqualSimGrids(t *testing.T) {
	testenv.Need(t, "smpirun")
	seeds, err := strconv.Atoi(os.Getenv("RETRACE_DIFFERENTIAL"))
	if err != nil {
		seeds = 4 * len(platformgen.Kinds)
	}
	outcomes := map[string]int{}
	for seed := range seeds {
		kind := platformgen.Kinds[seed%len(platformgen.Kinds)]
		t.Run(fmt.Sprintf("%d-%s", seed, kind), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			generated, ranks := platformgen.OfKind(rng, kind), 2+rng.IntN(11)
			x := experiment{platform: generated.XML}
			for range ranks {
				x.hosts = append(x.hosts, generated.Hosts[rng.IntN(len(generated.Hosts))])
			}
			x.actions = tracegen.Random(rng, tracegen.Options{Ranks: ranks, Phases: 10, Lockstep: rng.IntN(3) == 0, SimGridOnly: true})
			x.settings = randomSettings(rng)

			outcome, err := "equal", x.compare(t)
			if errors.Is(err, errSimGrid) {
				if outcome = errSimGrid.Error(); !x.isEager() {
					t.Fatal(err)
				}
				if lazy := x.without(eagerKey); lazy.compare(t) != nil && lazy.departure(t) == "" {
					t.Fatalf("%v; without eager messages: %v", err, lazy.compare(t))
				}
			} else if err != nil {
				if outcome = x.departure(t); outcome == "" {
					t.Fatal(err)
				}
			}
			if outcomes[outcome]++; err != nil {
				t.Logf("%s: %v", outcome, err)
			}
		})
	}
	all := 0
	for _, n := range outcomes {
		all += n
	}
	if t.Log(outcomes); outcomes["equal"] < all*3/4 {
		t.Error("too few runs are equal")
	}
}

// SimGrid follows its model under profiles only while they leave penalties alone.
func TestProfilesEqualSimGrids(t *testing.T) {
	testenv.Need(t, "smpirun")
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 1))
		profile := func(nominal float64) (text string) {
			for i := range 3 {
				text += fmt.Sprintf("%g %g\n", (float64(i)+rng.Float64())*1e-3, nominal*(0.2+1.5*rng.Float64()))
			}
			return text + "LOOPAFTER 0.001\n"
		}
		x := experiment{hosts: []string{"a", "b", "c", "a", "a"}, settings: []string{"network/weight-S:0"},
			actions:  tracegen.Random(rng, tracegen.Options{Ranks: 5, Phases: 10, SimGridOnly: true}),
			profiles: map[string]string{"a": profile(1), "b": profile(1), "l": profile(1e8), "m": profile(1e8)},
			platform: `<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
			<platform version="4.1"><zone id="z" routing="Floyd">
			<host id="a" speed="1Gf" core="2" speed_file="a"/><host id="b" speed="1Gf" speed_file="b"/><host id="c" speed="2Gf"/>
			<link id="l" bandwidth="100MBps" latency="20us" bandwidth_file="l"/>
			<link id="m" bandwidth="150MBps" latency="5us" bandwidth_file="m"/>
			<route src="a" dst="b"><link_ctn id="l"/></route><route src="b" dst="c"><link_ctn id="m"/></route>
			</zone></platform>`}
		if err := x.compare(t); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
