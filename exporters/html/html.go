// Package html writes the explanation of a replay, or the comparison of two, as one
// page that opens offline and requests nothing.
//
// Findings and tables are filled in by templates, so they need no script, and names
// from a trace stay text. The charts and the call tree are drawn by the scripts in assets, from packed
// data of bounded size. package.json has the checks of those scripts.
package html

import (
	"bufio"
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/retrace-mpi/retrace/tracing/analysis"
)

//go:embed assets/*.* assets/lib/*.js assets/lib/*.LICENSE
var assets embed.FS

// Write writes the page. It has a timeline if the report was made with
// [analysis.Options.Timeline]. The same report gives the same bytes.
func Write(w io.Writer, report *analysis.Report) error {
	data, err := pack(report)
	if err != nil {
		return fmt.Errorf("HTML report: %w", err)
	}
	return write(w, "page.html", newView(report), data)
}

// WriteComparison writes a page that sets two runs side by side.
func WriteComparison(w io.Writer, comparison *analysis.Comparison) error {
	return write(w, "comparison.html", newComparisonView(comparison), "")
}

func write[View any](w io.Writer, name string, view View, data string) error {
	page := template.New(name)
	_, err := page.Funcs(wording).Funcs(template.FuncMap{
		"script": asset[template.JS],
		"style":  asset[template.CSS],
		"text":   asset[string],
		// Base64 needs no escaping, and holds megabytes that the template need not scan.
		"data": func() template.JS { return template.JS(`"` + data + `"`) },
		"packedRows": func(rows [][]cell) (string, error) {
			return compress(func(w io.Writer) error { return page.ExecuteTemplate(w, "rows", rows) })
		},
	}).ParseFS(assets, "assets/parts.html", "assets/figure.html", "assets/"+name)
	if err != nil {
		return fmt.Errorf("HTML report: %w", err)
	}
	buffered := bufio.NewWriter(w)
	if err := page.Execute(buffered, view); err != nil {
		return err
	}
	return buffered.Flush()
}

// asset returns one of our own files, which the page trusts as content of type T.
func asset[T ~string](name string) (T, error) {
	content, err := assets.ReadFile("assets/" + name)
	// A checkout with CRLF line ends must give the same page.
	return T(strings.ReplaceAll(string(content), "\r\n", "\n")), err
}
