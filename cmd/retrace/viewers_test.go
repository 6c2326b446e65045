package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

func TestViTEOpensThePajeFileOfTheReadme(t *testing.T) {
	dir := besideTestdata(t)
	execute(t, dir, strings.Fields(strings.Replace(readmeBlock(t, "sh"), "go run ./cmd/retrace", "retrace", 1))...)
	exporttest.ViTEAccepts(t, filepath.Join(dir, "out", "run.paje"))
}

func TestManualOfOutputs(t *testing.T) {
	page := readFile(t, testenv.Root("docs", "outputs.md"))
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(pajeFlags).declare(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "paje" && !strings.Contains(page, "\n| `--"+flag.Name) {
			t.Errorf("--%s has no row", flag.Name)
		}
	})

	block := func(language string) string {
		return regexp.MustCompile("```" + language + "\n([^`]*)```").FindStringSubmatch(page)[1]
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.Root("testdata", "stencil"))); err != nil {
		t.Fatal(err)
	}
	execute(t, dir, append(strings.Fields(block("sh")), "--explain")...)
	python := testenv.Python(t, "pandas, pyarrow")
	if got, _ := execute(t, dir, python, "-c", block("python")+pythonExit); !strings.Contains(got, "allreduce") || !strings.Contains(got, "Name: bytes") {
		t.Errorf("its pandas lines print %s", got)
	}
	columns, _ := execute(t, dir, python, "-c", `
import os, pandas
for table in os.listdir("tables"):
    print(table, *pandas.read_parquet("tables/" + table).columns)`+pythonExit)
	for line := range strings.Lines(columns) {
		names := strings.Fields(line)
		_, section, _ := strings.Cut(page, "### "+names[0])
		section, _, _ = strings.Cut(section, "\n#")
		for _, column := range names[1:] {
			if !strings.Contains(section, "`"+column+"`") {
				t.Errorf("the section on %s lacks %s", names[0], column)
			}
		}
	}
}
