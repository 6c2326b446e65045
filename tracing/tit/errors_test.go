package tit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

func gzipped(text string) string { return string(tracegen.Compress("gzip", []byte(text))) }

// Each line is the third of its trace.
var badLines = []struct{ line, code, says string }{
	{"0 sned 1 0 8 0", "unknown-action", `did you mean "send"`},
	{"0", "unknown-action", "ends after its rank"},
	{"0 compute,5", "unknown-action", "blanks or tabs"},
	{"0 compute\u00a05", "unknown-action", "invisible"},
	{"0 Startall", "unsupported-action", "which requests"},
	{"0 Win_fence", "unsupported-action", "one-sided"},
	{"0 IO - read 5", "unsupported-action", "MPI-IO"},
	{"0 compute", "field-count", "RANK compute FLOPS"},
	{"0 compute 5 # five", "field-count", "line of its own"},
	{"0 gatherv 1 1", "field-count", "with 2 ranks"},
	{"0 reducescatter 1 2 3 4 5", "field-count", "with 2 ranks"},
	{"0 compute nan", "not-a-number", `"nan"`},
	{"0 sleep inf", "not-a-number", "finite"},
	{"0 compute 1e999", "not-a-number", "finite"},
	{"0 compute 0x10", "not-a-number", "such as"},
	{"0 compute 1,5", "not-a-number", "decimal comma"},
	{"0 send 1 0 8 MPI_INT", "not-a-number", "1 is INT"},
	{"0 recv MPI_ANY_SOURCE 0 8 1", "not-a-number", "-555 or -333 for any source"},
	{"0 recv 1 MPI_ANY_TAG 8 1", "not-a-number", "-444 for any tag"},
	{"0 compute -1", "negative-value", "flops"},
	{"0 send 1 0 -1 0", "negative-value", "count"},
	{"0 send -555 0 1 0", "bad-value", "destination"},
	{"0 recv -1 0 1 0", "bad-value", "source"},
	{"0 send 0.5 0 1 0", "bad-value", "destination"},
	{"0 send 1 -444 1 0", "bad-value", "tag"},
	{"0 send 1 2147483648 1 0", "bad-value", "2147483647"},
	{"0 bcast 1 -1", "bad-value", "root"},
	{"0 bcast 1 0 60", "bad-value", "datatype"},
	{"0 send 1 0 1e300 0", "too-large", "2^50"},
	{"0 send 1 0 18446744073709551615 0", "too-large", "2^50"},
	{"0 bcast 1e15 0 0", "too-large", "2^50"},
	{"0 allgatherv 1 1e15 1e15", "too-large", "2^50"},
	{"compute 5", "no-rank", "RANK ACTION"},
	{"-1 init", "no-rank", "from 0"},
	{"0;compute;5", "no-rank", "blanks or tabs"},
	{"16777216 init", "too-many-ranks", "16777216"},
	{"99999999999999999999 init", "too-many-ranks", "16777216"},
	{"4 finalize", "rank-gap", "ranks 2 to 3"},
}

func TestABadLineIsQuotedWithItsPlaceAndCause(t *testing.T) {
	for _, c := range badLines {
		_, findings := readText(t, "0 init\r\n\r\n"+c.line+"\n1 init\n0 finalize\n1 finalize\n", tit.Options{})
		if brief(findings) != c.code+"@t:3" {
			t.Errorf("%s: got %v, want %s", c.line, findings, c.code)
		} else if f := findings[0]; f.Severity != tracing.Error || f.Text != c.line || !strings.Contains(f.Cause+f.Remedy, c.says) {
			t.Errorf("%s: got the %s %v, want it to say %q", c.line, f.Severity, f, c.says)
		}
	}
}

func TestFindingsAreFoldedAndTheRestIsKept(t *testing.T) {
	// The faults lie in several chunks.
	filler := strings.Repeat("0 barrier\r\n", 30000)
	trace, findings := readText(t, filler+"0 x\n"+filler+"0 compute -1\n0 x\n", tit.Options{})
	if want := "unknown-action@t:30001*2 negative-value@t:60002"; brief(findings) != want || trace.Len() != 60000 {
		t.Errorf("got %s and %d actions, want %s", brief(findings), trace.Len(), want)
	}
	var distinct strings.Builder
	for i := range 100 {
		fmt.Fprintf(&distinct, "0 x%d\n", i)
	}
	if _, findings = readText(t, distinct.String(), tit.Options{}); len(findings) != 11 || findings[9].Count != 0 ||
		findings[10].Count != 90 || !strings.Contains(findings[10].Cause, "all further") {
		t.Errorf("got %s", brief(findings))
	}
}

func TestLimitsAreRefusedInLittleMemory(t *testing.T) {
	const mebibyte = 1 << 20
	// Members of a gzip file follow each other, so this one is a line of 4 GiB.
	endless := strings.Repeat(gzipped(strings.Repeat("7", mebibyte)), 4096)
	var missing bytes.Buffer
	for i := range 300_000 {
		fmt.Fprintf(&missing, "file-%d\n", i)
	}
	for _, c := range []struct {
		name, text, want string
		mebibytes        uint64
	}{
		{"line", "0 init\n0 compute " + strings.Repeat("7", 33*mebibyte), "line-too-long@t:2", 96},
		{"gzipped line", gzipped("0 init\n0 compute ") + endless, "line-too-long@t:2", 96},
		{"gzipped first line", endless, "line-too-long@t:1", 96},
		{"highest rank", "0 init\n16777215 alltoallv 1 1 1 1\n", "rank-gap@t:2", 8},
		{"gzipped rank", gzipped("0 init\n4000000000 init\n"), "too-many-ranks@t:2", 8},
		{"count", "0 reducescatter 1e15 0 0\n", "too-large@t:1", 8},
		{"path", strings.Repeat("a", 4097), "bad-index-entry@t:1", 8},
		{"gzipped list of something else", gzipped(missing.String()), "missing-file@t:1", 16},
	} {
		t.Run(c.name, func(t *testing.T) {
			enter(t, files{"t": c.text})
			// Each core has buffers of its own.
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, findings := read(t, "t", tit.Options{})
			runtime.ReadMemStats(&after)
			if used := (after.TotalAlloc - before.TotalAlloc) / mebibyte; !strings.HasPrefix(brief(findings), c.want) || used > c.mebibytes {
				t.Errorf("got %s in %d MiB, want %s in %d", brief(findings), used, c.want, c.mebibytes)
			}
		})
	}
}

func TestErrorsThatAreNoFindings(t *testing.T) {
	enter(t, files{"t": "0 init\n"})
	if _, _, err := tit.Read(t.Context(), "none", tit.Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("for a missing file, got %v", err)
	}
	if _, _, err := tit.Read(t.Context(), ".", tit.Options{}); err == nil {
		t.Error("a folder was read")
	}
	for _, options := range []tit.Options{{DerivedSize: -1}, {DerivedSize: tracing.MaxElementSize + 1}, {Dialect: 9}} {
		if _, _, err := tit.Read(t.Context(), "t", options); err == nil {
			t.Errorf("%+v were taken", options)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := tit.Read(ctx, "t", tit.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling, got %v", err)
	}
}
