package analysis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Profile says where in the program the time of a replay goes.
type Profile struct {
	// Rows has one entry for each job, site or call path, region and kind of action, the longest first.
	// Their Seconds add up to those of the Ranks, unless the analysis is restricted or a rank has threads.
	Rows  []ProfileRow
	Ranks []RankDuration
	// Platform is that of the [tracing.Run].
	Platform string
}

// A ProfileRow sums the actions of one kind at one site in one region, over all ranks.
type ProfileRow struct {
	Job string `json:"job"`
	// Function, File and Line are the site, and Region the innermost region. Any may be unknown.
	Function string `json:"function,omitzero"`
	File     string `json:"file,omitzero"`
	Line     int    `json:"line,omitzero"`
	Region   string `json:"region,omitzero"`
	Action   string `json:"action"`
	// The next four are set only for a trace with call paths. Library is that of the site, or "" for the program's own code.
	Library string `json:"library,omitzero"`
	// Path has the functions from the outermost to the site's, with a semicolon between them.
	Path string `json:"path,omitzero"`
	// Place words the [tracing.Lead] of the path.
	Place string `json:"place,omitzero"`
	// Sampled says that the row is the part of some computations that is done at the site.
	// Any other computation has the site of the call after it.
	Sampled bool `json:"sampled,omitzero"`
	Tally

	// lead is Place with functions alone.
	lead string
}

// Site returns the parts of the row's site.
func (r *ProfileRow) Site() tracing.Site {
	return tracing.Site{Function: r.Function, File: r.File, Line: r.Line}
}

// Where says in words where the row's actions are in the program, or returns "".
func (r *ProfileRow) Where() string {
	return whereInWords(cmp.Or(r.Place, r.Site().String()), r.Function, r.Region, prepositionOf(false, r.Sampled))
}

// A Tally is the time of some actions.
type Tally struct {
	Count   int64   `json:"count"`
	Seconds float64 `json:"seconds"`
	// Measured is what they took when they were recorded, or 0 if the trace does not say.
	Measured float64 `json:"measured,omitzero"`
	// Times and Critical, their time on the critical path, are known only to an [Analyzer].
	Times
	Critical float64 `json:"critical"`
}

// Add adds another tally to t.
func (t *Tally) Add(other Tally) {
	t.Count += other.Count
	t.Seconds += other.Seconds
	t.Measured += other.Measured
	t.Critical += other.Critical
	for c := range Class(classes) {
		t.add(c, other.Of(c))
	}
}

// A RegionTally sums the actions inside a region, those of the regions within it too.
type RegionTally struct {
	Name string `json:"name"`
	Tally
}

// A RankDuration is how long a rank runs, and how long it did when it was recorded, or 0.
type RankDuration struct {
	Job               string
	Rank              tracing.Rank
	Seconds, Measured float64
	// CoreWait is that of the recorded rank, if it is known.
	CoreWait *tracing.CoreWait
}

// A Profiler is a tracer that makes a [Profile] without classes, at a fraction of the cost of an [Analyzer].
type Profiler struct {
	tracing.NopTracer
	run *tracing.Run
	// first holds the row of each job's rank 0.
	first []row
	// accounts begins with an empty one, for no action.
	accounts []account
	// byScope has, by job and Scope.ID, the few accounts of a scope: one for each kind of action and algorithm.
	byScope [][][]accountID
	ranks   []rankAccount
	// restriction says which time counts.
	restriction Restriction
	treatments  map[*tracing.Scope]treatment
	// reader is nil unless it is given dates in place of hooks.
	reader *profileReader
}

// A row numbers the ranks of all jobs, one job after the other.
type row int32

type accountID int32

type accountKey struct {
	scope *tracing.Scope
	job   tracing.JobID
	kind  tracing.Kind
	// algorithm is that of a collective.
	algorithm string
}

// An account sums the actions of one kind in one scope.
type account struct {
	accountKey
	// counts says whether the restriction lets any of the scope in. It may take only a fraction of a
	// divided computation: see [account.weight]. The Tally is of the whole all the same.
	counts                 bool
	workWeight, callWeight float64
	Tally
	// measuredWork and criticalWork are the computation in its Measured and its Critical, if it is of polls.
	measuredWork, criticalWork float64
}

type rankAccount struct {
	// account and measured are those of the action that the rank is in.
	account                     accountID
	measured, measuredWork, end float64
	// polled is the measured time of polls that have waited. It goes to the next action, which waits in their place.
	polled float64
	// others holds the same of its threads but the first.
	others []rankAccount
}

// Begin makes room for the run.
func (p *Profiler) Begin(run *tracing.Run) error {
	*p = Profiler{run: run, restriction: p.restriction, accounts: []account{{accountKey: accountKey{scope: &tracing.Scope{}}}},
		treatments: map[*tracing.Scope]treatment{}}
	for _, job := range run.Jobs {
		p.first = append(p.first, row(len(p.ranks)))
		p.byScope = append(p.byScope, nil)
		p.ranks = append(p.ranks, slices.Repeat([]rankAccount{{end: job.Start}}, job.Trace.Ranks())...)
		ranks := p.ranks[len(p.ranks)-job.Trace.Ranks():]
		for r := range ranks {
			ranks[r].others = make([]rankAccount, job.Trace.Threads(tracing.Rank(r))-1)
		}
	}
	return nil
}

