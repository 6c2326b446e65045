package tit_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

func TestEachActionHasItsFields(t *testing.T) {
	type action = tracing.Action
	const double, bytes = tracing.Double, tracing.Byte
	send := func(a *action) { a.Dst, a.Tag, a.SendCount, a.SendType = 1, 7, 30, double }
	recv := func(a *action) { a.Src, a.Tag, a.RecvCount, a.RecvType = 1, 7, 30, double }
	blocks := func(a *action) { a.SendCount, a.RecvCount, a.SendType, a.RecvType = 30, 40, double, bytes }
	sent := func(a *action) {
		a.Extra, a.SendType, a.RecvType = &tracing.Extra{SendCounts: []int64{10, 20}}, double, bytes
	}
	received := func(a *action) {
		a.SendCount, a.Extra, a.SendType, a.RecvType = 30, &tracing.Extra{RecvCounts: []int64{10, 20}}, double, bytes
	}
	covered := map[tracing.Kind]bool{}
	for _, c := range []struct {
		names, fields string
		set           func(*action)
	}{
		{"init finalize barrier ibarrier waitall", "", func(*action) {}},
		{"init comm_size comm_split comm_dup", "any thing", func(*action) {}},
		{"compute sleep", "1.5e3", func(a *action) { a.Amount = 1500 }},
		{"location", "a.c 12", func(a *action) { a.Extra = &tracing.Extra{Site: tracing.Position{File: "a.c", Line: 12}} }},
		{"send isend Ssend ISsend bsend ibsend Start", "1 7 30 0", send},
		{"recv irecv", "1 7 30 0", recv},
		{"Start", "0 7 30 0", func(a *action) { recv(a); a.Src = tracing.AnySource }},
		{"send", "-666 7 30 0", func(a *action) { send(a); a.Dst = tracing.ProcNull }},
		{"send isend", "-333 7 30 0", func(a *action) { send(a); a.Dst = tracing.ProcNull }},
		{"recv", "-666 7 30 0", func(a *action) { recv(a); a.Src = tracing.ProcNull }},
		{"recv", "-333 7 30.9 0", func(a *action) { recv(a); a.Src = tracing.AnySource }},
		{"recv irecv", "-555 -444 -1 0", func(a *action) { recv(a); a.Src, a.Tag, a.RecvCount = tracing.AnySource, tracing.AnyTag, -1 }},
		{"recv irecv", "1 7 18446744073709551615 0", func(a *action) { recv(a); a.RecvCount = -1 }},
		{"sendRecv", "30 1 40 0 0 6", func(a *action) { blocks(a); a.Dst, a.Src, a.Tag, a.RecvTag = 1, 0, 0, 0 }},
		{"wait test", "1 0 7", func(a *action) { a.Src, a.Dst, a.Tag = 1, 0, 7 }},
		{"wait test", "0 -333 7", func(a *action) { a.Src, a.Dst, a.Tag = 0, tracing.ProcNull, 7 }},
		{"wait test", "", func(a *action) { a.Target = tracing.Latest }},
		{"wait test", "-333 9 -779", func(a *action) { a.Target = tracing.OldestCollective }},
		{"waitall waitAny testall testany testsome", "3", func(a *action) { a.Number = 3 }},
		{"bcast ibcast", "30 1 0", func(a *action) { a.SendCount, a.Root, a.SendType = 30, 1, double }},
		{"reduce ireduce", "30 2.5 1 0", func(a *action) { a.SendCount, a.Amount, a.Root, a.SendType = 30, 2.5, 1, double }},
		{"allreduce iallreduce scan iscan exscan iexscan", "30 2.5 0", func(a *action) { a.SendCount, a.Amount, a.SendType = 30, 2.5, double }},
		{"gather igather scatter iscatter", "30 40 1 0 6", func(a *action) { blocks(a); a.Root = 1 }},
		{"allgather iallgather alltoall ialltoall", "30 40 0 6", blocks},
		{"gatherv igatherv", "30 10 20 1 0 6", func(a *action) { received(a); a.Root = 1 }},
		{"scatterv iscatterv", "10 20 30 1 0 6", func(a *action) { sent(a); a.RecvCount, a.Root = 30, 1 }},
		{"allgatherv iallgatherv", "30 10 20 0 6", received},
		{"alltoallv ialltoallv", "30 10 20 7 3 4 0 6", func(a *action) { sent(a); a.Extra.RecvCounts = []int64{3, 4} }},
		{"reducescatter ireducescatter", "10 20 2.5 0", func(a *action) {
			a.Extra, a.Amount, a.RecvType = &tracing.Extra{RecvCounts: []int64{10, 20}}, 2.5, double
		}},
		{"probe", "1 7", func(a *action) { a.Src, a.Tag = 1, 7 }},
		{"thread follow", "2", func(a *action) { a.Thread = 2 }},
		{"follow", "2 3", func(a *action) { a.Thread, a.Number = 2, 3 }},
		{"buffer_flush", "2", func(a *action) { a.Number = 2 }},
		{"poll", "9 0.5s", func(a *action) { a.Number, a.Amount, a.InSeconds = 9, 0.5, true }},
		{"request_free wait test", "req=3", func(a *action) { a.Target, a.Handle = tracing.ByHandle, 3 }},
		{"waitsome testall", "req=3,1", func(a *action) { a.Target, a.Extra = tracing.ByHandle, &tracing.Extra{Handles: []tracing.Handle{3, 1}} }},
		{"enter leave", "halo", func(a *action) { a.Region = 1 }},
		{"gap", "MPI_Put", func(a *action) { a.Extra = &tracing.Extra{Call: "MPI_Put"} }},
		{"comm_create icomm_create", "", func(a *action) { a.SendCount, a.SendType = 1, double }},
		{"reducescatter_block ireducescatter_block", "40 2.5 0", func(a *action) { a.RecvCount, a.Amount, a.RecvType = 40, 2.5, double }},
		{"alltoallv alltoallw ialltoallw neighbor_allgather ineighbor_allgather neighbor_allgatherv ineighbor_allgatherv neighbor_alltoall " +
			"ineighbor_alltoall neighbor_alltoallv ineighbor_alltoallv neighbor_alltoallw ineighbor_alltoallw", "0:10,1:20 - 0 24B", func(a *action) {
			a.Extra = &tracing.Extra{Sends: []tracing.Block{{Peer: 0, Count: 10}, {Peer: 1, Count: 20}}}
			a.SendType, a.RecvType = double, tracing.Derived(24)
		}},
		{"win_create win_create_dynamic win_allocate win_allocate_shared", "comm=world", func(a *action) { a.SendCount, a.SendType = 1, double }},
		{"win_free win_fence win_complete win_wait win_lock_all win_unlock_all win_flush_all win_flush_local_all", "comm=world", func(*action) {}},
		{"put rput accumulate raccumulate", "1 30 0 comm=world", func(a *action) { a.Dst, a.SendCount, a.SendType = 1, 30, double }},
		{"get rget", "1 30 0 comm=world", func(a *action) { a.Dst, a.RecvCount, a.RecvType = 1, 30, double }},
		{"get_accumulate rget_accumulate fetch_and_op compare_and_swap", "1 30 40 0 6 comm=world", func(a *action) { blocks(a); a.Dst = 1 }},
		{"win_post win_start", "1-0 comm=world nocheck=1", func(a *action) { a.Extra, a.NoCheck = &tracing.Extra{Group: []tracing.Rank{0, 1}}, true }},
		{"win_lock win_unlock win_flush win_flush_local", "1 comm=world", func(a *action) { a.Dst = 1 }},
		{"win_lock", "1 comm=world exclusive=1", func(a *action) { a.Dst, a.Exclusive = 1, true }},
		{"file_open file_close file_sync file_set file_delete", "", func(*action) {}},
		{"file_write file_iwrite file_write_all file_iwrite_all", "30 0", func(a *action) { a.SendCount, a.SendType = 30, double }},
		{"file_read file_iread file_read_all file_iread_all", "30 0", func(a *action) { a.RecvCount, a.RecvType = 30, double }},
		{"file_sync", "began=0.5", func(a *action) { a.Extra = &tracing.Extra{Began: 0.5} }},
		{"reducescatter", "0 0 0 0 0 0", func(a *action) { a.RecvCount, a.RecvType = 5, double }},
	} {
		for name := range strings.FieldsSeq(c.names) {
			line := "0 " + name + " " + c.fields
			trace, findings := readText(t, lines(line+"|1 init"), tit.Options{})
			if len(findings) > 0 {
				t.Errorf("%s: %v", line, findings)
				continue
			}
			got := firstAction(trace)
			want := tracing.NewAction(got.Kind)
			if c.set(&want); got.Kind.String() != name || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v %+v\nwant %+v %+v", line, got, got.Extra, want, want.Extra)
			}
			covered[got.Kind] = true
		}
	}
	for _, kind := range tracing.Kinds() {
		if !covered[kind] {
			t.Errorf("there is no case for %v", kind)
		}
	}
}

