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
		latency := human.Seconds(t.latency()+t.overheads(0)) + " for an empty message" + m.ifAssumed(t.prefix+"latency")
		text := latency + ", " + human.Bytes(t.bandwidth) + "/s" + m.ifAssumed(t.prefix+"bandwidth")
		switch {
		case t.measured:
			text += ", eager up to " + human.Bytes(float64(t.eagerLimit))
		case !m.isShown(t.prefix+"latency") && !m.isShown(t.prefix+"bandwidth"):
			text = "assumed, since no measurement shows it"
		}
		rows = append(rows, row{t.name, []string{text}})
	}
	if m.uplink > m.network.bandwidth && m.isShown("mpi/network/connection-share") {
		rows = append(rows, row{"out of one host", []string{human.Bytes(m.uplink) + "/s in all"}})
	}
	if m.isShown("mpi/host/memory-bandwidth") {
		rows = append(rows, row{"a host's memory", []string{human.Bytes(m.memory) + "/s in all"}})
	}
	if m.trunk > 0 {
		rows = append(rows, row{"between the two halves", []string{human.Bytes(m.trunk) + "/s in all"}})
	}
	return rows
}

func (m *model) ifAssumed(key string) string {
	if m.isShown(key) {
		return ""
	}
	return " (assumed)"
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

func (r *Result) correctionRows() (rows []row) {
	for _, c := range curves(r.corrected) {
		least, most := math.Inf(1), 0.0
		for _, o := range c {
			least, most = min(least, o.measured/o.modelled), max(most, o.measured/o.modelled)
		}
		rows = append(rows, row{c[0].curve, []string{fmt.Sprintf("%.2f to %.2f", least, most)}})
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

// warnings returns what every replay on the platform is to repeat: which curves and checks the model misses.
func (r *Result) warnings() []string {
	var missed []string
	for _, c := range curves(slices.Concat(r.fitted, r.checks)) {
		if c.meanError() > poor {
			missed = append(missed, fmt.Sprintf("%s (%s)", strings.ToLower(c[0].curve[:1])+c[0].curve[1:], human.Percent(c.meanError())))
		}
	}
	if missed == nil {
		return nil
	}
	return []string{"the calibration fits poorly, by these mean errors: " + strings.Join(missed, "; ")}
}

// A table is rows under a heading.
type table struct {
	Head row
	Rows []row
}

func (r *Result) tables() []table {
	all := []table{
		{row{"Measured", nil}, r.model.figures()},
		{row{"Fitted", []string{"mean error"}}, r.fitRows()},
		{row{"Corrected", []string{"by factors of"}}, r.correctionRows()},
		{row{"Not fitted", []string{"measured", "modelled", "error"}}, r.checkRows()},
	}
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}

func (r *Result) headline() string {
	if r.took == 0 {
		return "Calibrated from " + r.source
	}
	return fmt.Sprintf("Calibrated %s, in %.0f s", r.source, r.took.Seconds())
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
