package syntax

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// version is that of the format with named fields.
const version = 1

// PartialComment starts a comment that says what a trace lacks. Unlike a gap line, SimGrid takes it.
const PartialComment = "# partial: "

// ExtrapolatedComment starts a comment that says from what a trace was extrapolated.
const ExtrapolatedComment = "# extrapolated: "

// Definitions are the lines of a trace that are no actions, each list in the order of the trace.
type Definitions struct {
	Recordings []Defined[Recording]
	Comms      []Defined[Comm]
	Sites      map[tracing.Rank][]Site
	Measured   []Defined[Interval]
	// Gaps holds the lines of a [PartialComment], in any order.
	Gaps []Place
	// Extrapolated is the rest of the line of an [ExtrapolatedComment].
	Extrapolated string
	// Regions holds the names that enter and leave lines have, sorted.
	Regions []string
	// Pools holds the sums of the samples lines.
	Pools map[PoolKey]*Pool

	// frames is keyed by the text of site lines without their numbers, for which spelling is room. latestRank has had the last.
	frames     map[string]*tracing.Site
	spelling   []byte
	latestRank tracing.Rank
}

// A Defined is the value of a definition, with its line and the rank on that.
type Defined[T any] struct {
	At    Place
	Rank  tracing.Rank
	Value T
}

// A Recording describes the run that a rank was recorded in. What is unknown is zero.
type Recording struct {
	Ranks int
	// Library is "openmpi" or "mpich", and Release its version.
	Library, Release string
	// Vendor names a library that is derived from that one, with its own release.
	Vendor        string
	Host, Command string
	// Took is how long the run lasted, in seconds, where its ranks have no [Interval].
	Took float64
}

// A Comm is a communicator, whose members are not yet known to be ranks of the trace.
type Comm struct {
	Name    string
	Members []Range
	// Second is the second group of an inter-communicator, whose first is Members.
	Second []Range
}

// A Range is the ranks from First to Last, Stride apart. The Stride of a falling one is negative.
type Range struct{ First, Last, Stride tracing.Rank }

// An Interval is when a rank began and ended, in seconds on a common clock, and what it had of cores meanwhile.
type Interval struct {
	Start, End float64
	// CoreWait and Cores are as in [tracing.Program].
	CoreWait *tracing.CoreWait
	Cores    int
}

// A definer reads one kind of definition.
type definer struct {
	name, usage string
	// define reports whether the words fit the usage, and may then find another fault.
	define func(d *Definitions, at Place, rank tracing.Rank, words [][]byte) (bool, *Fault)
}

const siteName = "site"

var definers = [...]definer{
	{"recording", "VERSION [KEY=VALUE...]", (*Definitions).defineRecording},
	{"comm", "NAME MEMBERS, such as 0 comm row 0-3,8,16-64:16, with a second list for an inter-communicator", (*Definitions).defineComm},
	{siteName, "NUMBER FUNCTION [FILE LINE] [caller=NUMBER] [library=NAME], with a number from 1 and %20 for a blank in a name", (*Definitions).defineSite},
	{"samples", "FROM TO [SITE:COUNT,...] [KEY=VALUE...], with the sites of two calls in a row, such as 0 samples 2 3 7:120,8:4", (*Definitions).defineSamples},
	{"measured", "START END [KEY=VALUE...], in seconds, with an end that is not before the start", (*Definitions).defineMeasured},
}

func definerOf(name []byte) *definer {
	for i := range definers {
		if isWord(name, definers[i].name) {
			return &definers[i]
		}
	}
	return nil
}

// IsDefinition reports whether a line, after its rank, is a definition.
func IsDefinition(text []byte) bool {
	name, _ := CutWord(text)
	return definerOf(name) != nil
}

func (d *Definitions) define(by *definer, at Place, rank tracing.Rank, fields []byte) *Fault {
	words := bytes.FieldsFunc(fields, func(r rune) bool { return r == ' ' || r == '\t' })
	if fits, fault := by.define(d, at, rank, words); fits {
		return fault
	}
	return &Fault{BadDefinition, "the fields of this " + by.name + " line are not valid", "write RANK " + by.name + " " + by.usage}
}

var recordingKeys = [...]string{"ranks", "library", "release", "vendor", "host", "command", "took"}

