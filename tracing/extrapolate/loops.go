package extrapolate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// This file gives loops more iterations, or fewer: those of a solver that converges more slowly, or of a ring that has more steps.
//
// It needs a conversation that every rank calls equally often, its anchor. The k-th of those calls on all ranks cuts
// the run in two. What lies between two cuts can be repeated or left out if the same messages and requests are open
// at both. Where in the run the iterations are added makes no difference to their time.

// worthwhile is the least change, as a logarithm, for which a loop is resized.
const worthwhile = 0.05

// A trend is a measure of how often a conversation is held.
type trend func(*traffic) float64

// perRank counts the calls of the ranks that make any. It holds still on a grid that wraps.
func (t *traffic) perRank() float64 {
	callers := 0
	for _, calls := range t.calls {
		if calls > 0 {
			callers++
		}
	}
	return float64(sum(t.calls)) / float64(max(callers, 1))
}

// perEdge counts the messages between two peers. It holds still where ever fewer ranks lie at an edge.
func (t *traffic) perEdge() float64 {
	messages := int64(0)
	for _, count := range t.edges {
		messages += count
	}
	return float64(messages) / float64(max(len(t.edges), 1))
}

// busiest counts the calls of the rank that has most.
func (t *traffic) busiest() float64 { return float64(slices.Max(t.ends)) }

// countRatio returns the factor by which a measure changes from the base to a grid.
func (p *plan) countRatio(c *conversation, measure trend, target sides) float64 {
	// Counts are whole numbers, so small ones miss their law a little.
	const leastNoise, rounding = 0.01, 0.08
	var observations []observation
	for _, i := range c.present() {
		if value := measure(&c.traffic[i]); value > 0 {
			observations = append(observations, observation{p.recordings[i].grid.sides, value, max(leastNoise, rounding/value)})
		}
	}
	var sets []axisSet
	for axis := range target {
		sets = append(sets, 1<<axis)
	}
	return fit(observations, termsFor(false, target.all(), sets...)).ratio(p.base.grid.sides, target)
}

// shortfall returns the factor by which a conversation must still be held more often, or less. The new grid
// alone changes one of the two measures, so the one that asks for less is right.
func (p *plan) shortfall(c *conversation, target sides) float64 {
	done := cmp.Or(p.repeated[c], 1)
	byRank := p.countRatio(c, (*traffic).perRank, target) / done
	if c.isCollective {
		return byRank
	}
	byEdge := p.countRatio(c, (*traffic).perEdge, target) / done
	change := math.Abs(math.Log(byEdge))
	// Where no rank lies at an edge, peers are only miscounted: on a side of 2, left and right are one.
	calls := c.traffic[p.base.index].calls
	hasEdges := slices.Min(calls) < slices.Max(calls)
	if c.pattern == star || change < math.Abs(math.Log(byRank)) && (hasEdges || change < worthwhile) {
		return byEdge
	}
	return byRank
}

