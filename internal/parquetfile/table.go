// Package parquetfile writes flat tables as Parquet files, from typed columns.
//
// The encodings and the metadata are parquet-go's. Its own writers box every
// value and hash every string, which takes several times longer than a replay,
// so this package hands whole pages to the encoders and lays them out itself.
// The tests read every value back with parquet-go's reader and with pandas.
package parquetfile

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// pageRows keeps a page of every column in cache. It is a power of two.
	pageRows = 1 << 13
	// groupRows bounds memory: a row group is held, compressed, until it is complete.
	groupRows = 16 * pageRows

	magic = "PAR1"
)

// A Table is one file. Declare its columns; then, for each row, add one value
// to each column and call [Table.EndRow]; then call [Table.Close].
type Table struct {
	out     io.Writer
	offset  int64
	err     error
	columns []*chunk
	pages   pageWriter

	rows   int // in the current row group
	footer format.FileMetaData
}

// New returns a table that is written to out.
func New(out io.Writer) *Table {
	t := &Table{out: out}
	t.write([]byte(magic))
	return t
}

// EndRow completes a row.
func (t *Table) EndRow() {
	if t.rows++; t.rows%pageRows == 0 {
		t.endPages(pageRows)
	}
}

// Err returns the first error so far. Rows after it are dropped.
func (t *Table) Err() error { return t.err }

// Close writes the last rows and the footer. metadata is also what pandas gives as the attrs of the frame.
func (t *Table) Close(createdBy string, metadata map[string]string) error {
	if rest := t.rows % pageRows; rest > 0 {
		t.endPages(rest)
	}
	if t.rows > 0 {
		t.endGroup()
	}
	f := &t.footer
	f.Version, f.CreatedBy = 2, createdBy
	f.Schema = append(f.Schema, format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(t.columns)))})
	for _, c := range t.columns {
		f.Schema = append(f.Schema, c.schema())
	}
	all := pandasMetadata(t.columns, metadata)
	maps.Copy(all, metadata)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		f.KeyValueMetadata = append(f.KeyValueMetadata, format.KeyValue{Key: key, Value: validText(all[key])})
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), f)
	t.fail(err)
	t.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return t.err
}

func (t *Table) endPages(rows int) {
	for _, c := range t.columns {
		t.fail(t.pages.dataPage(c, rows))
	}
	if t.rows == groupRows {
		t.endGroup()
	}
}

func (t *Table) endGroup() {
	group := format.RowGroup{NumRows: int64(t.rows), FileOffset: t.offset, Ordinal: int16(len(t.footer.RowGroups))}
	for _, c := range t.columns {
		meta := t.writeChunk(c)
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
	}
	t.footer.RowGroups = append(t.footer.RowGroups, group)
	t.footer.NumRows += group.NumRows
	t.rows = 0
}

func (t *Table) writeChunk(c *chunk) format.ColumnMetaData {
	meta := format.ColumnMetaData{
		Type: c.physical, PathInSchema: []string{c.name}, Codec: format.Snappy, NumValues: int64(t.rows),
		Encoding: []format.Encoding{format.RLE, c.encoding}, Statistics: format.Statistics{NullCount: c.nulls},
	}
	start := t.offset
	if c.dictionary != nil {
		meta.DictionaryPageOffset, meta.Encoding = start, append(meta.Encoding, format.Plain)
		page, err := t.pages.dictionaryPage(c)
		t.fail(err)
		t.write(page)
	}
	meta.DataPageOffset = t.offset
	t.write(c.pages)
	meta.TotalCompressedSize, meta.TotalUncompressedSize = t.offset-start, c.uncompressed
	c.pages, c.nulls, c.uncompressed = c.pages[:0], 0, 0
	return meta
}

func (t *Table) write(b []byte) {
	t.offset += int64(len(b))
	if t.err == nil {
		_, t.err = t.out.Write(b)
	}
}

func (t *Table) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}
