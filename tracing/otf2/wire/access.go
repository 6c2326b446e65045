package wire

// This file holds the events of access to windows and to files. They are many and
// alike, so one table of their fields serves both to read and to write them.

// Events on a window.
const (
	WinCreate           RecordID = 35
	WinDestroy          RecordID = 36
	WinCollectiveBegin  RecordID = 37
	WinCollectiveEnd    RecordID = 38
	GroupSync           RecordID = 39
	RequestLock         RecordID = 40
	AcquireLock         RecordID = 41
	TryLock             RecordID = 42
	ReleaseLock         RecordID = 43
	Sync                RecordID = 44
	WaitChange          RecordID = 45
	Put                 RecordID = 46
	Get                 RecordID = 47
	Atomic              RecordID = 48
	CompleteBlocking    RecordID = 49 // a transfer is over at its origin
	CompleteNonBlocking RecordID = 50 // likewise, for one that has a request
	TransferTest        RecordID = 51
	CompleteRemote      RecordID = 52 // it is over at its target
)

// Events on a file. Those without a name here copy a handle, lock it, or delete a file.
const (
	FileOpen    RecordID = 69
	FileClose   RecordID = 70
	Seek        RecordID = 72
	SetFlags    RecordID = 73
	IOBegin     RecordID = 75
	IOTest      RecordID = 76
	IOIssued    RecordID = 77 // the call returns, and the operation goes on
	IOComplete  RecordID = 78
	IOCancelled RecordID = 79
	lastIOEvent RecordID = 82
)

// IsOneSided reports whether the event is about remote memory access.
func (id RecordID) IsOneSided() bool { return id >= WinCreate && id <= CompleteRemote }

// IsIO reports whether the event is about a file.
func (id RecordID) IsIO() bool { return id >= FileOpen && id <= lastIOEvent }

// HasHandle reports whether the Ref of the event is the handle of a file.
func (id RecordID) HasHandle() bool { return id.IsIO() && id.layout() != nil }

// A Mode is the variant of an event on a window or a file.
type Mode uint8

// The modes of a lock, of an [Atomic], of a [FileOpen] and of an [IOBegin].
const (
	ExclusiveLock Mode = 0
	SharedLock    Mode = 1

	Accumulate         Mode = 0
	CompareAndSwap     Mode = 3
	FetchAndAccumulate Mode = 7

	ReadWrite Mode = 2

	Read  Mode = 0
	Write Mode = 1
	Flush Mode = 2
)

// Flags say what an event on a window synchronises, or how an [IOBegin] goes.
type Flags uint32

// The flags of a synchronisation, and those of an [IOBegin].
const (
	SyncsProcesses Flags = 1
	SyncsMemory    Flags = 2

	NonBlockingIO Flags = 1
	CollectiveIO  Flags = 2
)

// AllTargets is the Peer of a lock on every rank of a window.
const AllTargets = Undefined32

// A field says which part of an [Event] comes next in its record.
type field uint8

const (
	windowField field = iota
	handleField
	groupField
	peerField
	bytesField
	receivedField
	requestField
	opField
	modeField
	flagsField
	unusedFlagsField
)

var layouts = [lastIOEvent + 1][]field{
	WinCreate:           {windowField},
	WinDestroy:          {windowField},
	WinCollectiveEnd:    {opField, flagsField, windowField, peerField, bytesField, receivedField},
	GroupSync:           {flagsField, windowField, groupField},
	RequestLock:         {windowField, peerField, requestField, modeField},
	AcquireLock:         {windowField, peerField, requestField, modeField},
	TryLock:             {windowField, peerField, requestField, modeField},
	ReleaseLock:         {windowField, peerField, requestField},
	Sync:                {windowField, peerField, modeField},
	WaitChange:          {windowField},
	Put:                 {windowField, peerField, bytesField, requestField},
	Get:                 {windowField, peerField, receivedField, requestField},
	Atomic:              {windowField, peerField, modeField, bytesField, receivedField, requestField},
	CompleteBlocking:    {windowField, requestField},
	CompleteNonBlocking: {windowField, requestField},
	TransferTest:        {windowField, requestField},
	CompleteRemote:      {windowField, requestField},

	FileOpen:    {handleField, modeField, flagsField, unusedFlagsField},
	FileClose:   {handleField},
	Seek:        {handleField}, // and more, which is neither read nor written
	SetFlags:    {handleField, flagsField},
	IOBegin:     {handleField, modeField, flagsField, bytesField, requestField},
	IOTest:      {handleField, requestField},
	IOIssued:    {handleField, requestField},
	IOComplete:  {handleField, bytesField, requestField},
	IOCancelled: {handleField, requestField},
}

func (id RecordID) layout() []field {
	if int(id) < len(layouts) {
		return layouts[id]
	}
	return nil
}

func (e *Event) parseAccess(d *decoder, local *Local) {
	for _, next := range e.Type.layout() {
		switch next {
		case windowField:
			e.Ref = local.global(mapWindow, d.ref())
		case handleField:
			e.Ref = local.global(mapHandle, d.ref())
		case groupField:
			e.Group = local.global(mapGroup, d.ref())
		case peerField:
			e.Peer = d.c32()
		case bytesField:
			e.Bytes = d.c64()
		case receivedField:
			e.Received = d.c64()
		case requestField:
			e.Request = d.c64()
		case opField:
			e.Op = Op(d.u8())
		case modeField:
			e.Mode = Mode(d.u8())
		case flagsField:
			e.Flags = Flags(d.c32())
		case unusedFlagsField:
			d.c32()
		}
	}
}

func (f fields) access(e *Event) fields {
	for _, next := range e.Type.layout() {
		switch next {
		case windowField, handleField:
			f = f.ref(e.Ref)
		case groupField:
			f = f.ref(e.Group)
		case peerField:
			f = f.c32(e.Peer)
		case bytesField:
			f = f.c64(e.Bytes)
		case receivedField:
			f = f.c64(e.Received)
		case requestField:
			f = f.c64(e.Request)
		case opField:
			f = f.u8(uint8(e.Op))
		case modeField:
			f = f.u8(uint8(e.Mode))
		case flagsField:
			f = f.c32(uint32(e.Flags))
		case unusedFlagsField:
			f = f.c32(0)
		}
	}
	return f
}
