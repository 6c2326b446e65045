package calibrate

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
)

//go:embed page.html
var pageText string

// A plot is a curve on two logarithmic axes, in the units of its picture, and in figures.
type plot struct {
	Title string
	// Model is the points of the model's line.
	Model        string
	Marks        []mark
	Sizes, Times []graduation
	Table        table
}

// A mark is a measured time.
type mark struct {
	X, Y  float64
	Poor  bool
	Label string
}

type graduation struct {
	At    float64
	Label string
}

// The part of a picture that the axes span. page.html has the same.
const plotLeft, plotRight, plotTop, plotBottom = 70, 610, 12, 312

// WritePage writes a web page, in one file, that plots the measured times beside the model's.
func (r *Result) WritePage(w io.Writer) error {
	view := struct {
		Headline string
		Tables   []table
		Plots    []plot
	}{Headline: r.headline(), Tables: r.tables()}
	for _, c := range curves(r.fitted) {
		view.Plots = append(view.Plots, c.plot(c[0].curve))
	}
	for _, c := range curves(r.corrected) {
		view.Plots = append(view.Plots, c.plot(c[0].curve+", before its correction"))
	}
	page, err := template.New("page").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, view)
}

// An axis maps whole powers of ten, from one exponent to another, to a stretch of a picture.
type axis struct{ least, most, from, to float64 }

func newAxis(values []float64, from, to float64) axis {
	least := math.Floor(math.Log10(slices.Min(values)))
	return axis{least, max(math.Ceil(math.Log10(slices.Max(values))), least+1), from, to}
}

func (a axis) at(value float64) float64 {
	along := (math.Log10(value) - a.least) / (a.most - a.least)
	return math.Round(10*(a.from+along*(a.to-a.from))) / 10
}

func (a axis) graduations(label func(float64) string) (all []graduation) {
	for exponent := a.least; exponent <= a.most; exponent++ {
		value := math.Pow(10, exponent)
		all = append(all, graduation{a.at(value), label(value)})
	}
	return all
}

// plot draws an empty message at one byte, since 0 has no place on its axis.
func (c curve) plot(title string) plot {
	var sizes, measured, modelled []float64
	for _, o := range c {
		sizes = append(sizes, float64(max(o.bytes, 1)))
		measured = append(measured, o.measured)
		modelled = append(modelled, max(o.modelled, tick))
	}
	x := newAxis(sizes, plotLeft, plotRight)
	y := newAxis(slices.Concat(measured, modelled), plotBottom, plotTop)
	p := plot{Title: title, Sizes: x.graduations(human.Bytes), Times: y.graduations(human.Seconds), Table: c.table()}
	var line []string
	for i, o := range c {
		line = append(line, fmt.Sprint(x.at(sizes[i]), ",", y.at(modelled[i])))
		label := fmt.Sprintf("%s: measured %s, modelled %s", human.Bytes(float64(o.bytes)), human.Seconds(o.measured), human.Seconds(o.modelled))
		p.Marks = append(p.Marks, mark{x.at(sizes[i]), y.at(measured[i]), math.Abs(o.error()) > poor, label})
	}
	p.Model = strings.Join(line, " ")
	return p
}

func (c curve) table() table {
	t := table{Head: row{"Size", []string{"measured", "modelled", "error"}}}
	for _, o := range c {
		t.Rows = append(t.Rows, row{human.Bytes(float64(o.bytes)), o.fields()})
	}
	return t
}
