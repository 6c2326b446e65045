package parquet_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

type event struct {
	Job    string  `parquet:"job"`
	Rank   int32   `parquet:"rank"`
	PID    int32   `parquet:"pid"`
	Host   string  `parquet:"host"`
	Action string  `parquet:"action"`
	Start  float64 `parquet:"start"`
	End    float64 `parquet:"end"`
	Bytes  int64   `parquet:"bytes,optional"`
	Line   int     `parquet:"line,optional"`
	Step   int     `parquet:"step,optional"`
}

type message struct {
	ID         int64    `parquet:"id"`
	Job        string   `parquet:"job"`
	Src        int32    `parquet:"src"`
	Dst        int32    `parquet:"dst"`
	Tag        *int32   `parquet:"tag"`
	Bytes      int64    `parquet:"bytes"`
	Collective string   `parquet:"collective,optional"`
	Sent       float64  `parquet:"sent"`
	Received   *float64 `parquet:"received"`
}

var twoJobs = []string{`my "job"`, `my "job" (2)`}

func write(t *testing.T, s exporttest.Scenario) (dir string, log *exporttest.Log) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "tables")
	return dir, s.Export(t, parquet.New(dir, parquet.Options{}))
}

// explain writes all five tables.
func explain(t *testing.T, s exporttest.Scenario) (dir string, report *analysis.Report) {
	t.Helper()
	dir = t.TempDir()
	analyzer := analysis.New(analysis.Options{})
	w := parquet.New(dir, parquet.Options{Analyzer: analyzer})
	s.Export(t, w, analyzer)
	report = analyzer.Report(0)
	if err := w.WriteReport(report); err != nil {
		t.Fatal(err)
	}
	return dir, report
}

