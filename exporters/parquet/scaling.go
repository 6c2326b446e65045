package parquet

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/version"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// ScalingTable is the file that [WriteScaling] makes.
const ScalingTable = "scaling.parquet"

// A scalingRow is a row of scaling.parquet.
type scalingRow struct {
	Platform      string   `parquet:"platform,optional"`
	Ranks         int64    `parquet:"ranks"`
	Nodes         int64    `parquet:"nodes"`
	Extrapolated  bool     `parquet:"extrapolated"`
	Recordings    int64    `parquet:"recordings"`
	Time          float64  `parquet:"time"`
	Low           float64  `parquet:"low"`
	High          float64  `parquet:"high"`
	Speedup       float64  `parquet:"speedup"`
	Efficiency    float64  `parquet:"efficiency"`
	Parallel      float64  `parquet:"parallel"`
	LoadBalance   float64  `parquet:"load_balance"`
	Serialisation float64  `parquet:"serialisation"`
	Transfer      float64  `parquet:"transfer"`
	Computation   float64  `parquet:"computation"`
	Cause         string   `parquet:"cause,optional"`
	CauseShare    *float64 `parquet:"cause_share"`
	IO            float64  `parquet:"io"`
}

// WriteScaling writes a table with a row for each platform and size into a folder.
func WriteScaling(dir string, s *analysis.Scaling) error {
	var rows []scalingRow
	for _, curve := range s.Curves {
		for _, p := range curve.Points {
			row := scalingRow{
				Platform: validText(curve.Platform), Ranks: int64(p.Ranks), Nodes: int64(p.Nodes),
				Extrapolated: p.Recordings == 0, Recordings: int64(p.Recordings),
				Time: p.Time, Low: p.Low, High: p.High, Speedup: p.Speedup, Efficiency: p.Efficiency,
				Parallel: p.POP.Parallel, LoadBalance: p.POP.LoadBalance, Serialisation: p.POP.Serialisation, Transfer: p.POP.Transfer,
				Computation: p.Computation, IO: p.POP.IO,
			}
			if len(p.Causes) > 0 {
				row.Cause = validText(p.Causes[0].Name)
				row.CauseShare = &p.Causes[0].Share
			}
			rows = append(rows, row)
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	t, err := createFile[scalingRow](filepath.Join(dir, ScalingTable), map[string]string{
		"retrace.trace":    strings.Join(s.Recordings, "\n"),
		"retrace.basis":    s.Basis(),
		"retrace.version":  version.String(),
		"retrace.warnings": jsonText(s.Warnings),
	})
	if err != nil {
		return err
	}
	return cmp.Or(t.add(slices.Values(rows)), t.Close())
}
