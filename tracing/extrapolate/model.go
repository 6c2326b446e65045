package extrapolate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// MaxRanks bounds the ranks of an extrapolated trace.
const MaxRanks = 1 << 20

// A Refusal says what in the recordings cannot be extrapolated, and what would help.
type Refusal struct{ Cause, Remedy string }

func (r *Refusal) Error() string { return r.Cause + "\n  " + r.Remedy }

// A Model is what recordings say about a program at any number of ranks. It is safe for concurrent use.
type Model struct {
	// recordings has one for each size, the smallest first.
	recordings []*recording
	// withLines says that the lines of sites can be compared between the recordings.
	withLines bool
	calls     map[identity]*call
	// ordered has the calls as they were met, so that no result depends on the order of a map.
	ordered       []*call
	conversations []*conversation
	series        map[seriesKey]*series
	seriesKeys    []seriesKey
	// firstRankOnly marks the calls on files that no other rank makes.
	firstRankOnly map[*call]bool
	// functionPowers holds those by which a function's part in all computation follows the number of ranks, if it does.
	functionPowers map[functionKey]float64
}

// A recording is a trace with what has been found out about it.
type recording struct {
	*tracing.Trace
	// index is its place in the model, and in every list that has an entry for each recording.
	index int
	calls map[localCall]*call
	grid  grid
	// shapes is indexed by CommID.
	shapes []commShape
	// busiest is the rank that computes longest.
	busiest tracing.Rank
	// lastHandle is the greatest that any request has.
	lastHandle tracing.Handle
	// namesRequests says that some completion finds its request otherwise than by a handle.
	namesRequests bool
}

func (r *recording) name() string { return human.Name(r.Path()) }

// New studies checked recordings of one program on at least two numbers of ranks. Several of one size are repeats.
// The error is a [*Refusal] if the recordings are at fault.
func New(ctx context.Context, traces []*tracing.Trace) (*Model, error) {
	m := &Model{withLines: linesAgree(traces), calls: map[identity]*call{}, series: map[seriesKey]*series{}}
	bySize := map[int][]*tracing.Trace{}
	for _, t := range traces {
		if err := checkFit(t); err != nil {
			return nil, err
		}
		bySize[t.Ranks()] = append(bySize[t.Ranks()], t)
	}
	if len(bySize) < 2 {
		return nil, &Refusal{"one number of ranks says nothing about another", "record the program on more sizes"}
	}
	for _, ranks := range slices.Sorted(maps.Keys(bySize)) {
		t, err := median(bySize[ranks], m.withLines)
		if err != nil {
			return nil, err
		}
		m.recordings = append(m.recordings, &recording{Trace: t, index: len(m.recordings), calls: map[localCall]*call{}})
	}

	each := func(study func(*recording) error) func() error {
		return func() error {
			for _, r := range m.recordings {
				if err := firstError(ctx.Err, func() error { return study(r) }, r.Err); err != nil {
					return err
				}
			}
			return nil
		}
	}
	if err := firstError(each(m.listCalls), m.checkSameProgram, m.findFileCallers, each(m.joinPartners)); err != nil {
		return nil, err
	}
	m.formConversations()
	if err := each(m.measureTraffic)(); err != nil {
		return nil, err
	}
	for _, c := range m.conversations {
		c.pattern = m.classify(c)
	}
	m.findGrids()
	if err := each(m.measureSeries)(); err != nil {
		return nil, err
	}
	m.fitSeries()
	m.fitFunctions()
	return m, nil
}