// resizeLoops replaces the base by one whose loops have the lengths for a grid, as far as it finds anchors.
func (p *plan) resizeLoops(ctx context.Context, target sides) error {
	p.repeated = map[*conversation]float64{}
	change := func(c *conversation) float64 { return math.Abs(math.Log(p.shortfall(c, target))) }
	const mostLoops = 16
	var anchors []*conversation
	for _, c := range p.conversations {
		calls := c.traffic[p.base.index].calls
		if calls[0] > 1 && slices.Min(calls) == slices.Max(calls) && c.pattern != widening && change(c) > worthwhile {
			anchors = append(anchors, c)
		}
	}
	// An outer loop changes by less than those in it, and must come first.
	slices.SortStableFunc(anchors, func(a, b *conversation) int { return cmp.Compare(change(a), change(b)) })
	for _, anchor := range anchors[:min(len(anchors), mostLoops)] {
		if err := ctx.Err(); err != nil {
			return err
		}
		if change(anchor) > worthwhile {
			if err := p.resizeLoop(anchor, target); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxCuts bounds memory. The iterations that a longer run needs are all added among its first ones.
const maxCuts = 1 << 16

// A cut divides a run before the k-th call of an anchor on every rank.
type cut struct {
	// open is a digest of the messages, requests, collectives and regions that have begun and not ended.
	open uint64
	// isLeft says that some rank leaves the loop before the next cut.
	isLeft bool
}

// isAnchor reports whether an action is one of those that [traffic.calls] counts.
func (r *recording) isAnchor(anchor *conversation, rank tracing.Rank, c *tracing.Cursor, a *tracing.Action) bool {
	_, sends := r.SendEnvelope(rank, a)
	return r.callAt(c, a).conversation == anchor && (sends || a.Kind.IsCollective())
}

// opens returns what an action adds to the digest of what is open. The action that ends it takes as much away.
func (r *recording) opens(rank tracing.Rank, a *tracing.Action) (digest uint64) {
	ofEnvelope := func(e tracing.Envelope) uint64 {
		return mix(uint64(e.Src), uint64(e.Dst), uint64(e.Comm), uint64(e.Tag))
	}
	if e, ok := r.SendEnvelope(rank, a); ok {
		digest += ofEnvelope(e)
	}
	if e, ok := r.RecvEnvelope(rank, a); ok {
		digest -= ofEnvelope(e)
	}
	for handle := range a.Requests {
		if a.Kind.IsNonBlocking() {
			digest += mix(uint64(rank), uint64(handle))
		} else {
			digest -= mix(uint64(rank), uint64(handle))
		}
	}
	switch {
	case a.Kind.IsCollective(): // each member adds its own number, and takes away that of the next
		place := r.RankIn(a.Comm, rank)
		next := (int(place) + 1) % r.Size(a.Comm)
		digest += mix(1, uint64(a.Comm), uint64(place)) - mix(1, uint64(a.Comm), uint64(next))
	case a.Kind == tracing.Enter:
		digest += mix(2, uint64(rank), uint64(a.Region))
	case a.Kind == tracing.Leave:
		digest -= mix(2, uint64(rank), uint64(a.Region))
	}
	return digest
}

// findCuts returns the first cuts of an anchor, and how many there are. Conversations that are outside the loop end it.
func (r *recording) findCuts(anchor *conversation, outside map[*conversation]bool) (cuts []cut, count int) {
	for rank := range tracing.Rank(r.Ranks()) {
		open := uint64(0)
		count = 0
		for c, a := range r.Calls(rank) {
			if r.isAnchor(anchor, rank, c, a) {
				if rank == 0 && count < maxCuts {
					cuts = append(cuts, cut{})
				}
				if count < len(cuts) {
					cuts[count].open += open
				}
				count++
			} else if count > 0 && count <= len(cuts) && outside[r.callAt(c, a).conversation] {
				cuts[count-1].isLeft = true
			}
			open += r.opens(rank, a)
		}
	}
	return cuts, count
}

// A loop is the cuts between which a run can be repeated. They are indices, in rising order, and the first is the loop's start.
type loop []int

func (l loop) length() int { return l[len(l)-1] - l[0] }

// nearest returns the cut of the loop that is about so far from its start.
func (l loop) nearest(distance float64) int {
	return slices.MinFunc(l, func(a, b int) int {
		return cmp.Compare(math.Abs(float64(a-l[0])-distance), math.Abs(float64(b-l[0])-distance))
	})
}

// findLoops takes from each stretch that no rank leaves the cuts at which the same things are open, and that span most of it.
func findLoops(cuts []cut) (loops []loop) {
	alike := map[uint64]loop{}
	var longest loop
	for i, c := range cuts {
		l := append(alike[c.open], i)
		alike[c.open] = l
		if len(l) > 1 && (longest == nil || l.length() > longest.length()) {
			longest = l
		}
		if c.isLeft || i == len(cuts)-1 {
			if longest != nil {
				loops = append(loops, longest)
			}
			alike = map[uint64]loop{}
			longest = nil
		}
	}
	return loops
}

// A piece is the part of a run between two cuts, so many times. Its start and its end are the cuts -1 and maxCuts.
type piece struct{ from, to, times int }

// piecesFor returns the pieces of a run that has so many more calls of the anchor, which the loops share by their lengths.
func piecesFor(loops []loop, more float64) (pieces []piece) {
	left := 0
	for _, l := range loops {
		left += l.length()
	}
	at := -1
	for _, l := range loops {
		share := more * float64(l.length()) / float64(left)
		left -= l.length()
		pieces = append(pieces, piece{at, l[0], 1})
		at = l[0]
		if share < 0 {
			at = l.nearest(-share)
			more += float64(at - l[0])
			continue
		}
		times := int(share) / l.length()
		rest := l.nearest(share - float64(times*l.length()))
		pieces = append(pieces, piece{l[0], l[len(l)-1], times}, piece{l[0], rest, 1})
		more -= float64(times*l.length() + rest - l[0])
	}
	return append(pieces, piece{at, maxCuts, 1})
}

// resizeLoop gives the loops around an anchor their new length.
func (p *plan) resizeLoop(anchor *conversation, target sides) error {
	r, factor := p.base, p.shortfall(anchor, target)
	outside := map[*conversation]bool{}
	for _, c := range p.conversations {
		const inStep = 0.25
		outside[c] = math.Log(p.shortfall(c, target))/math.Log(factor) < inStep
	}
	cuts, count := r.findCuts(anchor, outside)
	loops := findLoops(cuts)
	if loops == nil {
		return nil
	}
	if err := p.checkLength(float64(r.Len())*factor, target); err != nil {
		return err
	}
	pieces := piecesFor(loops, (factor-1)*float64(count))

	builder := tracing.NewBuilder()
	w := builder.NewWriter()
	contents := r.Contents()
	contents.Programs = slices.Clone(contents.Programs)
	for rank := range tracing.Rank(r.Ranks()) {
		stream := new(tracing.Stream)
		contents.Programs[rank] = tracing.Program{File: contents.Programs[rank].File, Cores: contents.Programs[rank].Cores,
			Pools: contents.Programs[rank].Pools, Stream: stream}
		w.Select(stream)
		r.writePieces(w, rank, anchor, pieces)
	}
	trace, err := builder.Build(contents)
	if err := cmp.Or(r.Err(), err); err != nil {
		return err
	}
	resized := *r
	resized.Trace = trace
	p.base = &resized

	was, is := r.callsByConversation(), resized.callsByConversation()
	for c, calls := range was {
		p.repeated[c] = cmp.Or(p.repeated[c], 1) * float64(max(is[c], 1)) / float64(calls)
	}
	p.notes = append(p.notes, fmt.Sprintf("the loop around %s runs %.3g times as often as on %d ranks", anchor.name, p.repeated[anchor], r.Ranks()))
	return nil
}

func (r *recording) callsByConversation() map[*conversation]int64 {
	counts := map[*conversation]int64{}
	for rank := range tracing.Rank(r.Ranks()) {
		for c, a := range r.Calls(rank) {
			counts[r.callAt(c, a).conversation]++
		}
	}
	return counts
}

// writePieces appends some pieces of a rank's run. They start ever later.
func (r *recording) writePieces(w *tracing.Writer, rank tracing.Rank, anchor *conversation, pieces []piece) {
	indices := []int{0} // of the action after each cut, from the cut -1 on
	for c, a := range r.Calls(rank) {
		if len(indices) <= maxCuts && r.isAnchor(anchor, rank, c, a) {
			indices = append(indices, c.Index())
		}
	}
	indexOf := func(cut int) int {
		if cut == maxCuts {
			return r.Length(rank)
		}
		return indices[cut+1]
	}
	start := r.Cursor(rank)
	var a tracing.Action
	for _, piece := range pieces {
		start.SkipTo(indexOf(piece.from))
		for range piece.times {
			for c, more := start.Clone(), true; more && c.Index() < indexOf(piece.to); more = c.Next() {
				c.Read(&a)
				w.Append(&a, c.Line(), c.Call())
			}
		}
	}
}
