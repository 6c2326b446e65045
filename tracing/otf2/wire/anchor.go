package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// IsAnchor reports whether a path has the name of an anchor, which is how an archive is told from TIT.
func IsAnchor(path string) bool { return strings.EqualFold(filepath.Ext(path), ".otf2") }

// An Anchor is the file that names an archive.
type Anchor struct {
	EventChunk, DefinitionChunk int
	// Locations and Definitions count the records of the global definitions.
	Locations, Definitions uint64
	Creator, Description   string
	// Properties have names such as OTF2::MPI_COMMUNICATION_COMPLETE, and no empty value.
	Properties map[string]string
}

// ErrNoAnchor is the error of a file that is something else than an anchor.
var ErrNoAnchor = errors.New("this is not the anchor of an OTF2 archive")

// An UnsupportedError is about an archive that is sound, but stored in a way that is not read here.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

const (
	magic         = "OTF2"
	anchorFormat  = 3
	traceFormat   = 2
	plainFiles    = 1
	sionFiles     = 2
	noCompression = 1
)

// ParseAnchor reads an anchor file.
func ParseAnchor(data []byte) (Anchor, error) {
	d := decoder{data: data}
	mark, order := d.u8(), d.u8()
	if mark != headerMark || order != littleEndian && order != bigEndian || d.text() != magic {
		return Anchor{}, ErrNoAnchor
	}
	d.big = order == bigEndian
	format, trace := d.u8(), d.u8()
	d.fixed(3) // the writer's version
	eventChunk, definitionChunk := d.u64(), d.u64()
	substrate, compression := d.u8(), d.u8()
	a := Anchor{EventChunk: int(eventChunk), DefinitionChunk: int(definitionChunk), Locations: d.u64(), Definitions: d.u64()}
	d.text() // the machine
	a.Creator = d.text()
	a.Description = d.text()
	if format >= 2 {
		a.Properties = map[string]string{}
		for range d.count(d.fixed(4)) {
			name := d.text()
			a.Properties[name] = d.text()
		}
		d.u64() // the trace's id
	}
	switch {
	case d.failed:
		return a, errors.New("the anchor is cut short")
	case trace > traceFormat:
		return a, UnsupportedError(fmt.Sprintf("the archive has trace format %d, and the latest known is %d", trace, traceFormat))
	case substrate == sionFiles:
		return a, UnsupportedError("the archive is stored in SION containers")
	case substrate != plainFiles:
		return a, UnsupportedError(fmt.Sprintf("the archive is not stored in plain files (substrate %d)", substrate))
	case compression != noCompression:
		return a, UnsupportedError("the archive is compressed")
	case min(eventChunk, definitionChunk) < MinChunk || max(eventChunk, definitionChunk) > maxChunk:
		return a, fmt.Errorf("the chunk sizes %d and %d are not between 256 KiB and 16 MiB", eventChunk, definitionChunk)
	}
	return a, nil
}

// Bytes returns the file of a.
func (a *Anchor) Bytes() []byte {
	f := fields{headerMark, littleEndian}.text(magic)
	f = append(f, anchorFormat, traceFormat, 3, 0, 2) // the layout is that of OTF2 3.0.2
	f = f.u64(uint64(a.EventChunk)).u64(uint64(a.DefinitionChunk)).u8(plainFiles).u8(noCompression)
	f = f.u64(a.Locations).u64(a.Definitions).text("").text(a.Creator).text(a.Description)
	f = binary.LittleEndian.AppendUint32(f, uint32(len(a.Properties)))
	for _, name := range slices.Sorted(maps.Keys(a.Properties)) {
		f = f.text(name).text(a.Properties[name])
	}
	f = f.u64(0).u64(0) // a fixed id, so that the bytes repeat; no snapshots and no thumbnails
	return append(f, byte(endOfFile), byte(endOfBuffer), 0)
}
