package extrapolate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// What a message costs on a slow network. It only decides whether a conversation could matter.
const (
	slowLatency   = 5e-6
	slowBandwidth = 1e9
)

// negligible is the share of a rank's time that may be in conversations which are not followed.
const negligible = 0.05

// maxActions bounds the length of a trace, which takes some 20 bytes of temporary space for each.
const maxActions = 1 << 30

func (p *plan) checkLength(recordedActions float64, target sides) error {
	actions := recordedActions * float64(target.ranks()) / float64(p.base.Ranks())
	if actions > maxActions {
		return &Refusal{fmt.Sprintf("a trace of %s would have about %.2g actions, and the limit is %.2g", human.Count(target.ranks(), "rank"), actions, float64(maxActions)),
			"record fewer time steps, or ask for fewer ranks"}
	}
	return nil
}

// listed returns the room, in actions, that the base would need for its lists of counts if they had their new lengths.
func (p *plan) listed() (actions float64) {
	const countsPerAction = 8
	for _, call := range p.ordered {
		c, pattern := call.conversation, call.kind.Pattern()
		if c == nil || call.counts[p.base.index] == 0 || !call.kind.IsVector() || pattern != tracing.Allgatherv && pattern != tracing.ReduceScatter && !c.isDense {
			continue
		}
		members := c.traffic[p.base.index].groupSize() * p.countRatio(c, (*traffic).groupSize, p.layout.sides)
		actions += float64(call.counts[p.base.index]) * cmp.Or(p.repeated[c], 1) * members / countsPerAction
	}
	return actions
}

// A doubt is a conversation that the new trace gets wrong.
type doubt struct {
	conversation *conversation
	// why goes on from its name, and remedy says what would help.
	why, remedy string
	// seconds is about how much time it could be wrong by.
	seconds float64
}

// judge refuses a plan whose doubts could matter, and notes them otherwise.
func (p *plan) judge() error {
	target := p.layout.sides
	if err := p.checkLength(float64(p.base.Len())+p.listed(), target); err != nil || slices.Equal(target, p.base.grid.sides) {
		return err
	}
	var doubts []doubt
	doubtful, all := 0.0, p.work(func(seriesKey) bool { return true })
	for _, c := range p.conversations {
		t := &c.traffic[p.base.index]
		if sum(t.calls) == 0 {
			continue
		}
		if d, ok := p.doubtAbout(c); ok {
			doubts = append(doubts, d)
			doubtful += d.seconds
		} else {
			all += t.perRank() * cmp.Or(p.repeated[c], 1) * p.messageTime(c)
		}
		if (p.lost[c] || c.pattern == star) && p.base.namesRequests {
			return &Refusal{fmt.Sprintf("%s cannot be followed, since %s does not say which request each wait takes", c.name, p.base.name()),
				"record the program with retrace record"}
		}
	}
	slices.SortStableFunc(doubts, func(a, b doubt) int { return cmp.Compare(b.seconds, a.seconds) })
	if doubtful > negligible*(all+doubtful) {
		return &Refusal{fmt.Sprintf("%s %s; on %s it could take %s of the time", doubts[0].conversation.name, doubts[0].why,
			human.Count(target.ranks(), "rank"), human.Percent(doubts[0].seconds/(all+doubtful))), doubts[0].remedy}
	}
	const shown = 3
	for i, d := range doubts {
		if i == shown {
			p.notes = append(p.notes, fmt.Sprintf("%d more calls that take little time are not followed", len(doubts)-shown))
			break
		}
		p.notes = append(p.notes, fmt.Sprintf("%s %s; it takes little time, and is not followed", d.conversation.name, d.why))
	}
	return nil
}

// doubtAbout says what is wrong with a conversation in the new trace, if anything.
func (p *plan) doubtAbout(c *conversation) (_ doubt, ok bool) {
	target := p.layout.sides
	t := &c.traffic[p.base.index]
	closer := fmt.Sprintf("record on sizes nearer to %d ranks", target.ranks())
	d := doubt{conversation: c, remedy: closer + ", or let a collective of MPI do this work"}
	shortfall := p.shortfall(c, target)
	const tolerated = 1.2
	switch {
	case c.pattern == tree:
		d.why = "passes messages along a tree that deepens with the ranks, as a reduction written by hand does"
	case c.pattern == widening:
		d.why = fmt.Sprintf("has more peers at each size (%s), as a collective written by hand does", p.history(c, (*traffic).degree))
	case p.lost[c]:
		d.why = fmt.Sprintf("has peers or communicators that do not fit a grid of %v when that of %v is repeated", target, p.base.grid.sides)
		d.remedy = closer + ", or on a grid with longer sides that divide the new ones"
	case shortfall > tolerated || shortfall < 1/tolerated:
		// The calls are there, but too few or too many, and so is the work before each.
		counts := p.history(c, (*traffic).perRank) + " for a rank"
		if !c.isCollective {
			counts = p.history(c, (*traffic).perEdge) + " for a peer"
		}
		d.why = fmt.Sprintf("is called another number of times at each size (%s), in no loop that all ranks share", counts)
		d.remedy = closer + ", or with a fixed number of iterations or tasks for each rank"
		work := p.work(func(key seriesKey) bool { return key.after.call != nil && key.after.call.conversation == c })
		d.seconds = math.Abs(shortfall-1) * cmp.Or(p.repeated[c], 1) * (t.busiest()*p.messageTime(c) + work)
		return d, true
	default:
		return d, false
	}
	calls := p.countRatio(c, (*traffic).busiest, target)
	between := p.work(func(key seriesKey) bool {
		return key.before.call != nil && key.after.call != nil && key.before.call.conversation == c && key.after.call.conversation == c
	})
	d.seconds = t.busiest()*calls*p.messageTime(c) + math.Abs(calls-1)*between
	return d, true
}

// history words a measure in all recordings.
func (p *plan) history(c *conversation, measure trend) string {
	var values []int
	for i := range c.traffic {
		values = append(values, int(math.Round(measure(&c.traffic[i]))))
	}
	return human.List(values)
}

// messageTime returns what one call of a conversation would take at the new size, on a slow network.
func (p *plan) messageTime(c *conversation) float64 {
	key := seriesKey{conversation: c, isPooled: true}
	return slowLatency + p.mean(key, p.base)*p.ratio(key, p.base, p.layout.sides)/slowBandwidth
}

// work returns the seconds of some computations at the new size, on an average rank.
func (p *plan) work(counts func(seriesKey) bool) (seconds float64) {
	for _, key := range p.seriesKeys {
		if key.work != nil && counts(key) {
			seconds += p.series[key].samples[p.base.index].values.sum * p.workFactor(key, key.role, p.base, p.layout.sides)
		}
	}
	return seconds / float64(p.base.Ranks())
}