// firstError runs steps until one fails.
func firstError(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// checkFit refuses a trace that is no whole recording.
func checkFit(t *tracing.Trace) error {
	name := human.Name(t.Path())
	switch {
	case t.Partial():
		return &Refusal{fmt.Sprintf("%s is partial, and what it lacks cannot be extrapolated: %s", name, t.Warnings()[0].Brief()),
			"record that size again, or leave it out"}
	case t.Contents().Extrapolated != "":
		return &Refusal{name + " is itself extrapolated", "give only recordings"}
	case slices.ContainsFunc(t.Contents().Comms, func(c tracing.Comm) bool { return c.Boundary > 0 }):
		return &Refusal{name + " has an inter-communicator, whose two groups cannot be extrapolated", "record the sizes that you need"}
	case t.Ranks() == 1:
		return &Refusal{name + " has one rank, which shows nothing of how ranks talk", "leave it out"}
	case t.HasThreads():
		return &Refusal{name + " has several threads of one rank in MPI, which cannot be extrapolated", "record runs in which one thread of each rank calls MPI"}
	}
	return nil
}

// Sizes returns the numbers of ranks that were recorded, in rising order.
func (m *Model) Sizes() (sizes []int) {
	for _, r := range m.recordings {
		sizes = append(sizes, r.Ranks())
	}
	return sizes
}

// Recording returns the recording of a size, or nil. Of repeats, it has the median of each computation.
func (m *Model) Recording(ranks int) *tracing.Trace {
	if i := slices.Index(m.Sizes(), ranks); i >= 0 {
		return m.recordings[i].Trace
	}
	return nil
}

// Options say which trace to make.
type Options struct {
	Ranks int
	// Grid gives the sides of the grid of ranks, the one along which neighbours have consecutive ranks last.
	// By default they are chosen as the recordings chose theirs.
	Grid []int
	// IsTest accepts a recording whose grid is too small to show an inner rank, for a caller who knows the true result.
	IsTest bool
}

// Sides are the lengths of the axes of a grid of ranks. They print as 8x4x4.
type Sides = sides

// A Result is an extrapolated trace, and how it was made.
type Result struct {
	Trace *tracing.Trace
	// From is the size of the recording that the ranks follow.
	From int
	// Grid has the sides of the new grid. It is nil where the ranks form none.
	Grid Sides
	// Notes name the loops that were lengthened, and the calls that are not followed since they take little time.
	Notes []string
}

// Trace makes a trace for some number of ranks, which is no less than that of the smallest recording.
// The error is a [*Refusal] if the recordings do not allow it.
func (m *Model) Trace(ctx context.Context, options Options) (*Result, error) {
	p, err := m.plan(ctx, options)
	if err != nil {
		return nil, err
	}
	trace, err := p.lift(ctx)
	if err != nil {
		return nil, err
	}
	result := &Result{Trace: trace, From: p.base.Ranks(), Notes: p.notes}
	if p.base.grid.isRegular || len(p.layout.sides) > 1 {
		result.Grid = p.layout.sides
	}
	return result, nil
}

// Check returns the refusal that [Model.Trace] would, at a small part of its cost.
func (m *Model) Check(ctx context.Context, options Options) error {
	_, err := m.plan(ctx, options)
	return err
}

// A plan is all that is decided before a trace is written.
type plan struct {
	*Model
	// base is the recording that the new ranks follow, with its loops at their new lengths.
	base   *recording
	layout *layout
	// lost holds the conversations that the layout cannot carry. They are left out.
	lost map[*conversation]bool
	// commPowers is indexed by CommID: see [plan.commGrowth].
	commPowers []float64
	// ownTags replace those of some conversations.
	ownTags map[*conversation]tracing.Tag
	// repeated is the factor by which longer loops have multiplied the calls of each conversation.
	repeated map[*conversation]float64
	notes    []string
}

func (m *Model) plan(ctx context.Context, options Options) (*plan, error) {
	if smallest := m.recordings[0].Ranks(); options.Ranks < smallest || options.Ranks > MaxRanks {
		return nil, &Refusal{fmt.Sprintf("these recordings give traces of %d to %s, not of %s", smallest,
			human.Count(MaxRanks, "rank"), humanize.Comma(int64(options.Ranks))), "ask for a size in that range; a smaller one is best recorded"}
	}
	target, base, err := m.chooseSides(options)
	if err != nil {
		return nil, err
	}
	p := &plan{Model: m, base: base}
	if err := p.resizeLoops(ctx, target); err != nil {
		return nil, err
	}
	p.commPowers = p.commGrowth()
	p.layout, p.lost = p.chooseLayout(target)
	return p, firstError(ctx.Err, p.base.Err, p.judge)
}

// origin words from what a trace is extrapolated.
func (p *plan) origin() string {
	return fmt.Sprintf("to %s from recordings of %s ranks, following %s",
		human.Count(p.layout.sides.ranks(), "rank"), human.List(p.Sizes()), p.base.name())
}
