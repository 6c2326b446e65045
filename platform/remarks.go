package platform

import (
	"slices"
	"strings"
)

// A Warning is what a platform file says of itself to all who use it, such as that its calibration fitted poorly.
// The file gives it as the property retrace/warning of a zone, a cluster or a host.
type Warning struct {
	Text, File string
	Line       int
}

const warningProperty = "retrace/warning"

// Warnings returns the warnings of the file, each once.
func (p *Platform) Warnings() []Warning { return slices.Clone(p.warnings) }

// maxRemarks bounds the comments and the warnings that are kept: a script may have written one for each host.
const maxRemarks = 256

func (r *reader) readWarning(e *element) {
	text := strings.TrimSpace(e.text("value"))
	known := slices.ContainsFunc(r.warnings, func(w Warning) bool { return w.Text == text })
	if text != "" && !known && len(r.warnings) < maxRemarks {
		r.warnings = append(r.warnings, Warning{text, e.at.file, e.at.line})
	}
}

// readComment keeps a comment, which may say where a figure comes from. Inside a config
// it goes with the setting on its line, or else with the next one.
func (r *reader) readComment(markup string, offset int) {
	text := strings.TrimSuffix(strings.TrimPrefix(markup, "<!--"), "-->")
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	text = strings.ToValidUTF8(strings.Join(lines, "\n"), "\uFFFD")

	last := len(r.config) - 1
	switch {
	case r.open[len(r.open)-1].name != "config":
		r.addRemark(text)
	case last >= 0 && r.config[last].Line == r.positionOf(offset).line && len(r.config[last].Comment) < maxLineLength:
		r.config[last].Comment = strings.TrimSpace(r.config[last].Comment + "\n" + text)
	default:
		r.comments = append(r.comments, text)
	}
}

func (r *reader) addRemark(text string) {
	if text != "" && len(r.remarks) < maxRemarks && !slices.Contains(r.remarks, text) {
		r.remarks = append(r.remarks, text)
	}
}

func (r *reader) readConfig(e *element) {
	e.children(func(prop *element) {
		r.config = append(r.config, Setting{
			Key: prop.text("id"), Value: prop.text("value"), Comment: strings.Join(r.comments, "\n"),
			File: prop.at.file, Line: prop.at.line,
		})
		r.comments = nil
	})
	r.addRemark(strings.Join(r.comments, "\n"))
	r.comments = nil
}
