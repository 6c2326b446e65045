// Package paje writes a replay in the Paje format, which ViTE draws and
// pj_dump turns into a table.
//
// The names are SimGrid's: containers rank-N of type MPI, states of type
// MPI_STATE, and links of type MPI_LINK with the value PTP. Those on a window have the value RMA.
//
// A [Writer]'s hooks pass records to a timeline on another core, which keeps
// lines in time order and ends all that it starts; a file spells them.
package paje

import (
	"fmt"
	"io"
	"math"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/internal/pipeline"
	"github.com/retrace-mpi/retrace/tracing"
)

// Options say what a file shows. The zero value shows every action of every
// rank, and an arrow for each point-to-point message and for the data of each one-sided call.
type Options struct {
	// GroupByHost puts each rank in a container named after its host.
	GroupByHost bool
	// Sizes adds a field Size, in bytes, to arrows and to the states that have one.
	Sizes bool
	// Collectives draws the messages inside collectives too, and those that synchronise a window.
	Collectives bool
	// NoArrows leaves out all messages.
	NoArrows bool
	// LinkLoad adds a container for each link that carries traffic, with the
	// variables bandwidth and bandwidth_used, in bytes per second.
	LinkLoad bool
	// From and To are the dates between which the run is shown. States and
	// arrows that cross them are cut there. A To of 0 stands for the end.
	From, To float64
	// Ranks, unless it is empty, lists the ranks that are shown, of every job.
	// An arrow is drawn when both of its ends are shown.
	Ranks []tracing.Rank
	// Decimals is how many a date has, up to [MaxDecimals]. 0 stands for nine,
	// which is the fastest to write, and a negative number for none.
	Decimals int
}

// MaxDecimals is the largest [Options.Decimals]. It shows every digit of a date from a picosecond on.
const MaxDecimals = 30

// A Writer is a [tracing.Tracer] that writes one replay as a Paje file.
type Writer struct {
	options Options
	out     io.Writer
	roster  export.Roster
	loads   export.LoadFilter
	// shown is indexed by rank; nil shows all.
	shown []bool
	// end is the date of the latest CommOut, of ranks that are not shown too.
	end      float64
	timeline *timeline // the pipe's own between Begin and Close
	pipe     *pipeline.Pipe[record]
	// latest is the record of the last hook, which the pipe holds back until the next.
	latest *record
	err    error
}

type operation uint8

const (
	enter operation = iota
	leave
	change // leave, then enter
	enterRegion
	leaveRegion
	send
	receive
	load
)

// A record is one hook on its way to the timeline.
type record struct {
	time float64
	// id is that of the message, the link or the region.
	id int64
	// amount is a size, negative if there is none, or a load.
	amount     float64
	slot, dst  export.Slot
	operation  operation
	kind       tracing.Kind
	isOneSided bool
}

// New returns a Writer to w, which it buffers. The file is complete after [Writer.Close].
func New(w io.Writer, options Options) *Writer {
	writer := &Writer{options: options, out: w}
	writer.pipe = pipeline.New(func(batch []record) error { return writer.timeline.add(batch) })
	return writer
}

// Begin checks the options against the run.
func (w *Writer) Begin(run *tracing.Run) error {
	if w.roster.Run != nil {
		return export.ErrUsed
	}
	from, to := w.options.From, w.options.To
	if !(from >= 0) || math.IsInf(from, 0) || to != 0 && !(to > from) {
		return fmt.Errorf("the Paje window from %v s to %v s is not valid: it must start at 0 or later, and end after it starts", from, to)
	}
	if w.options.Decimals > MaxDecimals {
		return fmt.Errorf("a Paje date cannot have %d decimals: ask for at most %d", w.options.Decimals, MaxDecimals)
	}
	if err := w.selectRanks(run); err != nil {
		return err
	}
	w.roster = export.NewRoster(run)
	w.loads = export.NewLoadFilter(run)
	w.timeline = newTimeline(newFile(w.out, w.options, w.roster, w.shows), w.options)
	return nil
}

