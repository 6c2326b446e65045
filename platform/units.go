package platform

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// dimension is a kind of quantity.
type dimension struct {
	factor func(unit string) (float64, bool)
	// usual is the unit that people leave out, base the one that is then taken, and spelled that one in words.
	usual, base, spelled string
	remedy               string
}

var (
	seconds = dimension{timeFactor, "us", "s", "s",
		"write a time such as 50us; the units are ps, ns, us, ms, s, m, h, d and w"}
	bytesPerSecond = dimension{bandwidthFactor, "Gbps", "Bps", "bytes/s",
		"write a bandwidth such as 125MBps (bytes) or 1Gbps (bits); letter case matters, and the prefixes are k, M, G, T… and Ki, Mi, Gi, Ti…"}
	flopsPerSecond = dimension{speedFactor, "Gf", "f", "flop/s",
		"write a speed such as 2.5Gf or 2.5gigaflops; letter case matters, and the units are f, kf, Mf, Gf, Tf…"}
)

func timeFactor(unit string) (float64, bool) {
	for _, known := range [...]struct {
		unit   string
		factor float64
	}{
		{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}, {"ps", 1e-12},
		{"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800},
	} {
		if unit == known.unit {
			return known.factor, true
		}
	}
	return 0, false
}

var (
	decimalPrefixes = []string{"", "k", "M", "G", "T", "P", "E", "Z", "Y"}
	binaryPrefixes  = []string{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"}
	spelledPrefixes = []string{"", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"}
)

// prefixed returns base to the power i if unit is prefixes[i] followed by stem.
func prefixed(unit, stem string, prefixes []string, base float64) (float64, bool) {
	written, ok := strings.CutSuffix(unit, stem)
	factor := 1.0
	for _, prefix := range prefixes {
		if ok && prefix == written {
			return factor, true
		}
		factor *= base
	}
	return 0, false
}

func bandwidthFactor(unit string) (float64, bool) {
	stem, scale := "Bps", 1.0
	if strings.HasSuffix(unit, "bps") {
		stem, scale = "bps", 0.125
	}
	factor, ok := prefixed(unit, stem, decimalPrefixes, 1000)
	if !ok {
		factor, ok = prefixed(unit, stem, binaryPrefixes, 1024)
	}
	return factor * scale, ok
}

func speedFactor(unit string) (float64, bool) {
	if factor, ok := prefixed(unit, "f", decimalPrefixes, 1000); ok {
		return factor, true
	}
	return prefixed(unit, "flops", spelledPrefixes, 1000)
}

// parse reads a finite number with an optional unit.
func (d dimension) parse(text string) (float64, error) {
	text = strings.TrimSpace(text)
	// No unit holds a digit, so the number ends at the last one, even in 2e3Ef.
	end := strings.LastIndexAny(text, "0123456789.") + 1
	value, ok := parseFinite(text[:end])
	if !ok {
		return 0, errors.New("does not start with a finite number")
	}
	unit := strings.TrimSpace(text[end:])
	if unit == "" {
		return value, nil
	}
	factor, ok := d.factor(unit)
	if !ok {
		return 0, fmt.Errorf("has the unknown unit %.40q", unit)
	}
	if value *= factor; math.IsInf(value, 0) {
		return 0, errors.New("is too large")
	}
	return value, nil
}

func parseFinite(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !math.IsInf(value, 0) && !math.IsNaN(value)
}

// parseCount reads an integer from 0 to 2³¹−1, with blanks around it or not.
func parseCount(text string) (int, bool) {
	value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	return int(value), err == nil && value >= 0
}

// ParseBandwidth reads a positive bandwidth as platform files spell it, such as 125MBps or 1Gbps, in bytes/s.
func ParseBandwidth(text string) (float64, error) {
	value, err := bytesPerSecond.parse(text)
	switch {
	case err != nil:
	case value < 1e-30:
		err = errors.New("is not positive")
	case value < leastBareRate && !hasUnit(text):
		err = errors.New("has no unit")
	default:
		return value, nil
	}
	return 0, fmt.Errorf("%.80q %w; %s", text, err, bytesPerSecond.remedy)
}

// ParseSpeed reads flop/s with their unit, such as 2Gf.
func ParseSpeed(text string) (float64, error) {
	speed, err := flopsPerSecond.parse(text)
	if err != nil || speed <= 0 || !strings.ContainsRune(text, 'f') {
		return 0, fmt.Errorf("%q is not a speed; %s", text, flopsPerSecond.remedy)
	}
	return speed, nil
}

// ParseLatency reads a time with its unit, such as 1.5us or 1.5µs.
func ParseLatency(text string) (float64, error) {
	latency, err := seconds.parse(strings.Replace(text, "µ", "u", 1))
	if err != nil || latency < 0 || latency != 0 && !strings.HasSuffix(text, "s") {
		return 0, fmt.Errorf("%q is not a latency; %s", text, seconds.remedy)
	}
	return latency, nil
}
