// Package benchmark reads the results of MPI benchmarks: the output of the OSU micro-benchmarks
// (osu.go) and of the Intel MPI Benchmarks (intel.go), and tables that people type (table.go).
package benchmark

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/internal/unpack"
	"github.com/retrace-mpi/retrace/tracing"
)

// A Call is what a benchmark times: one of the patterns below, or one of the [Collectives].
type Call string

// The patterns of point-to-point messages.
const (
	PingPong Call = "pingpong" // one way
	PingPing Call = "pingping" // two ranks send to each other at once
	Sendrecv Call = "sendrecv" // each rank sends to the next
	Exchange Call = "exchange" // and to the one before
	// In a Stream, each rank of the first half sends a window of messages to one of the second, which then answers.
	Stream       Call = "stream"
	TwoWayStream Call = "two-way stream"
)

// Collectives are named as in the settings. Their size is that of one block, but of the whole vector in a reduction.
var Collectives = []Call{"allgather", "allreduce", "alltoall", "barrier", "bcast", "gather", "reduce", "reduce_scatter", "scatter"}

// A Series is one benchmark at several sizes.
type Series struct {
	Call Call
	// Algorithm is the one that was forced, or "".
	Algorithm string
	// Ranks is how many took part, or 0 if the file does not say.
	Ranks int
	// Alone says that these were all the ranks of the job, whatever its nodes could hold.
	Alone bool
	// Window is how many messages a stream has in flight.
	Window int
	// Slowest says that the times are those of the slowest rank, not the mean.
	Slowest bool
	// Position is where it begins.
	tracing.Position
	// Points rise in size.
	Points []Point
}

// A Point is the time of one round.
type Point struct {
	Bytes   int64
	Seconds float64
}

// Limits far above any real output.
const (
	largestFile    = 16 << 20
	largestMessage = 1 << 40
)

// A file is an output that is being read.
type file struct {
	path   string
	lines  []string
	series []Series
	// skipped says which rows and benchmarks are left out.
	skipped []tracing.Finding
}

// Read returns the series of a file, and a warning for each part of it that has no times or that cannot be used.
func Read(path string) ([]Series, []tracing.Finding, error) {
	text, err := readText(path)
	if err != nil {
		return nil, nil, err
	}
	f := &file{path: path, lines: strings.Split(plainBlanks.Replace(text), "\n")}
	for i, line := range f.lines {
		f.lines[i] = line[len(rankLabel().FindString(line)):]
	}
	if slices.ContainsFunc(f.lines, isTitle) {
		err = cmp.Or(f.readOSU(), f.readIntel())
	} else {
		err = f.readTable()
	}
	if err != nil {
		return nil, nil, err
	}
	f.series = slices.DeleteFunc(f.series, func(s Series) bool { return len(s.Points) == 0 })
	if len(f.series) == 0 && len(f.skipped) > 0 {
		return nil, nil, fmt.Errorf("%w\n  and the file has nothing else; give the output of a ping-pong, a bandwidth test or a blocking collective", &f.skipped[0])
	}
	if len(f.series) == 0 {
		return nil, nil, fmt.Errorf("%s has no row with a time\n  check that the benchmark ran, and that this is all of its output", path)
	}
	for i := range f.series {
		f.series[i].MergeRepeats()
	}
	return f.series, f.skipped, nil
}

// plainBlanks mends the ends of lines, and the spaces of text that was copied from a web page.
var plainBlanks = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// rankLabel is what launchers can put before each line: "[1,0]<stdout>:" (Open MPI), "[0] " (Hydra) or "0: " (Slurm).
var rankLabel = lazy.Regexp(`(?i)^\s*(\[[^\]]*\]<stdout>:|\[\d+\] |\d+:(\s|$))`)

// isTitle reports whether a line begins a table of either tool. One job may run both.
func isTitle(line string) bool { return osuTitle().MatchString(line) || intelTitle().MatchString(line) }

func readText(path string) (string, error) {
	opened, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	plain, _, err := unpack.NewReader(opened)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)), largestFile+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if len(text) > largestFile {
		return "", fmt.Errorf("%s has more than %d MiB, which no benchmark prints\n  give only the benchmark's output", path, largestFile>>20)
	}
	return string(text), nil
}

