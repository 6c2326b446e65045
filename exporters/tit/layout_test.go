package tit_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

const rank0, rank1 = "0 send 1 0 8 6\n", "1 recv 0 0 8 6\n"

func TestTheRetraceStaysInItsFolder(t *testing.T) {
	// Each index is in/trace.txt, and $ is the folder above it, which is the working directory.
	for _, c := range []struct{ name, index, file0, file1, wantIndex, want0, want1 string }{
		{"relative", "r/0\n./1\n", "in/r/0", "in/1", "r/0\n./1\n", "r/0", "1"},
		{"absolute inside", "$/in/r/0\n$/in/1\n", "in/r/0", "in/1", "r/0\n1\n", "r/0", "1"},
		{"absolute outside", "$/a/0\n $/b/1 \r\n", "a/0", "b/1", "trace.txt_files/0\n trace.txt_files/1 \r\n", "trace.txt_files/0", "trace.txt_files/1"},
		{"parent", "../0\nr/../../1\n", "0", "1", "trace.txt_files/0\ntrace.txt_files/1\n", "trace.txt_files/0", "trace.txt_files/1"},
		{"out and back", "../in/0\n../in/#1\n", "in/0", "in/#1", "0\n./#1\n", "0", "#1"},
		{"one name twice", "../a/r\n../b/R\n", "a/r", "b/R", "trace.txt_files/r\ntrace.txt_files/R-2\n", "trace.txt_files/r", "trace.txt_files/R-2"},
		{"working directory", "in/0\nb/1\n", "in/0", "b/1", "in/0\nb/1\n", "in/0", "b/1"},
		{"the index's own name", "0\nTRACE.txt\n", "in/0", "TRACE.txt", "0\nTRACE.txt-2\n", "0", "TRACE.txt-2"},
		{"moved", "$/gone/t_files/0\nold/t_files/1\n", "in/trace.txt_files/0", "in/trace.txt_files/1",
			"$/gone/t_files/0\nold/t_files/1\n", "trace.txt_files/0", "trace.txt_files/1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			t.Chdir(root)
			want := map[string]string{"in/trace.txt": strings.ReplaceAll(c.index, "$", root), "in/r/other": "", c.file0: rank0, c.file1: rank1}
			save(t, root, want)
			write(t, load(t, "in/trace.txt"), 1, "out")

			maps.Copy(want, map[string]string{"out/trace.txt": strings.ReplaceAll(c.wantIndex, "$", root), "out/" + c.want0: rank0, "out/" + c.want1: rank1})
			wantFiles(t, root, want)
			for _, file := range load(t, "out/trace.txt").Contents().Files {
				if !strings.HasPrefix(filepath.ToSlash(file), "out/") {
					t.Errorf("the new index leads to %s", file)
				}
			}
		})
	}
}

func TestEachJobHasAFolderInside(t *testing.T) {
	in, root := t.TempDir(), t.TempDir()
	save(t, in, map[string]string{"t.txt": rank0 + rank1})
	trace, writer := load(t, filepath.Join(in, "t.txt")), tit.New(filepath.Join(root, "out"))
	jobs := []replay.Job{{Name: "../a", Trace: trace}, {Name: "A", Trace: trace}, {Name: "..", Trace: trace}}
	if _, err := replay.RunJobs(t.Context(), jobs, replay.Options{Tracers: []tracing.Tracer{writer}}); err != nil {
		t.Fatal(err)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	wantFiles(t, root, map[string]string{"out/a/t.txt": rank0 + rank1, "out/A-2/t.txt": rank0 + rank1, "out/trace/t.txt": rank0 + rank1})
}

func TestTheSourceIsNeverReplaced(t *testing.T) {
	dir, files := t.TempDir(), map[string]string{"t.txt": "0 bcast 8 2\n1 bcast 8 2\n"}
	save(t, dir, files)
	writer := tit.New(dir)
	run(t, load(t, filepath.Join(dir, "t.txt")), 1, writer)
	if err := writer.Close(); err == nil {
		t.Error("the re-trace was written into the folder of its source")
	}
	wantFiles(t, dir, files)
}
