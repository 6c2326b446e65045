package platform

import (
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// The slips here are quantities that parse, but make every time absurd. With its unit, any value stands.

// leastBareRate is the least speed or bandwidth that needs no unit.
const leastBareRate = 1000

// hasUnit reports whether a quantity that parses ends in a unit.
func hasUnit(text string) bool {
	text = strings.TrimSpace(text)
	return strings.LastIndexAny(text, "0123456789.") != len(text)-1
}

// groupedDigits matches a number whose commas may separate thousands, such as 1,000Mf.
var groupedDigits = lazy.Regexp(`^\s*[1-9]\d{0,2}(,\d{3})+[a-zA-Z]*\s*$`)

// checkDecimalComma refuses a list of speeds of which only some have a unit, such as 2,5Gf.
func (e *element) checkDecimalComma(attribute string) {
	text := e.text(attribute)
	if !strings.Contains(text, ",") {
		return
	}
	if groupedDigits().MatchString(text) {
		e.failValue(attribute, "a comma separates power states: write the number without commas, or with a decimal point",
			"has a comma inside a number")
		return
	}
	items := strings.Split(text, ",")
	var meant strings.Builder
	units := 0
	for i, item := range items {
		meant.WriteString(strings.TrimSpace(item))
		separator := "."
		if hasUnit(item) {
			units++
			separator = ","
		}
		if i < len(items)-1 {
			meant.WriteString(separator)
		}
	}
	if units == 0 || units == len(items) {
		return
	}
	remedy := "a comma separates power states, so give each its unit"
	if isSpeedList(meant.String()) {
		remedy = fmt.Sprintf("write %s=%.80q, with a decimal point; if these are power states, give each its unit", attribute, meant.String())
	}
	e.failValue(attribute, remedy, "mixes speeds with and without a unit")
}

// isSpeedList reports whether every item of a list is a speed with its unit.
func isSpeedList(text string) bool {
	for item := range strings.SplitSeq(text, ",") {
		if _, err := flopsPerSecond.parse(item); err != nil || !hasUnit(item) {
			return false
		}
	}
	return true
}

// checkRate refuses a speed or a bandwidth below 1000 a second that has no unit.
func (e *element) checkRate(attribute, text string, value float64, d dimension) {
	if value > 0 && value < leastBareRate {
		e.refuseBare(attribute, text, value, d)
	}
}

// checkLatency refuses a latency of a second or more that has no unit.
func (e *element) checkLatency(attribute string, value float64) {
	if value >= 1 {
		e.refuseBare(attribute, e.text(attribute), value, seconds)
	}
}

// refuseBare refuses a value that is implausible in the base unit, unless text names a unit.
func (e *element) refuseBare(attribute, text string, value float64, d dimension) {
	text = strings.TrimSpace(text)
	if !hasUnit(text) {
		remedy := fmt.Sprintf("write its unit, as in %.80q, or %.80q if that is meant", text+d.usual, text+d.base)
		e.failValue(attribute, remedy, fmt.Sprintf("has no unit, so it would be %g %s", value, d.spelled))
	}
}
