package tracing

// WithLittleRoom runs f while the shortest trace goes through the temporary file in tiny
// blocks, and only so many actions are shared. No other test may run meanwhile.
func WithLittleRoom(shared int, f func()) {
	usual := room
	defer func() { room = usual }()
	room = rooms{store: 100, table: int64(shared) * (sharedActionSize + 200), batch: 100, block: 32, leastRead: 1, mostRead: 40, reads: 100}
	f()
}
