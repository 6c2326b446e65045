// Package html writes the explanation of a replay as one page that opens
// offline: the findings, a timeline, the time of each rank, the traffic
// matrix and the hottest links.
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
	data, err := pack(newChartData(report))
	if err != nil {
		return fmt.Errorf("HTML report: %w", err)
	}
	page, err := template.New("page.html").Funcs(wording).Funcs(template.FuncMap{
		"script": asset[template.JS],
		"style":  asset[template.CSS],
		"text":   asset[string],
		// Base64 needs no escaping, and holds megabytes that the template need not scan.
		"data": func() template.JS { return template.JS(`"` + data + `"`) },
	}).ParseFS(assets, "assets/page.html")
	if err != nil {
		return fmt.Errorf("HTML report: %w", err)
	}
	buffered := bufio.NewWriter(w)
	if err := page.Execute(buffered, newView(report)); err != nil {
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
