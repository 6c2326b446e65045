package tracing

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// fill gives every field of v a value that is not zero, whatever fields are added to its type.
func fill(v reflect.Value, rng *rand.Rand) {
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, rng)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), rng)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), rng)
		fill(v.Index(1), rng)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString(strings.Repeat("x", 1+rng.IntN(200)))
	case reflect.Float64:
		v.SetFloat(rng.Float64())
	case reflect.Uint8, reflect.Uint32:
		v.SetUint(rng.Uint64() | 1)
	default:
		v.SetInt(int64(rng.Uint64() | 1))
	}
}

func TestEveryFieldOfAnActionIsStored(t *testing.T) {
	var a Action
	fill(reflect.ValueOf(&a).Elem(), rand.New(rand.NewPCG(1, 0)))
	if back := readAction(appendAction(nil, &a)); !reflect.DeepEqual(back, a) {
		t.Errorf("a new field needs a place in record.go:\n got %+v %+v\nwant %+v %+v", back, back.Extra, a, a.Extra)
	}
}

type entry struct {
	action Action
	line   int
	call   Call
}

func randomEntry(rng *rand.Rand, line int) entry {
	a := NewAction([]Kind{Compute, Isend, Recv, Waitall, Alltoallv}[rng.IntN(5)])
	switch a.Kind {
	case Compute:
		a.Amount, a.InSeconds = rng.Float64(), rng.IntN(2) == 0
	case Isend:
		a.Dst, a.Tag, a.SendCount, a.Handle = 0, Tag(rng.Int32()), rng.Int64N(1<<rng.IntN(40)), Handle(rng.IntN(9))
	case Recv:
		a.Src, a.Tag, a.RecvCount = AnySource, []Tag{AnyTag, 0, 7}[rng.IntN(3)], rng.Int64N(5)-1
	case Waitall:
		a.Target, a.Extra = ByHandle, &Extra{Handles: make([]Handle, rng.IntN(90))}
	case Alltoallv:
		a.Extra = &Extra{Sends: []Block{{0, rng.Int64N(1000)}}}
	}
	return entry{a, line, Call{Site: SiteID(rng.IntN(3)), Took: float64(rng.IntN(2)) * rng.Float64()}}
}

// randomTrace appends to its ranks in turns of random length.
func randomTrace(rng *rand.Rand) (*Trace, [][]entry, error) {
	want := make([][]entry, 1+rng.IntN(5))
	c := Contents{Path: "t", Files: []string{"t"}, Sites: make([]Site, 3)}
	for range want {
		c.Programs = append(c.Programs, Program{Stream: new(Stream)})
	}
	b := NewBuilder()
	w := b.NewWriter()
	for line, r := 1, 0; line < 600; line += 1 + rng.IntN(4)/3 {
		if rng.IntN(4) == 0 {
			r = rng.IntN(len(want))
		}
		e := randomEntry(rng, line)
		want[r] = append(want[r], e)
		w.Select(c.Programs[r].Stream)
		w.Append(&e.action, e.line, e.call)
	}
	trace, err := b.Build(c)
	return trace, want, err
}

func TestCursorsGiveWhatWasAppended(t *testing.T) {
	test := func() {
		for seed := range uint64(30) {
			rng := rand.New(rand.NewPCG(seed, 0))
			trace, want, err := randomTrace(rng)
			if err != nil {
				t.Fatal(err)
			}
			for r, entries := range want {
				isAt := func(c *Cursor, index int) {
					if got := (entry{c.Action(), c.Line(), c.Call()}); c.Index() != index || c.Kind() != got.action.Kind || !reflect.DeepEqual(got, entries[index]) {
						t.Fatalf("seed %d, rank %d, action %d:\n got %+v\nwant %+v", seed, r, index, got, entries[index])
					}
				}
				c := trace.Cursor(Rank(r))
				for i := range entries {
					c.Next()
					// A clone that runs ahead disturbs nothing.
					clone := c.Clone()
					isAt(&clone, i)
					ahead := i + rng.IntN(40)
					if clone.SkipTo(ahead) != (ahead < len(entries)) {
						t.Fatalf("seed %d: skipping to action %d of %d", seed, ahead, len(entries))
					} else if ahead < len(entries) {
						isAt(&clone, ahead)
					}
					isAt(&c, i)
				}
				if ended := !c.Next(); !ended || c.Next() || trace.Length(Rank(r)) != len(entries) {
					t.Fatalf("seed %d: rank %d does not end after %d actions", seed, r, len(entries))
				}
			}
		}
	}
	test()
	WithLittleRoom(5, test)
}

func TestRewriteKeepsLinesAndCalls(t *testing.T) {
	WithLittleRoom(5, func() {
		trace, want, _ := randomTrace(rand.New(rand.NewPCG(3, 0)))
		edit := func(_ int, a *Action) bool {
			a.Spared = a.Kind == Isend
			return a.Kind != Recv
		}
		edited, err := trace.Rewrite(func(Rank) Editor { return edit })
		if err != nil {
			t.Fatal(err)
		}
		for r, entries := range want {
			c := edited.Cursor(Rank(r))
			for i, e := range entries {
				if edit(i, &e.action) && (!c.Next() || !reflect.DeepEqual(entry{c.Action(), c.Line(), c.Call()}, e)) {
					t.Fatalf("rank %d lacks %+v", r, e)
				}
			}
		}
		isRecv := func(a *Action) bool { return a.Kind == Recv }
		if !trace.Any(isRecv) || edited.Any(isRecv) {
			t.Error("only the original has a recv")
		}
	})
}

func TestTheTemporaryFileHasNoName(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	WithLittleRoom(5, func() {
		trace, _, err := randomTrace(rand.New(rand.NewPCG(1, 0)))
		if left, _ := os.ReadDir(folder); err != nil || len(left) > 0 || trace.stores[0].file == nil {
			t.Fatalf("error %v, files %v", err, left)
		}
		_ = trace.stores[0].file.Close()
		if c := trace.Cursor(0); c.Next() || trace.Err() == nil {
			t.Error("a file that cannot be read goes unnoticed")
		}

		t.Setenv("TMPDIR", filepath.Join(folder, "absent"))
		if _, _, err := randomTrace(rand.New(rand.NewPCG(1, 0))); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
			t.Errorf("without room for the file: %v", err)
		}
	})
}

func TestEqualCommunicatorsShareTheirTables(t *testing.T) {
	trace, err := FromActions("t", make([][]Action, 3),
		Comm{Name: "a", Members: []Rank{2, 0}}, Comm{Name: "b", Members: []Rank{0, 2}}, Comm{Name: "c", Members: []Rank{2, 0}})
	if err != nil {
		t.Fatal(err)
	}
	comms := trace.Contents().Comms
	if &comms[1].Members[0] != &comms[3].Members[0] || reflect.ValueOf(trace.ranksIn[1]).Pointer() != reflect.ValueOf(trace.ranksIn[3]).Pointer() {
		t.Error("the first and the third have tables of their own")
	}
	if trace.RankIn(2, 2) != 1 || trace.RankIn(3, 2) != 0 || trace.RankIn(3, 1) != NoRank {
		t.Error("the ranks are mixed up")
	}
}
