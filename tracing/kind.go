package tracing

import (
	"cmp"
	"strings"
)

// A Kind says what an action does.
type Kind uint8

// The kinds of action. The zero Kind is none, and their order means nothing.
const (
	Init Kind = iota + 1
	Finalize
	Compute
	Sleep
	Location
	CommSize
	CommSplit
	CommDup

	Send
	Ssend
	Bsend
	Isend
	Issend
	Ibsend
	Recv
	Irecv
	SendRecv
	Start // a persistent request: an isend, or an irecv from any source

	Wait
	Waitall
	Waitany
	Test
	Testall
	Testany
	Testsome

	Barrier
	Bcast
	Reduce
	Allreduce
	Scan
	Exscan
	Gather
	Scatter
	Allgather
	Alltoall
	Gatherv
	Scatterv
	Allgatherv
	Alltoallv
	ReduceScatter

	Ibarrier
	Ibcast
	Ireduce
	Iallreduce
	Iscan
	Iexscan
	Igather
	Iscatter
	Iallgather
	Ialltoall
	Igatherv
	Iscatterv
	Iallgatherv
	Ialltoallv
	IreduceScatter

	Probe // blocks until a message can be received, and leaves it there
	Poll  // tests and probes that failed: it computes, makes progress and completes nothing
	Waitsome
	RequestFree // the request is no longer pending, and its operation goes on
	BufferFlush // blocks until the messages of the rank's buffered sends have left
	Enter       // a region of the program begins
	Leave
	Gap // a call that cannot be replayed, which makes the trace partial

	SwitchThread // this action and those after it are another thread's
	Follow       // a thread waits until another has done its actions before this one

	CommCreate // any call that makes a communicator
	IcommCreate
	Alltoallw
	Ialltoallw
	ReduceScatterBlock
	IreduceScatterBlock
	NeighborAllgather
	IneighborAllgather
	NeighborAllgatherv
	IneighborAllgatherv
	NeighborAlltoall
	IneighborAlltoall
	NeighborAlltoallv
	IneighborAlltoallv
	NeighborAlltoallw
	IneighborAlltoallw

	// The calls on a window. A window is a communicator of its own, with the members of the one that it was made on.

	WinCreate
	WinCreateDynamic
	WinAllocate
	WinAllocateShared
	WinFree
	Put
	Rput
	Get
	Rget
	Accumulate
	Raccumulate
	GetAccumulate
	RgetAccumulate
	FetchAndOp
	CompareAndSwap
	WinFence
	WinPost
	WinStart
	WinComplete
	WinWait // also an MPI_Win_test that succeeds
	WinLock
	WinLockAll
	WinUnlock
	WinUnlockAll
	WinFlush
	WinFlushAll
	WinFlushLocal
	WinFlushLocalAll

	// The calls on a file. An open file is a communicator of its own, with the members of the one that opened it.
	// Reads and writes stand for all their forms: at an offset, at the shared pointer, ordered and split.

	FileOpen
	FileClose
	FileSync
	FileSet // any other collective call, such as one that sets the view or the size
	FileDelete
	FileRead
	FileIread
	FileReadAll
	FileIreadAll
	FileWrite
	FileIwrite
	FileWriteAll
	FileIwriteAll
)

// A property is something that is true of some kinds of action.
type property uint32

const (
	sends property = 1 << iota
	receives
	nonBlocking
	waits
	tests
	collective
	rooted
	reduces
	vector
	neighborhood
	onWindow
	// puts takes data to a target's window, and fetches brings data from it.
	puts
	fetches
	onFile
)

// A description is all that a reader, a checker or an exporter knows of a kind.
type description struct {
	// name is the word in TIT, and function the call of MPI.
	name, function string
	// fields are the words that follow the name: see [Kind.Fields].
	fields string
	is     property
	// twin is the non-blocking form of a collective or of a call on a file. Its row is made from that
	// of the blocking form, and has that as its twin.
	twin Kind
	// like is the collective that sends the same messages, if that is another one.
	like Kind
}

const (
	sendFields  = "destination tag count [type]"
	recvFields  = "source receive-tag capacity [receive-type]"
	blockFields = "blocks receive-blocks [type receive-type]"
	putFields   = "target count [type]"
	getFields   = "target receive-count [receive-type]"
	readFields  = "receive-count [receive-type]"
	writeFields = "count [type]"
	swapFields  = "target count receive-count [type receive-type]"
)

