package parquet

import "github.com/retrace-mpi/retrace/tracing"

// An energyRow is a row of energy.parquet.
type energyRow struct {
	Host   string  `parquet:"host,optional"`
	Joules float64 `parquet:"joules"`
}

// WriteEnergy writes energy.parquet for the replay that w has observed, unless energy is nil.
func (w *Writer) WriteEnergy(energy *tracing.Energy) error {
	if energy == nil {
		return nil
	}
	if w.roster.Run == nil {
		return errNoReplay
	}
	return writeTable(w, energyTable, func(yield func(energyRow) bool) {
		for _, host := range energy.Hosts {
			if !yield(energyRow{validText(host.Host), host.Joules}) {
				return
			}
		}
	})
}
