package tracing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Limits of a trace. Below them, sums of sizes cannot overflow.
const (
	// MaxRanks bounds the ranks of one job.
	MaxRanks = 1 << 24
	// MaxBytes bounds the bytes of one block, and of all the blocks of one list.
	MaxBytes = 1 << 50
)

// index checks that the parts of t fit together, and fills in what is derived from them.
func (t *Trace) index() error {
	c := &t.contents
	if len(c.Programs) == 0 || len(c.Programs) > MaxRanks {
		return fmt.Errorf("%s: a trace has from 1 to %d ranks, not %d", c.Path, MaxRanks, len(c.Programs))
	}
	for id := 1; id < len(c.Comms); id++ {
		comm := &c.Comms[id]
		ranks := make(map[Rank]Rank, len(comm.Members))
		for r, world := range comm.Members {
			if _, twice := ranks[world]; twice || world < 0 || int(world) >= len(c.Programs) {
				return fmt.Errorf("%s: communicator %q lists rank %d twice, or there is no such rank", c.Path, comm.Name, world)
			}
			ranks[world] = Rank(r)
		}
		t.ranksIn[id] = ranks
	}
	var faults map[ActionID]error
	for id := range c.Actions {
		if err := t.validate(&c.Actions[id]); err != nil {
			if faults == nil {
				faults = map[ActionID]error{}
			}
			faults[ActionID(id)] = err
		}
	}
	for r := range c.Programs {
		if err := t.indexProgram(Rank(r), faults); err != nil {
			return err
		}
	}
	return nil
}

func (t *Trace) indexProgram(r Rank, faults map[ActionID]error) error {
	c := &t.contents
	program := &c.Programs[r]
	if program.File < 0 || int(program.File) >= len(c.Files) {
		return fmt.Errorf("%s: rank %d has no file", c.Path, r)
	}
	unknownSite := func(call Call) bool { return call.Site != NoSite && uint(call.Site) >= uint(len(c.Sites)) }
	if program.Calls != nil && (len(program.Calls) != len(program.Steps) || slices.ContainsFunc(program.Calls, unknownSite)) {
		return fmt.Errorf("%s: the calls of rank %d do not fit its steps and the sites", c.Path, r)
	}
	t.steps += len(program.Steps)
	for i, s := range program.Steps {
		id, shared := s.Action()
		if shared && int(id) < len(c.Actions) && faults == nil || !shared && s.high-infiniteHigh >= 1<<20 {
			continue
		}
		err := faults[id]
		if !shared {
			err = errors.New("the length of the computation is not finite")
		} else if int(id) >= len(c.Actions) {
			err = errors.New("the step refers to no action")
		}
		if err != nil {
			return &Finding{Code: "invalid-action", Severity: Error, Position: t.Position(r, i), Cause: err.Error(),
				Remedy: "correct the line, or the program that wrote it"}
		}
	}
	return nil
}

// infiniteHigh is the high bits of +Inf. Those of a NaN differ only below the exponent.
const infiniteHigh = 0x7ff00000

func (t *Trace) validate(a *Action) error {
	switch {
	case !(a.Amount >= 0) || math.IsInf(a.Amount, 0):
		return fmt.Errorf("%v is not a number of flops or seconds", a.Amount)
	case a.Kind == Compute || descriptions[a.Kind].name == "":
		return fmt.Errorf("a shared action cannot be of kind %v", a.Kind)
	case a.Comm < 0 || int(a.Comm) >= len(t.contents.Comms):
		return fmt.Errorf("there is no communicator %d", a.Comm)
	case a.Region != NoRegion && uint(a.Region) >= uint(len(t.contents.Regions)):
		return fmt.Errorf("there is no region %d", a.Region)
	}
	lists := cmp.Or(a.Extra, &noExtra)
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
