package syntax

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/retrace-mpi/retrace/tracing"
)

// Quote fills in the Text of findings from their files, since a trace does not
// keep it. A long line is cut short, and one that cannot be read is left out.
func Quote(findings []tracing.Finding) {
	byFile := map[string][]*tracing.Finding{}
	for i := range findings {
		if f := &findings[i]; f.Line > 0 && f.Text == "" && f.Code != LineTooLong {
			byFile[f.File] = append(byFile[f.File], f)
		}
	}
	var source Source
	var buffer []byte
	for file, wanted := range byFile {
		if source.Open(file, false) == nil {
			slices.SortFunc(wanted, func(a, b *tracing.Finding) int { return cmp.Compare(a.Line, b.Line) })
			quoteFrom(&source, &buffer, wanted)
			source.Close()
		}
	}
}

func quoteFrom(source *Source, buffer *[]byte, wanted []*tracing.Finding) {
	for len(wanted) > 0 {
		chunk, err := source.Next(buffer)
		if err != nil {
			return
		}
		if wanted[0].Line > chunk.Line+chunk.Ends {
			continue
		}
		for number, line := range chunk.Lines() {
			for ; len(wanted) > 0 && wanted[0].Line == number; wanted = wanted[1:] {
				wanted[0].Text = Excerpt(bytes.Trim(line, " \t"))
			}
		}
	}
}
