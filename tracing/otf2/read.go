// Package otf2 imports an OTF2 archive, such as Score-P records, as a
// [tracing.Trace].
//
// The trace holds the MPI calls of each rank's master thread, with their
// communicators, true sources and exact requests. The time between two calls
// becomes a computation. A [tracing.Position] is the event file of a location
// and the number of an event in it, from 1.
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

// DefaultSpeed is the flops that a second of recorded computation is worth
// unless [Options] say otherwise: the speed of the built-in cluster's hosts.
const DefaultSpeed = 1e10

// Options say how the work between two MPI calls becomes flops; set one at
// most. With neither, an archive that retrace wrote gives its own flops, and
// any other is read at [DefaultSpeed].
type Options struct {
	// Speed is the flops per second of the hosts that the run was recorded on.
	Speed float64
	// Counter names a metric of the archive, such as PAPI_TOT_INS, whose increase is the flops.
	Counter string
}

// Read imports the archive that has the given anchor file.
//
// The findings are warnings about what the archive holds and the trace cannot,
// such as one-sided calls and other threads. An archive that is damaged or
// cannot be replayed gives an error that is a [*tracing.Finding], and is then
// the only one of the findings too.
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
	return a.merge(programs)
}

// readLocations reads all locations, with one open file for each core. The
// error is that of the first bad location, whichever core meets it.
func (a *archive) readLocations(ctx context.Context) ([]program, error) {
	programs := make([]program, len(a.locations))
	errs := make([]error, len(programs))
	var next atomic.Int64
	var failed atomic.Bool
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers, len(programs)) {
		workers.Go(func() {
			var scanner wire.Scanner
			for !failed.Load() && ctx.Err() == nil {
				i := int(next.Add(1) - 1)
				if i >= len(programs) {
					return
				}
				if i < a.ranks {
					programs[i], errs[i] = a.readRank(ctx, &scanner, tracing.Rank(i))
				} else {
					programs[i], errs[i] = a.surveyThread(&scanner, &a.locations[i])
				}
				if errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	workers.Wait()
	return programs, cmp.Or(ctx.Err(), cmp.Or(errs...))
}

// maxWorkers keeps the open files and the chunks in memory few on a large machine.
const maxWorkers = 16
