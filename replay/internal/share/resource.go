package share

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
const pageSize = 64

type resourcePage [pageSize]Resource

// Resource returns the resource of a number. It needs a Capacity before its first use.
func (s *Solver) Resource(id ResourceID) *Resource {
	page := s.pages[id/pageSize]
	if page == nil {
		page = new(resourcePage)
		s.pages[id/pageSize] = page
	}
	r := &page[id%pageSize]
	r.id = id
	return r
}

// ID returns the number of a resource.
func (r *Resource) ID() ResourceID { return r.id }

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
