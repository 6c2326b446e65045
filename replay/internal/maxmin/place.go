package maxmin

// place puts a fresh flow where it most likely belongs: in the bottleneck that
// promises the lowest rate, if that is below its bound, which it may have to open. Settling mends a wrong guess.
func (s *Solver) place(id Flow, f *flow) {
	if f.role != atBottleneck && !f.crowded {
		f.state = placed
		s.runUnconstrained(id, f, f.bound)
		return
	}

	at, rate := f.guess()
	if at != nil && at.bottleneck == nil {
		s.openBottleneck(at)
		rate = earlier(f.bound, at.bottleneck.guess(f.weightOn(at)))
	}
	f.state = placed
	f.role = atBottleneck
	var to *bottleneck
	if at != nil {
		to = at.bottleneck
		if len(to.held) == 0 {
			to.rate = rate
		}
	}
	s.join(id, f, to)

	// The flow now counts with its rate, where it had only reserved its bound.
	for _, use := range f.uses {
		if b := use.Resource.bottleneck; b != nil {
			b.fresh = b.fresh.minus(use.Weight)
		}
	}
	s.changeShare(f, share{reserved: f.bound}, f.share())
}

// guess returns the resource that promises a fresh flow the lowest rate, and that rate; or nil and its bound.
func (f *flow) guess() (at *Resource, rate float64) {
	rate = f.bound
	for _, use := range f.uses {
		r := use.Resource
		guess := infinity
		if r.bottleneck != nil {
			guess = r.bottleneck.guess(use.Weight)
		} else if r.isTight() {
			// All its flows would give up the same fraction.
			guess = f.bound * r.Capacity / r.demand.Most()
		}
		if guess < rate {
			at = r
			rate = guess
		}
	}
	return at, rate
}

// guess returns a rate that is not above the one at which the bottleneck fills.
func (b *bottleneck) guess(weight Lanes) float64 {
	// It is at least an equal split among all flows, and at least what the cross flows leave to the held and the fresh ones.
	rising := b.weight.Plus(b.fresh)
	rising = Lanes{later(rising.Up, weight.Up), later(rising.Down, weight.Down)}
	rate := later(b.capacity/later(b.total.Most(), weight.Most()), rising.fillingRate(b.capacity, b.crossLoad))
	if len(b.held) > 0 {
		return rate * (1 - tolerance) // of equal bottlenecks, few should hold flows
	}
	return rate
}
