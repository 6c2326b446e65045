package export

import (
	"fmt"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Note is something that the head of an output says about the whole run.
type Note struct {
	// Topic is "partial" or "warning".
	Topic, Text string
}

// PartialLabel is what a viewer shows, without being asked, of a run that is partial.
const PartialLabel = "PARTIAL: the recording lacks part of the run"

// maxNotes bounds the notes, and maxNoteLength the characters of each, since viewers read lines into fixed buffers.
const (
	maxNotes      = 100
	maxNoteLength = 600
)

// Notes returns the caveats of a run, those that make it partial first.
func Notes(run *tracing.Run) []Note {
	var notes []Note
	warnings := run.Caveats().Warnings
	for i, finding := range warnings {
		if i == maxNotes {
			notes = append(notes, Note{string(finding.Severity), fmt.Sprintf("and %d more, which `retrace check` lists", len(warnings)-i)})
			break
		}
		notes = append(notes, Note{string(finding.Severity), fmt.Sprintf("%.*s", maxNoteLength, finding.Brief())})
	}
	return notes
}
