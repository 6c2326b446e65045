package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

func TestManualShowsRealOutput(t *testing.T) {
	commandAndOutput := regexp.MustCompile("```sh\n(retrace .*)\n```\n\n```\n([^`]*)```")
	for _, page := range []string{"explain.md", "replay.md", "jobs.md", "from-simgrid.md"} {
		examples := commandAndOutput.FindAllStringSubmatch(readFile(t, testenv.Root("docs", page)), -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", page)
		}
		for _, example := range examples {
			if stdout, stderr := execute(t, testenv.Root(), strings.Fields(example[1])...); stdout+stderr != example[2] {
				t.Errorf("%s: %s prints\n%s%s\nnot\n%s", page, example[1], stdout, stderr, example[2])
			}
		}
	}
}
