package otf2_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/otf2"
	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// export replays jobs into an archive in dir, and returns its anchor.
func export(t rapid.TB, dir string, options replay.Options, jobs ...replay.Job) (string, *replay.Result) {
	t.Helper()
	writer := otf2.New(dir)
	options.Tracers = append(options.Tracers, writer)
	result, err := replay.RunJobs(context.Background(), jobs, options)
	if err := cmp.Or(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "traces.otf2"), result
}

// wantSameEnds loads an archive as the command does, and replays it.
func wantSameEnds(t rapid.TB, anchor string, options replay.Options, want *replay.Result) {
	t.Helper()
	trace, findings, err := retrace.Load(context.Background(), anchor, retrace.LoadOptions{Partial: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range findings {
		if f.Code != "vector-collective" && f.File != anchor { // where the caveats of the first trace are
			t.Errorf("%v", &f)
		}
	}
	options.Platform = want.Platform // the built-in cluster of an archive is another
	got, err := replay.Run(context.Background(), trace, options)
	if err != nil {
		t.Fatal(err)
	}
	ranks := got.Jobs[0].Ranks
	for _, job := range want.Jobs {
		for r, rank := range job.Ranks {
			if math.Abs(ranks[r].End-rank.End) > 1e-6*rank.End {
				t.Fatalf("rank %d ends at %v, and at %v from the archive", r, rank.End, ranks[r].End)
			}
		}
		ranks = ranks[len(job.Ranks):]
	}
	if measured := trace.Contents().Measured; math.Abs(measured-want.SimulatedTime) > 1e-12 {
		t.Errorf("the archive lasts %v s, and the replay %v s", measured, want.SimulatedTime)
	}
}

func wantValid(t *testing.T, anchor string) {
	t.Helper()
	out, err := exec.Command(testenv.Need(t, "otf2-print"), "-Werror", "--silent", anchor).CombinedOutput()
	if rest := bytes.TrimSpace(bytes.Replace(out, []byte("=== OTF2-PRINT ==="), nil, 1)); err != nil || len(rest) > 0 {
		t.Errorf("otf2-print: %v\n%s", err, out)
	}
}

var models = [][]string{
	nil,
	{"smpi/os:0:1e-5:1e-9", "smpi/ois:0:2e-5:1e-9", "smpi/or:0:3e-5:1e-9"},
	{"smpi/async-small-thresh:2000", "smpi/or:0:3e-5:0", "smpi/init:0.01", "smpi/test:3e-3"},
	{"smpi/finalization-barrier:yes", "smpi/simulate-computation:no"},
}

func cluster(t *testing.T) *platform.Platform {
	p, err := platform.Load(testenv.Root("testdata", "cluster.xml"))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestGeneratedTracesComeBack(t *testing.T) {
	p, dir := cluster(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.SampledFrom([]int{16, 3, 1}).Draw(t, "hosts")
		trace, err := generate(rapid.Uint64().Draw(t, "seed"), hosts < 16)
		if err != nil {
			t.Fatal(err)
		}
		options := replay.Options{Platform: p, Hosts: p.Hosts()[:hosts],
			Config: rapid.SampledFrom(models).Draw(t, "model"), ShufflePIDs: 1}
		anchor, result := export(t, dir, options, replay.Job{Trace: trace})
		wantSameEnds(t, anchor, options, result)
	})
}

func TestRandomTITComesBack(t *testing.T) {
	p, dir := cluster(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		programs := tracegen.Random(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1)), tracegen.Options{
			Ranks: rapid.IntRange(2, 16).Draw(t, "ranks"), Phases: 8,
			Lockstep: rapid.Bool().Draw(t, "lockstep"), Untagged: rapid.Bool().Draw(t, "untagged"),
		})
		for r := range programs {
			programs[r] = slices.DeleteFunc(programs[r], isSpread)
		}
		written, err := tracing.FromActions("random", programs)
		if err != nil {
			t.Fatal(err)
		}
		mended, _, err := simgrid.Mend(written, simgrid.Options{})
		if err != nil {
			t.Fatal(err)
		}
		trace, _ := check.Trace(mended, check.Options{})
		options := replay.Options{Platform: p, Config: rapid.SampledFrom(models).Draw(t, "model")}
		anchor, result := export(t, dir, options, replay.Job{Trace: trace})
		wantSameEnds(t, anchor, options, result)
	})
}

// isSpread reports whether OTF2 lacks sizes that the time of an action depends on.
func isSpread(a tracing.Action) bool {
	return a.Kind.Blocking() == tracing.Alltoallv
}

func TestGeneratedArchivesAreValid(t *testing.T) {
	for seed := range uint64(20) {
		trace, err := generate(seed, false)
		if err != nil {
			t.Fatal(err)
		}
		anchor, _ := export(t, t.TempDir(), replay.Options{}, replay.Job{Trace: trace})
		wantValid(t, anchor)
	}
}

func TestOwnApplications(t *testing.T) {
	for _, name := range []string{"pipeline", "stencil", "transpose"} {
		t.Run(name, func(t *testing.T) {
			checkApplication(t, testenv.Root("testdata", name, "trace.txt"), replay.Options{Platform: cluster(t)})
		})
	}
}

