package check

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
	"github.com/retrace-mpi/retrace/tracing"
)

// gapCauses says why a gap cannot be replayed, and what to do, by its text. That is a function,
// perhaps followed by the words with which the recorder has told what was special about the call.
var gapCauses = []struct {
	text          lazy.Pattern
	cause, remedy string
}{
	{lazy.Regexp(`got an error`), "what a call has done that fails is unknown",
		"mend that call in the program, and record again"},
	{lazy.Regexp(`THREAD_MULTIPLE`), "threads that are in MPI at once were not told apart",
		"ask MPI_Init_thread for MPI_THREAD_MULTIPLE; if the program does, record it again with this release"},
	{lazy.Regexp(`beyond this job|inter-communicator|Intercomm_|Comm_(spawn|accept|connect|join)`), "communication with another job cannot be replayed",
		"start all processes with one mpirun, if the program has such a mode; a recording made before retrace 0.3.0 lacks every inter-communicator, so record it again"},
	{lazy.Regexp(`^MPI_File_`), "the recording lacks what this call on a file did",
		"record the program again, with retrace 0.3.0 or later"},
	{lazy.Regexp(`^MPI_(Win_|R?([Pp]ut|[Gg]et|[Aa]ccumulate)|Fetch_and_op|Compare_and_swap)`), "the recording lacks what this one-sided call did",
		"record the program again, with retrace 0.3.0 or later"},
}

func (c *checker) reportGap(at place, a *tracing.Action) {
	var text string
	if a.Extra != nil {
		text = a.Extra.Call
	}
	c.report.add(gapLine, variant{int32(crc32.ChecksumIEEE([]byte(text)))}, at, 1, func() (string, string) {
		if text == tracing.StarvedThreads {
			return "the threads of this rank waited for cores, so its computations took longer than they would on free ones",
				"record with a core for each thread (mpirun --bind-to none, if the launcher binds), or with OMP_NUM_THREADS=1"
		}
		if text == tracing.TooManyThreads {
			return fmt.Sprintf("over %d threads of this rank used MPI at the same time, and some share a stream", tracing.MaxThreads), "record a run with fewer"
		}
		cause, remedy := "that cannot be replayed", "record a run that does without it"
		for _, known := range gapCauses {
			if known.text().MatchString(text) {
				cause, remedy = known.cause, known.remedy
				break
			}
		}
		function, circumstance, _ := strings.Cut(text, " ")
		if function == "MPI_THREAD_MULTIPLE" { // as recordings of 0.2.0 have it
			function, circumstance = "MPI", "while another thread was in it"
		}
		words := []string{cmp.Or(c.siteName(at), "the program"), "called", cmp.Or(function, "MPI"), circumstance}
		return strings.TrimSpace(strings.Join(words, " ")) + ": " + cause, remedy
	})
}

// siteName returns the function and the line that made a call, as far as they are known.
func (c *checker) siteName(at place) string {
	cursor := c.trace.Cursor(at.rank)
	if !cursor.SkipTo(at.index) || cursor.Call().Site == tracing.NoSite {
		return ""
	}
	return c.trace.Frame(cursor.Call().Site).CallLead().String()
}
