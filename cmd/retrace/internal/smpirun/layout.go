package smpirun

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// An entry is one line of the log.
type entry struct {
	origin
	actor
	date    float64
	message string
}

// An origin is where in SimGrid a kind of line comes from. Scripts cut lines
// into columns, so the source location is kept although it is not ours.
type origin struct {
	category       string
	priority       priority
	file, function string
	line           int
}

// An actor is the process that logs. The zero actor is the simulator itself.
type actor struct {
	host string
	rank tracing.Rank
	pid  tracing.PID
}

func (a actor) name() string {
	if a.pid == 0 {
		return "maestro"
	}
	return a.rank.String()
}

func appendDefault(b []byte, e *entry, noLocation bool) []byte {
	b = append(b, '[')
	if e.pid != 0 {
		b = fmt.Appendf(b, "%s:%s:(%d) ", e.host, e.name(), e.pid)
	}
	b = fmt.Appendf(b, "%f] ", e.date)
	if e.priority != info && !noLocation {
		b = fmt.Appendf(b, "%s:%d: ", e.file, e.line)
	}
	return fmt.Appendf(b, "[%s/%s] %s\n", e.category, priorityNames[e.priority], e.message)
}

// A layout is a parsed fmt setting.
type layout []piece

// A piece prints a value of an entry in a format of package fmt. Without a value, the format is plain text.
type piece struct {
	format string
	value  func(*entry) any
}

func (l layout) append(b []byte, e *entry) []byte {
	for _, p := range l {
		if p.value == nil {
			b = append(b, p.format...)
		} else {
			b = fmt.Appendf(b, p.format, p.value(e))
		}
	}
	return b
}

func parseLayout(text string) (layout, error) {
	pieces := layout{}
	for {
		plain, rest, found := strings.Cut(text, "%")
		pieces = append(pieces, piece{format: plain})
		if !found {
			return pieces, nil
		}
		text = strings.TrimLeft(rest, "0123456789.")
		if text == "" {
			return nil, errors.New("the layout ends within a % sequence")
		}
		size, ok := parseSize(rest[:len(rest)-len(text)])
		p, known := sequence(text[0])
		if !ok || !known {
			return nil, fmt.Errorf("unknown sequence %%%s; there are %%m %%c %%p %%h %%a %%i %%r %%d %%F %%L %%l %%M %%e %%n and %%%%, "+
				"with a width and a precision up to 999, as in %%10.6r", rest[:len(rest)-len(text)+1])
		}
		if p.value != nil {
			p.format = "%" + size + p.format
		}
		pieces = append(pieces, p)
		text = text[1:]
	}
}

// parseSize checks a width and a precision. A leading 0 does not ask for padding with zeros.
func parseSize(size string) (string, bool) {
	size = strings.TrimLeft(size, "0")
	width, precision, _ := strings.Cut(size, ".")
	return size, len(width) <= 3 && len(precision) <= 3 && !strings.Contains(precision, ".")
}

func sequence(letter byte) (piece, bool) {
	p, ok := map[byte]piece{
		'%': {format: "%"},
		'n': {format: "\n"},
		'e': {format: " "},
		'm': {"s", func(e *entry) any { return e.message }},
		'c': {"s", func(e *entry) any { return e.category }},
		'p': {"s", func(e *entry) any { return priorityNames[e.priority] }},
		'h': {"s", func(e *entry) any { return e.host }},
		'a': {"s", func(e *entry) any { return e.name() }},
		'P': {"s", func(e *entry) any { return e.name() }},
		'i': {"d", func(e *entry) any { return e.pid }},
		'r': {"f", func(e *entry) any { return e.date }},
		'd': {"f", func(e *entry) any { return e.date }},
		'F': {"s", func(e *entry) any { return e.file }},
		'L': {"d", func(e *entry) any { return e.line }},
		'l': {"s", func(e *entry) any { return e.file + ":" + strconv.Itoa(e.line) }},
		'M': {"s", func(e *entry) any { return e.function }},
	}[letter]
	return p, ok
}
