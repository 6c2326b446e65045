package platform

import (
	"math"
	"slices"
	"sort"
)

// star routes a Cluster or Vivaldi zone: up from the source, across the backbone, and down.
type star struct {
	backbone LinkID
	spokes   map[int32]spoke
	cabinets []cabinet // in member order
	loops    map[int32][]LinkID

	// coordinates is nil unless the zone is a Vivaldi one. They are in milliseconds.
	coordinates map[int32][3]float64
}

// spoke joins a host to the centre of a star.
type spoke struct{ up, down LinkID }

type cabinet struct {
	first, count int32 // its members
	cables       run
}

func newStar() *star {
	return &star{backbone: NoLink, spokes: map[int32]spoke{}, loops: map[int32][]LinkID{}}
}

func (s *star) spoke(member int32) (spoke, bool) {
	if i := sort.Search(len(s.cabinets), func(i int) bool { return s.cabinets[i].first > member }); i > 0 {
		if c := s.cabinets[i-1]; member-c.first < c.count {
			return spoke{c.cables.upward(member - c.first), c.cables.downward(member - c.first)}, true
		}
	}
	declared, ok := s.spokes[member]
	return declared, ok
}

func (s *star) appendRoute(links []LinkID, from, to int32) []LinkID {
	if from == to && s.loops[from] != nil {
		return append(links, s.loops[from]...)
	}
	start := len(links)
	if source, ok := s.spoke(from); ok {
		links = appendOnce(links, start, source.up, s.backbone)
	}
	if destination, ok := s.spoke(to); ok {
		links = appendOnce(links, start, s.backbone, destination.down)
	}
	return links
}

// appendOnce appends the links that exist and are not in links[start:] yet.
func appendOnce(links []LinkID, start int, more ...LinkID) []LinkID {
	for _, link := range more {
		if link != NoLink && !slices.Contains(links[start:], link) {
			links = append(links, link)
		}
	}
	return links
}

func (w *walk) withinStar(a, b endpoint) *Error {
	s := a.zone.star
	w.links = s.appendRoute(w.links, a.member, b.member)
	if s.coordinates == nil {
		return nil
	}
	for _, end := range [...]endpoint{a, b} {
		if _, ok := s.coordinates[end.member]; !ok {
			return a.zone.at.errorf(`give it coordinates="x y z", in milliseconds`,
				"%q has no coordinates in Vivaldi zone %q", w.platform.endpointName(end), a.zone.name)
		}
	}
	from, to := s.coordinates[a.member], s.coordinates[b.member]
	dx, dy := from[0]-to[0], from[1]-to[1]
	// The conversions forbid fused multiply-adds, which would round differently on some processors.
	w.latency += (math.Sqrt(float64(dx*dx)+float64(dy*dy)) + math.Abs(from[2]) + math.Abs(to[2])) / 1000
	return nil
}

// wifi routes a Wifi zone. Its link is never simulated: it is listed so that a run which needs it
// is refused, and others are not.
type wifi struct {
	link            LinkID
	accessPointName string
	accessPoint     endpoint
}

func (w *wifi) appendRoute(links []LinkID, a, b endpoint) []LinkID {
	for _, end := range [...]endpoint{a, b} {
		if end != w.accessPoint && w.link != NoLink {
			links = append(links, w.link)
		}
	}
	return links
}
