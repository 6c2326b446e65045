package transcript

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/retrace-mpi/retrace/internal/unpack"
	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/tracing"
)

const world, self ring.Handle = 1, 2

// A recorder makes the records of rank 0 of eight, as the real one would.
type recorder struct {
	testing.TB
	transcript *Transcript
	sites      map[string]uint32
	slot       ring.Record
}

func newRecorder(t testing.TB) *recorder { return newRecorderOf(t, false) }

func newRecorderOf(t testing.TB, plain bool) *recorder {
	r := &recorder{TB: t, transcript: New(Folder{Path: t.TempDir(), Plain: plain}, []string{"program"}), sites: map[string]uint32{}}
	r.site("MPI_Init")
	r.text("Open MPI v4.1.4", "openmpi", "node")
	r.call("MPI_Init", ring.Record{Object: self, Send: ring.Side{Count: 8}})
	return r
}

func (r *recorder) take(record ring.Record) {
	r.slot = record
	if err := r.transcript.Take(&r.slot); err != nil {
		r.Fatal(err)
	}
}

func (r *recorder) text(texts ...string) {
	for _, text := range texts {
		piece := ring.Record{Type: ring.Text}
		copy(piece.Bytes(), text)
		r.take(piece)
	}
}

func (r *recorder) site(name string) uint32 {
	if r.sites[name] == 0 {
		r.sites[name] = uint32(len(r.sites) + 1)
		r.stack(r.sites[name], name)
	}
	return r.sites[name]
}

// stack notes one of a single frame, in a file that is not there.
func (r *recorder) stack(number uint32, name string) {
	object := ring.Note{Type: ring.Object}
	object.SetTexts("absent", "")
	r.transcript.TakeNote(&object)
	stack := ring.Note{Type: ring.CallStack, Number: number}
	stack.SetStack(name, ring.Frame(number))
	r.transcript.TakeNote(&stack)
}

func (r *recorder) call(name string, record ring.Record) {
	record.Site = r.site(name)
	record.Comm = max(record.Comm, world)
	r.take(record)
}

func (r *recorder) irecv(request ring.Handle) {
	r.call("MPI_Irecv", ring.Record{Request: request, Recv: ring.Side{Peer: int32(tracing.AnySource), Tag: int32(tracing.AnyTag), Count: 1, Size: 8}})
}

func (r *recorder) wait(request ring.Handle, status ring.Side) {
	r.take(ring.Record{Type: ring.Request, Request: request, Recv: status})
	r.call("MPI_Wait", ring.Record{})
}

// lines ends the recording, and returns the lines of the given actions, without their rank.
func (r *recorder) lines(actions ...string) (lines []string) {
	if err := r.transcript.Close(); err != nil {
		r.Fatal(err)
	}
	return r.written(actions...)
}

func (r *recorder) path() string {
	return filepath.Join(r.transcript.folder.Path, r.transcript.folder.nameOf(0))
}

