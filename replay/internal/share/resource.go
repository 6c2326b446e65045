package share

import "github.com/retrace-mpi/retrace/replay/internal/slab"

// A ResourceID is the caller's number for a resource, from 0.
type ResourceID int32

// NoResource stands where no resource applies.
const NoResource ResourceID = -1

// A Resource is a link or a processor.
type Resource struct {
	// Capacity is positive, perhaps infinite. It may change only while no active flow uses the resource.
	Capacity float64
	// demand is the load with every flow at its ceiling. It is not kept once there is a hub.
	demand float64
	hub    *hub
	// first and others list the count flows that are on it, among some that have left.
	first  listing
	others []listing
	count  int32
	id     ResourceID
}

type listing struct {
	flow Flow
	life uint32
}

// Resources are made a page at a time, as a run may use few of a large platform's.
const pageSize = 256

type resourceTable struct {
	resources int
	capacity  func(ResourceID) float64
	// pages are slices, since Go would read an array to check its pointer. made counts their resources.
	pages [][]Resource
	made  int
	spare []Resource
}

// Resource returns the resource of a number, without touching it.
func (t *resourceTable) Resource(id ResourceID) *Resource {
	page := &t.pages[uint32(id)/pageSize]
	if *page == nil {
		*page = t.newPage(id / pageSize * pageSize)
	}
	return &(*page)[uint32(id)%pageSize]
}

func (t *resourceTable) newPage(first ResourceID) []Resource {
	n := min(pageSize, t.resources-int(first))
	if len(t.spare) < n {
		// Lots grow, so that those of a large run get huge pages of memory.
		t.spare = slab.Make[Resource](min(max(t.made/4, n), t.resources-t.made))
	}
	page := t.spare[:n]
	t.spare, t.made = t.spare[n:], t.made+n
	for i := range page {
		id := first + ResourceID(i)
		page[i].id, page[i].Capacity = id, t.capacity(id)
	}
	return page
}

func (s *Solver) isListed(l listing) bool { return s.flows[l.flow].life == l.life }

// relist adds to a list that is full. It makes room by dropping the flows that have left if they are many.
func (s *Solver) relist(r *Resource, l listing) {
	if int(r.count) <= len(r.others)/2+1 {
		s.tidy(r)
	}
	if len(r.others) == cap(r.others) {
		r.others = append(make([]listing, 0, max(2*len(r.others), 4)), r.others...)
	}
	r.others = append(r.others, l)
}

func (s *Solver) tidy(r *Resource) {
	kept := r.others[:0]
	for _, l := range r.others {
		if s.isListed(l) {
			kept = append(kept, l)
		}
	}
	r.others = kept
}

// FlowsOn appends the active flows that use a resource.
func (s *Solver) FlowsOn(flows []Flow, r *Resource) []Flow {
	if s.isListed(r.first) && r.count > 0 {
		flows = append(flows, r.first.flow)
	}
	if len(r.others) > int(r.count)+8 {
		s.tidy(r)
	}
	for _, l := range r.others {
		if s.isListed(l) {
			flows = append(flows, l.flow)
		}
	}
	return flows
}

// weightOn is 0 for a resource that the flow does not use.
func (f *flow) weightOn(r *Resource) float64 {
	for _, use := range f.uses {
		if use.Resource == r {
			return use.Weight
		}
	}
	return 0
}
