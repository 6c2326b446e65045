package tit_test

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// readFuzzed reads any content at path. What it gives must be a trace or an error that says where and why.
func readFuzzed(t *testing.T, path string, content []byte, options tit.Options) (trace *tracing.Trace, sound bool) {
	t.Helper()
	// A file that is truncated and written again is flushed on some file systems, which is slow.
	defer os.Remove(path)
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	trace, findings := read(t, path, options)
	for _, f := range findings {
		if f.File == "" || f.Code == "" || f.Cause == "" || f.Remedy == "" {
			t.Fatalf("a finding is incomplete: %#v", f)
		}
	}
	sound = !slices.ContainsFunc(findings, func(f tracing.Finding) bool { return f.Severity == tracing.Error })
	if sound && trace == nil {
		t.Fatal("there is neither a trace nor an error")
	}
	return trace, sound
}

func FuzzTrace(f *testing.F) {
	// Seeds are short, because the fuzzer shrinks each new input in a time that is quadratic in its length.
	for seed := range uint64(100) {
		rng, untagged := rand.New(rand.NewPCG(seed, 0)), seed%3 == 0
		programs := tracegen.Random(rng, tracegen.Options{Ranks: 2, Phases: 1, Lockstep: true, Untagged: untagged})
		spelled := tracegen.Spell(rng, programs, untagged)
		if text := spelled[0][len(spelled[0])-2] + "\n" + spelled[1][1]; len(text) < 70 {
			f.Add([]byte(text), uint8(tit.Auto))
		}
	}
	for _, bad := range badLines {
		f.Add([]byte("0 init\n"+bad.line+"\n1 init"), uint8(tit.Auto))
	}
	for name, save := range savings {
		if name != "long preamble" {
			f.Add([]byte(save(rank0+rank1)), uint8(tit.Tagged))
		}
	}
	f.Add([]byte("0 irecv -333 5 1 1\n0 wait -333 0 5\n0 gather 5 5 0 1 1\n1 gather 5 0 1 1\n1 reducescatter 0 0 0 0 0 1"), uint8(tit.Auto))
	f.Add([]byte("0 send 0 5 1"), uint8(tit.Untagged))
	for _, c := range namedLines {
		f.Add([]byte(lines(definitions+c.line)), uint8(tit.Auto))
	}
	for _, bad := range badNamedLines {
		f.Add([]byte(lines(definitions+bad.line)), uint8(tit.Auto))
	}
	path := filepath.Join(f.TempDir(), "t")
	f.Fuzz(func(t *testing.T, content []byte, dialect uint8) {
		if leavesFolder(content) {
			content = append([]byte("0 init\n"), content...) // which makes it no index
		}
		trace, sound := readFuzzed(t, path, content, tit.Options{Dialect: tit.Dialect(dialect % 3)})
		if !sound {
			return
		}
		// What was read can be written, and means the same.
		want := named(trace)
		if strings.Contains(want, " -1") { // a datatype of unknown size, which package check settles before a trace is written
			return
		}
		dir := t.TempDir()
		if _, err := tit.Write(t.Context(), trace, dir, tit.WriteOptions{Lossless: true}); err != nil {
			t.Fatal(err)
		}
		again, findings := read(t, filepath.Join(dir, "trace.txt"), tit.Options{})
		if got := named(again); got != want && !slices.ContainsFunc(trace.Contents().Programs, func(p tracing.Program) bool { return p.Stream == nil || p.Stream.Len() == 0 }) {
			t.Fatalf("%s\nis written and read as\n%s\n%v", want, got, findings)
		}
	})
}

// leavesFolder reports whether content, as an index, could name a file of the machine that runs the test.
func leavesFolder(content []byte) bool {
	for line := range bytes.FieldsFuncSeq(bytes.ReplaceAll(content, []byte{0}, nil), func(r rune) bool { return r <= ' ' || r > '~' }) {
		if line[0] == '/' || line[0] == '\\' || bytes.Contains(line, []byte("..")) {
			return true
		}
	}
	return false
}

func FuzzIndex(f *testing.F) {
	dir := f.TempDir()
	for name, text := range (files{"a": rank0, "b": rank1, "r/c.gz": gzipped("2 init"), "t_files/d": rank0 + rank1, "empty": "", "bad": "0 x"}) {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			f.Fatal(err)
		}
	}
	for _, seed := range []string{"a\nb\nr/c", "old/d", "r\\c.gz\n./b\na", "a\na", "t", "r", "a/x", "empty\nbad", "a\nd", "# only\n", "My trace\n0 init"} {
		f.Add([]byte(seed))
	}
	for name, save := range savings {
		if name != "long preamble" {
			f.Add([]byte(save("a\nb\n")))
		}
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if leavesFolder(content) {
			t.Skip()
		}
		trace, sound := readFuzzed(t, filepath.Join(dir, "t"), content, tit.Options{})
		if !sound || len(trace.Contents().Files) == 1 {
			return
		}
		// However they are named, the sound files make only these.
		if got := plain(trace); !slices.Contains([]string{strings.TrimSpace(rank0), bothRanks, bothRanks + "|2 init"}, got) {
			t.Fatalf("got %s", got)
		}
	})
}
