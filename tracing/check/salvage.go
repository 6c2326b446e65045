package check

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/request"
)

// salvage makes a trace with gaps fit to replay: it leaves out what a dry run
// cannot match, and the completions of that. Wildcards then get the sources and
// tags that they had in the dry run, since no others are known to be safe.
func (c *checker) salvage() *tracing.Trace {
	// These two steps keep every line, so that the places of findings and fates hold throughout.
	c.trace = c.disarmEpochs()
	run := c.dryRun()
	c.trace = c.trimGroups(run.courses)

	fates, lost := run.fates, run.lost
	total := lost[sending] + lost[receiving] + lost[probing] + lost[meeting]
	if total > 0 {
		r := slices.IndexFunc(fates, func(f fate) bool { return f.firstLost() != none })
		c.report.add(leftOut, variant{}, place{tracing.Rank(r), fates[r].firstLost()}, total, func() (string, string) {
			return fmt.Sprintf("the gaps leave this line without its counterpart; in all, %d sends, %d receives and %d calls of collectives cannot be replayed",
				lost[sending], lost[receiving]+lost[probing], lost[meeting]), mendGaps
		})
	} else if !slices.ContainsFunc(fates, func(f fate) bool { return f.namesNothing }) {
		return c.trace
	}
	return c.rewrite(func(r tracing.Rank) tracing.Editor {
		s := &salvager{fate: fates[r]}
		if total == 0 {
			s.pins = nil
		}
		if s.firstLost() == none && len(s.pins) == 0 && !s.namesNothing {
			return nil
		}
		slices.SortFunc(s.pins, func(a, b pin) int { return cmp.Compare(a.index, b.index) })
		s.resolver.Reset(c.trace, r)
		return s.edit
	})
}

const mendGaps = "mend the other gaps: a whole recording has both sides"

// A fate is what a dry run has decided about one rank. It takes two bits for an action, and a pin for a wildcard.
type fate struct {
	// lost has two bits for each action. The second is for the receive of a sendRecv, and the first for anything else.
	lost []uint64
	pins []pin
	// namesNothing says that some completion names a request that is not there.
	namesNothing bool
}

// A pin is the source, within its communicator, and the tag of the message that a wildcard has taken.
type pin struct {
	index  int32
	source tracing.Rank
	tag    tracing.Tag
}

func (f *fate) isLost(bit int) bool { return f.lost[bit/64]>>(bit%64)&1 != 0 }
func (f *fate) lose(bit int)        { f.lost[bit/64] |= 1 << (bit % 64) }
func (f *fate) keep(bit int)        { f.lost[bit/64] &^= 1 << (bit % 64) }

// firstLost returns the index of the first action that is lost, or none.
func (f *fate) firstLost() int {
	for i, word := range f.lost {
		if word != 0 {
			return (64*i + bits.TrailingZeros64(word)) / 2
		}
	}
	return none
}

// A salvager carries out the fate of one rank.
type salvager struct {
	fate
	resolver request.Resolver
	// handles is indexed by the slots of the requests.
	handles []tracing.Handle
}

func (s *salvager) edit(index int, a *tracing.Action) (keep bool) {
	if a.Kind.IsCompletion() || a.Kind == tracing.RequestFree {
		return s.editCompletion(a) && !s.isLost(2*index)
	}
	if a.Kind.IsNonBlocking() {
		s.handles = setAt(s.handles, s.resolver.Post(index, a).Slot(), a.Handle)
	}
	s.pin(index, a)
	if a.Kind != tracing.SendRecv {
		return !s.isLost(2 * index)
	}
	if s.isLost(2 * index) {
		a.Dst = tracing.ProcNull
	}
	if s.isLost(2*index + 1) {
		a.Src = tracing.ProcNull
	}
	return true
}

// pin gives the wildcard receive of an index, or a completion that names it, the envelope of its message.
func (s *salvager) pin(index int, a *tracing.Action) {
	i, found := slices.BinarySearchFunc(s.pins, index, func(p pin, index int) int { return cmp.Compare(int(p.index), index) })
	if !found {
		return
	}
	a.Src = s.pins[i].source
	if a.Kind == tracing.SendRecv {
		a.RecvTag = s.pins[i].tag
	} else {
		a.Tag = s.pins[i].tag
	}
}

// editCompletion lets a completion name only requests that are kept, and drops it if it has none of them left.
func (s *salvager) editCompletion(a *tracing.Action) (keep bool) {
	named, wanted := follow(&s.resolver, a)
	if wanted == 0 {
		return true
	}
	kept := slices.DeleteFunc(named, func(id request.ID) bool { return s.isLost(2 * s.resolver.Step(id)) })
	switch {
	case len(kept) == 0:
		return false
	case len(kept) < wanted:
		a.Extra = &tracing.Extra{}
		for _, id := range kept {
			a.Extra.Handles = append(a.Extra.Handles, s.handles[id.Slot()])
		}
	case a.Target == tracing.Named:
		s.pin(s.resolver.Step(kept[0]), a)
	}
	return true
}

// follow takes a resolver past a completion, and returns the requests that it takes, or that a test asks about. Those
// of a waitAny are all that it may take. wanted is how many requests the completion names, which may be more.
func follow(resolver *request.Resolver, a *tracing.Action) (requests []request.ID, wanted int) {
	switch {
	case a.Target == tracing.ByHandle:
		for range a.Requests {
			wanted++
		}
	case a.Kind == tracing.Wait:
		wanted = 1
	case a.Kind == tracing.Test:
		if id := resolver.Find(a); id != request.None {
			requests = []request.ID{id}
		}
		return requests, 1
	case a.Kind == tracing.Waitany:
		return resolver.Take(&tracing.Action{Kind: tracing.Waitall}), 0
	}
	return resolver.Take(a), wanted
}

// setAt sets an element of a list, which it lengthens as needed.
func setAt[T any](list []T, index int, value T) []T {
	for len(list) <= index {
		list = append(list, value)
	}
	list[index] = value
	return list
}