func read[Row any](t *testing.T, dir, table string) []Row {
	t.Helper()
	rows, err := parquetgo.ReadFile[Row](filepath.Join(dir, table+".parquet"))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestEventsAndRanksAreWhatHappened(t *testing.T) {
	dir, log := write(t, exporttest.TwoJobs(t))
	events := read[event](t, dir, "events")
	if len(events) != len(log.Actions) {
		t.Fatalf("%d rows for %d actions", len(events), len(log.Actions))
	}
	for i, a := range log.Actions {
		job := log.Run.Jobs[a.Job]
		want := event{twoJobs[a.Job], int32(a.Rank), int32(a.PID), job.Hosts[a.Rank], a.Kind.String(), a.Entered, a.Time,
			events[i].Bytes, job.Trace.Position(a.Rank, a.Index).Line, a.Index}
		if events[i] != want {
			t.Fatalf("got %+v, want %+v", events[i], want)
		}
	}
	ranks := read[event](t, dir, "ranks")
	for id, job := range log.Result.Jobs {
		for rank, r := range job.Ranks {
			want := event{Job: twoJobs[id], Rank: int32(rank), PID: int32(r.PID), Host: log.Result.Platform.HostName(r.Host), Start: job.Start, End: r.End}
			if ranks[0] != want {
				t.Fatalf("got %+v, want %+v", ranks[0], want)
			}
			ranks = ranks[1:]
		}
	}
	if len(ranks) > 0 {
		t.Errorf("too many ranks: %+v", ranks)
	}
}

func TestSendsAndReceivesPairUp(t *testing.T) {
	dir, log := write(t, exporttest.TwoJobs(t))
	seen, unreceived := map[int64]bool{}, 0
	for _, got := range read[message](t, dir, "messages") {
		m := log.Messages[got.ID-1]
		ok := !seen[got.ID] && got.Job == twoJobs[m.Src.Job] && got.Src == int32(m.Src.Rank) && got.Dst == int32(m.Dst.Rank) &&
			got.Bytes == m.Bytes && got.Sent == m.Sent
		if m.Collective == 0 {
			ok = ok && got.Collective == "" && *got.Tag == int32(m.Tag)
		} else {
			ok = ok && got.Collective == m.Collective.String() && got.Tag == nil
		}
		if got.Received == nil {
			unreceived++
			ok = ok && m.Tag == 99
		} else {
			ok = ok && *got.Received == m.Received && m.Received >= m.Sent
		}
		if seen[got.ID] = true; !ok {
			t.Fatalf("%+v is written as %+v", m, got)
		}
	}
	if len(seen) != len(log.Messages) || unreceived != 2 {
		t.Errorf("%d rows for %d messages, of which %d are not received", len(seen), len(log.Messages), unreceived)
	}
}

func TestBytesAreThoseOfTheTrace(t *testing.T) {
	trace := exporttest.Ring(t, 5, 6, 400)
	dir, log := write(t, exporttest.Of(trace))
	var inTrace, inEvents, inMessages, inAllMessages int64
	for rank := range tracing.Rank(trace.Ranks()) {
		for _, a := range trace.Actions(rank) {
			if a.Kind == tracing.Send {
				inTrace += 8 * a.SendCount
			}
		}
	}
	for _, e := range read[event](t, dir, "events") {
		if e.Action == "send" {
			inEvents += e.Bytes
		}
	}
	for _, m := range read[message](t, dir, "messages") {
		if inAllMessages += m.Bytes; m.Collective == "" {
			inMessages += m.Bytes
		}
	}
	if inTrace == 0 || inEvents != inTrace || inMessages != inTrace || inAllMessages != log.Result.Jobs[0].Bytes {
		t.Errorf("the trace sends %d bytes, events %d and messages %d; with collectives %d, not %d",
			inTrace, inEvents, inMessages, inAllMessages, log.Result.Jobs[0].Bytes)
	}
}

func TestAnalysis(t *testing.T) {
	dir, report := explain(t, exporttest.TwoJobs(t))
	type explained struct {
		Start            float64 `parquet:"start"`
		End              float64 `parquet:"end"`
		Compute          float64 `parquet:"compute"`
		LateSender       float64 `parquet:"late_sender"`
		LateReceiver     float64 `parquet:"late_receiver"`
		WaitInCollective float64 `parquet:"wait_in_collective"`
		Transfer         float64 `parquet:"transfer"`
		Contention       float64 `parquet:"contention"`
		Culprit          *int32  `parquet:"culprit_rank"`
		Link             *string `parquet:"culprit_link"`
	}
	tolerance, lateSender, links := 1e-9*report.SimulatedTime, 0.0, 0
	for _, e := range read[explained](t, dir, "events") {
		waits := e.LateSender + e.LateReceiver + e.WaitInCollective
		if math.Abs(e.Compute+waits+e.Transfer+e.Contention-(e.End-e.Start)) > tolerance || (waits > 0) != (e.Culprit != nil) || e.Link != nil && e.Contention == 0 {
			t.Fatalf("the classes and culprits do not fit the action: %+v", e)
		}
		if lateSender += e.LateSender; e.Link != nil {
			links++
		}
	}
	if math.Abs(lateSender-report.Times.LateSender) > tolerance || lateSender == 0 || links == 0 {
		t.Errorf("late senders cost %v s, not %v; %d actions blame a link", lateSender, report.Times.LateSender, links)
	}
	end := 0.0
	for _, segment := range read[event](t, dir, "critical_path") {
		if math.Abs(segment.Start-end) > tolerance || segment.Job != twoJobs[report.CriticalPath.Job] {
			t.Fatalf("%+v follows a segment that ends at %v", segment, end)
		}
		end = segment.End
	}
	if end != report.SimulatedTime {
		t.Errorf("the critical path ends at %v, and the run at %v", end, report.SimulatedTime)
	}
	type link struct {
		Name       string  `parquet:"link"`
		Bytes      int64   `parquet:"bytes"`
		Busy       float64 `parquet:"busy"`
		Contention float64 `parquet:"contention"`
	}
	rows := read[link](t, dir, "links")
	if len(rows) != len(report.Links) || len(rows) < 4 {
		t.Fatalf("%d rows for %d links", len(rows), len(report.Links))
	}
	for i, l := range report.Links {
		if rows[i] != (link{l.Name, l.Bytes, l.Busy, l.Contention}) {
			t.Errorf("%+v is written as %+v", l, rows[i])
		}
	}
}

func TestFailures(t *testing.T) {
	dir, s := t.TempDir(), exporttest.Of(exporttest.Ring(t, 1, 2, 1))
	if w := parquet.New(dir, parquet.Options{}); w.Close() != nil || w.WriteReport(new(analysis.Report)) == nil {
		t.Error("before Begin, Close must succeed and WriteReport fail")
	}
	_, err := s.Try(t, parquet.New(dir, parquet.Options{Analyzer: analysis.New(analysis.Options{})}))
	if err == nil || !strings.Contains(err.Error(), "list it among") {
		t.Errorf("an analyzer that is no tracer gives %v", err)
	}
	if _, err := s.Try(t, parquet.New(filepath.Join(dir, "events.parquet"), parquet.Options{})); err == nil {
		t.Error("a file serves as the folder")
	}
	if _, err := exporttest.Deadlock(t).Try(t, parquet.New(dir, parquet.Options{})); err == nil {
		t.Fatal("no deadlock")
	}
	type rank struct {
		End *float64 `parquet:"end"`
	}
	if ranks := read[rank](t, dir, "ranks"); ranks[0].End == nil || ranks[1].End != nil {
		t.Errorf("only rank 0 ends before the deadlock, but the ends are %v", ranks)
	}
}

func TestSameBytesOnAnyCores(t *testing.T) {
	exporttest.SameOnAnyCores(t, func(s exporttest.Scenario) (all string) {
		dir, _ := explain(t, s)
		for _, table := range []string{"events", "messages", "ranks", "links", "critical_path"} {
			content, err := os.ReadFile(filepath.Join(dir, table+".parquet"))
			if err != nil {
				t.Fatal(err)
			}
			all += string(content)
		}
		return all
	})
}

func TestServesOneReplay(t *testing.T) {
	exporttest.TwoJobs(t).ServesOneReplay(t, parquet.New(t.TempDir(), parquet.Options{}))
}

func TestStreams(t *testing.T) { exporttest.Streams(t, parquet.New(t.TempDir(), parquet.Options{})) }

func BenchmarkReplay(b *testing.B) {
	dir := b.TempDir()
	exporttest.Benchmark(b, func() exporttest.Exporter { return parquet.New(dir, parquet.Options{}) })
}

func TestFolderHoldsOneRun(t *testing.T) {
	s := exporttest.TwoJobs(t)
	dir, _ := explain(t, s)
	own := filepath.Join(dir, "links.parquet")
	if err := parquetgo.WriteFile(own, []message{{ID: 7}}); err != nil {
		t.Fatal(err)
	}
	s.Export(t, parquet.New(dir, parquet.Options{}))
	if _, err := os.Stat(filepath.Join(dir, "critical_path.parquet")); err == nil {
		t.Error("a table of the earlier run is left")
	}
	if rows := read[message](t, dir, "links"); len(rows) != 1 {
		t.Errorf("the user's own table holds %v", rows)
	}
}

func TestAnalyzerMayComeAfterTheWriter(t *testing.T) {
	s := exporttest.Of(exporttest.Ring(t, 4, 3, 1))
	first, _ := explain(t, s)
	second, analyzer := t.TempDir(), analysis.New(analysis.Options{})
	w := parquet.New(second, parquet.Options{Analyzer: analyzer})
	s.Options.Tracers = []tracing.Tracer{w, analyzer}
	if _, err := replay.RunJobs(t.Context(), s.Jobs, s.Options); err != nil || w.Close() != nil {
		t.Fatal(err, w.Close())
	}
	want, _ := os.ReadFile(filepath.Join(first, "events.parquet"))
	if got, err := os.ReadFile(filepath.Join(second, "events.parquet")); err != nil || !slices.Equal(got, want) {
		t.Errorf("the events differ: %v", err)
	}
}

func TestWindowsAndFiles(t *testing.T) {
	dir, _ := write(t, exporttest.Access(t))
	spell := func(value *int64) string {
		if value == nil {
			return "null"
		}
		return fmt.Sprint(*value)
	}
	type call struct {
		Action    string `parquet:"action"`
		Peer      *int64 `parquet:"peer"`
		Bytes     *int64 `parquet:"bytes"`
		RecvBytes *int64 `parquet:"recv_bytes"`
		Comm      *int64 `parquet:"comm"`
	}
	calls := map[string]string{}
	for _, c := range read[call](t, dir, "events") {
		calls[c.Action] = strings.Join([]string{spell(c.Peer), spell(c.Bytes), spell(c.RecvBytes), spell(c.Comm)}, " ")
	}
	for action, want := range map[string]string{
		"put": "0 1000 null 1", "get": "0 2000 null 1", "fetch_and_op": "0 8 4 1", "win_lock": "0 null null 1", "win_create": "null null null 1",
		"file_write_all": "null 3000 null 2", "file_read": "null 500 null 2", "file_open": "null null null 2",
	} {
		if calls[action] != want {
			t.Errorf("%s has the peer, sizes and communicator %s, want %s", action, calls[action], want)
		}
	}

	type transfer struct {
		OneSided   *string `parquet:"one_sided"`
		Role       *string `parquet:"role"`
		Collective *string `parquet:"collective"`
		Tag        *int64  `parquet:"tag"`
		Dst        int32   `parquet:"dst"`
		Bytes      int64   `parquet:"bytes"`
		SendStep   *int64  `parquet:"send_step"`
		RecvStep   *int64  `parquet:"recv_step"`
	}
	var data []string
	for _, m := range read[transfer](t, dir, "messages") {
		if m.Tag != nil || (m.OneSided == nil) == (m.Collective == nil) || (m.OneSided == nil) != (m.Role == nil) {
			t.Fatalf("%+v is not either of a window or of a collective", m)
		}
		if m.OneSided != nil && m.Bytes > 0 {
			data = append(data, fmt.Sprintln(*m.OneSided, *m.Role, m.Dst, m.Bytes, spell(m.SendStep), spell(m.RecvStep)))
		}
	}
	slices.Sort(data)
	const want = "fetch_and_op fetched_data 1 4 null 8\nfetch_and_op put_data 0 8 8 null\nget fetched_data 1 2000 null 11\nput put_data 0 1000 7 null\n"
	if got := strings.Join(data, ""); got != want {
		t.Errorf("the data are\n%swant\n%s", got, want)
	}
}

func TestAnEventHasItsThread(t *testing.T) {
	dir, _ := write(t, exporttest.Threads(t))
	type row struct {
		Action string `parquet:"action"`
		Thread int32  `parquet:"thread"`
	}
	var actions []string
	for _, r := range read[row](t, dir, "events") {
		if r.Thread == 1 {
			actions = append(actions, r.Action)
		}
	}
	if want := []string{"thread", "wait", "compute"}; !slices.Equal(actions, want) {
		t.Errorf("thread 1 has %q, want %q", actions, want)
	}
	type rank struct {
		End float64 `parquet:"end"`
	}
	if ranks := read[rank](t, dir, "ranks"); len(ranks) != 2 || ranks[0].End < 3 {
		t.Errorf("the ranks are %v", ranks)
	}
}
