package replay_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/internal/platformgen"
	"github.com/retrace-mpi/retrace/internal/testenv"
	"github.com/retrace-mpi/retrace/internal/tracegen"
)

// simgridEnds replays a folder with SimGrid's full solver, and reads from its Paje file when each rank ends.
func simgridEnds(ctx context.Context, dir string, ranks int, settings []string) ([]float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	args := []string{"-no-privatize", "-replay", "index", "-np", strconv.Itoa(ranks), "-platform", "platform.xml",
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

// TestEndsEqualSimGrids tries a few dozen seeds, or as many as RETRACE_DIFFERENTIAL says.
// Routes are compared in package platform.
func TestEndsEqualSimGrids(t *testing.T) {
	testenv.Need(t, "smpirun")
	seeds, err := strconv.Atoi(os.Getenv("RETRACE_DIFFERENTIAL"))
	if err != nil {
		seeds = 4 * len(platformgen.Kinds)
	}
	var failures atomic.Int32
	t.Cleanup(func() {
		if t.Logf("SimGrid failed on %d of %d", failures.Load(), seeds); int(failures.Load()) > seeds/5 {
			t.Error("too few runs were compared")
		}
	})
	for seed := range seeds {
		kind := platformgen.Kinds[seed%len(platformgen.Kinds)]
		t.Run(fmt.Sprintf("%d-%s", seed, kind), func(t *testing.T) {
			t.Parallel()
			rng, dir := rand.New(rand.NewPCG(uint64(seed), 0)), t.TempDir()
			if keep := os.Getenv("RETRACE_KEEP"); keep != "" {
				dir = keep
			}
			generated, ranks := platformgen.OfKind(rng, kind), 2+rng.IntN(11)
			var hosts strings.Builder
			for range ranks {
				fmt.Fprintln(&hosts, generated.Hosts[rng.IntN(len(generated.Hosts))])
			}
			write(t, dir, "platform.xml", generated.XML)
			write(t, dir, "hostfile", hosts.String())
			write(t, dir, "index", "trace.txt\n")
			write(t, dir, "trace.txt", tracegen.Text(tracegen.Random(rng,
				tracegen.Options{Ranks: ranks, Phases: 10, Lockstep: rng.IntN(3) == 0, SimGridOnly: true})))
			trace, options := loadFolder(t, dir)
			options.Config = randomSettings(rng)

			got := run(t, trace, options)
			want, err := simgridEnds(t.Context(), dir, ranks, options.Config)
			if err != nil {
				failures.Add(1)
				t.Skip(options.Config, err)
			}
			if !near(got, want, 1e-5*slices.Max(want)+2e-9) {
				t.Errorf("with %q, ranks end at\n%.9f, but under SimGrid at\n%.9f", options.Config, got, want)
			}
		})
	}
}
