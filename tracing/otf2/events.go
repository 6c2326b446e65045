package otf2

import (
	"context"
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/internal/fold"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A program is what one location yields.
type program struct {
	// location is its index in those of the archive.
	location  int
	file      string
	localFile string // empty if there is none
	// draft is nil for any location but a rank's.
	draft  *draft
	census census
	// called is set if it makes any call of MPI.
	called bool
	// firstMPI is the first event of another location than a rank's that communicates, or 0.
	firstMPI uint32
	// start and end are the ticks between which the steps took place.
	start, end uint64
	// losses are the findings of the whole archive.
	losses *fold.Findings[lossVariant]
}

func (a *archive) newProgram(location int) program {
	return program{location: location, file: a.locationPath(&a.locations[location], ".evt"), losses: &a.findings}
}

// A rankReader turns the events of one rank into a program.
type rankReader struct {
	*archive
	program
	rank  tracing.Rank
	steps *drafter
	event *wire.Event
	// thread is the one that the event is of.
	*thread
	// started is set once the rank has made a call, and ended once that was MPI_Finalize.
	started, ended bool
	// These are set once it has called MPI_Init, called MPI_Finalize, and had an event of MPI.
	initialized, finalized, communicated bool
	// pauses are the places where the measurement was switched off since the latest communication.
	pauses    occurrences
	requests  requests
	epochs    epochs
	files     rankFiles
	guesses   guesses
	rereading rereading
	// unflushed are the communicators that have had a buffered send since the last flush.
	unflushed []tracing.CommID
	// err is the first fault. It ends the reading after the current event.
	err error
}

func (a *archive) readRank(ctx context.Context, reader *wire.Reader, steps *drafter, rank tracing.Rank, threads []*program) (_ program, err error) {
	r := &rankReader{archive: a, program: a.newProgram(int(rank)), rank: rank, steps: steps, thread: new(thread)}
	r.draft = steps.begin()
	r.requests.pending = map[uint64]*request{}
	r.requests.accesses = map[accessID]*request{}
	r.epochs = epochs{}
	r.files.opened = map[*comm]int{}
	if len(threads) > 0 {
		err = r.readTeam(ctx, threads)
	} else {
		r.localFile, err = a.readEvents(ctx, reader, &a.locations[rank], r.handle)
	}
	if err != nil {
		return program{}, err
	}
	r.event = new(wire.Event)
	r.finish()
	steps.end()
	return r.program, r.err
}

func (p *program) position(event uint32) tracing.Position {
	return tracing.Position{File: p.file, Line: int(event)}
}

func (r *rankReader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = damaged(r.position(r.number), format, args...)
	}
}

func (r *rankReader) handle(e *wire.Event) error {
	r.event = e
	r.number++
	r.meter.advance(e.Time)
	if r.recorder == ezTrace && !r.started {
		r.begin() // its first event stands for the end of MPI_Init
	}
	switch id := e.Type; {
	case id == wire.Enter || id == wire.ContextEnter:
		r.enter(r.regionOf(e))
	case id == wire.Leave || id == wire.ContextLeave:
		r.leave(r.regionOf(e))
	case id.IsMPI():
		r.communicate(e)
	case id == wire.Metric:
		r.sample(e)
	case id == wire.BufferFlush:
		r.meter.flushed = e.Until
	case id == wire.MeasurementOnOff:
		r.turn(e.Off)
	case id == wire.CommCreate:
		r.joinGroups(e)
	case id.IsOneSided():
		r.accessWindow(e)
	case id.IsIO():
		r.accessFile(e)
	case !id.IsKnownEvent():
		r.lose(unknownEvent, r.number, fmt.Sprintf("an event of type %d", id))
	}
	if !r.call.open {
		r.steps.slide(r.requests.count() + len(r.guesses.sends) + len(r.guesses.receives))
	}
	return r.err
}

// regionOf returns the region that an event enters or leaves, or nil if it is not defined.
func (a *archive) regionOf(e *wire.Event) *region {
	if e.Type == wire.ContextEnter || e.Type == wire.ContextLeave {
		return a.contexts.get(e.Ref)
	}
	return a.regions.get(e.Ref)
}

func (r *rankReader) sample(e *wire.Event) {
	if r.counter == nil {
		return
	}
	if place := r.counter.places.get(e.Ref); place > 0 && place <= len(e.Samples) {
		r.meter.sample(e.Samples[place-1])
	}
}

// turn switches the measurement. What a pause means shows only later: see [rankReader.notePauses].
func (r *rankReader) turn(off bool) {
	r.meter.turn(off)
	if !off {
		return
	}
	if r.pauses.count == 0 {
		r.pauses = occurrences{event: r.number, detail: r.rank.String()}
	}
	r.pauses.count++
	r.interrupt()
}

// noteCommunication says that the rank has communicated.
func (r *rankReader) noteCommunication() {
	r.notePauses(r.communicated)
	r.communicated = true
}

// notePauses reports the pauses since the latest communication. Between two, they hide part of the run.
func (r *rankReader) notePauses(between bool) {
	if r.pauses.count == 0 {
		return
	}
	lost := measurementOff
	if between {
		lost = measurementGap
	}
	r.report(lost, r.pauses)
	r.pauses = occurrences{}
}

// surveyThread looks through another location than a rank's, to see when it begins and whether it communicates.
func (a *archive) surveyThread(ctx context.Context, reader *wire.Reader, location int) (program, error) {
	p, l := a.newProgram(location), &a.locations[location]
	var number uint32
	localFile, err := a.readEvents(ctx, reader, l, func(e *wire.Event) error {
		number++
		if number == 1 {
			p.start = e.Time
		}
		communicates := e.Type.IsMPI() || e.Type.IsOneSided() && l.Type != wire.Accelerator
		if e.Type == wire.Enter || e.Type == wire.ContextEnter {
			region := a.regionOf(e)
			communicates = region != nil && (region.effect.communicates() || region.kind.IsCompletion() || region.isCall && a.recorder == retrace)
		}
		if communicates && p.firstMPI == 0 {
			p.firstMPI = number
		}
		return nil
	})
	p.localFile = localFile
	return p, err
}
