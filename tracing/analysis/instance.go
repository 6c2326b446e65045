package analysis

import (
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

// An Instance is one action of one rank. It does not say of which thread.
type Instance struct {
	tracing.Process
	Kind tracing.Kind
	// Index is its place among the steps of the rank, or -1 if the engine made it up.
	Index int
	// Position is where it stands in the trace.
	Position tracing.Position
	// Scope says where it is in the program, as far as the trace does. It is nil only where Kind is 0.
	Scope *tracing.Scope
}

// Where says in words where the action is in the program, or returns "".
func (i Instance) Where() string {
	if i.Scope == nil {
		return ""
	}
	scope := i.Scope
	if i.Kind != tracing.Compute || scope.Parts == nil {
		lead := scope.Lead()
		return whereInWords(lead.String(), lead.Function, scope.Region.String(), prepositionOf(scope.Before, false))
	}
	// Its lines would split a function that has most of the time.
	var largest tracing.Lead
	shares := map[string]float64{}
	for _, part := range scope.Parts {
		lead := part.Scope.Lead()
		shares[lead.Function] += part.Share
		if largest == (tracing.Lead{}) || shares[lead.Function] > shares[largest.Function] {
			largest = tracing.Lead{Site: tracing.Site{Function: lead.Function, File: lead.File}}
		}
	}
	where := whereInWords(largest.String(), largest.Function, scope.Region.String(), inSite)
	if len(shares) > 1 && where != "" {
		return human.Percent(shares[largest.Function]) + " " + where
	}
	return where
}

// A preposition says how an action stands to its place.
type preposition string

const (
	atSite     preposition = "at"
	beforeSite preposition = "before"
	inSite     preposition = "in"
)

func prepositionOf(isBefore, isSampled bool) preposition {
	switch {
	case isSampled:
		return inSite
	case isBefore:
		return beforeSite
	}
	return atSite
}

// whereInWords words a place, which is in a function, and a region. It returns "" if neither is known.
func whereInWords(place, function, region string, how preposition) string {
	var words []string
	if place != "" {
		words = append(words, string(how), place)
	}
	if region != "" && region != function {
		words = append(words, "in", region)
	}
	return strings.Join(words, " ")
}

// A Segment is a stretch of time that one action spends in one class.
type Segment struct {
	Start, End float64
	Class      Class
	Instance
	// Peer is the culprit of a wait or the other end of a message, in World; else NoRank.
	Peer tracing.Rank
	// Link names the culprit of contention, and LinkLabel is its [tracing.Link.Label].
	Link, LinkLabel string
	// Message is, in a [Timeline], one more than the place in its Messages of the message that the rank waits for, or 0.
	Message int
}

// An actionRef names an action of some rank in the little room that long lists can spare.
type actionRef struct {
	index   int32
	line    uint32
	account accountID
}

// A span is a piece of a given action.
type span struct {
	blockedPiece
	action actionRef
}

func position(job *tracing.Job, rank tracing.Rank, line uint32) tracing.Position {
	return tracing.Position{File: job.Trace.File(rank), Line: int(line)}
}

func (p *Profiler) instance(rank tracing.Rank, action actionRef) Instance {
	a := &p.accounts[action.account]
	job := &p.run.Jobs[a.job]
	return Instance{
		Process: tracing.Process{Job: a.job, Rank: rank, PID: job.PIDs[rank]}, Kind: a.kind,
		Index: int(action.index), Position: position(job, rank, action.line), Scope: a.scope,
	}
}

func (p *Profiler) segment(rank tracing.Rank, start float64, s span) Segment {
	segment := Segment{Start: start, End: s.end, Class: s.class, Instance: p.instance(rank, s.action), Peer: s.peer, Message: int(s.message)}
	if s.link != tracing.NoLink {
		link := p.run.Link(s.link)
		segment.Link = link.Name
		segment.LinkLabel = link.Label
	}
	return segment
}
