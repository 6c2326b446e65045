package transcript

import (
	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/stacks"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A site is one path by which the program makes one call.
type site struct {
	function
	id tracing.SiteID
	// resumed says that its call under way has been interrupted by a callback.
	resumed bool
}

// sites finds them by the recorder's numbers for stacks. It uses those again, while a site keeps its id.
type sites struct {
	byNumber map[uint32]*site
	byID     map[tracing.SiteID]*site
	tree     *stacks.Tree
	sampler  *stacks.Sampler
	// reached is the site of the line that the call at hand has made or added to, if any.
	reached tracing.SiteID
}

func newSites() sites {
	tree := stacks.NewTree()
	return sites{byNumber: map[uint32]*site{}, byID: map[tracing.SiteID]*site{}, tree: tree, sampler: stacks.NewSampler(tree)}
}

// TakeNote deals with a note, in its place among the records.
func (t *Transcript) TakeNote(note *ring.Note) {
	all := &t.sites
	switch note.Type {
	case ring.Object, ring.PythonCode:
		all.tree.Learn(note)
	case ring.CallStack:
		id := all.tree.CallSite(note)
		if all.byID[id] == nil {
			all.byID[id] = &site{function: functionNamed(note.Call()), id: id}
		}
		all.byNumber[note.Number] = all.byID[id]
	case ring.HelperEnd:
		t.endHelper(note)
	default:
		all.sampler.Take(note)
	}
}

// takeCall transcribes a call, and tells the sampler between which lines the computation before it lies.
func (t *Transcript) takeCall(r *ring.Record) {
	team := stacks.Team(r.Site / ring.Stacks)
	at := t.sites.byNumber[r.Site%ring.Stacks]
	r.Site = uint32(at.id)
	t.sites.sampler.Compute(team, r.Computed, t.offCore.Computed)
	t.sites.reached = tracing.NoSite
	t.call(call{r, at})
	if t.sites.reached != tracing.NoSite {
		t.sites.sampler.Reach(team, t.sites.reached)
	}
}

// defineSite writes the lines of a site and of its callers, unless the file has them.
func (t *Transcript) defineSite(id tracing.SiteID) {
	t.sites.tree.Define(id, func(number tracing.SiteID, site tracing.Site, address string) {
		t.file.define(syntax.AppendAddress(syntax.AppendSite(nil, t.file.rank, number, site), address))
	})
}

func (t *Transcript) writeSamples() {
	t.sites.sampler.Write(func(pool *tracing.Pool) {
		for id := range pool.Sites {
			t.defineSite(*id)
		}
		t.file.define(syntax.AppendSamples(nil, t.file.rank, pool))
		t.file.changed = true
	})
}
