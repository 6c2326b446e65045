package otf2

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// A rankReader turns the events of one master thread into a program.
type rankReader struct {
	*archive
	program
	local
	rank  tracing.Rank
	event uint32 // the number of the current one
	meter meter
	outer []call // those that call is nested in
	call  call
	// started is set once the rank has made a call, and ended once that was MPI_Finalize.
	started, ended bool
	// gap is the event with which the computation in hand began.
	gap      uint32
	requests requests
	ids      map[sharedAction]tracing.ActionID
	// amounts are those in the attribute list of the current event.
	amounts struct{ flops, sleep float64 }
	// err is the first fault. It ends the reading after the current event.
	err error
}

// cancelEvery is the number of events between two looks at the context.
const cancelEvery = 1 << 16

func (a *archive) readRank(ctx context.Context, scanner *wire.Scanner, rank tracing.Rank) (program, error) {
	l := &a.locations[rank]
	r := &rankReader{archive: a, rank: rank, ids: map[sharedAction]tracing.ActionID{}}
	r.file, r.localFile = a.locationPath(l, ".evt"), a.locationPath(l, ".def")
	if err := r.readLocal(a, scanner, r.localFile); errors.Is(err, fs.ErrNotExist) {
		r.localFile = ""
	} else if err != nil {
		return program{}, err
	}
	file, err := a.scan(scanner, r.file, true)
	if err != nil {
		return program{}, fileError(r.position(0), err)
	}
	defer file.Close()

	var time uint64
	for r.err == nil && scanner.Next() {
		d := &scanner.Body
		switch scanner.ID {
		case wire.Timestamp:
			previous := time
			if time = d.U64(); time < previous {
				return program{}, damaged(r.position(r.event+1), "time runs backwards, from tick %d to %d", previous, time)
			}
			r.meter.advance(r.correct(time))
		case wire.AttributeList:
			r.readAttributes(d)
		default:
			if r.event++; r.event%cancelEvery == 0 {
				r.err = r.checkProgress(ctx)
			}
			r.handle(scanner.ID, d)
			r.amounts.flops, r.amounts.sleep = 0, 0
		}
		if d.Failed() {
			return program{}, malformed(r.position(r.event), scanner.ID)
		}
	}
	if r.err == nil {
		r.err = checkEnd(scanner, r.position(r.event), l)
	}
	if r.err == nil {
		r.finish()
	}
	return r.program, r.err
}

func (r *rankReader) checkProgress(ctx context.Context) error {
	if r.event > math.MaxInt32 {
		return refusal("unsupported-archive", r.position(0), "the location has more than 2³¹ events", "record a shorter run, or filter its regions")
	}
	return ctx.Err()
}

// checkEnd says whether a file, whose last event is at the given position, was whole.
func checkEnd(scanner *wire.Scanner, last tracing.Position, l *location) error {
	if err := scanner.Err(); err != nil {
		last.Line++
		return fileError(last, err)
	}
	if uint64(last.Line) < l.events && l.events != wire.Undefined64 {
		return damaged(last, "the file has %d events, and the definitions announce %d", last.Line, l.events)
	}
	return nil
}

func (r *rankReader) position(event uint32) tracing.Position {
	return tracing.Position{File: r.file, Line: int(event)}
}

func (r *rankReader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = damaged(r.position(r.event), format, args...)
	}
}

func (r *rankReader) lose(what loss, event uint32, detail string) {
	r.tallies.add(tally{what, r.position(event), detail, 1})
}

func (r *rankReader) handle(id wire.RecordID, d *wire.Decoder) {
	switch {
	case id == wire.Enter || id == wire.Leave:
		r.cross(id == wire.Enter, r.regions, r.global(wire.MapRegion, d.C32()))
	case id == wire.ContextEnter || id == wire.ContextLeave:
		r.cross(id == wire.ContextEnter, r.contexts, r.global(wire.MapContext, d.C32()))
	case id.IsMPI():
		r.communicate(id, d)
	case id == wire.Metric:
		r.readMetric(d)
	case id == wire.BufferFlush:
		r.meter.flushed = r.correct(d.U64())
	case id == wire.MeasurementOnOff:
		const off = 2
		if r.meter.turn(d.U8() == off); r.meter.off {
			r.lose(measurementOff, r.event, r.rank.String())
			r.interrupt()
		}
	case id.IsOneSided():
		r.loseEvent(oneSided, "a remote memory access")
	case id.IsIO():
		r.loseEvent(fileIO, "an operation on a file")
	case !id.IsKnownEvent():
		r.lose(unknownEvent, r.event, fmt.Sprintf("an event of type %d", id))
	}
}

// loseEvent counts a loss, unless the call that the event is in has been counted for it.
func (r *rankReader) loseEvent(what loss, detail string) {
	if r.call.region == nil || r.call.region.loss != what {
		r.lose(what, r.event, detail)
	}
}

func (r *rankReader) readMetric(d *wire.Decoder) {
	if r.counter == nil {
		return
	}
	place, ok := r.counter.place[r.global(wire.MapMetric, d.C32())]
	if !ok || place >= int(d.U8()) {
		return
	}
	for range place {
		_, _ = d.U8(), d.C64()
	}
	r.meter.sample(wire.Type(d.U8()), d.C64())
}

func (r *rankReader) readAttributes(d *wire.Decoder) {
	if !r.ours {
		return
	}
	for range d.Count(uint64(d.C32())) {
		name := r.attributes[r.global(wire.MapAttribute, d.C32())]
		switch value, ok := d.Value(); {
		case ok && name == wire.FlopsAttribute:
			r.amounts.flops = value
		case ok && name == wire.SleepAttribute:
			r.amounts.sleep = value
		}
	}
}

// surveyThread looks through a location that is not replayed, to say what is lost with it.
func (a *archive) surveyThread(scanner *wire.Scanner, l *location) (program, error) {
	p := program{file: a.locationPath(l, ".evt")}
	at := tracing.Position{File: p.file}
	file, err := a.scan(scanner, p.file, true)
	if err != nil {
		return p, fileError(at, err)
	}
	defer file.Close()
	lost := tally{otherThread, at, strconv.FormatUint(l.id, 10), 1}
	for scanner.Next() {
		if scanner.ID == wire.Timestamp || scanner.ID == wire.AttributeList {
			continue
		}
		at.Line++
		if scanner.ID.IsMPI() && lost.loss != threadMPI {
			lost.loss, lost.first = threadMPI, at
		}
	}
	p.tallies.add(lost)
	return p, checkEnd(scanner, at, l)
}
