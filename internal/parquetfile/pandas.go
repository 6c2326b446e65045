package parquetfile

import (
	"encoding/json"

	"github.com/parquet-go/parquet-go/format"
)

// pandasMetadata returns the entries by which pandas knows a file's own
// metadata, and keeps integers with nulls as integers rather than floats.
func pandasMetadata(columns []*chunk, attrs map[string]string) map[string]string {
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
	}{Index: []string{}}
	for _, c := range columns {
		if c.present == nil {
			continue
		}
		switch c.physical {
		case format.Int32:
			frame.Columns = append(frame.Columns, column{c.name, c.name, "int32", "Int32", nil})
		case format.Int64:
			frame.Columns = append(frame.Columns, column{c.name, c.name, "int64", "Int64", nil})
		}
	}
	entries := map[string]string{}
	add := func(key string, value any) {
		encoded, _ := json.Marshal(value) // strings always encode
		entries[key] = string(encoded)
	}
	if len(frame.Columns) > 0 {
		add("pandas", frame)
	}
	if len(attrs) > 0 {
		add("PANDAS_ATTRS", attrs)
	}
	return entries
}
