package html

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// The rows that tables show at a time.
const (
	maxRows     = 400
	shownLinks  = 20
	shownAwaits = 8
)

func jobsTable(r *analysis.Report) table {
	type job struct {
		analysis.Job
		number int
	}
	jobs := make([]job, len(r.Jobs))
	for i := range jobs {
		jobs[i] = job{r.Jobs[i], i + 1}
	}
	start := func(j *job) float64 { return j.Start }
	return newTable("jobs", "Jobs", jobs, maxRows,
		textColumn("job", func(j *job) cell { return cell{Text: fmt.Sprintf("%d, %s", j.number, j.Name)} }),
		textColumn("collectives", func(j *job) cell { return cell{Text: j.MPI} }),
		countColumn("ranks", func(j *job) float64 { return float64(j.Ranks) }),
		numberColumn("start", "", start, func(j *job) cell { return cell{Text: human.Seconds(j.Start)} }),
		secondsColumn("end", "", func(j *job) float64 { return j.End }),
		figureColumn("slowdown", "How many times longer it takes than alone on its hosts",
			func(times float64) string { return fmt.Sprintf("%.3g ×", times) }, func(j *job) float64 { return j.Slowdown }),
	)
}

func linksTable(r *analysis.Report) table {
	type link = analysis.Link
	return newTable("links", "Hottest links", r.Links, shownLinks,
		textColumn("link", func(l *link) cell { return cell{Text: cmp.Or(l.Label, l.Name), Title: l.Name, Code: l.Label == ""} }),
		figureColumn("bandwidth", "", func(rate float64) string { return human.Bytes(rate) + "/s" }, func(l *link) float64 { return l.Bandwidth }),
		figureColumn("carried", "", human.Bytes, func(l *link) float64 { return float64(l.Bytes) }),
		shareColumn("busy", "", func(l *link) float64 { return r.BusyShare(*l) }),
		secondsColumn("contention", "Time that ranks lost to it, summed over ranks", func(l *link) float64 { return l.Contention }),
		secondsColumn("on the path", "The part that lengthens the run", func(l *link) float64 { return l.Critical }),
	)
}

func awaitedTable(r *analysis.Report) table {
	type rank struct{ *analysis.RankTimes }
	var awaited []rank
	waiting := 0.0
	for i := range r.Ranks {
		if r.Ranks[i].Caused > 0 {
			awaited = append(awaited, rank{&r.Ranks[i]})
			waiting += r.Ranks[i].Caused
		}
	}
	slices.SortStableFunc(awaited, func(a, b rank) int { return cmp.Compare(b.Caused, a.Caused) })
	return newTable("awaited", "Most awaited ranks", awaited, shownAwaits,
		textColumn("rank", func(a *rank) cell {
			c := cell{Text: a.Rank.String(), Title: "Show this rank alone"}
			if len(r.Jobs) > 1 {
				c.Text = strconv.Itoa(int(a.Job)+1) + ":" + c.Text
				c.Note = r.Jobs[a.Job].Name
			}
			c.Rank = c.Text
			return c
		}),
		textColumn("host", func(a *rank) cell { return cell{Text: a.Host, Code: true} }),
		secondsColumn("others waited", "", func(a *rank) float64 { return a.Caused }),
		shareColumn("of all waiting", "", func(a *rank) float64 { return a.Caused / waiting }),
	)
}
