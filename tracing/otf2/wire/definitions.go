package wire

import (
	"bytes"
	"fmt"
	"math"
)

// Definitions are the global definitions that bear on a run of MPI, with their strings looked up.
type Definitions struct {
	// Resolution is in ticks per second, and Length in ticks.
	Resolution, Length uint64
	Nodes              []Node
	Processes          []Process
	Locations          []Location
	Regions            []Region
	// Contexts has the region of each calling context.
	Contexts map[Ref]Ref
	// Groups are those of MPI alone: other paradigms have lists of locations too.
	Groups  []Group
	Comms   []Comm
	Windows []Window
	// Files are the handles of MPI-IO alone.
	Files      []FileHandle
	Counters   []Counter
	Classes    []MetricClass
	Attributes []Attribute
}

// A Node is a node of the system tree, such as a machine, a host or a socket.
type Node struct {
	ID, Parent  Ref
	Name, Class string
	// SharesMemory marks a host.
	SharesMemory bool
}

// A Process is a location group.
type Process struct {
	ID, Node Ref
	Name     string
}

// A Location is a stream of events, such as a thread.
type Location struct {
	ID      uint64
	Name    string
	Type    LocationType
	Events  uint64
	Process Ref
}

// A Region is a function, or another piece of code that is entered and left.
type Region struct {
	ID         Ref
	Name, File string
	Line       uint32
	Role       Role
	Paradigm   Paradigm
}

// A Group is the members of communicators.
type Group struct {
	ID   Ref
	Type GroupType
	// Global says that events name ranks of the world, not of the group.
	Global  bool
	Members []uint64
}

// A Comm is a communicator. An inter-communicator has a Second group.
type Comm struct {
	ID, Group, Second, Parent Ref
	Name                      string
	Inter                     bool
}

// A Window is memory that the members of a communicator open to one-sided access.
type Window struct {
	ID, Comm Ref
	Name     string
}

// A FileHandle is a file as the members of a communicator have opened it.
type FileHandle struct {
	ID, Comm Ref
	// Name is that of the file.
	Name string
}

// A Counter is a member of a metric.
type Counter struct {
	ID                      Ref
	Name, Description, Unit string
	// Accumulated says that it counts up from the start of the run.
	Accumulated bool
	// Scale is what one of its units is worth.
	Scale float64
}

// A MetricClass lists the counters that one event samples.
type MetricClass struct {
	ID       Ref
	Counters []Ref
}

// An Attribute is a key of attribute lists.
type Attribute struct {
	ID                Ref
	Name, Description string
}

// A definitionParser decodes definitions once all strings are known, since they may come in any order.
type definitionParser struct {
	Definitions
	decoder
	strings map[Ref]string
	hosts   map[Ref]bool
	// handles are those of all paradigms. They may come before their files and paradigms.
	handles   []handle
	fileNames map[Ref]string
	isMPIIO   [1 << 8]bool
}

type handle struct {
	id, file, comm Ref
	paradigm       uint8
}

