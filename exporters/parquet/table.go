package parquet

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"

	"github.com/retrace-mpi/retrace/internal/pipeline"
	"github.com/retrace-mpi/retrace/internal/version"
	"github.com/retrace-mpi/retrace/tracing"
)

const (
	creator = "retrace"
	// groupRows bounds memory: a row group is held, compressed, until it is complete.
	groupRows = 1 << 17
	batchRows = 1 << 10
)

// A table is a file that is being written. The fields of Row are its columns.
// Null is a nil pointer, or an empty string.
type table[Row any] struct {
	file   *os.File
	writer *parquetgo.GenericWriter[Row]
}

// create starts a table, with a record of what made it.
func create[Row any](w *Writer, name tableName) (*table[Row], error) {
	metadata := describe(w.roster.Run)
	if w.restriction != "" && name != ranksTable {
		metadata[restrictionKey] = w.restriction
	}
	return createFile[Row](filepath.Join(w.dir, string(name)), metadata)
}

func createFile[Row any](path string, metadata map[string]string) (*table[Row], error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	// Pages of version 1, plain or with a dictionary, are what every reader knows.
	writer := parquetgo.NewGenericWriter[Row](file,
		parquetgo.DataPageVersion(1),
		parquetgo.DefaultEncodingFor(parquetgo.ByteArray, &parquetgo.RLEDictionary),
		parquetgo.Compression(new(quickSnappy)),
		parquetgo.MaxRowsPerRowGroup(groupRows),
		parquetgo.CreatedBy(creator, version.String(), "parquet-go"))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		writer.SetKeyValueMetadata(key, validText(metadata[key]))
	}
	writer.SetKeyValueMetadata("PANDAS_ATTRS", jsonText(metadata))
	writer.SetKeyValueMetadata("pandas", pandasTypes(writer.Schema()))
	return &table[Row]{file, writer}, nil
}

// quickSnappy takes less than half the time of the library's Snappy, for pages that are a fifth larger.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }

// pipeTo returns a pipe whose records become rows on another core. A record
// gives no row if fill returns false. The row may point into the record.
func pipeTo[Record, Row any](t *table[Row], fill func(*Row, *Record) bool) *pipeline.Pipe[Record] {
	var rows []Row
	return pipeline.New(func(batch []Record) error {
		rows = slices.Grow(rows[:0], len(batch))[:len(batch)]
		filled := 0
		for i := range batch {
			if fill(&rows[filled], &batch[i]) {
				filled++
			}
		}
		_, err := t.writer.Write(rows[:filled])
		return err
	})
}

func (t *table[Row]) add(rows iter.Seq[Row]) error {
	batch := make([]Row, 0, batchRows)
	for row := range rows {
		batch = append(batch, row)
		if len(batch) < batchRows {
			continue
		}
		if _, err := t.writer.Write(batch); err != nil {
			return err
		}
		batch = batch[:0]
	}
	_, err := t.writer.Write(batch)
	return err
}

func (t *table[Row]) Close() error { return cmp.Or(t.writer.Close(), t.file.Close()) }

// writeTable writes a whole table.
func writeTable[Row any](w *Writer, name tableName, rows iter.Seq[Row]) error {
	t, err := create[Row](w, name)
	if err != nil {
		return err
	}
	return cmp.Or(t.add(rows), t.Close())
}

// describe returns the metadata of every table of a run.
func describe(run *tracing.Run) map[string]string {
	var traces, libraries []string
	for _, job := range run.Jobs {
		traces = append(traces, job.Trace.Path())
		libraries = append(libraries, job.MPI)
	}
	caveats := run.Caveats()
	return map[string]string{
		"retrace.trace":    strings.Join(traces, "\n"),
		"retrace.platform": run.Platform,
		"retrace.options":  strings.Join(run.Options, "\n"),
		"retrace.mpi":      strings.Join(libraries, "\n"),
		"retrace.version":  version.String(),
		"retrace.partial":  strconv.FormatBool(caveats.Partial),
		"retrace.warnings": jsonText(caveats.Warnings),
	}
}

// pandasTypes returns the metadata by which pandas keeps integers with nulls as integers, and not as floats.
func pandasTypes(schema *parquetgo.Schema) string {
	type column struct {
		Name       string    `json:"name"`
		FieldName  string    `json:"field_name"`
		PandasType string    `json:"pandas_type"`
		NumpyType  string    `json:"numpy_type"`
		Metadata   *struct{} `json:"metadata"`
	}
	frame := struct {
		Index   []string `json:"index_columns"`
		Columns []column `json:"columns"`
	}{[]string{}, []column{}}
	nullable := map[parquetgo.Kind]string{parquetgo.Int32: "Int32", parquetgo.Int64: "Int64"}
	for _, field := range schema.Fields() {
		if name, ok := nullable[field.Type().Kind()]; ok && field.Optional() {
			frame.Columns = append(frame.Columns, column{field.Name(), field.Name(), strings.ToLower(name), name, nil})
		}
	}
	return jsonText(frame)
}

func jsonText[T any](value T) string {
	text, _ := json.Marshal(value) // strings and integers always have a form
	return string(text)
}

// validText mends a name that is not UTF-8, for which readers would reject the whole table.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// natural makes a negative number null.
func natural[T ~int32 | ~int64](n *T) *T { return onlyIf(*n >= 0, n) }

func onlyIf[T any](present bool, value *T) *T {
	if !present {
		return nil
	}
	return value
}

// kindName makes the zero kind null.
func kindName(kind tracing.Kind) string {
	if kind == 0 {
		return ""
	}
	return kind.String()
}
