package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
)

var checkCommand = command{
	name:     "check",
	operands: "TRACE",
	summary:  "list all that is wrong with a trace",
	about: `Lists the findings about TRACE, each with its code, place, cause and remedy. It needs no platform.
A trace with warnings replays, one with gaps only with --partial, and one with errors does not.
The status is 1 if there is any finding.`,
	example: "retrace check trace.txt",
	setup: func(flags *pflag.FlagSet) action {
		var f traceFlags
		asJSON := flags.Bool("json", false, "print the findings as JSON")
		f.declareReaders(flags)
		f.chosen.Partial = true // gaps are listed like the other findings
		return func(ctx context.Context, term *terminal, operands []string) error {
			f.warnUnused(term, operands[0])
			var trace *tracing.Trace
			findings, err := untilDone(ctx, func() (findings []tracing.Finding, err error) {
				trace, findings, err = retrace.Load(ctx, operands[0], f.options())
				return findings, err
			})
			result := tally(findings)
			if err != nil && (result.Errors == 0 || ctx.Err() != nil) {
				return err
			}
			if *asJSON {
				err = printJSON(term.stdout, result)
			} else {
				err = result.write(term.stdout, trace)
			}
			if len(findings) > 0 {
				return cmp.Or(err, errReported)
			}
			return err
		}
	},
}

// checkJSON is what check --json prints.
type checkJSON struct {
	Errors   int               `json:"errors"`
	Warnings int               `json:"warnings"`
	Gaps     int               `json:"gaps"`
	Findings []tracing.Finding `json:"findings"`
}

func tally(findings []tracing.Finding) *checkJSON {
	c := &checkJSON{Findings: append([]tracing.Finding{}, findings...)}
	for _, f := range findings {
		switch f.Severity {
		case tracing.Error:
			c.Errors++
		case tracing.Partial:
			c.Gaps++
		default:
			c.Warnings++
		}
	}
	return c
}

func (c *checkJSON) write(w io.Writer, trace *tracing.Trace) error {
	var b strings.Builder
	for i := range c.Findings {
		fmt.Fprintf(&b, "%s: %v\n", c.Findings[i].Severity, &c.Findings[i])
	}
	switch {
	case len(c.Findings) == 0:
		fmt.Fprintf(&b, "No findings in %s of %s.\n", human.Count(trace.Len(), "action"), human.Count(trace.Ranks(), "rank"))
	case c.Gaps > 0:
		fmt.Fprintf(&b, "%s, %s, %s.\n", human.Count(c.Errors, "error"), human.Count(c.Gaps, "gap"), human.Count(c.Warnings, "warning"))
	default:
		fmt.Fprintf(&b, "%s, %s.\n", human.Count(c.Errors, "error"), human.Count(c.Warnings, "warning"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