// Definitions reads the file of the global definitions.
func (r *Reader) Definitions(file File) (*Definitions, error) {
	type record struct {
		id   RecordID
		body decoder
	}
	var records []record
	p := definitionParser{strings: map[Ref]string{}, hosts: map[Ref]bool{}, fileNames: map[Ref]string{}}
	p.Contexts = map[Ref]Ref{}
	var count uint64
	s := r.scan(file, r.Anchor.DefinitionChunk, false)
	for s.next() {
		count++
		if s.id != DefString {
			s.body.data = bytes.Clone(s.body.data)
			records = append(records, record{s.id, s.body})
			continue
		}
		id := s.body.ref()
		p.strings[id] = s.body.text()
		if s.body.failed {
			return nil, malformed(s.id)
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	for _, record := range records {
		p.decoder = record.body
		p.parse(record.id)
		if p.failed {
			return nil, malformed(record.id)
		}
	}
	switch {
	case count < r.Anchor.Definitions:
		return nil, DamageError(fmt.Sprintf("the file has %d definitions, and the anchor announces %d", count, r.Anchor.Definitions))
	case p.Resolution == 0 || p.Resolution == Undefined64:
		return nil, DamageError("the resolution of the clock is not defined")
	}
	for i := range p.Nodes {
		p.Nodes[i].SharesMemory = p.hosts[p.Nodes[i].ID]
	}
	for _, h := range p.handles {
		if p.isMPIIO[h.paradigm] {
			p.Files = append(p.Files, FileHandle{ID: h.id, Comm: h.comm, Name: p.fileNames[h.file]})
		}
	}
	return &p.Definitions, nil
}

func (p *definitionParser) name() string { return p.strings[p.ref()] }

// parse relies on the fields of a literal being read in the order in which they are written.
func (p *definitionParser) parse(id RecordID) {
	switch id {
	case DefClock:
		p.Resolution = p.c64()
	case DefAttribute:
		p.Attributes = append(p.Attributes, Attribute{ID: p.ref(), Name: p.name()})
	case DefNode:
		p.Nodes = append(p.Nodes, Node{ID: p.ref(), Name: p.name(), Class: p.name(), Parent: p.ref()})
	case DefNodeDomain:
		if node := p.ref(); p.u8() == sharedMemory {
			p.hosts[node] = true
		}
	case DefLocationGroup:
		process := Process{ID: p.ref(), Name: p.name()}
		p.u8() // its type
		process.Node = p.ref()
		p.Processes = append(p.Processes, process)
	case DefLocation:
		p.Locations = append(p.Locations, Location{ID: p.c64(), Name: p.name(), Type: LocationType(p.u8()), Events: p.c64(), Process: p.ref()})
	case DefRegion:
		p.parseRegion()
	case DefCallingContext:
		context := p.ref()
		p.Contexts[context] = p.ref()
	case DefGroup:
		p.parseGroup()
	case DefComm:
		p.Comms = append(p.Comms, Comm{ID: p.ref(), Name: p.name(), Group: p.ref()})
	case DefInterComm:
		p.Comms = append(p.Comms, Comm{ID: p.ref(), Name: p.name(), Group: p.ref(), Second: p.ref(), Inter: true})
	case DefWindow:
		p.Windows = append(p.Windows, Window{ID: p.ref(), Name: p.name(), Comm: p.ref()})
	case DefIOParadigm:
		paradigm := p.u8()
		p.isMPIIO[paradigm] = p.name() == mpiIO
	case DefFile:
		file := p.ref()
		p.fileNames[file] = p.name()
	case DefFileHandle:
		p.parseHandle()
	case DefMetricMember:
		p.parseCounter()
	case DefMetricClass:
		class := MetricClass{ID: p.ref()}
		for range p.count(uint64(p.u8())) {
			class.Counters = append(class.Counters, p.ref())
		}
		p.Classes = append(p.Classes, class)
	}
}

func (p *definitionParser) parseHandle() {
	h := handle{id: p.ref()}
	p.ref() // the name
	h.file = p.ref()
	h.paradigm = p.u8()
	p.c32() // the flags
	h.comm = p.ref()
	p.handles = append(p.handles, h)
}

func (p *definitionParser) parseRegion() {
	region := Region{ID: p.ref(), Name: p.name()}
	p.ref() // the description
	p.u8()  // the old type
	region.File = p.name()
	region.Line = p.c32()
	p.c32() // the last line
	if p.more() {
		p.ref() // the canonical name
		region.Role = Role(p.u8())
		region.Paradigm = Paradigm(p.u8())
	}
	p.Regions = append(p.Regions, region)
}

func (p *definitionParser) parseGroup() {
	group := Group{ID: p.ref()}
	p.ref() // the name
	oldType := p.u8()
	group.Members = make([]uint64, p.count(uint64(p.c32())))
	for i := range group.Members {
		group.Members[i] = p.c64()
	}
	current := p.more()
	if current {
		group.Type = GroupType(p.u8())
		if Paradigm(p.u8()) != MPI {
			return
		}
		group.Global = p.more() && p.c32()&globalMembers != 0
	}
	for _, kind := range []GroupType{CommLocations, CommGroup, CommSelf} {
		if current && kind == group.Type || !current && kind.old() == oldType {
			group.Type = kind
			p.Groups = append(p.Groups, group)
		}
	}
}

func (p *definitionParser) parseCounter() {
	counter := Counter{ID: p.ref(), Name: p.name(), Description: p.name()}
	p.u8() // where it comes from
	counter.Accumulated = p.u8() == sinceStart
	p.u8() // the type of its values, which each sample repeats
	base := 2.0
	if p.u8() == decimal {
		base = 10
	}
	counter.Scale = math.Pow(base, float64(int64(p.c64())))
	p.Counters = append(p.Counters, counter)
}
