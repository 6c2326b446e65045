package smpirun

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/exporters/paje"
)

// NewPaje writes the comments to w, and returns the writer of the rest.
func (o *Output) NewPaje(w io.Writer) (*paje.Writer, error) {
	comments := o.Comment
	if o.CommentFile != "" {
		content, err := os.ReadFile(o.CommentFile)
		if err != nil {
			return nil, err
		}
		comments += "\n" + string(content)
	}
	for _, line := range strings.FieldsFunc(comments, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if _, err := io.WriteString(w, "# "+line+"\n"); err != nil {
			return nil, err
		}
	}
	if o.Decimals < pajeDecimals {
		w = &dateRounder{w: w, decimals: o.Decimals}
	}
	return paje.New(w, o.Paje), nil
}

// A dateRounder passes Paje text on with fewer decimals. A date is the second
// field of its line, where no other line has a number with a point.
type dateRounder struct {
	w        io.Writer
	decimals int
	// pending is the start of a line whose end has not come yet.
	pending, out []byte
}

func (d *dateRounder) Write(text []byte) (int, error) {
	d.pending, d.out = append(d.pending, text...), d.out[:0]
	whole := bytes.LastIndexByte(d.pending, '\n') + 1
	for line := range bytes.Lines(d.pending[:whole]) {
		kind, rest, _ := bytes.Cut(line, []byte(" "))
		field, _, _ := bytes.Cut(rest, []byte(" "))
		if bytes.IndexByte(field, '.') >= 0 {
			if date, err := strconv.ParseFloat(string(field), 64); err == nil {
				d.out = strconv.AppendFloat(append(append(d.out, kind...), ' '), date, 'f', d.decimals, 64)
				line = rest[len(field):]
			}
		}
		d.out = append(d.out, line...)
	}
	d.pending = d.pending[:copy(d.pending, d.pending[whole:])]
	if _, err := d.w.Write(d.out); err != nil {
		return 0, err
	}
	return len(text), nil
}
