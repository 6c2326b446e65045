package retrace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
)

// verdicts loads a trace, and gives its findings as "severity code".
func verdicts(t *testing.T, path string) string {
	t.Helper()
	_, findings, _ := retrace.Load(t.Context(), path, retrace.LoadOptions{})
	var words []string
	for _, f := range findings {
		words = append(words, fmt.Sprint(f.Severity, " ", f.Code))
	}
	return strings.Join(words, ", ")
}

func TestLinesThatFitBothDialectsAreRefusedForEveryDatatype(t *testing.T) {
	const lastDatatype = 59
	for third := 0; third <= lastDatatype+1; third++ {
		want := "error ambiguous-dialect"
		if third > lastDatatype {
			want = ""
		}
		if got := verdicts(t, write(t, "t.txt", fmt.Sprintf("0 send 1 65 %d|1 recv 0 65 %[1]d", third))); got != want {
			t.Errorf("with %d last: got %q, want %q", third, got, want)
		}
	}
}

func TestATraceThatHasLostItsWaitsIsPartial(t *testing.T) {
	const sends, receives = "|1 send 0 0 8 6|1 send 0 0 8 6", "|1 recv 0 0 8 6|1 recv 0 0 8 6"
	for _, c := range []struct{ name, text, want string }{
		{"two receives", "0 irecv 1 0 8 6|0 irecv 1 0 8 6" + sends, "partial never-waited"},
		{"persistent receives", "0 Start 0 0 8 6|0 Start 0 0 8 6" + sends, "partial never-waited"},
		{"collectives", "0 ibarrier|0 ibarrier|1 ibarrier|1 ibarrier|1 waitall", "partial never-waited"},
		{"one receive", "0 irecv 1 0 8 6|0 irecv 1 0 8 6|0 wait 1 0 0" + sends, "warning never-waited"},
		{"one on each rank", "0 irecv 1 0 8 6|0 send 1 0 8 6|1 irecv 0 0 8 6|1 send 0 0 8 6", "warning never-waited"},
		{"sends", "0 isend 1 0 8 6|0 isend 1 0 8 6" + receives, "warning never-waited"},
		{"a recorder that loses no wait", "0 irecv 1 0 8 6 req=1|0 irecv 1 0 8 6 req=2" + sends, "warning never-waited"},
	} {
		if got := verdicts(t, write(t, "t.txt", c.text)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestALaterWaitallHidesNoLostWaitsOfTheRecorder(t *testing.T) {
	const recorded, step = "1.500000_rank-1.txt", "0 irecv 0 0 8 6|0 send 0 0 8 6|"
	for _, c := range []struct{ name, file, text, want string }{
		{"three steps without", recorded, step + step + step + step + "0 waitall 1", "partial never-waited"},
		{"one may listen", recorded, step + step + "0 waitall 1", ""},
		{"in two parts", recorded, step + step + step + step + "0 waitall 2|0 compute 1|0 waitall 2", ""},
		{"spared for waits", recorded, step + step + step + "0 waitall 1|0 wait 0 0 0|0 wait 0 0 0", ""},
		{"typed", "t.txt", step + step + step + step + "0 waitall 1", ""},
	} {
		if got := verdicts(t, write(t, c.file, c.text)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
