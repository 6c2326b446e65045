package transcript

import (
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/tracing"
)

// polls folds a run of tests and probes that fail.
//
// A run that ends when one of its own calls succeeds may be a loop that waits. Its idle polls, after
// which the program only slept or spun, then get a line of their own, so that a replay can wait in
// their place. A loop that works for 5 ms three times, and then sleeps until its message comes, is:
//
//	poll 3 0.015s
//	poll 400 0.42s idle=1
//	test req=1
//
// A long run of idle probes or of MPI_Win_sync that ends otherwise, in a rank with a window, is a spin (spins.go).
type polls struct {
	// first is the line of the first poll. Its kind is 0 outside a run.
	first line
	// sites are those of the polls, and function is the name of the latest.
	sites    []tracing.SiteID
	function string
	// working and idle sum the polls by what followed them. The latest, which took so long, is in neither yet.
	working, idle pollSum
	latest        time.Duration
	// before is the computation before the first poll, and sleptBefore its sleep. pause is the longest idle one since.
	before, sleptBefore, pause time.Duration
	// maySpin says that all the polls are looks, and began and ended are then the dates of the first and the latest.
	maySpin      bool
	began, ended time.Duration
}

type pollSum struct {
	number         int64
	took, computed time.Duration
}

func (s *pollSum) add(other pollSum) {
	s.number += other.number
	s.took += other.took
	s.computed += other.computed
}

// isIdle reports whether a computation, of which the thread slept some, is no more than a sleep or a short spin.
func isIdle(computed, slept time.Duration) bool {
	// To fall asleep and to wake take time on the core, more so in Python and once the caches have gone cold.
	waking := min(slept, 50*time.Microsecond) + slept/20
	return seconds(computed-slept-waking) <= tracing.ShortSpin
}

// follow adds the latest poll with the computation after it.
func (p *polls) follow(computed, slept time.Duration) {
	sum := &p.working
	if isIdle(computed, slept) {
		sum = &p.idle
		p.pause = max(p.pause, computed)
	}
	sum.number++
	sum.took += p.latest
	sum.computed += computed
}

// poll folds a call that completed nothing into a run, with the computation since the last such call.
func (t *Transcript) poll(c call) {
	if t.takePollInSpin(c) {
		return
	}
	p := &t.polls
	if p.first.Kind == 0 {
		t.endSpin()
		t.endGaps()
		*p = polls{first: t.lineOf(c, tracing.Poll), sites: p.sites[:0], before: t.computed, sleptBefore: t.slept}
		p.maySpin = len(t.windows) > 0
		p.began = t.dateOf(c)
	} else {
		p.follow(t.computed, t.slept)
	}
	t.computed, t.slept = 0, 0
	p.maySpin = p.maySpin && isProbeOrSync(c)
	p.ended = t.dateOf(c)
	p.latest = c.Took
	p.function = c.name
	p.addSite(c)
	t.sites.reached = p.first.site
}

// wake takes a call that follows a sleep. A loop may make its first test before it begins,
// so the same function belongs to the run even at a site where it has not yet failed.
func (p *polls) wake(c call) {
	if p.first.Kind != 0 && c.name == p.function {
		p.addSite(c)
	}
}

func (p *polls) addSite(c call) {
	if site := tracing.SiteID(c.Site); !slices.Contains(p.sites, site) {
		p.sites = append(p.sites, site)
	}
}

// endPolls writes the run, if there is one. The line that comes next has the given site.
func (t *Transcript) endPolls(next tracing.SiteID) {
	p := &t.polls
	if p.first.Kind == 0 {
		return
	}
	succeeded := next != tracing.NoSite && slices.Contains(p.sites, next)
	if succeeded && isIdle(t.computed, t.slept) {
		p.follow(t.computed, t.slept)
		t.computed, t.slept = 0, 0
	} else {
		p.working.number++
		p.working.took += p.latest
	}
	var spun pollSum
	if !succeeded {
		if p.maySpin && p.idle.number >= fewestLooks {
			spun = pollSum{number: min(p.idle.number, mostSpinPolls), computed: max(p.ended-p.began-p.working.computed-p.working.took, 0)}
		} else {
			p.working.add(p.idle)
		}
		p.idle = pollSum{}
	}
	// A loop may begin with its pause, and does when it goes on after one of several requests has ended.
	if p.idle.number > 0 && isIdle(p.before, p.sleptBefore) && p.before <= p.pause+p.pause/4 {
		p.idle.computed += p.before
	} else {
		t.writeComputation(p.before)
	}
	l := p.first
	p.first.Kind = 0
	t.writePolls(&l, p.working)
	if p.idle.number > 0 {
		t.writeComputation(t.computed) // which is work, and comes before the wait
		t.computed, t.slept = 0, 0
		l.Idle = true
		t.writePolls(&l, p.idle)
	}
	l.Spins = true
	t.writePolls(&l, spun)
}

func (t *Transcript) writePolls(l *line, sum pollSum) {
	if sum.number > 0 {
		l.Number, l.took, l.computed = sum.number, sum.took, sum.computed
		t.file.add(l)
	}
}
