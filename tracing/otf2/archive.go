package otf2

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// An opener returns a file and its size.
type opener func(path string) (io.ReadCloser, int64, error)

func openFile(path string) (io.ReadCloser, int64, error) {
	// Opening a pipe would block, so look first.
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, &fs.PathError{Op: "open", Path: path, Err: errors.New("not a regular file")}
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

// An archive is what all locations share. While they are read, only size, drafts, findings, the flags
// of hasEvents, and openings change; and under the lock of those, definedComms.
type archive struct {
	open     opener
	path     string
	base     string // path without its extension
	anchor   wire.Anchor
	recorder recorder
	// size counts the bytes of the files opened, which bound what may be allocated.
	size     atomic.Int64
	drafts   *tracing.Builder
	findings fold.Findings[lossVariant]

	resolution float64 // ticks per second
	// locations has the master thread of each rank, and then all others.
	locations []location
	ranks     int
	hosts     []string // by rank, or nil
	regions   table[*region]
	contexts  table[*region]
	groups    table[*group]
	comms     table[*comm]
	windows   table[*comm]
	handles   table[*fileHandle]
	openings  openings
	// definedComms has them all by the ids that they have in the drafts.
	definedComms map[tracing.CommID]*comm
	attributes   table[string]
	// hasEvents says of each function with a peer, a target or a file whether some call of it has events.
	hasEvents map[string]*atomic.Bool
	// regionNames and sites are those of the trace: the functions of the program.
	regionNames []string
	sites       []tracing.Site

	// Either speed or counter makes flops. With neither, computations are seconds.
	speed   float64
	counter *counter
}

// maxAnchor bounds what is read of an anchor, which is a few hundred bytes.
const maxAnchor = 1 << 20

func openArchive(open opener, path string, options Options) (*archive, error) {
	a := &archive{open: open, path: path, base: strings.TrimSuffix(path, filepath.Ext(path)), drafts: tracing.NewBuilder()}
	file, _, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxAnchor))
	if err != nil {
		return nil, err
	}
	at := tracing.Position{File: path}
	a.anchor, err = wire.ParseAnchor(data)
	if _, ok := errors.AsType[wire.UnsupportedError](err); ok {
		return nil, refusal("unsupported-archive", at, err.Error(),
			"record plain, uncompressed files; with Score-P, set SCOREP_TRACING_USE_SION=false")
	} else if errors.Is(err, wire.ErrNoAnchor) {
		return nil, refusal(damagedCode, at, err.Error(), "name the .otf2 file that the recorder wrote, usually traces.otf2")
	} else if err != nil {
		return nil, damaged(at, "%v", err)
	}

	defs, err := readFile(a, a.definitionsPath(), (&wire.Reader{Anchor: &a.anchor}).Definitions)
	if err != nil {
		return nil, fileError(tracing.Position{File: a.definitionsPath()}, err)
	}
	if err := a.resolve(defs); err != nil {
		return nil, err
	}
	return a, a.chooseUnit(defs, options)
}

func (a *archive) definitionsPath() string { return a.base + ".def" }

func (a *archive) locationPath(l *location, extension string) string {
	return filepath.Join(a.base, strconv.FormatUint(l.ID, 10)+extension)
}

// readFile hands a file of the archive to read.
func readFile[T any](a *archive, path string, read func(wire.File) (T, error)) (value T, err error) {
	file, size, err := a.open(path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	a.size.Add(size)
	return read(wire.File{Reader: file, Size: size})
}

// readEvents hands each event of a location to handle, until that fails. It
// returns the path of the location's definitions, or "" if it has none.
func (a *archive) readEvents(ctx context.Context, reader *wire.Reader, l *location, handle func(*wire.Event) error) (string, error) {
	localPath := a.locationPath(l, ".def")
	local, err := readFile(a, localPath, reader.Local)
	if errors.Is(err, fs.ErrNotExist) {
		localPath = ""
		local = new(wire.Local)
	} else if err != nil {
		return "", fileError(tracing.Position{File: localPath}, err)
	}
	path := a.locationPath(l, ".evt")
	count, err := readFile(a, path, func(file wire.File) (count int, err error) {
		for e, err := range reader.Events(file, local) {
			count++
			if err == nil && count%cancelEvery == 0 {
				err = a.checkProgress(ctx, path, count)
			}
			if err == nil {
				err = handle(e)
			}
			if err != nil {
				return count, err
			}
		}
		return count, nil
	})
	at := tracing.Position{File: path, Line: count}
	if err != nil {
		return "", fileError(at, err)
	}
	if uint64(count) < l.Events && l.Events != wire.Undefined64 && !l.sharesCount {
		return "", damaged(at, "the file has %d events, and the definitions announce %d", count, l.Events)
	}
	return localPath, nil
}

// cancelEvery is the number of events between two looks at the context.
const cancelEvery = 1 << 16

func (a *archive) checkProgress(ctx context.Context, path string, events int) error {
	if events > math.MaxInt32-cancelEvery {
		return refusal("unsupported-archive", tracing.Position{File: path}, "the location has 2³¹ events or more",
			"record a shorter run, or filter its regions")
	}
	return firstError(ctx, a.drafts)
}

// fileError explains why a file of the archive could not be read to its end.
func fileError(at tracing.Position, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return refusal(damagedCode, at, "this file of the archive is missing",
			"copy the anchor together with the .def file and the folder of the same name")
	}
	if _, ok := errors.AsType[wire.DamageError](err); ok {
		return damaged(at, "%v", err)
	}
	return err
}

const damagedCode tracing.Code = "damaged-archive"

func damaged(at tracing.Position, format string, args ...any) error {
	return refusal(damagedCode, at, fmt.Sprintf(format, args...),
		"copy the archive again, or record again: a run that is killed or fills its disk leaves a broken one")
}

func refusal(code tracing.Code, at tracing.Position, cause, remedy string) error {
	return &tracing.Finding{Code: code, Severity: tracing.Error, Position: at, Cause: cause, Remedy: remedy}
}
