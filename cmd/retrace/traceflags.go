package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
	"github.com/retrace-mpi/retrace/tracing/tit"
	"github.com/retrace-mpi/retrace/tracing/tit/simgrid"
)

// traceFlags say how a trace is read.
type traceFlags struct{ chosen retrace.LoadOptions }

func (f *traceFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&f.chosen.Partial, "partial", false, "take a recording that lacks messages, sizes or its end, and say so in every result")
	f.declareReaders(flags)
}

// declareReaders declares only the flags that say what a trace means.
func (f *traceFlags) declareReaders(flags *pflag.FlagSet) {
	f.declareText(flags)
	flags.Func("pids", "`MODE` for pids in place of ranks: detect (default), forbid, force, or the fields to force, of wait,root,sendRecv", f.setPIDs)
	flags.Func("sizes", "`UNIT` of the counts of datatypes above 6: detect (default), elements, or bytes as SimGrid recorded up to 3.28", func(value string) (err error) {
		f.chosen.TIT.Repairs.Sizes, err = choose(value, []string{"detect", "elements", "bytes"}, simgrid.DetectSizes, simgrid.SizesInElements, simgrid.SizesInBytes)
		return err
	})
	flags.Func("otf2-speed", "`FLOPS` per second of the machine that recorded an OTF2 archive", func(value string) (err error) {
		f.chosen.OTF2.Speed, err = parseFlops(value)
		return err
	})
	flags.StringVar(&f.chosen.OTF2.Counter, "otf2-counter", "", "`NAME` of the metric of an OTF2 archive that counts flops, such as PAPI_FP_OPS")
}

func parseFlops(value string) (float64, error) {
	speed, err := strconv.ParseFloat(value, 64)
	if err != nil || !(speed > 0) || math.IsInf(speed, 0) {
		return 0, errors.New("want a positive number, such as 2.5e9")
	}
	return speed, nil
}

// declareText declares only the flags of the TIT reader.
func (f *traceFlags) declareText(flags *pflag.FlagSet) {
	flags.Func("dialect", "`DIALECT` of point-to-point lines: auto (default), tagged or untagged", func(value string) (err error) {
		f.chosen.TIT.Dialect, err = choose(value, []string{"auto", "tagged", "untagged"}, tit.Auto, tit.Tagged, tit.Untagged)
		return err
	})
	flags.Func("derived-size", "`BYTES` in an element of a derived datatype, which SimGrid's recorder leaves out", func(value string) (err error) {
		f.chosen.TIT.DerivedSize, err = strconv.Atoi(value)
		if size := f.chosen.TIT.DerivedSize; err != nil || size < 0 || size > tracing.MaxElementSize {
			return fmt.Errorf("want a number of bytes from 0 to %d", tracing.MaxElementSize)
		}
		f.chosen.Check.EmptyDerived = f.chosen.TIT.DerivedSize == 0
		return nil
	})
}

func (f *traceFlags) setPIDs(value string) (err error) {
	options := &f.chosen.TIT.Repairs
	options.PIDFields = 0
	options.PIDs, err = choose(value, []string{"detect", "force", "forbid"}, simgrid.DetectPIDs, simgrid.ForcePIDs, simgrid.ForbidPIDs)
	if err == nil {
		return nil
	}
	options.PIDs = simgrid.ForcePIDs
	for name := range strings.SplitSeq(value, ",") {
		field, fieldErr := choose(name, []string{"wait", "root", "sendRecv"}, simgrid.WaitPIDs, simgrid.RootPIDs, simgrid.SendRecvPIDs)
		if fieldErr != nil {
			return fmt.Errorf("%w, or some of wait,root,sendRecv", err)
		}
		options.PIDFields |= field
	}
	return nil
}

func (f *traceFlags) options() retrace.LoadOptions { return f.chosen }

// load reads a trace that is fit to replay, and prints the warnings about it.
func (f *traceFlags) load(ctx context.Context, term *terminal, path string) (*tracing.Trace, error) {
	f.warnUnused(term, path)
	trace, findings, err := retrace.Load(ctx, path, f.options())
	term.warn(findings)
	if err == nil {
		term.warnOfGaps(trace)
	}
	return trace, err
}

// warnUnused names the flags that are for traces of another format.
func (f *traceFlags) warnUnused(term *terminal, path string) {
	text := f.chosen.TIT
	switch archive := wire.IsAnchor(path); {
	case archive && (text.Dialect != tit.Auto || text.DerivedSize != 0 || text.Repairs.PIDs == simgrid.ForcePIDs || text.Repairs.Sizes == simgrid.SizesInBytes):
		term.warnf("%s is an OTF2 archive, on which --dialect, --derived-size, --sizes and --pids have no effect", path)
	case !archive && f.chosen.OTF2 != otf2.Options{}:
		term.warnf("%s is no OTF2 archive, so --otf2-speed and --otf2-counter have no effect", path)
	}
}

// choose returns the value that has the same place as word has among names.
func choose[T any](word string, names []string, values ...T) (T, error) {
	for i, name := range names {
		if strings.EqualFold(word, name) {
			return values[i], nil
		}
	}
	return values[0], errors.New("want one of " + strings.Join(names, ", "))
}