// descriptions has a row for every value of a Kind. Those of no kind are empty.
var descriptions = withTwins([1 << 8]description{
	Init:      {name: "init", function: "MPI_Init", fields: "[anything]"},
	Finalize:  {name: "finalize", function: "MPI_Finalize"},
	Compute:   {name: "compute", fields: "work"},
	Sleep:     {name: "sleep", fields: "seconds"},
	Location:  {name: "location", fields: "file line"},
	CommSize:  {name: "comm_size", function: "MPI_Comm_size", fields: "[anything]"},
	CommSplit: {name: "comm_split", function: "MPI_Comm_split", fields: "[anything]"},
	CommDup:   {name: "comm_dup", function: "MPI_Comm_dup", fields: "[anything]"},

	Send:     {name: "send", function: "MPI_Send", fields: sendFields, is: sends},
	Ssend:    {name: "Ssend", function: "MPI_Ssend", fields: sendFields, is: sends},
	Bsend:    {name: "bsend", function: "MPI_Bsend", fields: sendFields, is: sends},
	Isend:    {name: "isend", function: "MPI_Isend", fields: sendFields, is: sends | nonBlocking},
	Issend:   {name: "ISsend", function: "MPI_Issend", fields: sendFields, is: sends | nonBlocking},
	Ibsend:   {name: "ibsend", function: "MPI_Ibsend", fields: sendFields, is: sends | nonBlocking},
	Recv:     {name: "recv", function: "MPI_Recv", fields: recvFields, is: receives},
	Irecv:    {name: "irecv", function: "MPI_Irecv", fields: recvFields, is: receives | nonBlocking},
	SendRecv: {name: "sendRecv", function: "MPI_Sendrecv", fields: "count destination capacity source [type receive-type]", is: sends | receives},
	Start:    {name: "Start", function: "MPI_Start", fields: "peer peer-tag bytes [peer-type]", is: sends | receives | nonBlocking},

	Wait:     {name: "wait", function: "MPI_Wait", fields: "source destination receive-tag", is: waits},
	Waitall:  {name: "waitall", function: "MPI_Waitall", fields: "[number]", is: waits},
	Waitany:  {name: "waitAny", function: "MPI_Waitany", fields: "[number]", is: waits},
	Test:     {name: "test", function: "MPI_Test", fields: "source destination receive-tag", is: tests},
	Testall:  {name: "testall", function: "MPI_Testall", fields: "[number]", is: tests},
	Testany:  {name: "testany", function: "MPI_Testany", fields: "[number]", is: tests},
	Testsome: {name: "testsome", function: "MPI_Testsome", fields: "[number]", is: tests},

	Barrier:       {name: "barrier", function: "MPI_Barrier", is: collective, twin: Ibarrier},
	Bcast:         {name: "bcast", function: "MPI_Bcast", fields: "count [root type]", is: collective | rooted, twin: Ibcast},
	Reduce:        {name: "reduce", function: "MPI_Reduce", fields: "count flops [root type]", is: collective | rooted | reduces, twin: Ireduce},
	Allreduce:     {name: "allreduce", function: "MPI_Allreduce", fields: "count flops [type]", is: collective | reduces, twin: Iallreduce},
	Scan:          {name: "scan", function: "MPI_Scan", fields: "count flops [type]", is: collective | reduces, twin: Iscan},
	Exscan:        {name: "exscan", function: "MPI_Exscan", fields: "count flops [type]", is: collective | reduces, twin: Iexscan},
	Gather:        {name: "gather", function: "MPI_Gather", fields: "count receive-count [root type receive-type]", is: collective | rooted, twin: Igather},
	Scatter:       {name: "scatter", function: "MPI_Scatter", fields: "count receive-count [root type receive-type]", is: collective | rooted, twin: Iscatter},
	Allgather:     {name: "allgather", function: "MPI_Allgather", fields: "count receive-count [type receive-type]", is: collective, twin: Iallgather},
	Alltoall:      {name: "alltoall", function: "MPI_Alltoall", fields: "count receive-count [type receive-type]", is: collective, twin: Ialltoall},
	Gatherv:       {name: "gatherv", function: "MPI_Gatherv", fields: "count receive-counts [root type receive-type]", is: collective | rooted | vector, twin: Igatherv},
	Scatterv:      {name: "scatterv", function: "MPI_Scatterv", fields: "counts receive-count [root type receive-type]", is: collective | rooted | vector, twin: Iscatterv},
	Allgatherv:    {name: "allgatherv", function: "MPI_Allgatherv", fields: "count receive-counts [type receive-type]", is: collective | vector, twin: Iallgatherv},
	Alltoallv:     {name: "alltoallv", function: "MPI_Alltoallv", fields: "total counts receive-total receive-counts [type receive-type]", is: collective | vector, twin: Ialltoallv},
	ReduceScatter: {name: "reducescatter", function: "MPI_Reduce_scatter", fields: "receive-counts flops [receive-type]", is: collective | reduces | vector, twin: IreduceScatter},

	Probe:       {name: "probe", function: "MPI_Probe", fields: "source receive-tag"},
	Poll:        {name: "poll", function: "MPI_Test", fields: "number work"},
	Waitsome:    {name: "waitsome", function: "MPI_Waitsome", fields: "[number]", is: waits},
	RequestFree: {name: "request_free", function: "MPI_Request_free"},
	BufferFlush: {name: "buffer_flush", function: "MPI_Buffer_flush", fields: "[number]"},
	Enter:       {name: "enter", fields: "region"},
	Leave:       {name: "leave", fields: "region"},
	Gap:         {name: "gap", fields: "call"},

	SwitchThread: {name: "thread", fields: "thread"},
	Follow:       {name: "follow", fields: "thread [number]"},

	CommCreate:         {name: "comm_create", function: "MPI_Comm_create", is: collective, twin: IcommCreate, like: Allreduce},
	Alltoallw:          {name: "alltoallw", function: "MPI_Alltoallw", fields: blockFields, is: collective | vector, twin: Ialltoallw, like: Alltoallv},
	ReduceScatterBlock: {name: "reducescatter_block", function: "MPI_Reduce_scatter_block", fields: "receive-count flops [receive-type]", is: collective | reduces, twin: IreduceScatterBlock, like: ReduceScatter},
	NeighborAllgather:  neighborhoodRow("allgather", IneighborAllgather),
	NeighborAllgatherv: neighborhoodRow("allgatherv", IneighborAllgatherv),
	NeighborAlltoall:   neighborhoodRow("alltoall", IneighborAlltoall),
	NeighborAlltoallv:  neighborhoodRow("alltoallv", IneighborAlltoallv),
	NeighborAlltoallw:  neighborhoodRow("alltoallw", IneighborAlltoallw),

	WinCreate:         {name: "win_create", function: "MPI_Win_create", is: onWindow | collective, like: Allreduce},
	WinCreateDynamic:  {name: "win_create_dynamic", function: "MPI_Win_create_dynamic", is: onWindow | collective, like: Allreduce},
	WinAllocate:       {name: "win_allocate", function: "MPI_Win_allocate", is: onWindow | collective, like: Allreduce},
	WinAllocateShared: {name: "win_allocate_shared", function: "MPI_Win_allocate_shared", is: onWindow | collective, like: Allreduce},
	WinFree:           {name: "win_free", function: "MPI_Win_free", is: onWindow | collective, like: Barrier},
	Put:               {name: "put", function: "MPI_Put", fields: putFields, is: onWindow | puts},
	Rput:              {name: "rput", function: "MPI_Rput", fields: putFields, is: onWindow | puts | nonBlocking},
	Get:               {name: "get", function: "MPI_Get", fields: getFields, is: onWindow | fetches},
	Rget:              {name: "rget", function: "MPI_Rget", fields: getFields, is: onWindow | fetches | nonBlocking},
	Accumulate:        {name: "accumulate", function: "MPI_Accumulate", fields: putFields, is: onWindow | puts},
	Raccumulate:       {name: "raccumulate", function: "MPI_Raccumulate", fields: putFields, is: onWindow | puts | nonBlocking},
	GetAccumulate:     {name: "get_accumulate", function: "MPI_Get_accumulate", fields: swapFields, is: onWindow | puts | fetches},
	RgetAccumulate:    {name: "rget_accumulate", function: "MPI_Rget_accumulate", fields: swapFields, is: onWindow | puts | fetches | nonBlocking},
	FetchAndOp:        {name: "fetch_and_op", function: "MPI_Fetch_and_op", fields: swapFields, is: onWindow | puts | fetches},
	CompareAndSwap:    {name: "compare_and_swap", function: "MPI_Compare_and_swap", fields: swapFields, is: onWindow | puts | fetches},
	WinFence:          {name: "win_fence", function: "MPI_Win_fence", is: onWindow | collective, like: Barrier},
	WinPost:           {name: "win_post", function: "MPI_Win_post", fields: "group", is: onWindow},
	WinStart:          {name: "win_start", function: "MPI_Win_start", fields: "group", is: onWindow},
	WinComplete:       {name: "win_complete", function: "MPI_Win_complete", is: onWindow},
	WinWait:           {name: "win_wait", function: "MPI_Win_wait", is: onWindow},
	WinLock:           {name: "win_lock", function: "MPI_Win_lock", fields: "target", is: onWindow},
	WinLockAll:        {name: "win_lock_all", function: "MPI_Win_lock_all", is: onWindow},
	WinUnlock:         {name: "win_unlock", function: "MPI_Win_unlock", fields: "target", is: onWindow},
	WinUnlockAll:      {name: "win_unlock_all", function: "MPI_Win_unlock_all", is: onWindow},
	WinFlush:          {name: "win_flush", function: "MPI_Win_flush", fields: "target", is: onWindow},
	WinFlushAll:       {name: "win_flush_all", function: "MPI_Win_flush_all", is: onWindow},
	WinFlushLocal:     {name: "win_flush_local", function: "MPI_Win_flush_local", fields: "target", is: onWindow},
	WinFlushLocalAll:  {name: "win_flush_local_all", function: "MPI_Win_flush_local_all", is: onWindow},

	FileOpen:     {name: "file_open", function: "MPI_File_open", is: onFile | collective, like: Barrier},
	FileClose:    {name: "file_close", function: "MPI_File_close", is: onFile | collective, like: Barrier},
	FileSync:     {name: "file_sync", function: "MPI_File_sync", is: onFile | collective, like: Barrier},
	FileSet:      {name: "file_set", function: "MPI_File_set_view", is: onFile | collective, like: Barrier},
	FileDelete:   {name: "file_delete", function: "MPI_File_delete", is: onFile},
	FileRead:     {name: "file_read", function: "MPI_File_read", fields: readFields, is: onFile, twin: FileIread},
	FileReadAll:  {name: "file_read_all", function: "MPI_File_read_all", fields: readFields, is: onFile | collective, twin: FileIreadAll, like: Barrier},
	FileWrite:    {name: "file_write", function: "MPI_File_write", fields: writeFields, is: onFile, twin: FileIwrite},
	FileWriteAll: {name: "file_write_all", function: "MPI_File_write_all", fields: writeFields, is: onFile | collective, twin: FileIwriteAll, like: Barrier},
})

