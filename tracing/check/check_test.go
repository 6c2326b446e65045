package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// parse reads a trace whose lines are separated by bars or line ends.
func parse(t testing.TB, text string) *tracing.Trace {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.txt")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "|", "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	trace, findings, err := tit.Read(t.Context(), path, tit.Options{AsWritten: true})
	if err != nil || slices.ContainsFunc(findings, isError) {
		t.Fatalf("reading: %v %v", err, findings)
	}
	return trace
}

func isError(f tracing.Finding) bool { return f.Severity == tracing.Error }

// brief gives findings as "code@line" or "code@line*count".
func brief(findings []tracing.Finding) string {
	var words []string
	for _, f := range findings {
		word := fmt.Sprintf("%s@%d", f.Code, f.Line)
		if f.Count > 0 {
			word += fmt.Sprintf("*%d", f.Count)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// repairs lists the changed fields as "line:field=value", rank by rank.
func repairs(t testing.TB, before, after *tracing.Trace) string {
	t.Helper()
	var words []string
	for r := range tracing.Rank(before.Ranks()) {
		if before.Length(r) != after.Length(r) {
			t.Fatalf("rank %d has other actions", r)
		}
		c := before.Cursor(r)
		for i, b := range after.Actions(r) {
			c.Next()
			a, line := c.Action(), after.Position(r, i).Line
			for _, field := range []struct {
				name     string
				was, now any
			}{
				{"src", a.Src, b.Src}, {"dst", a.Dst, b.Dst}, {"root", a.Root, b.Root},
				{"tag", a.Tag, b.Tag}, {"recvtag", a.RecvTag, b.RecvTag}, {"spared", a.Spared, b.Spared}, {"unmet", a.Unmet, b.Unmet},
			} {
				if field.was != field.now {
					words = append(words, fmt.Sprintf("%d:%s=%v", line, field.name, field.now))
				}
			}
		}
	}
	return strings.Join(words, " ")
}

var oldRetrace = []tracing.Finding{{Code: "old-retrace", Severity: tracing.Warning}}

// mendAndCheck takes a trace as it is written the way that a replay's goes.
func mendAndCheck(t rapid.TB, trace *tracing.Trace, mend simgrid.Options, options check.Options, fromReader ...tracing.Finding) (*tracing.Trace, []tracing.Finding) {
	t.Helper()
	trace, repairs, err := simgrid.Mend(trace, mend, fromReader...)
	if err != nil {
		t.Fatal(err)
	}
	trace, findings := check.Trace(trace, options, slices.Concat(fromReader, repairs)...)
	return trace, append(repairs, findings...)
}

type example struct {
	name, trace       string
	options           check.Options
	mend              simgrid.Options
	fromReader        []tracing.Finding
	findings, repairs string
	// says is text that the findings must hold.
	says string
}

func runExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			trace := parse(t, e.trace)
			repaired, findings := mendAndCheck(t, trace, e.mend, e.options, e.fromReader...)
			if got := brief(findings); got != e.findings {
				t.Errorf("findings are %q, want %q", got, e.findings)
			}
			// Comparing with a second reading also shows that the input is left alone.
			if got := repairs(t, parse(t, e.trace), repaired); got != e.repairs {
				t.Errorf("repairs are %q, want %q", got, e.repairs)
			}
			if got := repairs(t, parse(t, e.trace), trace); got != "" {
				t.Errorf("the input was changed: %s", got)
			}
			if e.repairs == "" && repaired != trace {
				t.Error("a trace that needs no repair was copied")
			}
			var text string
			for _, f := range findings {
				text += f.Error()
				if f.Cause == "" || f.Remedy == "" {
					t.Errorf("%v lacks a cause or a remedy", f)
				}
			}
			if !strings.Contains(text, e.says) {
				t.Errorf("the findings do not say %q:\n%s", e.says, text)
			}
		})
	}
}

