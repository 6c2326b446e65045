package maxmin

import "github.com/retrace-mpi/retrace/replay/internal/eventq"

// A Class is what flows have in common that always get the same rate, such as those between two hosts.
type Class struct {
	// Uses has each resource once.
	Uses []Use
	// Bound is finite, and no higher than any of the resources allows a lone flow.
	Bound float64
	// unbundled counts its active flows that are not in the bundle.
	unbundled int32
	bundle    *bundle
}

// mostUnbundled is how many flows of a class are active before the next ones go in a bundle.
const mostUnbundled = 4

// A bundle stands for many flows of one class, so that they change their bottleneck in one step.
// The solver sees only its carrier: a flow with all their weight, which ends with the first of them.
// When a flow comes or goes the carrier is suspended, and starts again with the new weight and the work of the next to end.
type bundle struct {
	carrier Flow
	// flows has, for each, the reading of the clock at which it ends.
	flows eventq.Heap
	// clock is the work that a flow there from the start has done. It is kept up only while the carrier is idle.
	clock float64
}

// addToBundle stands in for Activate.
func (s *Solver) addToBundle(id Flow, c *Class) {
	if c.bundle == nil {
		carrier, f := s.newFlow(0)
		f.class = c
		f.carries = true
		c.bundle = &bundle{carrier: carrier}
		s.rebundled = append(s.rebundled, c)
	}
	s.stopCarrier(c)
	c.bundle.flows.Push(c.bundle.clock+s.flows[id].left, eventq.ID(id))
}

// stopCarrier makes a bundle's carrier idle until the next Solve.
func (s *Solver) stopCarrier(c *Class) {
	s.dirty = true
	if b := c.bundle; s.flows[b.carrier].state != idle {
		b.clock = later(b.flows[0].Date()-s.Suspend(b.carrier), 0)
		s.rebundled = append(s.rebundled, c)
	}
}

// endBundled ends the first flow of a bundle, and the others that end before limit.
func (s *Solver) endBundled(c *Class, limit float64, ended *[]Ended) {
	b := c.bundle
	// reach is the work that each of them would still do before the limit.
	reach := s.flows[b.carrier].currentRate() * (limit - s.now)
	s.stopCarrier(c)
	for due := true; due; due = len(b.flows) > 0 && b.flows[0].Date()-b.clock < reach {
		id := Flow(b.flows.Pop().ID)
		*ended = append(*ended, Ended{s.flows[id].owner, s.worstBottleneck(b.carrier)})
		s.free(id)
	}
}

// startCarriers sets going the carriers that were stopped, each with the weight that its bundle now has.
func (s *Solver) startCarriers() {
	for _, c := range s.rebundled {
		b := c.bundle
		if len(b.flows) == 0 {
			s.free(b.carrier)
			c.bundle = nil
			continue
		}
		f := &s.flows[b.carrier]
		f.reshape(c.Uses, c.Bound, later(b.flows[0].Date()-b.clock, 0))
		for i := range f.uses {
			f.uses[i].Weight = f.uses[i].Weight.Times(float64(len(b.flows)))
		}
		s.activate(b.carrier, f)
		s.reviewTight(f) // unlike other flows, it can fill a resource alone
		f.crowded = true
	}
	s.rebundled = s.rebundled[:0]
}
