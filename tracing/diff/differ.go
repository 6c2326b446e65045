package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/cores"
)

// maxDetailed is the number of differences beyond which all of one reason and kind are folded.
const maxDetailed = 20

// maxApart bounds the differences that a core keeps apart. If it has more, its ranks are compared again, in their turn.
const maxApart = 1 << 14

// A likeness holds what the differences that are reported as one have in common.
type likeness struct {
	reason reason
	kind   tracing.Kind
	// values tells real differences apart by what the lines hold, but for ranks and flops.
	values [2]values
}

type values struct {
	kind          tracing.Kind
	target        tracing.Target
	tag, recvTag  tracing.Tag
	comm          uint64
	send, receive size
}

func valuesOf(l *line) values {
	m := &l.meaning
	return values{m.kind, m.target, m.tag, m.recvTag, m.comm, m.send, m.receive}
}

// A differ classifies the pairs of lines that the aligner gives it.
type differ struct {
	a, b script
	// fileA and fileB are where the rank's lines are in the texts.
	fileA, fileB span
	// lastA and lastB are the numbers of the rank's latest lines.
	lastA, lastB int

	// blockA and blockB serve to read the texts.
	blockA, blockB hashBlock

	differences []Difference
	// detailed is the number of differences beyond which they are folded.
	detailed int
	// indices gives each likeness its place among the differences. latest spares the look-up for a repeat.
	indices     map[likeness]int
	latest      likeness
	latestIndex int
	// sameRanks marks the kinds of action in which both traces give some rank alike.
	sameRanks [1 << 8]bool
}

func newDiffer(detailed int) *differ { return &differ{indices: map[likeness]int{}, detailed: detailed} }

// compare has each core take some ranks. Which differences are folded depends on those before,
// so the cores keep theirs apart, and they are folded in the order of the ranks.
func compare(a, b *version) *Comparison {
	d := newDiffer(maxDetailed)
	common := tracing.Rank(min(a.trace.Ranks(), b.trace.Ranks()))
	if a.trace.Ranks() != b.trace.Ranks() {
		d.addMissingRanks(a, b, common)
	}
	type part struct {
		*differ
		from, to tracing.Rank
	}
	for _, p := range cores.InParts(a.trace, func(from, to tracing.Rank) part {
		p := part{d, from, min(to, common)}
		if from > 0 {
			p.differ = newDiffer(maxApart)
		}
		p.compareRanks(a, b, p.from, p.to)
		return p
	}) {
		switch {
		case p.differ == d:
		case len(p.differences) >= maxApart:
			d.compareRanks(a, b, p.from, p.to)
		default:
			d.join(p.differ)
		}
	}
	return d.comparison()
}

// join adds what another differ has found in later ranks, and has not folded.
func (d *differ) join(later *differ) {
	likenesses := make([]likeness, len(later.differences))
	for like, index := range later.indices {
		likenesses[index] = like
	}
	for i, first := range later.differences {
		first.Count = 0
		index := d.indexOf(likenesses[i], func() Difference { return first })
		d.differences[index].Count += later.differences[i].Count
	}
	for kind, same := range later.sameRanks {
		d.sameRanks[kind] = d.sameRanks[kind] || same
	}
}

func (d *differ) compareRanks(a, b *version, from, to tracing.Rank) {
	al := &aligner{a: &d.a, b: &d.b, visit: d.visit}
	for rank := from; rank < to; rank++ {
		d.a.start(a, rank)
		d.b.start(b, rank)
		d.lastA = 0
		d.lastB = 0
		if a.text != nil {
			d.fileA = a.text.files[a.trace.Contents().Programs[rank].File]
			d.fileB = b.text.files[b.trace.Contents().Programs[rank].File]
		}
		al.align()
	}
}

func (d *differ) addMissingRanks(a, b *version, common tracing.Rank) {
	lines := 0
	excerpt := func(v *version) Excerpt {
		for rank := common; int(rank) < v.trace.Ranks(); rank++ {
			lines += v.length(rank)
		}
		if v.trace.Ranks() == int(common) {
			return Excerpt{Position: tracing.Position{File: v.trace.Path()}, Absent: true}
		}
		return Excerpt{Position: v.trace.Position(common, 0)}
	}
	inTrace, inOther := excerpt(a), excerpt(b)
	d.differences = append(d.differences, Difference{
		Class: Real, Cause: fmt.Sprintf("the first trace has %d ranks, and the second %d", a.trace.Ranks(), b.trace.Ranks()),
		Count: max(lines, 1), Rank: common, Trace: inTrace, Other: inOther,
	})
}

