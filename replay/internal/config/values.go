package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A setter reads the value of a key.
type setter func(value string) error

// largest bounds every number, far above real use, so that products stay finite.
const largest = 1e30

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(math.Abs(n) <= largest) {
		return 0, fmt.Errorf("%q is not a number; write one such as 1e-6, with a decimal point and no unit", text)
	}
	return n, nil
}

func number(target *float64) setter {
	return func(value string) (err error) {
		if *target, err = parseNumber(value); err == nil && *target < 0 {
			return errors.New("the value is negative; give 0 or more")
		}
		return err
	}
}

// limit reads a bound, which 0 or less lifts.
func limit(target *float64) setter {
	return func(value string) error {
		n, err := parseNumber(value)
		*target = max(n, 0)
		return err
	}
}

func positive(target *float64) setter {
	return func(value string) (err error) {
		if *target, err = parseNumber(value); err == nil && *target < 1/largest {
			return errors.New("the value is not positive; give more than 0")
		}
		return err
	}
}

func toSize(n float64) int64 { return int64(min(max(n, -1), 1<<62)) }

func size(target *int64) setter {
	return func(value string) error {
		var n float64
		err := number(&n)(value)
		*target = toSize(n)
		return err
	}
}

func boolean(target *bool) setter {
	return func(value string) error {
		switch strings.ToLower(value) {
		case "yes", "on", "true", "1":
			*target = true
		case "no", "off", "false", "0":
			*target = false
		default:
			return fmt.Errorf("%q is not a boolean; write yes or no", value)
		}
		return nil
	}
}

// parseSeconds reads a number that may have a unit of time.
func parseSeconds(text string) (float64, error) {
	if n, err := parseNumber(text); err == nil {
		return n, nil
	}
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"ps", 1e-12}, {"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}} {
		number, found := strings.CutSuffix(strings.TrimSpace(text), unit.name)
		if n, err := parseNumber(number); found && err == nil {
			return n * unit.seconds, nil
		}
	}
	return 0, fmt.Errorf("%q is not a time; write one such as 1e-6 or 1us, with a decimal point", text)
}

// parseTable reads "t:v…;t:v…;…" into rows, largest threshold first.
func parseTable(text, form string, parseValue func(string) (float64, error)) ([][]float64, error) {
	var rows [][]float64
	for entry := range strings.SplitSeq(text, ";") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		var row []float64
		for field := range strings.SplitSeq(entry, ":") {
			parse := parseValue
			if row == nil {
				parse = parseNumber
			}
			n, err := parse(field)
			if err != nil {
				return nil, err
			}
			row = append(row, n)
		}
		if len(row) < 2 {
			return nil, fmt.Errorf("the entry %q has no value; write %s;%[2]s;…", entry, form)
		}
		rows = append(rows, row)
	}
	slices.Reverse(rows) // of equal thresholds the last one counts
	slices.SortStableFunc(rows, func(a, b []float64) int { return cmp.Compare(b[0], a[0]) })
	return rows, nil
}

func factors(target *Factors, least float64) setter {
	return func(value string) error {
		if !strings.Contains(value, ":") {
			value = "-1:" + value // a constant serves every size
		}
		rows, err := parseTable(value, "SIZE:FACTOR", parseNumber)
		*target = nil
		for _, row := range rows {
			if len(row) > 2 || row[1] < least {
				return errors.New("an entry has no usable factor; write SIZE:FACTOR;… with positive factors")
			}
			*target = append(*target, Factor{toSize(row[0]), row[1]})
		}
		return err
	}
}

func overheads(target *Overheads, parseTime func(string) (float64, error)) setter {
	return func(value string) error {
		if value != "" && !strings.Contains(value, ":") {
			value = "0:" + value // a constant serves every size
		}
		rows, err := parseTable(value, "SIZE:SECONDS:SECONDS_PER_BYTE", parseTime)
		*target = nil
		if !slices.ContainsFunc(rows, func(row []float64) bool { return slices.Max(row[1:]) > 0 }) {
			return err
		}
		for _, row := range rows {
			row = append(row, 0)
			if slices.ContainsFunc(row[3:], func(n float64) bool { return n != 0 }) {
				return errors.New("an entry has more than two values; write SIZE:SECONDS:SECONDS_PER_BYTE;…")
			}
			*target = append(*target, Overhead{toSize(row[0]), row[1], row[2]})
		}
		return nil
	}
}
