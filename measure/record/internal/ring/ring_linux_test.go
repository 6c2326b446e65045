package ring

import (
	"math"
	"slices"
	"testing"
	"unsafe"
)

// The recorder's ring.c asserts the same numbers.
func TestLayoutIsTheRecorders(t *testing.T) {
	if size, offset := unsafe.Sizeof(Record{}), unsafe.Offsetof(Ring{}.records); size != 104 || offset != 192 || unsafe.Sizeof(Note{}) != 2048 {
		t.Errorf("a record has %d bytes, and the first lies at %d", size, offset)
	}
}

func TestDrainFollowsTheCountersAround(t *testing.T) {
	r, _, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	r.read.Store(math.MaxUint32 - 1)
	r.written.Store(math.MaxUint32 - 1)
	want := []uint32{1, 2, 3, 4}
	for _, site := range want {
		r.records[r.written.Load()%capacity].Site = site
		r.written.Add(1)
	}
	var got []uint32
	for range 2 {
		r.Drain(func(record *Record) { got = append(got, record.Site) }, nil, 0)
	}
	if !slices.Equal(got, want) {
		t.Errorf("drained %v, want %v", got, want)
	}
}

func TestNotesComeInTheirPlacesAmongTheRecords(t *testing.T) {
	r, _, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	r.records[0].Site, r.records[1].Site = 2, 5
	r.written.Store(2)
	// The first has been abandoned, and the last follows a record that is yet to be seen.
	for ticket, n := range []struct{ state, position, number uint32 }{{1, 0, 9}, {posted, 1, 3}, {posted, 0, 1}, {posted, 1, 4}, {posted, 3, 9}} {
		note := &r.notes[r.tickets.Add(1)]
		note.ticket, note.position, note.Number = uint32(ticket), n.position, n.number
		note.state.Store(n.state)
	}
	var got []uint32
	for range 2 {
		r.Drain(func(record *Record) { got = append(got, record.Site) }, func(note *Note) { got = append(got, note.Number) }, 0)
	}
	if want := []uint32{1, 2, 3, 4, 5}; !slices.Equal(got, want) {
		t.Errorf("drained %v, want %v", got, want)
	}
}
