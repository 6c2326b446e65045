package tracing

// A Datatype is one of SimGrid's datatype ids with the size of its elements.
// The zero Datatype stands where an action has none.
type Datatype uint32

const (
	idBits    = 8
	idBias    = 2 // keeps the zero Datatype apart from ids -1 and 0
	derivedID = -1
	emptyID   = 55 // MPI_UB, which has no bytes

	// MaxElementSize bounds the size given to [Derived].
	MaxElementSize = 1<<(32-idBits) - 1
)

// The default datatypes of a trace.
const (
	Double Datatype = 8<<idBits | (0 + idBias)
	Byte   Datatype = 1<<idBits | (6 + idBias)
)

// elementSizes is indexed by datatype id.
var elementSizes = [...]uint8{
	8, 4, 1, 2, 8, 4, 1, 8, 1, 1,
	2, 4, 8, 8, 16, 4, 1, 1, 2, 4,
	8, 1, 2, 4, 8, 8, 16, 32, 8, 8,
	8, 16, 16, 8, 8, 8, 16, 16, 4, 4,
	8, 16, 8, 16, 16, 4, 2, 4, 8, 16,
	32, 1, 8, 16, 32, 0, 0, 1, 8, 8,
}

// DatatypeByID returns the datatype with the given id, if there is one.
func DatatypeByID(id int) (Datatype, bool) {
	switch {
	case id == derivedID:
		return Derived(0), true
	case id < 0 || id >= len(elementSizes):
		return 0, false
	}
	return Datatype(elementSizes[id])<<idBits | Datatype(id+idBias), true
}

// Derived returns the datatype of id -1, whose size a trace does not record,
// with elements of the given size, from 0 to [MaxElementSize].
func Derived(size int) Datatype { return Datatype(size)<<idBits | (derivedID + idBias) }

// DatatypeOfSize returns a datatype whose elements are known to have the given size, from 0 to [MaxElementSize].
func DatatypeOfSize(size int) Datatype {
	if size == 0 {
		return emptyID + idBias
	}
	return Derived(size)
}

// ID returns the number that stands for d in a trace.
func (d Datatype) ID() int { return int(d&(1<<idBits-1)) - idBias }

// IsDerived reports whether the trace does not record the size of d.
func (d Datatype) IsDerived() bool { return d.ID() == derivedID }

// Size returns the bytes of one element.
func (d Datatype) Size() int64 { return int64(d >> idBits) }