func TestRequests(t *testing.T) {
	const recv1, recv2, recv3 = "|1 recv 0 7 1 1", "|1 recv 0 7 1 1|1 recv 0 7 1 1", "|1 recv 0 7 1 1|1 recv 0 7 1 1|1 recv 0 7 1 1"
	runExamples(t, []example{
		{name: "wait", trace: "0 isend 1 7 1 1|0 wait 0 1 7" + recv1},
		{name: "spared by waitall", trace: "0 isend 1 7 1 1|0 waitall|0 wait 0 1 7" + recv1, repairs: "1:spared=true"},
		{name: "spared by waitAny", trace: "0 isend 1 7 1 1|0 isend 1 7 1 1|0 waitAny 2|0 wait 0 1 7" + recv2, repairs: "2:spared=true"},
		{name: "recent request first", trace: "0 isend 1 7 1 1|0 waitall|0 isend 1 7 1 1|0 wait 0 1 7" + recv2},
		{
			name:    "then the latest older ones",
			trace:   "0 isend 1 7 1 1|0 isend 1 7 1 1|0 waitall|0 isend 1 7 1 1|0 waitall|0 wait 0 1 7|0 wait 0 1 7" + recv3,
			repairs: "2:spared=true 4:spared=true",
		},
		{
			name:    "oldest recent request is named",
			trace:   "0 isend 1 7 1 1|0 isend 1 7 1 1|0 wait 0 1 7|0 waitall|0 wait 0 1 7" + recv2,
			repairs: "2:spared=true",
		},
		{name: "testall spares nothing", trace: "0 isend 1 7 1 1|0 testall|0 wait 0 1 7" + recv1},
		{name: "wait after test", trace: "0 isend 1 7 1 1|0 test 0 1 7|0 test 0 1 7|0 wait 0 1 7" + recv1},
		{name: "test alone", trace: "0 isend 1 7 1 1|0 test 0 1 7|0 isend 1 7 1 1|0 wait 0 1 7" + recv2},
		{name: "test of nothing", trace: "0 test 0 1 7|1 compute 1"},
		{name: "bare wait", trace: "0 Isend 1 8|0 Isend 1 9|0 waitAll|0 wait|1 recv 0 8|1 recv 0 9", repairs: "2:spared=true"},
		{name: "bare wait for nothing", trace: "0 Isend 1 8|0 wait|0 wait|1 recv 0 8", findings: "no-such-request@3"},
		{name: "collective", trace: "0 ibarrier|0 waitall|0 wait 9 9 -779|1 ibarrier|1 wait -333 -333 -779", repairs: "1:spared=true"},
		{name: "no collective", trace: "0 wait 0 0 -779", findings: "no-such-request@1"},
		{name: "wildcard", trace: "0 irecv -333 -444 1 1|0 wait -333 0 -444|1 send 0 3 1 1"},
		{name: "null peer", trace: "0 isend -666 1 1 1|0 wait 0 -666 1|0 irecv -666 1 1 1"},
		{
			name: "wrong tag", trace: "0 isend 1 7 1 1|0 wait 0 1 8" + recv1,
			findings: "no-such-request@2", says: "the latest (line 1) is from rank 0 to rank 1 with tag 7",
		},
		{name: "twice", trace: "0 isend 1 7 1 1|0 wait 0 1 7|0 wait 0 1 7" + recv1, findings: "no-such-request@3", says: "an earlier wait takes that of line 1"},
		{name: "never waited", trace: "0 isend 1 7 1 1|0 wait 0 1 7|0 isend 1 7 1 1" + recv2, findings: "never-waited@3", says: "Waitsome"},
		{name: "one waitAny for three", trace: "0 isend 1 7 1 1|0 isend 1 7 1 1|0 isend 1 7 1 1|0 waitAny 3" + recv3, findings: "never-waited@3*2"},
	})
}

func TestPersistentReceives(t *testing.T) {
	const senders = "|1 send 0 3 1 0|2 send 0 3 1 0"
	runExamples(t, []example{
		{name: "named by waits", trace: "0 Start 0 3 8 0|0 Start 0 3 8 0|0 wait 2 0 3|0 wait 1 0 3" + senders, repairs: "1:src=2 2:src=1"},
		{name: "beside an irecv", trace: "0 Start 0 3 8 0|0 irecv 2 3 1 0|0 wait 2 0 3|0 wait 1 0 3" + senders, repairs: "1:src=1"},
		{name: "spared", trace: "0 Start 0 3 8 0|0 Start 0 3 8 0|0 waitall|0 wait 1 0 3" + senders, repairs: "2:src=1 2:spared=true"},
		{name: "polled", trace: "0 Start 0 3 8 0|0 Start 0 3 8 0|0 test 2 0 3|0 test 2 0 3|0 wait 1 0 3" + senders, repairs: "1:src=2 2:src=1"},
		{
			name: "polled in rounds", trace: "0 Start 0 3 8 0|0 test 1 0 3|0 Start 0 3 8 0|0 test 1 0 3|1 send 0 3 1 0|1 send 0 3 1 0",
			repairs: "1:src=1 3:src=1",
		},
		{
			name: "started between polls", trace: "0 Start 0 3 8 0|0 test 2 0 3|0 Start 0 3 8 0|0 test 2 0 3|0 wait 1 0 3" + senders,
			repairs: "1:src=2 3:src=1",
		},
	})
}

