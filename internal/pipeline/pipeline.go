// Package pipeline takes a tracer's work off the engine's core: hooks fill
// batches of compact records, which a goroutine of their own works through.
package pipeline

import (
	"sync/atomic"
	"unsafe"
)

const (
	// batchBytes is large enough to pay for waking a goroutine, and small enough to stay in cache.
	batchBytes = 128 << 10
	// maxBatches bounds a pipe's memory. A producer that is this far ahead waits.
	maxBatches = 16
)

// A Pipe carries records, in order, from one producer to one consumer. Where
// batches end depends only on the number of records, never on timing.
type Pipe[T any] struct {
	batch []T
	used  int
	made  int // batches allocated so far
	// more is how many records a batch has besides its first.
	more uintptr

	consume    func([]T) error
	full, free chan []T // nil until the first batch is handed over
	done       chan struct{}
	err        atomic.Pointer[error]
	closed     bool
}

// New returns a pipe to consume, which is called on another goroutine and must
// not keep its argument. After its first error it is not called again, and
// records are dropped. An unused pipe holds neither memory nor a goroutine.
func New[T any](consume func(batch []T) error) *Pipe[T] {
	var record T
	return &Pipe[T]{consume: consume, more: batchBytes / max(unsafe.Sizeof(record), 1)}
}

// OneByOne is like [New] for records that are batches themselves, and whose buffers serve again. Each is handed over by the next call on the pipe.
func OneByOne[T any](consume func(*T) error) *Pipe[T] {
	return &Pipe[T]{consume: func(batch []T) error { return consume(&batch[0]) }}
}

// Next adds a record and returns it, to be filled in before the next call on
// p. It holds an old record's values: set every field.
func (p *Pipe[T]) Next() *T {
	if p.used == len(p.batch) {
		p.rotate()
	}
	p.used++
	return &p.batch[p.used-1]
}

// Err returns the consumer's error, if it has failed so far.
func (p *Pipe[T]) Err() error {
	if err := p.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Close waits until every record is consumed, and returns [Pipe.Err]. The
// consumer's state then belongs to the caller. Later records are dropped.
func (p *Pipe[T]) Close() error {
	if !p.closed {
		p.handOver()
		p.closed = true
		if p.full != nil {
			close(p.full)
			<-p.done
		}
		p.batch = nil
		p.used = 0
		p.free = nil
		p.consume = nil // and all that it refers to
	}
	return p.Err()
}

// rotate replaces the current batch with an empty one.
func (p *Pipe[T]) rotate() {
	if p.closed {
		p.batch = make([]T, 1)
		p.used = 0
		return
	}
	p.handOver()
	p.used = 0
	if len(p.free) > 0 || p.made == maxBatches {
		p.batch = <-p.free
		return
	}
	p.batch = make([]T, p.more+1)
	p.made++
}

func (p *Pipe[T]) handOver() {
	if p.used == 0 {
		return
	}
	if p.full == nil {
		p.full = make(chan []T, maxBatches)
		p.free = make(chan []T, maxBatches)
		p.done = make(chan struct{})
		go p.drain()
	}
	p.full <- p.batch[:p.used]
}

func (p *Pipe[T]) drain() {
	defer close(p.done)
	for batch := range p.full {
		if p.err.Load() == nil {
			p.fail(p.consume(batch))
		}
		p.free <- batch
	}
}

func (p *Pipe[T]) fail(err error) {
	if err != nil {
		kept := err // only this copy escapes, so that a batch that succeeds allocates nothing
		p.err.Store(&kept)
	}
}
