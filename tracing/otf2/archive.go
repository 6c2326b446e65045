package otf2

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/retrace-mpi/retrace/tracing"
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

// An archive is what all locations share. It does not change while they are read.
type archive struct {
	open   opener
	path   string
	base   string // path without its extension
	anchor wire.Anchor
	// ours is set for an archive that retrace wrote, where computations and sleeps are regions.
	ours bool
	// size counts the bytes of the files opened, which bound what may be allocated.
	size atomic.Int64

	resolution float64 // ticks per second
	// locations has the master thread of each rank, and then all others.
	locations  []location
	ranks      int
	regions    map[uint32]*region
	contexts   map[uint32]*region
	comms      map[uint32]*comm
	attributes map[uint32]string

	// Either speed or counter makes flops.
	speed   float64
	counter *counter
}

// maxAnchor bounds what is read of an anchor, which is a few hundred bytes.
const maxAnchor = 1 << 20

func openArchive(open opener, path string, options Options) (*archive, error) {
	a := &archive{open: open, path: path, base: strings.TrimSuffix(path, filepath.Ext(path))}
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
	a.ours = a.anchor.Creator == wire.Creator

	defs, err := a.readDefinitions()
	if err != nil {
		return nil, err
	}
	if err := a.resolve(defs); err != nil {
		return nil, err
	}
	return a, a.chooseFlops(defs, options)
}

func (a *archive) definitionsPath() string { return a.base + ".def" }

func (a *archive) locationPath(l *location, extension string) string {
	return filepath.Join(a.base, strconv.FormatUint(l.id, 10)+extension)
}

// scan points scanner at a file, which the caller closes.
func (a *archive) scan(scanner *wire.Scanner, path string, events bool) (io.Closer, error) {
	file, size, err := a.open(path)
	if err != nil {
		return nil, err
	}
	a.size.Add(size)
	chunkSize := a.anchor.DefinitionChunk
	if events {
		chunkSize = a.anchor.EventChunk
	}
	scanner.Reset(file, size, chunkSize, events)
	return file, nil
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

func malformed(at tracing.Position, id wire.RecordID) error {
	return damaged(at, "a record of type %d is malformed", id)
}

func refusal(code tracing.Code, at tracing.Position, cause, remedy string) error {
	return &tracing.Finding{Code: code, Severity: tracing.Error, Position: at, Cause: cause, Remedy: remedy}
}