func TestPIDs(t *testing.T) {
	const (
		waits     = "0 isend 1 5 1 1|0 wait 1 2 5|1 irecv 0 5 1 1|1 wait 1 2 5"
		roots     = "0 bcast 1 1|1 bcast 1 1"
		sendRecvs = "0 sendRecv 1 2 1 2 1 1|1 sendRecv 1 1 1 1 1 1"
	)
	forbid, force := simgrid.Options{PIDs: simgrid.ForbidPIDs}, simgrid.Options{PIDs: simgrid.ForcePIDs}
	runExamples(t, []example{
		{name: "wait", trace: waits, findings: "pid-in-wait@2*2", repairs: "2:src=0 2:dst=1 4:src=0 4:dst=1", says: "pid"},
		{name: "test", trace: "0 isend 1 5 1 1|0 test 1 2 5|1 recv 0 5 1 1", findings: "pid-in-wait@2", repairs: "2:src=0 2:dst=1"},
		{name: "wait from any source", trace: "0 irecv -333 5 1 1|0 wait -333 1 5|1 send 0 5 1 1", findings: "pid-in-wait@2", repairs: "2:dst=0"},
		{name: "one wait is a slip", trace: "0 isend 1 5 1 1|0 wait 1 2 5|1 irecv 0 5 1 1|1 wait 0 1 5", findings: "no-such-request@2"},
		{name: "wait forbidden", trace: waits, mend: forbid, findings: "no-such-request@2 no-such-request@4"},
		{name: "root beyond the ranks", trace: "0 bcast 1 1|0 reduce 1 0 2|0 gather 1 1 1 1 1|1 bcast 1 1|1 reduce 1 0 2|1 gather 1 1 1 1 1",
			findings: "pid-in-root@2*4", repairs: "1:root=0 2:root=1 4:root=0 5:root=1"},
		{name: "root of 1", trace: roots},
		{name: "root in an old re-trace", trace: roots, fromReader: oldRetrace, findings: "pid-in-root@1*2", repairs: "1:root=0 2:root=0"},
		{name: "root forced", trace: roots, mend: force, findings: "pid-in-root@1*2", repairs: "1:root=0 2:root=0", says: "as asked"},
		{name: "other field forced", trace: roots, mend: simgrid.Options{PIDs: simgrid.ForcePIDs, PIDFields: simgrid.WaitPIDs}},
		{name: "root of 0 forced", trace: "0 bcast 1 0|1 bcast 1 0", mend: force, findings: "not-a-pid@1*2"},
		{name: "roots of 0 and 2", trace: "0 bcast 1 0|0 bcast 1 2|1 bcast 1 0|1 bcast 1 2", findings: "root-out-of-range@2*2"},
		{name: "one root is a slip", trace: "0 bcast 1 1|1 bcast 1 2", findings: "root-out-of-range@2"},
		{name: "sendRecv beyond the ranks", trace: sendRecvs, findings: "pid-in-sendrecv@1*2", repairs: "1:src=1 1:dst=1 2:src=0 2:dst=0"},
		{name: "sendRecv that pairs up", trace: sendRecvs + "|2 compute 1", findings: "pid-in-sendrecv@1*2", repairs: "1:src=1 1:dst=1 2:src=0 2:dst=0"},
		{
			name: "sendRecv beside a lost message", trace: sendRecvs + "|2 send 0 9 1 1",
			findings: "pid-in-sendrecv@1*2 unmatched-send@3", repairs: "1:src=1 1:dst=1 2:src=0 2:dst=0",
		},
		{name: "sendRecv that lost its peer", trace: "0 sendRecv 1 1 1 1 1 1|1 compute 1", findings: "unmatched-receive@1 unmatched-send@1"},
		{name: "sendRecv without rank 0", trace: "0 compute 1|1 sendRecv 1 2 1 2 1 1|2 sendRecv 1 1 1 1 1 1"},
		{
			name: "one sendRecv is a slip", trace: "0 compute 1|1 sendRecv 1 3 1 2 1 1|2 sendRecv 1 1 1 1 1 1",
			findings: "peer-out-of-range@2 unmatched-receive@3",
		},
		{name: "sendRecv forbidden", trace: sendRecvs, mend: forbid, findings: "peer-out-of-range@1", says: "--pids"},
	})
}

