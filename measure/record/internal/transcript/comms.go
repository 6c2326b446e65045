package transcript

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A comm is a communicator whose members are all in the world. The program's others have none, and their calls are gaps.
type comm struct {
	// name is the same at every member, and no other communicator's. The world's is empty.
	name    string
	members []stride
	// rank is this rank's place among them.
	size, rank tracing.Rank
	// made counts what has been made of it, by a label that all who take part agree on.
	made map[string]int
	// defined says that the file has its line.
	defined bool
	// hasBuffer says that it has its own for buffered sends, and unflushed that it has had one since its last flush.
	hasBuffer, unflushed bool
}

// A stride is count ranks of the world, from first in steps of step.
type stride struct{ first, count, step tracing.Rank }

func newComm(name string, members []stride, self tracing.Rank) *comm {
	c := &comm{name: name, members: members}
	for member := range c.each {
		if member == self {
			c.rank = c.size
		}
		c.size++
	}
	return c
}

// each yields the members in their order.
func (c *comm) each(yield func(tracing.Rank) bool) {
	for _, s := range c.members {
		for i := range s.count {
			if !yield(s.first + i*s.step) {
				return
			}
		}
	}
}

// nextName counts one more child of the label, and returns its name, such as cart1.split2.
func (c *comm) nextName(label string) string {
	const longest = 40
	if c.made == nil {
		c.made = map[string]int{}
	}
	c.made[label]++
	name := fmt.Sprint(label, c.made[label])
	switch {
	case c.name == "":
		return name
	case len(c.name) > longest:
		return "c" + digest(c.name) + "." + name
	}
	return c.name + "." + name
}

// twin returns a new communicator with the same members.
func (c *comm) twin(label string) *comm {
	return &comm{name: c.nextName(label), members: c.members, size: c.size, rank: c.rank}
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

const onUnknownComm = "on an inter-communicator, or on one that reaches beyond this job or was made by another gap"

// commOf returns the communicator of a call, or leaves a gap and returns nil.
func (t *Transcript) commOf(c call) *comm {
	known := t.comms[c.Comm]
	if known == nil {
		t.gapFor(c, onUnknownComm)
	}
	return known
}

func (t *Transcript) members() []stride {
	members := make([]stride, len(t.parts))
	for i, part := range t.parts {
		members[i] = stride{tracing.Rank(part.Send.Peer), tracing.Rank(part.Send.Count), tracing.Rank(part.Send.Size)}
	}
	return members
}

// agree writes the collective by which the callers make a communicator.
func (t *Transcript) agree(c call, callers *comm) {
	l := t.lineOf(c, c.kind)
	l.comm = callers
	t.perform(c, &l)
}

func (t *Transcript) duplicate(c call) {
	if parent := t.commOf(c); parent != nil {
		t.comms[c.Object] = parent.twin("dup")
		t.agree(c, parent)
	}
}

// divide takes a call by all of a communicator that gives each a part of it, or none. A part is named after its first member.
func (t *Transcript) divide(c call) {
	parent := t.commOf(c)
	if parent == nil {
		return
	}
	label := "split"
	switch {
	case c.name == "MPI_Cart_create":
		label = "cart"
	case strings.Contains(strings.ToLower(c.name), "graph"):
		label = "graph"
	}
	child := newComm(parent.nextName(label), t.members(), t.world.rank)
	if child.size > 0 {
		if child.size < parent.size {
			child.name += fmt.Sprint("_", child.members[0].first)
		}
		t.comms[c.Object] = child
	}
	t.agree(c, parent)
}

// unite takes a call by only the members of the new communicator. It is named after all of them, and they count it apart from others.
func (t *Transcript) unite(c call) {
	members := t.members()
	switch {
	case len(members) > 0:
		parent := cmp.Or(t.comms[c.Comm], t.world)
		t.comms[c.Object] = newComm(parent.nextName("group"+digest(fmt.Sprint(members))+"_"), members, t.world.rank)
		t.agree(c, t.comms[c.Object])
	case t.comms[c.Comm] != nil: // this rank is not in the group
		t.local(c)
	default:
		t.gapFor(c, onUnknownComm)
	}
}

// disconnect waits for the other members, which freeing does not.
func (t *Transcript) disconnect(c call) {
	if on := t.commOf(c); on != nil {
		t.agree(c, on)
	}
	delete(t.comms, c.Comm)
}

func (t *Transcript) freeComm(c call) {
	delete(t.comms, c.Comm)
	t.local(c)
}
