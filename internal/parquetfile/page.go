package parquetfile

import (
	"bytes"
	"encoding/binary"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// A chunk is a column, whatever its type, within the current row group.
type chunk struct {
	name     string
	physical format.Type
	encoding format.Encoding
	// present says which rows of the page are not null. It is nil in a required column.
	present *[pageRows]uint8
	// encode empties the page into dst, and says how many values it held.
	encode     func(dst []byte) (encoded []byte, values int, err error)
	dictionary *dictionary // of a column of text

	pages               []byte
	nulls, uncompressed int64
}

func (c *chunk) schema() format.SchemaElement {
	element := format.SchemaElement{Name: c.name, Type: thrift.New(c.physical), RepetitionType: thrift.New(format.Required)}
	if c.present != nil {
		element.RepetitionType = thrift.New(format.Optional)
	}
	if c.dictionary != nil {
		element.ConvertedType = thrift.New(deprecated.UTF8)
		element.LogicalType.Value = new(format.StringType)
	}
	return element
}

// A pageWriter holds the buffers that all columns of a table share.
type pageWriter struct {
	values, levels, body, compressed []byte

	header  format.PageHeader
	framed  bytes.Buffer
	encoder *thrift.Encoder
}

// dataPage adds the column's current page to its chunk.
func (w *pageWriter) dataPage(c *chunk, rows int) (err error) {
	var count int
	if w.values, count, err = c.encode(w.values); err != nil {
		return err
	}
	body := w.values
	if c.present != nil {
		if w.levels, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(w.levels, c.present[:rows]); err != nil {
			return err
		}
		w.body = binary.LittleEndian.AppendUint32(w.body[:0], uint32(len(w.levels)))
		w.body = append(append(w.body, w.levels...), w.values...)
		body = w.body
	}
	nulls := int64(rows - count)
	c.nulls += nulls
	w.header = format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(rows), Encoding: c.encoding, Statistics: format.Statistics{NullCount: nulls},
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})}
	page, err := w.frame(c, body)
	c.pages = append(c.pages, page...)
	return err
}

// dictionaryPage empties the column's dictionary into a page, which is valid until the next call on w.
func (w *pageWriter) dictionaryPage(c *chunk) ([]byte, error) {
	var count int
	w.body, count = c.dictionary.drain(w.body[:0])
	w.header = format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{
		NumValues: int32(count), Encoding: format.Plain,
	})}
	return w.frame(c, w.body)
}

// frame compresses body and puts the header in front.
func (w *pageWriter) frame(c *chunk, body []byte) ([]byte, error) {
	if w.encoder == nil {
		w.encoder = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&w.framed))
	}
	w.compressed = s2.EncodeSnappy(w.compressed[:cap(w.compressed)], body)
	w.header.UncompressedPageSize, w.header.CompressedPageSize = int32(len(body)), int32(len(w.compressed))
	w.framed.Reset()
	err := w.encoder.Encode(&w.header)
	c.uncompressed += int64(w.framed.Len() + len(body))
	w.framed.Write(w.compressed)
	return w.framed.Bytes(), err
}
