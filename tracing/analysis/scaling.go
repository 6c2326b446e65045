package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Scaling says how a program's time changes with its number of ranks, on one platform or several.
type Scaling struct {
	// Recordings are the traces that it was made from, and Recorded their sizes. All other sizes are extrapolated.
	Recordings []string `json:"recordings"`
	Recorded   []int    `json:"recorded"`
	Problem    Problem  `json:"problem"`
	// Notes say what was done to loops and what was not followed, at the largest size that is extrapolated, and whether the recordings are noisy.
	Notes []string `json:"notes"`
	tracing.Caveats
	Curves []ScalingCurve `json:"curves"`
}

// A Problem says what perfect scaling is.
type Problem string

// The kinds of problem.
const (
	FixedProblem   Problem = "fixed"   // strong scaling: twice the ranks should take half the time
	GrowingProblem Problem = "growing" // weak scaling: twice the ranks should do twice the work in the same time
)

// ProblemOf returns the kind of a problem whose work, on all ranks together, grows by some power of their number.
// That of a fixed problem grows a little too, by its halos and by further iterations.
func ProblemOf(workGrowth float64) Problem {
	if workGrowth > 0.7 {
		return GrowingProblem
	}
	return FixedProblem
}

// A ScalingCurve is the part of a [Scaling] about one platform.
type ScalingCurve struct {
	Platform string      `json:"platform"`
	Test     ScalingTest `json:"test"`
	// Below70 and Below50 are the sizes from which on efficiency is below so many percent, or 0.
	Below70 int `json:"below_70,omitzero"`
	Below50 int `json:"below_50,omitzero"`
	// Verdict says the same in a sentence, and Why what grows to cause it.
	Verdict string `json:"verdict"`
	Why     string `json:"why,omitzero"`
	// Points has one for each size, the smallest first. That is the reference of speed-up and efficiency.
	Points []ScalingPoint `json:"points"`
}

// A ScalingTest compares the largest recording with what the others predict for it.
type ScalingTest struct {
	// Ranks is its size, and From that of the next smaller one.
	Ranks int `json:"ranks"`
	From  int `json:"from"`
	// Error is the fraction by which the prediction's replay is longer. MessageError is the same without computation.
	Error        float64 `json:"error"`
	MessageError float64 `json:"message_error"`
}

func (t ScalingTest) String() string {
	signed := func(fraction float64) string {
		return strings.Replace(fmt.Sprintf("%+.1f%%", 100*fraction), "-0.0", "+0.0", 1)
	}
	return fmt.Sprintf("predicted from the others, the recording of %d ranks is off by %s, and its messages alone by %s",
		t.Ranks, signed(t.Error), signed(t.MessageError))
}

