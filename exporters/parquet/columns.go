package parquet

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	parquetgo "github.com/parquet-go/parquet-go"
	"golang.org/x/sync/errgroup"
)

// A column takes one field of many rows to the library at once. Given whole rows, that would take
// a nullable field a value at a time, and all columns on one core.
type column struct {
	writer *parquetgo.ColumnWriter
	// offset is that of the field in a row. kind is that of the field, or of what it points to if isPointer.
	offset                uintptr
	kind                  reflect.Kind
	isPointer, isOptional bool
	values                []parquetgo.Value // scratch
}

// columnsOf returns the columns of a writer whose rows have no lists and no groups.
func columnsOf[Row any](writer *parquetgo.GenericWriter[Row]) (columns []column) {
	row := reflect.TypeFor[Row]()
	for _, field := range reflect.VisibleFields(row) {
		name, _, _ := strings.Cut(field.Tag.Get("parquet"), ",")
		leaf, found := writer.Schema().Lookup(name)
		if !found {
			continue // it is embedded, and its fields follow
		}
		c := column{writer: writer.ColumnWriters()[leaf.ColumnIndex], kind: field.Type.Kind(), isOptional: leaf.Node.Optional()}
		if c.isPointer = c.kind == reflect.Pointer; c.isPointer {
			c.kind = field.Type.Elem().Kind()
		}
		for depth := range field.Index {
			c.offset += row.FieldByIndex(field.Index[:depth+1]).Offset
		}
		columns = append(columns, c)
	}
	return columns
}

// mostCores bounds those that share the columns of a table. More would get too little of a batch each.
const mostCores = 4

// writeColumns adds at least one row.
func writeColumns[Row any](columns []column, rows []Row) error {
	var group errgroup.Group
	cores := min(runtime.GOMAXPROCS(0), mostCores)
	for core := range cores {
		group.Go(func() error {
			for i := core; i < len(columns); i += cores {
				if err := columns[i].write(rowArray{unsafe.Pointer(&rows[0]), unsafe.Sizeof(rows[0]), len(rows)}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// rowArray is a slice of rows of any type.
type rowArray struct {
	first  unsafe.Pointer
	size   uintptr
	length int
}

func (c *column) write(rows rowArray) error {
	c.values = slices.Grow(c.values[:0], rows.length)[:rows.length]
	switch c.kind {
	case reflect.Bool:
		gather(c, rows, parquetgo.BooleanValue)
	case reflect.Int32:
		gather(c, rows, parquetgo.Int32Value)
	case reflect.Int64:
		gather(c, rows, parquetgo.Int64Value)
	case reflect.Int:
		gather(c, rows, func(n int) parquetgo.Value { return parquetgo.Int64Value(int64(n)) })
	case reflect.Float64:
		gather(c, rows, parquetgo.DoubleValue)
	case reflect.String:
		gather(c, rows, func(s string) parquetgo.Value {
			return parquetgo.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
		})
	default:
		return fmt.Errorf("a column cannot be of kind %v", c.kind)
	}
	_, err := c.writer.WriteRowValues(c.values)
	return err
}

// gather sets the values of a column whose field is a T, or points to one.
func gather[T comparable](c *column, rows rowArray, valueOf func(T) parquetgo.Value) {
	var zero, previous T
	// Neighbours are mostly equal, and then share the work of making their value.
	value := c.present(valueOf(previous))
	for i := range c.values {
		field := unsafe.Add(rows.first, uintptr(i)*rows.size+c.offset)
		if c.isPointer {
			field = *(*unsafe.Pointer)(field)
		}
		if field == nil || c.isOptional && !c.isPointer && *(*T)(field) == zero {
			c.values[i] = parquetgo.NullValue()
			continue
		}
		if current := *(*T)(field); current != previous {
			previous = current
			value = c.present(valueOf(current))
		}
		c.values[i] = value
	}
}

// present marks a value as not null.
func (c *column) present(value parquetgo.Value) parquetgo.Value {
	if c.isOptional {
		return value.Level(0, 1, 0)
	}
	return value
}
