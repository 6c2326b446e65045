package paje_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/paje"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

func rankName(p tracing.Process) string { return "rank-" + p.Rank.String() }

func jobRankName(p tracing.Process) string {
	return []string{"my 'job'/", "my 'job' (2)/"}[p.Job] + rankName(p)
}

// eachOption runs check on a file for each option and for all together, of one job and of two.
func eachOption(t *testing.T, check func(t *testing.T, text string, states, arrows []string)) {
	for jobs, s := range []exporttest.Scenario{exporttest.Of(exporttest.Ring(t, 3, 5, 12)), exporttest.TwoJobs(t)} {
		_, log := write(t, s, paje.Options{})
		end := log.Result.SimulatedTime
		date := func(percent int) float64 { return log.Actions[len(log.Actions)*percent/100].Time }
		for name, options := range map[string]paje.Options{
			"default":            {},
			"by host":            {GroupByHost: true},
			"sizes":              {Sizes: true},
			"collectives":        {Collectives: true},
			"no arrows":          {NoArrows: true, Collectives: true},
			"link load":          {LinkLoad: true},
			"ranks":              {Ranks: []tracing.Rank{3, 0, 1, 1}},
			"window":             {From: end / 3, To: end / 2},
			"window on events":   {From: date(30), To: date(70), Collectives: true},
			"window of no event": {From: end / 3, To: end/3 + 2e-9},
			"window to beyond":   {From: end / 2, To: 2 * end},
			"window from 0":      {To: end / 2},
			"all": {GroupByHost: true, Sizes: true, Collectives: true, LinkLoad: true, From: end / 4, To: end * 0.9,
				Ranks: []tracing.Rank{1, 2, 3}},
		} {
			t.Run(fmt.Sprint(jobs+1, " jobs, ", name), func(t *testing.T) {
				t.Parallel()
				text, log := write(t, s, options)
				states, arrows := expected(log, options, []func(tracing.Process) string{rankName, jobRankName}[jobs])
				check(t, text, states, arrows)
			})
		}
	}
}

func TestPjDumpReadsWhatHappened(t *testing.T) {
	eachOption(t, func(t *testing.T, text string, states, arrows []string) {
		d := pjDump(t, text)
		sameLines(t, "states", d.columns("State", 0, 1, 2, 3, 6), states)
		sameLines(t, "arrows", d.columns("Link", 1, 2, 3, 5, 6, 7, 8, 9), arrows)
	})
}

func TestViTEGivesNoWarning(t *testing.T) {
	eachOption(t, func(t *testing.T, text string, _, _ []string) { exporttest.ViTEAccepts(t, save(t, text)) })
}

func TestLinesAreInTimeOrder(t *testing.T) {
	eachOption(t, func(t *testing.T, text string, _, _ []string) { inTimeOrder(t, text) })
}

