package otf2

import (
	"encoding/json"
	"strconv"

	"github.com/retrace-mpi/retrace/exporters/internal/export"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/otf2/wire"
)

// anchor returns what the anchor says of the run.
func (w *Writer) anchor() wire.Anchor {
	caveats := w.run.Caveats()
	a := wire.Anchor{
		EventChunk: wire.MinChunk, Creator: wire.Creator, Description: "A simulated replay",
		Properties: map[string]string{
			"OTF2::MPI_COMMUNICATION_COMPLETE": strconv.FormatBool(w.unreceived == 0),
			wire.EndProperty:                   strconv.FormatUint(w.now, 10),
		},
	}
	if libraries := export.Libraries(w.run.Run); libraries != "" {
		a.Description += ", with the collectives of " + libraries
		a.Properties[wire.LibraryProperty] = libraries
	}
	if jobs := w.run.Jobs; len(jobs) > 0 && jobs[0].Release != "" {
		a.Properties[wire.ReleaseProperty] = jobs[0].Release
	}
	if caveats.Partial {
		a.Description += ". " + export.PartialLabel
		a.Properties[wire.PartialProperty] = "true"
	}
	if len(caveats.Warnings) > 0 {
		a.Properties[wire.WarningsProperty] = listWarnings(caveats.Warnings)
	}
	return a
}

// listWarnings returns the first of the findings as JSON: the reference library reads an anchor as one chunk.
func listWarnings(findings []tracing.Finding) string {
	for {
		list, _ := json.Marshal(findings) // texts and integers always encode
		if len(list) <= wire.MinChunk/2 {
			return string(list)
		}
		findings = findings[:len(findings)/2]
	}
}
