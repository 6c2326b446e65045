package simgrid_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

var recordings = flag.Int("recordings", 600, "how many random recordings to convert")

const hostSpeed = 2e9

const cluster = `<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="0-7" speed="2Gf" bw="1GBps" lat="10us"/></platform>`

func save(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// ends returns when each rank of a trace ends under SimGrid's model.
func ends(t *testing.T, trace *tracing.Trace) (dates []float64, err error) {
	t.Helper()
	hosts, err := platform.Read(strings.NewReader(cluster), "cluster.xml")
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), trace, replay.Options{Platform: hosts, Config: []string{"surf/precision:1e-13"}})
	if err != nil {
		return nil, err
	}
	for _, rank := range result.Jobs[0].Ranks {
		dates = append(dates, rank.End)
	}
	return dates, nil
}

func TestRandomRecordingsKeepTheirTimesOrSayWhyNot(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(*recordings) {
		rng := rand.New(rand.NewPCG(seed, 0))
		text := randomRecording(rng, 2+rng.IntN(4), 1+rng.IntN(14))
		outcome, why := convertAndCompare(t, text, seed%2 == 0)
		if why != "" {
			t.Fatalf("seed %d: %s, for\n%s", seed, why, text)
		}
		outcomes[outcome]++
	}
	t.Log(outcomes)
	// A converter that found fault with everything would pass too.
	if 2*outcomes["same"] < *recordings || outcomes["partial"] == 0 || outcomes["refused"] == 0 {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

func TestSimGridGivesConvertedRecordingsTheirTime(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	compared := 0
	for seed := uint64(0); compared < *recordings/30; seed++ {
		rng := rand.New(rand.NewPCG(seed, 1))
		ranks, dir := 2+rng.IntN(4), t.TempDir()
		text := randomRecording(rng, ranks, 5+rng.IntN(10))
		trace, _, err := retrace.Load(t.Context(), save(t, filepath.Join(dir, "recording.txt"), text), retrace.LoadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if findings, err := tit.Write(t.Context(), trace, dir, tit.WriteOptions{Split: true, Speed: hostSpeed}); err != nil || len(findings) > 0 {
			continue
		}
		compared++
		want, err := ends(t, trace)
		if err != nil {
			t.Fatal(err)
		}
		command := exec.CommandContext(t.Context(), smpirun, "-no-privatize", "-np", fmt.Sprint(ranks), "-replay", "trace.txt",
			"-platform", save(t, filepath.Join(dir, "cluster.xml"), cluster), "-hostfile", save(t, filepath.Join(dir, "hosts"), "n0\nn1\nn2\nn3\nn4\n"),
			"--cfg=surf/precision:1e-13", "--cfg=network/optim:Full", "--cfg=network/maxmin-selective-update:no")
		command.Dir = dir
		log, err := command.CombinedOutput()
		var got float64
		if _, after, found := strings.Cut(string(log), "Simulation time "); found {
			_, err = fmt.Sscan(after, &got)
		}
		if err != nil || math.Abs(got-slices.Max(want)) > 2e-6 { // it prints microseconds
			t.Errorf("seed %d: SimGrid gives %v, want %v: %v\n%s\n%s", seed, got, slices.Max(want), err, log, text)
		}
	}
}

// convertAndCompare says how a recording fares, or why that is wrong.
func convertAndCompare(t *testing.T, text string, split bool) (outcome, why string) {
	dir := t.TempDir()
	defer os.RemoveAll(dir)
	trace, _, err := retrace.Load(t.Context(), save(t, filepath.Join(dir, "recording.txt"), text), retrace.LoadOptions{})
	if err != nil {
		return "", "it does not load: " + err.Error()
	}
	want, err := ends(t, trace)
	if err != nil {
		return "", "it does not replay: " + err.Error()
	}
	findings, err := tit.Write(t.Context(), trace, dir, tit.WriteOptions{Split: split, Speed: hostSpeed, Partial: true})
	if _, refused := errors.AsType[*tracing.Finding](err); refused {
		return "refused", ""
	} else if err != nil {
		return "", err.Error()
	}
	converted, _, err := retrace.Load(t.Context(), filepath.Join(dir, "trace.txt"), retrace.LoadOptions{Partial: true})
	if err != nil {
		return "", "its conversion does not load: " + err.Error()
	}
	partial := slices.ContainsFunc(findings, func(f tracing.Finding) bool { return f.Severity == tracing.Partial })
	if converted.Partial() != partial {
		return "", "the findings and the output disagree on whether it is partial"
	}
	if partial {
		return "partial", ""
	}
	got, err := ends(t, converted)
	if err != nil {
		return "", "its conversion does not replay: " + err.Error()
	}
	within := func(tolerance float64) bool {
		return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance*slices.Max(want) })
	}
	says := func(words string) bool {
		return slices.ContainsFunc(findings, func(f tracing.Finding) bool {
			return f.Code == "inexact-conversion" && strings.Contains(f.Cause, words)
		})
	}
	switch {
	case within(1e-9):
		return "same", ""
	case says("algorithms"):
		return "other algorithms", ""
	case says("") && within(0.02):
		return "near", ""
	}
	return "", fmt.Sprint("the ranks end at ", got, " and not at ", want, " with the findings ", findings)
}
