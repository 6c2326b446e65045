package perfetto_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/perfetto"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/tracing"
)

type event struct {
	Ph, Name, Cat, Bp string
	Pid, Tid, ID      int64
	Ts, Dur           float64
	Args              map[string]any
}

// start and end are nanoseconds, as Perfetto rounds them.
func (e event) start() int64 { return int64(math.Round(e.Ts * 1e3)) }
func (e event) end() int64   { return e.start() + int64(math.Round(e.Dur*1e3)) }

func write(t *testing.T, s exporttest.Scenario, options perfetto.Options) ([]byte, *exporttest.Log) {
	t.Helper()
	var out bytes.Buffer
	log := s.Export(t, perfetto.New(&out, options))
	return out.Bytes(), log
}

// byPhase parses a file.
func byPhase(t *testing.T, text []byte) map[string][]event {
	t.Helper()
	var file struct{ TraceEvents []event }
	if err := json.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	events := map[string][]event{}
	for _, e := range file.TraceEvents {
		if e.Ph == "X" && e.Cat != "" { // no action
			e.Ph = e.Cat
		}
		events[e.Ph] = append(events[e.Ph], e)
	}
	return events
}

func scenarios(t *testing.T) map[string]exporttest.Scenario {
	all := map[string]exporttest.Scenario{"two jobs": exporttest.TwoJobs(t)}
	for seed := range uint64(10) {
		s := exporttest.Of(exporttest.Ring(t, seed, 2+int(seed), 20))
		s.Options.IdealNetwork = seed%2 == 0 // then no message takes any time
		all[fmt.Sprint("seed ", seed)] = s
	}
	return all
}

func TestArrowsHaveBothEndsInsideActions(t *testing.T) {
	for name, s := range scenarios(t) {
		text, log := write(t, s, perfetto.Options{})
		events := byPhase(t, text)
		tracks := map[[2]int64][]event{}
		for _, x := range events["X"] {
			track := [2]int64{x.Pid, x.Tid}
			tracks[track] = append(tracks[track], x)
		}
		// around returns the one slice that touches an end of an arrow, even with its edge.
		around := func(e event) event {
			touching := slices.DeleteFunc(slices.Clone(tracks[[2]int64{e.Pid, e.Tid}]), func(x event) bool {
				return e.start() < x.start() || e.start() > x.end()
			})
			if len(touching) != 1 || e.Ts <= touching[0].Ts || e.Ts >= touching[0].Ts+touching[0].Dur {
				t.Fatalf("%s: %+v is within %+v", name, e, touching)
			}
			return touching[0]
		}
		// innermost returns the slice that Perfetto ties an end of an arrow to.
		innermost := func(e event) event {
			inner := around(e)
			for _, x := range events["receipt"] {
				if x.Tid == e.Tid && x.start() <= e.start() && e.start() <= x.end() {
					if e.Ph != "f" || e.start() != x.start()+1 || x.start() <= inner.start() || x.end() >= inner.end() {
						t.Fatalf("%s: %+v touches %+v, within %+v", name, e, x, inner)
					}
					inner = x
				}
			}
			return inner
		}
		received := slices.DeleteFunc(slices.Clone(log.Messages), func(m exporttest.Message) bool { return m.Received < 0 })
		if n := len(received); n == len(log.Messages) || len(events["s"]) != n || len(events["f"]) != n {
			t.Fatalf("%s: %d starts and %d ends for %d received messages", name, len(events["s"]), len(events["f"]), n)
		}
		for i, start := range events["s"] {
			end, m := events["f"][i], log.Messages[start.ID-1]
			if end.ID != start.ID || end.Cat != start.Cat || end.Name != start.Name || end.Bp != "e" || end.start() <= start.start() ||
				start.Tid != int64(m.Src.PID) || end.Tid != int64(m.Dst.PID) || !near(start.start(), m.Sent) || !near(end.start(), m.Received) {
				t.Fatalf("%s: %+v is drawn from %+v to %+v", name, m, start, end)
			}
			if from, to := around(start), around(end); m.Collective == 0 && (from.Name != "send" || to.Name != "waitall") {
				t.Fatalf("%s: %+v goes from %+v to %+v", name, m, from, to)
			}
			if from, to := innermost(start), innermost(end); to.start() <= from.start() {
				t.Fatalf("%s: the arrow from %+v to %+v is turned round", name, from, to)
			}
		}
	}
}

