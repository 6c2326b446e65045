package check

import (
	"fmt"
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// This file tells the loops that wait by polling from those that poll while they work.
//
// A run of idle polls that ends in a success looks like a wait. But work can be as fine as a spin:
// a loop may update a table every 60 ns and test after each update, and a message may arrive in its
// midst. Such a loop gives itself away elsewhere. It goes on polling when its request is over, or
// it stops polling to send, with nothing having arrived. So the fine polls of a rank's site are
// waits, unless runs of them at that site also end without a success, or the message that ends
// them was itself sent in the midst of such work, as it is where all ranks run the same loop.

// A pollSite is the evidence about one site of one rank.
type pollSite struct {
	// succeeded and abandoned are the seconds of its fine runs that have ended in a success, and otherwise.
	succeeded, abandoned float64
	// probes says that the site probes, where others test.
	probes bool
	// sends are those that have cut a fine run short.
	sends tagRanges
}

// tagRanges is a set of envelopes, which keeps only the lowest and the highest tag of those that differ in no more.
type tagRanges map[tracing.Envelope][2]tracing.Tag

func (s tagRanges) add(e tracing.Envelope, low, high tracing.Tag) {
	e.Tag = 0
	if tags, known := s[e]; known {
		low = min(low, tags[0])
		high = max(high, tags[1])
	}
	s[e] = [2]tracing.Tag{low, high}
}

func (s tagRanges) has(e tracing.Envelope) bool {
	tag := e.Tag
	e.Tag = 0
	tags, known := s[e]
	return known && tags[0] <= tag && tag <= tags[1]
}

// works reports whether its fine polls are work. A stray run, cut short by a timeout perhaps, proves nothing.
func (s *pollSite) works() bool { return s.abandoned > s.succeeded/100 }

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
	amidWork := tagRanges{}
	for rank := range tracing.Rank(t.Ranks()) {
		// A recorder that knows the wait for a core has also said which polls are idle.
		knowsSleep := t.Contents().Programs[rank].CoreWait != nil
		ranks[rank] = rankPolls{trace: t, rank: rank, knowsSleep: knowsSleep, guesses: !hasIdle && !knowsSleep}
		ranks[rank].survey(amidWork)
	}
	marked, err := t.Rewrite(func(rank tracing.Rank) tracing.Editor { return ranks[rank].editor(amidWork) })
	if err != nil {
		return t, []tracing.Finding{fileFailure(t, err)}
	}
	return marked, doubtPolls(t, ranks)
}

// rankPolls judges the polls of one rank.
type rankPolls struct {
	trace *tracing.Trace
	rank  tracing.Rank
	// knowsSleep says that the recorder could tell sleep from work, and guesses that the trace marks no polls as idle.
	knowsSleep, guesses bool
	sites               map[tracing.SiteID]*pollSite
	// doubtful is the seconds of the coarse runs that have ended in a success, and firstDoubtful the line of the first.
	doubtful      float64
	firstDoubtful int
}

// hasSucceeded reports whether the call after the poll at a cursor is a test, a probe or the end of an exposure at the poll's own site.
func hasSucceeded(poll *tracing.Cursor) bool {
	next, site := poll.Clone(), poll.Call().Site
	if !next.NextCall() || next.Call().Site != site || site == tracing.NoSite {
		return false
	}
	return next.Kind().IsTest() || next.Kind() == tracing.Probe || next.Kind() == tracing.WinWait
}

// isIdle reports whether the poll at a cursor has only slept or spun until a success.
func (r *rankPolls) isIdle(poll *tracing.Cursor, a *tracing.Action) bool {
	return !a.Spins && (a.Idle || r.guesses && isFine(poll, a) && hasSucceeded(poll))
}

