package html

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/human"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// A profile is the time of a run, summed in one way.
type profile struct {
	// By names that way, and About explains it.
	By, About string
	Table     table
}

// A profileRow is a row of any profile. Its tallies are sums over so many ranks.
type profileRow struct {
	profileKey
	analysis.Tally
	// own is a function's part of the tally.
	own   analysis.Tally
	ranks float64
}

type profileKey struct {
	// place is the file and line of name, in short, and source the same in full.
	name, place, source string
	region, action, job string
}

// profiles returns those that the trace allows.
func profiles(r *analysis.Report) []profile {
	const ownFirst = " Its own time is its computation and its calls of MPI. From “with callees” on, the columns count all that it calls."
	all := []profile{
		{"function", "The line is its costliest." + ownFirst, functionTable(r, "functions", "function", r.Functions)},
		{"line", strings.TrimSpace(ownFirst), functionTable(r, "source-lines", "line", r.SourceLines)},
		profileBySite(r),
		profileByRegion(r),
	}
	return slices.DeleteFunc(all, func(p profile) bool { return p.Table.Count == 0 })
}

// ranksByJob counts the ranks of jobs by their names, as a profile tells them apart.
func ranksByJob(r *analysis.Report) map[string]float64 {
	ranks := map[string]float64{}
	for _, job := range r.Jobs {
		ranks[job.Name] += float64(job.Ranks)
	}
	return ranks
}

func functionTable(r *analysis.Report, id, by string, tallies []analysis.FunctionTally) table {
	var rows []profileRow
	ranks := ranksByJob(r)
	for i := range tallies {
		if f := &tallies[i]; f.Total.Seconds > 0 {
			key := profileKey{name: functionName(f), place: functionPlace(f), source: cmp.Or(f.File, f.Library), job: f.Job}
			rows = append(rows, profileRow{key, f.Total, f.Own, ranks[f.Job]})
		}
	}
	return newTable(id, "Time by "+by, rows, maxRows, slices.Concat(
		[]column[profileRow]{textColumn(by, func(row *profileRow) cell {
			return cell{Text: row.name, Function: row.name, Note: row.place, Title: row.source}
		})},
		jobColumns(r),
		[]column[profileRow]{
			secondsColumn("own time", "The mean over the ranks", func(row *profileRow) float64 { return row.own.Seconds / row.ranks }),
			figureColumn("own critical", "Its own share of the critical path", human.Percent,
				func(row *profileRow) float64 { return ratio(row.own.Critical, r.CriticalPath.Length()) }),
			secondsColumn("with callees", "The mean over the ranks", func(row *profileRow) float64 { return row.Seconds / row.ranks }),
		},
		shareColumns(r))...)
}

// siteRows sums the profile's rows that differ only in the callers of their sites.
func siteRows(r *analysis.Report) (rows []profileRow) {
	places := map[profileKey]int{}
	ranks := ranksByJob(r)
	for _, row := range r.Profile {
		if row.Seconds == 0 && row.Measured == 0 {
			continue
		}
		key := profileKey{name: row.Place, region: row.Region, action: row.Action, job: row.Job}
		if row.Place == "" {
			key.name = row.Site().String()
			key.source = row.Site().Position().String()
		}
		if _, known := places[key]; !known {
			places[key] = len(rows)
			rows = append(rows, profileRow{profileKey: key, ranks: ranks[row.Job]})
		}
		rows[places[key]].Add(row.Tally)
	}
	slices.SortStableFunc(rows, func(a, b profileRow) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return rows
}

func profileBySite(r *analysis.Report) profile {
	rows := siteRows(r)
	p := profile{By: "action", About: "The trace names no sites."}
	var columns []column[profileRow]
	if slices.ContainsFunc(rows, func(row profileRow) bool { return row.name != "" }) {
		p = profile{By: "site", About: "A computation has the site of the call that follows it."}
		columns = append(columns, textColumn("site", func(row *profileRow) cell { return cell{Text: row.name, Title: row.source, Code: true} }))
	}
	if slices.ContainsFunc(r.Profile, func(row analysis.ProfileRow) bool { return row.Sampled }) {
		p.About = "A site is a line of the program's own code, with the library call under it."
	}
	if slices.ContainsFunc(rows, func(row profileRow) bool { return row.region != "" }) {
		columns = append(columns, regionColumn)
	}
	columns = append(columns, jobColumns(r)...)
	columns = append(columns, textColumn("action", func(row *profileRow) cell { return cell{Text: row.action, Style: "word"} }))
	p.Table = newTable("sites", "Time by "+p.By, rows, maxRows, append(columns, tallyColumns(r)...)...)
	return p
}

var regionColumn = textColumn("region", func(row *profileRow) cell { return cell{Text: row.region} })

func jobColumns(r *analysis.Report) []column[profileRow] {
	if len(r.Jobs) < 2 {
		return nil
	}
	return []column[profileRow]{textColumn("job", func(row *profileRow) cell { return cell{Text: row.job} })}
}

func profileByRegion(r *analysis.Report) profile {
	var rows []profileRow
	for _, region := range r.Regions {
		if region.Seconds > 0 || region.Measured > 0 {
			rows = append(rows, profileRow{profileKey: profileKey{region: region.Name}, Tally: region.Tally, ranks: float64(len(r.Ranks))})
		}
	}
	columns := append([]column[profileRow]{regionColumn}, tallyColumns(r)...)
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
