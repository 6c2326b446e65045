package check_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/check"
	"github.com/retrace-mpi/retrace/tracing/diff"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// A program is a correct MPI program as the recorder would write it, one list for each rank.
type program [][]tracing.Action

// drawProgram gives few tags and many waits, so that requests are easy to confuse.
func drawProgram(t *rapid.T) program {
	p := make(program, rapid.IntRange(2, 6).Draw(t, "ranks"))
	for range rapid.IntRange(1, 8).Draw(t, "phases") {
		rapid.SampledFrom([]func(*rapid.T){p.exchange, p.exchange, p.shift, p.collective}).Draw(t, "phase")(t)
	}
	return p
}

// drawAnyProgram also gives programs with every kind of action.
func drawAnyProgram(t *rapid.T, untagged bool) program {
	if !untagged && rapid.Bool().Draw(t, "confusing") {
		return drawProgram(t)
	}
	return tracegen.Random(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), tracegen.Options{
		Ranks: rapid.IntRange(2, 7).Draw(t, "ranks"), Phases: rapid.IntRange(1, 12).Draw(t, "phases"), Untagged: untagged,
	})
}

func (p program) drawRank(t *rapid.T) tracing.Rank {
	return tracing.Rank(rapid.IntRange(0, len(p)-1).Draw(t, "rank"))
}

// exchange posts messages, and leaves some of the requests to a waitall that comes among their waits.
func (p program) exchange(t *rapid.T) {
	waits := make(program, len(p))
	for range rapid.IntRange(1, 8).Draw(t, "messages") {
		src, dst, tag := p.drawRank(t), p.drawRank(t), tracing.Tag(rapid.IntRange(1, 3).Draw(t, "tag"))
		send, recv, wait := tracing.NewAction(tracing.Isend), tracing.NewAction(tracing.Irecv), tracing.NewAction(tracing.Wait)
		send.Dst, send.Tag, send.SendType, send.SendCount = dst, tag, tracing.Byte, rapid.Int64Range(0, 99).Draw(t, "bytes")
		recv.Src, recv.Tag, recv.RecvType, recv.RecvCount = src, tag, tracing.Byte, send.SendCount+rapid.Int64Range(0, 1).Draw(t, "room")
		wait.Src, wait.Dst, wait.Tag = src, dst, tag
		p[src] = append(p[src], send)
		p[dst] = append(p[dst], recv)
		for _, r := range []tracing.Rank{src, dst} {
			if rapid.Bool().Draw(t, "waits") {
				waits[r] = append(waits[r], wait)
			}
		}
	}
	for r := range p {
		p[r] = append(p[r], rapid.Permutation(append(waits[r], tracing.NewAction(tracing.Waitall))).Draw(t, "order")...)
	}
}

func (p program) shift(t *rapid.T) {
	by := rapid.IntRange(1, len(p)-1).Draw(t, "by")
	for r := range p {
		a := tracing.NewAction(tracing.SendRecv)
		a.Dst, a.Src, a.Tag, a.RecvTag = tracing.Rank((r+by)%len(p)), tracing.Rank((r+len(p)-by)%len(p)), 0, 0
		p[r] = append(p[r], a)
	}
}

func (p program) collective(t *rapid.T) {
	a := tracing.NewAction(rapid.SampledFrom([]tracing.Kind{tracing.Bcast, tracing.Reduce, tracing.Gather}).Draw(t, "kind"))
	a.Root = p.drawRank(t)
	for r := range p {
		p[r] = append(p[r], a)
	}
}

// withPIDs returns a copy with pids in the actions of the given kinds, and how many those are.
func (p program) withPIDs(kinds ...tracing.Kind) (shifted program, count int) {
	for _, actions := range p {
		actions = slices.Clone(actions)
		for i := range actions {
			if a := &actions[i]; slices.Contains(kinds, a.Kind) && a.Target == tracing.Named {
				count++
				for _, r := range []*tracing.Rank{&a.Src, &a.Dst, &a.Root} {
					if *r >= 0 {
						*r++
					}
				}
			}
		}
		shifted = append(shifted, actions)
	}
	return shifted, count
}

func TestCorrectProgramsHaveNoFindingsAndReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		repaired, findings := mendAndCheck(t, fromActions(t, drawAnyProgram(t, rapid.Bool().Draw(t, "untagged"))...), simgrid.Options{}, check.Options{})
		if len(findings) > 0 {
			t.Fatal(brief(findings))
		}
		if _, err := replay.Run(t.Context(), repaired, replay.Options{}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestPIDsAreFoundAndUndone(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		p := drawAnyProgram(t, false)
		kinds := rapid.SampledFrom([][]tracing.Kind{
			{tracing.Wait, tracing.Test}, {tracing.SendRecv}, {tracing.Bcast, tracing.Reduce},
			{tracing.Wait, tracing.Test, tracing.SendRecv, tracing.Bcast, tracing.Reduce},
		}).Draw(t, "kinds")
		shifted, count := p.withPIDs(kinds...)
		if c := diff.Traces(fromActions(t, p...), fromActions(t, shifted...), diff.Options{}); c.PID != count || c.Real+c.Spelling > 0 {
			t.Fatalf("%d lines hold pids, but the comparison is %v", count, c)
		}
		// Waits between a rank and itself can name a request either way, which is no evidence.
		_, asRanks := mendAndCheck(t, fromActions(t, shifted...), simgrid.Options{PIDs: simgrid.ForbidPIDs}, check.Options{})
		var options simgrid.Options
		var fromReader []tracing.Finding
		if slices.Contains(kinds, tracing.Bcast) {
			fromReader = oldRetrace
		}
		if slices.Contains(kinds, tracing.Wait) && !slices.ContainsFunc(asRanks, func(f tracing.Finding) bool { return f.Code == "no-such-request" }) {
			options.PIDs, options.PIDFields = simgrid.ForcePIDs, simgrid.WaitPIDs
		}
		want, _ := mendAndCheck(t, fromActions(t, p...), simgrid.Options{}, check.Options{})
		got, findings := mendAndCheck(t, fromActions(t, shifted...), options, check.Options{}, fromReader...)
		for _, f := range findings {
			count -= max(f.Count, 1)
		}
		if differences := repairs(outer, want, got); differences != "" || count != 0 {
			t.Fatalf("left with %q and %v", differences, brief(findings))
		}
	})
}

func TestEveryLostMessageOrCollectiveIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProgram(t)
		r := p.drawRank(t)
		i := rapid.IntRange(0, len(p[r])-1).Draw(t, "index")
		lost := p[r][i].Kind
		p[r] = slices.Delete(p[r], i, i+1)
		_, findings := mendAndCheck(t, fromActions(t, p...), simgrid.Options{}, check.Options{})
		var want []tracing.Code
		switch {
		case lost == tracing.Irecv:
			want = []tracing.Code{"unmatched-send"}
		case lost.IsPointToPoint():
			want = []tracing.Code{"unmatched-receive"}
		case lost.IsCollective():
			want = []tracing.Code{"collective-mismatch", "collective-missing"}
		default:
			return
		}
		if !slices.ContainsFunc(findings, func(f tracing.Finding) bool { return slices.Contains(want, f.Code) }) {
			t.Fatalf("without a %v the findings are %v", lost, brief(findings))
		}
	})
}

// The rule for sparing, read literally and in quadratic time.
func sparedByDefinition(r tracing.Rank, actions []tracing.Action) []bool {
	named, spared := make([]bool, len(actions)), make([]bool, len(actions))
	sweep := 0
	for w, wait := range actions {
		if wait.Kind == tracing.Waitall {
			sweep = w
		}
		if wait.Kind != tracing.Wait {
			continue
		}
		var free []int
		for i, a := range actions[:w] {
			sent := a.Kind == tracing.Isend && wait.Src == r && wait.Dst == a.Dst
			received := a.Kind == tracing.Irecv && wait.Src == a.Src && wait.Dst == r
			if (sent || received) && a.Tag == wait.Tag && !named[i] {
				free = append(free, i)
			}
		}
		if recent, _ := slices.BinarySearch(free, sweep); recent < len(free) {
			named[free[recent]] = true
		} else {
			named[free[recent-1]], spared[free[recent-1]] = true, true
		}
	}
	return spared
}

func TestSparingFollowsItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProgram(t)
		repaired, _ := mendAndCheck(t, fromActions(t, p...), simgrid.Options{}, check.Options{})
		for r := range tracing.Rank(len(p)) {
			want := sparedByDefinition(r, p[r])
			for i, a := range repaired.Actions(r) {
				if a.Spared != want[i] {
					t.Fatalf("%v: spared is %v", repaired.Position(r, i), a.Spared)
				}
			}
		}
	})
}
