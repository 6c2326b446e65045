package wire

import (
	"bytes"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"
)

func TestCompressedIntegers(t *testing.T) {
	got := fields{}.c32(0).c32(1).c32(255).c32(16384).c32(Undefined32).c64(Undefined32).c64(Undefined64)
	want := []byte{0, 1, 1, 1, 0xff, 2, 0, 0x40, 0xff, 4, 0xff, 0xff, 0xff, 0xff, 0xff}
	if !bytes.Equal(got, want) {
		t.Fatalf("got % x, want % x", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		small, large := rapid.Uint32().Draw(t, "small"), rapid.Uint64().Draw(t, "large")
		d := decoder{data: fields{}.c32(small).c64(large)}
		if d.c32() != small || d.c64() != large || d.more() || d.failed {
			t.Fatal("the values do not come back")
		}
	})
}

// Small chunks put a boundary everywhere, and the bytes are taken at any moment.
func TestStreamsScanBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunkSize := rapid.IntRange(350, 500).Draw(t, "chunk")
		sizes := rapid.SliceOf(rapid.IntRange(0, 300)).Draw(t, "sizes")
		stream := NewStream(chunkSize)
		var file []byte
		take := func() {
			for _, piece := range stream.Take() {
				file = append(file, make([]byte, max(int(piece.Offset)+len(piece.Data)-len(file), 0))...)
				copy(file[piece.Offset:], piece.Data)
			}
		}
		for i, size := range sizes {
			stream.appendRecord(uint64(i/3), fields{}.sized(Send, bytes.Repeat([]byte{byte(i)}, size)))
			if rapid.Bool().Draw(t, "take") {
				take()
			}
		}
		stream.End()
		take()

		s := new(Reader).scan(File{bytes.NewReader(file), int64(len(file))}, chunkSize, true)
		var time uint64
		n := 0
		for s.next() {
			if s.id == Timestamp {
				time = s.body.u64()
				continue
			}
			first, last := binary.LittleEndian.Uint64(s.reader.buffer[2:]), binary.LittleEndian.Uint64(s.reader.buffer[lastEventOffset:])
			if uint64(n+1) < first || uint64(n+1) > last || last > uint64(len(sizes)) || RecordID(s.reader.buffer[headerSize]) != Timestamp {
				t.Fatalf("event %d is in a chunk of the events %d to %d, or one without a time", n+1, first, last)
			}
			if time != uint64(n/3) || !bytes.Equal(s.body.data, bytes.Repeat([]byte{byte(n)}, sizes[n])) {
				t.Fatalf("event %d differs", n+1)
			}
			n++
		}
		if s.err != nil || n != len(sizes) {
			t.Fatalf("%d of %d events: %v", n, len(sizes), s.err)
		}
	})
}
