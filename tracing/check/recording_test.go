package check_test

import (
	"testing"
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
