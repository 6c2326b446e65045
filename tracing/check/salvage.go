package check

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// salvage makes a trace with gaps fit to replay: it leaves out what a dry run
// cannot match, and the completions of that. Wildcards then get the sources and
// tags that they had in the dry run, since no others are known to be safe.
func (c *checker) salvage() {
	p := newPlan(c.draft, c.agreedCollectives())
	p.dryRun()
	s := &salvager{plan: p, removed: map[place]bool{}}
	var first place
	var lost [roles]int
	total := 0
	for _, op := range slices.Backward(p.operations) {
		if op.isLost() {
			first = op.place
			lost[op.role]++
			total++
		}
	}
	if total > 0 {
		c.report.add(leftOut, variant{}, first, total, func() (string, string) {
			return fmt.Sprintf("the gaps leave this line without its counterpart; in all, %d sends, %d receives and %d calls of collectives cannot be replayed",
				lost[sending], lost[receiving]+lost[probing], lost[meeting]), "mend the other gaps: a whole recording has both sides"
		})
		for i := range p.operations {
			s.mendOperation(&p.operations[i])
		}
	}
	for _, m := range p.mentions {
		s.mendMention(m, total > 0)
	}
	c.draft = c.patched(s.patches).without(s.removed)
}

// A salvager turns the outcome of a dry run into changes of the trace.
type salvager struct {
	*plan
	patches []patch
	removed map[place]bool
}

func (s *salvager) mendOperation(op *operation) {
	isSendRecv := s.at(op.place).Kind == tracing.SendRecv
	switch {
	case !op.isLost():
		s.pin(op.place, op)
	case !isSendRecv:
		s.removed[op.place] = true
	case op.role == sending:
		s.patches = append(s.patches, patch{op.place, func(a *tracing.Action) { a.Dst = tracing.ProcNull }})
	default:
		s.patches = append(s.patches, patch{op.place, func(a *tracing.Action) { a.Src = tracing.ProcNull }})
	}
}

// pin gives a wildcard receive, or a step that names it, the envelope of its message.
func (s *salvager) pin(at place, op *operation) {
	if op.partner == noOperation || op.role == sending || op.pattern() == 0 || s.at(op.place).Kind == tracing.Start {
		return
	}
	send := &s.operations[op.partner]
	source, tag := s.trace.RankIn(send.comm, send.rank), send.tag
	s.patches = append(s.patches, patch{at, func(a *tracing.Action) {
		a.Src = source
		if a.Kind == tracing.SendRecv {
			a.RecvTag = tag
		} else {
			a.Tag = tag
		}
	}})
}

func (s *salvager) mendMention(m mention, pin bool) {
	a := s.at(m.place)
	kept := slices.DeleteFunc(slices.Clone(m.of), func(id operationID) bool { return s.operations[id].isLost() })
	named := len(m.of)
	if a.Target == tracing.ByHandle {
		named = len(slices.Collect(a.Requests))
	} else if named == 0 {
		named = 1
	}
	switch {
	case len(kept) == named:
		if pin && a.Target == tracing.Named && a.Kind != tracing.Waitany {
			s.pin(m.place, &s.operations[kept[0]])
		}
	case len(kept) == 0:
		s.removed[m.place] = true
	default:
		extra := &tracing.Extra{}
		for _, id := range kept {
			extra.Handles = append(extra.Handles, s.at(s.operations[id].place).Handle)
		}
		s.patches = append(s.patches, patch{m.place, func(a *tracing.Action) { a.Extra = extra }})
	}
}
