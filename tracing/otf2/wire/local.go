package wire

import (
	"math"
	"sort"
)

// Local holds the definitions of one location: what its references and its
// timestamps mean. With the zero value they stay as they are.
type Local struct {
	mappings [mapHandle + 1]mapping
	offsets  []clockOffset
}

// A mappingKind says which references a mapping table translates.
type mappingKind uint8

const (
	mapAttribute mappingKind = 1
	mapRegion    mappingKind = 3
	mapGroup     mappingKind = 4
	mapMetric    mappingKind = 5
	mapComm      mappingKind = 6
	mapWindow    mappingKind = 8
	mapContext   mappingKind = 10
	mapHandle    mappingKind = 13
)

type mapping struct {
	dense  []Ref
	sparse map[Ref]Ref
}

type clockOffset struct {
	time   uint64
	offset int64
}

// Local reads the file of a location's definitions.
func (r *Reader) Local(file File) (*Local, error) {
	l := new(Local)
	s := r.scan(file, r.Anchor.DefinitionChunk, false)
	for s.next() {
		d := &s.body
		sound := true
		switch s.id {
		case DefMapping:
			sound = l.addMapping(d)
		case DefClockOffset:
			next := clockOffset{d.u64(), int64(d.c64())}
			sound = len(l.offsets) == 0 || next.time > l.offsets[len(l.offsets)-1].time
			l.offsets = append(l.offsets, next)
		}
		if !sound || d.failed {
			return nil, malformed(s.id)
		}
	}
	return l, s.err
}

func (l *Local) addMapping(d *decoder) bool {
	kind := d.u8()
	written := d.c64()
	mode := d.u8()
	if int(kind) >= len(l.mappings) {
		return true
	}
	count := d.count(written)
	var m mapping
	switch mode {
	case 0:
		m.dense = make([]Ref, count)
		for i := range m.dense {
			m.dense[i] = Ref(d.c64())
		}
	case 1:
		m.sparse = map[Ref]Ref{}
		for range count {
			from := Ref(d.c64())
			m.sparse[from] = Ref(d.c64())
		}
	default:
		return false
	}
	l.mappings[kind] = m
	return true
}

// global translates a reference. One that no table has stays as it is.
func (l *Local) global(kind mappingKind, id Ref) Ref {
	m := &l.mappings[kind]
	if uint64(id) < uint64(len(m.dense)) {
		return m.dense[id]
	}
	if m.sparse != nil {
		if global, ok := m.sparse[id]; ok {
			return global
		}
	}
	return id
}

// correct turns a time of the location's clock into one of the global clock,
// by the offsets around it or, beyond the ends, by the nearest two.
func (l *Local) correct(time uint64) uint64 {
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
