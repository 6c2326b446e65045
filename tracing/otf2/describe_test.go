package otf2

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

// describe spells the actions of a rank, with only the fields that apply.
func describe(trace *tracing.Trace, rank tracing.Rank) string {
	var lines []string
	for _, a := range trace.Actions(rank) {
		line := a.Kind.String()
		add := func(applies bool, format string, args ...any) {
			if applies {
				line += " " + fmt.Sprintf(format, args...)
			}
		}
		add(a.Comm != tracing.World, "in %v", trace.Contents().Comms[a.Comm].Members)
		if a.Region != tracing.NoRegion {
			line += " " + trace.Contents().Regions[a.Region]
		}
		add(a.Dst != tracing.NoRank, "to %v", a.Dst)
		add(a.Src != tracing.NoRank, "from %v", a.Src)
		add(a.Root != tracing.NoRank, "root %v", a.Root)
		add(a.Tag != tracing.NoTag, "tag %v", a.Tag)
		add(a.RecvTag != tracing.NoTag, "and %v", a.RecvTag)
		add(a.SendType != 0, "%dB", a.SendBytes())
		add(a.RecvType != 0, "%dB", a.RecvBytes())
		add(a.Amount != 0 && !a.InSeconds, "%g", a.Amount)
		add(a.InSeconds, "%gs", a.Amount)
		add(a.Handle != 0, "#%d", a.Handle)
		add(a.Exclusive, "exclusive")
		if a.Extra != nil {
			add(a.Extra.Group != nil, "with %d", a.Extra.Group)
			add(a.Extra.Handles != nil, "#%d", a.Extra.Handles)
			add(a.Extra.SendCounts != nil, "sends %d", a.Extra.SendCounts)
			add(a.Extra.RecvCounts != nil, "receives %d", a.Extra.RecvCounts)
		}
		add(a.Kind.IsCompletion() && a.Target != tracing.ByHandle, "not by handle")
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func wantActions(t *testing.T, trace *tracing.Trace, want ...string) {
	t.Helper()
	if trace.Ranks() != len(want) {
		t.Fatalf("%d ranks, want %d", trace.Ranks(), len(want))
	}
	for rank := range want {
		if got := describe(trace, tracing.Rank(rank)); got != want[rank] {
			t.Errorf("rank %d:\n got %s\nwant %s", rank, got, want[rank])
		}
	}
}

// perTick is the speed at which a tick of the test archives is one flop.
var perTick = Options{Speed: 1e6}

// wantFindings takes each finding as "code file:event ×count", after a "!" if it makes the trace partial.
func wantFindings(t *testing.T, findings []tracing.Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		line := fmt.Sprintf("%s %s", f.Code, filepath.Base(f.Position.String()))
		if f.Count != 0 {
			line += fmt.Sprintf(" ×%d", f.Count)
		}
		if f.Severity == tracing.Partial {
			line = "!" + line
		}
		got = append(got, line)
		if f.Severity == tracing.Error || f.Remedy == "" || strings.Contains(f.Cause, "%!") {
			t.Errorf("a malformed warning: %+v", f)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("findings:\n got %q\nwant %q", got, want)
	}
}

// everything spells all that a trace holds.
func everything(trace *tracing.Trace) string {
	c := trace.Contents()
	text := fmt.Appendln(nil, c.Files, c.Comms, c.Sites, c.Regions, c.Hosts, c.Measured)
	for r, program := range c.Programs {
		text = fmt.Appendln(text, program.Start, program.End)
		for cursor := trace.Cursor(tracing.Rank(r)); cursor.Next(); {
			a := cursor.Action()
			lists := a.Extra
			a.Extra = nil
			text = fmt.Appendln(text, cursor.Line(), cursor.Call(), a, lists)
		}
	}
	return string(text)
}
