package sweep

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-analyze/charts"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

const (
	// maxCurves is as many as a reader can tell apart by colour.
	maxCurves = 8
	// The size of a chart, and the height of each line of its legend, in pixels.
	chartWidth, chartHeight = 900, 380
	legendLine              = 20
)

// PlotFormat returns the format that a file's name asks for.
func PlotFormat(path string) (string, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".svg":
		return charts.ChartOutputSVG, nil
	case ".png":
		return charts.ChartOutputPNG, nil
	}
	return "", fmt.Errorf("the plot %s must end in .svg or .png", path)
}

// CheckPlot says, before the work, why [Sweep.Plot] could not write to path.
func (s *Sweep) CheckPlot(ctx context.Context, path string) error {
	outputs := output.New(s.files...)
	defer outputs.Discard()
	_, err := outputs.File(ctx, path)
	return err
}

// Plot draws the simulated time against each thing that varies, one panel above the other.
func (s *Sweep) Plot(path string) error {
	format, err := PlotFormat(path)
	if err != nil {
		return err
	}
	var panels []panel
	height := 0
	for _, i := range slices.Backward(s.varying()) {
		p := s.panel(i)
		panels = append(panels, p)
		height += p.height()
	}
	page := charts.NewPainter(charts.PainterOptions{OutputFormat: format, Width: chartWidth, Height: height})
	top := 0
	for _, p := range panels {
		if err := p.draw(page.Child(charts.PainterBoxOption(charts.NewBox(0, top, chartWidth, top+p.height())))); err != nil {
			return fmt.Errorf("cannot draw %s: %w", path, err)
		}
		top += p.height()
	}
	picture, err := page.Bytes()
	if err != nil {
		return fmt.Errorf("cannot draw %s: %w", path, err)
	}
	return writeWhole(path, func(w io.Writer) error {
		_, err := w.Write(picture)
		return err
	}, s.files...)
}

// A panel holds curves along one axis.
type panel struct {
	along axis
	// held words the values that all curves share.
	held    string
	caveats tracing.Caveats
	names   []string
	// times is by curve and by value on the axis. A point that failed is the library's null.
	times [][]float64
}

// panel gives a curve to each combination of the other axes. Those that would
// make too many curves are held at their reference.
func (s *Sweep) panel(along int) panel {
	var free, held []int
	curves := 1
	for _, i := range s.varying() {
		switch n := len(s.axes[i].labels); {
		case i == along:
		case curves*n <= maxCurves:
			free = append(free, i)
			curves *= n
		default:
			held = append(held, i)
		}
	}
	result := panel{along: s.axes[along], held: s.describe(s.reference(), held), caveats: tracing.CaveatsOf(s.trace)}
	for _, p := range s.points {
		if !s.atReference(p, held) {
			continue
		}
		name := s.describe(p, free)
		curve := slices.Index(result.names, name)
		if curve < 0 {
			curve = len(result.names)
			result.names = append(result.names, name)
			result.times = append(result.times, slices.Repeat([]float64{charts.GetNullValue()}, len(result.along.labels)))
		}
		if p.done {
			result.times[curve][p.at[along]] = p.row.SimulatedTime
		}
	}
	return result
}

func (p panel) height() int { return chartHeight + len(p.names)*legendLine }

// draw joins factors by lines. Other values have no order, and get bars.
func (p panel) draw(painter *charts.Painter) error {
	title := charts.TitleOption{Text: "Simulated time by " + p.along.name}
	if p.held != "" {
		title.Text += ", at " + p.held
	}
	if p.caveats.Partial {
		title.Text += " (the recording is partial)"
	}
	if p.caveats.Extrapolated {
		title.Text += " (the trace is extrapolated)"
	}
	const margin = 20
	// Names side by side would overlap in a viewer that has a wider font than was measured.
	legend := charts.LegendOption{
		Show: new(len(p.names) > 1), SeriesNames: p.names, Vertical: new(true),
		Offset: charts.OffsetStr{Top: strconv.Itoa(chartHeight - 2*margin), Left: strconv.Itoa(3 * margin)},
	}
	x := charts.CategoryAxisOption{Labels: p.along.labels}
	y := []charts.ValueAxisOption{{Min: new(0.0), ValueFormatter: human.Seconds, PreferNiceIntervals: new(true)}}
	padding := charts.NewBox(margin, margin, margin, margin+p.height()-chartHeight)
	if p.along.factor {
		return painter.LineChart(charts.LineChartOption{
			SeriesList: charts.NewSeriesListLine(p.times), Title: title, Legend: legend, XAxis: x, YAxis: y, Padding: padding,
		})
	}
	return painter.BarChart(charts.BarChartOption{
		SeriesList: charts.NewSeriesListBar(p.times), Title: title, Legend: legend, CategoryAxis: x, ValueAxis: y, Padding: padding,
	})
}