// near allows for the nanoseconds that a chain of actions without length borrows.
func near(nanoseconds int64, date float64) bool {
	return math.Abs(float64(nanoseconds)-date*1e9) <= 100
}

func TestSlicesAreTheActionsAndDoNotOverlap(t *testing.T) {
	for name, s := range scenarios(t) {
		text, log := write(t, s, perfetto.Options{})
		got, ends := byPhase(t, text)["X"], map[int64]int64{}
		if len(got) != len(log.Actions) {
			t.Fatalf("%s: %d slices for %d actions", name, len(got), len(log.Actions))
		}
		for i, a := range log.Actions {
			x := got[i]
			if x.Name != a.Kind.String() || x.Tid != int64(a.PID) || x.start() < ends[x.Tid] || !near(x.start(), a.Entered) || !near(x.end(), a.Time) {
				t.Fatalf("%s: %+v is drawn as %+v", name, a, x)
			}
			if a.Kind == tracing.Compute && a.Time-a.Entered > 1e-6 && x.end() != int64(math.Round(a.Time*1e9)) {
				t.Fatalf("%s: the long action %+v ends at %d ns", name, a, x.end())
			}
			ends[x.Tid] = x.end()
		}
	}
}

func TestArguments(t *testing.T) {
	text, _ := write(t, exporttest.Of(exporttest.Trace(t, [][]tracing.Action{
		{exporttest.Compute(1500.5), exporttest.Send(tracing.Send, 1, 3, 10)},
		{exporttest.Recv(tracing.Recv, tracing.AnySource, tracing.AnyTag, -1)},
	})), perfetto.Options{})
	got := map[string]string{}
	for _, x := range byPhase(t, text)["X"] {
		got[x.Name] = fmt.Sprint(x.Args)
	}
	want := map[string]string{"compute": "map[flops:1500.5 line:1]", "send": "map[bytes:80 line:2 peer:1 tag:3]", "recv": "map[line:3]"}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNamesAndCounters(t *testing.T) {
	text, log := write(t, exporttest.TwoJobs(t), perfetto.Options{})
	events := byPhase(t, text)
	names := map[[2]int64]any{}
	for _, m := range events["M"] {
		if strings.HasSuffix(m.Name, "_name") {
			names[[2]int64{m.Pid, m.Tid}] = m.Args["name"]
		}
	}
	for i, a := range log.Actions {
		x := events["X"][i]
		job, rank := []string{`my "job"`, `my "job" (2)`}[a.Job], fmt.Sprintf("rank %d (%s)", a.Rank, log.Run.Jobs[a.Job].Hosts[a.Rank])
		if names[[2]int64{x.Pid, 0}] != job || names[[2]int64{x.Pid, x.Tid}] != rank {
			t.Fatalf("%+v is not on the track %q of %q: %v", x, rank, job, names)
		}
	}
	if len(events["C"]) != len(log.Loads) || len(log.Loads) == 0 {
		t.Fatalf("%d counter values for %d loads", len(events["C"]), len(log.Loads))
	}
	for i, load := range log.Loads {
		c := events["C"][i]
		if c.Name != log.Run.Link(load.Link).Name || c.Args["bytes/s"] != load.Load || c.start() != int64(math.Round(load.Time*1e9)) {
			t.Fatalf("%+v is drawn as %+v", load, c)
		}
	}
}

func TestGzip(t *testing.T) {
	s := exporttest.Of(exporttest.Ring(t, 1, 4, 200))
	plain, _ := write(t, s, perfetto.Options{})
	zipped, _ := write(t, s, perfetto.Options{Gzip: true})
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, plain) || len(zipped) > len(plain)/3 {
		t.Errorf("%d bytes are zipped to %d, and come back as %d: %v", len(plain), len(zipped), len(got), err)
	}
}