func (d *Definitions) defineRecording(at Place, rank tracing.Rank, words [][]byte) (bool, *Fault) {
	if len(words) == 0 {
		return false, nil
	}
	if n, ok := parseWhole(words[0]); n != version {
		return ok, &Fault{"format-version", fmt.Sprintf("the recording is in version %d of the format, and this retrace reads version %d", n, version),
			"use the retrace that wrote it, or a later one"}
	}
	var values [len(recordingKeys)][]byte
	if fault := parseKeys(bytes.Join(words[1:], []byte(" ")), recordingKeys[:], values[:]); fault != nil {
		return true, fault
	}
	ranks, _ := parseWhole(values[0])
	took, isTime := parseSeconds(values[6])
	r := Recording{Ranks: int(ranks), Library: strings.ToLower(parseName(values[1])), Release: parseName(values[2]),
		Vendor: parseName(values[3]), Host: parseName(values[4]), Command: parseName(values[5]), Took: took}
	switch {
	case values[0] != nil && (ranks <= int32(rank) || ranks > tracing.MaxRanks):
		return true, badValue("ranks", values[0], "write the number of ranks of the run, which is more than the rank of this line")
	case !slices.Contains([]string{"", "openmpi", "mpich"}, r.Library):
		return true, badValue("library", values[1], "write openmpi or mpich, or leave it out for another library")
	case values[6] != nil && !isTime:
		return true, badValue("took", values[6], "write a number of seconds")
	}
	d.Recordings = append(d.Recordings, Defined[Recording]{at, rank, r})
	return true, nil
}

func (d *Definitions) defineComm(at Place, rank tracing.Rank, words [][]byte) (bool, *Fault) {
	if len(words) != 2 && len(words) != 3 {
		return false, nil
	}
	comm := Comm{Name: parseName(words[0])}
	if comm.Name == World || comm.Name == "" {
		return true, &Fault{BadDefinition, "this name stands for the communicator of all ranks", "choose another name"}
	}
	groups := [...]*[]Range{&comm.Members, &comm.Second}
	for i, list := range words[1:] {
		for word := range bytes.SplitSeq(list, []byte(",")) {
			members, ok := parseRange(word)
			if !ok {
				return false, nil
			}
			*groups[i] = append(*groups[i], members)
		}
	}
	d.Comms = append(d.Comms, Defined[Comm]{at, rank, comm})
	return true, nil
}

// Len returns how many ranks r has.
func (r Range) Len() tracing.Rank { return (r.Last-r.First)/r.Stride + 1 }

// parseRange reads FIRST[-LAST[:STRIDE]].
func parseRange(word []byte) (r Range, ok bool) {
	r.Stride = 1
	bounds, stride, hasStride := bytes.Cut(word, []byte(":"))
	first, last, hasLast := bytes.Cut(bounds, []byte("-"))
	if !hasLast {
		last = first
	}
	if !parseRank(first, &r.First) || !parseRank(last, &r.Last) || hasStride && (!hasLast || !parseRank(stride, &r.Stride) || r.Stride == 0) {
		return r, false
	}
	if r.Last < r.First {
		r.Stride = -r.Stride
	}
	r.Last -= (r.Last - r.First) % r.Stride
	return r, true
}

var measuredKeys = [...]string{"cores", "waited", "waited-in-calls"}

// maxCores bounds the busy threads of a rank.
const maxCores = 1 << 16

func (d *Definitions) defineMeasured(at Place, rank tracing.Rank, words [][]byte) (bool, *Fault) {
	if len(words) < 2 || len(words) > 2 && !bytes.Contains(words[2], []byte("=")) {
		return false, nil
	}
	start, hasStart := parseNumber(words[0])
	end, hasEnd := parseNumber(words[1])
	if !hasStart || !hasEnd || end < start || max(-start, end) > maxSeconds {
		return false, nil
	}
	var values [len(measuredKeys)][]byte
	if fault := parseKeys(bytes.Join(words[2:], []byte(" ")), measuredKeys[:], values[:]); fault != nil {
		return true, fault
	}
	cores, _ := parseWhole(values[0])
	if values[0] != nil && (cores < 1 || cores > maxCores) {
		return true, badValue(measuredKeys[0], values[0], fmt.Sprintf("write the number of the rank's busy threads, from 1 to %d", maxCores))
	}
	interval := Interval{Start: start, End: end, Cores: int(cores)}
	var wait tracing.CoreWait
	for i, part := range [...]*float64{&wait.Between, &wait.InCalls} {
		value := values[1+i]
		if value == nil {
			continue
		}
		seconds, ok := parseSeconds(value)
		if !ok || seconds > maxSeconds {
			return true, badValue(measuredKeys[1+i], value, "write a number of seconds")
		}
		*part = seconds
		interval.CoreWait = &wait
	}
	d.Measured = append(d.Measured, Defined[Interval]{at, rank, interval})
	return true, nil
}

