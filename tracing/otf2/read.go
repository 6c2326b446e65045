// Package otf2 imports an OTF2 archive, such as Score-P records, as a
// [tracing.Trace].
//
// The trace holds the MPI calls of each rank's threads, with their
// communicators, true sources and exact requests. The time between two calls
// becomes a computation, and the functions of the program become regions and sites.
// A [tracing.Position] is the event file of a location
// and the number of an event in it, from 1.
//
// A rankReader turns the events of each rank into a draft, on all cores. A
// merger then copies the drafts into the trace, and sizes each collective from the
// totals of all its members. Neither keeps more than a few steps in memory. Whatever the run did and the trace does not hold is a loss,
// and each loss is a finding: a call is left out silently only if it is listed
// as harmless.
package otf2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// Options turn the work between two MPI calls into flops, whose duration
// follows the speed of the hosts; set one at most. With neither, it keeps its
// recorded seconds, and an archive that retrace wrote gives its own flops.
type Options struct {
	// Speed is the flops per second of the hosts that the run was recorded on.
	Speed float64
	// Counter names a metric of the archive, such as PAPI_TOT_INS, whose increase is the flops.
	Counter string
}

// Read imports the archive that has the given anchor file.
//
// The findings say what the run did and the trace does not hold: those that
// decide the time are [tracing.Partial]. An archive that is damaged or cannot
// be replayed gives an error that is a [*tracing.Finding], and is then the
// only one of the findings too.
func Read(ctx context.Context, anchor string, options Options) (*tracing.Trace, []tracing.Finding, error) {
	trace, findings, err := read(ctx, openFile, anchor, options)
	if finding, ok := errors.AsType[*tracing.Finding](err); ok {
		findings = []tracing.Finding{*finding}
	}
	return trace, findings, err
}

func read(ctx context.Context, open opener, anchor string, options Options) (*tracing.Trace, []tracing.Finding, error) {
	switch {
	case !(options.Speed >= 0) || math.IsInf(options.Speed, 0):
		return nil, nil, fmt.Errorf("%v is not a speed: give a positive number of flops per second", options.Speed)
	case options.Speed != 0 && options.Counter != "":
		return nil, nil, fmt.Errorf("a speed and the counter %q both say how long a computation is: give only one", options.Counter)
	}
	a, err := openArchive(open, anchor, options)
	if err != nil {
		return nil, nil, err
	}
	programs, err := a.readLocations(ctx)
	if err != nil {
		return nil, nil, err
	}
	return a.merge(ctx, programs)
}

// readLocations surveys the locations that are no ranks, and then reads each rank with those of them that call MPI.
func (a *archive) readLocations(ctx context.Context) ([]program, error) {
	programs := make([]program, len(a.locations))
	err := a.eachLocation(ctx, a.ranks, len(programs), func(i int, reader *wire.Reader, _ *drafter) (err error) {
		programs[i], err = a.surveyThread(ctx, reader, i)
		return err
	})
	if err != nil {
		return nil, err
	}
	teams := a.teams(programs)
	return programs, a.eachLocation(ctx, 0, a.ranks, func(i int, reader *wire.Reader, steps *drafter) (err error) {
		programs[i], err = a.readRank(ctx, reader, steps, tracing.Rank(i), teams[tracing.Rank(i)])
		return err
	})
}

// eachLocation reads some locations on all cores. The error is that of the first bad one, whichever core meets it.
func (a *archive) eachLocation(ctx context.Context, from, to int, read func(int, *wire.Reader, *drafter) error) error {
	errs := make([]error, to-from)
	var next atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers, len(errs)) {
		workers.Go(func() {
			reader := &wire.Reader{Anchor: &a.anchor}
			steps := &drafter{writer: a.drafts.NewWriter()}
			defer steps.writer.Flush()
			for !failed.Load() && ctx.Err() == nil {
				i := int(next.Add(1) - 1)
				if i >= len(errs) {
					return
				}
				if errs[i] = read(from+i, reader, steps); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(firstError(ctx, a.drafts), cmp.Or(errs...))
}

// firstError says why to stop early: the user has asked to, or a temporary file has failed.
func firstError(ctx context.Context, builders ...*tracing.Builder) error {
	err := ctx.Err()
	for _, b := range builders {
		err = cmp.Or(err, b.Err())
	}
	return err
}

// maxWorkers keeps the open files and the chunks in memory few on a large machine.
const maxWorkers = 16
