package tracing

// rooms are the amounts of memory, in bytes, that bound a trace of any length.
type rooms struct {
	// store is for the records of one builder, before they all move to a temporary file.
	store int64
	// table is for the shared actions. It grows with the streams, since each rank has its own peers.
	table, tablePerStream int64
	// batch is what a writer gathers before it flushes, and block what it adds for each stream that takes turns in it.
	batch, block int
	// reads is for the buffers of one cursor on each rank, and leastRead and mostRead bound one of them.
	reads, leastRead, mostRead int
}

// room is a variable so that tests can send short traces down the paths of long ones.
var room = rooms{
	store: 48 << 20, // about four million actions
	table: 32 << 20, tablePerStream: 4 << 10,
	batch: 256 << 10, block: 4 << 10,
	reads: 16 << 20, leastRead: 512, mostRead: 64 << 10,
}

// sharedActionSize is what a reader, the checks and the engine keep for a shared action, besides its lists.
const sharedActionSize = 320

// batchFor returns what a batch grows by if so many streams take turns in it, as in a merged file.
// Without that their blocks would be tiny, and the lists of blocks as long as the trace.
func (r *rooms) batchFor(streams int) int {
	const fullBlocks, fraction = 2048, 16 // beyond so many streams, blocks shrink to a fraction
	return r.block * min(streams, max(fullBlocks, streams/fraction))
}

// readSize returns how many bytes a cursor reads from the temporary file at once.
func (r *rooms) readSize(ranks int) int { return min(max(r.reads/ranks, r.leastRead), r.mostRead) }