func TestFailures(t *testing.T) {
	if err := perfetto.New(exporttest.FullDisk{}, perfetto.Options{}).Close(); err != nil {
		t.Errorf("closing before Begin: %v", err)
	}
	for _, zipped := range []bool{false, true} {
		w := perfetto.New(exporttest.FullDisk{}, perfetto.Options{Gzip: zipped})
		if _, err := exporttest.Of(exporttest.Ring(t, 1, 4, 1)).Try(t, w); !errors.Is(err, exporttest.ErrFull) {
			t.Errorf("a full disk gives %v", err)
		}
	}
	var out bytes.Buffer
	if _, err := exporttest.Deadlock(t).Try(t, perfetto.New(&out, perfetto.Options{})); err == nil || len(byPhase(t, out.Bytes())["X"]) != 4 {
		t.Errorf("a deadlock gives %v, and %s", err, &out)
	}
	ages := exporttest.Of(exporttest.Trace(t, [][]tracing.Action{{exporttest.Compute(1e22)}}))
	if _, err := ages.Try(t, perfetto.New(io.Discard, perfetto.Options{})); err == nil || !strings.Contains(err.Error(), "clock stops") {
		t.Errorf("a run too long for the clock gives %v", err)
	}
}

func TestSameBytesOnAnyCores(t *testing.T) {
	exporttest.SameOnAnyCores(t, func(s exporttest.Scenario) string {
		text, _ := write(t, s, perfetto.Options{Gzip: true})
		return string(text)
	})
}

func TestServesOneReplay(t *testing.T) {
	exporttest.TwoJobs(t).ServesOneReplay(t, perfetto.New(io.Discard, perfetto.Options{}))
}

func TestStreams(t *testing.T) { exporttest.Streams(t, perfetto.New(io.Discard, perfetto.Options{})) }

func BenchmarkReplay(b *testing.B) {
	exporttest.Benchmark(b, func() exporttest.Exporter { return perfetto.New(io.Discard, perfetto.Options{}) })
}

func TestCaveats(t *testing.T) {
	trace := exporttest.WithCaveats(exporttest.Ring(t, 1, 2, 1))
	text, _ := write(t, exporttest.Of(trace), perfetto.Options{})
	var file struct{ Metadata tracing.Caveats }
	if err := json.Unmarshal(text, &file); err != nil || !file.Metadata.Partial || !slices.Equal(file.Metadata.Warnings, trace.Warnings()) {
		t.Errorf("the metadata are %+v (%v)", file.Metadata, err)
	}
	events := byPhase(t, text)
	if notes := events["i"]; len(notes) < 2 || notes[0].Name != "partial" || notes[0].Args["text"] != trace.Warnings()[0].Brief() {
		t.Errorf("the notes are %+v", notes)
	}
	if job := events["M"][1].Args["name"]; job != "trace.txt (PARTIAL: the recording lacks part of the run)" {
		t.Errorf("the job is named %q", job)
	}
}

func TestCountersOfAnIncastAreLinearAndNear(t *testing.T) {
	const senders = 300
	text, log := write(t, exporttest.Of(exporttest.Incast(t, senders)), perfetto.Options{})
	counters := byPhase(t, text)["C"]
	if len(counters) > 40*senders || len(log.Loads) < senders*senders/2 {
		t.Fatalf("%d values for %d changes", len(counters), len(log.Loads))
	}
	shown := map[string]float64{}
	for _, e := range log.Loads {
		link := log.Run.Link(e.Link).Name
		if len(counters) > 0 && counters[0].Name == link && counters[0].Args["bytes/s"] == e.Load && counters[0].start() == int64(math.Round(e.Time*1e9)) {
			shown[link], counters = e.Load, counters[1:]
		}
		if math.Abs(shown[link]-e.Load) > 0.2*e.Load {
			t.Fatalf("%+v is shown as %v", e, shown[link])
		}
	}
}

