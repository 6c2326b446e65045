package parquetfile

import (
	"unsafe"

	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

type number interface{ int32 | int64 | float64 }

// A Column holds numbers, and no null.
type Column[T number] struct {
	count  int
	values *[pageRows]T
}

// Add adds the value of the current row.
func (c *Column[T]) Add(value T) {
	c.values[c.count&(pageRows-1)] = value
	c.count++
}

// A Nullable is a column of numbers that may lack some.
type Nullable[T number] struct {
	rows    int
	present *[pageRows]uint8
	column  Column[T]
}

// Add adds the value of the current row if it is present, and otherwise a null.
func (c *Nullable[T]) Add(value T, present bool) {
	// Nulls come in no pattern, so a branch would be mispredicted: the value is always stored, and may be overwritten.
	var one uint8
	if present {
		one = 1
	}
	c.present[c.rows&(pageRows-1)] = one
	c.rows++
	c.column.values[c.column.count&(pageRows-1)] = value
	c.column.count += int(one)
}

// AddNatural adds a value, or a null for a negative one.
func (c *Nullable[T]) AddNatural(value T) { c.Add(value, value >= 0) }

// NewColumn declares the next column of a table.
func NewColumn[T number](t *Table, name string) *Column[T] {
	c := new(Column[T])
	c.declare(t, name, encodingOf[T]())
	return c
}

// NewNullable declares the next column of a table.
func NewNullable[T number](t *Table, name string) *Nullable[T] {
	c := new(Nullable[T])
	c.declare(t, name, encodingOf[T]())
	return c
}

// An encoding is how a column stores values of type T.
type encoding[T number] struct {
	physical format.Type
	name     format.Encoding
	encode   func(dst []byte, values []T) ([]byte, error)
}

// encodingOf chooses what is cheap to write and still small: differences for
// integers, and for floats their bytes regrouped, since dates share the high ones.
func encodingOf[T number]() encoding[T] {
	var chosen any
	switch any(T(0)).(type) {
	case int32:
		chosen = encoding[int32]{format.Int32, format.DeltaBinaryPacked, new(delta.BinaryPackedEncoding).EncodeInt32}
	case int64:
		chosen = encoding[int64]{format.Int64, format.DeltaBinaryPacked, new(delta.BinaryPackedEncoding).EncodeInt64}
	default:
		chosen = encoding[float64]{format.Double, format.ByteStreamSplit, new(bytestreamsplit.Encoding).EncodeDouble}
	}
	return chosen.(encoding[T])
}

func (c *Column[T]) declare(t *Table, name string, e encoding[T]) *chunk {
	c.values = newPage[T](t)
	declared := &chunk{name: name, physical: e.physical, encoding: e.name}
	declared.encode = func(dst []byte) ([]byte, int, error) {
		values := c.values[:c.count]
		c.count = 0
		dst, err := e.encode(dst, values)
		return dst, len(values), err
	}
	t.columns = append(t.columns, declared)
	return declared
}

// declare leaves rows to wrap around, since every page but the last is full.
func (c *Nullable[T]) declare(t *Table, name string, e encoding[T]) *chunk {
	declared := c.column.declare(t, name, e)
	c.present = newPage[uint8](t)
	declared.present = c.present
	return declared
}

// newPage starts each column's page at another offset. Large allocations are
// aligned alike, so the values of one row would all evict each other from one set of the cache.
func newPage[T any](t *Table) *[pageRows]T {
	const cacheLine = 64
	skip := len(t.columns) * 3 * cacheLine / int(unsafe.Sizeof(*new(T)))
	return (*[pageRows]T)(make([]T, skip+pageRows)[skip:])
}
