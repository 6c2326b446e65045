// Package jobfile reads the file that lists the jobs of one replay:
//
//	[heat]
//	trace = stencil/trace.txt
//	hosts = node-[0-7]:2
//	start = 10ms
package jobfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/tracing"
)

// maxSize bounds a job file, in bytes.
const maxSize = 16 << 20

// latestStart is the engine's limit, in seconds. Checked here, its error has a line.
const latestStart = 1e12

// A Job is one section of the file.
type Job struct {
	Name string
	// Trace and Hostfile are paths, ready to be opened. Hostfile may be empty.
	Trace, Hostfile string
	// Start is in seconds.
	Start float64

	hosts []hostRange
	// at is the section's header, and lines holds the line of each of its keys.
	at    tracing.Position
	lines map[string]int
}

// Position returns where a key of the job is written.
func (j *Job) Position(key string) tracing.Position {
	return tracing.Position{File: j.at.File, Line: j.lines[key]}
}

// Load reads a job file. The paths in it are relative to its folder.
func Load(path string) ([]Job, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s: a job file is at most %d MiB long", path, maxSize>>20)
	}
	return parse(data, path)
}

const layout = `a job is a line "[name]", then "trace = FILE" and perhaps "hosts", "hostfile" or "start", a line each`

func parse(data []byte, path string) ([]Job, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p := parser{at: tracing.Position{File: path}, named: map[string]int{}}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		p.at.Line++
		if err := p.parseLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("%v: %.120q: %w", p.at, strings.TrimSpace(line), err)
		}
	}
	if len(p.jobs) == 0 {
		return nil, fmt.Errorf("%s: there is no job\n  %s", path, layout)
	}
	for _, job := range p.jobs {
		if job.Trace == "" {
			return nil, fmt.Errorf("%v: job %q has no trace\n  add a line \"trace = FILE\"", job.at, job.Name)
		}
	}
	return p.jobs, nil
}

type parser struct {
	at   tracing.Position
	jobs []Job
	// named gives the line of each job's header.
	named map[string]int
}

func (p *parser) parseLine(line string) error {
	switch {
	case strings.ContainsRune(line, 0):
		return errors.New("this is not text, or is UTF-16 without a byte order mark\n  save it as UTF-8")
	case line == "" || line[0] == '#' || line[0] == ';':
		return nil
	case line[0] == '[':
		return p.parseHeader(withoutComment(line))
	}
	at := strings.IndexAny(line, "=:")
	if at < 0 || len(p.jobs) == 0 {
		return errors.New("this is not part of a job\n  " + layout)
	}
	key := strings.ToLower(strings.TrimSpace(line[:at]))
	return p.set(&p.jobs[len(p.jobs)-1], key, unquote(strings.TrimSpace(line[at+1:])))
}

func (p *parser) parseHeader(line string) error {
	name, closed := strings.CutSuffix(line[1:], "]")
	name = strings.TrimSpace(name)
	if !closed || name == "" {
		return errors.New(`a job starts with its name in brackets, as in "[heat]"`)
	}
	if earlier, twice := p.named[name]; twice {
		return fmt.Errorf("line %d has a job of the same name", earlier)
	}
	p.named[name] = p.at.Line
	p.jobs = append(p.jobs, Job{Name: name, at: p.at, lines: map[string]int{}})
	return nil
}

func (p *parser) set(job *Job, key, value string) (err error) {
	keys := []string{"trace", "hosts", "hostfile", "start"}
	switch earlier, twice := job.lines[key]; {
	case !slices.Contains(keys, key):
		if near, ok := suggest.Nearest(key, slices.Values(keys)); ok {
			return fmt.Errorf("unknown key; did you mean %s?", near)
		}
		return errors.New("unknown key; the keys are " + strings.Join(keys, ", "))
	case twice:
		return fmt.Errorf("job %q has its %s on line %d already", job.Name, key, earlier)
	case value == "":
		return errors.New("the value is missing")
	}
	job.lines[key] = p.at.Line
	switch key {
	case "trace":
		job.Trace = p.path(value)
	case "hostfile":
		job.Hostfile = p.path(value)
	case "hosts":
		job.hosts, err = parseHosts(value)
	case "start":
		job.Start, err = parseStart(value)
	}
	if job.Hostfile != "" && job.hosts != nil {
		return errors.New("a job has hosts or a hostfile, not both")
	}
	return err
}

func (p *parser) path(value string) string {
	if filepath.IsAbs(value) {
		return value
	}
	// Not Join: ".." after a link is the parent of where the link leads.
	dir, _ := filepath.Split(p.at.File)
	return dir + value
}

func parseStart(value string) (float64, error) {
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil {
		var duration time.Duration
		duration, err = time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(value), "")))
		seconds = duration.Seconds()
	}
	if err != nil || !(seconds >= 0) || seconds > latestStart {
		return 0, fmt.Errorf("the start is not a time from 0 to %g s\n  write seconds, as in 0.25, or a unit, as in 250ms", latestStart)
	}
	return math.Abs(seconds), nil // not -0
}

// unquote returns a value without the quotes around it, if any, and without the comment after it.
func unquote(value string) string {
	for _, quote := range []string{`"`, `'`} {
		if rest, opened := strings.CutPrefix(value, quote); opened {
			if inside, after, closed := strings.Cut(rest, quote); closed && withoutComment(" "+after) == "" {
				return inside
			}
		}
	}
	return withoutComment(" " + value)
}

// withoutComment cuts text at the first # that follows a blank, and trims it.
func withoutComment(text string) string {
	text, _, _ = strings.Cut(text, " #")
	text, _, _ = strings.Cut(text, "\t#")
	return strings.TrimSpace(text)
}
