package simgrid_test

import (
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// load reads a trace whose lines are separated by bars.
func load(t *testing.T, text string) *tracing.Trace {
	t.Helper()
	path := save(t, filepath.Join(t.TempDir(), "t.txt"), strings.ReplaceAll(text, "|", "\n")+"\n")
	trace, _, err := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func plan(t *testing.T, trace *tracing.Trace) (*simgrid.Converter, []tracing.Finding) {
	t.Helper()
	converter, findings, err := simgrid.NewConverter(t.Context(), trace, 1e9)
	if err != nil {
		t.Fatal(err)
	}
	return converter, findings
}

func TestAConversionThatMayBeFarOffIsPartial(t *testing.T) {
	const (
		anySource = "0 irecv -555 0 8 6 req=1|0 irecv -555 0 8 6 req=2|0 wait req=2|%s|0 wait req=1|1 send 0 0 8 6|1 send 0 0 8 6"
		probe     = "0 %s 1 0 %d 6|1 probe 0 0|1 compute 1s|1 recv 0 0 %[2]d 6"
	)
	for _, c := range []struct {
		name, text string
		want       tracing.Severity
	}{
		{"waits in a row", fmt.Sprintf(anySource, "0 compute 1e-6s"), tracing.Warning},
		{"work between the waits", fmt.Sprintf(anySource, "0 compute 1s"), tracing.Partial},
		{"a message between the waits", fmt.Sprintf(anySource, "0 send 2 0 8 6|2 recv 0 0 8 6"), tracing.Partial},
		{"probe of a small message", fmt.Sprintf(probe, "send", 8), tracing.Warning},
		{"probe of a large one", fmt.Sprintf(probe, "send", 100000), tracing.Partial},
		{"probe of a synchronous one", fmt.Sprintf(probe, "Ssend", 8), tracing.Partial},
		{"probe and a reply", "0 send 1 0 8 6|0 recv 1 0 8 6|1 probe 0 0|1 send 0 0 8 6|1 recv 0 0 8 6", tracing.Partial},
		{"polls that move a collective on", "0 ibarrier req=1|0 poll 9 1s|0 wait req=1|1 ibarrier req=1|1 wait req=1", tracing.Partial},
		{"the library's algorithms", "0 recording 1 library=mpich|0 barrier|1 barrier", tracing.Warning},
		{"flops between the waits", "0 iallreduce 1 1e9 req=1|0 ibarrier req=2|0 ibarrier req=3|0 waitall req=1,2|0 wait req=3", tracing.Partial},
		{"threads", "0 measured 0 1 cores=4|0 compute 1s", tracing.Warning},
		{"another schedule", "0 reducescatter 90000 1 0 24B|1 reducescatter 90000 1 0 24B", tracing.Partial},
	} {
		var worst tracing.Severity
		_, findings := plan(t, load(t, c.text))
		for _, f := range findings {
			if f.Code == "inexact-conversion" && worst != tracing.Partial {
				worst = f.Severity
			}
		}
		if worst != c.want {
			t.Errorf("%s: got %v, want a %s one", c.name, findings, c.want)
		}
	}
}

func TestNewTagsAreNoneInUseHoweverHigh(t *testing.T) {
	for _, used := range []int{1, 1024, 1 << 24, math.MaxInt32} {
		converter, _ := plan(t, load(t, fmt.Sprintf("0 comm c 0-1|0 send 1 0 8 6|0 send 1 0 8 6 comm=c|0 send 1 %d 8 6|"+
			"1 recv 0 0 8 6|1 recv 0 0 8 6 comm=c|1 recv 0 %[1]d 8 6", used)))
		tags := map[tracing.Tag]bool{}
		if err := converter.Translate(t.Context(), 0, func(a *tracing.Action) { tags[a.Tag] = true }); err != nil || len(tags) != 3 {
			t.Errorf("beside %d, the tags are %v: %v", used, tags, err)
		}
	}
}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAConversionKeepsNothingForEachAction(t *testing.T) {
	const steps = 50_000
	// Each step waits out of order, which takes new tags, and frees a request, which the output leaves pending.
	const step = "0 isend 1 0 8 6 req=1|0 isend 1 0 8 6 req=2|0 wait req=2|0 wait req=1|0 isend 1 1 8 6 req=1|0 request_free req=1|" +
		"1 recv 0 0 8 6|1 recv 0 0 8 6|1 recv 0 1 8 6|"
	trace := load(t, strings.Repeat(step, steps))
	before := liveBytes()
	converter, findings := plan(t, trace)
	var grown int64
	err := converter.Translate(t.Context(), 0, func(a *tracing.Action) {
		if a.Kind == tracing.Waitall { // the last line
			grown = liveBytes() - before
		}
	})
	if err != nil || len(findings) > 0 || grown == 0 || grown > 2*steps {
		t.Errorf("%d steps take %d bytes: %v %v", steps, grown, findings, err)
	}
}
