package otf2_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
)

// A typist writes a random trace in TIT with windows, files and inter-communicators. Each round ends what it starts.
type typist struct {
	*rand.Rand
	text  strings.Builder
	ranks int
	// The current round takes place in comm, whose ranks are members.
	comm    string
	members []int
}

func typeTrace(seed uint64) string {
	y := &typist{Rand: rand.New(rand.NewPCG(seed, 7))}
	y.ranks = 2 + y.IntN(4)
	for r := range y.ranks {
		fmt.Fprintf(&y.text, "%d recording 1 ranks=%d library=openmpi\n%[1]d init\n", r, y.ranks)
	}
	rounds := []func(){y.groups, y.window, y.file}
	for round := range 5 {
		y.comm = fmt.Sprint("c", round)
		y.members = y.Perm(y.ranks)[:2+y.IntN(y.ranks-1)]
		oneOf(y, rounds...)()
	}
	for r := range y.ranks {
		fmt.Fprintf(&y.text, "%d finalize\n", r)
	}
	return y.text.String()
}

func oneOf[T any](y *typist, choices ...T) T { return choices[y.IntN(len(choices))] }

func (y *typist) size() int { return oneOf(y, 0, 8, 5000, 200000) }

// plain adds a line of a member, and line one that is on the communicator of the round.
func (y *typist) plain(me int, text string) { fmt.Fprintln(&y.text, y.members[me], text) }

func (y *typist) line(me int, format string, args ...any) {
	y.plain(me, fmt.Sprintf(format, args...)+" comm="+y.comm)
}

// all adds a line of each member, after a computation.
func (y *typist) all(text string) {
	for me := range y.members {
		y.plain(me, fmt.Sprintf("compute %d", 1+y.IntN(1e6)))
		y.line(me, "%s", text)
	}
}

func list(numbers []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}

func (y *typist) window() {
	y.plain(0, "comm "+y.comm+" "+list(y.members))
	y.all(oneOf(y, "win_create", "win_create_dynamic", "win_allocate", "win_allocate_shared"))
	for range 3 {
		oneOf(y, y.fences, y.epochs, y.locks, y.lockAll)()
		for me := range y.members {
			y.line(me, "barrier")
		}
	}
	y.all("win_free")
}

func (y *typist) transfers(me, target int, mayRequest bool) {
	for range y.IntN(4) {
		one, two := fmt.Sprintf(" %d %d", target, y.size()), fmt.Sprintf(" %d %d %d", target, y.size(), y.size())
		if mayRequest && y.IntN(2) == 0 {
			y.line(me, "%s req=1", oneOf(y, "rput"+one, "rget"+one, "raccumulate"+one, "rget_accumulate"+two))
			y.plain(me, "compute 1e5")
			y.plain(me, "wait req=1")
		} else {
			y.line(me, "%s", oneOf(y, "put"+one, "get"+one, "accumulate"+one, "get_accumulate"+two, "fetch_and_op"+two, "compare_and_swap"+two))
		}
	}
}

func (y *typist) fences() {
	y.all("win_fence")
	for me := range y.members {
		y.transfers(me, y.IntN(len(y.members)), false)
	}
	y.all("win_fence")
}

// epochs has all members but the first write to that one.
func (y *typist) epochs() {
	assertion := oneOf(y, "", " nocheck=1")
	y.line(0, "win_post 1-%d%s", len(y.members)-1, assertion)
	for me := range y.members {
		y.line(me, "barrier")
		if me > 0 {
			y.line(me, "win_start 0%s", assertion)
			y.transfers(me, 0, false)
			y.line(me, "win_complete")
		}
	}
	y.line(0, "win_wait")
}

func (y *typist) locks() {
	for me := range y.members {
		target := y.IntN(len(y.members))
		y.plain(me, fmt.Sprintf("compute %d", 1+y.IntN(1e5)))
		y.line(me, "win_lock %d%s", target, oneOf(y, "", " exclusive=1"))
		y.transfers(me, target, true)
		y.line(me, "%s %d", oneOf(y, "win_flush", "win_flush_local"), target)
		y.transfers(me, target, true)
		y.line(me, "win_unlock %d", target)
	}
}

func (y *typist) lockAll() {
	for me := range y.members {
		y.line(me, "win_lock_all%s", oneOf(y, "", " nocheck=1"))
		for range 3 {
			y.transfers(me, y.IntN(len(y.members)), true)
			target := fmt.Sprint(" ", y.IntN(len(y.members)))
			y.line(me, "%s", oneOf(y, "win_flush"+target, "win_flush_local"+target, "win_flush_all", "win_flush_local_all"))
		}
		y.line(me, "win_unlock_all")
	}
}

func (y *typist) file() {
	y.plain(0, "comm "+y.comm+" "+list(y.members))
	y.all("file_open took=1e-4")
	for range 3 {
		verb := oneOf(y, "read", "write", "iread", "iwrite") + oneOf(y, "", "_all")
		if verb[0] != 'i' {
			y.all(fmt.Sprintf("file_%s %d took=2e-3", verb, y.size()))
			continue
		}
		y.all(fmt.Sprintf("file_%s %d req=1 took=1e-5", verb, y.size()))
		for me := range y.members {
			y.plain(me, "compute 1e5")
			y.plain(me, "wait req=1 took=3e-3")
		}
	}
	y.all(oneOf(y, "file_sync", "file_set") + " took=5e-4")
	y.all("file_close took=1e-4")
	y.plain(0, "file_delete took=1e-4")
}

