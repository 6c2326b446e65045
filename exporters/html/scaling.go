package html

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// WriteScaling writes a page with the plot, the verdict and the table of each platform.
func WriteScaling(w io.Writer, scaling *analysis.Scaling) error {
	return write(w, "scaling.html", newFigure(scaling), "")
}

// WriteScalingPlot writes the plot of that page as an SVG file, which says what it rests on.
func WriteScalingPlot(w io.Writer, scaling *analysis.Scaling) error {
	return write(w, "scaling.svg", newFigure(scaling), "")
}

// The layout of the figure, in pixels. It is drawn here and not by a script, since it must also stand as a file.
const (
	figureWidth            = 960
	panelWidth, panelLeft  = 390, 70
	panelHeight, panelTop  = 290, 36
	legendTop, legendPitch = panelTop + panelHeight + 70, 20
)

// curveColours can be told apart with any colour vision.
var curveColours = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"}

// A figure is a scaling with the shapes of its plot.
type figure struct {
	*analysis.Scaling
	Panels []panel
	Legend []legendEntry
	// KeyY and CaptionY are where the two lines under the legend stand.
	Width, Height, KeyY, CaptionY int
	// HasIO says that files cost efficiency at some size.
	HasIO bool
}

type legendEntry struct {
	Name, Colour string
	Y            int
}

// A panel is one chart. Its shapes are placed from its top left corner.
type panel struct {
	Title               string
	X, Y, Width, Height int
	XTicks, YTicks      []tick
	// Guides are lines to read the curves against.
	Guides []string
	Curves []curve
}

type tick struct {
	At    float64
	Label string
}

type curve struct {
	Colour string
	// Recorded and Line are the points of polylines, and Band those of the polygon of the range.
	Recorded, Line, Band string
	Marks                []mark
}

type mark struct {
	X, Y       float64
	IsRecorded bool
	Title      string
}

// A scale turns a value into pixels.
type scale func(float64) float64

func logScale(low, high, from, to float64) scale {
	return func(value float64) float64 {
		return math.Round(10*(from+(to-from)*math.Log(max(value, low)/low)/math.Log(high/low))) / 10
	}
}

func newFigure(s *analysis.Scaling) *figure {
	f := &figure{Scaling: s, Width: figureWidth, KeyY: legendTop + len(s.Curves)*legendPitch}
	f.CaptionY = f.KeyY + legendPitch + 2
	f.Height = f.CaptionY + legendPitch/2
	shortest, longest, best := math.Inf(1), 0.0, 1.0
	for i, c := range s.Curves {
		f.Legend = append(f.Legend, legendEntry{platformName(s, i), curveColours[i%len(curveColours)], legendTop + i*legendPitch})
		for _, p := range c.Points {
			shortest = min(shortest, p.Low, p.Ideal())
			longest = max(longest, p.High)
			best = max(best, p.Efficiency)
			f.HasIO = f.HasIO || p.POP.IO > 0 && p.POP.IO < 1
		}
	}
	const nanosecond, margin = 1e-9, 1.3
	shortest = max(shortest, nanosecond) / margin
	longest = max(longest, nanosecond) * margin

	times := logScale(shortest, longest, panelHeight, 0)
	left := f.panel("Time", panelLeft, times, func(_ *analysis.ScalingPoint, time float64) float64 { return time })
	left.YTicks = timeTicks(shortest, longest, times)
	for _, c := range s.Curves {
		first, last := &c.Points[0], &c.Points[len(c.Points)-1]
		left.Guides = append(left.Guides, f.at(first.Ranks, times(first.Ideal()))+f.at(last.Ranks, times(last.Ideal())))
	}

	top := 1.1 * best
	shares := func(share float64) float64 { return math.Round(10*panelHeight*(1-min(share/top, 1))) / 10 }
	right := f.panel("Efficiency", figureWidth/2+panelLeft, shares, func(p *analysis.ScalingPoint, time float64) float64 { return p.Ideal() / max(time, nanosecond) })
	for _, share := range []float64{0, 0.25, 0.5, 0.7, 1, 1.5, 2, 3, 5} {
		if share <= top {
			right.YTicks = append(right.YTicks, tick{shares(share), human.Percent(share)})
		}
	}
	right.Guides = []string{fmt.Sprintf("0,%g %d,%[1]g", shares(1), panelWidth)}
	f.Panels = []panel{left, right}
	return f
}

// platformName leaves out the folders, unless they tell two platforms apart.
func platformName(s *analysis.Scaling, curve int) string {
	name := s.Curves[curve].Platform
	for i, other := range s.Curves {
		if i != curve && filepath.Base(other.Platform) == filepath.Base(name) {
			return human.Name(name)
		}
	}
	return human.Name(filepath.Base(name))
}

// x places a number of ranks. All curves have the same sizes.
func (f *figure) x(ranks int) float64 {
	const inset = 14
	points := f.Curves[0].Points
	return logScale(float64(points[0].Ranks), float64(points[len(points)-1].Ranks), inset, panelWidth-inset)(float64(ranks))
}

func (f *figure) at(ranks int, y float64) string { return fmt.Sprintf("%g,%g ", f.x(ranks), y) }

// panel draws a value of each point, which follows from its time.
func (f *figure) panel(title string, x int, y scale, value func(p *analysis.ScalingPoint, time float64) float64) panel {
	result := panel{Title: title, X: x, Y: panelTop, Width: panelWidth, Height: panelHeight}
	// Labels are chosen from the largest size down, where there is room.
	const labelWidth = 44
	points := f.Curves[0].Points
	for i := len(points) - 1; i >= 0; i-- {
		if at, n := f.x(points[i].Ranks), len(result.XTicks); n == 0 || result.XTicks[n-1].At-at >= labelWidth {
			result.XTicks = append(result.XTicks, tick{at, humanize.Comma(int64(points[i].Ranks))})
		}
	}
	for i, c := range f.Curves {
		var recorded, line, upper strings.Builder
		shape := curve{Colour: f.Legend[i].Colour}
		for j := range c.Points {
			p := &c.Points[j]
			at := y(value(p, p.Time))
			line.WriteString(f.at(p.Ranks, at))
			if p.Recordings > 0 && (j == 0 || c.Points[j-1].Recordings > 0) {
				recorded.WriteString(f.at(p.Ranks, at))
			}
			upper.WriteString(f.at(p.Ranks, y(value(p, p.High))))
			shape.Band = f.at(p.Ranks, y(value(p, p.Low))) + shape.Band
			shape.Marks = append(shape.Marks, mark{f.x(p.Ranks), at, p.Recordings > 0,
				fmt.Sprintf("%s: %s, efficiency %s", human.Count(p.Ranks, "rank"), human.Seconds(p.Time), human.Percent(p.Efficiency))})
		}
		shape.Recorded, shape.Line = recorded.String(), line.String()
		shape.Band += upper.String()
		result.Curves = append(result.Curves, shape)
	}
	return result
}

// timeTicks marks the powers of ten, and their doubles and halves where there are few.
func timeTicks(low, high float64, y scale) (ticks []tick) {
	multiples := []float64{1, 2, 5}
	switch decades := math.Log10(high / low); {
	case decades > 3:
		multiples = []float64{1}
	case decades < 1:
		multiples = []float64{1, 1.5, 2, 3, 4, 5, 7}
	}
	for decade := math.Floor(math.Log10(low)); decade <= math.Log10(high); decade++ {
		for _, multiple := range multiples {
			if time := multiple * math.Pow(10, decade); time >= low && time <= high {
				ticks = append(ticks, tick{y(time), human.Seconds(time)})
			}
		}
	}
	return ticks
}
