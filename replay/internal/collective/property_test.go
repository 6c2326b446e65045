package collective

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

// A rendezvous runs schedules with no buffering at all: a send ends only when its receive is posted.
type rendezvous struct {
	ops [][]Op
	// pending holds each rank's requests since its last Waitall; nil once waited for. blocking is the one that it is in.
	pending  [][]*bool
	blocking []*bool
	// unmatched holds the sends (0) and the receives (1) of each link.
	unmatched map[link]*[2][]*bool
}

type link struct {
	src, dst rank
	channel  tracing.Kind
}

func (z *rendezvous) post(r rank, op Op) *bool {
	l, side := link{r, op.Peer, op.Channel}, 0
	if op.Opcode == Recv || op.Opcode == Irecv {
		l, side = link{op.Peer, r, op.Channel}, 1
	}
	if z.unmatched[l] == nil {
		z.unmatched[l] = new([2][]*bool)
	}
	queues, done := z.unmatched[l], new(bool)
	if other := queues[1-side]; len(other) > 0 {
		*other[0], *done = true, true
		queues[1-side] = other[1:]
	} else {
		queues[side] = append(queues[side], done)
	}
	return done
}

// step takes the next op of a rank, if it can.
func (z *rendezvous) step(r rank) (bool, error) {
	if len(z.ops[r]) == 0 || z.blocking[r] != nil && !*z.blocking[r] {
		return false, nil
	}
	switch op, pending := z.ops[r][0], z.pending[r]; {
	case op.Opcode.IsLocal() || op.Opcode == Fork || op.Opcode == Join:
	case op.Opcode == Waitall:
		if slices.ContainsFunc(pending, func(done *bool) bool { return done != nil && !*done }) {
			return false, nil
		}
		z.pending[r] = nil
	case op.Opcode == Wait:
		if op.Peer < 0 || int(op.Peer) >= len(pending) || pending[op.Peer] == nil {
			return false, fmt.Errorf("rank %d waits for request %d, which is not pending", r, op.Peer)
		}
		if !*pending[op.Peer] {
			return false, nil
		}
		pending[op.Peer] = nil
	case op.Peer < 0 || int(op.Peer) >= len(z.ops) || op.Bytes < 0:
		return false, fmt.Errorf("rank %d posts %+v", r, op)
	case op.Opcode == Isend || op.Opcode == Irecv:
		z.pending[r] = append(pending, z.post(r, op))
	default:
		z.blocking[r] = z.post(r, op)
	}
	z.ops[r] = z.ops[r][1:]
	return true, nil
}

// complete returns an error unless all schedules end, with every request matched and waited for.
func complete(ops [][]Op) error {
	z := rendezvous{slices.Clone(ops), make([][]*bool, len(ops)), make([]*bool, len(ops)), map[link]*[2][]*bool{}}
	for moved := true; moved; {
		moved = false
		for r := rank(0); int(r) < len(ops); {
			stepped, err := z.step(r)
			if err != nil {
				return err
			}
			moved = moved || stepped
			if !stepped {
				r++
			}
		}
	}
	for r := range ops {
		if len(z.ops[r]) > 0 || z.blocking[r] != nil && !*z.blocking[r] {
			return fmt.Errorf("rank %d is stuck with %d of its %d ops to go", r, len(z.ops[r]), len(ops[r]))
		}
		if slices.ContainsFunc(z.pending[r], func(done *bool) bool { return done != nil }) {
			return fmt.Errorf("rank %d leaves a request pending", r)
		}
	}
	return nil
}

func TestRendezvousFindsFaults(t *testing.T) {
	for name, ops := range map[string][][]Op{
		"head to head": {{{Opcode: Send, Peer: 1}, {Opcode: Recv, Peer: 1}}, {{Opcode: Send}, {Opcode: Recv}}},
		"unmatched":    {{{Opcode: Isend, Peer: 1}, {Opcode: Waitall}}, {}},
		"not waited":   {{{Opcode: Isend, Peer: 1}}, {{Opcode: Recv}}},
	} {
		if complete(ops) == nil {
			t.Errorf("%s passes", name)
		}
	}
}

