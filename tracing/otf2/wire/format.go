// Package wire knows the bytes of an OTF2 archive, in both directions: the
// anchor, chunks, records and their fields. What the records mean for a replay
// is for the importer and the exporter to say.
//
// A [Reader] takes a whole file and gives back values: the [Definitions], the
// [Local] ones of a location, or its [Event]s. It trusts no count or length,
// so it allocates in proportion to the bytes that are really there. A [Stream]
// lays the same values out in chunks.
package wire

import "math"

// The bounds of a chunk's size, in bytes.
const (
	MinChunk = 256 << 10
	maxChunk = 16 << 20
)

// Undefined32 and Undefined64 stand for no reference, no root and no date.
const (
	Undefined32 = math.MaxUint32
	Undefined64 = math.MaxUint64
)

// On an inter-communicator, the root of a collective gives RootIsSelf, and the rest of its group RootIsInGroup.
const (
	RootIsSelf    = Undefined32 - 1
	RootIsInGroup = Undefined32 - 2
)

const (
	headerMark   = 0x03
	littleEndian = 0x42
	bigEndian    = 0x23
	headerSize   = 18
	// lastEventOffset is where a chunk's header has the position of its last event.
	lastEventOffset = 10
	// escape is the size byte of an undefined value, and announces a long length.
	escape = 0xff
)

// A Ref is the id of a definition, among those of its kind.
type Ref uint32

// A RecordID is the first byte of a record. Its meaning depends on the kind of file.
type RecordID uint8

const (
	endOfChunk  RecordID = 0
	endOfBuffer RecordID = 1
	endOfFile   RecordID = 2
)

// Global definitions.
const (
	DefClock          RecordID = 5
	DefParadigm       RecordID = 6
	DefIOParadigm     RecordID = 8
	DefString         RecordID = 10
	DefAttribute      RecordID = 11
	DefNode           RecordID = 12
	DefLocationGroup  RecordID = 13
	DefLocation       RecordID = 14
	DefRegion         RecordID = 15
	DefGroup          RecordID = 18
	DefMetricMember   RecordID = 19
	DefMetricClass    RecordID = 20
	DefComm           RecordID = 22
	DefWindow         RecordID = 24
	DefNodeDomain     RecordID = 27
	DefCallingContext RecordID = 34
	DefFile           RecordID = 38
	DefFileHandle     RecordID = 40
	DefInterComm      RecordID = 43
)

// Local definitions.
const (
	DefMapping     RecordID = 5
	DefClockOffset RecordID = 6
)

// Records of an event file. The first two are not events themselves.
const (
	Timestamp          RecordID = 5
	AttributeList      RecordID = 6
	BufferFlush        RecordID = 10
	MeasurementOnOff   RecordID = 11
	Enter              RecordID = 12
	Leave              RecordID = 13
	Send               RecordID = 14
	Isend              RecordID = 15
	IsendComplete      RecordID = 16
	IrecvRequest       RecordID = 17
	Recv               RecordID = 18
	Irecv              RecordID = 19
	RequestTest        RecordID = 20
	RequestCancelled   RecordID = 21
	CollectiveBegin    RecordID = 22
	CollectiveEnd      RecordID = 23
	Metric             RecordID = 31
	ContextEnter       RecordID = 66
	ContextLeave       RecordID = 67
	CollectiveRequest  RecordID = 85
	CollectiveComplete RecordID = 86
	CommCreate         RecordID = 87
	lastKnownEvent     RecordID = 88
)

// isBare reports whether the event is one compressed integer, without a length.
func (id RecordID) isBare() bool {
	switch id {
	case Enter, Leave, IsendComplete, IrecvRequest, RequestTest, RequestCancelled, 24, 28, 29, 30:
		return true
	}
	return false
}

// IsMPI reports whether the event is part of a message or of a collective.
func (id RecordID) IsMPI() bool {
	return id >= Send && id <= CollectiveEnd || id == CollectiveRequest || id == CollectiveComplete
}

// IsKnownEvent reports whether OTF2 3.0 has such an event.
func (id RecordID) IsKnownEvent() bool { return id >= BufferFlush && id <= lastKnownEvent }

// A Paradigm is the programming model that a definition belongs to.
type Paradigm uint8

// Paradigms.
const (
	User     Paradigm = 1
	Compiler Paradigm = 2
	MPI      Paradigm = 4
	Recorder Paradigm = 6
)

// A GroupType says what the members of a group are.
type GroupType uint8

// Types of group.
const (
	CommLocations GroupType = 4 // the location of each rank
	CommGroup     GroupType = 5 // indices into CommLocations
	CommSelf      GroupType = 6 // none: each process is alone in it
)

// old returns the number that an MPI group of type t had before OTF2 1.2.
func (t GroupType) old() uint8 { return [...]uint8{CommLocations: 6, CommGroup: 4, CommSelf: 5}[t] }

// Values of the fields of definitions.
const (
	globalMembers = 1        // the flag of a group whose events name ranks of the world
	sharedMemory  = 1        // the domain of a host
	sinceStart    = 0        // the mode of a counter
	decimal       = 1        // the base of its scale
	announced     = 1        // the flag of a window that has events where it is made and freed
	parallel      = 1        // the class of MPI-IO
	mpiIO         = "MPI-IO" // and the text that identifies it
)

// A LocationType says what a location's events come from.
type LocationType uint8

// Types of location.
const (
	CPUThread      LocationType = 1
	Accelerator    LocationType = 2
	MetricLocation LocationType = 3
)

// A Role says what kind of code a region is.
type Role uint8

// Roles of regions.
const (
	RoleFunction        Role = 1
	RoleCode            Role = 4
	RoleBarrier         Role = 15
	RoleImplicitBarrier Role = 16
	RoleOneToAll        Role = 23
	RoleAllToOne        Role = 24
	RoleAllToAll        Role = 25
	RoleOther           Role = 26
	RoleFileIO          Role = 27
	RolePointToPoint    Role = 28
	RoleRemoteAccess    Role = 29
	RoleArtificial      Role = 31
	RoleThreadWait      Role = 33
	RoleFileMetadata    Role = 38
)

// A Type is that of the value of an attribute or a metric.
type Type uint8

// Types of value.
const (
	Uint64 Type = 4
	Int64  Type = 8
	Double Type = 10
)
