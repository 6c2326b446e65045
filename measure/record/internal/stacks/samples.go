package stacks

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Team numbers the threads whose samples divide the same computations: one that calls MPI, and its helpers.
type Team uint32

// A Sampler sums the samples of a rank.
//
// A computation is as long as the calling thread took, so its samples must divide that time, and not the time on all
// cores. The kernel samples all running threads on the same tick, and they share that tick: a second on four threads
// counts as much as a second on one. A thread that only waits for others has no share, unless it is alone.
// And where the caller sleeps while helpers run, their ticks take the place of its sleep.
type Sampler struct {
	tree  *Tree
	teams []*team
	// forks says, by the name of a parallel region, from what path the caller last entered it.
	forks map[string][]*frame
	// helpers has the ticks of each by site.
	helpers map[uint32]map[tracing.SiteID]float64
	// tick is the time from one sample to the next.
	tick time.Duration

	pools map[pair]*pool
	// latest saves a look at the map: it has the last pool before each site.
	latest []*pool
	// unwritten is the computation since the pools were last written, and written that before.
	unwritten, written time.Duration
}

type pair struct{ from, to tracing.SiteID }

// A team holds what its threads have done since the last line of the trace.
type team struct {
	// from is the site of that line. length is the caller's computation since, and slept the part of it spent asleep.
	from          tracing.SiteID
	length, slept time.Duration
	// instant holds the samples of the latest tick.
	instant []sample
	// beside has the ticks on which the caller ran, and instead those on which only helpers did.
	beside, instead map[spot]float64
	// sleeps has the nanoseconds of the caller's calls that were off the core.
	sleeps map[tracing.SiteID]float64
	// fork is the path from which the caller was last seen in a parallel region.
	fork    []*frame
	hasSome bool
}

type sample struct {
	time  time.Duration
	ticks float64
	path  []*frame
	// fork is the path up to the runtime of OpenMP, and inRegion says that the thread has come through that.
	fork                       []*frame
	inRegion                   bool
	isHelper, isIdle, isRooted bool
}

// A spot is a site, which may still lack the outer part of its path.
type spot struct {
	site               tracing.SiteID
	isRooted, inRegion bool
}

type pool struct {
	pair
	ticks, asleep map[tracing.SiteID]float64
	length        time.Duration
	hasSlept      bool
}

// NewSampler returns one whose sites are those of the tree.
func NewSampler(tree *Tree) *Sampler {
	return &Sampler{tree: tree, forks: map[string][]*frame{}, helpers: map[uint32]map[tracing.SiteID]float64{}, pools: map[pair]*pool{}}
}

func newTeam() *team {
	return &team{beside: map[spot]float64{}, instead: map[spot]float64{}, sleeps: map[tracing.SiteID]float64{}}
}

func (s *Sampler) team(number Team) *team {
	for int(number) >= len(s.teams) {
		s.teams = append(s.teams, newTeam())
	}
	return s.teams[number]
}

// Take takes the note of a [ring.Sample], a [ring.Sleep], a [ring.RegionEnd] or a [ring.TeamEnd].
func (s *Sampler) Take(note *ring.Note) {
	t := s.team(Team(note.Number))
	if note.Type == ring.TeamEnd {
		*t = *newTeam()
		delete(s.helpers, note.Number)
		return
	}
	stack := withoutStartUp(s.tree.unfold(note.Frames()))
	isHelper := note.Has(ring.Helper)
	if isHelper && (len(stack) > 0 && stack[0].role == partOfMPI || isIdle(stack)) {
		return
	}
	path := flatten(stack)
	if isHelper {
		s.tally(note.Number, path, float64(note.Ticks))
		t = s.team(0)
	}
	// A helper has nothing to do with a computation while the caller is in MPI.
	if note.Has(ring.BesideCall) {
		return
	}
	t.hasSome = true
	switch note.Type {
	case ring.Sleep:
		t.sleeps[s.tree.sampleSite(path)] += float64(note.Length)
		return
	case ring.RegionEnd:
		s.adoptWorkers(t, path)
		return
	}

	s.tick = note.Length
	next := sample{time: time.Duration(note.Value), ticks: float64(note.Ticks), path: path, isHelper: isHelper, isIdle: isIdle(stack)}
	runtime := slices.IndexFunc(stack, func(n *named) bool { return n.role == openMP })
	next.inRegion = runtime >= 0
	// A script's frames do not depend on the native ones.
	next.isRooted = !isHelper && (!note.Has(ring.CutShort) || len(stack) > 0 && stack[0].object == nil)
	if next.inRegion && next.isRooted {
		s.noteFork(&next, stack[:runtime], stack[runtime:])
		t.fork = next.fork
	}
	if len(t.instant) > 0 && (next.time-t.instant[0].time).Abs() > s.tick/2 {
		s.shareTick(t)
	}
	t.instant = append(t.instant, next)
}

