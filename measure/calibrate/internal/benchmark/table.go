package benchmark

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/retrace-mpi/retrace/internal/suggest"
)

// A typed table is CSV, with commas, semicolons or tabs. Lines above its head are passed over.
//
//	call,bytes,mean_us
//	pingpong,8,1.1
//	pingpong,4194304,180

// columns has the place of each column of a table, or -1.
type columns struct {
	separator                             rune
	count                                 int
	call, bytes, algorithm, mean, slowest int
}

func (f *file) readTable() error {
	var head columns
	for i, line := range f.lines {
		if found, ok := readHead(line); ok {
			if head = found; head.bytes < 0 || head.mean < 0 && head.slowest < 0 {
				return f.fault(i, "the head of the table lacks a column", "name the columns call, bytes, and mean_us or max_us")
			}
			continue
		}
		if head.separator == 0 || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		if err := f.readTableRow(i, cells(line, head.separator), head); err != nil {
			return err
		}
	}
	if head.separator == 0 {
		return fmt.Errorf("%s:1: this is neither the output of the OSU or Intel MPI benchmarks, nor a table\n"+
			"  give such an output with its comment lines, or a table whose head is call,bytes,mean_us", f.path)
	}
	return nil
}

// cells splits a line, in lower case and without blanks around a cell.
func cells(line string, separator rune) []string {
	reader := csv.NewReader(strings.NewReader(strings.ToLower(line)))
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = separator, true, separator != '\t'
	record, _ := reader.Read() // an empty line has none
	for i := range record {
		record[i] = strings.TrimSpace(record[i])
	}
	return record
}

func readHead(line string) (columns, bool) {
	for _, separator := range ",;\t" {
		names := cells(line, separator)
		at := func(name string) int { return slices.Index(names, name) }
		if len(names) > 1 && at("call") >= 0 {
			return columns{separator, len(names), at("call"), at("bytes"), at("algorithm"), at("mean_us"), at("max_us")}, true
		}
	}
	return columns{}, false
}

func (f *file) readTableRow(index int, row []string, head columns) error {
	if strings.Join(row, "") == "" {
		return nil
	}
	cell := func(column int) string {
		if column < 0 || column >= len(row) {
			return ""
		}
		return row[column]
	}
	s := Series{Call: Call(strings.TrimPrefix(cell(head.call), "mpi_")), Algorithm: cell(head.algorithm), Slowest: cell(head.mean) == ""}
	if err := f.checkCall(index, s.Call); err != nil {
		return err
	}
	// In a table of commas, a decimal comma moves a figure's end into a column that the head does not have.
	if last := len(row) - 1; head.separator == ',' && last >= head.count && row[last] != "" {
		return f.fault(index, "the row has more cells than the head", "write numbers with a decimal point, and without separators")
	}
	size, time := cell(head.bytes), cell(head.mean)
	if s.Slowest {
		time = cell(head.slowest)
	}
	if s.Call == "barrier" && size == "" {
		size = "0"
	}
	bytes, err := f.size(index, size)
	if err != nil || isIdle(s.Call, bytes) {
		return err
	}
	microseconds, err := f.quantity(index, time, "time")
	if err != nil {
		return err
	}
	if s.Call == PingPong {
		s.Ranks, s.Alone = 2, true
	}
	series := f.seriesLike(s, index)
	series.Points = append(series.Points, Point{bytes, microseconds * microsecond})
	return nil
}

func (f *file) checkCall(index int, call Call) error {
	names := []string{string(PingPong), string(Sendrecv)}
	for _, collective := range Collectives {
		names = append(names, string(collective))
	}
	if slices.Contains(names, string(call)) {
		return nil
	}
	remedy := "write one of " + strings.Join(names, ", ")
	if near, ok := suggest.Nearest(string(call), slices.Values(names)); ok {
		remedy = "did you mean " + near + "?"
	}
	return f.fault(index, fmt.Sprintf("the call %q is unknown", call), remedy)
}
