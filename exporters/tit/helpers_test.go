package tit_test

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

func save[Text string | []byte](t rapid.TB, dir string, files map[string]Text) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
}

// filesIn returns all the files below a folder, by relative path.
func filesIn(t rapid.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func load(t rapid.TB, path string) *tracing.Trace {
	t.Helper()
	trace, _, err := retrace.Load(context.Background(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func run(t rapid.TB, trace *tracing.Trace, seed uint64, tracers ...tracing.Tracer) {
	t.Helper()
	if _, err := replay.Run(context.Background(), trace, replay.Options{ShufflePIDs: seed, Tracers: tracers}); err != nil {
		t.Fatal(err)
	}
}

// write writes the re-trace into dir, and returns the differences that a Comparer finds in the same replay.
func write(t rapid.TB, trace *tracing.Trace, seed uint64, dir string) []tit.Difference {
	t.Helper()
	writer, comparer := tit.New(dir), tit.NewComparer(tit.Options{})
	run(t, trace, seed, writer, comparer)
	if err := cmp.Or(writer.Close(), comparer.Close()); err != nil {
		t.Fatal(err)
	}
	return comparer.Differences()
}
