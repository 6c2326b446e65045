package otf2

import (
	"math"
	"sort"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// local holds the definitions of one location: what its references and its timestamps mean.
type local struct {
	mappings [wire.MapContext + 1]mapping
	offsets  []clockOffset
}

type mapping struct {
	dense  []uint32
	sparse map[uint32]uint32
}

type clockOffset struct {
	time   uint64
	offset int64
}

// readLocal gives an error of package fs if there is no such file.
func (l *local) readLocal(a *archive, scanner *wire.Scanner, path string) error {
	file, err := a.scan(scanner, path, false)
	if err != nil {
		return err
	}
	defer file.Close()
	at := tracing.Position{File: path}
	for scanner.Next() {
		d := &scanner.Body
		sound := true
		switch scanner.ID {
		case wire.DefMapping:
			sound = l.addMapping(d)
		case wire.DefClockOffset:
			next := clockOffset{d.U64(), int64(d.C64())}
			sound = len(l.offsets) == 0 || next.time > l.offsets[len(l.offsets)-1].time
			l.offsets = append(l.offsets, next)
		}
		if !sound || d.Failed() {
			return malformed(at, scanner.ID)
		}
	}
	return fileError(at, scanner.Err())
}

func (l *local) addMapping(d *wire.Decoder) bool {
	kind, written, mode := d.U8(), d.C64(), d.U8()
	if int(kind) >= len(l.mappings) {
		return true
	}
	count := d.Count(written)
	var m mapping
	switch mode {
	case 0:
		m.dense = make([]uint32, count)
		for i := range m.dense {
			m.dense[i] = uint32(d.C64())
		}
	case 1:
		m.sparse = map[uint32]uint32{}
		for range count {
			from := uint32(d.C64())
			m.sparse[from] = uint32(d.C64())
		}
	default:
		return false
	}
	l.mappings[kind] = m
	return true
}

// global translates a reference. One that no table has stays as it is.
func (l *local) global(kind wire.MappingKind, id uint32) uint32 {
	m := &l.mappings[kind]
	if uint64(id) < uint64(len(m.dense)) {
		return m.dense[id]
	}
	if global, ok := m.sparse[id]; ok {
		return global
	}
	return id
}

// correct turns a time of the location's clock into one of the global clock,
// by the offsets around it or, beyond the ends, by the nearest two.
func (l *local) correct(time uint64) uint64 {
	if len(l.offsets) < 2 {
		return time
	}
	i := sort.Search(len(l.offsets)-2, func(i int) bool { return time <= l.offsets[i+1].time })
	from, to := l.offsets[i], l.offsets[i+1]
	slope := float64(to.offset-from.offset) / float64(to.time-from.time)
	shift := from.offset + int64(math.RoundToEven(slope*float64(int64(time-from.time))))
	if shift < 0 && uint64(-shift) > time {
		return 0
	}
	return time + uint64(shift)
}