// noteFork remembers from where the caller has entered a parallel region, which the stacks of the workers do not say.
func (s *Sampler) noteFork(caller *sample, outer, inner []*named) {
	caller.fork = flatten(outer)
	if region := flatten(inner); len(region) > 0 && !caller.isIdle {
		s.forks[region[0].Function] = caller.fork
	}
}

// shareTick divides the latest tick among the threads that were sampled on it.
func (s *Sampler) shareTick(t *team) {
	var fork []*frame
	shares := t.instead
	if i := slices.IndexFunc(t.instant, func(x sample) bool { return !x.isHelper }); i >= 0 {
		fork = t.instant[i].fork
		shares = t.beside
	}
	if slices.ContainsFunc(t.instant, func(x sample) bool { return !x.isIdle }) {
		t.instant = slices.DeleteFunc(t.instant, func(x sample) bool { return x.isIdle })
	}
	for _, x := range t.instant {
		if x.isHelper && x.inRegion && len(x.path) > 0 {
			outer := fork
			if outer == nil {
				outer = s.forks[x.path[0].Function]
			}
			x.path = joined(outer, x.path)
			x.isRooted = outer != nil
		}
		shares[spot{s.tree.sampleSite(x.path), x.isRooted, x.inRegion}] += x.ticks / float64(len(t.instant))
	}
	t.instant = t.instant[:0]
}

// adoptWorkers puts below a path, unless that is empty, the samples of OpenMP's workers that have none yet.
func (s *Sampler) adoptWorkers(t *team, fork []*frame) {
	s.shareTick(t)
	for _, shares := range [...]map[spot]float64{t.beside, t.instead} {
		for at, ticks := range shares {
			if len(fork) > 0 && at.inRegion && !at.isRooted {
				delete(shares, at)
				shares[spot{site: s.tree.sampleSite(joined(fork, s.tree.path(at.site))), isRooted: true}] += ticks
			}
		}
	}
}

// Compute adds to a team's computation. Its caller has slept for some of that.
func (s *Sampler) Compute(number Team, length, slept time.Duration) {
	t := s.team(number)
	t.length += length
	t.slept += min(max(slept, 0), length)
}

// Reach ends a team's computation at a line of the trace.
func (s *Sampler) Reach(number Team, site tracing.SiteID) {
	t := s.team(number)
	p := s.poolOf(pair{t.from, site})
	p.length += t.length
	s.unwritten += t.length
	if t.hasSome || t.slept > 0 {
		if p.ticks == nil {
			p.ticks = map[tracing.SiteID]float64{}
			p.asleep = map[tracing.SiteID]float64{}
		}
		unexplained := s.empty(t, p)
		p.asleep[tracing.NoSite] += unexplained
	}
	t.from = site
	t.length, t.slept = 0, 0
}

