package platform

import (
	"io"
	"strings"
)

// Profile changes a value over simulated time. The declared value holds until the first event.
// Profiles are shared, and must not be modified.
type Profile struct {
	Events []ProfileEvent // at least one, in date order
	Period float64        // seconds after which each event recurs; 0 if they do not
}

// ProfileEvent sets a value at a date, in seconds.
type ProfileEvent struct{ Date, Value float64 }

// profileText is a profile as written, whatever it is attached to.
type profileText struct {
	Profile
	zero        position // of the first value of 0; line 0 if there is none
	unsupported error
}

const profileRemedy = `write "date value" with two plain numbers, "PERIODICITY seconds" or "LOOPAFTER seconds"`

// parseProfile reads a profile whose text starts at a position. A positive period is a default.
func parseProfile(r io.Reader, start position, period float64) (*profileText, error) {
	text := &profileText{}
	repeatAt, loopAfter := start, -1.0
	stochastic := false
	err := eachLine(newTextReader(r, maxFileSize), start, func(raw []byte, at position) error {
		if raw[0] == '#' || raw[0] == '%' || stochastic {
			return nil
		}
		line, _, _ := strings.Cut(string(raw), "#")
		fields := strings.Fields(line)
		keyword := strings.ToUpper(fields[0])
		stochastic = keyword == "STOCHASTIC"
		if stochastic {
			text.unsupported = at.errorf(`replace it with lines of "date value"`, "stochastic profiles are not supported")
			return nil
		}
		value, ok := parseFinite(fields[len(fields)-1])
		date, isEvent := parseFinite(fields[0])
		switch {
		case !ok || len(fields) != 2:
		case isEvent:
			return text.add(ProfileEvent{date, value}, at)
		case keyword == "PERIODICITY":
			period, repeatAt = value, at
			return nil
		case keyword == "LOOPAFTER" && value >= 0:
			loopAfter, repeatAt = value, at
			return nil
		}
		return at.errorf(profileRemedy, "%.80q is not a line of a profile", line)
	})
	if err == nil && !stochastic && len(text.Events) > 0 {
		err = text.repeat(period, loopAfter, repeatAt)
	}
	if err != nil {
		return nil, err
	}
	return text, nil
}

func (t *profileText) add(event ProfileEvent, at position) error {
	switch n := len(t.Events); {
	case event.Date < 0 || event.Value < 0:
		return at.errorf("dates and values start at 0", "the profile has a negative number")
	case n > 0 && event.Date < t.Events[n-1].Date:
		return at.errorf("dates are absolute: sort the lines", "the date %g comes after %g", event.Date, t.Events[n-1].Date)
	case n == maxProfileEvents:
		return at.errorf("use coarser steps", "the profile has more than the limit of %d events", maxProfileEvents)
	}
	if event.Value == 0 && t.zero.line == 0 {
		t.zero = at
	}
	t.Events = append(t.Events, event)
	return nil
}

// repeat sets the period. loopAfter is negative if absent.
func (t *profileText) repeat(period, loopAfter float64, at position) error {
	last := t.Events[len(t.Events)-1].Date
	switch {
	case period > 0 && loopAfter > 0:
		return at.errorf("keep one of them", "the profile has both a periodicity and LOOPAFTER")
	case period > 0 && period < last:
		return at.errorf("make the period at least as long", "the period %g is shorter than the last date, %g", period, last)
	case period > 0:
		t.Period = period
	case loopAfter >= 0:
		t.Period = last + loopAfter
	}
	if t.Period > 0 && t.Period < minPeriod {
		t.unsupported = at.errorf("use a period of a microsecond or more", "a profile that repeats every %g s is not supported", t.Period)
	}
	return nil
}
