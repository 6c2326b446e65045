package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// scopeColumns say where in the program a row is.
type scopeColumns struct {
	Function string `parquet:"function,optional"`
	Region   string `parquet:"region,optional"`
	SiteFile string `parquet:"site_file,optional"`
	SiteLine int64  `parquet:"site_line,optional"`
}

func newScopeColumns(site tracing.Site, region string) scopeColumns {
	return scopeColumns{validText(site.Function), validText(region), validText(site.File), int64(site.Line)}
}

// A profileRow is a row of profile.parquet.
type profileRow struct {
	Job string `parquet:"job,optional"`
	scopeColumns
	Action   string  `parquet:"action,optional"`
	Count    int64   `parquet:"count"`
	Seconds  float64 `parquet:"seconds"`
	Measured float64 `parquet:"measured,optional"`
	analysis.Times
	Critical float64 `parquet:"critical"`
	Library  string  `parquet:"library,optional"`
	Path     string  `parquet:"path,optional"`
	Place    string  `parquet:"place,optional"`
	Sampled  bool    `parquet:"sampled"`
}

func profileRows(profile []analysis.ProfileRow) iter.Seq[profileRow] {
	return func(yield func(profileRow) bool) {
		for _, r := range profile {
			if !yield(profileRow{validText(r.Job), newScopeColumns(r.Site(), r.Region), r.Action, r.Count, r.Seconds, r.Measured, r.Times, r.Critical,
				validText(r.Library), validText(r.Path), validText(r.Place), r.Sampled}) {
				return
			}
		}
	}
}

// A functionRow is a row of functions.parquet.
type functionRow struct {
	Job      string `parquet:"job,optional"`
	Function string `parquet:"function,optional"`
	SiteFile string `parquet:"site_file,optional"`
	SiteLine int64  `parquet:"site_line,optional"`
	Library  string `parquet:"library,optional"`
	// The columns that do not say own are with the callees.
	Calls       int64   `parquet:"calls"`
	OwnSeconds  float64 `parquet:"own_seconds"`
	OwnCritical float64 `parquet:"own_critical"`
	Seconds     float64 `parquet:"seconds"`
	analysis.Times
	Critical float64 `parquet:"critical"`
}

func functionRows(functions []analysis.FunctionTally) iter.Seq[functionRow] {
	return func(yield func(functionRow) bool) {
		for _, f := range functions {
			if !yield(functionRow{validText(f.Job), validText(f.Function), validText(f.File), int64(f.Line), validText(f.Library),
				f.Total.Count, f.Own.Seconds, f.Own.Critical, f.Total.Seconds, f.Total.Times, f.Total.Critical}) {
				return
			}
		}
	}
}

// A Folder is what the tables of an explained run say of it.
type Folder struct {
	analysis.Profile
	tracing.Caveats
	// Restriction says in words which part of the run the profile covers, and is empty for all of it.
	Restriction string
}

// Read reads the profile in a folder that [Writer.WriteReport] has written.
func Read(dir string) (*Folder, error) {
	var folder Folder
	rows, file, err := readTable[profileRow](dir, profileTable)
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		folder.Rows = append(folder.Rows, analysis.ProfileRow{Job: r.Job, Function: r.Function, File: r.SiteFile, Line: int(r.SiteLine),
			Region: r.Region, Action: r.Action, Library: r.Library, Path: r.Path, Place: r.Place, Sampled: r.Sampled,
			Tally: analysis.Tally{Count: r.Count, Seconds: r.Seconds, Measured: r.Measured, Times: r.Times, Critical: r.Critical}})
	}
	partial, _ := file.Lookup("retrace.partial")
	warnings, _ := file.Lookup("retrace.warnings")
	folder.Restriction, _ = file.Lookup(restrictionKey)
	folder.Platform, _ = file.Lookup("retrace.platform")
	folder.Partial = partial == "true"
	if err := json.Unmarshal([]byte(warnings), &folder.Warnings); err != nil {
		return nil, fmt.Errorf("%s: its list of warnings is damaged; write the folder again", filepath.Join(dir, string(profileTable)))
	}
	ranks, _, err := readTable[rankRow](dir, ranksTable)
	for _, r := range ranks {
		if r.End == nil {
			continue
		}
		rank := analysis.RankDuration{Job: r.Job, Rank: r.Rank, Seconds: *r.End - r.Start, Measured: r.Measured}
		if r.Waited != nil && r.WaitedInCalls != nil {
			rank.CoreWait = &tracing.CoreWait{Between: *r.Waited, InCalls: *r.WaitedInCalls}
		}
		folder.Ranks = append(folder.Ranks, rank)
	}
	return &folder, err
}

const restrictionKey = "retrace.restriction"

// readTable returns the rows of a table, and the closed file for its metadata.
func readTable[Row any](dir string, name tableName) ([]Row, *parquetgo.File, error) {
	const remedy = "write the folder with retrace replay --explain --parquet"
	path := filepath.Join(dir, string(name))
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s has no %s\n  %s", dir, name, remedy)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w\n  %s", err, remedy)
	}
	if !isOurs(path) {
		return nil, nil, fmt.Errorf("%s is damaged, or no table of retrace's\n  %s", path, remedy)
	}
	file, err := parquetgo.OpenFile(bytes.NewReader(content), int64(len(content)))
	var rows []Row
	if err == nil {
		rows, err = parquetgo.Read[Row](file, file.Size())
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w\n  %s", path, err, remedy)
	}
	return rows, file, nil
}
