package check

import (
	"fmt"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file tells the loops that wait by polling from those that poll while they work.
//
// A run of idle polls that ends in a success looks like a wait. But work can be as fine as a spin:
// a loop may update a table every 60 ns and test after each update, and a message may arrive in its
// midst. Such a loop gives itself away elsewhere. It goes on polling when its request is over, or
// it stops polling to send, with nothing having arrived. So the fine polls of a rank's site are
// waits, unless runs of them at that site also end without a success.

// A pollSite is the evidence about one site of one rank.
type pollSite struct {
	// succeeded and abandoned are the seconds of its fine runs that have ended in a success, and otherwise.
	succeeded, abandoned float64
	// probes says that the site probes, where others test.
	probes bool
}

// works reports whether its fine polls are work. A stray run, cut short by a timeout perhaps, proves nothing.
func (s pollSite) works() bool { return s.abandoned > s.succeeded/100 }

// isFine reports whether no more than a short spin lies between the polls of a run, on average.
func isFine(poll *tracing.Cursor, a *tracing.Action) bool {
	seconds := secondsOf(poll, a)
	return (a.InSeconds || seconds > 0) && seconds <= float64(a.Number)*tracing.ShortSpin
}

// secondsOf returns the time between the polls of a run. Where that is in flops, the time of the whole run stands in.
func secondsOf(poll *tracing.Cursor, a *tracing.Action) float64 {
	if a.InSeconds {
		return a.Amount
	}
	return poll.Call().Took
}

// markWaits returns the trace with [tracing.Action.Waits] set, and a warning if polls that it cannot judge decide the time.
func markWaits(t *tracing.Trace) (*tracing.Trace, []tracing.Finding) {
	var hasPolls, hasIdle bool
	for a := range t.Variety {
		hasPolls = hasPolls || a.Kind == tracing.Poll
		hasIdle = hasIdle || a.Idle
	}
	if !hasPolls {
		return t, nil
	}
	ranks := make([]rankPolls, t.Ranks())
	marked, err := t.Rewrite(func(rank tracing.Rank) tracing.Editor {
		// A recorder that knows the wait for a core has also said which polls are idle.
		r := &ranks[rank]
		r.knowsSleep = t.Contents().Programs[rank].CoreWait != nil
		r.guesses = !hasIdle && !r.knowsSleep
		r.survey(t.Cursor(rank), t.Ranks())
		return r.editor(t.Cursor(rank))
	})
	if err != nil {
		return t, []tracing.Finding{fileFailure(t, err)}
	}
	return marked, doubtPolls(t, ranks)
}

// rankPolls judges the polls of one rank.
type rankPolls struct {
	// knowsSleep says that the recorder could tell sleep from work, and guesses that the trace marks no polls as idle.
	knowsSleep, guesses bool
	sites               map[tracing.SiteID]pollSite
	// doubtful is the seconds of the coarse runs that have ended in a success, and firstDoubtful the line of the first.
	doubtful      float64
	firstDoubtful int
}

// success returns the call that follows the poll at a cursor, if it is a test or a probe at the poll's own site.
func success(poll *tracing.Cursor) (kind tracing.Kind, found bool) {
	next := poll.Clone()
	if !next.NextCall() {
		return 0, false
	}
	kind = next.Kind()
	return kind, (kind.IsTest() || kind == tracing.Probe) && next.Call().Site == poll.Call().Site && next.Call().Site != tracing.NoSite
}

// isIdle reports whether the poll at a cursor has only slept or spun until a success.
func (r *rankPolls) isIdle(poll *tracing.Cursor, a *tracing.Action) bool {
	if a.Idle || !r.guesses || !isFine(poll, a) {
		return a.Idle
	}
	_, found := success(poll)
	return found
}

// survey gathers the evidence about each site.
func (r *rankPolls) survey(c tracing.Cursor, ranks int) {
	// A loop over several requests or sources finishes its last pass after its last success. Numbers of requests are reused, so the highest bounds a pass.
	var requests int64
	var a tracing.Action
	r.sites = map[tracing.SiteID]pollSite{}
	for c.NextCall() {
		if kind := c.Kind(); kind != tracing.Poll && kind != tracing.Probe && !kind.IsNonBlocking() {
			continue
		}
		c.Read(&a)
		requests = max(requests, int64(a.Handle))
		if a.Kind.IsNonBlocking() {
			continue
		}
		site := r.sites[c.Call().Site]
		pass := requests
		if site.probes {
			pass = int64(ranks)
		}
		switch {
		case a.Kind == tracing.Probe:
			site.probes = true
		case !isFine(&c, &a):
			r.noteCoarse(&c, &a)
		case r.isIdle(&c, &a):
			site.succeeded += secondsOf(&c, &a)
		case a.Number > pass+2:
			site.abandoned += secondsOf(&c, &a)
		}
		r.sites[c.Call().Site] = site
	}
}

func (r *rankPolls) noteCoarse(poll *tracing.Cursor, a *tracing.Action) {
	if r.knowsSleep || a.Idle || !a.InSeconds {
		return
	}
	if _, found := success(poll); found {
		if r.doubtful == 0 {
			r.firstDoubtful = poll.Line()
		}
		r.doubtful += a.Amount
	}
}

// editor returns what marks the waits, or nil if there can be none. It follows the rank with a cursor of its own.
func (r *rankPolls) editor(c tracing.Cursor) tracing.Editor {
	if len(r.sites) == 0 {
		return nil
	}
	return func(index int, a *tracing.Action) bool {
		if a.Kind == tracing.Poll && c.SkipTo(index) && r.isIdle(&c, a) {
			a.Waits = !isFine(&c, a) || !r.sites[c.Call().Site].works()
		}
		return true
	}
}

// doubtPolls warns of the rank that has spent most time in polls that may have slept, if that is over a twentieth of the run.
func doubtPolls(t *tracing.Trace, ranks []rankPolls) []tracing.Finding {
	worst := 0
	for rank := range ranks {
		if ranks[rank].doubtful > ranks[worst].doubtful {
			worst = rank
		}
	}
	r, measured := &ranks[worst], t.Contents().Measured
	if measured == 0 || r.doubtful <= measured/20 {
		return nil
	}
	return []tracing.Finding{{
		Code: "polls-as-work", Severity: tracing.Warning, Position: tracing.Position{File: t.File(tracing.Rank(worst)), Line: r.firstDoubtful},
		Cause: fmt.Sprintf("rank %d polls for %s until it succeeds, and the trace does not say whether it works or sleeps meanwhile: it is replayed as work",
			worst, human.Seconds(r.doubtful)),
		Remedy: "if it sleeps, record again with this release of `retrace record`, which tells the two apart",
	}}
}
