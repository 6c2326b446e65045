package parquet_test

import (
	"fmt"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/tracing"
)

func TestFunctionsHaveTheirOwnTimeAndThatWithCallees(t *testing.T) {
	contents := tracing.Contents{Path: "t", Files: []string{"t"},
		Sites:    []tracing.Site{{}, {Function: "main", File: "p.c", Line: 9}, {Function: "exp", Library: "libm.so.6", Caller: 1}},
		Programs: []tracing.Program{{Pools: []tracing.Pool{{Samples: []tracing.Weight{{Site: 1, Amount: 1}, {Site: 2, Amount: 3}}}}}}}
	trace, err := exporttest.Build(contents, [][]tracing.Action{{exporttest.Seconds(4)}}, [][]tracing.Call{{{}}})
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := explain(t, exporttest.Of(trace))
	type function struct {
		Function string  `parquet:"function,optional"`
		Library  string  `parquet:"library,optional"`
		Own      float64 `parquet:"own_seconds"`
		Seconds  float64 `parquet:"seconds"`
		Critical float64 `parquet:"critical"`
	}
	if got := fmt.Sprint(read[function](t, dir, "functions")); got != "[{exp libm.so.6 3 3 3} {main  1 4 4}]" {
		t.Errorf("got %s", got)
	}
	folder, err := parquet.Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	if row := folder.Rows[0]; row.Path != "main;exp" || row.Where() != "in main (p.c:9) > exp" {
		t.Errorf("the profile begins with %+v", row)
	}
}
