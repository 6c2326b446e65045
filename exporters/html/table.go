package html

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/retrace-mpi/retrace/internal/human"
)

// A table shows the first rows of a list, which may be far too long for a page, in the order of any column.
// So that a click on a heading sorts the whole list, it also carries every row that comes first in some
// order, up or down. All other rows could never be seen, and are left out.
type table struct {
	// Label says what it lists, to those who cannot see it.
	ID, Label string
	Headings  []heading
	// Rows are the first of the list, and Spare those that only sorting brings up.
	Rows, Spare [][]cell
	// Count is the length of the list.
	Count int
}

type heading struct {
	Text, Title string
	Numeric     bool
}

// A cell shows its text, and a meter or a bar if it has one.
type cell struct {
	Text, Title string
	// Code sets the text as a name from the program, and Note follows it in grey.
	Code bool
	Note string
	// Rank and Function make the text a link that shows that one in the charts.
	Rank, Function string
	// Style names classes of the style sheet.
	Style    string
	HasMeter bool
	Meter    float64
	Bar      []barPart
	// Place is that of its value among those of the column. Equal values share one.
	Place int32
}

// A column shows something of each Row. It sorts by value or, if that is nil, by the text of its cells.
type column[Row any] struct {
	heading
	value func(*Row) float64
	cell  func(*Row) cell
}

func textColumn[Row any](name string, show func(*Row) cell) column[Row] {
	return column[Row]{heading: heading{Text: name}, cell: func(r *Row) cell {
		c := show(r)
		c.Style = cmp.Or(c.Style, "name")
		return c
	}}
}

func numberColumn[Row any](name, title string, value func(*Row) float64, show func(*Row) cell) column[Row] {
	return column[Row]{heading{name, title, true}, value, func(r *Row) cell {
		c := show(r)
		c.Style = strings.TrimSpace("number " + c.Style)
		return c
	}}
}

// figureColumn shows values in words, and a dash for 0.
func figureColumn[Row any](name, title string, words func(float64) string, value func(*Row) float64) column[Row] {
	return numberColumn(name, title, value, func(r *Row) cell {
		if value(r) == 0 {
			return cell{Text: "–"}
		}
		return cell{Text: words(value(r))}
	})
}

func secondsColumn[Row any](name, title string, value func(*Row) float64) column[Row] {
	return figureColumn(name, title, human.Seconds, value)
}

func countColumn[Row any](name string, value func(*Row) float64) column[Row] {
	return figureColumn(name, "", humanize.Commaf, value)
}

func shareColumn[Row any](name, title string, value func(*Row) float64) column[Row] {
	return numberColumn(name, title, value, func(r *Row) cell {
		return cell{Text: human.Percent(value(r)), HasMeter: true, Meter: value(r)}
	})
}

// newTable makes a table that shows at most so many rows at a time.
func newTable[Row any](id, label string, list []Row, shown int, columns ...column[Row]) table {
	t := table{ID: id, Label: label, Count: len(list)}
	places := make([][]int32, len(columns))
	kept := make([]bool, len(list))
	for i, c := range columns {
		t.Headings = append(t.Headings, c.heading)
		places[i] = c.places(list)
		for _, direction := range []int32{1, -1} {
			for _, row := range firstRows(places[i], direction, shown) {
				kept[row] = true
			}
		}
	}
	for row := range list {
		if row >= shown && !kept[row] {
			continue
		}
		cells := make([]cell, len(columns))
		for i, c := range columns {
			cells[i] = c.cell(&list[row])
			cells[i].Place = places[i][row]
		}
		if row < shown {
			t.Rows = append(t.Rows, cells)
		} else {
			t.Spare = append(t.Spare, cells)
		}
	}
	return t
}

// places numbers the distinct values of a column from the least, and returns the number of each row.
func (c column[Row]) places(list []Row) []int32 {
	if c.value != nil {
		return placesOf(list, c.value)
	}
	return placesOf(list, func(r *Row) string {
		shown := c.cell(r)
		return naturalKey(shown.Text + " " + shown.Note)
	})
}

func placesOf[Row any, Key cmp.Ordered](list []Row, key func(*Row) Key) []int32 {
	keys := make([]Key, len(list))
	for row := range list {
		keys[row] = key(&list[row])
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
	places := make([]int32, len(list))
	for row := range list {
		place, _ := slices.BinarySearch(distinct, keys[row])
		places[row] = int32(place)
	}
	return places
}

// firstRows returns the rows that lead when they are sorted up (1) or down (-1). Equal ones keep their order, as in tables.js.
func firstRows(places []int32, direction int32, count int) []int {
	rows := make([]int, len(places))
	for row := range rows {
		rows[row] = row
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Or(int(direction*(places[a]-places[b])), a-b) })
	return rows[:min(count, len(rows))]
}

// naturalKey sorts without regard to case, and node2 before node10: it puts the length of each number before it.
func naturalKey(text string) string {
	var key strings.Builder
	for text != "" {
		digits := len(text) - len(strings.TrimLeftFunc(text, unicode.IsDigit))
		letters := len(text[digits:]) - len(strings.TrimLeftFunc(text[digits:], func(r rune) bool { return !unicode.IsDigit(r) }))
		if digits > 0 {
			key.WriteByte('0')
			key.WriteByte(byte(min(digits, 127)))
		}
		key.WriteString(strings.ToLower(text[:digits+letters]))
		text = text[digits+letters:]
	}
	return key.String()
}
