package stacks

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

const tick = 4 * time.Millisecond

// noteOf makes the note of a path such as "main solve", whose frames are Python's, since those need no file.
func noteOf(tree *Tree, kind ring.NoteType, path string) *ring.Note {
	var frames []ring.Frame
	for _, function := range slices.Backward(strings.Fields(path)) {
		code := ring.Note{Type: ring.PythonCode, Value: uint64(crc32.ChecksumIEEE([]byte(function)))}
		code.SetTexts(function, "p.py")
		tree.Learn(&code)
		frames = append(frames, ring.Python|ring.Frame(code.Value<<ring.LineBits))
	}
	note := &ring.Note{Type: kind, Length: tick, Ticks: 1}
	note.SetStack("MPI_Barrier", frames...)
	return note
}

func pathOf(tree *Tree, site tracing.SiteID) string {
	var functions []string
	for _, f := range tree.path(site) {
		functions = append(functions, f.Function)
	}
	return strings.Join(functions, " ")
}

func TestARecursionKeepsItsFunctionsAndLosesItsDepth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stack := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 200).Draw(t, "stack")
		tree := NewTree()
		path := strings.Fields(pathOf(tree, tree.CallSite(noteOf(tree, ring.CallStack, strings.Join(stack, " ")))))
		distinct := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
		if len(path) > 9 || path[0] != stack[0] || path[len(path)-1] != stack[len(stack)-1] || !slices.Equal(distinct(path), distinct(stack)) {
			t.Fatalf("the path is %v", path)
		}
	})
}

func TestAFullTreeKeepsWhatItCan(t *testing.T) {
	tree := NewTree()
	for i := 0; !tree.isFull(); i++ {
		tree.CallSite(noteOf(tree, ring.CallStack, fmt.Sprintf("main a%d b%d c d e f g sum", i/100, i%100)))
	}
	for i := range 1000 {
		if got := pathOf(tree, tree.CallSite(noteOf(tree, ring.CallStack, fmt.Sprintf("main new%d sum", i)))); got != "sum" {
			t.Fatalf("a new call has the path %q", got)
		}
	}
	sample := flatten(tree.unfold(noteOf(tree, ring.Sample, "main a0 new inner").Frames()))
	if got := pathOf(tree, tree.sampleSite(sample)); got != "main a0" || len(tree.nodes) > mostSites+2 {
		t.Errorf("a new sample has the path %q, among %d sites", got, len(tree.nodes))
	}
}

func TestSamplesDivideTheCallersTime(t *testing.T) {
	tree := NewTree()
	s := NewSampler(tree)
	var now time.Duration
	run := func(ticks int, caller string, helpers ...string) {
		for range ticks {
			now += tick
			for i, path := range append([]string{caller}, helpers...) {
				note := noteOf(tree, ring.Sample, path)
				note.Value = uint64(now) + uint64(i)*1000
				if i > 0 {
					note.Flags = ring.Helper
				}
				if path != "" {
					s.Take(note)
				}
			}
		}
	}
	sleep := func(ticks time.Duration, path string) {
		note := noteOf(tree, ring.Sleep, path)
		note.Length = ticks * tick
		s.Take(note)
	}
	run(100, "main serial")
	run(100, "main share", "help", "help", "help")
	run(50, "", "pack", "pack")
	sleep(80, "main join")
	s.Compute(0, 320*tick, 120*tick)
	s.Reach(0, tree.CallSite(noteOf(tree, ring.CallStack, "main sum")))

	got := map[string]int64{}
	s.Write(func(pool *tracing.Pool) {
		for _, w := range pool.Samples {
			got[pathOf(tree, w.Site)] += w.Amount
		}
		for _, w := range pool.Asleep {
			got["asleep in "+pathOf(tree, w.Site)] += w.Amount / int64(tick)
		}
	})
	want := map[string]int64{"main serial": 100, "main share": 25, "main help": 75, "main join pack": 50, "asleep in main join": 70}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	s.Write(func(pool *tracing.Pool) { t.Errorf("%v is written again", pool) })
}

func TestWhichFilesAreTheProgramsOwn(t *testing.T) {
	for path, want := range map[string]string{
		"/src/app/build/bin/app":                                           "",
		"/src/app/build/lib/libcore.so":                                    "",
		"/run/here/libplugin.so":                                           "",
		"/src/petsc/lib/libpetsc.so.3":                                     "libpetsc.so.3",
		"/usr/lib/libfftw3.so.3":                                           "libfftw3.so.3",
		"/run/here/venv/lib/python3.12/site-packages/numpy/core/_umath.so": "numpy",
	} {
		tree := NewTree()
		tree.workingFolder = "/run/here"
		program := ring.Note{Type: ring.Object, Flags: ring.Program}
		program.SetTexts("/src/app/build/bin/app", "")
		tree.Learn(&program)
		object := ring.Note{Type: ring.Object, Number: 1}
		object.SetTexts(path, "")
		tree.Learn(&object)
		if got := tree.objects[1].library(); got != want {
			t.Errorf("%s is of the library %q, want %q", path, got, want)
		}
	}
}
