// Package tit writes the re-trace: what the engine did, in the spelling of the
// trace that it was given.
//
// Every value comes from the hooks. Blanks, comments, line ends, letter case,
// omitted defaults and the spelling of numbers come from the source files,
// which are read again at the end. So a valid trace comes back byte for byte,
// and a confusion in the engine, or a pid in the source, shows as a difference.
package tit

import (
	"cmp"
	"path/filepath"

	"github.com/retrace-mpi/retrace/tracing"
)

const defaultMaxDifferences = 20

// Options say how to compare a re-trace with its source. The zero value suits most.
type Options struct {
	// MaxDifferences bounds the differences that a [Comparer] keeps. The default is 20.
	MaxDifferences int
}

// A Writer is a [tracing.Tracer] that writes the re-trace.
type Writer struct {
	recorder
	dir string
}

// New returns a Writer for an empty folder. The re-trace has the layout and
// the names of its source; with several jobs, each has a folder named after it.
// Nothing is written outside dir: an index whose paths lead elsewhere gets new ones.
func New(dir string) *Writer { return &Writer{dir: dir} }

// Close writes the files. It fails if the source has changed since it was loaded.
func (w *Writer) Close() error {
	jobs, err := w.finish()
	if err != nil {
		return err
	}
	folders := jobFolders(jobs)
	for i, job := range jobs {
		paths, err := layOut(job.Trace, filepath.Join(w.dir, folders[i]))
		if err != nil {
			return err
		}
		if _, err := job.retrace(paths, 0); err != nil {
			return err
		}
	}
	return nil
}

// A Comparer is a [tracing.Tracer] that makes the same re-trace as a [Writer],
// but compares it with the source instead of writing it.
type Comparer struct {
	recorder
	most  int
	found comparison
}

// A Difference is a line of the source that the re-trace does not give back.
type Difference struct {
	// Position is that of the line or, for one that the re-trace adds, of the line next to it.
	Position tracing.Position
	// Want is the line of the source and Got that of the re-trace. One is empty where there is no such line.
	Want, Got string
	// PID says that they differ only in that one has pids where the other has ranks.
	PID bool
}

// NewComparer returns a Comparer.
func NewComparer(options Options) *Comparer {
	return &Comparer{most: cmp.Or(max(options.MaxDifferences, 0), defaultMaxDifferences)}
}

// Close compares. It fails if the source has changed since it was loaded; a difference is no failure.
func (c *Comparer) Close() error {
	jobs, err := c.finish()
	if err != nil {
		return err
	}
	for _, job := range jobs {
		found, err := job.retrace(nil, c.most)
		if err != nil {
			return err
		}
		c.found.add(found, c.most)
	}
	return nil
}

// Differences returns, after Close, the first differences in the order of the files and their lines.
func (c *Comparer) Differences() []Difference { return c.found.differences }

// Count returns, after Close, the number of all differences.
func (c *Comparer) Count() int { return c.found.count }

// A comparison counts the differences in some part of a trace, and keeps the first.
type comparison struct {
	differences []Difference
	count       int
	// steps counts the lines with an action, whether they differ or not.
	steps int
}

func (t *comparison) add(later comparison, most int) {
	t.differences = append(t.differences, later.differences[:min(len(later.differences), most-len(t.differences))]...)
	t.count += later.count
	t.steps += later.steps
}
