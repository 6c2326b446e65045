package extrapolate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
)

// A lifting is what the writers of a new trace have in common.
type lifting struct {
	*plan
	followers [][]tracing.Rank
	instances []instances
	programs  []tracing.Program
	// pools is indexed by recorded rank.
	pools [][]tracing.Pool
}

// lift writes the new trace, on all cores.
func (p *plan) lift(ctx context.Context) (*tracing.Trace, error) {
	recorded, ranks := p.base.Contents(), p.layout.sides.ranks()
	name := fmt.Sprintf("%s on %d ranks", p.base.Path(), ranks)
	c := tracing.Contents{
		Path: name, Files: []string{name}, Programs: make([]tracing.Program, ranks), Extrapolated: p.origin(),
		Library: recorded.Library, Release: recorded.Release, Vendor: recorded.Vendor,
		Sites: recorded.Sites, Regions: recorded.Regions, Exact: recorded.Exact, Untagged: recorded.Untagged,
	}
	l := &lifting{plan: p, followers: p.layout.followers(), programs: c.Programs, pools: p.pools()}
	c.Comms, l.instances = p.makeComms(l.followers)

	builder := tracing.NewBuilder()
	var taken atomic.Int32
	var cores sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), p.base.Ranks()) {
		w := &lifter{lifting: l, writer: builder.NewWriter(), factors: map[factorKey]float64{}}
		cores.Go(func() {
			for rank := tracing.Rank(taken.Add(1) - 1); int(rank) < p.base.Ranks() && builder.Err() == nil; rank = tracing.Rank(taken.Add(1) - 1) {
				w.liftRank(ctx, rank)
			}
		})
	}
	cores.Wait()
	if err := cmp.Or(ctx.Err(), p.base.Err()); err != nil {
		return nil, err
	}
	return builder.Build(c)
}

// A lifter writes the followers of one recorded rank after the other.
type lifter struct {
	*lifting
	writer  *tracing.Writer
	factors map[factorKey]float64
	// rank is the recorded one.
	rank tracing.Rank
}

type factorKey struct {
	seriesKey
	newRole role
}

// A follower is a new rank that is being written.
type follower struct {
	rank   tracing.Rank
	at     vector
	role   role
	stream *tracing.Stream
	line   int
	// instance stands for comm, which is the recorded communicator that it has used last.
	comm     tracing.CommID
	instance instance
	hub      *hub
}

// A resized step has what is the same for all followers.
type resized struct {
	step
	// factor is that on the work of a follower with the recorded rank's role, or on the bytes of a call.
	factor float64
	// toDst and toSrc are the offsets of its peers.
	toDst, toSrc vector
}

// liftRank reads a recorded rank once, a stretch at a time, and writes each stretch for all its followers.
func (w *lifter) liftRank(ctx context.Context, rank tracing.Rank) {
	const stretch = 1 << 10
	w.rank = rank
	var followers []follower
	for _, r := range w.followers[rank] {
		f := follower{rank: r, at: w.layout.sides.coordinates(r), role: roleAmong(r, len(w.programs)), stream: new(tracing.Stream)}
		if followers == nil { // one follower is enough to be the busiest
			f.role |= busiestRank
		}
		w.programs[r] = tracing.Program{Stream: f.stream, Cores: w.base.Contents().Programs[rank].Cores, Pools: w.pools[rank]}
		followers = append(followers, f)
	}
	var steps []resized
	flush := func() {
		for i := range followers {
			w.writer.Select(followers[i].stream)
			for j := range steps {
				w.write(&followers[i], &steps[j])
			}
		}
		steps = steps[:0]
	}
	for s := range w.base.steps(rank) {
		if steps = append(steps, w.resize(s)); len(steps) == stretch {
			if flush(); ctx.Err() != nil {
				return
			}
		}
	}
	flush()
}

func (w *lifter) workFactorOf(key seriesKey, newRole role) float64 {
	factor, known := w.factors[factorKey{key, newRole}]
	if !known {
		factor = w.workFactor(key, newRole, w.base, w.layout.sides)
		w.factors[factorKey{key, newRole}] = factor
	}
	return factor
}

func (w *lifter) bytesFactor(c *conversation, axes axisSet) float64 {
	return w.workFactorOf(bytesKey(c, axes), 0)
}

