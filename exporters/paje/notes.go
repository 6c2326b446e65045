package paje

import "github.com/retrace-mpi/retrace/exporters/internal/export"

// writeNotes says what holds for the whole run. ViTE warns of comment lines, so
// each note is an event. Those of a partial run are on a row that says so.
func (f *file) writeNotes() {
	notes := export.Notes(f.roster.Run)
	if len(notes) == 0 {
		return
	}
	holder, holderType := top, root
	if f.roster.Caveats().Partial {
		f.printf("%d %s %s PARTIAL\n", defineContainerType, partialType, root)
		holder = f.create(partialType, top, export.PartialLabel)
		holderType = partialType
	}
	f.printf("%d %s %s NOTE\n", defineEventType, noteType, holderType)
	for _, note := range notes {
		f.printf("%d%s %s%s %s\n", newEvent, f.date, noteType, holder.bytes(), quote(note.Topic+": "+note.Text))
	}
}
