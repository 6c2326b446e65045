package tit

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/cores"
	"github.com/retrace-mpi/retrace/tracing/tit/syntax"
)

// A rankWriter writes the lines of one rank. It is called for several at once.
type rankWriter func(context.Context, *bufio.Writer, tracing.Rank) error

const bufferSize = 1 << 16

// layOut writes the files of a trace, on all cores.
func layOut(ctx context.Context, trace *tracing.Trace, dir string, split bool, gaps []tracing.Finding, writeRank rankWriter) error {
	withHeader := func(ctx context.Context, out *bufio.Writer, rank tracing.Rank) error {
		if rank == 0 {
			writeOrigin(out, trace.Contents().Extrapolated)
			writeGaps(out, gaps)
		}
		return writeRank(ctx, out, rank)
	}
	if split {
		return writeSplit(ctx, trace, dir, withHeader)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, traceName), func(file io.Writer) error { return writeMerged(ctx, trace, file, withHeader) })
}

func writeSplit(ctx context.Context, trace *tracing.Trace, dir string, writeRank rankWriter) error {
	const folder = traceName + "_files"
	if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
		return err
	}
	nameOf := func(rank tracing.Rank) string { return fmt.Sprintf("%s/rank-%d.txt", folder, rank) }
	errs := cores.InParts(trace, func(from, to tracing.Rank) (err error) {
		out := bufio.NewWriterSize(nil, bufferSize)
		for rank := from; rank < to && err == nil; rank++ {
			err = writeFile(filepath.Join(dir, nameOf(rank)), func(file io.Writer) error {
				out.Reset(file)
				return cmp.Or(writeRank(ctx, out, rank), out.Flush())
			})
		}
		return err
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	var index []byte
	for rank := range tracing.Rank(trace.Ranks()) {
		index = append(append(index, nameOf(rank)...), '\n')
	}
	return writeFile(filepath.Join(dir, traceName), func(file io.Writer) error {
		_, err := file.Write(index)
		return err
	})
}

// writeMerged gives each core a stretch of ranks at a time. The stretches take turns at the file.
func writeMerged(ctx context.Context, trace *tracing.Trace, file io.Writer, writeRank rankWriter) error {
	const mostCores, leastActions = 8, 1 << 14
	idle := make(chan *turnTaker, min(runtime.GOMAXPROCS(0), mostCores))
	for range cap(idle) {
		idle <- &turnTaker{file: file}
	}
	group, ctx := errgroup.WithContext(ctx)
	turn := make(chan struct{})
	close(turn)
	for to := tracing.Rank(0); int(to) < trace.Ranks(); {
		from := to
		for actions := 0; int(to) < trace.Ranks() && actions < leastActions; to++ {
			actions += 1 + trace.Length(to)
		}
		taker, next, end := <-idle, make(chan struct{}), to
		taker.turn = turn
		turn = next
		group.Go(func() error {
			out := bufio.NewWriterSize(taker, bufferSize)
			err := ctx.Err()
			for rank := from; rank < end && err == nil; rank++ {
				err = writeRank(ctx, out, rank)
			}
			err = cmp.Or(err, out.Flush(), taker.flush())
			close(next)
			idle <- taker
			return err
		})
	}
	return group.Wait()
}

// A turnTaker holds back what is written until it is its turn, for which it waits once it holds too much.
type turnTaker struct {
	file io.Writer
	// turn is closed when all that comes before is in the file.
	turn chan struct{}
	held []byte
}

func (t *turnTaker) Write(text []byte) (int, error) {
	const mostHeld = 4 << 20
	t.held = append(t.held, text...)
	select {
	case <-t.turn:
	default:
		if len(t.held) < mostHeld {
			return len(text), nil
		}
	}
	return len(text), t.flush()
}

func (t *turnTaker) flush() error {
	<-t.turn
	_, err := t.file.Write(t.held)
	t.held = t.held[:0]
	return err
}

// writeOrigin keeps an extrapolated trace from passing for a recording.
func writeOrigin(out *bufio.Writer, origin string) {
	if origin != "" {
		_, _ = out.WriteString(syntax.ExtrapolatedComment + strings.Join(strings.Fields(origin), " ") + "\n") // an error stays with out
	}
}

// writeGaps keeps a partial trace partial, where its lines would no longer show that.
func writeGaps(out *bufio.Writer, gaps []tracing.Finding) {
	for _, f := range gaps {
		_, _ = out.WriteString(syntax.PartialComment + strings.Join(strings.Fields(f.Brief()), " ") + "\n") // an error stays with out
	}
}

// writeFile makes a new file of what write writes.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Close())
}
