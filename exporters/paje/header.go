package paje

import (
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A lineKind is the digit or digits that start a line. The frequent kinds have one.
type lineKind int

const (
	pushState lineKind = iota
	pushSizedState
	popState
	startLink
	endLink
	setVariable
	createContainer
	destroyContainer
	defineContainerType
	defineStateType
	defineVariableType
	defineLinkType
	defineEntityValue
	defineEventType
	newEvent
)

// The aliases of types. Most lines hold one, so they are short.
const (
	root          = "0"
	groupType     = "G"
	rankType      = "R"
	linkType      = "N"
	stateType     = "S"
	arrowType     = "A"
	bandwidthType = "B"
	loadType      = "U"
	partialType   = "P"
	noteType      = "T"
)

// The value of an arrow is spelt out in each line: ViTE complains when a link's value is defined, as an alias would need.
const (
	messageValue  = "PTP"
	oneSidedValue = "RMA"
)

// defineLines writes the header, which gives the fields of each kind of line.
func (f *file) defineLines() {
	const event = "Time date,Type string,Container string"
	const named = "Alias string,Type string,Name string"
	define := func(kind lineKind, name, fields string) {
		f.printf("%%EventDef Paje%s %d\n%% %s\n%%EndEventDef\n", name, kind, strings.ReplaceAll(fields, ",", "\n% "))
	}
	size := ""
	define(pushState, "PushState", event+",Value string")
	if f.options.Sizes {
		size = ",Size double"
		define(pushSizedState, "PushState", event+",Value string"+size)
	}
	define(popState, "PopState", event)
	define(startLink, "StartLink", event+",Value string,StartContainer string,Key string"+size)
	define(endLink, "EndLink", event+",Value string,EndContainer string,Key string")
	define(setVariable, "SetVariable", event+",Value double")
	define(createContainer, "CreateContainer", "Time date,Alias string,Type string,Container string,Name string")
	define(destroyContainer, "DestroyContainer", "Time date,Type string,Name string")
	define(defineContainerType, "DefineContainerType", named)
	define(defineStateType, "DefineStateType", named)
	define(defineVariableType, "DefineVariableType", named+",Color color")
	define(defineLinkType, "DefineLinkType", "Alias string,Type string,StartContainerType string,EndContainerType string,Name string")
	define(defineEntityValue, "DefineEntityValue", named+",Color color")
	define(defineEventType, "DefineEventType", named)
	define(newEvent, "NewEvent", event+",Value string")
}

func (f *file) defineTypes() {
	parent := root
	if name := f.groupTypeName(); name != "" {
		parent = groupType
		f.printf("%d %s %s %s\n", defineContainerType, groupType, root, name)
	}
	f.printf("%d %s %s MPI\n", defineContainerType, rankType, parent)
	f.printf("%d %s %s MPI_STATE\n", defineStateType, stateType, rankType)
	for _, kind := range tracing.Kinds() {
		f.printf("%d %s %s %s %s\n", defineEntityValue, appendValue(nil, kind), stateType, kind, colorOf(kind))
	}
	if !f.options.NoArrows {
		f.printf("%d %s %s %s %s MPI_LINK\n", defineLinkType, arrowType, root, rankType, rankType)
	}
	if f.options.LinkLoad {
		f.printf("%d %s %s LINK\n", defineContainerType, linkType, root)
		f.printf("%d %s %s bandwidth %s\n", defineVariableType, bandwidthType, linkType, bandwidthColor)
		f.printf("%d %s %s bandwidth_used %s\n", defineVariableType, loadType, linkType, loadColor)
	}
}

// appendValue appends the alias of the state of an action.
func appendValue(b []byte, kind tracing.Kind) []byte {
	return append(b, 'a'+byte(kind)/16, 'a'+byte(kind)%16)
}

// A color is 0xRRGGBB.
type color uint32

// String keeps each part at most 0.99, above which ViTE warns.
func (c color) String() string {
	part := func(shift int) float64 { return float64(c>>shift&0xff) / 0xff * 0.99 }
	return fmt.Sprintf(`"%.2f %.2f %.2f"`, part(16), part(8), part(0))
}

const (
	bandwidthColor color = 0x909090
	loadColor      color = 0xd9480f
)

// colorOf gives each family of actions a hue: green for work, blue for sends,
// red for receives, orange and yellow for waits and tests, purple for collectives, slate for files.
func colorOf(kind tracing.Kind) color {
	switch {
	case kind.IsOnWindow():
		return colorOnWindow(kind)
	case kind.ReadsFile():
		return 0x587a94
	case kind.WritesFile():
		return 0x26415c
	case kind.IsOnFile():
		return 0xa9bccb
	}
	switch kind.Pattern() {
	case tracing.Compute:
		return 0x8fd19e
	case tracing.Sleep:
		return 0xd3ebcd
	case tracing.Send, tracing.Ssend, tracing.Bsend:
		return 0x2f7ed8
	case tracing.Isend, tracing.Issend, tracing.Ibsend, tracing.Start:
		return 0x8ec3f5
	case tracing.Recv:
		return 0xe8504f
	case tracing.Irecv:
		return 0xf5a3a3
	case tracing.SendRecv:
		return 0x1fb5c4
	case tracing.Wait:
		return 0xf07c28
	case tracing.Waitall, tracing.Waitany, tracing.Waitsome, tracing.Probe:
		return 0xf9ad47
	case tracing.Test, tracing.Testall, tracing.Testany, tracing.Testsome, tracing.Poll:
		return 0xf5e05f
	case tracing.Barrier:
		return 0x5b4a8a
	case tracing.Bcast, tracing.Scatter, tracing.Scatterv:
		return 0xc9a7f0
	case tracing.Reduce, tracing.Gather, tracing.Gatherv:
		return 0xf08fd0
	case tracing.Allreduce, tracing.ReduceScatter, tracing.Scan, tracing.Exscan:
		return 0x9b59d0
	case tracing.Allgather, tracing.Allgatherv:
		return 0x7f7fe8
	case tracing.Alltoall, tracing.Alltoallv, tracing.NeighborAlltoallv:
		return 0xc2389b
	}
	return 0xb0b0b0
}

// colorOnWindow gives transfers a dark green, and the calls that synchronise them brown.
func colorOnWindow(kind tracing.Kind) color {
	switch {
	case kind.Fetches():
		return 0x0b6e4f
	case kind.IsOneSided():
		return 0x6a8f1f
	case kind == tracing.WinLock || kind == tracing.WinLockAll:
		return 0x7a3b12
	case kind.MakesWindow() || kind == tracing.WinFree:
		return 0xd9b991
	}
	return 0xb07d48
}