func (w *Writer) selectRanks(run *tracing.Run) error {
	if len(w.options.Ranks) == 0 {
		return nil
	}
	ranks := 0
	for _, job := range run.Jobs {
		ranks = max(ranks, len(job.PIDs))
	}
	w.shown = make([]bool, ranks)
	for _, rank := range w.options.Ranks {
		if rank < 0 || int(rank) >= ranks {
			return fmt.Errorf("the Paje file cannot show rank %d: choose among ranks 0 to %d", int(rank), ranks-1)
		}
		w.shown[rank] = true
	}
	return nil
}

func (w *Writer) shows(rank tracing.Rank) bool { return w.shown == nil || w.shown[rank] }

func (w *Writer) draws(m *tracing.Message) bool {
	isInner := m.Collective != 0 || m.OneSided != 0 && !m.Role.IsData()
	return !w.options.NoArrows && (!isInner || w.options.Collectives) && w.shows(m.Src.Rank) && w.shows(m.Dst.Rank)
}

func (w *Writer) next(operation operation, time float64) *record {
	r := w.pipe.Next()
	r.operation = operation
	r.time = time
	w.latest = r
	return r
}

// CommIn starts a state.
func (w *Writer) CommIn(e *tracing.CommInEvent) {
	if !w.shows(e.Rank) || export.OrdersThreads(&e.Action) {
		return
	}
	if export.CrossesRegion(&e.Action) {
		operation := enterRegion
		if e.Action.Kind == tracing.Leave {
			operation = leaveRegion
		}
		w.cross(operation, e.Time, e.Process, e.Action.Region)
		return
	}
	// Most actions start as the one before ends, and sharing its record spares a third of the traffic between cores.
	r, slot := w.latest, w.roster.Slot(e.Process)
	if r != nil && r.operation == leave && r.slot == slot && r.time == e.Time {
		r.operation = change
	} else {
		r = w.next(enter, e.Time)
	}
	r.slot = slot
	r.kind = e.Action.Kind
	r.amount = -1
	if w.options.Sizes {
		var summary export.Summary
		w.roster.Summarize(&summary, e)
		r.amount = float64(summary.Bytes)
	}
}

func (w *Writer) cross(operation operation, time float64, p tracing.Process, region tracing.RegionID) {
	r := w.next(operation, time)
	r.slot = w.roster.Slot(p)
	r.id = int64(region)
}

// CommOut ends a state and, when the process ends, the regions that it is in.
func (w *Writer) CommOut(e *tracing.CommOutEvent) {
	w.end = e.Time
	if !w.shows(e.Rank) {
		return
	}
	w.next(leave, e.Time).slot = w.roster.Slot(e.Process)
	if e.Last {
		w.cross(leaveRegion, e.Time, e.Process, tracing.NoRegion)
	}
}

// Send starts an arrow.
func (w *Writer) Send(e *tracing.SendEvent) {
	w.loads.CountMessage()
	if w.draws(&e.Message) {
		r := w.next(send, e.Time)
		r.id = int64(e.ID)
		r.amount = float64(e.Bytes)
		r.slot = w.roster.Slot(e.Src)
		r.dst = w.roster.Slot(e.Dst)
		r.isOneSided = e.OneSided != 0
	}
}

// Recv ends an arrow. That of a message which nobody receives ends with the run.
func (w *Writer) Recv(e *tracing.RecvEvent) {
	if w.draws(&e.Message) {
		r := w.next(receive, e.Time)
		r.id = int64(e.ID)
		r.dst = w.roster.Slot(e.Dst)
	}
}

// WantsLinkLoad reports whether [Options.LinkLoad] is set.
func (w *Writer) WantsLinkLoad() bool { return w.options.LinkLoad }

// LinkLoad sets a link's variable.
func (w *Writer) LinkLoad(e *tracing.LinkLoadEvent) {
	if w.options.LinkLoad && w.loads.Keeps(e) {
		r := w.next(load, e.Time)
		r.id = int64(e.Link)
		r.amount = e.Load
	}
}

// Err returns the error of a write that has failed so far.
func (w *Writer) Err() error { return w.pipe.Err() }

// Close ends the states and arrows that are open, and writes what is left. It
// does not close the underlying writer. A window that starts after the run's end is an error.
func (w *Writer) Close() error {
	if err := w.pipe.Close(); err != nil {
		return err
	}
	if w.timeline != nil {
		w.err = w.timeline.finish(w.end)
		w.timeline = nil
	}
	return w.err
}
