package tit_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

type files = map[string]string

// enter moves to a new folder with the given files.
func enter(t *testing.T, contents files) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range contents {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

// lines turns the bars of a trace on one line into line ends.
func lines(text string) string { return strings.ReplaceAll(text, "|", "\n") + "\n" }

func read(t *testing.T, path string, options tit.Options) (*tracing.Trace, []tracing.Finding) {
	t.Helper()
	options.AsWritten = true
	trace, findings, err := tit.Read(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	return trace, findings
}

func readText(t *testing.T, text string, options tit.Options) (*tracing.Trace, []tracing.Finding) {
	t.Helper()
	enter(t, files{"t": text})
	return read(t, "t", options)
}

// plain gives the actions of a trace rank by rank, with every field and bars between them.
func plain(trace *tracing.Trace) string {
	var all []string
	for r := tracing.Rank(0); trace != nil && int(r) < trace.Ranks(); r++ {
		for _, a := range trace.Actions(r) {
			all = append(all, strings.TrimSpace(string(syntax.AppendLine(nil, r, &a, trace.Ranks()))))
		}
	}
	return strings.Join(all, "|")
}

// brief gives findings as "code@file:line", with "*count" for repeats.
func brief(findings []tracing.Finding) string {
	var words []string
	for _, f := range findings {
		word := fmt.Sprintf("%s@%s", f.Code, filepath.ToSlash(f.Position.String()))
		if f.Count > 1 {
			word += fmt.Sprintf("*%d", f.Count)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