func neighborhoodRow(name string, twin Kind) description {
	return description{name: "neighbor_" + name, function: "MPI_Neighbor_" + name, fields: blockFields,
		is: collective | vector | neighborhood, twin: twin, like: NeighborAlltoallv}
}

// withTwins adds the rows of the non-blocking twins.
func withTwins(rows [1 << 8]description) [1 << 8]description {
	for kind, row := range rows {
		if row.twin == 0 || row.is&nonBlocking != 0 {
			continue
		}
		twin := row
		twin.name = "i" + row.name
		twin.function = "MPI_I" + strings.ToLower(strings.TrimPrefix(row.function, "MPI_"))
		if verb, isOnFile := strings.CutPrefix(row.name, "file_"); isOnFile {
			twin.name = "file_i" + verb
			twin.function = "MPI_File_i" + verb
		}
		twin.is |= nonBlocking
		twin.twin = Kind(kind)
		rows[row.twin] = twin
	}
	rows[IcommCreate].function = "MPI_Comm_idup"
	return rows
}

// Kinds returns every kind, in order.
func Kinds() (kinds []Kind) {
	for kind := range descriptions {
		if descriptions[kind].name != "" {
			kinds = append(kinds, Kind(kind))
		}
	}
	return kinds
}

// String returns the name of the action in TIT, as SimGrid's recorder spells it.
func (k Kind) String() string { return cmp.Or(descriptions[k].name, "none") }

