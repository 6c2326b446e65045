// Package stacks turns the stacks that the recorder notes into the sites of one rank, and its samples into pools.
//
// A [Tree] names each frame, leaves out those that are not the program's doing, and gives each path a number.
// A [Sampler] divides the time among the threads that were sampled, and sums it by pair of calls. The memory of both
// is bounded, whatever the length of the run and the depth of its recursions.
package stacks

import (
	"os"
	"slices"

	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/symbols"
	"github.com/retrace-mpi/retrace/tracing"
)

// mostSites bounds a tree. Past half of it, a sample gets no new site for its line, but only for its function.
// Past all of it, a sample goes to the longest part of its path that has a site, and a call keeps only its innermost frame.
const mostSites = 1 << 16

// A Tree holds the call paths of a rank.
type Tree struct {
	workingFolder string
	objects       map[uint32]*object
	versions      map[version]*object
	program       *object
	codes         map[uint64]symbols.Place
	named         map[ring.Frame]*named
	frames        map[frame]*frame

	// nodes are by site, from 1.
	nodes []node
	sites map[step]tracing.SiteID
}

// A step leads from a site to one within it.
type step struct {
	caller tracing.SiteID
	frame  *frame
	// call and instruction keep apart the calls of MPI on one line, and those in a function without lines.
	call        string
	instruction uint64
}

type node struct {
	caller  tracing.SiteID
	frame   *frame
	defined bool
}

// NewTree returns an empty tree.
func NewTree() *Tree {
	folder, _ := os.Getwd()
	return &Tree{
		workingFolder: folder,
		objects:       map[uint32]*object{},
		versions:      map[version]*object{},
		codes:         map[uint64]symbols.Place{},
		named:         map[ring.Frame]*named{},
		frames:        map[frame]*frame{},
		nodes:         []node{{defined: true}},
		sites:         map[step]tracing.SiteID{},
	}
}

// Learn takes the note of a [ring.Object] or of [ring.PythonCode].
func (t *Tree) Learn(note *ring.Note) {
	if note.Type == ring.Object {
		t.addObject(note)
	} else {
		t.addCode(note)
	}
}

// CallSite returns the site of a [ring.CallStack], which no other MPI function has.
func (t *Tree) CallSite(note *ring.Note) tracing.SiteID {
	call := note.Call()
	stack := withoutStartUp(withoutBindings(t.unfold(note.Frames()), call))
	path := flatten(stack)
	if len(path) == 0 {
		return t.enter(step{frame: t.share(frame{Place: symbols.Place{Function: call}}), call: call})
	}
	last := step{frame: path[len(path)-1], call: call, instruction: stack[len(stack)-1].at}
	caller, isWhole := t.descend(path[:len(path)-1])
	last.caller = caller
	if !isWhole || t.isFull() && t.sites[last] == tracing.NoSite {
		last.caller = tracing.NoSite
	}
	return t.enter(last)
}

// sampleSite returns the site of a sample's path.
func (t *Tree) sampleSite(path []*frame) tracing.SiteID {
	if len(path) == 0 {
		return tracing.NoSite
	}
	caller, isWhole := t.descend(path[:len(path)-1])
	last := step{caller: caller, frame: path[len(path)-1]}
	if t.sites[last] == tracing.NoSite && len(t.nodes) > mostSites/2 {
		last.frame = t.withoutLine(last.frame)
	}
	if !isWhole || t.isFull() && t.sites[last] == tracing.NoSite {
		return caller
	}
	return t.enter(last)
}

func (t *Tree) withoutLine(f *frame) *frame {
	coarse := *f
	coarse.Line = 0
	coarse.later.exact = f.later.start
	return t.share(coarse)
}

func (t *Tree) isFull() bool { return len(t.nodes) > mostSites }

// descend returns the site of a path, or of as much of it as there is room for.
//
// A recursion would give a site to each depth and, if it branches, to each of its leaves. So a frame
// that is already twice on the path is passed over. Every function of the path stays on it.
func (t *Tree) descend(path []*frame) (site tracing.SiteID, isWhole bool) {
	var kept []*frame
	for _, f := range path {
		first := slices.Index(kept, f)
		if first >= 0 && slices.Contains(kept[first+1:], f) || len(kept) >= tracing.MaxDepth-1 {
			continue
		}
		kept = append(kept, f)
		next := step{caller: site, frame: f}
		if t.isFull() && t.sites[next] == tracing.NoSite {
			return site, false
		}
		site = t.enter(next)
	}
	return site, true
}

func (t *Tree) enter(s step) tracing.SiteID {
	site := t.sites[s]
	if site == tracing.NoSite {
		site = tracing.SiteID(len(t.nodes))
		t.nodes = append(t.nodes, node{caller: s.caller, frame: s.frame})
		t.sites[s] = site
	}
	return site
}

// path returns the frames of a site from the outermost on.
func (t *Tree) path(site tracing.SiteID) (path []*frame) {
	for ; site != tracing.NoSite; site = t.nodes[site].caller {
		path = append(path, t.nodes[site].frame)
	}
	slices.Reverse(path)
	return path
}

// Define passes a site and its callers to define, the outermost first, unless it has done so before.
// The address is that of a frame which a debug file may name later, or "".
func (t *Tree) Define(site tracing.SiteID, define func(number tracing.SiteID, site tracing.Site, address string)) {
	n := &t.nodes[site]
	if n.defined {
		return
	}
	n.defined = true
	t.Define(n.caller, define)
	define(site, n.frame.site(n.caller), n.frame.later.String())
}
