package tit_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// Rank 1 has other numbers for the same paths, and defines callers late.
const sampledRanks = "0 site 1 main p.c 9|0 site 2 sum p.c 3 caller=1|0 site 3 exp caller=1 library=libm.so.6|" +
	"0 barrier site=2|0 samples 2 2 3:5,1:1|0 compute 2s|0 barrier site=2|0 Samples 2 2 3:2 SECONDS=2 asleep=0.5|" +
	"1 site 7 exp  LIBRARY=libm.so.6\tcaller=9|1 site 8 sum p.c 3 caller=9|1 site 9 main p.c 9|" +
	"1 barrier site=8|1 barrier site=8|1 samples 8 0 seconds=1 asleep=7:0.25,0:0.5"

func TestSitesFormATreeAndSamplesAddUp(t *testing.T) {
	trace, findings := readText(t, lines(sampledRanks), tit.Options{})
	c := trace.Contents()
	got := fmt.Sprint(findings, len(c.Sites), c.Sites[2].Caller, " "+c.Sites[3].Library, c.Programs[0].Pools, c.Programs[1].Pools)
	if want := "[] 4 1 libm.so.6[{2 2 [{1 1} {3 7}] 2s [{0 500000000}]}] [{2 0 [] 1s [{0 500000000} {3 250000000}]}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	if _, err := tit.Write(t.Context(), trace, "out", tit.WriteOptions{Lossless: true}); err != nil {
		t.Fatal(err)
	}
	again, findings := read(t, "out/trace.txt", tit.Options{})
	if findings != nil || !reflect.DeepEqual(pathsOfPools(again), pathsOfPools(trace)) {
		t.Errorf("converted, it has %v %v, not %v", findings, pathsOfPools(again), pathsOfPools(trace))
	}
}

// pathsOfPools words the pools of a trace without its ids.
func pathsOfPools(trace *tracing.Trace) map[string]int64 {
	c := trace.Contents()
	path := func(id tracing.SiteID) (words string) {
		for ; id != tracing.NoSite; id = c.Sites[id].Caller {
			words += c.Sites[id].String() + c.Sites[id].Library + "<"
		}
		return words
	}
	amounts := map[string]int64{}
	for rank, program := range c.Programs {
		for _, pool := range program.Pools {
			for i, list := range [][]tracing.Weight{pool.Samples, pool.Asleep} {
				for _, w := range list {
					amounts[fmt.Sprintln(rank, path(pool.From), path(pool.To), pool.Length, i, path(w.Site))] = w.Amount
				}
			}
		}
	}
	return amounts
}

func TestBadPathsAreFound(t *testing.T) {
	var deep, deepBackwards strings.Builder
	for n := 1; n <= tracing.MaxDepth; n++ {
		fmt.Fprintf(&deep, "0 site %d f caller=%d|", n+1, n)
		fmt.Fprintf(&deepBackwards, "0 site %d f caller=%d|", n, n+1)
	}
	for text, want := range map[string]string{
		"0 site 1 f caller=1":                                "1: site 1 of rank 0 is among its own callers",
		"0 site 1 f caller=2|0 site 2 g caller=1":            "2: site 2 of rank 0 is among its own callers",
		"0 site 1 f caller=2|1 site 2 g|1 init":              "1: rank 0 defines no site 2",
		"0 site 1 f caller=0":                                `1: "0" is no value for caller=`,
		"0 site 1 f|0 site 2 g caller=1|0 site 3 g caller=0": `3: "0" is no value for caller=`,
		"0 site 1 f|0 site 2 g caller=1|0 site 3 g caller=":  "3: caller= has no value",
		"0 site 1 f|0 site 0 f":                              "2: the fields of this site line are not valid",
		"0 site 1 f calller=2":                               `1: there is no key "calller"`,
		"0 site 1 f|0 site 2 g|0 site 2 g caller=1":          "3: rank 0 has another site 2 already",
		"0 site 1 f|0 samples 1 1 4:2":                       "2: rank 0 defines no site 4",
		"0 site 1 f|0 samples 1 1 1:-2":                      "2: the fields of this samples line are not valid",
		"0 site 1 f|0 samples 1 1:2":                         "2: the fields of this samples line are not valid",
		"0 samples 0 0 seconds=1 asleep=2":                   `1: "2" is no value for asleep=`,
		"0 site 1 f|" + deep.String():                        "1025: a call path of rank 0 has more than the limit of 1024 frames",
		deepBackwards.String() + "0 site 1025 main|":         "1024: a call path of rank 0 has more than the limit of 1024 frames",
	} {
		_, findings := readText(t, lines(text+"|0 init"), tit.Options{})
		if len(findings) != 1 || fmt.Sprintf("%d: %s", findings[0].Line, findings[0].Cause) != want || findings[0].Remedy == "" {
			t.Errorf("%.60s gives %v, want %s", text, findings, want)
		}
	}
}
