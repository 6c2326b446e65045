package otf2

import (
	"math"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// definitions are the global definitions as written, which may refer to each other in any order.
type definitions struct {
	resolution uint64
	strings    map[uint32]string
	attributes map[uint32]uint32 // their names
	locations  []location
	regions    map[uint32]regionDef
	contexts   map[uint32]uint32 // their regions
	groups     map[uint32]*group
	world      *group // MPI's list of locations
	comms      []commDef
	members    []memberDef
	classes    map[uint32][]uint32 // their members
}

type location struct {
	id     uint64
	kind   uint8
	events uint64
}

type regionDef struct {
	name     uint32
	paradigm wire.Paradigm
}

type commDef struct {
	id, name, group uint32
	inter           bool
}

type memberDef struct {
	id, name uint32
	mode     uint8
	scale    float64
}

func (a *archive) readDefinitions() (*definitions, error) {
	at := tracing.Position{File: a.definitionsPath()}
	var scanner wire.Scanner
	file, err := a.scan(&scanner, at.File, false)
	if err != nil {
		return nil, fileError(at, err)
	}
	defer file.Close()
	defs := &definitions{
		strings: map[uint32]string{}, attributes: map[uint32]uint32{}, regions: map[uint32]regionDef{},
		contexts: map[uint32]uint32{}, groups: map[uint32]*group{}, classes: map[uint32][]uint32{},
	}
	var count uint64
	for scanner.Next() {
		count++
		if defs.add(scanner.ID, &scanner.Body); scanner.Body.Failed() {
			return nil, malformed(at, scanner.ID)
		}
	}
	switch {
	case scanner.Err() != nil:
		return nil, fileError(at, scanner.Err())
	case count < a.anchor.Definitions:
		return nil, damaged(at, "the file has %d definitions, and the anchor announces %d", count, a.anchor.Definitions)
	case defs.resolution == 0 || defs.resolution == wire.Undefined64:
		return nil, damaged(at, "the resolution of the clock is not defined")
	}
	return defs, nil
}

func (defs *definitions) add(id wire.RecordID, d *wire.Decoder) {
	switch id {
	case wire.DefClock:
		defs.resolution = d.C64()
	case wire.DefString:
		self := d.C32()
		defs.strings[self] = d.Text()
	case wire.DefAttribute:
		self := d.C32()
		defs.attributes[self] = d.C32()
	case wire.DefLocation:
		self, _ := d.C64(), d.C32()
		defs.locations = append(defs.locations, location{id: self, kind: d.U8(), events: d.C64()})
	case wire.DefRegion:
		defs.addRegion(d)
	case wire.DefCallingContext:
		self := d.C32()
		defs.contexts[self] = d.C32()
	case wire.DefGroup:
		defs.addGroup(d)
	case wire.DefComm:
		defs.comms = append(defs.comms, commDef{id: d.C32(), name: d.C32(), group: d.C32()})
	case wire.DefInterComm:
		defs.comms = append(defs.comms, commDef{id: d.C32(), name: d.C32(), inter: true})
	case wire.DefMetricMember:
		self, name, _, _, mode, _ := d.C32(), d.C32(), d.C32(), d.U8(), d.U8(), d.U8()
		base := 10.0
		if d.U8() == 0 {
			base = 2
		}
		defs.members = append(defs.members, memberDef{self, name, mode, math.Pow(base, float64(int64(d.C64())))})
	case wire.DefMetricClass:
		self := d.C32()
		members := make([]uint32, d.Count(uint64(d.U8())))
		for i := range members {
			members[i] = d.C32()
		}
		defs.classes[self] = members
	}
}

func (defs *definitions) addRegion(d *wire.Decoder) {
	self, def := d.C32(), regionDef{name: d.C32()}
	_, _, _, _, _ = d.C32(), d.U8(), d.C32(), d.C32(), d.C32() // description, old type, file and lines
	if d.More() {
		_, _ = d.C32(), d.U8() // canonical name and role
		def.paradigm = wire.Paradigm(d.U8())
	}
	defs.regions[self] = def
}

// addGroup keeps the groups of MPI alone: other paradigms have lists of locations too.
func (defs *definitions) addGroup(d *wire.Decoder) {
	self, _, oldType := d.C32(), d.C32(), d.U8()
	g := &group{members: make([]uint64, d.Count(uint64(d.C32())))}
	for i := range g.members {
		g.members[i] = d.C64()
	}
	if d.More() {
		g.kind = wire.GroupType(d.U8())
		if wire.Paradigm(d.U8()) != wire.MPI {
			return
		}
		g.global = d.More() && d.C32()&wire.GlobalMembers != 0
	} else {
		for _, kind := range []wire.GroupType{wire.CommLocations, wire.CommGroup, wire.CommSelf} {
			if kind.Old() == oldType {
				g.kind = kind
			}
		}
	}
	switch g.kind {
	case wire.CommLocations:
		if defs.world == nil {
			defs.world = g
		}
		defs.groups[self] = g
	case wire.CommGroup, wire.CommSelf:
		defs.groups[self] = g
	}
}

// resolve follows the references between the definitions.
func (a *archive) resolve(defs *definitions) error {
	a.resolution = float64(defs.resolution)
	a.attributes = make(map[uint32]string, len(defs.attributes))
	for id, name := range defs.attributes {
		a.attributes[id] = defs.strings[name]
	}
	a.regions = make(map[uint32]*region, len(defs.regions))
	kinds := kindsByName()
	for id, def := range defs.regions {
		a.regions[id] = classify(defs.strings[def.name], def.paradigm, a.ours, kinds)
	}
	a.contexts = make(map[uint32]*region, len(defs.contexts))
	for id, region := range defs.contexts {
		a.contexts[id] = a.regions[region]
	}
	if err := a.placeRanks(defs); err != nil {
		return err
	}
	return a.resolveComms(defs)
}

// placeRanks orders the locations: the ranks first, then the other threads that have events.
func (a *archive) placeRanks(defs *definitions) error {
	at := tracing.Position{File: a.definitionsPath()}
	if defs.world == nil || len(defs.world.members) == 0 {
		return refusal("no-mpi", at, "the archive defines no MPI ranks",
			"record an MPI program with MPI measurement on; with Score-P, build it with --mpp=mpi")
	}
	unplaced := make(map[uint64]location, len(defs.locations))
	for _, l := range defs.locations {
		unplaced[l.id] = l
	}
	for rank, id := range defs.world.members {
		l, ok := unplaced[id]
		if !ok {
			return damaged(at, "rank %d is at location %d, which is not defined or is another rank's", rank, id)
		}
		delete(unplaced, id)
		a.locations = append(a.locations, l)
	}
	a.ranks = len(a.locations)
	for _, l := range defs.locations {
		if _, ok := unplaced[l.id]; ok && l.events > 0 && l.kind != wire.MetricLocation {
			delete(unplaced, l.id)
			a.locations = append(a.locations, l)
		}
	}
	return nil
}
