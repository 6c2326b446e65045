package sweep

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/retrace-mpi/retrace/replay"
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
	Config       string         `json:"config"`
	KeepGrouping bool           `json:"keep_grouping"`
	RanksPerNode int            `json:"ranks_per_node"`
	MapBy        replay.Mapping `json:"map_by"`
	// MPI is the library that served, whether it was named or not.
	MPI replay.Library `json:"mpi"`
	// Algorithms is those that were forced, as [SpellAlgorithms] gives them.
	Algorithms string `json:"algorithms"`
	// Scale is the scaled regions, one to a line.
	Scale string `json:"scale"`
	// PState is the number of the power state, or empty for the platform's own.
	PState string `json:"pstate"`
	// FileBandwidth and FileLatency are in bytes/s and seconds. They are 0 unless the grid varies the file system.
	FileBandwidth float64 `json:"file_bandwidth"`
	FileLatency   float64 `json:"file_latency"`
	Result
}

// A Result is what a replay gave.
type Result struct {
	SimulatedTime float64 `json:"simulated_time"`
	Ranks         int32   `json:"ranks"`
	Messages      int64   `json:"messages"`
	Bytes         int64   `json:"bytes"`
	// AdaptedTime is 0 unless a task farm would gain by adapting.
	AdaptedTime float64 `json:"adapted_time"`
	// Joules is 0 if no host has a wattage.
	Joules  float64 `json:"joules"`
	Partial bool    `json:"partial"`
	// Warnings is the findings about the trace and the platform, as a JSON list.
	Warnings string `json:"warnings"`
	// Notes are those on the placement, one to a line.
	Notes string `json:"notes"`
}

// id names a point by all that decides its result, and by no path.
func (r *Row) id() Digest {
	return digestOf(r.Trace.Digest, r.Reading, r.Version, r.Platform.Digest, r.Hostfile.Digest, r.KeepGrouping, r.RanksPerNode, r.MapBy,
		r.Bandwidth, r.Latency, r.Speed, r.Config, r.MPI, r.Algorithms, r.Scale, r.PState, r.FileBandwidth, r.FileLatency)
}

// columns is a row as readers of the dataset see it. An optional value that is empty or 0 is null.
type columns struct {
	Platform      string   `parquet:"platform,optional"`
	Hostfile      string   `parquet:"hostfile,optional"`
	Config        string   `parquet:"config,optional"`
	Bandwidth     float64  `parquet:"bandwidth"`
	Latency       float64  `parquet:"latency"`
	Speed         float64  `parquet:"speed"`
	SimulatedTime float64  `parquet:"simulated_time"`
	Ranks         int32    `parquet:"ranks"`
	Messages      int64    `parquet:"messages"`
	Bytes         int64    `parquet:"bytes"`
	Trace         string   `parquet:"trace,optional"`
	Point         Digest   `parquet:"point,optional"`
	KeepGrouping  bool     `parquet:"keep_grouping"`
	MPI           string   `parquet:"mpi,optional"`
	Algorithm     string   `parquet:"algorithm,optional"`
	Scale         string   `parquet:"scale,optional"`
	PState        *int64   `parquet:"pstate"`
	Joules        float64  `parquet:"joules,optional"`
	Partial       bool     `parquet:"partial"`
	Warnings      string   `parquet:"warnings,optional"`
	RanksPerNode  int64    `parquet:"ranks_per_node,optional"`
	MapBy         string   `parquet:"map_by,optional"`
	Notes         string   `parquet:"notes,optional"`
	AdaptedTime   float64  `parquet:"adapted_time,optional"`
	FileBandwidth float64  `parquet:"file_bandwidth,optional"`
	FileLatency   *float64 `parquet:"file_latency"`
}

func (r *Row) columns() columns {
	return columns{
		Platform: r.Platform.Name, Hostfile: r.Hostfile.Name, Config: strings.ReplaceAll(r.Config, "\n", " "),
		Bandwidth: r.Bandwidth, Latency: r.Latency, Speed: r.Speed,
		SimulatedTime: r.SimulatedTime, Ranks: r.Ranks, Messages: r.Messages, Bytes: r.Bytes,
		Trace: r.Trace.Name, Point: r.id(), KeepGrouping: r.KeepGrouping, MPI: string(r.MPI), Algorithm: r.Algorithms,
		Scale: strings.ReplaceAll(r.Scale, "\n", " "), PState: r.pstate(), Joules: r.Joules,
		Partial: r.Partial, Warnings: r.Warnings,
		RanksPerNode: int64(r.RanksPerNode), MapBy: string(r.MapBy), Notes: r.Notes, AdaptedTime: r.AdaptedTime,
		FileBandwidth: r.FileBandwidth, FileLatency: r.fileLatency(),
	}
}

// fileLatency is nil unless the grid varies the file system.
func (r *Row) fileLatency() *float64 { return orNull(r.FileLatency, r.FileBandwidth > 0) }

// pstate is nil for the platform's own.
func (r *Row) pstate() *int64 {
	state, err := strconv.ParseInt(r.PState, 10, 64)
	return orNull(state, err == nil)
}

// rowKey is the metadata that holds the whole row, with the digests of its inputs.
const rowKey = "retrace.point"

// write writes a Parquet file of one row.
func (r *Row) write(w io.Writer) error {
	metadata := map[string]string{
		"retrace.trace": r.Trace.Name, "retrace.reading": r.Reading, "retrace.version": r.Version,
		"retrace.partial": strconv.FormatBool(r.Partial),
	}
	// pandas takes a dataset's attrs from one file, so they hold only what is true of all.
	attrs, attrsErr := json.Marshal(metadata)
	whole, wholeErr := json.Marshal(r)
	if err := cmp.Or(attrsErr, wholeErr); err != nil {
		return err
	}
	metadata["PANDAS_ATTRS"] = string(attrs)
	metadata[rowKey] = string(whole)
	metadata["retrace.platform"] = cmp.Or(r.Platform.Name, "built-in cluster")
	metadata["retrace.mpi"] = string(r.MPI)
	metadata["retrace.options"] = r.Config

	// Plain pages of version 1 are what every reader knows.
	options := []parquet.WriterOption{
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain), parquet.CreatedBy("retrace", r.Version, "parquet-go"),
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		options = append(options, parquet.KeyValueMetadata(key, metadata[key]))
	}
	return parquet.Write(w, []columns{r.columns()}, options...)
}

var errDamaged = errors.New("it is not a whole point")

// readRow reads a file that [Row.write] wrote, in this version or an earlier one.
func readRow(path string) (row Row, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return row, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return row, errDamaged
	}
	if whole, _ := file.Lookup(rowKey); json.Unmarshal([]byte(whole), &row) != nil {
		return row, errDamaged
	}
	return row, nil
}
