package html

import (
	"slices"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A profile is the time of a run, summed in one way.
type profile struct {
	// By names that way, and About explains it.
	By, About string
	Table     table
}

// A profileRow is a row of any profile. Its tally is the sum over so many ranks.
type profileRow struct {
	name, region, action, job cell
	analysis.Tally
	ranks float64
}

// profiles returns those that the trace allows.
func profiles(r *analysis.Report) []profile {
	all := []profile{profileBySite(r), profileByRegion(r)}
	return slices.DeleteFunc(all, func(p profile) bool { return p.Table.Count == 0 })
}

func profileBySite(r *analysis.Report) profile {
	ranksOf := map[string]int{}
	for _, job := range r.Jobs {
		ranksOf[job.Name] += job.Ranks // the profile sums jobs of one name
	}
	var rows []profileRow
	var hasSites, hasRegions bool
	for _, row := range r.Profile {
		if row.Seconds == 0 && row.Measured == 0 {
			continue
		}
		site := row.Site()
		hasSites = hasSites || site != tracing.Site{}
		hasRegions = hasRegions || row.Region != ""
		rows = append(rows, profileRow{name: cell{Text: site.String(), Title: site.Position().String(), Code: true},
			region: cell{Text: row.Region}, action: cell{Text: row.Action}, job: cell{Text: row.Job},
			Tally: row.Tally, ranks: float64(ranksOf[row.Job])})
	}
	p := profile{By: "action", About: "The trace names no sites."}
	var columns []column[profileRow]
	if hasSites {
		p = profile{By: "site", About: "A site is where MPI is called. A computation has the site of the call that follows it."}
		columns = append(columns, textColumn("site", func(row *profileRow) cell { return row.name }))
	}
	if hasRegions {
		columns = append(columns, textColumn("region", func(row *profileRow) cell { return row.region }))
	}
	if len(r.Jobs) > 1 {
		columns = append(columns, textColumn("job", func(row *profileRow) cell { return row.job }))
	}
	columns = append(columns, textColumn("action", func(row *profileRow) cell { return row.action }))
	p.Table = newTable("sites", "Time by "+p.By, rows, maxRows, append(columns, tallyColumns(r)...)...)
	return p
}

func profileByRegion(r *analysis.Report) profile {
	var rows []profileRow
	for _, region := range r.Regions {
		if region.Seconds > 0 || region.Measured > 0 {
			rows = append(rows, profileRow{region: cell{Text: region.Name}, Tally: region.Tally, ranks: float64(len(r.Ranks))})
		}
	}
	columns := append([]column[profileRow]{textColumn("region", func(row *profileRow) cell { return row.region })}, tallyColumns(r)...)
	return profile{"region", "A region counts those inside it.", newTable("regions", "Time by region", rows, maxRows, columns...)}
}

func tallyColumns(r *analysis.Report) []column[profileRow] {
	columns := []column[profileRow]{
		countColumn("actions", func(row *profileRow) float64 { return float64(row.Count) }),
		secondsColumn("time", "The mean over the ranks", func(row *profileRow) float64 { return row.Seconds / row.ranks }),
	}
	if r.Measured != nil {
		columns = append(columns,
			secondsColumn("measured", "The same, when it was recorded", func(row *profileRow) float64 { return row.Measured / row.ranks }))
	}
	return append(columns, shareColumns(r)...)
}

func shareColumns(r *analysis.Report) []column[profileRow] {
	return []column[profileRow]{
		shareColumn("of all time", "", func(row *profileRow) float64 { return ratio(row.Seconds, r.Times.Total()) }),
		secondsColumn("lost", "The time in waits and contention", func(row *profileRow) float64 { return lost(row.Times) / row.ranks }),
		numberColumn("classes", "Sorts by the share that is lost",
			func(row *profileRow) float64 { return ratio(lost(row.Times), row.Total()) },
			func(row *profileRow) cell { return cell{Bar: classBar(row.Times), Title: classesInWords(row.Times)} }),
		shareColumn("of the critical path", "", func(row *profileRow) float64 { return ratio(row.Critical, r.CriticalPath.Length()) }),
	}
}

// lost returns the time in the classes that do no work.
func lost(times analysis.Times) (seconds float64) {
	for _, c := range classes {
		if !c.isWork {
			seconds += times.Of(c.Class)
		}
	}
	return seconds
}

func classesInWords(times analysis.Times) (words string) {
	for i, part := range classBar(times) {
		if i > 0 {
			words += ", "
		}
		words += part.Name + " " + human.Percent(part.Fraction)
	}
	return words
}