// A ScalingPoint is a replay at one size.
type ScalingPoint struct {
	Ranks int `json:"ranks"`
	Nodes int `json:"nodes"`
	// Recordings counts the repeats of this size. If there are none, the ranks follow a recording of From, on a Grid.
	Recordings int   `json:"recordings"`
	From       int   `json:"from,omitzero"`
	Grid       []int `json:"grid,omitzero"`
	// Time is the simulated time. Low and High are its range.
	Time float64 `json:"time"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Speedup is over the smallest size; of a growing problem, it is that of the work done in a second.
	// Efficiency is its share of perfect scaling.
	Speedup    float64 `json:"speedup"`
	Efficiency float64 `json:"efficiency"`
	// POP holds the efficiencies of the replay by itself. Computation is the work at the smallest size as a share of that here.
	POP         Efficiency `json:"pop"`
	Computation float64    `json:"computation"`
	// Causes are what has grown most beyond perfect scaling, on the critical path.
	Causes []ScalingCause `json:"causes"`

	// critical holds the seconds on the critical path of each call and computation.
	critical []ScalingCause
}

// A ScalingCause is a call, or a computation, that does not scale.
type ScalingCause struct {
	// Name words the Action and where it is.
	Name     string `json:"name"`
	Action   string `json:"action"`
	Function string `json:"function,omitzero"`
	// Seconds is its time on the critical path, and Share its part in all that is lost against perfect scaling.
	Seconds float64 `json:"seconds"`
	Share   float64 `json:"share"`
}

// NewScalingPoint returns the point of a replay of one job. [Scaling.Conclude] relates it to the others.
func NewScalingPoint(report *Report) ScalingPoint {
	time := report.SimulatedTime
	p := ScalingPoint{Ranks: len(report.Ranks), Time: time, Low: time, High: time, POP: report.Efficiency, Causes: []ScalingCause{}}
	calls := map[string]string{tracing.Compute.String(): "computation", tracing.Poll.String(): "polling"}
	for _, kind := range tracing.Kinds() {
		calls[kind.String()] = cmp.Or(calls[kind.String()], kind.Function(), kind.String())
	}
	places := map[string]int{}
	for _, row := range report.Profile {
		cause := ScalingCause{Name: calls[row.Action], Action: row.Action, Function: cmp.Or(row.Function, row.Region)}
		if row.Place != "" {
			cause.Function = row.lead
		}
		switch {
		case cause.Function == "":
		case row.Sampled:
			cause.Name = "computation in " + human.Name(cause.Function)
		case row.Action == tracing.Compute.String() && row.Function != "":
			cause.Name += " before the calls in " + human.Name(cause.Function)
		default:
			cause.Name += " in " + human.Name(cause.Function)
		}
		if _, known := places[cause.Name]; !known {
			places[cause.Name] = len(p.critical)
			p.critical = append(p.critical, cause)
		}
		p.critical[places[cause.Name]].Seconds += row.Critical
	}
	return p
}

// Conclude sets all that compares the points of each curve: their ranges, speed-ups and causes, and the verdict.
func (s *Scaling) Conclude() {
	for i := range s.Curves {
		c := &s.Curves[i]
		c.widenRanges()
		for j := range c.Points {
			c.Points[j].compare(&c.Points[0], s.Problem)
		}
		c.judge()
	}
	const rough = 0.15
	if roughness := s.Curves[0].roughness(); roughness > rough {
		s.Notes = append(s.Notes, fmt.Sprintf("the recorded times stray from a smooth curve by %s, which widens the ranges; "+
			"record each size three times, on a machine that does nothing else", human.Percent(math.Expm1(roughness))))
	}
}

// drift is the error that each doubling is taken to add, beyond what a test can show. It stands for what
// only a larger run has, such as the slowest of more ranks.
const drift = 0.03

// widenRanges gives each extrapolated point the error of the test for every step of the test's length that
// it lies from its recording. To that come the drift, and the noise: the median range between repeats, or the roughness.
func (c *ScalingCurve) widenRanges() {
	noise := c.roughness()
	var spreads []float64
	for _, p := range c.Points {
		if p.Recordings > 1 && p.Low > 0 {
			spreads = append(spreads, math.Log(max(p.High/p.Time, p.Time/p.Low)))
		}
	}
	if slices.Sort(spreads); spreads != nil {
		noise = max(noise, spreads[(len(spreads)-1)/2])
	}
	// A short step shows mostly noise, which does not add up.
	step := max(math.Log2(float64(c.Test.Ranks)/float64(c.Test.From)), 1)
	for i := range c.Points {
		p := &c.Points[i]
		if p.Recordings > 0 {
			continue
		}
		// Messages may have been a small part of the test, and be most of this point.
		missed := max(math.Abs(math.Log1p(c.Test.Error)), (1-p.POP.Transfer)*math.Abs(math.Log1p(c.Test.MessageError)))
		doublings := math.Log2(float64(p.Ranks) / float64(p.From))
		factor := math.Exp(missed*max(doublings/step, 1) + drift*doublings + noise)
		p.Low = p.Time / factor
		p.High = p.Time * factor
	}
}

// roughness returns the logarithm of the factor by which the recorded times stray from the line between their neighbours.
// Without repeats, only that shows a disturbed run.
func (c *ScalingCurve) roughness() float64 {
	var x, y []float64
	for _, p := range c.Points {
		if p.Recordings > 0 && p.Time > 0 {
			x = append(x, math.Log(float64(p.Ranks)))
			y = append(y, math.Log(p.Time))
		}
	}
	squares := 0.0
	for i := 1; i < len(x)-1; i++ {
		between := y[i-1] + (y[i+1]-y[i-1])*(x[i]-x[i-1])/(x[i+1]-x[i-1])
		squares += (y[i] - between) * (y[i] - between)
	}
	return math.Sqrt(squares / float64(max(len(x)-2, 1)))
}

// Ideal returns the time that a point would take if the program scaled perfectly from the first.
func (p *ScalingPoint) Ideal() float64 { return p.Time * p.Efficiency }

func (p *ScalingPoint) compare(first *ScalingPoint, problem Problem) {
	if p.Time == 0 {
		return
	}
	more := float64(p.Ranks) / float64(first.Ranks)
	shrink := 1.0
	if problem == FixedProblem {
		shrink = 1 / more
	}
	p.Efficiency = first.Time * shrink / p.Time
	p.Speedup = p.Efficiency * more
	if p.POP.Parallel > 0 && first.POP.Parallel > 0 {
		p.Computation = p.Efficiency * first.POP.Parallel / p.POP.Parallel
	}

	before := map[string]float64{}
	for _, cause := range first.critical {
		before[cause.Name] = cause.Seconds
	}
	lost := 0.0
	var causes []ScalingCause
	for _, cause := range p.critical {
		if cause.Share = cause.Seconds - before[cause.Name]*shrink; cause.Share > 0 {
			lost += cause.Share
			causes = append(causes, cause)
		}
	}
	slices.SortStableFunc(causes, func(a, b ScalingCause) int { return cmp.Compare(b.Share, a.Share) })
	const most, leastShare, leastLoss = 3, 0.1, 0.01
	for _, cause := range causes[:min(len(causes), most)] {
		if cause.Share /= lost; p.Efficiency < 1-leastLoss && (cause.Share >= leastShare || len(p.Causes) == 0) {
			p.Causes = append(p.Causes, cause)
		}
	}
}

// judge words where efficiency falls, and why.
func (c *ScalingCurve) judge() {
	ranks := func(i int) string { return humanize.Comma(int64(c.Points[i].Ranks)) }
	below := func(share float64) int {
		// A dip from which it recovers is not where the program stops scaling.
		first := -1
		for i := len(c.Points) - 1; i > 0 && c.Points[i].Efficiency < share && c.Points[i].Time > 0; i-- {
			first = i
		}
		return first
	}
	between := func(i int) string { return fmt.Sprintf("between %s and %s ranks", ranks(i-1), ranks(i)) }
	below70, below50, last := below(0.7), below(0.5), len(c.Points)-1
	shown := last
	switch {
	case below70 < 0:
		c.Verdict = fmt.Sprintf("Efficiency is still above 70%% on %s ranks", ranks(last))
	case below50 < 0:
		c.Verdict = fmt.Sprintf("Efficiency falls below 70%% %s, and is still above 50%% on %s", between(below70), ranks(last))
	case below50 == below70:
		c.Verdict = fmt.Sprintf("Efficiency falls below 70%% and 50%% %s", between(below50))
	default:
		c.Verdict = fmt.Sprintf("Efficiency falls below 70%% %s, and below 50%% %s", between(below70), between(below50))
	}
	c.Verdict += "."
	if below70 >= 0 {
		c.Below70 = c.Points[below70].Ranks
	}
	if below50 >= 0 {
		c.Below50 = c.Points[below50].Ranks
		shown = below50
	}

	var parts []string
	for _, cause := range c.Points[shown].Causes {
		parts = append(parts, fmt.Sprintf("%s (%s)", cause.Name, human.Percent(cause.Share)))
	}
	if n := len(parts); n > 1 {
		parts = []string{strings.Join(parts[:n-1], ", "), parts[n-1]}
	}
	if parts != nil {
		c.Why = fmt.Sprintf("On %s ranks, the time is lost in %s.", ranks(shown), strings.Join(parts, " and "))
	}
}

// Basis says in a sentence what the curves rest on.
func (s *Scaling) Basis() string {
	kind := "Strong scaling (a fixed problem)"
	if s.Problem == GrowingProblem {
		kind = "Weak scaling (a problem that grows with the ranks)"
	}
	basis := fmt.Sprintf("%s, simulated from recordings of %s ranks.", kind, human.List(s.Recorded))
	if s.Extrapolated {
		basis += " The other sizes are extrapolated."
	}
	return basis
}