func (p *Profiler) row(process tracing.Process) row { return p.first[process.Job] + row(process.Rank) }

// state returns that of the thread of a process.
func (p *Profiler) state(process tracing.Process) *rankAccount {
	r := &p.ranks[p.row(process)]
	if process.Thread == 0 {
		return r
	}
	return &r.others[process.Thread-1]
}

// CommIn implements [tracing.Tracer].
func (p *Profiler) CommIn(e *tracing.CommInEvent) {
	r := p.state(e.Process)
	if e.Action.Kind == tracing.Follow {
		r.polled = 0 // the wait for a thread is no action's time
	}
	r.account = p.accountOf(e)
	r.measured = r.polled + e.Measured()
	r.polled = 0
	r.measuredWork = 0
	if e.Action.Waits {
		r.polled = r.measured
		r.measured = 0
	} else if e.Action.InSeconds {
		r.measuredWork = e.Action.Amount
	}
}

// accountOf returns the account of an action, which it opens the first time.
func (p *Profiler) accountOf(e *tracing.CommInEvent) accountID {
	for len(p.byScope[e.Job]) <= e.Scope.ID {
		p.byScope[e.Job] = append(p.byScope[e.Job], nil)
	}
	ids := &p.byScope[e.Job][e.Scope.ID]
	for _, id := range *ids {
		if a := &p.accounts[id]; a.kind == e.Action.Kind && a.algorithm == e.Algorithm {
			return id
		}
	}
	id := accountID(len(p.accounts))
	*ids = append(*ids, id)
	key := accountKey{e.Scope, e.Job, e.Action.Kind, e.Algorithm}
	p.accounts = append(p.accounts, p.open(key))
	return id
}

// CommOut implements [tracing.Tracer].
func (p *Profiler) CommOut(e *tracing.CommOutEvent) {
	p.ranks[p.row(e.Process)].end = e.Time
	r := p.state(e.Process)
	a := &p.accounts[r.account]
	seconds := p.restriction.overlap(e.Entered, e.Time)
	if a.counts && (seconds > 0 || p.restriction.holds(e.Time)) {
		a.Count++
		a.Seconds += seconds
		a.Measured += r.measured
		a.measuredWork += r.measuredWork
	}
}

// Profile returns the profile, once the replay has ended.
func (p *Profiler) Profile() *Profile { return p.profile(p.ledger()) }

func (p *Profiler) profile(entries []ledgerEntry) *Profile {
	profile := &Profile{Rows: []ProfileRow{}, Platform: p.run.Platform}
	places := map[ProfileRow]int{}
	hasPaths := make([]bool, len(p.run.Jobs))
	for j, job := range p.run.Jobs {
		hasPaths[j] = job.Trace.HasPaths()
	}
	for _, a := range entries {
		site := a.scope.Site
		key := ProfileRow{Job: p.run.Jobs[a.job].Name, Function: site.Function, File: site.File, Line: site.Line,
			Region: a.scope.Region.String(), Action: a.kind.String()}
		if hasPaths[a.job] {
			key.Library = site.Library
			key.Path = functionsOn(a.scope.Path)
			lead := a.scope.Lead()
			key.Place = lead.String()
			key.lead = tracing.Lead{Site: tracing.Site{Function: cmp.Or(lead.Function, lead.Site.String())}, Callee: lead.Callee}.String()
			key.Sampled = a.isSampled
		}
		if _, known := places[key]; !known {
			places[key] = len(profile.Rows)
			profile.Rows = append(profile.Rows, key)
		}
		profile.Rows[places[key]].Add(a.Tally)
	}
	slices.SortStableFunc(profile.Rows, func(a, b ProfileRow) int { return cmp.Compare(b.Seconds, a.Seconds) })
	for j, job := range p.run.Jobs {
		for r, rank := range recordedRanks(job.Name, job.Trace) {
			rank.Seconds = p.ranks[int(p.first[j])+r].end - job.Start
			profile.Ranks = append(profile.Ranks, rank)
		}
	}
	return profile
}

// functionsOn returns the [ProfileRow.Path] of a path.
func functionsOn(path *tracing.Frame) string {
	var names []string
	for _, f := range path.Frames() {
		names = append(names, strings.ReplaceAll(f.Function, ";", ":"))
	}
	return strings.Join(names, ";")
}

// regionsOf returns the time inside each region, the longest first.
func regionsOf(entries []ledgerEntry) []RegionTally {
	regions := []RegionTally{}
	places := map[string]int{}
	for _, a := range entries {
		for r := a.scope.Region; r != nil; r = r.Outer {
			if r.Outer.Within(r.Name) {
				continue // a recursion counts once
			}
			if _, known := places[r.Name]; !known {
				places[r.Name] = len(regions)
				regions = append(regions, RegionTally{Name: r.Name})
			}
			regions[places[r.Name]].Add(a.Tally)
		}
	}
	slices.SortStableFunc(regions, func(a, b RegionTally) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return regions
}