// written returns such lines of the file as it is now.
func (r *recorder) written(actions ...string) (lines []string) {
	file, err := os.Open(r.path())
	if err != nil {
		r.Fatal(err)
	}
	defer file.Close()
	content, _, err := unpack.NewReader(file)
	if err != nil {
		r.Fatal(err)
	}
	text, err := io.ReadAll(content)
	if err != nil {
		r.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line)[1:]; slices.Contains(actions, words[0]) {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func TestAnIrecvLearnsItsStatusHoweverLate(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := newRecorderOf(t, rapid.Bool().Draw(rt, "plain"))
		var want []string
		var pending []ring.Handle
		for range rapid.IntRange(1, 6).Draw(rt, "steps") {
			pending = append(pending, ring.Handle(len(want)))
			r.irecv(ring.Handle(len(want)))
			want = append(want, "irecv -555 -444 1 8B ")
			for range rapid.SampledFrom([]int{0, 0, 1, 1, 9000, 16000}).Draw(rt, "lines between") {
				r.call("MPI_Barrier", ring.Record{})
			}
			if rapid.Bool().Draw(rt, "flushes") {
				if err := r.transcript.Flush(); err != nil || len(r.written("irecv")) != len(want) {
					rt.Fatalf("after a flush the file lacks some of %d irecvs (%v)", len(want), err)
				}
			}
			for len(pending) > 0 && rapid.Bool().Draw(rt, "completes") {
				i := rapid.IntRange(0, len(pending)-1).Draw(rt, "which")
				status := ring.Side{Peer: 7, Tag: rapid.Int32Min(0).Draw(rt, "tag"), Count: 8 * rapid.Int64Range(1, 1<<50).Draw(rt, "count")}
				r.wait(pending[i], status)
				want[pending[i]] = fmt.Sprintf("irecv 7 %d %d 8B ", status.Tag, status.Count/8)
				pending = slices.Delete(pending, i, i+1)
			}
		}
		if got := r.lines("irecv"); !slices.EqualFunc(got, want, strings.HasPrefix) {
			rt.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestPollsFoldWithTheComputationBetweenThem(t *testing.T) {
	r := newRecorder(t)
	for range 3 {
		r.call("MPI_Test", ring.Record{Computed: time.Second, Took: 2 * time.Second})
		r.call("MPI_Iprobe", ring.Record{Computed: time.Second})
	}
	r.call("MPI_Comm_free", ring.Record{Comm: self, Computed: time.Second, Took: 3 * time.Second})
	want := []string{"compute 1s", "poll 6 5s site=2 took=6", "compute 4s"}
	if got := r.lines("compute", "poll"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACallbackComputesAndItsCallMayWait(t *testing.T) {
	r := newRecorder(t)
	for _, outer := range []string{"MPI_Comm_dup", "MPI_Comm_free"} {
		r.call(outer, ring.Record{Flags: ring.Interrupted, Computed: time.Second, Took: 2 * time.Second})
		r.call("MPI_Barrier", ring.Record{})
		r.call(outer, ring.Record{Flags: ring.Interrupted, Took: 4 * time.Second})
		r.call("MPI_Barrier", ring.Record{})
		r.call(outer, ring.Record{Comm: self, Object: 9})
	}
	want := []string{"compute 1s", "barrier site=3 took=2", "compute 4s", "barrier site=3", "compute 3s", "barrier site=3", "compute 4s", "barrier site=3"}
	if got := r.lines("compute", "barrier"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestElementsTooLargeForATraceAreBytes(t *testing.T) {
	r := newRecorder(t)
	r.call("MPI_Send_c", ring.Record{Send: ring.Side{Peer: 1, Count: 3, Size: 1 << 31}})
	if got := r.lines("send"); len(got) != 1 || !strings.HasPrefix(got[0], "send 1 0 6442450944 ") {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAFinishedRankHasItsLastLine(t *testing.T) {
	r := newRecorder(t)
	if got := r.lines("finalize"); got != nil {
		t.Errorf("a rank that never ended has %q", got)
	}
	r = newRecorder(t)
	r.call("MPI_Finalize", ring.Record{})
	r.call("MPI_Barrier", ring.Record{})
	if got := r.lines("finalize", "barrier"); len(got) != 2 || !strings.HasPrefix(got[1], "finalize") {
		t.Errorf("a barrier inside MPI_Finalize gives %q", got)
	}
}

func TestRequestsLeftAtTheEndAreFreed(t *testing.T) {
	r := newRecorder(t)
	r.irecv(1)
	r.irecv(2)
	r.wait(1, ring.Side{})
	r.call("MPI_Finalize", ring.Record{})
	if got := r.lines("request_free"); len(got) != 1 || !strings.HasPrefix(got[0], "request_free req=2 ") {
		t.Errorf("got %q", got)
	}
}

func TestMemoryDoesNotFollowTheLengthOfARun(t *testing.T) {
	r := newRecorder(t)
	r.irecv(0)
	heapAfter := func(rounds ring.Handle) int64 {
		for handle := range rounds {
			r.irecv(10 + handle)
			r.call("MPI_Comm_dup", ring.Record{Object: 10 + handle})
			r.call("MPI_Barrier", ring.Record{Comm: 10 + handle})
			r.call("MPI_Comm_free", ring.Record{Comm: 10 + handle})
			r.wait(10+handle, ring.Side{})
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const rounds = 50000
	if early, late := heapAfter(10000), heapAfter(rounds); late-early > 2*rounds {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	runtime.KeepAlive(r)
}

func BenchmarkExchange(b *testing.B) {
	r := newRecorder(b)
	for b.Loop() {
		r.call("MPI_Irecv", ring.Record{Computed: 31, Took: 57, Request: 1, Recv: ring.Side{Count: 1, Size: 8}})
		r.call("MPI_Isend", ring.Record{Computed: 28, Took: 163, Request: 2, Send: ring.Side{Count: 1, Size: 8}})
		r.take(ring.Record{Type: ring.Request, Request: 1, Recv: ring.Side{Count: 8}})
		r.take(ring.Record{Type: ring.Request, Request: 2})
		r.call("MPI_Waitall", ring.Record{Computed: 33, Took: 412})
	}
}
