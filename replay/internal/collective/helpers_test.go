package collective

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

// libraries holds the menus of each release, by its spelling.
var libraries = func() map[string]library {
	all := map[string]library{}
	for _, r := range releases {
		if all[r.library] == nil {
			all[r.library] = r.menus()
		} else {
			all[r.library+"@"+r.name] = r.menus()
		}
	}
	return all
}()

// A trial is one collective, with each rank's action.
type trial struct {
	options Options
	actions []tracing.Action
	root    rank
	hosts   []int32
}

func (tr *trial) size() rank { return rank(len(tr.actions)) }

func (tr *trial) String() string {
	a := tr.actions[0]
	return fmt.Sprintf("%s %v %v: %v on %d ranks, root %d, counts %d %d %v of %d bytes, hosts %v, in place %v, commutes %v",
		tr.options.Library, tr.options.Algorithms, tr.options.Settings, a.Kind, tr.size(), tr.root,
		a.SendCount, a.RecvCount, a.Extra, a.SendType.Size(), tr.hosts, a.InPlace, !a.NonCommutative)
}

// newTrial draws a valid call of about count elements. Vector forms get uneven lists with some zeros.
func newTrial(rng *rand.Rand, options Options, kind tracing.Kind, size rank, count int64, datatype tracing.Datatype) *trial {
	tr := &trial{options: options, actions: make([]tracing.Action, size)}
	if kind.HasRoot() {
		tr.root = rank(rng.Int32N(int32(size)))
	}
	zeros := []float64{0, 0.3, 0.95}[rng.IntN(3)]
	draw := func() []int64 {
		counts := make([]int64, size)
		for i := range counts {
			if count > 0 && rng.Float64() >= zeros {
				counts[i] = 1 + rng.Int64N(2*count)
			}
		}
		return counts
	}
	shares := draw()
	matrix := make([][]int64, size)
	for r := range matrix {
		if kind.Pattern() == tracing.Alltoallv || kind.IsNeighborhood() {
			matrix[r] = draw()
		}
	}
	for r := range size {
		a := tracing.NewAction(kind)
		a.Root = tr.root
		if kind.Pattern() != tracing.Barrier {
			a.SendCount, a.RecvCount = count, count
			a.SendType, a.RecvType = datatype, datatype
		}
		switch pattern := kind.Pattern(); {
		case !kind.IsVector():
		case matrix[r] != nil:
			a.Extra = &tracing.Extra{SendCounts: matrix[r]}
			for _, row := range matrix {
				a.Extra.RecvCounts = append(a.Extra.RecvCounts, row[r])
			}
		case pattern == tracing.Scatterv:
			a.RecvCount, a.Extra = shares[r], &tracing.Extra{SendCounts: shares}
		default:
			a.SendCount, a.Extra = shares[r], &tracing.Extra{RecvCounts: shares}
		}
		tr.actions[r] = a
		tr.hosts = append(tr.hosts, int32(r))
	}
	if kind.IsNeighborhood() {
		tr.makeSparse()
	}
	return tr
}

// shareHosts puts the ranks on so many hosts, at random or in runs.
func (tr *trial) shareHosts(rng *rand.Rand, hosts int32) {
	inRuns := rng.IntN(2) == 0
	for r := range tr.hosts {
		tr.hosts[r] = rng.Int32N(hosts)
		if inRuns {
			tr.hosts[r] = int32(r) * hosts / int32(len(tr.hosts))
		}
	}
}

// makeInPlace gives the call MPI_IN_PLACE, under which two ranks send each other blocks of one size.
func (tr *trial) makeInPlace() {
	for r := range tr.actions {
		a := &tr.actions[r]
		a.InPlace = true
		for peer := 0; a.Kind.Pattern() == tracing.Alltoallv && peer < r; peer++ {
			a.Extra.SendCounts[peer] = a.Extra.RecvCounts[peer]
			tr.actions[peer].Extra.RecvCounts[r] = a.Extra.RecvCounts[peer]
		}
	}
}

func (tr *trial) makeSparse() {
	sparse := func(counts []int64) (list []tracing.Block) {
		if counts != nil {
			list = []tracing.Block{}
		}
		for peer, count := range counts {
			if count > 0 {
				list = append(list, tracing.Block{Peer: rank(peer), Count: count})
			}
		}
		return list
	}
	for r, a := range tr.actions {
		if a.Extra != nil && a.Extra.Sends == nil && a.Extra.Recvs == nil {
			tr.actions[r].Extra = &tracing.Extra{Sends: sparse(a.Extra.SendCounts), Recvs: sparse(a.Extra.RecvCounts)}
		}
	}
}

// setOperation gives a reduction a user-defined operation.
func (tr *trial) setOperation(commutes bool) {
	for r := range tr.actions {
		if a := &tr.actions[r]; a.Kind.IsReduction() {
			a.UserDefined, a.NonCommutative = true, !commutes
		}
	}
}

// ops returns the whole schedule of each rank. That of a Fork follows the Join that waits for it.
func (tr *trial) ops(t testing.TB) ([][]Op, error) {
	selector, err := NewSelector(tr.options)
	if err != nil {
		t.Fatal(err)
	}
	nodes := NewNodes(tr.size(), func(r rank) int32 { return tr.hosts[r] })
	all := make([][]Op, tr.size())
	var s Schedule
	for r := range tr.size() {
		call := Call{Action: &tr.actions[r], Size: tr.size(), Rank: r, Root: tr.root, Nodes: nodes}
		selector.Enter(&call)
		if err := selector.Start(&s, call); err != nil {
			return nil, err
		}
		all[r] = drain(&s)
	}
	return all, nil
}

func drain(s *Schedule) (all []Op) {
	var forked []Op
	for ops := s.Next(); len(ops) > 0; ops = s.Next() {
		for _, op := range ops {
			all = append(all, op)
			switch op.Opcode {
			case Fork:
				all[len(all)-1].Peer = 0 // which means something only among the latest ops
				var other Schedule
				s.Fork(&op, &other)
				forked = append(forked, drain(&other)...)
			case Join:
				all, forked = append(all, forked...), nil
			}
		}
	}
	return all
}

// A subject is a collective under one way to choose its algorithm.
type subject struct {
	kind    tracing.Kind
	options Options
}

// subjects lists every collective of a library, under its own choice and under each algorithm.
func subjects(name string) (all []subject) {
	const detachedBelow = 64 * kib
	for _, kind := range slices.Sorted(maps.Keys(libraries[name])) {
		all = append(all, subject{kind, Options{Library: name, DetachedBelow: detachedBelow}})
		m := libraries[name][kind]
		for _, algorithm := range m.names() {
			if len(m.names()) > 1 {
				all = append(all, subject{kind, Options{Library: name, DetachedBelow: detachedBelow, Algorithms: map[string]string{nameOf(kind): algorithm}}})
			}
		}
		for _, selector := range selectors[1:] {
			if name == SimGrid && ompiSelector[kind] != nil {
				settings := map[string]string{selectorKey: selector}
				all = append(all, subject{kind, Options{Library: name, DetachedBelow: detachedBelow, Settings: settings}})
				all = append(all, subject{kind, Options{Library: name, Settings: settings}}) // with the census
			}
		}
	}
	return all
}
