package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Note is something that the head of an output says about the whole run.
type Note struct {
	// Topic is "partial", "warning" or "collectives".
	Topic, Text string
}

// PartialLabel is what a viewer shows, without being asked, of a run that is partial.
const PartialLabel = "PARTIAL: the recording lacks part of the run"

const maxNotes = 100

// MaxTextLength bounds the characters of a note or a name, for viewers that read a line into a fixed buffer.
const MaxTextLength = 600

// Notes returns the caveats of a run, those that make it partial first, and whose collectives it has.
func Notes(run *tracing.Run) []Note {
	var notes []Note
	warnings := run.Caveats().Warnings
	for i, finding := range warnings {
		if i == maxNotes {
			notes = append(notes, Note{string(finding.Severity), fmt.Sprintf("and %d more, which `retrace check` lists", len(warnings)-i)})
			break
		}
		notes = append(notes, Note{string(finding.Severity), fmt.Sprintf("%.*s", MaxTextLength, finding.Brief())})
	}
	if libraries := Libraries(run); libraries != "" {
		notes = append(notes, Note{"collectives", libraries})
	}
	return notes
}

// Libraries names the MPI libraries whose algorithms the collectives of a run follow, in the order of the jobs.
func Libraries(run *tracing.Run) string {
	var names []string
	for _, job := range run.Jobs {
		if !slices.Contains(names, job.MPI) {
			names = append(names, job.MPI)
		}
	}
	return strings.Join(names, ", ")
}
