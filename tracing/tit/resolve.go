package tit

import (
	"cmp"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A resolver gives the lines their meaning. Mostly a shape means the same wherever it stands, and the streams
// stay as the scanners wrote them. If not, walkers write them anew, with the action of each line's own context.
type resolver struct {
	*reader
	context  syntax.Context
	programs []tracing.Program
	sites    siteTable
	// numbers is indexed by rank.
	numbers []*siteNumbers
	// whole is false if ranks are missing, so that the length of a list proves nothing.
	whole bool
	// mayLackRanks says that the last rank is cut short, and so perhaps those after it cut off.
	mayLackRanks bool
	// nulls holds the inboxes whose vague sources are MPI_PROC_NULL.
	nulls map[simgrid.Inbox]bool
	// fullKinds holds, for the n-th collective of the trace, its kind if a rank writes it in full, or else 0.
	fullKinds []tracing.Kind
}

// contextual are the reasons to parse a line again where it stands.
const contextual = syntax.Faulty | syntax.SetsDoubles | syntax.Persistent | syntax.Short

// resolve parses the lines of the programs, gives them their sites, and removes those that are faulty.
func (r *reader) resolve(c *tracing.Contents, scan *syntax.Scan, dialect syntax.Dialect, ranks int) {
	v := &resolver{reader: r, programs: c.Programs, whole: len(c.Programs) == ranks}
	v.context = syntax.Context{Ranks: ranks, Rank: tracing.NoRank, Dialect: dialect, DerivedSize: r.options.DerivedSize,
		Scope: syntax.NewScope(c.Comms, c.Regions)}
	v.numbers = r.defineSites(&v.sites, len(c.Programs), scan.Sites)
	r.definePools(c.Programs, v.numbers, scan.Pools)
	anyFaulty := r.lexicon.Parse(v.context)
	mayBeFaulty := anyFaulty || scan.Has(syntax.Unparsed)

	// What takes the lines of all ranks to decide.
	if scan.Has(syntax.Vague) && v.whole && !c.Exact && (!mayBeFaulty || !v.hasFaultyLine()) {
		v.nulls = simgrid.NullSources(ranks, v.allLines)
	}
	v.mayLackRanks = mayBeFaulty && len(c.Programs) > 0 && v.isCut(tracing.Rank(len(c.Programs)-1))
	if scan.Has(syntax.Short) && scan.Has(syntax.Full) && !c.Exact {
		v.fullKinds = v.fullCollectives()
	}

	cores := runtime.GOMAXPROCS(0)
	if scan.Has(syntax.Locates) {
		cores = 1 // location lines add sites, whose ids must not depend on the cores
	}
	v.walkRanks(cores, mayBeFaulty || len(v.nulls) > 0 || scan.Has(contextual|syntax.Locates))
	c.Sites = v.sites.sites
}

// lines yields the lines of a rank other than its computations, as they are without a context. Each lasts until the next.
func (v *resolver) lines(rank tracing.Rank) iter.Seq2[*tracing.Action, syntax.Trait] {
	return func(yield func(*tracing.Action, syntax.Trait) bool) {
		stream := v.programs[rank].Stream
		if stream == nil {
			return
		}
		var a tracing.Action
		for at := v.lexicon.Builder.Cursor(stream); at.NextCall(); {
			if !yield(&a, v.lexicon.Read(&at, &a)) {
				return
			}
		}
	}
}

func (v *resolver) allLines(yield func(simgrid.Line) bool) {
	for rank := range tracing.Rank(len(v.programs)) {
		for a, traits := range v.lines(rank) {
			if !yield(simgrid.Line{Rank: rank, Action: a, Vague: traits&syntax.Vague != 0}) {
				return
			}
		}
	}
}

func (v *resolver) hasFaultyLine() bool {
	for rank := range tracing.Rank(len(v.programs)) {
		for _, traits := range v.lines(rank) {
			if traits&syntax.Faulty != 0 {
				return true
			}
		}
	}
	return false
}

// isCut reports whether a rank has an init and no finalize.
func (v *resolver) isCut(rank tracing.Rank) (begins bool) {
	for a := range v.lines(rank) {
		if a.Kind == tracing.Finalize {
			return false
		}
		begins = begins || a.Kind == tracing.Init
	}
	return begins
}

func (v *resolver) fullCollectives() (kinds []tracing.Kind) {
	for rank := range tracing.Rank(len(v.programs)) {
		n := 0
		for a, traits := range v.lines(rank) {
			if traits&syntax.Collective == 0 {
				continue
			}
			if n == len(kinds) {
				kinds = append(kinds, 0)
			}
			if traits&syntax.Full != 0 {
				kinds[n] = a.Kind
			}
			n++
		}
	}
	return kinds
}

// walkRanks walks all ranks, or only those whose sites call for it.
func (v *resolver) walkRanks(cores int, all bool) {
	var chosen []tracing.Rank
	for rank, program := range v.programs {
		if program.Stream != nil && (all || !program.Stream.RenumberSites(v.numbers[rank].idOf)) {
			chosen = append(chosen, tracing.Rank(rank))
		}
	}
	var taken atomic.Int32
	var group sync.WaitGroup
	for range min(cores, len(chosen)) {
		w := &walker{resolver: v, writer: v.lexicon.Builder.NewWriter(), readings: map[readingKey]reading{}}
		group.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(chosen); i = int(taken.Add(1)) - 1 {
				w.walk(chosen[i])
			}
		})
	}
	group.Wait()
}