// empty moves what a team has into a pool. It returns the nanoseconds of the caller's sleep that are still unexplained.
func (s *Sampler) empty(t *team, p *pool) float64 {
	asleep := float64(t.slept)
	s.adoptWorkers(t, t.fork)
	t.fork = nil
	// Helpers work for the function that waits for them, if that is known, and else only for the program.
	waiter := heaviest(t.sleeps)
	for at, ticks := range t.beside {
		p.ticks[s.root(at, tracing.NoSite, p.to)] += ticks
	}
	// A caller that was neither running nor asleep has waited for a core, which is no part of the computation.
	if helped := sum(t.instead) * float64(s.tick); helped > 0 {
		replaced := min(helped, asleep)
		for at, ticks := range t.instead {
			p.ticks[s.root(at, waiter, p.to)] += ticks * replaced / helped
		}
		asleep -= replaced
	}
	if reported := sum(t.sleeps); reported > 0 {
		explained := min(reported, asleep)
		for site, length := range t.sleeps {
			p.asleep[site] += length * explained / reported
		}
		asleep -= explained
	}
	clear(t.beside)
	clear(t.instead)
	clear(t.sleeps)
	t.hasSome = false
	return asleep
}

// root gives a spot its whole path: below the program's own part of the waiter's, or else below the outermost function of the next call.
func (s *Sampler) root(at spot, waiter, next tracing.SiteID) tracing.SiteID {
	if at.isRooted {
		return at.site
	}
	outer := s.tree.path(waiter)
	for len(outer) > 0 && outer[len(outer)-1].library != "" {
		outer = outer[:len(outer)-1]
	}
	if whole := s.tree.path(next); len(outer) == 0 && len(whole) > 0 {
		outer = []*frame{s.tree.withoutLine(whole[0])}
	}
	return s.tree.sampleSite(joined(outer, s.tree.path(at.site)))
}

func sum[K comparable](weights map[K]float64) (total float64) {
	for _, weight := range weights {
		total += weight
	}
	return total
}

func heaviest(weights map[tracing.SiteID]float64) (most tracing.SiteID) {
	for site, weight := range weights {
		if weight > weights[most] {
			most = site
		}
	}
	return most
}

func (s *Sampler) poolOf(key pair) *pool {
	for int(key.to) >= len(s.latest) {
		s.latest = append(s.latest, nil)
	}
	if p := s.latest[key.to]; p != nil && p.pair == key {
		return p
	}
	p := s.pools[key]
	if p == nil {
		p = &pool{pair: key}
		s.pools[key] = p
	}
	s.latest[key.to] = p
	return p
}

// mostPools bounds those that are kept.
const mostPools = 1 << 16

// IsDue reports whether the pools should be written. That is ever more seldom, so that
// they take little of a long run's file, and yet a job that is killed has most of them.
func (s *Sampler) IsDue() bool {
	return s.unwritten > max(s.written/4, time.Second) || len(s.pools) > mostPools
}

// Write passes on what the pools have gained since it was last called.
func (s *Sampler) Write(write func(*tracing.Pool)) {
	byPair := func(a, b pair) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to)) }
	for _, key := range slices.SortedFunc(maps.Keys(s.pools), byPair) {
		p := s.pools[key]
		gained := tracing.Pool{From: key.from, To: key.to, Samples: rounded(p.ticks, 1), Length: p.length.Round(time.Microsecond)}
		// A virtual machine and interrupts take the core now and then, from whichever function runs.
		const noise = 0.1
		if p.asleep[tracing.NoSite] < noise*float64(p.length)+float64(50*time.Microsecond) {
			delete(p.asleep, tracing.NoSite)
		}
		if gained.Asleep = rounded(p.asleep, int64(time.Microsecond)); gained.Asleep != nil {
			gained.Length += time.Microsecond // the sleep may have been rounded up
			p.hasSlept = true
		}
		if len(gained.Samples) > 0 || p.hasSlept && gained.Length > 0 {
			write(&gained)
			*p = pool{pair: key, hasSlept: p.hasSlept}
		}
	}
	if len(s.pools) > mostPools {
		clear(s.pools)
		clear(s.latest)
	}
	s.written += s.unwritten
	s.unwritten = 0
}

// rounded makes whole units of weights. What it rounds off one it adds to the next, so that many small ones are not lost.
func rounded(weights map[tracing.SiteID]float64, unit int64) (list []tracing.Weight) {
	var carried float64
	for _, site := range slices.Sorted(maps.Keys(weights)) {
		carried += weights[site] / float64(unit)
		if whole := math.Round(carried); whole > 0 {
			list = append(list, tracing.Weight{Site: site, Amount: int64(whole) * unit})
			carried -= whole
		}
	}
	return list
}
