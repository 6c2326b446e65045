package smpirun

import (
	"io"
	"os"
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
	return paje.New(w, o.Paje), nil
}
