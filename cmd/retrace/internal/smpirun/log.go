package smpirun

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// A priority is how much a log line matters. The zero priority is none.
type priority uint8

const (
	verbose priority = iota + 3
	info
	warning
)

var priorityNames = []string{"", "TRACE", "DEBUG", "VERBOSE", "INFO", "WARNING", "ERROR", "CRITICAL"}

// A Log routes lines as SimGrid's --log settings say.
type Log struct {
	categories map[string]*category
	// noLocation leaves the source location out of the default layout.
	noLocation bool
	writers    []*bufio.Writer
	buffer     []byte
}

// A category is a node of SimGrid's tree of log categories.
type category struct {
	name      string
	parent    *category
	threshold priority
	// appender is where the category prints, or "" if it does not. Then it has no writer.
	appender string
	writer   *bufio.Writer
	// layout is nil for the default.
	layout layout
	// final keeps a line from going on to the parent.
	final bool
}

// newLog makes the categories that retrace has lines for, and their ancestors.
func newLog() *Log {
	root := &category{name: "root", threshold: info, appender: "stderr"}
	smpi := &category{name: "smpi", parent: root}
	kernel := &category{name: "kernel", parent: root}
	return &Log{categories: map[string]*category{
		"root":        root,
		"smpi":        smpi,
		"kernel":      kernel,
		"host_energy": {name: "host_energy", parent: kernel},
		"smpi_replay": {name: "smpi_replay", parent: smpi},
		"smpi_utils":  {name: "smpi_utils", parent: smpi},
	}}
}

// configure applies the value of one --log argument.
func (l *Log) configure(controls string) error {
	for _, control := range strings.Fields(controls) {
		if err := l.control(control); err != nil {
			return fmt.Errorf("--log=%s: %w", control, err)
		}
	}
	return nil
}

func (l *Log) control(control string) (err error) {
	if control == "no_loc" {
		l.noLocation = true
		return nil
	}
	name, rest, _ := strings.Cut(control, ".")
	at := strings.IndexAny(rest, ":=")
	if at < 0 {
		return errors.New("a log setting is CATEGORY.KEY:VALUE, as in smpi_replay.thresh:verbose")
	}
	c := cmp.Or(l.categories[name], &category{}) // another part of SimGrid, which has no lines here
	// Any beginning of a key stands for it, in this order: the empty one is the threshold.
	switch key, value := rest[:at], rest[at+1:]; {
	case strings.HasPrefix("threshold", key):
		level := slices.Index(priorityNames, strings.ToUpper(value))
		if strings.EqualFold(value, "none") { // no threshold lets all lines through
			level = 1
		}
		if level <= 0 {
			return errors.New("the threshold is one of" + strings.ToLower(strings.Join(priorityNames, " ")))
		}
		c.threshold = priority(level)
	case strings.HasPrefix("fmt", key):
		c.layout, err = parseLayout(value)
		c.appender = cmp.Or(c.appender, "stderr")
		c.final = true
	case strings.HasPrefix("additivity", key):
		c.final = !slices.Contains([]string{"yes", "on", "1"}, strings.ToLower(value))
	case strings.HasPrefix("appender", key):
		if path, isFile := strings.CutPrefix(value, "file:"); value != "stdout" && value != "stderr" && (!isFile || path == "") {
			return errors.New("the appender is stdout, stderr or file:NAME")
		}
		c.appender = value
		c.final = true
	default:
		return errors.New("the key is threshold, fmt, app or add")
	}
	return err
}

// Open connects the appenders. It calls create once for each file that they name.
func (l *Log) Open(stdout, stderr io.Writer, create func(path string) (io.Writer, error)) (err error) {
	opened := map[string]*bufio.Writer{}
	for _, name := range slices.Sorted(maps.Keys(l.categories)) {
		c := l.categories[name]
		if c.appender != "" && opened[c.appender] == nil {
			w := stderr
			if path, isFile := strings.CutPrefix(c.appender, "file:"); isFile {
				if w, err = create(path); err != nil {
					return err
				}
			} else if c.appender == "stdout" {
				w = stdout
			}
			opened[c.appender] = bufio.NewWriter(w)
			l.writers = append(l.writers, opened[c.appender])
		}
		c.writer = opened[c.appender]
	}
	return nil
}

// Flush writes what is buffered, and returns the first error of any appender.
func (l *Log) Flush() (err error) {
	for _, w := range l.writers {
		err = cmp.Or(err, w.Flush())
	}
	return err
}

// WantsWarnings reports whether the thresholds let a warning about the replay through.
func (l *Log) WantsWarnings() bool { return l.wants("smpi_replay", warning) }

func (l *Log) wants(name string, p priority) bool {
	c := l.categories[name]
	for c.threshold == 0 {
		c = c.parent
	}
	return p >= c.threshold
}

func (l *Log) print(e *entry) {
	if !l.wants(e.category, e.priority) {
		return
	}
	for c := l.categories[e.category]; c != nil; c = c.parent {
		if c.writer != nil {
			if c.layout != nil {
				l.buffer = c.layout.append(l.buffer[:0], e)
			} else {
				l.buffer = appendDefault(l.buffer[:0], e, l.noLocation)
			}
			_, _ = c.writer.Write(l.buffer) // the writer keeps the error for Flush
		}
		if c.final {
			return
		}
	}
}
