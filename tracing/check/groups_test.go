package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing/check"
)

func TestTheGroupsOfAnInterCommunicatorAgreeOnTheirRoot(t *testing.T) {
	const none = -666
	for roots, agree := range map[[5]int]bool{
		{0, none, none, 0, 0}:    true,
		{none, none, 2, 2, 2}:    true,
		{3, 3, 3, 3, none}:       true,
		{4, 4, 4, none, 4}:       true,
		{none, none, none, 0, 0}: false,
		{none, none, none, 2, 2}: false,
		{none, 1, 2, 2, 2}:       false,
		{none, 1, none, 1, 2}:    false,
		{0, none, none, 0, none}: false,
		{3, none, 3, 3, none}:    false,
		{none, 3, 3, 3, none}:    false,
	} {
		text := "0 comm b 0-2 3-4"
		for rank, root := range roots {
			text += fmt.Sprintf("|%d reduce 1 0 %d comm=b", rank, root)
		}
		_, findings := check.Trace(parse(t, text), check.Options{})
		if got := brief(findings); agree && got != "" || !agree && !strings.HasPrefix(got, "collective-mismatch") {
			t.Errorf("the roots %v give %q", roots, got)
		}
	}
}
