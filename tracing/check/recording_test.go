package check_test

import (
	"testing"

	"github.com/retrace-mpi/retrace/tracing/check"
)

func TestARecordingIsCheckedExactly(t *testing.T) {
	const sent, row = "|1 recv 0 7 1 1", "0 comm row 1,0|"
	runExamples(t, []example{
		{name: "any completion has handles", trace: "0 isend 1 7 1 1 req=1|0 isend 1 7 1 1 req=2|0 testsome req=2|0 waitAny req=-|0 test req=1" + sent + sent},
		{name: "freed", trace: "0 isend 1 7 1 1 req=1|0 request_free req=1" + sent},
		{name: "freed and never met", trace: "0 irecv -333 7 1 1 req=1|0 request_free req=1|1 compute 1", findings: "unmet-receive@1", repairs: "1:unmet=true"},
		{name: "a freed handle is used again", trace: "0 isend 1 7 1 1 req=1|0 request_free req=1|0 irecv 1 8 1 1 req=1|0 wait req=1" + sent, findings: "unmatched-receive@3"},
		{name: "freed and waited for", trace: "0 isend 1 7 1 1 req=1|0 request_free req=1|0 wait req=1" + sent, findings: "no-such-request@3"},
		{name: "waitall takes only its own", trace: "0 isend 1 7 1 1 req=1|0 isend 1 7 1 1 req=2|0 waitall req=2" + sent + sent, findings: "never-waited@1"},
		{name: "no pids", trace: row + "0 bcast 8 2|1 bcast 8 2", findings: "root-out-of-range@2*2"},
		{name: "no borrowed tags", trace: row + "0 sendRecv 1 1 1 -666 1 1" + sent, findings: "unmatched-send@2 unmatched-receive@3"},
		{name: "ranks of a communicator", trace: row + "0 send 0 7 1 1 comm=row|1 probe 1 7 comm=row|1 recv 1 7 1 1 comm=row"},
		{name: "another communicator", trace: row + "0 send 0 7 1 1 comm=row" + sent, findings: "unmatched-send@2 unmatched-receive@3", says: `"row"`},
		{name: "probe of nobody", trace: "0 probe 5 7", findings: "peer-out-of-range@1"},
		{name: "sizes of elements", trace: row + "0 send 1 7 2 24B|1 recv 0 7 1 24B", findings: "message-too-large@3"},
		{name: "distinct sizes in order", trace: "0 send 1 7 1 1|0 send 1 7 9 1|1 recv 0 7 1 1|1 recv 0 7 9 1"},
		{name: "distinct sizes swapped", trace: "0 send 1 7 9 1|0 send 1 7 1 1|1 recv 0 7 1 1|1 recv 0 7 9 1", findings: "message-too-large@3"},
		{name: "tags a thousand apart", trace: "0 send 1 1031 1 1" + sent, findings: "unmatched-send@1 unmatched-receive@2"},
		{name: "neighbours", trace: "0 neighbor_alltoallv 1:8 -|1 neighbor_alltoallv - 0:8"},
		{name: "alltoallw for alltoallv", trace: "0 alltoallw - -|1 alltoallv - -", findings: "collective-mismatch@2"},
	})
}

func TestDiffOfRecordings(t *testing.T) {
	const two = "0 isend 0 1 8 req=1|0 isend 0 2 8 req=2|"
	for _, e := range []struct {
		trace, other string
		real         int
	}{
		{two + "0 waitall req=1,2", "0 isend 0 1 8 req=5|0 isend 0 2 8 req=4|0 waitall req=4,5", 0},
		{two + "0 waitall req=1", two + "0 waitall req=2", 1},
		{two + "0 request_free req=1", two + "0 request_free req=2", 1},
		{two + "0 test req=1", two + "0 test req=2", 1},
		{"0 comm a 0|0 comm b 0|0 barrier comm=a|0 barrier comm=b", "0 comm x 0|0 comm y 0|0 barrier comm=y|0 barrier comm=x", 0},
		{"0 comm a 0|0 comm b 0|0 barrier comm=a|0 barrier comm=b", "0 comm a 0|0 barrier comm=a|0 barrier comm=a", 1},
		{"0 comm a 0,1|0 barrier comm=a|1 compute 1", "0 comm a 1,0|0 barrier comm=a|1 compute 1", 1},
		{"0 compute 2s", "0 compute 2", 1},
		{"0 poll 3 2s", "0 poll 3 4s", 1},
		{"0 probe 0 1", "0 probe 0 2", 1},
		{"0 barrier took=1", "0 barrier took=2", 0},
		{"0 enter a|0 barrier|0 leave a", "0 barrier", 0},
		{"0 enter a|0 leave a", "0 enter b|0 leave b", 0},
		{"0 gap MPI_Put", "0 gap MPI_Get", 1},
		{"0 allreduce 8 0 inplace=1", "0 allreduce 8 0", 1},
		{"0 alltoallv 1:8 -|1 compute 1", "0 alltoallv 8 0 8 0 0 0|1 compute 1", 0},
		{"0 alltoallv 1:8 -|1 compute 1", "0 alltoallv 0:8 -|1 compute 1", 1},
		{"0 neighbor_alltoall 0:8,1:8 -|1 compute 1", "0 neighbor_alltoall 1:8,0:8 -|1 compute 1", 1},
	} {
		if c := check.Diff(parse(t, e.trace), parse(t, e.other), check.DiffOptions{}); c.Real != e.real || c.PID != 0 {
			t.Errorf("%s against %s: got %+v, want %d real", e.trace, e.other, c, e.real)
		}
	}
}