func TestSharedApplications(t *testing.T) {
	cases, err := filepath.Glob(filepath.Join(testenv.Shared(t, "cases", "apps"), "*", "trace.txt"))
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases", err)
	}
	for _, path := range cases {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			p, err := platform.Load(filepath.Join(dir, "platform.xml"))
			if err != nil {
				t.Fatal(err)
			}
			hosts, err := p.LoadHostfile(filepath.Join(dir, "hostfile"))
			if err != nil {
				t.Fatal(err)
			}
			checkApplication(t, path, replay.Options{Platform: p, Hosts: hosts})
		})
	}
}

func checkApplication(t *testing.T, path string, options replay.Options) {
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{Partial: true})
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	tables, withTables := parquet.New(dir, parquet.Options{}), options
	withTables.Tracers = []tracing.Tracer{tables}
	anchor, result := export(t, dir, withTables, replay.Job{Trace: trace})
	if err := tables.Close(); err != nil {
		t.Fatal(err)
	}
	if !trace.Any(func(a *tracing.Action) bool { return isSpread(*a) }) {
		t.Run("the same ends", func(t *testing.T) { wantSameEnds(t, anchor, options, result) })
	}
	t.Run("otf2-print", func(t *testing.T) { wantValid(t, anchor) })
	t.Run("the messages of Parquet", func(t *testing.T) { wantSameMessages(t, anchor, filepath.Join(dir, "messages.parquet")) })
}

// wantSameMessages compares what the reference library reads with the table of messages.
func wantSameMessages(t *testing.T, anchor, table string) {
	type message struct {
		Src        int32    `parquet:"src"`
		Dst        int32    `parquet:"dst"`
		Tag        *int32   `parquet:"tag"`
		Bytes      int64    `parquet:"bytes"`
		Collective *string  `parquet:"collective"`
		Sent       float64  `parquet:"sent"`
		Received   *float64 `parquet:"received"`
	}
	rows, err := parquetgo.ReadFile[message](table)
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, m := range rows {
		if m.Collective == nil {
			for end, time := range map[string]float64{"sent": m.Sent, "received": *m.Received} {
				want = append(want, fmt.Sprintf("%d %d %d %d %s %020.0f", m.Src, m.Dst, *m.Tag, m.Bytes, end, math.Round(time*1e12)))
			}
		}
	}
	python := exec.Command(testenv.Python(t, "otf2"), "testdata/messages.py", anchor)
	python.Stderr = os.Stderr
	out, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	got := strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
	slices.Sort(got)
	slices.Sort(want)
	if len(got) != len(want) {
		t.Fatalf("the archive has %d ends of messages, and the table %d", len(got), len(want))
	}
	for i := range got {
		// An event is late by a tick for each one before it at the same date.
		cut := len(want[i]) - 20
		gotTick, _ := strconv.Atoi(got[i][len(got[i])-20:])
		wantTick, _ := strconv.Atoi(want[i][cut:])
		if !strings.HasPrefix(got[i], want[i][:cut]) || gotTick < wantTick || gotTick > wantTick+1000 {
			t.Fatalf("the archive has %q where the table has %q", got[i], want[i])
		}
	}
}

func TestARecordingComesBack(t *testing.T) {
	for _, library := range []replay.Library{replay.SimGrid, replay.OpenMPI, replay.MPICH} {
		t.Run(string(library), func(t *testing.T) {
			options := replay.Options{Platform: cluster(t), MPI: library}
			anchor, result := export(t, t.TempDir(), options, replay.Job{Trace: exporttest.Recording(t)})
			options.MPI = "" // the archive names it
			wantSameEnds(t, anchor, options, result)
			wantValid(t, anchor)
			wantListed(t, anchor, "with the collectives of "+string(library))
			back, _, err := retrace.Load(t.Context(), anchor, retrace.LoadOptions{})
			if err != nil {
				t.Fatal(err)
			}
			var crossings []string
			for _, a := range back.Actions(1) {
				if a.Region != tracing.NoRegion {
					crossings = append(crossings, a.Kind.String()+" "+back.Contents().Regions[a.Region])
				}
			}
			if got := strings.Join(crossings, "; "); got != `enter main; enter halo "x"; enter compute; leave compute; leave halo "x"; leave main` {
				t.Errorf("the regions come back as %s", got)
			}
		})
	}
}

func TestThreadsComeBack(t *testing.T) {
	for seed := range uint64(40) {
		rng, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		lines := tracegen.WithThreads(rng, tracegen.Recording(rng, 2+rng.IntN(3), 6))
		// An archive keeps none of these as it is.
		kept := slices.DeleteFunc(slices.Concat(lines...), regexp.MustCompile(`neighbor|alltoall[vw]|req=[3-]`).MatchString)
		trace := loadText(t, dir, strings.Join(kept, "\n"))
		// Under the real protocol, threads that call at the same instant may take their core in another order.
		options := replay.Options{Config: []string{"mpi/protocol:simgrid"}}
		anchor, result := export(t, dir, options, replay.Job{Trace: trace})
		wantSameEnds(t, anchor, options, result)
		if seed < 2 {
			wantValid(t, anchor)
		}
	}
}
