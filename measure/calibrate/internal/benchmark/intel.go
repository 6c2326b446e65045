package benchmark

import (
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// An output of Intel's has any number of tables:
//
//	# Benchmarking Allreduce
//	# #processes = 256
//	   #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
//	        4         1000         7.10         8.90         8.00
//	  4194304  out-of-mem.; needed X=   1.005 GB; use flag "-mem X" or MAX_MEM_USAGE>=X (IMB_mem_info.h)
var (
	intelTitle     = lazy.Regexp(`(?i)^\s*#\s*Benchmarking\s+(\S+)`)
	intelProcesses = lazy.Regexp(`(?i)#processes\s*=\s*(\d+)`)
	intelNoTime    = lazy.Regexp(`(?i)out-of-mem|time-out|int-overflow`)
)

func (f *file) readIntel() error {
	var present Series
	var columns []string
	for i, line := range f.lines {
		fields := strings.Fields(strings.ToLower(line))
		title, processes := intelTitle().FindStringSubmatch(line), intelProcesses().FindStringSubmatch(line)
		switch {
		case title != nil:
			present, columns = Series{Call: Call(strings.ToLower(title[1]))}, nil
			if isOfOnePair(present.Call) {
				present.Ranks = 2
			}
			if !slices.Contains(Collectives, present.Call) && !slices.Contains([]Call{PingPong, PingPing, Sendrecv, Exchange}, present.Call) {
				f.skip(i, "this benchmark is not used")
				present = Series{}
			}
		case osuTitle().MatchString(line):
			present = Series{}
		case present.Call == "":
		case processes != nil:
			present.Ranks, _ = strconv.Atoi(processes[1])
			// IMB-P2P has the same titles for many pairs at once.
			if isOfOnePair(present.Call) && present.Ranks != 2 {
				f.skip(i, "this benchmark is used only on two processes")
				present = Series{}
			}
		case slices.Contains(fields, "#repetitions"):
			columns = fields
		case !isRow(fields):
		case intelNoTime().MatchString(line):
			f.skip(i, "the benchmark has no time for this size")
		default:
			if err := f.readIntelRow(i, fields, columns, present); err != nil {
				return err
			}
		}
	}
	return nil
}

func isOfOnePair(call Call) bool { return call == PingPong || call == PingPing }

func (f *file) readIntelRow(index int, fields, columns []string, s Series) error {
	timeAt := max(slices.Index(columns, "t_avg[usec]"), slices.Index(columns, "t[usec]"))
	switch {
	case timeAt < 0:
		return f.fault(index, "no line above the row names a column t_avg[usec] or t[usec]", "give the benchmark's output whole")
	case len(fields) < len(columns):
		return f.fault(index, "the row is cut short", mendRow)
	}
	var bytes int64
	if sizeAt := slices.Index(columns, "#bytes"); sizeAt >= 0 {
		var err error
		if bytes, err = f.size(index, fields[sizeAt]); err != nil {
			return err
		}
	}
	if isIdle(s.Call, bytes) || f.skipsZero(index, fields[timeAt]) {
		return nil
	}
	microseconds, err := f.quantity(index, fields[timeAt], "time")
	if err != nil {
		return err
	}
	series := f.seriesLike(s, index)
	series.Points = append(series.Points, Point{bytes, microseconds * microsecond})
	return nil
}
