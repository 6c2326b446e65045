package otf2

import (
	"fmt"
	"path/filepath"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// writeDefinitions writes the global definitions, and then the anchor.
func (w *Writer) writeDefinitions() error {
	d := &wire.Definitions{
		Resolution: resolution, Length: w.length, Regions: w.regions, Attributes: wire.Attributes,
		Counters: []wire.Counter{{ID: flopsMetric, Name: wire.FlopsMetric, Description: "Floating-point operations replayed", Unit: "flop", Scale: 1}},
		Classes:  []wire.MetricClass{{ID: flopsMetric, Counters: []wire.Ref{flopsMetric}}},
	}
	w.defineLocations(d)
	w.defineComms(d)
	w.defineWindows(d)
	w.defineFiles(d)
	anchor := w.anchor()
	file, err := d.Encode(&anchor)
	if err != nil {
		return err
	}
	base := filepath.Join(w.dir, archiveName)
	w.disk.write(base+".def", file)
	w.disk.write(base+".otf2", []wire.Piece{{Data: anchor.Bytes()}})
	return nil
}

// defineLocations adds the system tree: the platform, the hosts in use, their processes and the threads of each.
func (w *Writer) defineLocations(d *wire.Definitions) {
	d.Nodes = []wire.Node{{Name: filepath.Base(w.run.Platform), Class: "machine", Parent: wire.Undefined32}}
	nodes := map[string]wire.Ref{}
	for i, j := range w.run.Jobs {
		for rank, host := range j.Hosts {
			if nodes[host] == 0 {
				nodes[host] = wire.Ref(len(d.Nodes))
				d.Nodes = append(d.Nodes, wire.Node{ID: nodes[host], Name: host, Class: "node", SharesMemory: true})
			}
			id := wire.Ref(len(d.Processes))
			d.Processes = append(d.Processes, wire.Process{ID: id, Node: nodes[host], Name: w.inJob(i, fmt.Sprintf("MPI Rank %d", rank))})
			d.Locations = append(d.Locations, wire.Location{
				ID: uint64(id), Name: "Master thread", Type: wire.CPUThread, Events: w.locations[id].stream.Events(), Process: id,
			})
		}
	}
	for slot, p := range w.run.All() {
		if p.Thread > 0 {
			d.Locations = append(d.Locations, wire.Location{
				ID: uint64(slot), Name: fmt.Sprint("Thread ", p.Thread), Type: wire.CPUThread, Events: w.locations[slot].stream.Events(), Process: wire.Ref(w.run.RankSlot(p)),
			})
		}
	}
}

// inJob adds the job to a name, if there are several.
func (w *Writer) inJob(job int, name string) string {
	if len(w.jobs) == 1 {
		return name
	}
	return fmt.Sprintf("%s (job %d, %s)", name, job, w.run.Jobs[job].Name)
}

func (w *Writer) defineComms(d *wire.Definitions) {
	all := make([]uint64, w.run.Ranks())
	for i := range all {
		all[i] = uint64(i)
	}
	d.Groups = []wire.Group{{Type: wire.CommLocations, Members: all}}
	var top wire.Ref = wire.Undefined32
	if len(w.jobs) > 1 {
		top = defineComm(d, "MPI_COMM_WORLD", top, all, 0)
	}
	for i, j := range w.jobs {
		ranks := all[j.firstLocation:][:j.trace.Ranks()]
		world := defineComm(d, w.inJob(i, "MPI_COMM_WORLD"), top, ranks, 0)
		for _, comm := range j.trace.Contents().Comms[1:] {
			members := make([]uint64, len(comm.Members))
			for i, rank := range comm.Members {
				members[i] = ranks[rank]
			}
			defineComm(d, w.inJob(i, comm.Name), world, members, comm.Boundary)
		}
	}
}

// defineComm adds a communicator with its group or, if it has a boundary, with its two.
func defineComm(d *wire.Definitions, name string, parent wire.Ref, members []uint64, boundary tracing.Rank) wire.Ref {
	c := wire.Comm{ID: wire.Ref(len(d.Comms)), Name: name, Parent: parent, Inter: boundary > 0}
	if c.Inter {
		c.Group = defineGroup(d, members[:boundary])
		c.Second = defineGroup(d, members[boundary:])
	} else {
		c.Group = defineGroup(d, members)
	}
	d.Comms = append(d.Comms, c)
	return c.ID
}

func defineGroup(d *wire.Definitions, members []uint64) wire.Ref {
	id := wire.Ref(len(d.Groups))
	d.Groups = append(d.Groups, wire.Group{ID: id, Type: wire.CommGroup, Members: members})
	return id
}
