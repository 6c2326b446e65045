package tracing

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// Contents is what a [Trace] is made of.
type Contents struct {
	// Path is the file that the user named: a merged trace, an index or an anchor.
	Path string
	// Files are all the files that were read, Path among them.
	Files []string
	// Programs has one entry for each rank of [World].
	Programs []Program
	// Actions are those that the streams share, in no particular order and without their [Offsets]. They are
	// not all of the trace's, and some may be unused: see [Cursor.Shared]. None is a Compute.
	Actions []Action
	// Comms is indexed by [CommID]. It may be empty; the entry of World is only a name.
	Comms []Comm
	// Measured is how long the recorded run took, or 0 if the trace does not say.
	Measured float64
	// Hosts holds the name of the host that each rank was recorded on, or is nil.
	Hosts []string
	// Library is the MPI that was recorded: "openmpi", "mpich", or "" if it is unknown.
	Library string
	// Release is that library's, such as "5.0.11". Vendor names a library that is derived
	// from it, such as "Intel MPI 2021.10". Each is "" if the trace does not say.
	Release, Vendor string
	// Sites is indexed by [SiteID] and Regions by [RegionID]. Each is empty, or starts with an entry for none.
	Sites   []Site
	Regions []string
	// Exact says that the trace records communicators, tags and requests, so that nothing is to be inferred or repaired.
	Exact bool
	// Extrapolated says from what the trace was made, if it has more ranks than were recorded. Every result repeats it.
	Extrapolated string
	// Untagged says that the trace is in the dialect of SimGrid up to 3.19.
	Untagged bool
	// Damaged lists, in rising order, the ranks that have lost a line other than a computation
	// to an error. AnyDamaged says that a line was lost whose rank is not known.
	Damaged    []Rank
	AnyDamaged bool
	// Warnings are the findings that every result of the trace carries, the [Partial] ones first.
	Warnings []Finding
}

// A Program is what one rank does.
type Program struct {
	// File is the index in [Contents.Files] of the file that holds its actions.
	File int32
	// Stream has the actions of all its threads: see [Thread]. It may be nil for a rank that does nothing.
	Stream *Stream
	// Start and End are when the recorded rank began and ended, in seconds
	// after the first rank began. Both are 0 if the trace does not say.
	Start, End float64
	// CoreWait is nil if the trace does not say.
	CoreWait *CoreWait
	// Cores is how many threads the rank kept busy, or 0 if the trace does not say.
	Cores int
	// Pools holds the samples of its computations, in rising order of From and then To. Ranks may share one list.
	Pools []Pool
}

// A CoreWait is the seconds for which a recorded rank waited for a core.
type CoreWait struct {
	// Between is the part between its calls, which its computations leave out. InCalls is in the Took of its calls.
	Between, InCalls float64
}

// A Call is what a recording knows of one action besides its fields.
type Call struct {
	Site SiteID
	// Took is how long it lasted in the recorded run, or 0 if that is unknown.
	Took float64
}

// A Site is a place in a program that calls MPI, that was sampled, or that has called another site.
// With its callers it is a call path. Any of its parts may be unknown, and is then zero.
type Site struct {
	Function string
	File     string
	Line     int
	// Library names the shared library or the package that holds the function. It is "" for the program's own code.
	Library string
	// Caller is the frame around it, which comes earlier in [Contents.Sites].
	Caller SiteID
}

// A Comm is a communicator.
type Comm struct {
	Name string
	// Members holds the rank in World of each rank of the communicator.
	Members []Rank
	// Boundary is 0, but for an inter-communicator. Its ranks count through both
	// groups: those below Boundary are the first group, and the others the second.
	Boundary Rank
}

// A Trace is the actions of all ranks of one job. It is immutable and safe
// for concurrent use: do not change the slices that its methods return.
type Trace struct {
	contents Contents
	table    *table
	stores   []*store
	// length counts all actions, and hasInline says that some are in no table.
	length    int
	hasInline bool
	// ranksIn maps a rank of World to its rank in each other communicator. Those with the same members share a map.
	ranksIn []map[Rank]Rank
	// threads holds the greatest of each rank, or is nil if all are 0.
	threads []Thread
	// frames is indexed by SiteID. It is made when it is first needed.
	frames func() []Frame
}

// New makes a trace, which keeps the slices of c. It checks only that the
// parts fit together; whether the ranks make sense is for package check to say.
func New(c Contents) (*Trace, error) {
	if len(c.Comms) == 0 {
		c.Comms = []Comm{{Name: "MPI_COMM_WORLD"}}
	}
	t := &Trace{contents: c, ranksIn: make([]map[Rank]Rank, len(c.Comms))}
	if err := t.index(); err != nil {
		return nil, err
	}
	return t, nil
}

// Contents returns the parts of t. To derive a trace, replace slices with changed copies and call [New].
// To change its actions, call [Trace.Rewrite].
func (t *Trace) Contents() Contents { return t.contents }

// Path returns the file that t was read from.
func (t *Trace) Path() string { return t.contents.Path }

// Warnings returns the findings that every result of t carries.
func (t *Trace) Warnings() []Finding { return t.contents.Warnings }

// WithWarnings returns a trace that is like t, but carries these findings.
func (t *Trace) WithWarnings(findings []Finding) *Trace {
	changed := *t
	changed.contents.Warnings = findings
	return &changed
}