// Function returns the name of the call of MPI, or "" for an action that is none.
func (k Kind) Function() string { return descriptions[k].function }

// Fields returns the words that follow the name on a line of TIT. Those in
// brackets may be left out from the right.
func (k Kind) Fields() string { return descriptions[k].fields }

func (k Kind) is(oneOf property) bool { return descriptions[k].is&oneOf != 0 }

// IsPointToPoint reports whether k posts a send or a receive of its own.
func (k Kind) IsPointToPoint() bool { return k.is(sends | receives) }

// IsSend reports whether k posts a send, and can post no receive.
func (k Kind) IsSend() bool { return k.is(sends) && !k.is(receives) }

// IsRecv reports whether k posts a receive, and can post no send.
func (k Kind) IsRecv() bool { return k.is(receives) && !k.is(sends) }

// IsNonBlocking reports whether k leaves a request to be completed later.
func (k Kind) IsNonBlocking() bool { return k.is(nonBlocking) }

// IsCompletion reports whether k waits for requests or tests them.
func (k Kind) IsCompletion() bool { return k.is(waits | tests) }

// IsTest reports whether k tests requests.
func (k Kind) IsTest() bool { return k.is(tests) }

// IsCollective reports whether k is a collective, blocking or not.
func (k Kind) IsCollective() bool { return k.is(collective) }