// groups has a message and collectives between the members below a boundary and the others.
func (y *typist) groups() {
	size := len(y.members)
	boundary := 1 + y.IntN(size-1)
	y.plain(0, "comm "+y.comm+" "+list(y.members[:boundary])+" "+list(y.members[boundary:]))
	y.line(0, "send %d 3 100", size-1)
	y.line(size-1, "probe 0 3")
	y.line(size-1, "recv 0 3 100")
	for range 4 {
		root, n, form := y.IntN(size), 1+y.size(), y.IntN(13)
		for me := range y.members {
			line := betweenGroups(form, me, root, boundary, size, n)
			if form%2 == 0 {
				y.line(me, "%s", line)
				continue
			}
			y.line(me, "i%s req=1", line)
			y.plain(me, "wait req=1")
		}
	}
}

// betweenGroups returns a member's line of one of 13 collectives. In a vector, the block of rank r is n+r.
func betweenGroups(form, me, root, boundary, size, n int) string {
	isOwn := func(r int) bool { return (r < boundary) == (me < boundary) }
	others := boundary
	if me < boundary {
		others = size - boundary
	}
	var own, other []string
	for r := range size {
		if isOwn(r) {
			own = append(own, fmt.Sprintf("%d:%d", r, n*others))
		} else {
			other = append(other, fmt.Sprintf("%d:%d", r, n+r))
		}
	}
	f, blocks := fmt.Sprintf, strings.Join(other, ",")
	rooted := func(atRoot, beside, opposite string) string {
		switch {
		case me == root:
			return f("%s %d", atRoot, root)
		case isOwn(root):
			return beside + " -666"
		}
		return f("%s %d", opposite, root)
	}
	return []string{
		"barrier", "comm_create", f("allreduce %d 0", n),
		rooted(f("bcast %d", n), "bcast 0", f("bcast %d", n)),
		rooted(f("reduce %d 0", n), "reduce 0 0", f("reduce %d 0", n)),
		rooted(f("gather %d %[1]d", n), "gather 0 0", f("gather %d %[1]d", n)),
		rooted(f("scatter %d %[1]d", n), "scatter 0 0", f("scatter %d %[1]d", n)),
		rooted("gatherv 0 "+blocks, "gatherv 0 -", f("gatherv %d -", n+me)),
		rooted("scatterv "+blocks+" 0", "scatterv - 0", f("scatterv - %d", n+me)),
		f("allgather %d %d", n*len(own), n*len(other)),
		f("allgatherv %d %s", n+me, blocks),
		f("reducescatter %s 0", strings.Join(own, ",")),
		f("alltoall %d %d", n*len(own), n*len(other)),
	}[form]
}

func loadText(t rapid.TB, dir, text string) *tracing.Trace {
	t.Helper()
	path := filepath.Join(dir, "trace.txt")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return load(t, path)
}

func load(t rapid.TB, path string) *tracing.Trace {
	t.Helper()
	trace, _, err := retrace.Load(context.Background(), path, retrace.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

// spell gives what the calls of a rank mean, whatever their ids and datatypes.
func spell(trace *tracing.Trace, rank tracing.Rank) (lines []string) {
	for _, a := range trace.Calls(rank) {
		comm := trace.Contents().Comms[a.Comm]
		line := fmt.Sprint(a.Kind, comm.Members, comm.Boundary, a.Src, a.Dst, a.Root, a.Exclusive, a.NoCheck)
		for peer := range tracing.Rank(trace.Size(a.Comm)) {
			line += fmt.Sprint(" ", a.SendBytesTo(peer), "/", a.RecvBytesFrom(peer))
		}
		if a.Kind == tracing.WinPost || a.Kind == tracing.WinStart {
			line += fmt.Sprint(a.Extra.Group)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestWindowsFilesAndGroupsComeBack(t *testing.T) {
	withFiles, err := platform.Read(strings.NewReader(`<platform version="4.1">
		<cluster id="c" prefix="n" suffix="" radical="0-7" speed="1Gf" bw="1GBps" lat="5us">
		<prop id="retrace/file-bandwidth" value="200MBps"/><prop id="retrace/file-latency" value="1ms"/></cluster></platform>`), "files.xml")
	if err != nil {
		t.Fatal(err)
	}
	platforms, dir := []*platform.Platform{cluster(t), withFiles}, t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		trace := loadText(t, dir, typeTrace(rapid.Uint64().Draw(t, "seed")))
		p := platforms[rapid.IntRange(0, 1).Draw(t, "platform")]
		options := replay.Options{Platform: p, Config: []string{"mpi/protocol:" + rapid.SampledFrom([]string{"simgrid", "real"}).Draw(t, "protocol")}}
		anchor, result := export(t, dir, options, replay.Job{Trace: trace})
		back := load(t, anchor)
		for rank := range tracing.Rank(trace.Ranks()) {
			if got, want := spell(back, rank), spell(trace, rank); !slices.Equal(got, want) {
				t.Fatalf("rank %d comes back as\n%s\nand was\n%s", rank, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
		wantSameEnds(t, anchor, options, result)
	})
}

func TestArchivesWithWindowsFilesAndGroupsAreValid(t *testing.T) {
	for seed := range uint64(5) {
		dir := t.TempDir()
		first, second := loadText(t, dir, typeTrace(seed)), loadText(t, t.TempDir(), typeTrace(seed+5))
		anchor, _ := export(t, dir, replay.Options{}, replay.Job{Trace: first}, replay.Job{Trace: second})
		wantValid(t, anchor)
	}
}