// MergeRepeats sorts the points, and keeps the median of those of one size.
func (s *Series) MergeRepeats() {
	slices.SortFunc(s.Points, func(a, b Point) int { return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Seconds, b.Seconds)) })
	var merged []Point
	for rest := s.Points; len(rest) > 0; {
		repeats := 1
		for repeats < len(rest) && rest[repeats].Bytes == rest[0].Bytes {
			repeats++
		}
		merged = append(merged, rest[(repeats-1)/2])
		rest = rest[repeats:]
	}
	s.Points = merged
}

// IsLike reports whether two series time the same thing.
func (s *Series) IsLike(t *Series) bool {
	return t.Call == s.Call && t.Algorithm == s.Algorithm && t.Ranks == s.Ranks && t.Window == s.Window && t.Slowest == s.Slowest
}

// seriesLike returns the series that is like a new one, which it adds if there is none.
func (f *file) seriesLike(s Series, index int) *Series {
	for i := range f.series {
		if t := &f.series[i]; t.IsLike(&s) {
			return t
		}
	}
	s.Position = f.position(index)
	f.series = append(f.series, s)
	return &f.series[len(f.series)-1]
}

func (f *file) position(index int) tracing.Position {
	return tracing.Position{File: f.path, Line: index + 1}
}

func (f *file) finding(index int, severity tracing.Severity, code tracing.Code, cause, remedy string) *tracing.Finding {
	text := strings.Join(strings.Fields(f.lines[index]), " ")
	return &tracing.Finding{Code: code, Severity: severity, Position: f.position(index), Text: text, Cause: cause, Remedy: remedy}
}

func (f *file) fault(index int, cause, remedy string) error {
	return f.finding(index, tracing.Error, "bad-row", cause, remedy)
}

func (f *file) skip(index int, cause string) {
	f.skipped = append(f.skipped, *f.finding(index, tracing.Warning, "unused-row", cause, ""))
}

const mendRow = "mend the row, or delete it"

// quantity reads a field that is a number above 0.
func (f *file) quantity(index int, field, what string) (float64, error) {
	n, err := strconv.ParseFloat(field, 64)
	switch {
	case err != nil && strings.Contains(field, ","):
		return 0, f.fault(index, fmt.Sprintf("the %s %q has a comma, which may be a decimal one or separate thousands", what, field),
			"write it with a decimal point, and without separators")
	case err != nil || math.IsNaN(n):
		return 0, f.fault(index, fmt.Sprintf("the %s %q is not a number", what, field), mendRow)
	case n < 1e-9 || n > 1e15:
		return 0, f.fault(index, fmt.Sprintf("no benchmark has a %s of %s", what, field), mendRow)
	}
	return n, nil
}

// size reads a field that is a whole number of bytes.
func (f *file) size(index int, field string) (int64, error) {
	n, err := strconv.ParseFloat(field, 64)
	if err != nil || n != math.Trunc(n) || n < 0 || n > largestMessage {
		return 0, f.fault(index, fmt.Sprintf("the size %q is not a number of bytes", field), "write a whole number, such as 1024")
	}
	return int64(n), nil
}

// isRow tells the rows of a tool's table from what else a job prints. A row begins with a number or,
// if its size is written in some other way, such as 1,024 or 1K, with a digit and then a number.
func isRow(fields []string) bool {
	if len(fields) == 0 {
		return false
	}
	return isNumber(fields[0]) || len(fields) > 1 && isNumber(fields[0][:1]) && isNumber(fields[1])
}

func isNumber(field string) bool {
	_, err := strconv.ParseFloat(field, 64)
	return err == nil && strings.ContainsAny(field, "0123456789")
}

// skipsZero leaves out a row whose figure is too small for the two decimals that the tools print.
func (f *file) skipsZero(index int, field string) bool {
	if field != "0.00" {
		return false
	}
	f.skip(index, "the figure is too small for the benchmark to print")
	return true
}

// isIdle reports whether a call does nothing at a size, so that its time says nothing of the machine.
func isIdle(call Call, bytes int64) bool {
	return bytes == 0 && call != "barrier" && slices.Contains(Collectives, call)
}

const microsecond = 1e-6
