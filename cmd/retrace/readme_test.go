package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// readmeBlock returns the first block of code in a language.
func readmeBlock(t *testing.T, language string) string {
	t.Helper()
	block := regexp.MustCompile("\n\n```" + language + "\n([^`]*)```").FindStringSubmatch(readFile(t, testenv.Root("README.md")))
	if block == nil {
		t.Fatalf("the README has no block of %q", language)
	}
	return block[1]
}

// besideTestdata returns an empty folder but for a link to the recorded traces.
func besideTestdata(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.Symlink(testenv.Root("testdata"), filepath.Join(dir, "testdata")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestReadme(t *testing.T) {
	dir := besideTestdata(t)
	words := strings.Fields(strings.Replace(readmeBlock(t, "sh"), "go run ./cmd/retrace", "retrace", 1))
	if stdout, stderr := execute(t, dir, words...); stdout+stderr != readmeBlock(t, "") {
		t.Errorf("the first command prints\n%s%s", stdout, stderr)
	}
	t.Run("pandas", func(t *testing.T) {
		lines := readmeBlock(t, "python")
		_, want, _ := strings.Cut(lines, "# ")
		if got, _ := execute(t, dir, testenv.Python(t, "pandas, pyarrow"), "-c", lines+pythonExit); got != want {
			t.Errorf("its pandas lines print %q, not %q", got, want)
		}
	})
}

func TestInstalledBinaryReplaysFromAnyFolder(t *testing.T) {
	bin := t.TempDir()
	install := exec.CommandContext(t.Context(), "go", "install", "./cmd/retrace")
	install.Dir, install.Env = testenv.Root(), append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	dir := folderWith(t, map[string]string{"trace.txt": "0 sleep 2\n"})
	if stdout, _ := execute(t, dir, filepath.Join(bin, "retrace"), "replay", "trace.txt", "--html", "report.html"); !strings.Contains(stdout, "Simulated time  2 s") {
		t.Errorf("it prints %s", stdout)
	}
}

func TestLinksOfTheManualLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob(testenv.Root("docs", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatal(pages, err)
	}
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range append(pages, testenv.Root("README.md"), testenv.Root("CHANGELOG.md"), testenv.Root("testdata", "README.md")) {
		for _, match := range link.FindAllStringSubmatch(readFile(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(readFile(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

// anchors returns the names by which links reach the headings of a page.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
