package tracing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
)

// Limits of a trace. Below them, sums of sizes cannot overflow.
const (
	// MaxRanks bounds the ranks of one job.
	MaxRanks = 1 << 24
	// MaxLength bounds the actions of one stream.
	MaxLength = 1<<31 - 2
	// MaxBytes bounds the bytes of one block, and of all the blocks of one list.
	MaxBytes = 1 << 50
)

// index checks that the parts of t fit together, and fills in what is derived from them.
func (t *Trace) index() error {
	c := &t.contents
	if len(c.Programs) == 0 || len(c.Programs) > MaxRanks {
		return fmt.Errorf("%s: a trace has from 1 to %d ranks, not %d", c.Path, MaxRanks, len(c.Programs))
	}
	t.table = &table{actions: c.Actions, readSize: room.readSize(len(c.Programs))}
	if err := t.indexComms(); err != nil {
		return err
	}
	if err := c.validatePaths(); err != nil {
		return err
	}
	t.frames = sync.OnceValue(c.makeFrames)
	// A shared action that is invalid does no harm unless a stream refers to it.
	mayBeInvalid := false
	for id := range c.Actions {
		mayBeInvalid = mayBeInvalid || t.validate(&c.Actions[id]) != nil
	}
	for r, program := range c.Programs {
		if program.File < 0 || int(program.File) >= len(c.Files) {
			return fmt.Errorf("%s: rank %d has no file", c.Path, r)
		}
		s := t.stream(Rank(r))
		if err := t.indexStream(Rank(r), s); err != nil {
			return err
		}
		if mayBeInvalid || s.hasInline {
			if err := t.validateStream(Rank(r), t.Cursor(Rank(r)), mayBeInvalid); err != nil {
				return err
			}
		}
	}
	t.indexThreads()
	return t.Err()
}

// indexComms gives each communicator its map of ranks. Those with equal members share one map and one list.
func (t *Trace) indexComms() error {
	c := &t.contents
	c.Comms = slices.Clone(c.Comms)
	byHash := map[uint64]int{}
	for id := 1; id < len(c.Comms); id++ {
		comm := &c.Comms[id]
		if comm.Boundary < 0 || comm.Boundary > 0 && int(comm.Boundary) >= len(comm.Members) {
			return fmt.Errorf("%s: a group of inter-communicator %q is empty", c.Path, comm.Name)
		}
		var hash uint64
		for _, world := range comm.Members {
			hash = (hash + uint64(world) + 1) * 0x9e3779b97f4a7c15
			hash ^= hash >> 32
		}
		if equal, found := byHash[hash]; found && slices.Equal(c.Comms[equal].Members, comm.Members) {
			comm.Members = c.Comms[equal].Members
			t.ranksIn[id] = t.ranksIn[equal]
			continue
		}
		byHash[hash] = id
		ranks := make(map[Rank]Rank, len(comm.Members))
		for r, world := range comm.Members {
			if _, twice := ranks[world]; twice || world < 0 || int(world) >= len(c.Programs) {
				return fmt.Errorf("%s: communicator %q lists rank %d twice, or there is no such rank", c.Path, comm.Name, world)
			}
			ranks[world] = Rank(r)
		}
		t.ranksIn[id] = ranks
	}
	return nil
}

func (t *Trace) indexStream(r Rank, s *Stream) error {
	c := &t.contents
	switch {
	case !s.knowsSites(len(c.Sites)):
		return fmt.Errorf("%s: the calls of rank %d do not fit the sites", c.Path, r)
	case int(s.sharedActions) > len(c.Actions):
		return fmt.Errorf("%s: rank %d refers to no action of this trace", c.Path, r)
	case s.Len() > MaxLength:
		return fmt.Errorf("%s: rank %d has more than the limit of %d actions", c.Path, r, MaxLength)
	}
	t.length += s.Len()
	t.hasInline = t.hasInline || s.hasInline
	if s.store != nil && !slices.Contains(t.stores, s.store) {
		t.stores = append(t.stores, s.store)
	}
	return nil
}

// validateStream looks at the inline actions of a stream, and at the shared ones if asked to.
func (t *Trace) validateStream(r Rank, c Cursor, alsoShared bool) error {
	for c.Next() {
		if form := c.head & formMask; form != inlineForm && (form != sharedForm || !alsoShared) {
			continue
		}
		a := c.Action()
		if err := t.validate(&a); err != nil {
			return &Finding{Code: "invalid-action", Severity: Error, Position: Position{t.File(r), c.Line()}, Cause: err.Error(),
				Remedy: "correct the line, or the program that wrote it"}
		}
	}
	return nil
}

func (t *Trace) validate(a *Action) error {
	switch {
	case a.Kind == Compute && math.IsInf(a.Amount, 1):
		return errors.New("the length of the computation is not finite")
	case !(a.Amount >= 0) || math.IsInf(a.Amount, 0):
		return fmt.Errorf("%v is not a number of flops or seconds", a.Amount)
	case a.Kind == Compute || descriptions[a.Kind].name == "":
		return fmt.Errorf("a shared action cannot be of kind %v", a.Kind)
	case a.Comm < 0 || int(a.Comm) >= len(t.contents.Comms):
		return fmt.Errorf("there is no communicator %d", a.Comm)
	case a.Thread < 0 || a.Thread >= MaxThreads:
		return fmt.Errorf("a rank has threads from 0 to %d, not %d", MaxThreads-1, a.Thread)
	case a.Region != NoRegion && uint(a.Region) >= uint(len(t.contents.Regions)):
		return fmt.Errorf("there is no region %d", a.Region)
	}
	lists := cmp.Or(a.Extra, &noExtra)
	for i, r := range lists.Group {
		if !t.HasRank(a.Comm, r) || i > 0 && r <= lists.Group[i-1] {
			return fmt.Errorf("%v lists rank %d out of order, or there is no such rank", a.Kind, r)
		}
	}
	if err := t.validateCounts(a, a.SendCount, lists.SendCounts, lists.Sends, a.SendType); err != nil {
		return err
	}
	return t.validateCounts(a, max(a.RecvCount, 0), lists.RecvCounts, lists.Recvs, a.RecvType)
}

func (t *Trace) validateCounts(a *Action, count int64, dense []int64, sparse []Block, datatype Datatype) error {
	size := t.Size(a.Comm)
	if dense != nil && len(dense) != size {
		return fmt.Errorf("%v has %d counts for %d ranks", a.Kind, len(dense), size)
	}
	total := float64(count)
	if dense == nil && a.Kind.Pattern() == ReduceScatter {
		total *= float64(size) // its shares travel as one block
	}
	for _, n := range dense {
		count = min(count, n)
		total += float64(n)
	}
	for i, block := range sparse {
		if uint(block.Peer) >= uint(size) || i > 0 && block.Peer <= sparse[i-1].Peer && !a.Kind.IsNeighborhood() {
			return fmt.Errorf("%v lists rank %d out of order, or there is no such rank", a.Kind, block.Peer)
		}
		count = min(count, block.Count)
		total += float64(block.Count)
	}
	if count < 0 {
		return fmt.Errorf("%v has the negative count %d", a.Kind, count)
	}
	if total*float64(max(datatype.Size(), 1)) > MaxBytes {
		return fmt.Errorf("%v moves more than the limit of %d bytes", a.Kind, int64(MaxBytes))
	}
	return nil
}
