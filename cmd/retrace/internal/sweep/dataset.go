package sweep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/output"
	"github.com/retrace-mpi/retrace/internal/human"
)

// What a dataset holds beside its points. Readers of datasets skip names that start with "_" or ".".
const (
	// inputsFile has the inputs of the latest sweep.
	inputsFile = "_inputs.json"
	// asideFolder keeps the points of other inputs.
	asideFolder = "_outdated"
	slurmFolder = "_slurm"
	plotFile    = "_plot.svg"
)

// A Dataset is a folder with one Parquet file for each point.
type Dataset string

func (d Dataset) path(elements ...string) string {
	return filepath.Join(append([]string{string(d)}, elements...)...)
}

// Plot returns where the plot goes unless the user says otherwise.
func (d Dataset) Plot() string { return d.path(plotFile) }

func fileOf(id Digest) string { return "point-" + string(id) + ".parquet" }

// idOf returns the point that a file is named after.
func idOf(name string) (id Digest, ok bool) {
	id = Digest(strings.TrimSuffix(strings.TrimPrefix(name, "point-"), ".parquet"))
	return id, name == fileOf(id) && len(id) == 32 && strings.Trim(string(id), "0123456789abcdef") == ""
}

func skipped(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// Admits refuses a file that readers of the dataset would stumble on.
func (d Dataset) Admits(file string) error {
	dir, dirErr := filepath.Abs(string(d))
	path, pathErr := filepath.Abs(file)
	if err := errors.Join(dirErr, pathErr); err != nil {
		return err
	}
	within, inside := strings.CutPrefix(path, dir+string(filepath.Separator))
	if path == dir || inside && !slices.ContainsFunc(strings.Split(within, string(filepath.Separator)), skipped) {
		return fmt.Errorf("%s would be taken for a part of the dataset %s; put it elsewhere, or start its name with _", file, d)
	}
	return nil
}

// list returns the points that have a file, and the other names that readers would not skip.
func (d Dataset) list() (points []Digest, strangers []string, err error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("cannot keep a dataset in %s: %w", d, errors.Unwrap(err))
	}
	for _, entry := range entries {
		if id, ok := idOf(entry.Name()); ok && entry.Type().IsRegular() {
			points = append(points, id)
		} else if !skipped(entry.Name()) {
			strangers = append(strangers, entry.Name())
		}
	}
	return points, strangers, nil
}

// check refuses a folder that has another use, or a table that would be read as points.
// What a user has added to a dataset is only warned of.
func (d Dataset) check(warnf Printf) error {
	points, strangers, err := d.list()
	if err != nil {
		return err
	}
	_, err = d.owner()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	isNew := err != nil && len(points) == 0
	for _, name := range strangers {
		if isNew || strings.EqualFold(filepath.Ext(name), ".parquet") {
			return fmt.Errorf("%s is no part of a sweep, and would be read with its points; give --out a folder of its own", d.path(name))
		}
	}
	if len(strangers) > 0 {
		warnf("pandas cannot read the dataset while it holds %s; move that, or start its name with _", d.path(strangers[0]))
	}
	return nil
}

// owner returns the inputs of the latest sweep into d.
func (d Dataset) owner() (in inputs, err error) {
	content, err := os.ReadFile(d.path(inputsFile))
	if err == nil && (json.Unmarshal(content, &in) != nil || in.Trace.Digest == "") {
		err = fmt.Errorf("%s was not written by a sweep, or is damaged; remove it, or give --out another folder", d.path(inputsFile))
	}
	return in, err
}

// claim makes d the dataset of these inputs: it sets aside the points of other
// inputs, so that one name never stands for two contents.
func (d Dataset) claim(in inputs, notef Printf) error {
	// The file is missing for a moment while it is replaced, and the tasks of an earlier array may be reading it.
	if owner, err := d.owner(); err != nil || !reflect.DeepEqual(owner, in) {
		if err := writeJSON(d.path(inputsFile), in); err != nil {
			return err
		}
	}
	points, _, err := d.list()
	if err != nil {
		return err
	}
	moved := map[string]int{}
	for _, id := range points {
		row, err := readRow(d.path(fileOf(id)))
		adopted, change := in.adopt(row)
		// Only this version's points need have the names that it gives.
		if errors.Is(err, errDamaged) || err == nil && change == "" && row.id() != id {
			change, err = "a file is damaged", nil
		}
		switch {
		case err != nil:
		case change != "":
			moved[change]++
			err = d.setAside(fileOf(id))
		case adopted != row:
			err = d.put(adopted)
		}
		// Another sweep may be doing the same.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(moved) > 0 {
		_ = d.setAside(plotFile) // it shows those points, if it is there at all
	}
	for _, change := range slices.Sorted(maps.Keys(moved)) {
		notef("%s: moved %s to %s", change, human.Count(moved[change], "point"), d.path(asideFolder))
	}
	return nil
}

func (d Dataset) setAside(name string) error {
	if err := os.MkdirAll(d.path(asideFolder), 0o777); err != nil {
		return err
	}
	return os.Rename(d.path(name), d.path(asideFolder, name))
}

// get reads a point.
func (d Dataset) get(id Digest) (Row, error) {
	row, err := readRow(d.path(fileOf(id)))
	if err == nil && row.id() != id {
		err = errDamaged
	}
	return row, err
}

// recall gives a point the result that d holds for it, if any, even among those set aside.
func (d Dataset) recall(p *point) {
	id := p.row.id()
	if row, err := d.get(id); err == nil {
		p.row.Result = row.Result
		p.done, p.err = true, nil
		return
	}
	aside := Dataset(d.path(asideFolder))
	if row, err := aside.get(id); err == nil {
		p.row.Result = row.Result
		p.done = d.put(p.row) == nil
		if p.done {
			_ = os.Remove(aside.path(fileOf(id))) // a spare copy does no harm
		}
	}
}

// put adds a row, unless a later sweep has claimed d for other inputs.
func (d Dataset) put(row Row) error {
	owner, err := d.owner()
	if err != nil {
		return err
	}
	row, change := owner.adopt(row)
	if change != "" {
		return fmt.Errorf("a later sweep has taken over %s: %s", d, change)
	}
	return writeWhole(d.path(fileOf(row.id())), row.write)
}

// writeWhole makes a small file appear whole or not at all. An interrupt does not stop it.
func writeWhole(path string, write func(io.Writer) error, spared ...string) error {
	outputs := output.New(spared...)
	defer outputs.Discard()
	w, err := outputs.File(context.Background(), path)
	if err != nil {
		return err
	}
	if err := write(w); err != nil {
		return outputs.Reword(err)
	}
	return outputs.Commit(context.Background())
}

func writeJSON(path string, value any) error {
	return writeWhole(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

func readJSON(path string, value any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