// Partial reports whether the recording lacks something that decides the time. One of the Warnings says what.
func (t *Trace) Partial() bool {
	return slices.ContainsFunc(t.contents.Warnings, func(f Finding) bool { return f.Severity == Partial })
}

// HasMeasuredTimes reports whether t says how long the recorded ranks or their calls took.
func (t *Trace) HasMeasuredTimes() bool {
	return slices.ContainsFunc(t.contents.Programs, func(p Program) bool {
		return p.End > 0 || p.Stream != nil && p.Stream.isTimed
	})
}

// Ranks returns the number of ranks.
func (t *Trace) Ranks() int { return len(t.contents.Programs) }

// Cores returns how many cores a rank takes while it computes. Unless the trace says, that is one for each thread.
func (t *Trace) Cores(r Rank) int { return max(cmp.Or(t.contents.Programs[r].Cores, t.Threads(r)), 1) }

// Len returns the number of actions of all ranks together.
func (t *Trace) Len() int { return t.length }

// Length returns the number of actions of a rank.
func (t *Trace) Length(r Rank) int { return t.stream(r).Len() }

// File returns the file that holds the actions of a rank.
func (t *Trace) File(r Rank) string { return t.contents.Files[t.contents.Programs[r].File] }

// Cursor returns a cursor before the first action of a rank.
func (t *Trace) Cursor(r Rank) Cursor { return Cursor{index: -1, stream: t.stream(r), table: t.table} }

var emptyStream Stream

func (t *Trace) stream(r Rank) *Stream { return cmp.Or(t.contents.Programs[r].Stream, &emptyStream) }

// Err returns the error with which a cursor has failed to read the temporary file
// of a long trace. That cursor has ended early, so what was made of it is void.
func (t *Trace) Err() error {
	for _, s := range t.stores {
		if err := s.failure(); err != nil {
			return fmt.Errorf("%s: %w", t.Path(), err)
		}
	}
	return nil
}

// Actions yields the actions of a rank with their indices.
func (t *Trace) Actions(r Rank) iter.Seq2[int, Action] {
	return func(yield func(int, Action) bool) {
		c := t.Cursor(r)
		for c.Next() && yield(c.Index(), c.Action()) {
		}
	}
}

// Calls yields the actions of a rank but its computations, each with the cursor that is at it. Both last until the next.
func (t *Trace) Calls(r Rank) iter.Seq2[*Cursor, *Action] {
	return func(yield func(*Cursor, *Action) bool) {
		var a Action
		c := t.Cursor(r)
		for c.NextCall() {
			c.Read(&a)
			if !yield(&c, &a) {
				return
			}
		}
	}
}

// Any reports whether some action, other than a computation, matches. It mostly says no without reading a stream.
// For that, matches must not depend on the counts and tags that [TakeOffsets] takes.
func (t *Trace) Any(matches func(*Action) bool) bool {
	possible := false
	for a := range t.Variety {
		if possible = matches(a); possible {
			break
		}
	}
	// No stream need refer to the action that has matched, so it proves nothing yet.
	for r := Rank(0); possible && int(r) < t.Ranks(); r++ {
		for _, a := range t.Calls(r) {
			if matches(a) {
				return true
			}
		}
	}
	return false
}

// Variety yields every action but the computations at least once, mostly without its [Offsets], and perhaps
// some that no rank does. It reads a stream only if that has actions which are not shared. Each lasts until the next.
func (t *Trace) Variety(yield func(*Action) bool) {
	for id := range t.contents.Actions {
		if !yield(&t.contents.Actions[id]) {
			return
		}
	}
	var a Action
	for r := Rank(0); t.hasInline && int(r) < t.Ranks(); r++ {
		for c := t.Cursor(r); c.stream.hasInline && c.Next(); {
			if c.head&formMask != inlineForm {
				continue
			}
			if a = c.Action(); !yield(&a) {
				return
			}
		}
	}
}

// Position returns where a rank's action of the given index is written. An index outside the
// rank's actions gives the file alone. It costs a [Cursor.SkipTo], so a loop does better with [Cursor.Line].
func (t *Trace) Position(r Rank, index int) Position {
	position := Position{File: t.File(r)}
	if c := t.Cursor(r); index >= 0 && c.SkipTo(index) {
		position.Line = c.Line()
	}
	return position
}

// HasLostLines reports whether a rank may have had lines, other than computations, that could not be read.
func (t *Trace) HasLostLines(r Rank) bool {
	_, damaged := slices.BinarySearch(t.contents.Damaged, r)
	return damaged || t.contents.AnyDamaged
}

// Size returns the number of ranks of a communicator.
func (t *Trace) Size(comm CommID) int {
	if comm == World {
		return t.Ranks()
	}
	return len(t.contents.Comms[comm].Members)
}

// Boundary returns the [Comm.Boundary] of a communicator.
func (t *Trace) Boundary(comm CommID) Rank { return t.contents.Comms[comm].Boundary }

// WorldRank turns a rank of comm into a rank of World. A wildcard or other
// negative rank stays as it is.
func (t *Trace) WorldRank(comm CommID, r Rank) Rank {
	if comm == World || r < 0 {
		return r
	}
	return t.contents.Comms[comm].Members[r]
}

// RankIn turns a rank of World into a rank of comm, or NoRank if it is no member.
func (t *Trace) RankIn(comm CommID, world Rank) Rank {
	if comm == World || world < 0 {
		return world
	}
	if r, ok := t.ranksIn[comm][world]; ok {
		return r
	}
	return NoRank
}
