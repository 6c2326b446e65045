package spill

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestListGivesBackItsRecordsAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	type record struct {
		a int8
		b float64
	}
	var list List[record]
	for _, batch := range [][]record{{{1, 1.5}, {2, 2.5}}, {{3, 3.5}}} {
		if err := list.Append(batch); err != nil {
			t.Fatal(err)
		}
	}
	got := make([]record, 2)
	if err := list.Read(got, 1); err != nil || !slices.Equal(got, []record{{2, 2.5}, {3, 3.5}}) || list.Len() != 3 {
		t.Errorf("got %v of %d records, and %v", got, list.Len(), err)
	}
	if err := list.Read(got, 2); err == nil {
		t.Error("a record beyond the end was read")
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the folder has %v", left)
	}
}

func TestErrorNamesTheFolderAndTheRemedy(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", dir)
	_, err := Create()
	if err == nil || !strings.Contains(err.Error(), dir+": no such file") || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}
