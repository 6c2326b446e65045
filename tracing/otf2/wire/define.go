package wire

import (
	"fmt"
	"math"
)

// A definitionWriter lays out the global definitions. Readers want each one
// before its first use, so a string is defined when it is first asked for.
type definitionWriter struct {
	stream  Stream
	count   uint64
	strings map[string]Ref
	record  fields // scratch
}

const (
	// maxName bounds the bytes of a string, so that it fits any chunk.
	maxName = 16 << 10
	// maxMemberSize is the bytes of a member of a group, and groupSize more than those of its other fields.
	maxMemberSize = 4
	groupSize     = 64
)

// Encode returns the file of the definitions, and notes in the anchor what it
// says of them. Counters are of type [Double].
func (d *Definitions) Encode(anchor *Anchor) ([]Piece, error) {
	// The largest record is the group of all ranks.
	chunkSize := MinChunk
	for chunkSize < maxMemberSize*len(d.Locations)+groupSize+chunkOverhead {
		chunkSize *= 2
	}
	if chunkSize > maxChunk {
		return nil, fmt.Errorf("OTF2 cannot list %d ranks in one record of 16 MiB: choose another output", len(d.Locations))
	}
	w := &definitionWriter{stream: NewStream(chunkSize), strings: map[string]Ref{}}
	w.add(DefClock, fields{}.c64(d.Resolution).c64(0).c64(d.Length).c64(Undefined64))
	w.name("")
	w.add(DefParadigm, fields{}.u8(uint8(MPI)).ref(w.name("MPI")).u8(0))
	w.addSystem(d)
	for _, r := range d.Regions {
		name := w.name(r.Name)
		w.add(DefRegion, start(r.ID).ref(name).ref(w.name("")).u8(r.oldType()).ref(w.name(r.File)).c32(r.Line).c32(r.Line).
			ref(name).u8(uint8(r.Role)).u8(uint8(r.Paradigm)).c32(0))
	}
	w.addComms(d)
	w.addFiles(d.Files)
	w.addValues(d)
	w.stream.End()
	anchor.DefinitionChunk = chunkSize
	anchor.Locations = uint64(len(d.Locations))
	anchor.Definitions = w.count
	return w.stream.Take(), nil
}

func (w *definitionWriter) add(id RecordID, body fields) {
	w.record = w.record[:0].sized(id, body)
	w.stream.reserve(len(w.record))
	w.stream.buffer = append(w.stream.buffer, w.record...)
	w.count++
}

func (w *definitionWriter) name(text string) Ref {
	id, ok := w.strings[text]
	if !ok {
		id = Ref(len(w.strings))
		w.strings[text] = id
		w.add(DefString, start(id).text(text[:min(len(text), maxName)]))
	}
	return id
}

// start starts the fields of a definition.
func start(id Ref) fields { return make(fields, 0, 32).ref(id) }

func (w *definitionWriter) addSystem(d *Definitions) {
	const machine, process = 0, 1
	for _, n := range d.Nodes {
		w.add(DefNode, start(n.ID).ref(w.name(n.Name)).ref(w.name(n.Class)).ref(n.Parent))
		var domain uint8 = machine
		if n.SharesMemory {
			domain = sharedMemory
		}
		w.add(DefNodeDomain, start(n.ID).u8(domain))
	}
	for _, p := range d.Processes {
		w.add(DefLocationGroup, start(p.ID).ref(w.name(p.Name)).u8(process).ref(p.Node).ref(Undefined32))
	}
	for _, l := range d.Locations {
		w.add(DefLocation, fields{}.c64(l.ID).ref(w.name(l.Name)).u8(uint8(l.Type)).c64(l.Events).ref(l.Process))
	}
}

// addComms adds each group just before the first communicator that has it, and then the other groups and the windows.
func (w *definitionWriter) addComms(d *Definitions) {
	groups := d.Groups
	for _, c := range d.Comms {
		for ; len(groups) > 0 && groups[0].ID <= max(c.Group, c.Second); groups = groups[1:] {
			w.addGroup(groups[0])
		}
		body := start(c.ID).ref(w.name(c.Name)).ref(c.Group)
		if c.Inter {
			w.add(DefInterComm, body.ref(c.Second).ref(c.Parent).c32(0))
		} else {
			w.add(DefComm, body.ref(c.Parent).c32(0))
		}
	}
	for _, g := range groups {
		w.addGroup(g)
	}
	for _, window := range d.Windows {
		w.add(DefWindow, start(window.ID).ref(w.name(window.Name)).ref(window.Comm).c32(announced))
	}
}

// addFiles gives each handle a file of the same id, which the whole machine sees.
func (w *definitionWriter) addFiles(files []FileHandle) {
	const paradigm, machine = 0, 0
	if len(files) > 0 {
		w.add(DefIOParadigm, fields{}.u8(paradigm).ref(w.name(mpiIO)).ref(w.name(mpiIO)).u8(parallel).c32(0).u8(0))
	}
	for _, f := range files {
		name := w.name(f.Name)
		w.add(DefFile, start(f.ID).ref(name).ref(machine))
		w.add(DefFileHandle, start(f.ID).ref(name).ref(f.ID).u8(paradigm).c32(0).ref(f.Comm).ref(Undefined32))
	}
}

func (w *definitionWriter) addGroup(g Group) {
	body := start(g.ID).ref(w.name("")).u8(g.Type.old()).c32(uint32(len(g.Members)))
	for _, member := range g.Members {
		body = body.c64(member)
	}
	w.add(DefGroup, body.u8(uint8(g.Type)).u8(uint8(MPI)).c32(0))
}

func (w *definitionWriter) addValues(d *Definitions) {
	const other, atEveryRegion, recordedByCPU = 0, 0, 2
	for _, c := range d.Counters {
		exponent := uint64(int64(math.Round(math.Log10(c.Scale))))
		w.add(DefMetricMember, start(c.ID).ref(w.name(c.Name)).ref(w.name(c.Description)).
			u8(other).u8(sinceStart).u8(uint8(Double)).u8(decimal).c64(exponent).ref(w.name(c.Unit)))
	}
	for _, class := range d.Classes {
		body := start(class.ID).u8(uint8(len(class.Counters)))
		for _, counter := range class.Counters {
			body = body.ref(counter)
		}
		w.add(DefMetricClass, body.u8(atEveryRegion).u8(recordedByCPU))
	}
	for _, a := range d.Attributes {
		w.add(DefAttribute, start(a.ID).ref(w.name(a.Name)).u8(uint8(Double)).ref(w.name(a.Description)))
	}
}

// oldType returns the number that stood for the role and the paradigm before OTF2 1.1.
func (r *Region) oldType() uint8 {
	switch r.Role {
	case RoleBarrier:
		return 22
	case RoleOneToAll, RoleAllToOne, RoleAllToAll, RoleOther:
		return uint8(r.Role)
	}
	if r.Role == RoleFunction && r.Paradigm == User {
		return 3
	}
	return 0
}
