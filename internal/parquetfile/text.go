package parquetfile

import (
	"strings"

	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// A Key stands for a string in one [Text], so that rows need no hashing.
type Key int32

// Null is the key of no string.
const Null Key = 0

// A Text is a column of strings that repeat, or nulls. It remembers every different string.
type Text struct {
	dictionary
	indices Nullable[int32]
}

// A dictionary numbers the strings that the current row group uses.
type dictionary struct {
	keys map[string]Key
	// strings and places are indexed by key. A place is an index into used, or -1.
	strings []string
	places  []int32
	used    []Key
}

// NewText declares the next column of a table.
func NewText(t *Table, name string) *Text {
	c := &Text{dictionary: dictionary{keys: map[string]Key{}, strings: []string{Null: ""}, places: []int32{Null: 0}}}
	indices := encoding[int32]{format.ByteArray, format.RLEDictionary, new(rle.DictionaryEncoding).EncodeInt32}
	c.indices.declare(t, name, indices).dictionary = &c.dictionary
	return c
}

// Key returns the key of a string.
func (c *Text) Key(text string) Key {
	text = validText(text)
	key, ok := c.keys[text]
	if !ok {
		key = Key(len(c.strings))
		c.keys[text], c.strings, c.places = key, append(c.strings, text), append(c.places, -1)
	}
	return key
}

// Add adds the value of the current row.
func (c *Text) Add(key Key) {
	place := c.places[key]
	if place < 0 {
		place = int32(len(c.used))
		c.places[key], c.used = place, append(c.used, key)
	}
	c.indices.Add(place, key != Null)
}

// AddString adds a string, or a null for the empty one. It is slower than Add.
func (c *Text) AddString(text string) {
	if text == "" {
		c.Add(Null)
		return
	}
	c.Add(c.Key(text))
}

// drain appends the strings in use as the body of a page, and starts the next row group.
func (d *dictionary) drain(b []byte) (body []byte, count int) {
	for _, key := range d.used {
		b = plain.AppendByteArrayString(b, d.strings[key])
		d.places[key] = -1
	}
	count, d.used = len(d.used), d.used[:0]
	return b, count
}

// validText mends a file name that is not UTF-8, for which readers would reject the whole table.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