func TestEveryAlgorithmEndsOnEverySizeThatItServes(t *testing.T) {
	datatypes := []tracing.Datatype{tracing.Byte, tracing.Double, tracing.Double, tracing.Derived(0), tracing.Derived(24)}
	for name := range libraries {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(1, 2))
			for _, s := range subjects(name) {
				for size := rank(1); size <= 70; size += 1 + rank(rng.IntN(1+int(size)/8)) {
					count := rng.Int64N(1 << rng.IntN(18))
					tr := newTrial(rng, s.options, s.kind, size, count, datatypes[rng.IntN(len(datatypes))])
					if rng.IntN(3) > 0 {
						tr.shareHosts(rng, 1+rng.Int32N(6))
					}
					if size%4 == rank(count%4) {
						tr.makeInPlace()
					}
					if rng.IntN(3) == 0 {
						tr.setOperation(rng.IntN(2) == 0)
					}
					ops, err := tr.ops(t)
					if errors.Is(err, ErrCannotServe) && size > 2 {
						continue
					}
					if err := errors.Join(err, complete(ops)); err != nil {
						t.Fatalf("%v: %v", tr, err)
					}
					if size%3 == 2 {
						checkLocalWorkChangesNoPost(t, *tr, ops)
					}
					if !s.kind.IsVector() {
						continue
					}
					tr.makeSparse()
					if sparse, _ := tr.ops(t); !reflect.DeepEqual(sparse, ops) {
						t.Fatalf("%v: sparse lists give other ops than dense ones", tr)
					}
				}
			}
		})
	}
}

func checkLocalWorkChangesNoPost(t *testing.T, tr trial, plain [][]Op) {
	tr.options.LocalWork = true
	ops, _ := tr.ops(t)
	for r := range ops {
		if slices.ContainsFunc(plain[r], isLocal) || !slices.Equal(slices.DeleteFunc(ops[r], isLocal), plain[r]) {
			t.Fatalf("%v: with local work, rank %d posts %v and not %v", &tr, r, ops[r], plain[r])
		}
	}
}

func isLocal(op Op) bool { return op.Opcode.IsLocal() }

// A rank in the middle of a million gets its first ops from a small buffer, and allocates nothing.
func TestSchedulesAreSmallAndAllocateNothing(t *testing.T) {
	const size = 1 << 20
	nodes := NewNodes(size, func(r rank) int32 { return int32(r / 8) })
	for name := range libraries {
		for _, s := range subjects(name) {
			s.options.LocalWork = true
			selector, err := NewSelector(s.options)
			if err != nil {
				t.Fatal(err)
			}
			a := newTrial(rand.New(rand.NewPCG(1, 2)), s.options, s.kind, 1, 3_000_000, tracing.Double).actions[0]
			a.Extra = nil
			var schedule Schedule
			allocations := testing.AllocsPerRun(1, func() {
				if selector.Start(&schedule, Call{Action: &a, Size: size, Rank: size / 2, Nodes: nodes}) == nil {
					for range 100 {
						schedule.Next()
					}
				}
			})
			if selector.Start(&schedule, Call{Action: &a, Size: size, Rank: size / 2, Nodes: nodes}) != nil {
				continue // the error is allocated
			}
			if allocations > 0 || cap(schedule.ops) > 4*scatteredWidth {
				t.Errorf("%+v: %v allocations, and room for %d ops", s, allocations, cap(schedule.ops))
			}
		}
	}
}

// An op must cost the same however many ranks there are.
func BenchmarkRingBroadcast(b *testing.B) {
	for _, size := range []rank{100, 10_000, 1_000_000} {
		b.Run(fmt.Sprint(size, " ranks"), func(b *testing.B) {
			selector, _ := NewSelector(Options{Library: MPICH, LocalWork: true})
			a := tracing.Action{Kind: tracing.Bcast, SendCount: 10 * mib, SendType: tracing.Byte}
			call := Call{Action: &a, Size: size, Rank: size / 2, Nodes: NewNodes(size, func(r rank) int32 { return int32(r) })}
			var s Schedule
			ops := 0
			for b.Loop() {
				if err := selector.Start(&s, call); err != nil {
					b.Fatal(err)
				}
				for next := s.Next(); len(next) > 0; next = s.Next() {
					ops += len(next)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(ops), "ns/post")
		})
	}
}
