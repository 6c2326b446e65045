package html

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// chartData is what the scripts draw. Ranks are numbered as in [analysis.Report.Ranks].
type chartData struct {
	End      float64          `json:"end"`
	Classes  []class          `json:"classes"`
	Jobs     []analysis.Job   `json:"jobs"`
	Bars     []rankBar        `json:"bars"`
	Traffic  analysis.Traffic `json:"traffic"`
	Timeline *timeline        `json:"timeline"`
}

// A rankBar is the mean time by class of Count ranks from First on.
type rankBar struct {
	First int                   `json:"first"`
	Count int                   `json:"count"`
	Times [len(classes)]float64 `json:"times"`
	// Only a bar of one rank has the rest.
	Host    string               `json:"host,omitzero"`
	Culprit analysis.RankCulprit `json:"culprit,omitzero"`
	Link    analysis.LinkCulprit `json:"link,omitzero"`
}

const maxBars = 256

func newChartData(r *analysis.Report) *chartData {
	d := &chartData{End: r.SimulatedTime, Classes: classes[:], Jobs: r.Jobs, Traffic: r.Traffic}
	group := max(1, (len(r.Ranks)+maxBars-1)/maxBars)
	for first := 0; first < len(r.Ranks); first += group {
		ranks := r.Ranks[first:min(first+group, len(r.Ranks))]
		bar := rankBar{First: first, Count: len(ranks)}
		for _, rank := range ranks {
			for i, c := range classes {
				bar.Times[i] += rank.Of(c.Class) / float64(len(ranks))
			}
		}
		if len(ranks) == 1 {
			bar.Host, bar.Culprit, bar.Link = ranks[0].Host, ranks[0].Culprit, ranks[0].Link
		}
		d.Bars = append(d.Bars, bar)
	}
	if r.Timeline != nil {
		d.Timeline = newTimeline(r)
	}
	return d
}

// pack returns the data as JSON, compressed, in base64.
func pack(d *chartData) (string, error) {
	var text strings.Builder
	encoded := base64.NewEncoder(base64.StdEncoding, &text)
	compressed, err := gzip.NewWriterLevel(encoded, 3) // higher levels take several times as long to save a tenth
	if err != nil {
		return "", err
	}
	if err := cmp.Or(json.NewEncoder(compressed).Encode(d), compressed.Close(), encoded.Close()); err != nil {
		return "", fmt.Errorf("packing the charts' data: %w", err)
	}
	return text.String(), nil
}
