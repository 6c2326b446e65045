package tracing

import (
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
	// Actions are those that the steps refer to, in no particular order. None is a Compute.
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
	// Untagged says that the trace is in the dialect of SimGrid up to 3.19.
	Untagged bool
	// Warnings are the findings that every result of the trace carries, the [Partial] ones first.
	Warnings []Finding
}

// A Program is what one rank does.
type Program struct {
	// File is the index in [Contents.Files] of the file that holds the steps.
	File  int32
	Steps []Step
	// Calls is nil, or has an entry for each step.
	Calls []Call
	// Start and End are when the recorded rank began and ended, in seconds
	// after the first rank began. Both are 0 if the trace does not say.
	Start, End float64
}

// A Call is what a recording knows of one step besides its action.
type Call struct {
	Site SiteID
	// Took is how long it lasted in the recorded run, or 0 if that is unknown.
	Took float64
}

// A Site is a place in a program that calls MPI. Any of its parts may be unknown, and is then zero.
type Site struct {
	Function string
	File     string
	Line     int
}

// A Comm is a communicator.
type Comm struct {
	Name string
	// Members holds the rank in World of each rank of the communicator.
	Members []Rank
}

// A Trace is the actions of all ranks of one job. It is immutable and safe
// for concurrent use: do not change the slices that its methods return.
type Trace struct {
	contents Contents
	steps    int
	// ranksIn maps a rank of World to its rank in each other communicator.
	ranksIn []map[Rank]Rank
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
		return p.End > 0 || slices.ContainsFunc(p.Calls, func(c Call) bool { return c.Took > 0 })
	})
}

// Ranks returns the number of ranks.
func (t *Trace) Ranks() int { return len(t.contents.Programs) }

// Len returns the number of actions of all ranks together.
func (t *Trace) Len() int { return t.steps }

// Steps returns the steps of a rank.
func (t *Trace) Steps(r Rank) []Step { return t.contents.Programs[r].Steps }

// Action returns the action that a step stands for.
func (t *Trace) Action(s Step) Action {
	if id, ok := s.Action(); ok {
		return s.Complete(t.contents.Actions[id])
	}
	compute := NewAction(Compute)
	compute.Amount, compute.InSeconds = s.Amount(), s.InSeconds()
	return compute
}

// Call returns the site and the measured time of a rank's step. They are zero for an index outside its steps.
func (t *Trace) Call(r Rank, index int) Call {
	if calls := t.contents.Programs[r].Calls; index >= 0 && index < len(calls) {
		return calls[index]
	}
	return Call{}
}

// Actions yields the actions of a rank with their indices.
func (t *Trace) Actions(r Rank) iter.Seq2[int, Action] {
	return func(yield func(int, Action) bool) {
		for i, s := range t.Steps(r) {
			if !yield(i, t.Action(s)) {
				return
			}
		}
	}
}

// Position returns where a rank's action of the given index is written. An
// index outside the rank's steps gives the file alone.
func (t *Trace) Position(r Rank, index int) Position {
	program := &t.contents.Programs[r]
	position := Position{File: t.contents.Files[program.File]}
	if index >= 0 && index < len(program.Steps) {
		position.Line = int(program.Steps[index].line)
	}
	return position
}

// Size returns the number of ranks of a communicator.
func (t *Trace) Size(comm CommID) int {
	if comm == World {
		return t.Ranks()
	}
	return len(t.contents.Comms[comm].Members)
}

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

// FromActions makes a trace in memory, with one list of actions for each
// rank. An action's line is its place in the lists taken one after the other.
func FromActions(name string, ranks [][]Action, comms ...Comm) (*Trace, error) {
	c := Contents{Path: name, Files: []string{name}, Programs: make([]Program, len(ranks))}
	if len(comms) > 0 {
		c.Comms = slices.Concat([]Comm{{Name: "MPI_COMM_WORLD"}}, comms)
	}
	line := uint32(0)
	for r, actions := range ranks {
		steps := make([]Step, len(actions))
		for i, a := range actions {
			line++
			if a.Kind == Compute && a.Amount >= 0 {
				steps[i] = ComputeStep(a.Amount, line)
				if a.InSeconds {
					steps[i] = SecondsStep(a.Amount, line)
				}
				continue
			}
			steps[i] = ActionStep(ActionID(len(c.Actions)), line)
			c.Actions = append(c.Actions, a)
		}
		c.Programs[r].Steps = steps
	}
	return New(c)
}
