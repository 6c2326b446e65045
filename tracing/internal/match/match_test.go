package match

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/tracing"
)

// The matcher must agree with two plain lists of posts, searched from their starts.
func TestMatcherAgreesWithLists(t *testing.T) {
	type waiting struct {
		tracing.Envelope
		id   int
		post *Post[int]
	}
	accepts := func(receive, send tracing.Envelope) bool { return PatternOf(receive).Widen(send) == receive }
	rapid.Check(t, func(t *rapid.T) {
		var m Matcher[int]
		var sends, receives []waiting
		for id := 1; id < 120; id++ {
			e := tracing.Envelope{Src: tracing.Rank(rapid.IntRange(0, 2).Draw(t, "src")), Tag: tracing.Tag(rapid.IntRange(0, 2).Draw(t, "tag"))}
			isSend := rapid.Bool().Draw(t, "is a send")
			own, others, take, add := &sends, &receives, m.TakeReceive, m.AddSend
			meets := func(other waiting) bool { return accepts(other.Envelope, e) }
			if !isSend {
				e = Pattern(rapid.IntRange(0, min(id/20, 3)).Draw(t, "pattern")).Widen(e)
				own, others, take, add = &receives, &sends, m.TakeSend, m.AddReceive
				meets = func(other waiting) bool { return accepts(e, other.Envelope) }
			}
			want := 0
			if i := slices.IndexFunc(*others, meets); i >= 0 {
				want = (*others)[i].id
				*others = slices.Delete(*others, i, i+1)
			}
			if got, _ := take(e); got != want {
				t.Fatalf("post %d takes %d, want %d", id, got, want)
			} else if got == 0 {
				*own = append(*own, waiting{e, id, add(e, id)})
			}
			if i := rapid.IntRange(0, 40).Draw(t, "withdrawn"); i < len(*own) {
				m.Withdraw((*own)[i].post)
				*own = slices.Delete(*own, i, i+1)
			}
		}
		isOf := func(id int, w waiting) bool { return id == w.id }
		if gotSends, gotReceives := m.Waiting(); !slices.EqualFunc(gotSends, sends, isOf) || !slices.EqualFunc(gotReceives, receives, isOf) {
			t.Fatalf("%v and %v wait, want %v and %v", gotSends, gotReceives, sends, receives)
		}
	})
}

func TestPairsKeepsTheRanksInStep(t *testing.T) {
	const messages = 100 * firstLead
	programs := make([][]tracing.Action, 2)
	send, recv := tracing.NewAction(tracing.Send), tracing.NewAction(tracing.Recv)
	send.Dst, recv.Src = 1, 0
	for tag := range tracing.Tag(messages) {
		send.Tag, recv.Tag = tag, tag
		programs[0] = append(programs[0], send)
		programs[1] = append(programs[1], recv)
	}
	programs[0] = append(programs[0], send)
	trace, err := tracing.FromActions("t", programs)
	if err != nil {
		t.Fatal(err)
	}
	posted, paired, mostWaiting, left := 0, 0, 0, 0
	Pairs(trace, func(*End) bool {
		posted++
		mostWaiting = max(mostWaiting, posted-2*paired)
		return true
	}, func(send, receive *End) {
		if receive == nil {
			left = send.Index
		} else if send.Index == receive.Index {
			paired++
		}
	})
	if paired != messages || left != messages || mostWaiting > 2*firstLead {
		t.Errorf("%d of %d are paired, send %d is left, and up to %d have waited", paired, messages, left, mostWaiting)
	}
}
