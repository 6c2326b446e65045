// Package otf2 writes a replay as an OTF2 archive, for Vampir, Scalasca and
// Pipit. Package tracing/otf2 reads it back as a trace that replays to the same dates.
//
// The hooks of a [Writer] turn into the events of a location for each thread, which
// go to the disk as they come. The definitions follow at the end, and the anchor last.
package otf2

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

const (
	archiveName = "traces"
	// resolution is in ticks per second, a thousand to the model's precision.
	resolution = 1e12
	// maxTime, in seconds, keeps ticks within the signed integers that readers use.
	maxTime = 9e6

	// The locations share bufferBudget bytes of events that wait to be
	// written, within bounds that keep a file from being opened too often.
	bufferBudget = 16 << 20
	minBuffer    = 1 << 10
	maxBuffer    = 64 << 10
	// maxEvent is more than the bytes of any event with its timestamp, its sample and its attributes.
	maxEvent = 192
)

// A Writer is a [tracing.Tracer] that streams an archive. Its memory follows
// the number of ranks, and it has one file open at a time.
type Writer struct {
	dir  string
	run  export.Roster
	jobs []job
	// locations has one for each slot, which is its id.
	locations  []location
	bufferSize int
	disk       *disk
	err        error

	// regions are those met so far, and kindRegions has 1 more than the id of each kind's.
	regions     []wire.Region
	kindRegions [256]wire.Ref
	// namedRegions are those of the programs, and open those that their ranks are in.
	namedRegions map[string]wire.Ref
	open         export.OpenRegions[wire.Ref]
	now          uint64 // the tick of the latest hook
	length       uint64 // that of the latest event, which may be a little later
	// unreceived counts the point-to-point messages that have only their send.
	unreceived int64
	// windows and files are those in use, by their communicators. The ids of epochGroups start at firstEpochGroup, after those of the communicators.
	windows, files  numbering[wire.Ref]
	epochGroups     numbering[string]
	firstEpochGroup wire.Ref
	// values are the attributes of the next event.
	values []wire.Value
}

// A job says where the ids of a job's locations and communicators start.
type job struct {
	trace         *tracing.Trace
	firstLocation int
	firstComm     wire.Ref
	// countsElements says that its library chooses algorithms by more than bytes.
	countsElements bool
}

func (j *job) comm(id tracing.CommID) wire.Ref { return j.firstComm + wire.Ref(id) }

type location struct {
	id     int
	stream wire.Stream
	*rankState
	// action and index are those that the rank is in. The kind is 0 between two.
	action tracing.Action
	index  int
	flops  float64 // so far
}

// A rankState is what the locations of one rank share.
type rankState struct {
	free uint64 // the first tick after their latest event
	// pending has the requests that a later action completes, by the index of their action.
	pending map[int]request
	// posted has the index of the latest of them with each handle.
	posted  map[tracing.Handle]int
	windows map[wire.Ref]*window
}

type request struct {
	handle tracing.Handle
	// action is nil for a send.
	action *tracing.Action
}

// New returns a writer of dir/traces.otf2, dir/traces.def and the folder
// dir/traces. The archive is complete once [Writer.Close] has returned nil.
func New(dir string) *Writer { return &Writer{dir: dir} }

// Begin makes the archive's folder.
func (w *Writer) Begin(run *tracing.Run) error {
	if w.run.Run != nil {
		return export.ErrUsed
	}
	w.err = os.MkdirAll(filepath.Join(w.dir, archiveName), 0o777)
	if w.err != nil {
		return w.err
	}
	w.run = export.NewRoster(run)
	w.namedRegions = map[string]wire.Ref{}
	w.open = export.OpenRegions[wire.Ref]{}
	ranks, comms := 0, wire.Ref(0)
	if len(run.Jobs) > 1 {
		comms++ // OTF2 knows one world, which then holds all jobs
	}
	for _, j := range run.Jobs {
		w.jobs = append(w.jobs, job{j.Trace, ranks, comms, j.MPI != "simgrid"})
		ranks += j.Trace.Ranks()
		comms += wire.Ref(len(j.Trace.Contents().Comms))
	}
	w.firstEpochGroup = 1 + comms + interComms(run) // the list of all locations is a group too
	w.locations = make([]location, w.run.Len())
	states := make([]rankState, ranks)
	for slot, p := range w.run.All() {
		w.locations[slot] = location{id: int(slot), stream: wire.NewStream(wire.MinChunk), rankState: &states[w.run.RankSlot(p)]}
	}
	w.bufferSize = min(max(bufferBudget/max(w.run.Len(), 1), minBuffer), maxBuffer)
	w.disk = startDisk()
	return nil
}

// Err returns the first error of the writer.
func (w *Writer) Err() error {
	if w.err == nil && w.disk != nil {
		w.err = w.disk.err()
	}
	return w.err
}

// Close writes what is left, then the definitions, and the anchor last. After
// a replay that failed, the archive holds what happened until then.
func (w *Writer) Close() error {
	if w.disk == nil {
		return w.err
	}
	noDefinitions := wire.NewStream(wire.MinChunk)
	noDefinitions.End()
	empty := noDefinitions.Take()
	for i := 0; i < len(w.locations) && w.Err() == nil; i++ {
		l := &w.locations[i]
		if l.action.Kind != 0 {
			w.cross(l, wire.Leave, w.regionOf(l.action.Kind))
		}
		w.leaveRegion(l, tracing.NoRegion)
		l.stream.End()
		w.disk.write(w.locationPath(l, ".evt"), l.stream.Take())
		w.disk.write(w.locationPath(l, ".def"), empty)
	}
	if w.err == nil {
		w.err = w.writeDefinitions()
	}
	w.err = cmp.Or(w.err, w.disk.stop())
	w.disk = nil
	return w.err
}

func (w *Writer) locationPath(l *location, extension string) string {
	return filepath.Join(w.dir, archiveName, strconv.Itoa(l.id)+extension)
}

// at moves the clock to the time of a hook, and returns the location of its process.
func (w *Writer) at(time float64, p tracing.Process) *location {
	if time <= maxTime {
		w.now = max(w.now, uint64(time*resolution+0.5))
	} else if w.err == nil {
		w.err = fmt.Errorf("the replay reaches %g s, and an OTF2 archive in picoseconds ends at %g s (104 days): choose another output", time, maxTime)
	}
	return &w.locations[w.run.Slot(p)]
}

// tick returns the time of a location's next event. Pipit sorts events by time
// and loses the order of those that share a tick, so none do.
func (w *Writer) tick(l *location) uint64 { return max(w.now, l.free) }

// emit appends an event now, with the attributes that were attached to it.
func (w *Writer) emit(l *location, e *wire.Event) {
	e.Time = w.tick(l)
	e.Values = w.values
	l.free = e.Time + 1
	w.length = max(w.length, e.Time)
	l.stream.Append(e)
	w.values = w.values[:0]
	if l.stream.Buffered() > w.bufferSize-maxEvent {
		w.disk.write(w.locationPath(l, ".evt"), l.stream.Take())
		l.stream.Expect(w.bufferSize)
	}
}