// A walker writes the streams of some ranks anew, on one core.
type walker struct {
	*resolver
	writer *tracing.Writer
	// readings holds what shapes have turned out to mean in the contexts met so far.
	readings map[readingKey]reading

	// The rest is where it has got to in a rank.
	rank tracing.Rank
	at   tracing.Cursor
	// doubles says that an init has made that the default datatype, and collectives counts those that are past.
	doubles     bool
	collectives int
	// location is the site of the latest location line.
	location tracing.SiteID
}

type readingKey struct {
	id                     tracing.ActionID
	rank                   tracing.Rank
	doubles, omitted, null bool
}

type reading struct {
	action tracing.Action
	fault  *syntax.Fault
}

func (w *walker) walk(rank tracing.Rank) {
	program := &w.programs[rank]
	*w = walker{resolver: w.resolver, writer: w.writer, readings: w.readings, rank: rank, at: w.lexicon.Builder.Cursor(program.Stream)}
	program.Stream = new(tracing.Stream)
	w.writer.Select(program.Stream)
	var a tracing.Action
	for w.at.Next() {
		if amount, inSeconds, ok := w.at.Computation(); ok {
			w.writer.AppendCompute(amount, inSeconds, w.at.Line(), w.call())
			continue
		}
		isAsScanned, fault := w.read(&a)
		if fault != nil {
			w.reportFault(a.Kind, fault)
			continue
		}
		if a.Kind == tracing.Location {
			w.location = w.sites.idOf(tracing.Site{File: a.Extra.Site.File, Line: a.Extra.Site.Line})
		}
		if id, shared := w.at.Shared(); shared && isAsScanned {
			w.writer.AppendShared(id, w.at.Offsets(), w.at.Line(), w.call())
		} else {
			w.writer.Append(&a, w.at.Line(), w.call())
		}
	}
}

func (w *walker) place() syntax.Place {
	return syntax.Place{File: w.programs[w.rank].File, Line: w.at.Line()}
}

// call returns that of the line, with the id of its site in place of the number.
func (w *walker) call() tracing.Call {
	call := w.at.Call()
	id := w.numbers[w.rank].idOf(call.Site)
	if id == tracing.NoSite && call.Site != tracing.NoSite {
		w.report.addOfRank(w.place(), w.rank, unknownSiteFault(w.rank, call.Site, "site="))
	}
	call.Site = cmp.Or(id, w.location)
	return call
}

// read sets a to what the line means where it stands, and reports whether that is what it means without a context.
// If it is faulty, a has only its kind.
func (w *walker) read(a *tracing.Action) (isAsScanned bool, fault *syntax.Fault) {
	traits := w.lexicon.Read(&w.at, a)
	w.doubles = w.doubles || traits&syntax.SetsDoubles != 0
	key := readingKey{rank: tracing.NoRank, doubles: w.doubles}
	if traits&syntax.Persistent != 0 {
		key.rank = w.rank
	}
	if traits&syntax.Collective != 0 && w.collectives < len(w.fullKinds) {
		key.omitted = traits&syntax.Short != 0 && w.fullKinds[w.collectives] == a.Kind
		w.collectives++
	}
	key.null = traits&syntax.Vague != 0 && w.nulls[simgrid.Inbox{Rank: w.rank, Tag: a.Tag}]
	if key.null && a.Kind == tracing.Irecv {
		w.report.add(w.place(), simgrid.NullSourceFault)
	}
	if traits&contextual == 0 && !w.doubles && !key.null {
		return true, nil
	}
	again := w.readAgain(key)
	if again.fault != nil {
		return false, again.fault
	}
	w.at.Offsets().AddTo(&again.action)
	isAsScanned = again.action == *a
	*a = again.action
	return isAsScanned, nil
}

func (w *walker) readAgain(key readingKey) reading {
	var shared bool
	key.id, shared = w.at.Shared()
	if known, ok := w.readings[key]; ok && shared {
		return known
	}
	context := w.context
	context.Rank = key.rank
	context.Doubles = key.doubles
	context.Omitted = key.omitted
	context.NullSource = key.null
	var again reading
	again.action, again.fault = w.lexicon.ReadAgain(&w.at, &context)
	if shared {
		w.readings[key] = again
	}
	return again
}

func (w *walker) reportFault(kind tracing.Kind, fault *syntax.Fault) {
	switch miscounted := fault.Code == syntax.FieldCount; {
	case miscounted && w.mayLackRanks && kind.IsVector():
		w.report.add(w.place(), longListFault)
	case miscounted && !w.whole:
	case kind == tracing.Compute:
		w.report.addHarmless(w.place(), fault)
	default:
		w.report.addOfRank(w.place(), w.rank, fault)
	}
}