func TestMessages(t *testing.T) {
	runExamples(t, []example{
		{name: "other tag", trace: "0 send 1 1 9 1|1 recv 0 2 9 1", findings: "unmatched-send@1 unmatched-receive@2", says: "rank 0 sends it tag 1"},
		{name: "other source", trace: "0 send 1 1 9 1|1 recv 2 1 9 1|2 compute 1", findings: "unmatched-send@1 unmatched-receive@2", says: "expects tag 1 from rank 2"},
		{name: "swapped destinations", trace: "0 send 2 1 9 1|1 send 3 1 9 1|2 recv 1 1 9 1|3 recv 0 1 9 1", findings: "unmatched-send@1*2 unmatched-receive@3 unmatched-receive@4"},
		{name: "lost sendRecv", trace: "0 compute 1|1 sendRecv 1 -666 1 0 1 1", findings: "unmatched-receive@2", says: "MPI_PROC_NULL"},
		{name: "out of range", trace: "0 send 9 1 1 1|0 recv 8 1 1 1|0 send 9 2 1 1", findings: "peer-out-of-range@1*2 peer-out-of-range@2"},
		{name: "wildcard before exact", trace: "0 recv -555 1 9 1|0 recv 1 1 9 1|1 send 0 1 9 1|2 send 0 1 9 1"},
		{name: "rival wildcards", trace: "0 recv -555 1 9 1|0 recv 1 -444 9 1|1 send 0 1 9 1|1 send 0 2 9 1"},
		{name: "wildcard too many", trace: "0 recv -555 -444 9 1|0 recv -555 -444 9 1|1 send 0 1 9 1", findings: "unmatched-receive@2", says: "-666"},
		{name: "wildcard of another tag", trace: "0 recv -555 2 9 1|1 send 0 1 9 1", findings: "unmatched-receive@1 unmatched-send@2"},
		{name: "too large", trace: "0 send 1 1 2 0|1 recv 0 1 3 1", findings: "message-too-large@2", says: "room for 12 bytes, but rank 0 sends 16"},
		{name: "sizes out of order", trace: "0 send 1 1 5 1|0 send 1 1 9 1|1 recv 0 1 9 1|1 recv 0 1 5 1", findings: "message-too-large@4"},
		{name: "sizes in order", trace: "0 send 1 1 5 1|0 send 1 1 9 1|1 recv 0 1 5 1|1 recv 0 1 9 1"},
		{name: "size left to a wildcard", trace: "0 send 1 1 9 1|0 send 1 1 5 1|1 recv -555 1 9 1|1 recv 0 1 5 1"},
		{name: "too large for a wildcard", trace: "0 send 1 1 9 1|1 recv -555 -444 5 1", findings: "message-too-large@2"},
		{name: "unknown size", trace: "0 send 1 1 9 1|1 recv 0 1 -1 1"},
		{name: "derived", trace: "0 send 1 1 9 1|1 recv 0 1 1 -1", findings: "derived-datatype@2"},
		{name: "null datatype off the root", trace: "0 gather 5 5 0 0 0|1 gather 5 5 0 0 -1"},
	})
}

