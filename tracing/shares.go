package tracing

import (
	"cmp"
	"math"
	"slices"
)

// A Part is the share of a computation that is done in one place.
type Part struct {
	// Scope has the path of that place, and the region of the computation.
	Scope *Scope
	Share float64
}

// A divider divides the computations of a trace by the shares of their pools.
//
// Samples fall at an even pace, so each is as likely to be in a function as a moment of the pool's time is. A rank's own
// samples therefore give each function its due on average, however few they are. A rank that has none in a pool takes those
// of the others. Where no rank has any, the time is too short to matter or was spent asleep, and [between] guesses.
type divider struct {
	*Scopes
	// arrivals is indexed by the second site of a pair. Few sites come before any one.
	arrivals [][]*pair
	// guesses holds the frames that are no site of the trace.
	guesses map[Frame]*Frame
	// byPool serves ranks that share their pools.
	byPool map[poolInRegion]*Scope
}

// A pair is two sites that follow each other, with what each rank has sampled between them.
type pair struct {
	from, to SiteID
	// ranks is in rising order. others stands for the ranks that it lacks.
	ranks  []pooledRank
	others pooledRank
}

type pooledRank struct {
	rank Rank
	pool *Pool
	// latest holds the scopes that it has had last, of a computation and of a poll.
	latest [2]*Scope
}

type poolInRegion struct {
	pool   *Pool
	region *Region
	isPoll bool
}

func newDivider(s *Scopes) *divider {
	d := &divider{Scopes: s, arrivals: make([][]*pair, len(s.latest)), guesses: map[Frame]*Frame{}, byPool: map[poolInRegion]*Scope{}}
	for r, program := range s.trace.contents.Programs {
		for i := range program.Pools {
			pool := &program.Pools[i]
			p := d.pairOf(pool.From, pool.To)
			p.ranks = append(p.ranks, pooledRank{rank: Rank(r), pool: pool})
		}
	}
	return d
}

func (d *divider) pairOf(from, to SiteID) *pair {
	pairs := d.arrivals[to]
	i, found := slices.BinarySearchFunc(pairs, from, func(p *pair, from SiteID) int { return cmp.Compare(p.from, from) })
	if !found {
		d.arrivals[to] = slices.Insert(pairs, i, &pair{from: from, to: to})
	}
	return d.arrivals[to][i]
}

func (p *pair) of(r Rank) *pooledRank {
	if int(r) < len(p.ranks) && p.ranks[r].rank == r {
		return &p.ranks[r]
	}
	if i, found := slices.BinarySearchFunc(p.ranks, r, func(p pooledRank, r Rank) int { return cmp.Compare(p.rank, r) }); found {
		return &p.ranks[i]
	}
	return &p.others
}

// together returns a pool with the samples of all ranks.
func (p *pair) together() *Pool {
	if p.others.pool == nil {
		var samples []Weight
		for _, r := range p.ranks {
			samples = append(samples, r.pool.Samples...)
		}
		p.others.pool = &Pool{Samples: slices.Clone(summed(samples))}
	}
	return p.others.pool
}

// next takes a thread past the action of a key, and returns its scope if that has parts.
func (d *divider) next(r Rank, thread Thread, c *Cursor, key scopeKey) *Scope {
	context, kind := &d.contexts[r][thread], c.Kind()
	switch {
	case kind == Compute && key.site == NoSite:
		return d.scopeOf(r, context.from, context.siteAhead(c, thread), key.region, false)
	case kind == Compute || key.site == NoSite:
		return nil
	}
	context.from = key.site
	if kind == Poll {
		return d.scopeOf(r, key.site, key.site, key.region, true)
	}
	return nil
}

// siteAhead is that of the cursor, but looks only once.
func (context *scopeContext) siteAhead(c *Cursor, thread Thread) SiteID {
	if c.index >= context.toIndex {
		context.to, context.toIndex = c.siteAhead(thread)
	}
	return context.to
}

// siteAhead returns the site and the index of the next action of its thread that has a site and is no computation.
func (c *Cursor) siteAhead(thread Thread) (SiteID, int32) {
	if site := c.nextSite(); site != NoSite {
		return site, c.index + 1
	}
	turn := thread
	for ahead := c.Clone(); ahead.NextCall(); {
		turn = ahead.ThreadAfter(turn)
		if site := ahead.Call().Site; site != NoSite && turn == thread {
			return site, ahead.index
		}
	}
	return NoSite, math.MaxInt32
}

// scopeOf returns the scope of a rank's computation between two sites, or that of its poll at one.
func (d *divider) scopeOf(r Rank, from, to SiteID, region *Region, isPoll bool) *Scope {
	p := d.pairOf(from, to)
	ranked := p.of(r)
	latest := &ranked.latest[0]
	if isPoll {
		latest = &ranked.latest[1]
	}
	if *latest != nil && (*latest).Region == region {
		return *latest
	}
	key := poolInRegion{ranked.pool, region, isPoll}
	if key.pool == nil {
		key.pool = p.together()
	}
	if d.byPool[key] == nil {
		scope := d.newScope(d.trace.Frame(to), region)
		scope.Before = !isPoll && to != NoSite
		scope.Parts = d.divide(p, key.pool, region)
		d.byPool[key] = scope
	}
	*latest = d.byPool[key]
	return *latest
}

// divide returns the parts of the computations of a pool.
func (d *divider) divide(p *pair, pool *Pool, region *Region) (parts []Part) {
	add := func(frame *Frame, share float64) {
		if share > 0 {
			parts = append(parts, Part{d.Scopes.scopeOf(scopeKey{work: frame, region: region}), share})
		}
	}
	awake := 1.0
	asleep := max(float64(pool.Length), sumOf(pool.Asleep))
	for _, w := range pool.Asleep {
		frame := d.trace.Frame(w.Site)
		if frame == nil {
			frame = d.share(&Frame{Site: Site{Function: "(asleep)"}, Outer: d.guess(p), function: &sleep})
		}
		add(frame, float64(w.Amount)/asleep)
		awake = 1 - sumOf(pool.Asleep)/asleep
	}
	samples := pool.Samples
	if len(samples) == 0 {
		samples = p.together().Samples
	}
	if len(samples) == 0 {
		samples = []Weight{{NoSite, 1}}
	}
	all := sumOf(samples)
	for _, w := range samples {
		frame := d.trace.Frame(w.Site)
		if frame == nil {
			frame = d.guess(p)
		}
		add(frame, awake*float64(w.Amount)/all)
	}
	return parts
}

// sleep stands for whatever a thread has slept or been blocked in.
var sleep = function{name: new(functionName)}

func sumOf(weights []Weight) (sum float64) {
	for _, w := range weights {
		sum += float64(w.Amount)
	}
	return sum
}

func (d *divider) guess(p *pair) *Frame {
	return d.share(between(d.trace.Frame(p.from), d.trace.Frame(p.to)))
}

// share makes equal frames one pointer.
func (d *divider) share(f *Frame) *Frame {
	if f == nil {
		return nil
	}
	if d.guesses[*f] == nil {
		d.guesses[*f] = f
	}
	return d.guesses[*f]
}
