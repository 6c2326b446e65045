package paje

import (
	"fmt"
	"io"
	"strconv"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
)

// A file spells the lines of the format.
type file struct {
	options Options
	roster  export.Roster
	shows   func(tracing.Rank) bool

	text *export.Text
	// date is the current time as text, after a blank. Most lines share it with the line before.
	date []byte

	ranks      []alias // by slot
	links      map[tracing.LinkID]alias
	containers []container
	// regions has, by job and by id, the value of the state of each region.
	regions [][]string
}

func newFile(out io.Writer, options Options, roster export.Roster, shows func(tracing.Rank) bool) *file {
	return &file{options: options, roster: roster, shows: shows, text: export.NewText(out), links: map[tracing.LinkID]alias{}}
}

// begin writes the definitions and the ranks' containers, the first time that it is called.
func (f *file) begin(date float64) {
	if f.ranks == nil {
		f.setTime(date)
		f.defineLines()
		f.defineTypes()
		f.defineRegions()
		f.writeNotes()
		f.createRanks()
	}
}

func (f *file) setTime(date float64) {
	b := append(f.date[:0], ' ')
	if decimals := f.options.Decimals; decimals == 0 || decimals == 9 {
		f.date = appendDate(b, date)
	} else {
		f.date = strconv.AppendFloat(b, date, 'f', max(decimals, 0), 64)
	}
}

// appendDate appends seconds with nine decimals. Rounding keeps dates in order.
// The engine stops long before the seconds would overflow.
func appendDate(b []byte, date float64) []byte {
	seconds := int64(date)
	// The conversion keeps the product from being fused with the sum, which only some processors do.
	nanoseconds := uint32(float64((date-float64(seconds))*1e9) + 0.5)
	if nanoseconds == 1e9 {
		seconds++
		nanoseconds = 0
	}
	b = append(export.AppendInt(b, seconds), '.', '0'+byte(nanoseconds/1e8))
	return export.AppendDigits(b, nanoseconds%1e8, 8)
}

func (f *file) printf(format string, arguments ...any) {
	f.text.Commit(fmt.Appendf(f.text.Buffer(), format, arguments...))
}

// start returns the buffer with the start of a dated line, for end.
func (f *file) start(kind lineKind) []byte {
	return append(append(f.text.Buffer(), '0'+byte(kind)), f.date...)
}

func (f *file) end(b []byte) { f.text.Commit(append(b, '\n')) }

func (f *file) pushState(slot export.Slot, kind tracing.Kind, bytes float64) {
	line := pushState
	if bytes >= 0 {
		line = pushSizedState
	}
	b := append(append(f.start(line), " "+stateType...), f.rank(slot)...)
	b = appendValue(append(b, ' '), kind)
	if bytes >= 0 {
		b = appendAmount(b, bytes)
	}
	f.end(b)
}

func (f *file) popState(slot export.Slot) {
	f.end(append(append(f.start(popState), " "+stateType...), f.rank(slot)...))
}

func (f *file) startLink(id tracing.MessageID, a arrow) {
	b := f.linkEnd(startLink, id, a.src, a.isOneSided)
	if f.options.Sizes {
		b = appendAmount(b, a.bytes)
	}
	f.end(b)
}

func (f *file) endLink(id tracing.MessageID, a arrow) {
	f.end(f.linkEnd(endLink, id, a.dst, a.isOneSided))
}

func (f *file) linkEnd(line lineKind, id tracing.MessageID, slot export.Slot, isOneSided bool) []byte {
	b := append(f.start(line), " "+arrowType+" "+root+" "...)
	if isOneSided {
		b = append(b, oneSidedValue...)
	} else {
		b = append(b, messageValue...)
	}
	b = append(b, f.rank(slot)...)
	return export.AppendInt(append(b, ' '), int64(id))
}

func (f *file) setLoad(id tracing.LinkID, load float64) {
	link := f.linkAlias(id)
	f.setVariable(loadType, &link, load)
}

func (f *file) setVariable(variable string, of *alias, value float64) {
	b := append(append(f.start(setVariable), ' ', variable[0]), of.bytes()...)
	f.end(appendAmount(b, value))
}

// appendAmount appends a field of bytes, or bytes per second.
func appendAmount(b []byte, amount float64) []byte {
	return export.AppendFloat(append(b, ' '), amount)
}