// merge adds the definitions of another scanner.
func (d *Definitions) merge(other *Definitions) {
	d.Recordings = merged(d.Recordings, other.Recordings)
	d.Comms = merged(d.Comms, other.Comms)
	d.mergeSites(other)
	d.Measured = merged(d.Measured, other.Measured)
	for key, pool := range other.Pools {
		d.addPool(key, pool)
	}
	d.Gaps = append(d.Gaps, other.Gaps...)
	d.Extrapolated = max(d.Extrapolated, other.Extrapolated)
	d.Regions = slices.Compact(slices.Sorted(slices.Values(append(d.Regions, other.Regions...))))
}

func merged[T any](a, b []Defined[T]) []Defined[T] {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(a, b Defined[T]) int { return a.At.Compare(b.At) })
	return all
}

// AppendRecording appends, without its end, the line that opens a rank's part of a recording.
func AppendRecording(b []byte, rank tracing.Rank, r Recording) []byte {
	b = fmt.Appendf(b, "%d recording %d", rank, version)
	if r.Ranks > 0 {
		b = fmt.Appendf(b, " ranks=%d", r.Ranks)
	}
	for i, value := range [...]string{r.Library, r.Release, r.Vendor, r.Host, r.Command} {
		if value != "" {
			b = appendName(appendKey(b, recordingKeys[1+i]), value)
		}
	}
	if r.Took > 0 {
		b = appendNumber(appendKey(b, "took"), r.Took)
	}
	return b
}

// AppendComm appends the line that defines a communicator, whose members are ranks of the world.
func AppendComm(b []byte, rank tracing.Rank, comm tracing.Comm) []byte {
	b = appendName(fmt.Appendf(b, "%d comm ", rank), comm.Name)
	if comm.Boundary > 0 {
		b = appendRanks(append(b, ' '), comm.Members[:comm.Boundary])
	}
	return appendRanks(append(b, ' '), comm.Members[comm.Boundary:])
}

// appendRanks writes a list of ranks as one word, with a range for three or more that are equally far apart.
func appendRanks(b []byte, ranks []tracing.Rank) []byte {
	start := len(b)
	for len(ranks) > 0 {
		b = appendWhole(b, ranks[0])
		n := 1
		for n < len(ranks) && ranks[n]-ranks[n-1] == ranks[1]-ranks[0] {
			n++
		}
		if n < 3 {
			n = 1
		} else {
			b = appendWhole(append(b, '-'), ranks[n-1])
			if stride := max(ranks[1]-ranks[0], ranks[0]-ranks[1]); stride > 1 {
				b = appendWhole(append(b, ':'), stride)
			}
		}
		b = append(b, ',')
		ranks = ranks[n:]
	}
	return endList(b, start)
}

// AppendMeasured appends the line that says when a rank began and ended.
func AppendMeasured(b []byte, rank tracing.Rank, start, end float64) []byte {
	b = appendNumber(fmt.Appendf(b, "%d measured ", rank), start)
	return appendNumber(append(b, ' '), end)
}

// AppendCores appends to the line of [AppendMeasured] what is known of the rank's cores.
func AppendCores(b []byte, cores int, wait *tracing.CoreWait) []byte {
	if cores > 0 {
		b = appendWhole(appendKey(b, measuredKeys[0]), cores)
	}
	if wait != nil {
		b = appendNumber(appendKey(b, measuredKeys[1]), wait.Between)
		b = appendNumber(appendKey(b, measuredKeys[2]), wait.InCalls)
	}
	return b
}
