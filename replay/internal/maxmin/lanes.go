package maxmin

// Lanes holds a weight or a load for each lane of a resource. Most resources have only Up.
//
// The two halves of a duplex link are one resource if every flow on either is on both. They
// then hold back the same flows, which need not move when the other half becomes the fuller.
type Lanes struct{ Up, Down float64 }

// Plus adds lane by lane.
func (a Lanes) Plus(b Lanes) Lanes { return Lanes{a.Up + b.Up, a.Down + b.Down} }

func (a Lanes) minus(b Lanes) Lanes { return Lanes{a.Up - b.Up, a.Down - b.Down} }

// Times scales both lanes.
func (a Lanes) Times(x float64) Lanes { return Lanes{a.Up * x, a.Down * x} }

// Most returns the greater of the two.
func (a Lanes) Most() float64 { return later(a.Up, a.Down) }

func (a Lanes) exceeds(x float64) bool { return a.Most() > x }

// fillingRate returns the rate at which flows of this weight fill a lane that has other load. A lane without weight never fills.
func (a Lanes) fillingRate(capacity float64, load Lanes) float64 {
	return earlier((capacity-load.Up)/a.Up, (capacity-load.Down)/a.Down)
}

// fullerLane returns the number of the lane of r that carries more. A near tie goes to the first.
func (r *Resource) fullerLane(load Lanes) ResourceID {
	if load.Down > load.Up*(1+1e-6) {
		return r.id + 1
	}
	return r.id
}
