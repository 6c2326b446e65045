package parquet_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/internal/testkit/exporttest"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/internal/version"
	"github.com/retrace-mpi/retrace/tracing"
)

// pythonExit ends a script without Python's shutdown, in which a thread of pyarrow now and then waits for ever.
const pythonExit = "\nimport os, sys\nsys.stdout.flush()\nos._exit(0)"

func pandasPrints(t *testing.T, dir, script, want string) {
	t.Helper()
	python := exec.Command(testenv.Python(t, "pandas, pyarrow"), "-W", "error::UserWarning", "-c",
		"import pandas\nread = lambda table: pandas.read_parquet(table + '.parquet')"+script+pythonExit)
	python.Dir = dir
	if out, err := python.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != strings.TrimSpace(want) {
		t.Errorf("pandas: %v\n%s\nwant:\n%s", err, out, want)
	}
}

func TestPandasTypesAndMetadata(t *testing.T) {
	s := exporttest.TwoJobs(t)
	s.Options.Config = []string{"network/TCP-gamma:0", "network/crosstraffic:0"}
	dir, _ := explain(t, s)
	pandasPrints(t, dir, `
for table in ['events', 'messages', 'ranks', 'links', 'critical_path']:
    frame = read(table)
    print(table, *(f'{name}:{kind}'.replace('object', 'str') for name, kind in frame.dtypes.items()))
    assert len(frame) and frame.attrs == read('ranks').attrs
print(frame.attrs)
print(list(read('ranks').host[:4]))`, `
events job:str rank:int32 pid:int32 host:str action:str start:float64 end:float64 peer:Int32 root:Int32 tag:Int32 bytes:Int64 `+
		`flops:float64 file:str line:Int64 step:Int64 comm:Int32 recv_peer:Int32 recv_tag:Int32 recv_bytes:Int64 seconds:float64 algorithm:str `+
		`function:str region:str site_file:str site_line:Int64 measured:float64 thread:int32 compute:float64 `+
		`late_sender:float64 late_receiver:float64 wait_in_collective:float64 transfer:float64 contention:float64 no_progress:float64 io:float64 culprit_rank:Int32 culprit_link:str
messages job:str src:int32 dst:int32 tag:Int32 bytes:int64 collective:str sent:float64 received:float64 id:int64 comm:int32 send_step:Int64 recv_step:Int64 one_sided:str role:str
ranks job:str rank:int32 pid:int32 host:str start:float64 end:float64 measured:float64 measured_core_wait:float64 measured_core_wait_in_calls:float64
links link:str bandwidth:float64 messages:int64 bytes:int64 busy:float64 contention:float64 critical:float64 label:str
critical_path job:str rank:int32 pid:int32 host:str action:str start:float64 end:float64 class:str peer:Int32 link:str file:str line:Int64 `+
		`step:Int64 function:str region:str site_file:str site_line:Int64
{'retrace.mpi': 'simgrid\nsimgrid', 'retrace.options': 'network/TCP-gamma:0\nnetwork/crosstraffic:0', 'retrace.partial': 'false', 'retrace.platform': 'odd.xml', `+
		`'retrace.trace': 'trace.txt\ntrace.txt', 'retrace.version': '`+version.String()+`', 'retrace.warnings': '[]'}
['0', '2', 'say "hi"\\', 'two\nlines # 100%']`)
}

func TestPandasValuesOfEachFamilyOfActions(t *testing.T) {
	on := func(comm tracing.CommID, a tracing.Action) tracing.Action { a.Comm = comm; return a }
	listed := func(kind tracing.Kind, send, recv []int64) tracing.Action {
		a := exporttest.Collective(kind, 2)
		a.Extra = &tracing.Extra{SendCounts: send, RecvCounts: recv}
		return a
	}
	exchange := func(peer tracing.Rank, sent, received int64) tracing.Action {
		a := exporttest.Send(tracing.SendRecv, peer, 5, sent)
		a.Src, a.RecvTag, a.RecvCount, a.RecvType = peer, 5, received, tracing.Double
		return a
	}
	wait := tracing.NewAction(tracing.Wait)
	wait.Src, wait.Dst, wait.Tag = 0, 1, 3
	reduce := exporttest.Collective(tracing.Reduce, 4)
	reduce.Amount = 7
	const reversed = 1
	both := []tracing.Action{
		tracing.NewAction(tracing.Barrier), reduce, exporttest.Collective(tracing.Alltoall, 3),
		listed(tracing.Gatherv, nil, []int64{2, 2}), listed(tracing.Scatterv, []int64{2, 2}, nil),
		listed(tracing.Alltoallv, []int64{1, 4}, []int64{4, 4}), listed(tracing.ReduceScatter, nil, []int64{1, 2}),
		on(reversed, exporttest.Collective(tracing.Bcast, 1)),
	}
	dir, _ := write(t, exporttest.Of(exporttest.Trace(t, [][]tracing.Action{
		append([]tracing.Action{
			exporttest.Compute(2.5), exporttest.Send(tracing.Isend, 1, 3, 10), wait, exchange(1, 1, 2),
			exporttest.Recv(tracing.Recv, tracing.AnySource, tracing.AnyTag, -1), exporttest.Send(tracing.Send, tracing.ProcNull, 0, 1),
			on(reversed, exporttest.Send(tracing.Send, 0, 8, 1)),
		}, both...),
		append([]tracing.Action{
			exporttest.Recv(tracing.Recv, 0, 3, 10), exchange(0, 2, 1), exporttest.Send(tracing.Send, 0, 4, 6),
			on(reversed, exporttest.Recv(tracing.Recv, 1, 8, 1)),
		}, both...),
	}, tracing.Comm{Name: "reversed", Members: []tracing.Rank{1, 0}})))
	pandasPrints(t, dir, `
events = read('events').query('rank == 0')
print(events['action peer root tag bytes flops line comm recv_peer recv_tag recv_bytes'.split()].to_csv(index=False), end='')
messages = read('messages').query('collective.isna()').sort_values('tag', kind='stable')
print(messages.query('tag != 5')['src dst tag bytes comm send_step recv_step'.split()].to_csv(index=False))`, `
action,peer,root,tag,bytes,flops,line,comm,recv_peer,recv_tag,recv_bytes
compute,,,,,2.5,1,,,,
isend,1,,3,80,,2,0,,,
wait,1,,3,,,3,,,,
sendRecv,1,,5,8,,4,0,1,5,16
recv,,,,,,5,0,,,
send,,,0,8,,6,0,,,
send,1,,8,8,,7,1,,,
barrier,,,,,,8,0,,,
reduce,,1,,32,7.0,9,0,,,
alltoall,,,,24,,10,0,,,24
gatherv,,1,,16,,11,0,,,32
scatterv,,1,,32,,12,0,,,16
alltoallv,,,,40,,13,0,,,64
reducescatter,,,,24,0.0,14,0,,,
bcast,,0,,8,,15,1,,,
src,dst,tag,bytes,comm,send_step,recv_step
0,1,3,80,0,1,0
1,0,4,48,0,2,4
0,1,8,8,1,6,3`)
}

