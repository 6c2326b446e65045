package transcript

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

// A comm is a communicator whose members are all in the world. The program's others have none, and their calls are gaps.
type comm struct {
	// name is the same at every member, and no other communicator's. The world's is empty.
	name    string
	members []stride
	// rank is this rank's place among them.
	size, rank tracing.Rank
	// boundary is the [tracing.Comm.Boundary] of an inter-communicator.
	boundary tracing.Rank
	// made counts what has been made of it, by a label that all who take part agree on.
	made map[string]int
	// files are those that have been opened on it, one for each name.
	files []*openFile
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

// peer turns a rank that the program gives into one of the trace, which counts through both groups of an inter-communicator.
func (c *comm) peer(given int32) tracing.Rank {
	switch r := tracing.Rank(given); {
	case given == ring.Itself:
		return c.rank
	case r >= 0 && c.rank < c.boundary:
		return r + c.boundary
	default:
		return r
	}
}

// local is like peer for a rank of the caller's own group.
func (c *comm) local(given int32) tracing.Rank {
	if c.rank < c.boundary {
		return tracing.Rank(given)
	}
	return tracing.Rank(given) + c.boundary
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
	return &comm{name: c.nextName(label), members: c.members, size: c.size, rank: c.rank, boundary: c.boundary}
}

func digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

const onUnknownComm = "on a communicator that reaches beyond this job or was made by another gap"

// commOf returns the communicator of a call, or leaves a gap and returns nil.
func (t *Transcript) commOf(c call) *comm {
	known := t.comms[c.Comm]
	if known == nil {
		t.gapFor(c, onUnknownComm)
	}
	return known
}

// groups returns the group that the parts of a call list, and the remote one if there is any.
func (t *Transcript) groups() (groups [2][]stride) {
	for _, part := range t.parts {
		group := &groups[part.Send.Tag]
		*group = append(*group, stride{tracing.Rank(part.Send.Peer), tracing.Rank(part.Send.Count), tracing.Rank(part.Send.Size)})
	}
	return groups
}

// madeBy returns the communicator that a call has made, without a name. It is empty if there is none, or one beyond this job.
func (t *Transcript) madeBy(c call) *comm {
	if c.Object == 0 {
		return &comm{}
	}
	groups := t.groups()
	first, second := groups[0], groups[1]
	if second == nil {
		return newComm("", first, t.world.rank)
	}
	// Both groups must put the same one first.
	if second[0].first < first[0].first {
		first, second = second, first
	}
	made := newComm("", slices.Concat(first, second), t.world.rank)
	for _, s := range first {
		made.boundary += s.count
	}
	return made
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
	child := t.madeBy(c)
	child.name = parent.nextName(label)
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
	switch made := t.madeBy(c); {
	case made.size > 0:
		label := "group" + digest(fmt.Sprint(made.members))
		if made.boundary > 0 {
			label = "inter" + digest(fmt.Sprint(made.members, made.boundary))
		}
		made.name = cmp.Or(t.comms[c.Comm], t.world).nextName(label + "_")
		t.comms[c.Object] = made
		t.agree(c, made)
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
