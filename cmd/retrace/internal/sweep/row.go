package sweep

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/retrace-mpi/retrace/internal/parquetfile"
)

// A Row is a point and its result.
type Row struct {
	basis
	Platform  source  `json:"platform"`
	Hostfile  source  `json:"hostfile"`
	Bandwidth float64 `json:"bandwidth"`
	Latency   float64 `json:"latency"`
	Speed     float64 `json:"speed"`
	// Config is the settings, one to a line.
	Config string `json:"config"`
	Result
}

// A Result is what a replay gave.
type Result struct {
	SimulatedTime float64 `json:"simulated_time"`
	Ranks         int32   `json:"ranks"`
	Messages      int64   `json:"messages"`
	Bytes         int64   `json:"bytes"`
}

// id names a point by all that decides its result, and by no path.
func (r *Row) id() Digest {
	return digestOf(r.Trace.Digest, r.Reading, r.Version, r.Platform.Digest, r.Hostfile.Digest,
		r.Bandwidth, r.Latency, r.Speed, r.Config)
}

// rowKey is the metadata that repeats the row, so that reading it back takes no decoder of pages.
const rowKey = "retrace.point"

// write writes a Parquet file of one row.
func (r *Row) write(w io.Writer) error {
	table := parquetfile.New(w)
	text := func(name, value string) { parquetfile.NewText(table, name).AddString(value) }
	text("platform", r.Platform.Name)
	text("hostfile", r.Hostfile.Name)
	text("config", strings.ReplaceAll(r.Config, "\n", " "))
	parquetfile.NewColumn[float64](table, "bandwidth").Add(r.Bandwidth)
	parquetfile.NewColumn[float64](table, "latency").Add(r.Latency)
	parquetfile.NewColumn[float64](table, "speed").Add(r.Speed)
	parquetfile.NewColumn[float64](table, "simulated_time").Add(r.SimulatedTime)
	parquetfile.NewColumn[int32](table, "ranks").Add(r.Ranks)
	parquetfile.NewColumn[int64](table, "messages").Add(r.Messages)
	parquetfile.NewColumn[int64](table, "bytes").Add(r.Bytes)
	text("trace", r.Trace.Name)
	text("point", string(r.id()))
	table.EndRow()

	metadata := map[string]string{"retrace.trace": r.Trace.Name, "retrace.reading": r.Reading, "retrace.version": r.Version}
	// pandas takes a dataset's attrs from one file, so they hold only what is true of all.
	attrs, attrsErr := json.Marshal(metadata)
	whole, wholeErr := json.Marshal(r)
	if err := cmp.Or(attrsErr, wholeErr); err != nil {
		return err
	}
	metadata["PANDAS_ATTRS"], metadata[rowKey] = string(attrs), string(whole)
	metadata["retrace.platform"] = cmp.Or(r.Platform.Name, "built-in cluster")
	metadata["retrace.options"] = r.Config
	return table.Close("retrace version "+r.Version, metadata)
}

var errDamaged = errors.New("it is not a whole point")

// readRow reads a file that [Row.write] wrote.
func readRow(path string) (row Row, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return row, err
	}
	// A Parquet file ends with its footer, the footer's length, and a mark.
	end := len(content) - 8
	if end < 0 || string(content[end+4:]) != "PAR1" || int64(binary.LittleEndian.Uint32(content[end:])) > int64(end) {
		return row, errDamaged
	}
	var footer format.FileMetaData
	start := end - int(binary.LittleEndian.Uint32(content[end:]))
	if thrift.Unmarshal(new(thrift.CompactProtocol), content[start:end], &footer) != nil {
		return row, errDamaged
	}
	for _, entry := range footer.KeyValueMetadata {
		if entry.Key == rowKey && json.Unmarshal([]byte(entry.Value), &row) == nil {
			return row, nil
		}
	}
	return row, errDamaged
}