func (d *differ) visit(a, b *line, same bool) {
	switch {
	case b == nil:
		d.lastA = a.number
		d.add(reasonAlone(a, onlyInTrace, idleInTrace), a, nil)
	case a == nil:
		d.lastB = b.number
		d.add(reasonAlone(b, onlyInOther, idleInOther), nil, b)
	default:
		d.lastA = a.number
		d.lastB = b.number
		if why := d.reasonOf(a, b, same); why != identical {
			d.add(why, a, b)
		}
	}
}

// reasonAlone classifies a line that only one trace has.
func reasonAlone(l *line, weighty, idle reason) reason {
	switch {
	case l.idle:
		return idle
	case l.repeatsFlops:
		return flopsTwice
	}
	return weighty
}

// reasonOf classifies a pair of lines, whose meanings may be the same.
func (d *differ) reasonOf(a, b *line, same bool) reason {
	if m, n := &a.meaning, &b.meaning; m.kind == n.kind && m.namesRank() && m.hasRanksOf(n) {
		d.sameRanks[m.kind] = true
	}
	switch {
	case !same:
		return compareMeanings(&a.meaning, &b.meaning)
	case d.a.ignoreTimes:
		return identical
	case a.form != b.form || a.site != b.site:
		return otherForm
	case d.a.text != nil && d.a.text.hash(d.fileA, a.number, &d.blockA) != d.b.text.hash(d.fileB, b.number, &d.blockB):
		return otherText
	}
	return identical
}

// add counts a difference between two lines, one of which may be nil.
func (d *differ) add(why reason, a, b *line) {
	first := cmp.Or(a, b)
	like := likeness{reason: why, kind: first.meaning.kind}
	if why == otherText {
		like.kind = 0
	}
	if why.class() == Real {
		like.values[0] = valuesOf(first)
		if a != nil && b != nil {
			like.values[1] = valuesOf(b)
		}
	}
	if like != d.latest {
		d.latest = like
		d.latestIndex = d.indexOf(like, func() Difference { return d.atLatestLines(like, a == nil, b == nil) })
	}
	d.differences[d.latestIndex].Count++
}

// indexOf finds the difference that those of a likeness are folded into, or starts it as first.
func (d *differ) indexOf(like likeness, first func() Difference) int {
	index, known := d.indices[like]
	if !known && len(d.differences) >= d.detailed {
		like.values = [2]values{}
		index, known = d.indices[like]
	}
	if known {
		return index
	}
	d.indices[like] = len(d.differences)
	d.differences = append(d.differences, first())
	return len(d.differences) - 1
}

func (d *differ) atLatestLines(like likeness, absentInA, absentInB bool) Difference {
	return Difference{
		Class: like.reason.class(), Cause: like.reason.describe(like.kind), Rank: d.a.rank,
		Trace: Excerpt{Position: tracing.Position{File: d.a.trace.File(d.a.rank), Line: d.lastA}, Absent: absentInA},
		Other: Excerpt{Position: tracing.Position{File: d.b.trace.File(d.b.rank), Line: d.lastB}, Absent: absentInB},
	}
}

// withKnownPIDs are the kinds of action in which some version of SimGrid writes pids.
var withKnownPIDs = []tracing.Kind{tracing.Wait, tracing.Test, tracing.Bcast, tracing.Reduce, tracing.SendRecv}

func (d *differ) comparison() *Comparison {
	// Where no writer is known to put pids, a rank that is one higher is a pid only if all are.
	for like, index := range d.indices {
		difference := &d.differences[index]
		if difference.Class == PID && !slices.Contains(withKnownPIDs, like.kind) && (d.sameRanks[like.kind] || difference.Count == 1) {
			difference.Class = Real
			difference.Cause = otherRank.describe(like.kind)
		}
	}
	c := &Comparison{Differences: append([]Difference{}, d.differences...)}
	order := []Class{Real, PID, Spelling}
	slices.SortStableFunc(c.Differences, func(a, b Difference) int {
		return cmp.Compare(slices.Index(order, a.Class), slices.Index(order, b.Class))
	})
	totals := map[Class]*int{Real: &c.Real, PID: &c.PID, Spelling: &c.Spelling}
	for _, difference := range c.Differences {
		*totals[difference.Class] += difference.Count
	}
	return c
}
