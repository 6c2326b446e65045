package maxmin

import "math/bits"

// A ResourceID is the caller's number for a resource, from 0. A second lane has the next one.
type ResourceID int32

// NoResource stands where no resource applies.
const NoResource ResourceID = -1

// A Resource is a link or a processor.
type Resource struct {
	// Capacity, of each lane, is positive, perhaps infinite. It may change only while no active flow uses the resource.
	Capacity float64
	// demand is the load with every flow at the rate that it has reserved.
	demand     Lanes
	bottleneck *bottleneck
	// count is the number of flows on it. They are among the listed, with some that have left.
	count, listed int32
	// few holds the first listings, and more the others. A bottleneck has a list of its own.
	few  [2]listing
	more *[]listing
	id   ResourceID
	// inReview says that it waits in Solver.reviewed.
	inReview bool
	// constrains says that it holds back flows of a component.
	constrains bool
	// index is where its constraint last was in a component.
	index uint8
}

// A listing is a flow in the list of a resource. It is stale once the flow has another generation.
type listing struct {
	flow       Flow
	generation uint32
}

// A resourceTable makes resources a page at a time, as a run may use few of a large platform's.
type resourceTable struct {
	// pageBits is the logarithm of the size of a page. It grows with the platform, to keep the pages few.
	pageBits  uint8
	resources int
	capacity  func(ResourceID) float64
	// pages are slices, since Go would read an array to check its pointer. made counts their resources.
	pages [][]Resource
	made  int
	spare []Resource
}

func newResourceTable(resources int, capacity func(ResourceID) float64) resourceTable {
	pageBits := uint8(max(8, bits.Len(uint(resources))-15))
	return resourceTable{pageBits: pageBits, resources: resources, capacity: capacity, pages: make([][]Resource, resources>>pageBits+1)}
}

// Resource returns the resource of a number, without touching it.
func (t *resourceTable) Resource(id ResourceID) *Resource {
	number := id >> t.pageBits
	first := number << t.pageBits
	page := &t.pages[number]
	if *page == nil {
		*page = t.newPage(first)
	}
	return &(*page)[id-first]
}

func (t *resourceTable) newPage(first ResourceID) []Resource {
	n := min(1<<t.pageBits, t.resources-int(first))
	if len(t.spare) < n {
		// Lots grow, so that those of a large run get huge pages of memory.
		t.spare = make([]Resource, min(max(t.made/4, n), t.resources-t.made))
	}
	page := t.spare[:n]
	t.spare = t.spare[n:]
	t.made = t.made + n
	for i := range page {
		id := first + ResourceID(i)
		page[i].id = id
		page[i].Capacity = t.capacity(id)
	}
	return page
}

func (s *Solver) isListed(l listing) bool { return s.flows[l.flow].listGeneration == l.generation }

func (r *Resource) listing(i int32) *listing {
	if i < int32(len(r.few)) {
		return &r.few[i]
	}
	return &(*r.more)[int(i)-len(r.few)]
}

func (r *Resource) room() int32 {
	if r.more == nil {
		return int32(len(r.few))
	}
	return int32(len(r.few) + len(*r.more))
}

func (s *Solver) list(r *Resource, l listing) {
	if r.listed == r.room() {
		s.makeRoom(r)
	}
	*r.listing(r.listed) = l
	r.listed++
}

// makeRoom drops from a full list the flows that have left if they are many, and else makes it longer.
func (s *Solver) makeRoom(r *Resource) {
	if r.count-1 <= r.listed/2 {
		s.tidy(r)
		return
	}
	more := make([]listing, 2*r.listed+4)
	if r.more != nil {
		copy(more, *r.more)
	}
	r.more = &more
}

func (s *Solver) tidy(r *Resource) {
	kept := int32(0)
	for i := range r.listed {
		if l := *r.listing(i); s.isListed(l) {
			*r.listing(kept) = l
			kept++
		}
	}
	r.listed = kept
}

// FlowsOn appends the active flows that use a resource.
func (s *Solver) FlowsOn(flows []Flow, r *Resource) []Flow {
	if b := r.bottleneck; b != nil {
		s.tidyBottleneck(b)
		for _, w := range b.flows {
			flows = append(flows, w.flow)
		}
		return flows
	}
	if r.listed > r.count+8 {
		s.tidy(r)
	}
	for i := range r.listed {
		if l := *r.listing(i); s.isListed(l) {
			flows = append(flows, l.flow)
		}
	}
	return flows
}

// weightOn is 0 for a resource that the flow does not use.
func (f *flow) weightOn(r *Resource) Lanes {
	for _, use := range f.uses {
		if use.Resource == r {
			return use.Weight
		}
	}
	return Lanes{}
}