func TestPandasReadsSeveralRowGroups(t *testing.T) {
	dir, log := write(t, exporttest.Of(exporttest.Ring(t, 1, 8, 4000)))
	pandasPrints(t, dir, `
import pyarrow.parquet
events, messages = read('events'), read('messages')
assert pyarrow.parquet.ParquetFile('events.parquet').num_row_groups > 1
assert events.end.is_monotonic_increasing and (events.groupby('rank').host.nunique() == 1).all()
print(len(events), '%.17g' % events.end.max(), len(messages), messages.bytes.sum(), messages.received.isna().sum())`,
		fmt.Sprintf("%d %.17g %d %d 1", len(log.Actions), log.Result.SimulatedTime, len(log.Messages), log.Result.Jobs[0].Bytes))
}

func TestPandasReadsEmptyTables(t *testing.T) {
	dir, _ := explain(t, exporttest.Of(exporttest.Trace(t, [][]tracing.Action{{exporttest.Compute(1)}})))
	pandasPrints(t, dir, "\nprint(read('messages').shape, read('links').shape, read('messages').tag.dtype)", "(0, 14) (0, 8) Int32")
}

func TestFastparquetReadsWhatPyarrowDoes(t *testing.T) {
	testenv.Python(t, "fastparquet")
	for name, s := range map[string]exporttest.Scenario{
		"odd names":          exporttest.TwoJobs(t),
		"several row groups": exporttest.Of(exporttest.Ring(t, 1, 8, 4000)),
		"no messages":        exporttest.Of(exporttest.Trace(t, [][]tracing.Action{{exporttest.Compute(1)}})),
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := explain(t, s)
			pandasPrints(t, dir, `
import glob
values = lambda frame: {name: column.astype(object).where(column.notna(), None).tolist() for name, column in frame.items()}
for file in sorted(glob.glob('*.parquet')):
    fast, arrow = (pandas.read_parquet(file, engine=engine) for engine in ['fastparquet', 'pyarrow'])
    assert values(fast) == values(arrow) and fast.attrs == arrow.attrs, file
print(len(glob.glob('*.parquet')))`, fmt.Sprint(len(parquet.Tables(dir))))
		})
	}
}

func TestStatisticsBoundEachRowGroup(t *testing.T) {
	dir, _ := write(t, exporttest.Of(exporttest.Ring(t, 1, 8, 4000)))
	pandasPrints(t, dir, `
import pyarrow.compute, pyarrow.parquet
for table in ['events', 'messages', 'ranks']:
    file = pyarrow.parquet.ParquetFile(table + '.parquet')
    for group in range(file.num_row_groups):
        for index, column in enumerate(file.read_row_group(group).columns):
            stated, true = file.metadata.row_group(group).column(index).statistics, pyarrow.compute.min_max(column).as_py()
            assert (stated.min, stated.max, stated.null_count) == (true['min'], true['max'], column.null_count), (table, index, stated)
    print(table, file.num_row_groups > 0)`, "events True\nmessages True\nranks True")
}

func TestSecondsAreNoFlops(t *testing.T) {
	measured, sleep := exporttest.Compute(0.25), tracing.NewAction(tracing.Sleep)
	measured.InSeconds, sleep.Amount = true, 2
	dir, _ := write(t, exporttest.Of(exporttest.Trace(t, [][]tracing.Action{{exporttest.Compute(7), measured, sleep}})))
	pandasPrints(t, dir, "\nprint(read('events')[['action', 'flops', 'seconds']].to_csv(index=False))",
		"action,flops,seconds\ncompute,7.0,\ncompute,,0.25\nsleep,,2.0")
}
