package benchmark

import (
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/lazy"
)

// An output of OSU's has a title, perhaps more comments, and rows of a size and a figure:
//
//	# OSU MPI Allreduce Latency Test v7.3
//	# Datatype: MPI_INT.
//	# Size       Avg Latency(us)
//	4                       5.47
var (
	osuTitle = lazy.Regexp(`(?i)^\s*#\s*OSU\s+(.*?)(\s+Test)?(\s+v\d\S*|\s+\(Version .*\))?\s*$`)
	osuPairs = lazy.Regexp(`(?i)pairs:\s*(\d+)\s*\]\s*\[\s*window size:\s*(\w+)`)
	// The builds for accelerators add to the word MPI.
	osuFlavour = lazy.Regexp(`^mpi(-\w+)? `)
)

// osuWindow is how many messages its bandwidth tests keep in flight, unless they say otherwise.
const osuWindow = 64

var osuSeries = map[string]Series{
	"latency":                           {Call: PingPong, Ranks: 2, Alone: true},
	"bandwidth":                         {Call: Stream, Ranks: 2, Alone: true, Window: osuWindow},
	"bi-directional bandwidth":          {Call: TwoWayStream, Ranks: 2, Alone: true, Window: osuWindow},
	"bidirectional bandwidth":           {Call: TwoWayStream, Ranks: 2, Alone: true, Window: osuWindow},
	"multiple bandwidth / message rate": {Call: Stream, Alone: true, Window: osuWindow},

	"allgather latency":                        {Call: "allgather"},
	"allreduce latency":                        {Call: "allreduce"},
	"all-to-all personalized exchange latency": {Call: "alltoall"},
	"barrier latency":                          {Call: "barrier"},
	"broadcast latency":                        {Call: "bcast"},
	"gather latency":                           {Call: "gather"},
	"reduce latency":                           {Call: "reduce"},
	"reduce_scatter latency":                   {Call: "reduce_scatter"},
	"scatter latency":                          {Call: "scatter"},
}

func (f *file) readOSU() error {
	var present Series // of no call before the first title, and under one that is not used
	for i, line := range f.lines {
		if title := osuTitle().FindStringSubmatch(line); title != nil {
			name := strings.ToLower(strings.Join(strings.Fields(title[1]), " "))
			if present = osuSeries[osuFlavour().ReplaceAllString(name, "")]; present.Call == "" {
				f.skip(i, "this benchmark is not used")
			}
			continue
		}
		if intelTitle().MatchString(line) {
			present = Series{}
		}
		if pairs := osuPairs().FindStringSubmatch(line); pairs != nil && present.Call == Stream {
			count, _ := strconv.Atoi(pairs[1])
			present.Ranks = 2 * count
			if present.Window, _ = strconv.Atoi(pairs[2]); present.Window < 1 || present.Window > 64*osuWindow {
				f.skip(i, "a table without one usual window is not used")
				present = Series{}
			}
		}
		if fields := strings.Fields(line); present.Call != "" && isRow(fields) {
			if err := f.readOSURow(i, fields, present); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *file) readOSURow(index int, fields []string, s Series) error {
	if s.Call == "barrier" { // which has no sizes
		fields = append([]string{"0"}, fields...)
	}
	if len(fields) < 2 {
		return f.fault(index, "the row has a size and no figure", mendRow)
	}
	if s.Call == Stream && s.Ranks == 0 {
		return f.fault(index, "no line above the row says how many pairs there were", "give the benchmark's output whole")
	}
	bytes, err := f.size(index, fields[0])
	if err != nil || isIdle(s.Call, bytes) || s.Window > 0 && bytes == 0 || f.skipsZero(index, fields[1]) {
		return err
	}
	what := "time"
	if s.Window > 0 {
		what = "bandwidth"
	}
	figure, err := f.quantity(index, fields[1], what)
	if err != nil {
		return err
	}
	seconds := figure * microsecond
	if s.Window > 0 {
		streams := s.Ranks / 2
		if s.Call == TwoWayStream {
			streams *= 2
		}
		seconds = float64(bytes) * float64(streams*s.Window) / (figure * 1e6)
	}
	series := f.seriesLike(s, index)
	series.Points = append(series.Points, Point{bytes, seconds})
	return nil
}
