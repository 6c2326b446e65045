package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/schollz/progressbar/v3"

	"github.com/retrace-mpi/retrace/tracing"
)

// A terminal is where a command speaks: results on stdout, all else on stderr.
type terminal struct {
	stdout, stderr io.Writer
	// interactive says that a person is watching stderr.
	interactive bool
	// quiet drops warnings, and noProgress the bar.
	quiet, noProgress bool
}

func newTerminal(stdout, stderr *os.File) *terminal {
	return &terminal{stdout: stdout, stderr: stderr, interactive: isatty.IsTerminal(stderr.Fd())}
}

func (t *terminal) warnf(format string, args ...any) {
	if !t.quiet {
		fmt.Fprintf(t.stderr, "warning: %s\n", fmt.Sprintf(format, args...))
	}
}

// warn prints the warnings among findings. The errors are in the error that comes with them.
func (t *terminal) warn(findings []tracing.Finding) {
	for i := range findings {
		if findings[i].Severity == tracing.Warning {
			t.warnf("%v", &findings[i])
		}
	}
}

// warnOfGaps says what a trace that is replayed all the same lacks. It does so however quiet the terminal is.
func (t *terminal) warnOfGaps(trace *tracing.Trace) {
	for _, finding := range trace.Warnings() {
		if finding.Severity == tracing.Partial {
			fmt.Fprintf(t.stderr, "warning: the recording is partial: %v\n", &finding)
		}
	}
}

// patience is how long work goes on before its progress is shown.
const patience = 500 * time.Millisecond

// progress returns a function that draws a bar once the work has proved long,
// and one that wipes the bar. The first is nil when nobody is watching.
func (t *terminal) progress(label string) (update func(done, total int), wipe func()) {
	if !t.interactive || t.noProgress {
		return nil, func() {}
	}
	start := time.Now()
	var bar *progressbar.ProgressBar
	update = func(done, total int) {
		if bar == nil {
			if time.Since(start) < patience {
				return
			}
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(t.stderr),
				progressbar.OptionSetDescription(label), progressbar.OptionThrottle(patience/5),
				progressbar.OptionClearOnFinish())
		}
		_ = bar.Set(done) // a bar that cannot be drawn is no reason to stop
	}
	return update, func() {
		if bar != nil {
			_ = bar.Finish()
		}
	}
}
