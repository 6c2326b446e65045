package otf2

import (
	"cmp"
	"os"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A disk writes files off the engine's core, in the order given, and nothing after an error.
type disk struct {
	queue  chan fileWrite
	done   chan struct{}
	failed atomic.Pointer[error]
}

type fileWrite struct {
	path   string
	pieces []wire.Piece
}

const queueLength = 128

func startDisk() *disk {
	d := &disk{queue: make(chan fileWrite, queueLength), done: make(chan struct{})}
	go func() {
		defer close(d.done)
		for w := range d.queue {
			if d.err() != nil {
				continue
			}
			if err := w.do(); err != nil {
				d.failed.Store(&err)
			}
		}
	}()
	return d
}

func (d *disk) write(path string, pieces []wire.Piece) { d.queue <- fileWrite{path, pieces} }

func (d *disk) err() error {
	if err := d.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// stop waits for all that is queued.
func (d *disk) stop() error {
	close(d.queue)
	<-d.done
	return d.err()
}

func (w fileWrite) do() error {
	flags := os.O_WRONLY
	if w.pieces[0].Offset == 0 {
		flags |= os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(w.path, flags, 0o666)
	if err != nil {
		return err
	}
	for _, piece := range w.pieces {
		if _, err = file.WriteAt(piece.Data, piece.Offset); err != nil {
			break
		}
	}
	return cmp.Or(err, file.Close())
}
