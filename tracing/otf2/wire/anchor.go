package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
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
	// Complete says that every message has both of its events. It is only written.
	Complete bool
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
	d := Decoder{data: data}
	mark, order := d.U8(), d.U8()
	if mark != headerMark || order != littleEndian && order != bigEndian || d.Text() != magic {
		return Anchor{}, ErrNoAnchor
	}
	d.big = order == bigEndian
	format, trace := d.U8(), d.U8()
	d.fixed(3) // the writer's version
	eventChunk, definitionChunk := d.U64(), d.U64()
	substrate, compression := d.U8(), d.U8()
	a := Anchor{EventChunk: int(eventChunk), DefinitionChunk: int(definitionChunk), Locations: d.U64(), Definitions: d.U64()}
	d.Text() // the machine
	a.Creator, a.Description = d.Text(), d.Text()
	if format >= 2 {
		for range d.Count(2 * d.fixed(4)) {
			d.Text()
		}
		d.U64() // the trace's id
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
	case min(eventChunk, definitionChunk) < MinChunk || max(eventChunk, definitionChunk) > MaxChunk:
		return a, fmt.Errorf("the chunk sizes %d and %d are not between 256 KiB and 16 MiB", eventChunk, definitionChunk)
	}
	return a, nil
}

// Bytes returns the file of a.
func (a *Anchor) Bytes() []byte {
	f := Fields{headerMark, littleEndian}.Text(magic)
	f = append(f, anchorFormat, traceFormat, 3, 0, 2) // the layout is that of OTF2 3.0.2
	f = f.U64(uint64(a.EventChunk)).U64(uint64(a.DefinitionChunk)).U8(plainFiles).U8(noCompression)
	f = f.U64(a.Locations).U64(a.Definitions).Text("").Text(a.Creator).Text(a.Description)
	f = binary.LittleEndian.AppendUint32(f, 1)
	f = f.Text("OTF2::MPI_COMMUNICATION_COMPLETE").Text(strconv.FormatBool(a.Complete))
	f = f.U64(0).U64(0) // a fixed id, so that the bytes repeat; no snapshots and no thumbnails
	return append(f, byte(endOfFile), byte(endOfBuffer), 0)
}
