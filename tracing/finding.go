package tracing

import (
	"fmt"
	"strconv"
	"strings"
)

// A Position is a line of a file or, in an OTF2 archive, an event of a
// location's file. Line is 0 where only the file is known.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// String gives "file:line", or the file alone.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// A Severity says what a finding means for a replay.
type Severity string

// The severities.
const (
	Warning Severity = "warning" // harmless to the time, or an estimate that nothing in the trace could better
	Partial Severity = "partial" // the recording lacks something that decides the time: it replays only on request
	Error   Severity = "error"   // the trace cannot be replayed
)

// A Code names a kind of finding, such as "unknown-action". Codes are stable.
type Code string

// A Finding is something wrong with a trace.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	Position
	// Text is the line as written, where it is known.
	Text   string `json:"text,omitempty"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// Count is how many places have this fault, when it is more than one. Position is the first.
	Count int `json:"count,omitempty"`
}

// String is Error, so that a Finding prints whole and not as its Position.
func (f Finding) String() string { return f.Error() }

// Error gives [Finding.Brief], and under it the remedy.
func (f *Finding) Error() string {
	if f.Remedy == "" {
		return f.Brief()
	}
	return f.Brief() + "\n  " + f.Remedy
}

// Brief gives the position, the line and the cause.
func (f *Finding) Brief() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%v: ", f.Position)
	if f.Text != "" {
		fmt.Fprintf(&b, "%q: ", f.Text)
	}
	fmt.Fprintf(&b, "%s [%s]", f.Cause, f.Code)
	if f.Count > 1 {
		fmt.Fprintf(&b, " (%d times)", f.Count)
	}
	return b.String()
}
