package tracing

import "strconv"

// A Rank numbers a process within a communicator of its job, from 0.
type Rank int32

// Ranks that name no single process.
const (
	NoRank    Rank = -1 // the field does not apply
	AnySource Rank = -2 // MPI_ANY_SOURCE
	ProcNull  Rank = -3 // MPI_PROC_NULL: that half of the action does nothing
)

// String gives the number, or "none", "any" or "null".
func (r Rank) String() string {
	switch r {
	case NoRank:
		return "none"
	case AnySource:
		return "any"
	case ProcNull:
		return "null"
	}
	return strconv.Itoa(int(r))
}

// A PID names a process in the whole simulation. It is positive, and has no
// fixed relation to the rank: see [Job.PIDs].
type PID int32

// A Tag tells apart the messages between two ranks. A message's own is never negative.
type Tag int32

// Tags that name no single message.
const (
	NoTag  Tag = -1 // the field does not apply
	AnyTag Tag = -2 // MPI_ANY_TAG
)

// String gives the number, or "none" or "any".
func (t Tag) String() string {
	switch t {
	case NoTag:
		return "none"
	case AnyTag:
		return "any"
	}
	return strconv.Itoa(int(t))
}

// A CommID numbers a communicator within its trace.
type CommID int32

// World is the communicator of all ranks.
const World CommID = 0

// A SiteID is an index into [Contents.Sites].
type SiteID int32

// NoSite stands where the trace does not say who made a call.
const NoSite SiteID = 0

// A RegionID is an index into [Contents.Regions].
type RegionID int32

// NoRegion stands for the program outside every region.
const NoRegion RegionID = 0

// A JobID is an index into [Run.Jobs].
type JobID int32

// A MessageID numbers the messages of a replay from 1, in the order of their posting.
type MessageID int64

// A LinkID numbers the links of the platform from 0.
type LinkID int32

// NoLink stands where no link applies.
const NoLink LinkID = -1
