package analysis

import (
	"math"
	"testing"
)

func TestScalingOnPaper(t *testing.T) {
	// The work of 160 s is shared, and a barrier takes 1.5 s on 64 ranks and 4 s on 256.
	point := func(ranks, recordings int, barrier float64) ScalingPoint {
		work := 160 / float64(ranks)
		p := NewScalingPoint(&Report{SimulatedTime: work + barrier, Ranks: make([]RankTimes, ranks), Efficiency: Efficiency{Transfer: 1},
			Profile: []ProfileRow{{Function: "step", Action: "compute", Tally: Tally{Critical: work}}, {Function: "step", Action: "barrier", Tally: Tally{Critical: barrier}}}})
		p.Recordings, p.From = recordings, 16
		return p
	}
	s := &Scaling{Problem: FixedProblem, Curves: []ScalingCurve{{Test: ScalingTest{Ranks: 16, From: 8, Error: 0.1},
		Points: []ScalingPoint{point(4, 1, 0), point(8, 1, 0), point(16, 1, 0), point(64, 0, 1.5), point(256, 0, 4)}}}}
	s.Conclude()
	c := s.Curves[0]
	p := c.Points[3]
	for name, pair := range map[string][2]float64{
		"speed-up": {p.Speedup, 10}, "efficiency": {p.Efficiency, 0.625},
		"upper end": {p.High, 4 * 1.1 * 1.1 * math.Exp(2*drift)}, "range of a recording": {c.Points[2].High, 10},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-9 {
			t.Errorf("the %s is %g, want %g", name, pair[0], pair[1])
		}
	}
	const want = "Efficiency falls below 70% between 16 and 64 ranks, and below 50% between 64 and 256 ranks. On 256 ranks, the time is lost in MPI_Barrier in step (100%)."
	if got := c.Verdict + " " + c.Why; got != want || c.Below70 != 64 || c.Below50 != 256 {
		t.Errorf("got %q, below 70%% at %d and 50%% at %d", got, c.Below70, c.Below50)
	}

	s.Problem = GrowingProblem
	if s.Conclude(); s.Curves[0].Points[1].Efficiency != 2 || s.Curves[0].Points[1].Speedup != 4 {
		t.Errorf("twice the work in half the time gives %+v", s.Curves[0].Points[1])
	}
}
