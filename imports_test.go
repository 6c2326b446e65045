package retrace_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// rows says what the packages in a folder may import, besides what [mayImport] grants to all.
// The longest folder that holds a package gives its row. "x/..." is x and all below it.
var rows = map[string][]string{
	"tracing":             {},
	"tracing/*":           {"tracing"},
	"tracing/diff":        {"tracing", "tracing/tit/..."},
	"tracing/tit/simgrid": {"tracing", "tracing/tit/syntax"},
	"platform":            {},
	"replay":              {"tracing", "platform"},
	"exporters":           {"tracing/..."},
	"measure":             {"tracing/...", "platform", "replay"},
	".":                   {"tracing/...", "platform", "replay", "exporters/...", "measure/..."},
	"cmd":                 {"..."},
	// The top internal knows nothing of traces, but for the support of tests.
	"internal":         {},
	"internal/testkit": {"..."},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// rowOf is not ok for a package in a folder that has no place in the design.
func rowOf(path string) (row []string, ok bool) {
	for folder := path; ; {
		if row, ok := rows[folder]; ok {
			return row, true
		}
		slash := strings.LastIndexByte(folder, '/')
		if slash < 0 {
			return nil, false
		}
		folder = folder[:slash]
		if row, ok := rows[folder+"/*"]; ok {
			return row, true
		}
	}
}

// mayImport lets a package import what lies below it, the internal of a folder that it lies in, and what its row names.
func mayImport(importer, imported string) bool {
	owner, _, isInternal := strings.Cut("/"+imported+"/", "/internal/")
	owner = strings.TrimPrefix(owner, "/")
	switch {
	case within(imported, "internal/testkit"):
		return within(importer, "internal/testkit")
	case within(importer, "internal") && !within(importer, "internal/testkit"):
		return false
	case isInternal:
		return owner == "" || within(importer, owner)
	case within(imported, importer):
		return true
	}
	row, _ := rowOf(importer)
	return slices.ContainsFunc(row, func(pattern string) bool {
		folder, all := strings.CutSuffix(pattern, "/...")
		return pattern == "..." || pattern == imported || all && within(imported, folder)
	})
}

func TestDataMovesOneWay(t *testing.T) {
	const module = "github.com/retrace-mpi/retrace"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		var ours []string
		for path := range strings.FieldsSeq(line) {
			if within(path, module) {
				ours = append(ours, strings.TrimPrefix("."+path[len(module):], "./"))
			}
		}
		if _, ok := rowOf(ours[0]); !ok {
			t.Errorf("%s has no row", ours[0])
		}
		for _, imported := range ours[1:] {
			checked++
			if !mayImport(ours[0], imported) {
				t.Errorf("%s imports %s", ours[0], imported)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was found")
	}
}

func TestImportsThatAreRefused(t *testing.T) {
	for importer, imported := range map[string]string{
		"tracing":                  "platform",
		"tracing/tit":              "tracing/check",
		"tracing/otf2/wire":        "tracing/otf2",
		"tracing/internal/request": "tracing/tit",
		"platform":                 "tracing",
		"replay/internal/match":    "replay",
		"replay":                   "internal/testkit/testenv",
		"exporters/paje":           "exporters/otf2",
		"exporters/internal/x":     "replay",
		"measure/record":           ".",
		"internal/human":           "internal/suggest",
		".":                        "cmd/retrace",
	} {
		if mayImport(importer, imported) {
			t.Errorf("%s may import %s", importer, imported)
		}
	}
}
