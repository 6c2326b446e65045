package otf2

import (
	"math/bits"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// blocks are the bytes of one rank in a collective: for each peer and from each, or else in lists.
type blocks struct {
	send, recv int64
	lists      *tracing.Extra
}

// fill gives an action those of the sizes that its kind has: in elements of
// the given bytes where they divide, since libraries choose algorithms by both.
func (b blocks) fill(a *tracing.Action, element int64) {
	datatype := tracing.Byte
	if element > 1 && b.lists == nil && b.send%element == 0 && b.recv%element == 0 {
		datatype = tracing.DatatypeOfSize(int(element))
		b.send /= element
		b.recv /= element
	}
	switch pattern := a.Kind.Pattern(); {
	case pattern == tracing.Barrier || a.Kind == tracing.CommCreate:
	case pattern == tracing.ReduceScatter:
		a.RecvCount, a.RecvType = b.recv, datatype
	case pattern == tracing.Bcast || pattern.IsReduction():
		a.SendCount, a.SendType = b.send, datatype
	default:
		a.SendCount, a.SendType = b.send, datatype
		a.RecvCount, a.RecvType = b.recv, datatype
	}
	a.Extra = b.lists
}

// A sizer recovers the blocks of collectives from the totals that OTF2 has.
type sizer struct {
	recorder recorder
	// members and blocks are those of the latest collective, and doubt says how far they are an estimate.
	members []*contribution
	blocks  []blocks
	doubt   loss
}

// size returns the blocks of each member. If the collective is whole, the members are all its ranks, in order.
func (s *sizer) size(members []*contribution, whole bool) []blocks {
	s.members = members
	s.blocks = s.blocks[:0]
	s.doubt = noLoss
	for _, p := range members {
		switch {
		case p.comm.second != nil:
			s.blocks = append(s.blocks, p.blocksBetweenGroups())
		case s.recorder == ezTrace:
			s.blocks = append(s.blocks, p.plainBlocks())
		default:
			s.blocks = append(s.blocks, p.summedBlocks())
		}
	}
	switch {
	case !whole || len(members) == 1:
	case members[0].comm.second != nil:
		s.compareGroups(members[0])
	default:
		s.compare(members[0])
	}
	return s.blocks
}

// compare betters each rank's own reading with the records of its peers.
func (s *sizer) compare(first *contribution) {
	exact := true
	switch first.kind.Pattern() {
	case tracing.Bcast, tracing.Reduce, tracing.Gather, tracing.Scatter:
		// In place, the root's total lacks its own block or not, depending on the recorder.
		root := s.members[first.root]
		if s.recorder != ezTrace && (root.sent == 0) != (root.received == 0) {
			s.blocks[root.me] = s.blocks[(int(root.me)+1)%len(s.members)]
		}
	case tracing.Allreduce, tracing.Allgather, tracing.Alltoall:
		s.doubtInPlace(first.sent)
	case tracing.Scan, tracing.Exscan:
		// The totals of the middle rank fit two blocks, and those of the first only one.
		for i, p := range s.members {
			if s.recorder != ezTrace && (p.fitsPrefix(s.blocks[0].send, 0) || p.fitsPrefix(s.blocks[0].send, 1)) {
				s.blocks[i] = s.blocks[0]
			}
		}
	case tracing.Gatherv:
		own := s.column(sent)
		s.blocks[first.root] = blocks{send: own[first.root], lists: &tracing.Extra{RecvCounts: own}}
	case tracing.Scatterv:
		exact = s.scatterv(first.root)
	case tracing.Allgatherv:
		exact = s.allgatherv()
	case tracing.ReduceScatter:
		exact = first.kind == tracing.ReduceScatterBlock || s.reduceScatter()
	case tracing.Alltoallv:
		exact = s.alltoallv()
	}
	if !exact && s.doubt != wideTotals {
		s.doubt = spreadTotals
	}
}

func sent(p *contribution) int64     { return p.sent }
func received(p *contribution) int64 { return p.received }

func (s *sizer) column(field func(*contribution) int64) []int64 { return s.columnOf(s.members, field) }

// sum stops short of overflowing, far above any total.
func sum(list []int64) (total int64) {
	for _, n := range list {
		total = min(total+n, 1<<62)
	}
	return total
}

func isEven(list []int64) bool { return slices.Min(list) == slices.Max(list) }

// doubtInPlace notes a total of equal blocks that may lack the rank's own, or not.
func (s *sizer) doubtInPlace(total int64) {
	ranks := int64(len(s.members))
	if s.recorder == scoreP && total != 0 && total%ranks == 0 && total%(ranks-1) == 0 {
		s.doubt = maybeInPlace
	}
}

func (s *sizer) scatterv(root tracing.Rank) bool {
	shares, total := s.column(received), s.members[root].sent
	own := shares[root]
	shares[root] = 0
	rest := total - sum(shares)
	if rest < 0 || rest != own && own != 0 && s.recorder != ezTrace {
		return false
	}
	shares[root] = rest
	s.blocks[root] = blocks{recv: rest, lists: &tracing.Extra{SendCounts: shares}}
	return true
}

func (s *sizer) allgatherv() bool {
	shares := s.shares(sent, received)
	if shares == nil {
		return false
	}
	lists := &tracing.Extra{RecvCounts: shares}
	for i := range s.blocks {
		s.blocks[i] = blocks{send: shares[i], lists: lists}
	}
	return true
}

func (s *sizer) reduceScatter() bool {
	shares := s.shares(received, sent)
	if shares == nil {
		return false
	}
	all := blocks{recv: shares[0]}
	if !isEven(shares) {
		all = blocks{lists: &tracing.Extra{RecvCounts: shares}}
	}
	for i := range s.blocks {
		s.blocks[i] = all
	}
	return true
}

// shares returns each rank's block, where one of its totals is that block once for
// each peer and the other is all the blocks. It is nil if the totals do not add up so.
func (s *sizer) shares(repeated, all func(*contribution) int64) []int64 {
	ranks := int64(len(s.members))
	ways := []int64{ranks, ranks - 1} // the second is in place
	if s.recorder == ezTrace {
		ways = []int64{1}
	}
	for _, peers := range ways {
		shares := s.column(func(p *contribution) int64 { return repeated(p) / peers })
		total := sum(shares)
		misfit := func(p *contribution) bool {
			if peers < ranks && s.recorder != ezTrace {
				return repeated(p)%peers != 0 || all(p) != total-shares[p.me]
			}
			return repeated(p)%peers != 0 || all(p) != total
		}
		if !slices.ContainsFunc(s.members, misfit) {
			if isEven(shares) {
				s.doubtInPlace(total)
			}
			return shares
		}
	}
	return nil
}

// maxSpreadRanks bounds the matrix of an alltoallv, which takes 16 bytes for each pair of ranks.
const maxSpreadRanks = 4096

// alltoallv spreads what each rank sends in proportion to what the others have
// yet to receive, so that every row and every column adds up. It reports whether nothing was to spread.
func (s *sizer) alltoallv() bool {
	rows, columns := s.column(sent), s.column(received)
	ranks, left := int64(len(rows)), sum(columns)
	if left != sum(rows) || isEven(rows) && isEven(columns) || left > tracing.MaxBytes {
		return left == 0 && sum(rows) == 0
	}
	if ranks > maxSpreadRanks {
		s.doubt = wideTotals
		return false
	}
	matrix := make([][]int64, ranks)
	for i, row := range rows {
		matrix[i] = apportion(row, columns, left)
		left -= row
	}
	s.setMatrix(matrix)
	return false
}

// setMatrix gives each member a row, which it sends, and a column, which it receives.
func (s *sizer) setMatrix(matrix [][]int64) {
	for i := range matrix {
		from := s.column(func(p *contribution) int64 { return matrix[p.me][i] })
		s.blocks[i] = blocks{lists: &tracing.Extra{SendCounts: matrix[i], RecvCounts: from}}
	}
}

// apportion takes amount out of room, whose sum is total, in proportion and to the byte.
func apportion(amount int64, room []int64, total int64) []int64 {
	shares := make([]int64, len(room))
	var passed, given uint64
	for i := 0; i < len(room) && amount > 0; i++ {
		passed += uint64(room[i])
		high, low := bits.Mul64(uint64(amount), passed)
		due, _ := bits.Div64(high, low, uint64(total))
		shares[i] = int64(due - given)
		room[i] -= shares[i]
		given = due
	}
	return shares
}
