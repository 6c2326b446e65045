package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/exporters/otf2"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/tit"
)

// SimGrid's replayer aborts on each of these as it is, or gives another time.
var tracesToMend = map[string]string{
	"untagged": `0 init|0 Isend 1 1e6|0 Isend 1 2e5|0 wait|0 compute 1e7|0 wait|0 allReduce 100 1e5|0 finalize
		1 init|1 Irecv 0 1e6|1 Irecv 0 2e5|1 wait|1 compute 3e6|1 wait|1 send 2 1e4 0|1 allReduce 100 1e5|1 finalize
		2 init|2 recv 1 1e4 0|2 allReduce 100 1e5|2 compute 1e6|2 finalize`,
	"pids in wait": `0 init|0 isend 1 4 90000 0|0 irecv 2 4 500 0|0 wait 3 1 4|0 compute 1e6|0 wait 1 2 4|0 finalize
		1 init|1 isend 2 4 20000 0|1 irecv 0 4 90000 0|1 wait 1 2 4|1 compute 2e6|1 wait 2 3 4|1 finalize
		2 init|2 isend 0 4 500 0|2 irecv 1 4 20000 0|2 wait 2 3 4|2 compute 3e6|2 wait 3 1 4|2 finalize`,
	"omitted count": `0 init|0 gather 9000 9000 0 1 1|0 scatter 0 700 2 0 0|0 finalize
		1 init|1 compute 1e6|1 gather 9000 0 1 1|1 scatter 0 700 2 0 0|1 finalize
		2 init|2 gather 9000 0 1 1|2 scatter 700 700 2 0 0|2 compute 2e6|2 finalize`,
	"null and any source": `0 init|0 irecv -333 1 9000 0|0 isend 1 1 9000 0|0 wait -333 0 1|0 wait 0 1 1|0 finalize
		1 init|1 irecv 0 1 9000 0|1 isend -333 1 9000 0|1 waitall 2|1 send 2 2 9000 0|1 finalize
		2 init|2 irecv -333 2 9000 0|2 wait -333 2 2|2 compute 1e6|2 finalize`,
}

func TestSimGridReplaysWhatConvertWrites(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	for name, text := range tracesToMend {
		for split, index := range map[string]string{"--split=false": "../index.txt", "--split=true": "trace.txt"} {
			t.Run(name+split, func(t *testing.T) {
				t.Parallel()
				dir := folderWith(t, map[string]string{"old.txt": strings.ReplaceAll(text, "|", "\n"), "cluster.xml": clusterXML(""), "hosts": "h0\nh1\nh2\n",
					"index.txt": "trace.txt\n"})
				_, want := replayed(t, dir, "old.txt", "--platform", "cluster.xml", "--hostfile", "hosts")
				if _, log := execute(t, dir, "retrace", "convert", "old.txt", "new", split); strings.Contains(log, "not-for-simgrid") {
					t.Error(log)
				}
				_, log := execute(t, filepath.Join(dir, "new"), append([]string{smpirun, "-no-privatize", "-np", "3", "-replay", index,
					"-platform", "../cluster.xml", "-hostfile", "../hosts", "--log=smpi_replay.thresh:verbose", preciseLayout}, fullSolver...)...)
				got := make([]float64, 3)
				for _, line := range parseLog(t, log) {
					if rank, err := strconv.Atoi(strings.Fields(line.text)[0]); err == nil {
						got[rank] = line.date
					}
				}
				wantDates(t, got, want)
			})
		}
	}
}

func TestConvertKeepsTheTimesOfAnArchive(t *testing.T) {
	for _, name := range []string{"stencil", "pipeline", "transpose"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			execute(t, dir, "retrace", "replay", testenv.Root("testdata", name, "trace.txt"), "--otf2", "archive")
			execute(t, dir, "retrace", "convert", "archive/traces.otf2", "text")
			_, want := replayed(t, dir, "archive/traces.otf2", "--platform", testenv.Root("testdata", "cluster.xml"))
			_, got := replayed(t, dir, "text/trace.txt", "--platform", testenv.Root("testdata", "cluster.xml"))
			wantDates(t, got, want)
		})
	}
}

// convertHalves converts an archive of four ranks, of which 3 and 1, in that order, make a communicator.
func convertHalves(t *testing.T, first, second tracing.Action) (dir string, err error) {
	t.Helper()
	first.Comm, second.Comm = 1, 1
	programs := slices.Repeat([][]tracing.Action{{tracing.NewAction(tracing.Barrier)}}, 4)
	programs[3], programs[1] = append([]tracing.Action{first}, programs[3]...), append([]tracing.Action{second}, programs[1]...)
	trace, err := tracing.FromActions("halves", programs, tracing.Comm{Name: "odd", Members: []tracing.Rank{3, 1}})
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	writer := otf2.New(dir)
	_, err = replay.Run(t.Context(), trace, replay.Options{Tracers: []tracing.Tracer{writer}})
	if err := cmp.Or(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	term, out := &terminal{stdout: io.Discard, stderr: io.Discard}, filepath.Join(dir, "text")
	return out, convert(t.Context(), term, new(traceFlags), tit.WriteOptions{}, filepath.Join(dir, "traces.otf2"), out)
}

func TestConvertRefusesACollectiveOfASubCommunicator(t *testing.T) {
	barrier := tracing.NewAction(tracing.Barrier)
	dir, err := convertHalves(t, barrier, barrier)
	if finding, ok := errors.AsType[*tracing.Finding](err); !ok || finding.Code != "sub-communicator" || !strings.Contains(finding.Cause, "odd") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the output is there: %v", err)
	}
}

func TestConvertGivesMessagesOfASubCommunicatorTheRanksOfTheWorld(t *testing.T) {
	send, recv := tracing.NewAction(tracing.Send), tracing.NewAction(tracing.Recv)
	send.Dst, send.Tag, send.SendCount, send.SendType = 1, 7, 100, tracing.Byte
	recv.Src, recv.Tag, recv.RecvCount, recv.RecvType = 0, 7, 100, tracing.Byte
	dir, err := convertHalves(t, send, recv)
	if err != nil {
		t.Fatal(err)
	}
	if text := readFile(t, dir, "trace.txt"); !strings.Contains(text, "3 send 1 7 100 6\n") || !strings.Contains(text, "1 recv 3 7 100 6\n") {
		t.Errorf("got\n%s", text)
	}
}
