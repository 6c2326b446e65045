package otf2

import (
	"fmt"
	"path/filepath"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// definitions lays out the global definitions. Readers want each one before
// its first use, so a string is defined when it is first asked for.
type definitions struct {
	stream  wire.Stream
	count   uint64
	strings map[string]uint32
	groups  uint32
	record  wire.Fields // scratch
}

const (
	none = wire.Undefined32
	// maxName bounds the bytes of a string, so that it fits any chunk.
	maxName = 16 << 10
	// maxMemberSize is the bytes of a member of a group, and groupSize more than those of its other fields.
	maxMemberSize = 4
	groupSize     = 64
)

func (d *definitions) add(id wire.RecordID, body wire.Fields) {
	d.record = d.record[:0].Sized(id, body)
	d.stream.Definition(d.record)
	d.count++
}

func (d *definitions) text(s string) uint32 {
	id, ok := d.strings[s]
	if !ok {
		id = uint32(len(d.strings))
		d.strings[s] = id
		d.add(wire.DefString, ref(id).Text(s[:min(len(s), maxName)]))
	}
	return id
}

// ref starts the fields of a record.
func ref(id uint32) wire.Fields { return make(wire.Fields, 0, 32).C32(id) }

func (w *Writer) writeDefinitions() error {
	// The largest record is the group of all ranks.
	chunkSize := wire.MinChunk
	for chunkSize < maxMemberSize*len(w.locations)+groupSize+wire.ChunkOverhead {
		chunkSize *= 2
	}
	if chunkSize > wire.MaxChunk {
		return fmt.Errorf("OTF2 cannot list %d ranks in one record of 16 MiB: choose another output", len(w.locations))
	}
	d := &definitions{stream: wire.NewStream(chunkSize), strings: map[string]uint32{}}
	d.add(wire.DefClock, wire.Fields{}.C64(resolution).C64(0).C64(w.last).C64(wire.Undefined64))
	d.text("")
	d.add(wire.DefParadigm, wire.Fields{}.U8(uint8(wire.MPI)).C32(d.text("MPI")).U8(0))
	w.defineLocations(d)
	for id, kind := range w.regions {
		d.defineRegion(uint32(id), kind)
	}
	w.defineComms(d)
	d.defineAmounts()
	d.stream.End()

	anchor := w.anchor()
	anchor.DefinitionChunk = chunkSize
	anchor.Locations, anchor.Definitions = uint64(len(w.locations)), d.count
	base := filepath.Join(w.dir, archiveName)
	w.disk.write(base+".def", d.stream.Take())
	w.disk.write(base+".otf2", []wire.Piece{{Data: anchor.Bytes()}})
	return nil
}

// defineLocations writes the system tree: the platform, the hosts in use, their processes and a thread in each.
func (w *Writer) defineLocations(d *definitions) {
	const machine, sharedMemory, process = 0, 1, 1
	d.add(wire.DefNode, ref(0).C32(d.text(filepath.Base(w.run.Platform))).C32(d.text("machine")).C32(none))
	d.add(wire.DefNodeDomain, ref(0).U8(machine))
	nodes := map[string]uint32{}
	for _, j := range w.run.Jobs {
		for _, host := range j.Hosts {
			if nodes[host] == 0 {
				id := uint32(len(nodes) + 1)
				nodes[host] = id
				d.add(wire.DefNode, ref(id).C32(d.text(host)).C32(d.text("node")).C32(0))
				d.add(wire.DefNodeDomain, ref(id).U8(sharedMemory))
			}
		}
	}
	for i, j := range w.run.Jobs {
		for rank, host := range j.Hosts {
			id := uint32(w.jobs[i].firstLocation + rank)
			name := w.inJob(i, fmt.Sprintf("MPI Rank %d", rank))
			d.add(wire.DefLocationGroup, ref(id).C32(d.text(name)).U8(process).C32(nodes[host]).C32(none))
		}
	}
	for i := range w.locations {
		events := w.locations[i].stream.Events()
		d.add(wire.DefLocation, ref(uint32(i)).C32(d.text("Master thread")).U8(uint8(wire.CPUThread)).C64(events).C32(uint32(i)))
	}
}

// inJob adds the job to a name, if there are several.
func (w *Writer) inJob(job int, name string) string {
	if len(w.jobs) == 1 {
		return name
	}
	return fmt.Sprintf("%s (job %d, %s)", name, job, w.run.Jobs[job].Name)
}

// The roles of regions.
const (
	roleFunction     = 1
	roleBarrier      = 15
	roleOneToAll     = 23
	roleAllToOne     = 24
	roleAllToAll     = 25
	roleOther        = 26
	rolePointToPoint = 28
)

// roleOf returns the role of a region, and the type that stood for it before OTF2 1.1.
func roleOf(kind tracing.Kind) (role, oldType uint8) {
	switch kind.Blocking() {
	case tracing.Compute, tracing.Sleep:
		return roleFunction, 3
	case tracing.Barrier:
		return roleBarrier, 22
	case tracing.Bcast, tracing.Scatter, tracing.Scatterv:
		return roleOneToAll, roleOneToAll
	case tracing.Reduce, tracing.Gather, tracing.Gatherv:
		return roleAllToOne, roleAllToOne
	case tracing.Scan, tracing.Exscan:
		return roleOther, roleOther
	}
	switch {
	case kind.IsCollective():
		return roleAllToAll, roleAllToAll
	case kind.IsPointToPoint():
		return rolePointToPoint, 0
	}
	return roleFunction, 0
}

func (d *definitions) defineRegion(id uint32, kind tracing.Kind) {
	paradigm, file := wire.MPI, "MPI"
	if kind == tracing.Compute || kind == tracing.Sleep {
		paradigm, file = wire.User, ""
	}
	name := d.text(wire.RegionName(kind))
	role, oldType := roleOf(kind)
	d.add(wire.DefRegion, ref(id).C32(name).C32(d.text("")).U8(oldType).C32(d.text(file)).C32(0).C32(0).
		C32(name).U8(role).U8(uint8(paradigm)).C32(0))
}

func (w *Writer) defineComms(d *definitions) {
	all := func(i int) int { return i }
	d.defineGroup(wire.CommLocations, len(w.locations), all)
	var parent uint32 = none
	if len(w.jobs) > 1 {
		d.defineComm(0, "MPI_COMM_WORLD", none, len(w.locations), all)
		parent = 0
	}
	for i, j := range w.jobs {
		d.defineComm(j.firstComm, w.inJob(i, "MPI_COMM_WORLD"), parent, j.trace.Ranks(),
			func(rank int) int { return j.firstLocation + rank })
		for id, comm := range j.trace.Contents().Comms[1:] {
			d.defineComm(j.firstComm+1+uint32(id), w.inJob(i, comm.Name), j.firstComm, len(comm.Members),
				func(rank int) int { return j.firstLocation + int(comm.Members[rank]) })
		}
	}
}

func (d *definitions) defineComm(id uint32, name string, parent uint32, size int, member func(int) int) {
	group := d.defineGroup(wire.CommGroup, size, member)
	d.add(wire.DefComm, ref(id).C32(d.text(name)).C32(group).C32(parent).C32(0))
}

func (d *definitions) defineGroup(kind wire.GroupType, size int, member func(int) int) uint32 {
	body := ref(d.groups).C32(d.text("")).U8(kind.Old()).C32(uint32(size))
	for i := range size {
		body = body.C64(uint64(member(i)))
	}
	d.add(wire.DefGroup, body.U8(uint8(kind)).U8(uint8(wire.MPI)).C32(0))
	d.groups++
	return d.groups - 1
}

// defineAmounts declares what the archive holds beyond MPI's events.
func (d *definitions) defineAmounts() {
	const other, sinceStart, decimal, atEveryRegion, recordedByCPU = 0, 0, 1, 0, 2
	d.add(wire.DefMetricMember, ref(flopsMetric).C32(d.text(wire.FlopsMetric)).C32(d.text("Floating-point operations replayed")).
		U8(other).U8(sinceStart).U8(uint8(wire.Double)).U8(decimal).C64(0).C32(d.text("flop")))
	d.add(wire.DefMetricClass, ref(flopsMetric).U8(1).C32(flopsMetric).U8(atEveryRegion).U8(recordedByCPU))
	d.add(wire.DefAttribute, ref(flopsAttribute).C32(d.text(wire.FlopsAttribute)).U8(uint8(wire.Double)).
		C32(d.text("Flops of the reduction's operator")))
	d.add(wire.DefAttribute, ref(sleepAttribute).C32(d.text(wire.SleepAttribute)).U8(uint8(wire.Double)).
		C32(d.text("Seconds of the sleep, or of the test's pause")))
	d.add(wire.DefAttribute, ref(secondsAttribute).C32(d.text(wire.SecondsAttribute)).U8(uint8(wire.Double)).
		C32(d.text("Seconds that the computation was measured to take")))
}
