package html

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// chartData is what the scripts draw, but for the timeline; types.d.ts describes it to them. Ranks are numbered as in [analysis.Report.Ranks].
type chartData struct {
	End      float64          `json:"end"`
	Window   []float64        `json:"window,omitzero"`
	Classes  []class          `json:"classes"`
	Jobs     []analysis.Job   `json:"jobs"`
	Ranks    []rankData       `json:"ranks"`
	Traffic  analysis.Traffic `json:"traffic"`
	Partners *partnerData     `json:"partners"`
	Calls    *callData        `json:"calls"`
}

// rankData has the precision that a page shows, which takes half the room.
type rankData struct {
	Number   int                   `json:"n"`
	Host     string                `json:"host"`
	Times    [len(classes)]float32 `json:"times"`
	End      float32               `json:"end"`
	Critical float32               `json:"critical,omitzero"`
	Caused   float32               `json:"caused,omitzero"`
	Measured float32               `json:"measured,omitzero"`
	Culprit  analysis.RankCulprit  `json:"culprit,omitzero"`
	Link     analysis.LinkCulprit  `json:"link,omitzero"`
}

// maxRanks bounds the ranks that a page knows. Of more, it has the one of each group that computes most.
const maxRanks = 1 << 15

func newChartData(r *analysis.Report) *chartData {
	d := &chartData{End: r.SimulatedTime, Classes: classes[:], Jobs: r.Jobs, Traffic: r.Traffic,
		Partners: newPartnerData(r.Traffic.Partners), Calls: newCallData(r)}
	if w := r.Restriction; w.From > 0 || w.To > 0 {
		d.Window = []float64{w.From, cmp.Or(w.To, r.SimulatedTime)}
	}
	group := max(1, (len(r.Ranks)+maxRanks-1)/maxRanks)
	for first := 0; first < len(r.Ranks); first += group {
		n := first
		for other := first; other < min(first+group, len(r.Ranks)); other++ {
			if r.Ranks[other].Compute > r.Ranks[n].Compute {
				n = other
			}
		}
		rank := &r.Ranks[n]
		data := rankData{Number: n, Host: rank.Host, End: float32(rank.End), Critical: float32(rank.Critical),
			Caused: float32(rank.Caused), Measured: float32(rank.Measured), Culprit: rank.Culprit, Link: rank.Link}
		for i, c := range classes {
			data.Times[i] = float32(rank.Of(c.Class))
		}
		d.Ranks = append(d.Ranks, data)
	}
	return d
}

// A textTable holds the texts that other data refers to by number. The first is empty.
type textTable struct {
	Texts   []string `json:"texts"`
	numbers map[string]int32
}

func newTextTable() textTable { return textTable{[]string{""}, map[string]int32{"": 0}} }

func (t *textTable) number(text string) int32 {
	n, known := t.numbers[text]
	if !known {
		n = int32(len(t.Texts))
		t.Texts = append(t.Texts, text)
		t.numbers[text] = n
	}
	return n
}

// partnerData is [analysis.Partners] in columns of small numbers, which compress well.
type partnerData struct {
	// Src holds differences from the entry before, and Offset leads from the source to the destination.
	Src      []int   `json:"src"`
	Offset   []int   `json:"offset"`
	Messages []int64 `json:"messages"`
	Bytes    []int64 `json:"bytes"`
	Trimmed  []int   `json:"trimmed"`
}

func newPartnerData(partners *analysis.Partners) *partnerData {
	if partners == nil || len(partners.Pairs) == 0 {
		return nil
	}
	d := &partnerData{Trimmed: partners.Trimmed}
	before := 0
	for _, pair := range partners.Pairs {
		d.Src = append(d.Src, pair.Src-before)
		d.Offset = append(d.Offset, pair.Dst-pair.Src)
		d.Messages = append(d.Messages, pair.Messages)
		d.Bytes = append(d.Bytes, pair.Bytes)
		before = pair.Src
	}
	return d
}

// pack returns the data of a report as compressed JSON.
func pack(r *analysis.Report) (string, error) {
	text, err := compress(func(w io.Writer) error {
		out := newJSONStream(w)
		out.text("{")
		out.fields(newChartData(r))
		out.text(`,"timeline":`)
		if r.Timeline != nil && r.SimulatedTime > 0 {
			writeTimeline(out, r)
		} else {
			out.text("null")
		}
		out.text("}\n")
		return cmp.Or(out.close(), r.CriticalPath.Err())
	})
	if err != nil {
		return "", fmt.Errorf("packing the charts' data: %w", err)
	}
	return text, nil
}

// compress returns what a function writes, in the form that unpack.js reads: gzip in base64.
func compress(write func(io.Writer) error) (string, error) {
	var text strings.Builder
	encoded := base64.NewEncoder(base64.StdEncoding, &text)
	compressed, err := gzip.NewWriterLevel(encoded, 3) // higher levels take several times as long to save a tenth
	if err != nil {
		return "", err
	}
	err = cmp.Or(write(compressed), compressed.Close(), encoded.Close())
	return text.String(), err
}
