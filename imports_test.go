package retrace_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport says which public packages one may depend on, directly or through internal ones.
func mayImport(importer, imported string) bool {
	switch top, _, _ := strings.Cut(importer, "/"); {
	case top == "cmd":
		return true
	case importer == "tracing" || top == "platform":
		return false
	case top == "tracing":
		return imported == "tracing"
	case top == "replay":
		return imported == "tracing" || imported == "platform"
	default: // the exporters and the root
		return strings.HasPrefix(imported, "tracing")
	}
}

func TestDataMovesOneWay(t *testing.T) {
	const module = "github.com/retrace-mpi/retrace"
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		var public []string
		packages := strings.Fields(line)
		for _, path := range packages {
			if name, ours := strings.CutPrefix(path, module); ours && !slices.Contains(strings.Split(name, "/"), "internal") {
				public = append(public, strings.TrimPrefix(name, "/"))
			}
		}
		if strings.Contains(packages[0], "/internal/") {
			continue
		}
		for _, imported := range public[1:] {
			if checked++; !mayImport(public[0], imported) {
				t.Errorf("%q depends on %q", public[0], imported)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was found")
	}
}