func TestDefaultsAndDialects(t *testing.T) {
	for _, c := range []struct {
		name, text, want, findings string
		dialect                    tit.Dialect
	}{
		{name: "defaults", text: "0 bcast 5|0 gather 5 5|0 send 0 1 50", want: "0 bcast 5 0 6|0 gather 5 5 0 6 6|0 send 0 1 50 6"},
		{name: "doubles on one rank", text: "0 init 1|0 bcast 5|1 init|1 bcast 5", want: "0 init|0 bcast 5 0 0|1 init|1 bcast 5 0 6"},
		{name: "comment after init", text: "0 init # go|0 bcast 5", want: "0 init|0 bcast 5 0 6"},
		{name: "camel case", text: "0 allReduce 5 1|0 COMPUTE 2|0 reduceScatter 4 1", want: "0 allreduce 5 1 6|0 compute 2|0 reducescatter 4 1 6"},
		{name: "untagged by two fields", text: "0 send 0 5 1|0 recv 0 5", want: "0 send 0 0 5 1|0 recv 0 0 5 6"},
		{name: "untagged by a bare wait", text: "0 Isend 0 5 1|0 wait", want: "0 isend 0 0 5 1|0 wait"},
		{name: "tagged by four fields", text: "0 send 0 5 1|0 recv 0 5 1 6", want: "0 send 0 5 1 6|0 recv 0 5 1 6"},
		{name: "tagged by a wait", text: "0 isend 0 5 1|0 wait 0 0 5", want: "0 isend 0 5 1 6|0 wait 0 0 5"},
		{name: "either", text: "0 send 0 5 1", want: "0 send 0 5 1 6"},
		{name: "in doubt", text: "0 send 0 65 1", want: "0 send 0 65 1 6", findings: "ambiguous-dialect@t:1"},
		{name: "said to be tagged", text: "0 send 0 5 1", dialect: tit.Tagged, want: "0 send 0 5 1 6"},
		{name: "said to be untagged", text: "0 send 0 5 1", dialect: tit.Untagged, want: "0 send 0 0 5 1"},
		{name: "said wrongly", text: "0 init|0 send 0 5 1 6", dialect: tit.Untagged, want: "0 init", findings: "field-count@t:2"},
		{name: "mixed", text: "0 send 0 5 1 6|0 wait", want: "0 send 0 5 1 6|0 wait", findings: "mixed-dialects@t:2"},
		{name: "old waitall", text: "0 waitall -1 0 2", want: "0 waitall", findings: "old-retrace@t:1"},

		{name: "count left out, by another rank", text: "0 gather 5 5 0 1 1|1 gather 5 0 1 1", want: "0 gather 5 5 0 1 1|1 gather 5 0 0 1 1"},
		{name: "count left out, by a zero", text: "0 alltoall 0 1 1", want: "0 alltoall 0 0 1 1"},
		{name: "datatype left out", text: "0 gather 5 5 1 1|1 gather 5 5 1 1", want: "0 gather 5 5 1 1 6|1 gather 5 5 1 1 6"},
		{name: "displacements", text: "0 allGatherV 3 3 4 0 3 1 1|1 allToAllV 3 1 2 0 1 7 3 4 0 3 1 1",
			want: "0 allgatherv 3 3 4 1 1|1 alltoallv 3 1 2 7 3 4 1 1"},
		{name: "displacements last", text: "0 allgatherv 3 3 4 1 1 0 3|1 init", want: "0 allgatherv 3 3 4 1 1|1 init"},

		{name: "null source", text: "0 irecv -333 5 1 1|0 wait -333 0 5", want: "0 irecv -666 5 1 1|0 wait -666 0 5", findings: "null-source@t:1"},
		{name: "any source", text: "0 irecv -333 5 1 1|0 wait -333 0 5|1 send 0 5 1 1", want: "0 irecv -555 5 1 1|0 wait -555 0 5|1 send 0 5 1 1"},
		{name: "edge of a grid", text: "0 irecv -333 -444 1 1|0 irecv 1 5 1 1|1 send 0 5 1 1",
			want: "0 irecv -666 -444 1 1|0 irecv 1 5 1 1|1 send 0 5 1 1", findings: "null-source@t:1"},
		{name: "null on one tag", text: "0 irecv -333 5 1 1|0 irecv -333 6 1 1|1 send 0 6 1 1",
			want: "0 irecv -666 5 1 1|0 irecv -555 6 1 1|1 send 0 6 1 1", findings: "null-source@t:1"},
		{name: "null on one rank", text: "0 irecv -333 5 1 1|0 send 1 5 1 1|1 irecv -333 5 1 1",
			want: "0 irecv -666 5 1 1|0 send 1 5 1 1|1 irecv -555 5 1 1", findings: "null-source@t:1"},
		{name: "a sendRecv may have the tag", text: "0 irecv -333 5 1 1|0 send 1 5 1 1|1 sendRecv 1 0 1 0 1 1",
			want: "0 irecv -555 5 1 1|0 send 1 5 1 1|1 sendRecv 1 0 1 0 1 1"},
		{name: "a faulty line may be the send", text: "0 irecv -333 5 1 1|1 snd 0 5 1 1", want: "0 irecv -555 5 1 1", findings: "unknown-action@t:2"},
		{name: "-555 is never null", text: "0 irecv -555 5 1 1|0 wait -333 0 5", want: "0 irecv -555 5 1 1|0 wait -555 0 5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			trace, findings := readText(t, lines(c.text), tit.Options{Dialect: c.dialect})
			if plain(trace) != c.want || brief(findings) != c.findings {
				t.Errorf("got  %s [%s]\nwant %s [%s]", plain(trace), brief(findings), c.want, c.findings)
			}
		})
	}
}

func TestDerivedDatatypesHaveTheGivenSize(t *testing.T) {
	for _, size := range []int{0, 24} {
		trace, _ := readText(t, "0 bcast 10 0 -1", tit.Options{DerivedSize: size})
		if a := firstAction(trace); a.SendBytes() != int64(10*size) {
			t.Errorf("ten elements of %d bytes make %d", size, a.SendBytes())
		}
	}
}

func firstAction(trace *tracing.Trace) tracing.Action {
	c := trace.Cursor(0)
	c.Next()
	return c.Action()
}
