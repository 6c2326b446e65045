package otf2

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A builder spells archives in either byte order, sound or not, apart from the product's encoder.
// A field is a byte, a fixed, a string, or an int to be compressed (-1: undefined).
type builder struct{ big bool }

type fixed uint64

func (b builder) fields(fields ...any) []byte {
	var out []byte
	integer := func(v uint64, n int) {
		data := binary.LittleEndian.AppendUint64(nil, v)[:n]
		if b.big {
			slices.Reverse(data)
		}
		out = append(out, data...)
	}
	for _, field := range fields {
		switch v := field.(type) {
		case byte:
			out = append(out, v)
		case []byte:
			out = append(out, v...)
		case string:
			out = append(append(out, v...), 0)
		case fixed:
			integer(uint64(v), 8)
		case int:
			if v == -1 {
				out = append(out, 0xff)
				continue
			}
			n := 0
			for rest := uint64(v); rest != 0; rest >>= 8 {
				n++
			}
			out = append(out, byte(n))
			integer(uint64(v), n)
		default:
			panic(field)
		}
	}
	return out
}

func (b builder) record(id wire.RecordID, fields ...any) []byte {
	body := b.fields(fields...)
	if len(body) < 255 {
		return b.fields(byte(id), byte(len(body)), body)
	}
	return b.fields(byte(id), byte(0xff), fixed(len(body)), body)
}

func (b builder) bare(id wire.RecordID, v int) []byte { return b.fields(byte(id), v) }

func (b builder) at(time int) []byte { return b.fields(byte(wire.Timestamp), fixed(time)) }

func (b builder) header() []byte {
	if b.big {
		return []byte{3, 0x23}
	}
	return []byte{3, 0x42}
}

func (b builder) file(events int, records ...[]byte) []byte {
	return b.fields(b.header(), fixed(1), fixed(events), slices.Concat(records...), []byte{2, 1})
}

const commMapping = 6

// The regions of the sample.
const (
	initRegion = iota
	sendRegion
	irecvRegion
	waitRegion
	bcastRegion
	finalizeRegion
)

// definitions are those of two ranks, with a clock in microseconds.
func (b builder) definitions(events0, events1 int) [][]byte {
	defs := [][]byte{b.record(wire.DefClock, 1_000_000, 0, 100_000, -1)}
	for id, text := range []string{"MPI_Init", "MPI_Send", "MPI_Irecv", "MPI_Wait", "MPI_Bcast", "MPI_COMM_WORLD", "x", "MPI_Finalize"} {
		defs = append(defs, b.record(wire.DefString, id, text))
	}
	for id, name := range []int{0, 1, 2, 3, 4, 7} {
		defs = append(defs, b.record(wire.DefRegion, id, name, 6, byte(0), 6, 0, 0, name, byte(1), byte(4), 0))
	}
	defs = append(defs, b.record(wire.DefNode, 0, 6, 6, -1))
	for id, events := range []int{events0, events1} {
		defs = append(defs, b.record(wire.DefLocationGroup, id, 6, byte(1), 0, -1), b.record(wire.DefLocation, id, 6, byte(1), events, id))
	}
	return append(defs,
		b.record(wire.DefGroup, 0, 6, byte(6), 2, 0, 1, byte(4), byte(4), 0),
		b.record(wire.DefGroup, 1, 6, byte(4), 2, 0, 1, byte(5), byte(4), 0),
		b.record(wire.DefComm, 0, 5, 1, -1, 0))
}

// files is an archive in memory.
type files map[string][]byte

const (
	anchorFile = "t.otf2"
	defsFile   = "t.def"
)

var (
	events0, events1 = filepath.Join("t", "0.evt"), filepath.Join("t", "1.evt")
	local0, local1   = filepath.Join("t", "0.def"), filepath.Join("t", "1.def")
)

// sample is a message and a broadcast. Rank 1 has a mapping table and clock offsets.
func (b builder) sample() files {
	call := func(time, region int, events ...[]byte) []byte {
		return slices.Concat(b.at(time), b.bare(wire.Enter, region), slices.Concat(events...), b.at(time+10), b.bare(wire.Leave, region))
	}
	bcast := func(comm, sent int) []byte {
		return slices.Concat(call(2000, bcastRegion, b.record(wire.CollectiveBegin), b.record(wire.CollectiveEnd, byte(1), comm, 0, sent, 70000)),
			call(2010, finalizeRegion))
	}
	defs := b.definitions(11, 14)
	return files{
		anchorFile: b.fields(b.header(), "OTF2", []byte{3, 2, 3, 0, 2}, fixed(wire.MinChunk), fixed(wire.MinChunk), []byte{1, 1},
			fixed(2), fixed(len(defs)), "", "", "", []byte{0, 0, 0, 0}, fixed(1), fixed(0), []byte{2, 1, 0}),
		defsFile: b.file(0, defs...),
		local0:   b.file(0),
		local1: b.file(0, b.record(wire.DefMapping, byte(commMapping), 1, byte(1), 300, 0),
			b.record(wire.DefClockOffset, fixed(0), 0, fixed(0)), b.record(wire.DefClockOffset, fixed(1000), 1000, fixed(0))),
		events0: b.file(11, call(100, initRegion), call(400, sendRegion, b.record(wire.Send, 1, 0, 513, 66051)), bcast(0, 140000)),
		events1: b.file(14, call(100, initRegion), call(200, irecvRegion, b.bare(wire.IrecvRequest, 258)),
			call(210, waitRegion, b.record(wire.Irecv, 0, 300, 513, 66051, 258)), bcast(300, 0)),
	}
}

func (f files) read(options Options) (*tracing.Trace, []tracing.Finding, error) {
	open := func(path string) (io.ReadCloser, int64, error) {
		data, ok := f[path]
		if !ok {
			return nil, 0, fs.ErrNotExist
		}
		return io.NopCloser(bytes.NewReader(data)), int64(len(data)), nil
	}
	return read(context.Background(), open, anchorFile, options)
}

// save returns the path of the anchor.
func (f files) save(t *testing.T) string {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "t"), 0o777); err != nil {
		t.Fatal(err)
	}
	for name, data := range f {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, anchorFile)
}
