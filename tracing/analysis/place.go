package analysis

import (
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Place is one action of one rank.
type Place struct {
	tracing.Process
	Kind tracing.Kind
	// Index is its place among the steps of the rank, or -1 if the engine made it up.
	Index int
	// Position is where it stands in the trace.
	Position tracing.Position
	// Site is the place in the program's source that the rank's latest location
	// action gave. Its File is empty if there was none.
	Site tracing.Position
}

// A Segment is a stretch of time that one action spends in one class.
type Segment struct {
	Start, End float64
	Class      Class
	Place
	// Peer is the culprit of a wait or the other end of a message, in World; else NoRank.
	Peer tracing.Rank
	// Link names the culprit of contention.
	Link string
}

// A locator looks up the actions of one job. It remembers how far it has read
// each rank, so that asking in the order of the trace reads every step once.
type locator struct {
	run *tracing.Run
	job tracing.JobID
	// cursors is nil for a trace without locations.
	cursors map[tracing.Rank]cursor
}

// A cursor holds the site in force after the first next steps.
type cursor struct {
	next int
	site tracing.Position
}

func hasSites(t *tracing.Trace) bool {
	return slices.ContainsFunc(t.Contents().Actions, func(a tracing.Action) bool { return a.Kind == tracing.Location })
}

func newLocator(run *tracing.Run, job tracing.JobID, sites bool) locator {
	l := locator{run: run, job: job}
	if sites {
		l.cursors = map[tracing.Rank]cursor{}
	}
	return l
}

func (l locator) place(rank tracing.Rank, index int32, kind tracing.Kind) Place {
	job := &l.run.Jobs[l.job]
	p := Place{
		Process:  tracing.Process{Job: l.job, Rank: rank, PID: job.PIDs[rank]},
		Kind:     kind,
		Index:    int(index),
		Position: job.Trace.Position(rank, int(index)),
	}
	if l.cursors == nil || index < 0 {
		return p
	}
	c := l.cursors[rank]
	if c.next > p.Index {
		c = cursor{}
	}
	actions := job.Trace.Contents().Actions
	for _, s := range slices.Backward(job.Trace.Steps(rank)[c.next:index]) {
		if id, ok := s.Action(); ok && actions[id].Kind == tracing.Location && actions[id].Extra != nil {
			c.site = actions[id].Extra.Site
			break
		}
	}
	l.cursors[rank] = cursor{p.Index, c.site}
	p.Site = c.site
	return p
}

func (l locator) segment(rank tracing.Rank, start float64, s span) Segment {
	segment := Segment{Start: start, End: s.end, Class: s.class, Place: l.place(rank, s.index, s.kind), Peer: s.peer}
	if s.link != tracing.NoLink {
		segment.Link = l.run.Link(s.link).Name
	}
	return segment
}