func TestArgumentsOfARecording(t *testing.T) {
	text, _ := write(t, exporttest.Of(exporttest.Recording(t)), perfetto.Options{})
	events := byPhase(t, text)
	if note := events["i"][0]; note.Name != "collectives" || note.Args["text"] != "openmpi" {
		t.Errorf("the note is %+v", note)
	}
	got := map[string]string{}
	for _, x := range slices.Backward(events["X"]) {
		if x.Tid == events["X"][0].Tid {
			delete(x.Args, "line")
			got[x.Name] = fmt.Sprint(x.Args)
		}
	}
	for name, want := range map[string]string{
		"probe": "peer:3 tag:1", "poll": "seconds:0.0001", "neighbor_alltoallv": "algorithm:linear bytes:72136 recv_bytes:72136", "allreduce": "bytes:12000 comm:1",
	} {
		if !strings.Contains(got[name], want) {
			t.Errorf("%s has %s, want %s", name, got[name], want)
		}
	}
}

func TestRegionsHoldTheirActions(t *testing.T) {
	text, _ := write(t, exporttest.Of(exporttest.Recording(t)), perfetto.Options{})
	events := byPhase(t, text)
	want := map[string]string{"init": "", "probe": `halo "x"/main/`, "allreduce": "main/", "finalize": ""}
	for _, x := range events["X"] {
		around := ""
		for _, region := range events["region"] {
			switch {
			case region.Tid != x.Tid || region.end() <= x.start() || x.end() <= region.start():
			case region.start() < x.start() && x.end() < region.end():
				around += region.Name + "/"
			default:
				t.Fatalf("%+v overlaps %+v", x, region)
			}
		}
		if path, ok := want[x.Name]; ok && around != path || x.Name == "enter" || x.Name == "leave" {
			t.Errorf("%+v is within %q", x, around)
		}
	}
}

func TestWindowsAndFiles(t *testing.T) {
	text, log := write(t, exporttest.Access(t), perfetto.Options{})
	events := byPhase(t, text)
	arguments := map[string]string{}
	for _, x := range events["X"] {
		delete(x.Args, "line")
		delete(x.Args, "comm")
		arguments[x.Name] = fmt.Sprint(x.Args)
	}
	for name, want := range map[string]string{
		"put": `map[bytes:1000 target:0 window:w"1]`, "win_lock": `map[target:0 window:w"1]`, "file_write_all": "map[bytes:3000 file:out.h5]",
	} {
		if arguments[name] != want {
			t.Errorf("%s has %s, want %s", name, arguments[name], want)
		}
	}

	within := func(e event, phases ...string) (n int) {
		for _, phase := range phases {
			for _, x := range events[phase] {
				if x.Tid == e.Tid && x.start() < e.start() && e.start() < x.end() {
					n++
				}
			}
		}
		return n
	}
	if len(events["s"]) != len(log.Messages) || len(events["service"]) == 0 {
		t.Fatalf("%d arrows for %d messages, and %d slices of a rank that has ended", len(events["s"]), len(log.Messages), len(events["service"]))
	}
	for i, start := range events["s"] {
		end, m := events["f"][i], log.Messages[start.ID-1]
		if within(start, "X", "service") != 1 || within(end, "X", "service") != 1 || !near(start.start(), m.Sent) || !near(end.start(), m.Received) {
			t.Errorf("%+v is drawn from %+v to %+v", m, start, end)
		}
		if m.OneSided != 0 && (within(end, "receipt") != 1 || end.Name != m.OneSided.String() || m.Role.IsData() != (end.Cat == "one-sided")) {
			t.Errorf("%+v ends in %+v", m, end)
		}
	}
}

func TestAThreadHasATrack(t *testing.T) {
	text, _ := write(t, exporttest.Threads(t), perfetto.Options{})
	events := byPhase(t, text)
	names := map[string]string{}
	for _, m := range events["M"] {
		if m.Name == "thread_name" {
			names[fmt.Sprint(m.Tid)] = fmt.Sprint(m.Args["name"])
		}
	}
	waits := 0
	for _, x := range events["X"] {
		if x.Name == "wait" && strings.HasPrefix(names[fmt.Sprint(x.Tid)], "rank 0, thread 1 (") {
			waits++
		}
	}
	if len(names) != 3 || waits != 1 {
		t.Errorf("the tracks are %v, and that of the thread has %d waits", names, waits)
	}
}