func TestSendRecvTags(t *testing.T) {
	const half0, half1 = "0 sendRecv 1 1 1 1 1 1|", "1 sendRecv 1 0 1 0 1 1|"
	runExamples(t, []example{
		{name: "none needed", trace: half0 + half1},
		{name: "both halves", trace: half0 + "1 recv 0 5 1 1|1 send 0 6 1 1", findings: "sendrecv-tags@1*2", repairs: "1:tag=5 1:recvtag=6"},
		{
			name: "only the first", trace: half0 + half0 + "1 recv 0 5 1 1|1 send 0 0 1 1|" + half1,
			findings: "sendrecv-tags@1", repairs: "1:tag=5",
		},
		{
			name: "on both sides", trace: half0 + "0 recv 1 3 1 1|0 send 1 4 1 1|1 recv 0 5 1 1|1 send 0 6 1 1|" + half1,
			findings: "sendrecv-tags@1*4", repairs: "1:tag=5 1:recvtag=6 6:tag=3 6:recvtag=4",
		},
		{
			name:     "in the order of the unmatched lines",
			trace:    "0 send 1 7 1 1|0 sendRecv 1 1 1 -666 1 1|0 sendRecv 1 1 1 -666 1 1|1 irecv 0 5 1 1|1 irecv 0 6 1 1|1 irecv 0 7 1 1|1 waitall",
			findings: "sendrecv-tags@2*2", repairs: "2:tag=5 3:tag=6",
		},
		{name: "for any source", trace: "0 sendRecv 1 1 1 -666 1 1|1 recv -555 5 1 1", findings: "sendrecv-tags@1", repairs: "1:tag=5"},
		{name: "from any source", trace: "0 sendRecv 1 -666 1 -555 1 1|1 send 0 5 1 1", findings: "sendrecv-tags@1", repairs: "1:recvtag=5"},
		{
			name: "no balance", trace: "0 sendRecv 1 1 1 -666 1 1|1 recv 0 5 1 1|1 recv 0 5 1 1",
			findings: "unmatched-send@1 unmatched-receive@2*2",
		},
		{
			name: "not in an exact trace", trace: "0 sendRecv 1 1 1 -666 1 1|1 recv 0 5 1 1|1 comm c 1",
			findings: "unmatched-send@1 unmatched-receive@2",
		},
	})
}

func TestCollectives(t *testing.T) {
	runExamples(t, []example{
		{name: "kind", trace: "0 barrier|0 bcast 1|1 barrier|1 barrier", findings: "collective-mismatch@4", says: "t.txt:2); the program probably uses sub-communicators"},
		{name: "root", trace: "0 bcast 1 0|1 bcast 1 1", findings: "collective-mismatch@2"},
		{name: "order", trace: "0 bcast 1|0 barrier|1 barrier|1 bcast 1", findings: "collective-mismatch@3"},
		{name: "the odd one out is blamed", trace: "0 bcast 1|1 barrier|2 barrier|3 barrier", findings: "collective-mismatch@1"},
		{name: "blocking and not", trace: "0 barrier|1 ibarrier|1 waitall", findings: "collective-mismatch@2"},
		{name: "number", trace: "0 barrier|0 barrier|1 barrier", findings: "collective-missing@2", says: "communicator"},
		{name: "none at all", trace: "0 compute 1|1 barrier", findings: "collective-missing@2"},
		{name: "size", trace: "0 allreduce 2 0 0|1 allreduce 3 0 0", findings: "collective-size@2"},
		{name: "same bytes", trace: "0 bcast 2 0 0|1 bcast 16 0 6"},
		{name: "root in place", trace: "0 gather 0 5 0 1 1|1 gather 5 5 0 1 1|2 gather 5 5 0 1 1"},
	})
}

func TestIncompleteRanksCauseNoCascade(t *testing.T) {
	const trace = "0 send 1 1 1 1|0 barrier|0 send 2 4 1 1|1 wait 0 1 1|1 send 7 1 1 1|2 barrier|"
	for lost, want := range map[string]string{
		"1 irecv 0":           "peer-out-of-range@5 unmatched-send@3",
		"1 irecv 0|1 irecv 0": "peer-out-of-range@5 unmatched-send@3",
		"1 irecv 0|2 irecv 0": "peer-out-of-range@5",
		"irecv 0":             "peer-out-of-range@5",
		"1 compute":           "no-such-request@4 peer-out-of-range@5 collective-missing@6 unmatched-send@1 unmatched-send@3",
	} {
		path := filepath.Join(t.TempDir(), "trace.txt")
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(trace+lost+"|", "|", "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		read, fromReader, err := tit.Read(t.Context(), path, tit.Options{})
		if err != nil || len(fromReader) != 1 {
			t.Fatal(err, fromReader)
		}
		if _, findings := check.Trace(read, check.Options{}, fromReader...); brief(findings) != want {
			t.Errorf("with %q lost, findings are %q, want %q", lost, brief(findings), want)
		}
	}
}

func TestFindingsAreBounded(t *testing.T) {
	var text strings.Builder
	for tag := range 1000 {
		fmt.Fprintf(&text, "0 send 0 %d 1 1\n", tag)
	}
	_, findings := check.Trace(parse(t, text.String()), check.Options{})
	if last := findings[len(findings)-1]; len(findings) != 11 || last.Line != 11 || last.Count != 990 {
		t.Errorf("findings are %s", brief(findings))
	}
}
