// Package human words figures and names for the summary and the HTML report.
package human

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Seconds gives a duration to three digits, such as "35.8 ms".
func Seconds(seconds float64) string { return secondsTo(seconds, usualDigits) }

// SecondsApart gives two durations to as many digits as show their difference, such as "1.191 s" and "1.194 s".
func SecondsApart(a, b float64) (string, string) {
	const mostDigits = 9
	digits := usualDigits
	if a != b {
		digits = min(max(digits, 1+int(math.Ceil(math.Log10(max(a, b)/math.Abs(a-b))))), mostDigits)
	}
	return secondsTo(a, digits), secondsTo(b, digits)
}

const usualDigits = 3

func secondsTo(seconds float64, digits int) string {
	if rounded(seconds, digits) < 1000 {
		return scaled(seconds, "s", digits)
	}
	if seconds >= math.Pow10(digits-1) {
		return humanize.Commaf(math.Round(seconds)) + " s"
	}
	return humanize.Commaf(rounded(seconds, digits)) + " s"
}

// Bytes gives a size to three digits, such as "1.25 GB".
func Bytes(bytes float64) string { return scaled(bytes, "B", usualDigits) }

func scaled(value float64, unit string, digits int) string {
	// Rounding comes first, so that 999.9 µs is 1 ms.
	value, prefix := humanize.ComputeSI(rounded(value, digits))
	return strconv.FormatFloat(value, 'g', digits, 64) + " " + prefix + unit
}

func rounded(value float64, digits int) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return value
}

// Percent gives a fraction in whole percents, with a decimal below ten.
func Percent(fraction float64) string {
	switch percent := 100 * fraction; {
	case percent == 0:
		return "0%"
	case percent < 0.05:
		return "<0.1%"
	case percent < 9.95:
		return strconv.FormatFloat(percent, 'f', 1, 64) + "%"
	default:
		return strconv.FormatFloat(percent, 'f', 0, 64) + "%"
	}
}

// Count gives a number of things, such as "1 rank" or "4,096 ranks".
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return humanize.Comma(int64(n)) + " " + thing
}

// Name quotes a user's name if it has characters that a terminal would act on.
func Name(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// List words some numbers, as in "16, 32 and 64".
func List(numbers []int) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.Itoa(n)
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