func (w *lifter) resize(s *step) resized {
	r := resized{step: *s, factor: 1}
	a, c := &r.action, s.call.conversation
	switch {
	case isComputation(a.Kind) && !a.Waits:
		r.factor = w.workFactorOf(s.workKey(), s.role)
		if a.Kind == tracing.Poll {
			a.Number = scale(a.Number, w.workFactorOf(seriesKey{polls: s.call}, 0))
		}
	case a.Kind.IsOnFile():
		r.factor = w.workFactorOf(fileKey(s.call), 0)
	case c != nil:
		r.factor = w.bytesFactor(c, s.axes)
	}
	if a.Dst >= 0 {
		r.toDst = w.base.grid.offset(w.rank, w.base.WorldRank(a.Comm, a.Dst))
	}
	if a.Src >= 0 {
		r.toSrc = w.base.grid.offset(w.rank, w.base.WorldRank(a.Comm, a.Src))
	}
	if c == nil || a.Kind.IsCollective() {
		return r
	}
	a.Tag = w.tagOf(c, a.Tag)
	a.RecvTag = w.tagOf(c, a.RecvTag)
	if half, sends := a.SendHalf(); sends && r.factor != 1 {
		a.SendCount = scale(half.Bytes, r.factor)
		a.SendType = tracing.Byte
	}
	// A receive takes the size of its send, which a neighbour of another shape may choose otherwise.
	if _, receives := a.RecvHalf(); receives {
		a.RecvCount = -1
	}
	return r
}

// scale multiplies a size. What was not empty stays so.
func scale(size int64, factor float64) int64 {
	if size <= 0 {
		return size
	}
	return int64(min(max(math.Round(float64(size)*factor), 1), tracing.MaxBytes))
}

func (w *lifter) emit(f *follower, a *tracing.Action, site tracing.SiteID) {
	f.line++
	w.writer.Append(a, f.line, tracing.Call{Site: site})
}

// instanceOf returns the communicator that a follower has in place of a recorded one.
func (w *lifter) instanceOf(f *follower, comm tracing.CommID) instance {
	if f.instance.group == nil || f.comm != comm {
		f.comm = comm
		f.instance = w.instances[comm][w.instanceKey(w.layout, comm, f.at)]
	}
	return f.instance
}

func (w *lifter) write(f *follower, s *resized) {
	a, c := s.action, s.call.conversation
	switch {
	case isComputation(a.Kind):
		w.compute(f, s)
		return
	case a.Kind.IsOnFile():
		w.onFile(f, s)
		return
	case a.Kind.IsCollective():
		w.collective(f, s)
		return
	case c != nil && c.pattern == star && !w.lost[c]:
		w.starMessage(f, s)
		return
	}
	in := w.instanceOf(f, a.Comm)
	a.Comm = in.id
	if a.Dst >= 0 {
		a.Dst = w.peer(f, in, s.toDst, c)
	}
	if a.Src >= 0 {
		a.Src = w.peer(f, in, s.toSrc, c)
	} else if a.Src == tracing.AnySource && w.lost[c] {
		a.Src = tracing.ProcNull
	}
	if a.Src == tracing.ProcNull {
		a.Wildcard = false
	}
	if f.hub != nil && len(f.hub.requests) > 0 && !a.Kind.IsNonBlocking() {
		w.complete(f, &a, s.site)
	} else if a.Kind != tracing.Probe || a.Src != tracing.ProcNull {
		w.emit(f, &a, s.site)
	}
}

// peer returns the rank at an offset from a follower, in a communicator. It is ProcNull if the message is left out.
func (w *lifter) peer(f *follower, in instance, offset vector, c *conversation) tracing.Rank {
	at, found := w.layout.move(f.at, offset)
	if found != present || w.lost[c] {
		return tracing.ProcNull
	}
	return in.places[w.layout.sides.rankAt(at)]
}

func (w *lifter) compute(f *follower, s *resized) {
	a, factor := s.action, s.factor
	if s.role != 0 && !a.Waits {
		factor = w.workFactorOf(s.workKey(), w.roleOf(f, s))
	}
	a.Amount *= factor
	if f.hub != nil {
		f.hub.work = a
	}
	w.emit(f, &a, s.site)
}

// roleOf returns what is left of a recorded rank's role for a follower.
func (w *lifter) roleOf(f *follower, s *resized) role {
	isHeir := func(comm tracing.CommID) bool {
		in := w.instanceOf(f, comm)
		return in.members[in.heirs[w.base.RankIn(comm, w.rank)]] == f.rank
	}
	kept := s.role & f.role
	if s.role&rootBefore != 0 && isHeir(s.commBefore) {
		kept |= rootBefore
	}
	if s.role&rootAfter != 0 && isHeir(s.commAfter) {
		kept |= rootAfter
	}
	return kept
}