// HasRoot reports whether k is a collective with a root.
func (k Kind) HasRoot() bool { return k.is(rooted) }

// IsReduction reports whether k is a collective whose Amount is the flops of its operator.
func (k Kind) IsReduction() bool { return k.is(reduces) }

// IsVector reports whether k is a collective that can have a count for each peer.
func (k Kind) IsVector() bool { return k.is(vector) }

// Blocking returns the blocking form of a non-blocking collective or call on a file, and any other kind unchanged.
func (k Kind) Blocking() Kind {
	if k.IsNonBlocking() {
		return cmp.Or(descriptions[k].twin, k)
	}
	return k
}

// NonBlocking returns the non-blocking form of a blocking collective, read or write, and any other kind unchanged.
func (k Kind) NonBlocking() Kind {
	if k.IsNonBlocking() {
		return k
	}
	return cmp.Or(descriptions[k].twin, k)
}

// IsNeighborhood reports whether k is a collective among the neighbours in a topology.
func (k Kind) IsNeighborhood() bool { return k.is(neighborhood) }

// IsOnWindow reports whether k makes, frees, synchronises or accesses a window.
func (k Kind) IsOnWindow() bool { return k.is(onWindow) }

// IsOneSided reports whether k moves data to or from a target's window.
func (k Kind) IsOneSided() bool { return k.is(puts | fetches) }

// Fetches reports whether k brings data from a target's window.
func (k Kind) Fetches() bool { return k.is(fetches) }

// HasTarget reports whether k is a call on a window that names one target, as its Dst.
func (k Kind) HasTarget() bool { return strings.HasPrefix(descriptions[k].fields, "target") }

// MakesWindow reports whether k is one of the calls that make a window.
func (k Kind) MakesWindow() bool { return k.is(onWindow) && descriptions[k].like == Allreduce }

// IsOnFile reports whether k is a call of MPI-IO.
func (k Kind) IsOnFile() bool { return k.is(onFile) }

// ReadsFile reports whether k reads a file, alone or collectively, blocking or not.
func (k Kind) ReadsFile() bool { return k.Blocking() == FileRead || k.Blocking() == FileReadAll }

// WritesFile is like ReadsFile for writing.
func (k Kind) WritesFile() bool { return k.Blocking() == FileWrite || k.Blocking() == FileWriteAll }

// Pattern returns the blocking collective whose fields k has and whose messages
// it sends: Alltoallv for Ialltoallw, Allreduce for CommCreate, and NeighborAlltoallv
// for every neighbourhood collective. A kind that is no collective is unchanged.
func (k Kind) Pattern() Kind { return cmp.Or(descriptions[k].like, k.Blocking()) }
