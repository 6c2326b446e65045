package calibrate

import (
	_ "embed"
	"html/template"
	"io"
	"math"

	"github.com/go-analyze/charts"

	"github.com/retrace-mpi/retrace/internal/human"
)

//go:embed page.html
var pageText string

// A plot is a curve as a picture, which holds only our own words, and in figures.
type plot struct {
	Picture template.HTML
	Table   table
}

// WritePage writes a web page, in one file, that plots the measured times beside the model's.
func (r *Result) WritePage(w io.Writer) error {
	view := struct {
		Headline string
		Tables   []table
		Plots    []plot
	}{Headline: r.headline(), Tables: r.tables()}
	for _, c := range curves(r.fitted) {
		picture, err := c.plot()
		if err != nil {
			return err
		}
		view.Plots = append(view.Plots, plot{template.HTML(picture), c.table()})
	}
	page, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, view)
}

// plot draws the logarithm of the time. Sizes were drawn about evenly on such a scale, so they are evenly spaced.
func (c curve) plot() ([]byte, error) {
	var sizes []string
	var measured, modelled []float64
	least, most := math.Inf(1), math.Inf(-1)
	for _, o := range c {
		sizes = append(sizes, human.Bytes(float64(o.bytes)))
		measured = append(measured, math.Log10(o.measured))
		modelled = append(modelled, math.Log10(max(o.modelled, tick)))
		least = min(least, measured[len(measured)-1], modelled[len(modelled)-1])
		most = max(most, measured[len(measured)-1], modelled[len(modelled)-1])
	}
	least, most = math.Floor(least), math.Floor(most)+1
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: 640, Height: 380})
	err := painter.LineChart(charts.LineChartOption{
		SeriesList: charts.NewSeriesListLine([][]float64{measured, modelled}),
		Title:      charts.TitleOption{Text: c[0].curve},
		Legend:     charts.LegendOption{SeriesNames: []string{"measured", "modelled"}, Offset: charts.OffsetRight},
		XAxis:      charts.XAxisOption{Labels: sizes, LabelCount: min(len(sizes), 5)},
		YAxis: []charts.YAxisOption{{Min: &least, Max: &most, LabelCount: int(most-least) + 1,
			ValueFormatter: func(exponent float64) string { return human.Seconds(math.Pow(10, exponent)) }}},
		Padding: charts.NewBoxEqual(16),
	})
	if err != nil {
		return nil, err
	}
	return painter.Bytes()
}

func (c curve) table() table {
	t := table{Head: row{"Size", []string{"measured", "modelled", "error"}}}
	for _, o := range c {
		t.Rows = append(t.Rows, row{human.Bytes(float64(o.bytes)), o.fields()})
	}
	return t
}