func TestContainers(t *testing.T) {
	ranks := []tracing.Rank{0, 2}
	text, _ := write(t, exporttest.TwoJobs(t), paje.Options{Ranks: ranks})
	sameLines(t, "containers", pjDump(t, text).columns("Container", 0, 1, 5), []string{
		"0|0|0", "0|JOB|my 'job'", "0|JOB|my 'job' (2)",
		"my 'job' (2)|MPI|my 'job' (2)/rank-0", "my 'job' (2)|MPI|my 'job' (2)/rank-2",
		"my 'job'|MPI|my 'job'/rank-0", "my 'job'|MPI|my 'job'/rank-2",
	})

	s := exporttest.Of(exporttest.Ring(t, 1, 3, 1))
	s.Options.Platform, s.Options.Hosts = exporttest.OddNames(t), []platform.HostID{0, 1}
	text, _ = write(t, s, paje.Options{GroupByHost: true})
	sameLines(t, "containers", pjDump(t, text).columns("Container", 0, 1, 5), []string{
		"0|0|0", `0|HOST|say 'hi'\`, "0|HOST|two lines # 100%",
		`say 'hi'\|MPI|rank-0`, `say 'hi'\|MPI|rank-2`, "two lines # 100%|MPI|rank-1",
	})
}

func TestStatesHaveSizes(t *testing.T) {
	text, _ := write(t, exporttest.Of(exporttest.Trace(t, [][]tracing.Action{
		{exporttest.Compute(1e6), exporttest.Send(tracing.Send, 1, 0, 10)},
		{exporttest.Recv(tracing.Recv, 0, 0, 20)},
	})), paje.Options{Sizes: true})
	sameLines(t, "states", pjDump(t, text).columns("State", 6, 7), []string{"compute", "recv|160", "send|80"})
}

func TestOnlyUsedLinksHaveTheirLoad(t *testing.T) {
	s := exporttest.Of(exporttest.Ring(t, 4, 3, 10))
	s.Options.Platform = platform.Default(1 << 20)
	_, log := write(t, s, paje.Options{})
	busy := slices.IndexFunc(log.Loads, func(e tracing.LinkLoadEvent) bool { return e.Load > 0 && e.Time > log.Result.SimulatedTime/4 })
	for _, from := range []float64{0, math.Nextafter(log.Loads[busy].Time, 1)} {
		text, _ := write(t, s, paje.Options{LinkLoad: true, From: from})
		// Both sides add up the bytes that each link carries, with dates rounded as in the file.
		rounded := func(date float64) float64 { return math.Round(max(date, from)*1e9) / 1e9 }
		want, latest := map[string]float64{}, map[tracing.LinkID]tracing.LinkLoadEvent{}
		for _, e := range log.Loads {
			if last := latest[e.Link]; last.Load > 0 && e.Time > from {
				want[log.Run.Link(e.Link).Name] += last.Load * (rounded(e.Time) - rounded(last.Time))
			}
			latest[e.Link] = e
		}
		got := map[string]float64{}
		for _, v := range pjDump(t, text)["Variable"] {
			duration, _ := strconv.ParseFloat(v[4], 64)
			if load, _ := strconv.ParseFloat(v[5], 64); v[1] == "bandwidth_used" {
				got[v[0]] += load * duration
			}
		}
		// pj_dump keeps values in single precision.
		if len(want) == 0 || !maps.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-6*b }) {
			t.Errorf("from %v the links carry %v, want %v", from, got, want)
		}
	}
}

func TestDatesRoundToNineDecimals(t *testing.T) {
	for _, date := range []float64{1e-9, 0.9999999996, 1.0000000006, 123456.789012345, 3e10, 9e14} {
		sleep := tracing.NewAction(tracing.Sleep)
		sleep.Amount = date
		text, _ := write(t, exporttest.Of(exporttest.Trace(t, [][]tracing.Action{{sleep}})), paje.Options{})
		if want := fmt.Sprintf(" %.9f ", date); !strings.Contains(text, want) {
			t.Errorf("the file lacks%s:\n%s", want, text[len(text)-100:])
		}
	}
}

func TestDatesHaveTheDecimalsAskedFor(t *testing.T) {
	sleep := tracing.NewAction(tracing.Sleep)
	// Rounding it to nine decimals first would give 1.002 for three.
	sleep.Amount = 1.0014999999996
	s := exporttest.Of(exporttest.Trace(t, [][]tracing.Action{{sleep}}))
	for decimals, want := range map[int]string{
		-1: "1", 0: "1.001500000", 3: "1.001", 9: "1.001500000", 13: "1.0014999999996",
		paje.MaxDecimals: fmt.Sprintf("%.30f", sleep.Amount),
	} {
		t.Run(fmt.Sprint(decimals), func(t *testing.T) {
			text, _ := write(t, s, paje.Options{Decimals: decimals})
			if !strings.HasSuffix(text, " "+want+" R 1\n") {
				t.Fatalf("the file does not end at %s:\n%s", want, text[len(text)-100:])
			}
			sameLines(t, "states", pjDump(t, text).columns("State", 6), []string{"sleep"})
			exporttest.ViTEAccepts(t, save(t, text))
		})
	}
}

func TestWrongOptionsAreNamed(t *testing.T) {
	for want, options := range map[string]paje.Options{
		"from 2 s to 1 s":     {From: 2, To: 1},
		"from -1 s":           {From: -1},
		"to NaN s":            {To: math.NaN()},
		"but the run ends at": {From: 1e6},
		"31 decimals":         {Decimals: paje.MaxDecimals + 1},
		"rank 4":              {Ranks: []tracing.Rank{4}},
		"rank -1":             {Ranks: []tracing.Rank{-1}},
	} {
		_, err := exporttest.Of(exporttest.Ring(t, 1, 4, 1)).Try(t, paje.New(io.Discard, options))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, not %q", options, err, want)
		}
	}
}

func TestFailures(t *testing.T) {
	if err := paje.New(exporttest.FullDisk{}, paje.Options{}).Close(); err != nil {
		t.Errorf("closing before Begin: %v", err)
	}
	for _, steps := range []int{1, 5000} {
		w := paje.New(exporttest.FullDisk{}, paje.Options{})
		if _, err := exporttest.Of(exporttest.Ring(t, 1, 4, steps)).Try(t, w); !errors.Is(err, exporttest.ErrFull) || w.Close() == nil {
			t.Errorf("a full disk gives %v", err)
		}
	}
	var out bytes.Buffer
	if _, err := exporttest.Deadlock(t).Try(t, paje.New(&out, paje.Options{})); err == nil {
		t.Fatal("no deadlock")
	}
	if d := pjDump(t, out.String()); len(d["State"]) != 4 || len(d["Link"]) != 1 {
		t.Errorf("a deadlock leaves %v", d)
	}
}

func TestSameBytesOnAnyCores(t *testing.T) {
	exporttest.SameOnAnyCores(t, func(s exporttest.Scenario) string {
		text, _ := write(t, s, paje.Options{LinkLoad: true, Collectives: true, From: 1e-3})
		return text
	})
}

func TestServesOneReplay(t *testing.T) {
	exporttest.TwoJobs(t).ServesOneReplay(t, paje.New(io.Discard, paje.Options{}))
}

func TestStreams(t *testing.T) {
	exporttest.Streams(t, paje.New(io.Discard, paje.Options{Collectives: true}))
}

func BenchmarkReplay(b *testing.B) {
	exporttest.Benchmark(b, func() exporttest.Exporter { return paje.New(io.Discard, paje.Options{}) })
}

func TestCaveats(t *testing.T) {
	partial := exporttest.WithCaveats(exporttest.Ring(t, 1, 2, 1))
	for holder, trace := range map[string]*tracing.Trace{
		"PARTIAL: the recording lacks part of the run": partial, "0": partial.WithWarnings(partial.Warnings()[1:]),
	} {
		text, _ := write(t, exporttest.Of(trace), paje.Options{})
		notes := pjDump(t, text).columns("Event", 0, 1, 3)
		if len(notes) != len(trace.Warnings())+1 || notes[0] != holder+"|NOTE|collectives: simgrid" || !strings.HasPrefix(notes[len(notes)-1], holder+"|NOTE|warning: trace.txt:3: # 100% long") {
			t.Errorf("the notes are %q", notes)
		}
		exporttest.ViTEAccepts(t, save(t, text))
	}
}

func TestLoadsOfAnIncastAreLinear(t *testing.T) {
	const senders = 300
	text, log := write(t, exporttest.Of(exporttest.Incast(t, senders)), paje.Options{LinkLoad: true})
	if values := strings.Count(text, " U "); values > 40*senders || values < 4*senders || len(log.Loads) < senders*senders/2 {
		t.Errorf("%d values for %d changes", values, len(log.Loads))
	}
}

func TestRegionsAreNestedStates(t *testing.T) {
	s := exporttest.Of(exporttest.Recording(t))
	_, log := write(t, s, paje.Options{})
	inner := log.Actions[slices.IndexFunc(log.Actions, func(a tracing.CommOutEvent) bool { return a.Kind == tracing.Probe && a.Rank == 1 })].Time
	// The windows start before all regions, as the innermost is entered, and within it.
	for _, from := range []float64{0, inner, inner + 1e-6} {
		text, _ := write(t, s, paje.Options{From: from, To: inner + 5e-5, Ranks: []tracing.Rank{1}})
		states := pjDump(t, text).columns("State", 5, 6)
		for depth, name := range []string{"main", "halo 'x'", "compute (region)", "compute"} {
			if want := fmt.Sprintf("%d.000000000|%s", depth, name); !slices.Contains(states, want) {
				t.Errorf("from %v: %q is not among %q", from, want, states)
			}
		}
		inTimeOrder(t, text)
	}
	text, _ := write(t, s, paje.Options{})
	exporttest.ViTEAccepts(t, save(t, text))
}

func TestOneSidedDataHasArrows(t *testing.T) {
	s := exporttest.Access(t)
	text, _ := write(t, s, paje.Options{Sizes: true})
	d := pjDump(t, text)
	sameLines(t, "arrows", d.columns("Link", 5, 6, 7, 9),
		[]string{"RMA|rank-0|rank-1|2000", "RMA|rank-0|rank-1|4", "RMA|rank-1|rank-0|1000", "RMA|rank-1|rank-0|8"})
	for _, want := range []string{"put|1000", "get|2000", "win_lock", "file_write_all|3000", "file_read|500", "file_open"} {
		if states := d.columns("State", 6, 7); !slices.Contains(states, want) {
			t.Errorf("%s is not among %q", want, states)
		}
	}
	exporttest.ViTEAccepts(t, save(t, text))

	options := paje.Options{Collectives: true, From: 0.005}
	text, log := write(t, s, options)
	_, arrows := expected(log, options, rankName)
	sameLines(t, "all arrows", pjDump(t, text).columns("Link", 1, 2, 3, 5, 6, 7, 8), arrows)
}

func TestAThreadHasAContainer(t *testing.T) {
	text, _ := write(t, exporttest.Threads(t), paje.Options{})
	d := pjDump(t, text)
	sameLines(t, "arrows", d.columns("Link", 6, 7), []string{"rank-0|rank-1", "rank-1|rank-0/thread-1"})
	if states := d.columns("State", 0, 6); !slices.Contains(states, "rank-0/thread-1|wait") || slices.Contains(states, "rank-0|follow") {
		t.Errorf("the states are %q", states)
	}
	exporttest.ViTEAccepts(t, save(t, text))
}
