package calibrate

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/retrace-mpi/retrace/internal/human"
)

// poor is the relative error beyond which the user is told.
const poor = 0.15

// A curve is the observations of one name, in the order of their sizes.
type curve []observation

// curves keeps the order in which names first came.
func curves(seen []observation) (all []curve) {
	for _, o := range seen {
		i := slices.IndexFunc(all, func(c curve) bool { return c[0].curve == o.curve })
		if i < 0 {
			i = len(all)
			all = append(all, nil)
		}
		all[i] = append(all[i], o)
	}
	for _, c := range all {
		slices.SortStableFunc(c, func(a, b observation) int { return cmp.Compare(a.bytes, b.bytes) })
	}
	return all
}

func (c curve) meanError() (mean float64) {
	for _, o := range c {
		mean += math.Abs(o.error()) / float64(len(c))
	}
	return mean
}

// poorFit says at which sizes a curve's fit is poor, or is "" if it is nowhere.
func (c curve) poorFit() string {
	off := slices.DeleteFunc(slices.Clone(c), func(o observation) bool { return math.Abs(o.error()) <= poor })
	if len(off) == 0 {
		return ""
	}
	worst := slices.MaxFunc(off, func(a, b observation) int { return cmp.Compare(math.Abs(a.error()), math.Abs(b.error())) })
	where := fmt.Sprintf("%s at %s", signed(worst.error()), human.Bytes(float64(worst.bytes)))
	if len(off) == 1 {
		return where
	}
	return fmt.Sprintf("%d of %d sizes, from %s to %s; %s", len(off), len(c),
		human.Bytes(float64(off[0].bytes)), human.Bytes(float64(off[len(off)-1].bytes)), where)
}

func signed(fraction float64) string { return fmt.Sprintf("%+.1f%%", 100*fraction) }

func (o *observation) fields() []string {
	fields := []string{human.Seconds(o.measured), human.Seconds(o.modelled), signed(o.error())}
	if math.Abs(o.error()) > poor {
		fields = append(fields, "poor")
	}
	return fields
}

// A row is a line of a table, in the summary and on the page.
type row struct {
	Name   string
	Fields []string
}

// figures words the main figures of the model.
func (m *model) figures() (rows []row) {
	for _, t := range []*transport{&m.network, &m.host} {
		text := "assumed, since no two ranks were placed so"
		if t.measured {
			text = fmt.Sprintf("%s for an empty message, %s/s, eager up to %s",
				human.Seconds(t.latency()+t.overheads(0)), human.Bytes(t.bandwidth), human.Bytes(float64(t.eagerLimit)))
		}
		rows = append(rows, row{t.name, []string{text}})
	}
	if m.trunk > 0 {
		rows = append(rows, row{"between the two halves", []string{human.Bytes(m.trunk) + "/s in all"}})
	}
	return rows
}

func (r *Result) fitRows() (rows []row) {
	for _, c := range curves(r.fitted) {
		remark := c.poorFit()
		if remark != "" {
			remark = "poor: " + remark
		}
		rows = append(rows, row{c[0].curve, []string{human.Percent(c.meanError()), remark}})
	}
	return rows
}

func (r *Result) checkRows() (rows []row) {
	for _, o := range r.checks {
		name := fmt.Sprintf("%s of %s", o.curve, human.Bytes(float64(o.bytes)))
		rows = append(rows, row{name, o.fields()})
	}
	return rows
}

// A table is rows under a heading.
type table struct {
	Head row
	Rows []row
}

func (r *Result) tables() []table {
	return []table{
		{row{"Measured", nil}, r.model.figures()},
		{row{"Fitted", []string{"mean error"}}, r.fitRows()},
		{row{"Not fitted", []string{"measured", "modelled", "error"}}, r.checkRows()},
	}
}

func (r *Result) headline() string {
	return fmt.Sprintf("Calibrated %s, in %.0f s", r.model.describe(), r.took.Seconds())
}

// WriteSummary says what was measured, how well the model fits, and where it does not.
func (r *Result) WriteSummary(w io.Writer) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(columns, "%s.\n", r.headline())
	for _, t := range r.tables() {
		fmt.Fprintf(columns, "\n%s\t%s\n", t.Head.Name, strings.Join(t.Head.Fields, "\t"))
		for _, row := range t.Rows {
			fmt.Fprintf(columns, "  %s\t%s\n", row.Name, strings.Join(row.Fields, "\t"))
		}
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(w, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}