// survey gathers the evidence about each site, and adds the messages that the rank sends in the midst of fine work.
func (r *rankPolls) survey(amidWork tagRanges) {
	// A loop over several requests or sources finishes its last pass after its last success.
	// Numbers of requests are reused, so the highest bounds a pass.
	var requests int64
	// abandoned is the site of the last run, if that was fine and nothing but completions have followed it.
	var abandoned *pollSite
	r.sites = map[tracing.SiteID]*pollSite{}
	for c, a := range r.trace.Calls(r.rank) {
		requests = max(requests, int64(a.Handle))
		if abandoned != nil {
			if e, sends := r.trace.SendEnvelope(r.rank, a); sends {
				abandoned.sends.add(e, e.Tag, e.Tag)
			}
		}
		if !a.Kind.IsCompletion() {
			abandoned = nil
		}
		if a.Kind != tracing.Poll && a.Kind != tracing.Probe {
			continue
		}
		site := r.sites[c.Call().Site]
		if site == nil {
			site = &pollSite{sends: tagRanges{}}
			r.sites[c.Call().Site] = site
		}
		pass := requests
		if site.probes {
			pass = int64(r.trace.Ranks())
		}
		switch {
		case a.Kind == tracing.Probe:
			site.probes = true
		case !isFine(c, a):
			r.noteCoarse(c, a)
		case r.isIdle(c, a):
			site.succeeded += secondsOf(c, a)
		case a.Number > pass+2:
			site.abandoned += secondsOf(c, a)
			abandoned = site
		}
	}
	for _, site := range r.sites {
		for e, tags := range site.sends {
			if site.works() {
				amidWork.add(e, tags[0], tags[1])
			}
		}
	}
}

func (r *rankPolls) noteCoarse(poll *tracing.Cursor, a *tracing.Action) {
	if r.knowsSleep || a.Idle || !a.InSeconds {
		return
	}
	if hasSucceeded(poll) {
		if r.doubtful == 0 {
			r.firstDoubtful = poll.Line()
		}
		r.doubtful += a.Amount
	}
}

// editor returns what marks the waits, or nil if there can be none. It follows the rank with a cursor of its own.
func (r *rankPolls) editor(amidWork tagRanges) tracing.Editor {
	if len(r.sites) == 0 {
		return nil
	}
	c := r.trace.Cursor(r.rank)
	// fromWork says of each request whether it receives a message that was sent in the midst of fine work.
	fromWork := map[tracing.Handle]bool{}
	comesFromWork := func(a *tracing.Action) bool {
		if a.Kind.IsCompletion() {
			return slices.ContainsFunc(slices.Collect(a.Requests), func(h tracing.Handle) bool { return fromWork[h] })
		}
		return a.Src >= 0 && amidWork.has(tracing.Envelope{Src: r.trace.WorldRank(a.Comm, a.Src), Dst: r.rank, Tag: a.Tag, Comm: a.Comm})
	}
	return func(index int, a *tracing.Action) bool {
		switch {
		case a.Kind.IsNonBlocking() && len(amidWork) > 0:
			fromWork[a.Handle] = comesFromWork(a)
		case a.Kind != tracing.Poll || !c.SkipTo(index) || !r.isIdle(&c, a):
		case !isFine(&c, a):
			a.Waits = true
		case !r.sites[c.Call().Site].works():
			next := c.Clone()
			a.Waits = !next.NextCall() || !comesFromWork(new(next.Action()))
		}
		return true
	}
}

// checkSpins warns of a rank that spends over a twentieth of the run in loops that wait for a value in a window.
func (c *checker) checkSpins(r tracing.Rank) {
	first := place{r, none}
	var seconds float64
	for at, a := range c.trace.Calls(r) {
		if a.Spins && a.InSeconds {
			if first.index == none {
				first.index = at.Index()
			}
			seconds += a.Amount
		}
	}
	if measured := c.trace.Contents().Measured; measured == 0 || seconds <= measured/20 {
		return
	}
	c.report.add(spinsAsWork, variant{}, first, 1, func() (string, string) {
		return fmt.Sprintf("rank %d spins for %s, as one does that waits for a value in a window, and the trace does not say who changes the value: that wait is replayed as work",
				r, human.Seconds(seconds)),
			"it keeps its length where the other ranks get faster or slower; a wait in MPI_Win_lock, MPI_Win_wait or a receive would follow them"
	})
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
