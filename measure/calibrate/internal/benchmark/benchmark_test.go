package benchmark

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, text string) (series, skipped string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	all, findings, err := Read(path)
	for _, s := range all {
		series += fmt.Sprintf("%s/%s/%d", s.Call, s.Algorithm, s.Ranks)
		if s.Slowest {
			series += "/slowest"
		}
		for _, p := range s.Points {
			series += fmt.Sprintf(" %d:%.4g", p.Bytes, p.Seconds*1e6)
		}
		series += ";"
	}
	for _, f := range findings {
		skipped += fmt.Sprint(f.Line, ";")
	}
	return series, skipped, err
}

const (
	osu = `[node7:1234] a warning of the library
# OSU MPI Latency Test v7.3
# Datatype: MPI_CHAR.
# Size       Avg Latency(us)
0                       1.00
1024                    2.50

# OSU MPI-CUDA Allreduce Latency Test v7.3
# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations
4                       5.50              4.00              7.00        1000
# OSU MPI Bi-Directional Bandwidth Test v5.6.2
# Size      Bandwidth (MB/s)
1000                 2000.00
# OSU MPI Multiple Bandwidth / Message Rate Test v5.6.2
# [ pairs: 4 ] [ window size: 32 ]
# Size                  MB/s        Messages/s
1000                 4000.00        4000000.00
# OSU MPI Non-blocking Allreduce Latency Test v7.3
4   9.0  3.0  3.0  0.0
# OSU MPI Barrier Latency Test v7.3
# Avg Latency(us)
             3.25
`
	intel = `# PingPong
# Benchmarking PingPong
# #processes = 2
# ( 6 additional processes waiting in MPI_Barrier)
       #bytes #repetitions      t[usec]   Mbytes/sec
            0         1000         0.50         0.00
# Benchmarking Alltoall
# #processes = 8
       #bytes #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
            0         1000         0.00         0.00         0.00
           64         1000         3.00         5.00         4.00
      2097152 time-out.; Time limit (secs_per_sample * msg_sizes_list_len) is over; use "-time X"
      4194304  out-of-mem.; needed X=   2.001 GB; use flag "-mem X"
# Benchmarking Barrier
# #processes = 8
 #repetitions  t_min[usec]  t_max[usec]  t_avg[usec]
         1000         1.00         3.00         2.00
`
	latency  = "# OSU MPI Latency Test (Version 2.2)\n# Size Latency (us)\n8 1.50\n"
	pingPong = "# Benchmarking PingPong\n# #processes = 2\n#bytes #repetitions t[usec] Mbytes/sec\n16 1000 2.50 6.40\n"
	table    = "call,bytes,mean_us,max_us,algorithm\npingpong,8,1.5,,\nallreduce,1024,,20,ring\npingpong,8,9,,\npingpong,8,1.25,,\n"
)

func labelled(label, text string) (all string) {
	for line := range strings.Lines(text) {
		all += label + line
	}
	return all
}

func TestOutputsAreReadAsTheirToolsPrintThem(t *testing.T) {
	const typed = "pingpong//2 8:1.5;allreduce/ring/0/slowest 1024:20;"
	for _, test := range []struct{ text, series, skipped string }{
		{osu, "pingpong//2 0:1 1024:2.5;allreduce//0 4:5.5;two-way stream//2 1000:64;stream//8 1000:32;barrier//0 0:3.25;", "18;"},
		{intel, "pingpong//2 0:0.5;alltoall//8 64:4;barrier//8 0:2;", "12;13;"},
		{table, typed, ""},
		{latency + pingPong + latency, "pingpong//2 8:1.5 16:2.5;", ""},
		{labelled("[1,0]<stdout>:", latency), "pingpong//2 8:1.5;", ""},
		{labelled(" 0: ", pingPong), "pingpong//2 16:2.5;", ""},
		{labelled("[0] ", latency), "pingpong//2 8:1.5;", ""},
		{latency + "4 0.00\n", "pingpong//2 8:1.5;", "4;"},
		{latency + strings.Replace(pingPong, "= 2", "= 32", 1), "pingpong//2 8:1.5;", "5;"},
		{"An offer\n\n" + strings.ReplaceAll(table, ",", ";") + ";;;;\n", typed, ""},
		{strings.ReplaceAll(table, ",", "\t"), typed, ""},
		{strings.ReplaceAll(table, ",", " , "), typed, ""},
	} {
		for _, text := range []string{test.text, "\ufeff" + strings.ReplaceAll(test.text, "\n", "\r\n"), strings.ToUpper(test.text),
			strings.ReplaceAll(test.text, " ", "\u00a0")} {
			series, skipped, err := read(t, text)
			if series != test.series || skipped != test.skipped || err != nil {
				t.Errorf("got %q without the lines %q, and %v, for\n%s", series, skipped, err, text)
			}
		}
	}
}

func TestARowThatCannotBeReadIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(osu, "2.50", "2,50", 1):       "out:6: \"1024 2,50\": the time \"2,50\" has a comma",
		strings.Replace(osu, "2.50", "", 1):           "out:6: \"1024\": the row has a size and no figure",
		strings.Replace(osu, "2.50", "-1", 1):         "out:6: \"1024 -1\": no benchmark has a time of -1",
		strings.Replace(intel, "  4.00", "", 1):       "out:11: \"64 1000 3.00 5.00\": the row is cut short",
		latency + "1K 2.5":                            "out:4: \"1K 2.5\": the size",
		strings.Replace(osu, "pairs", "", 1):          "how many pairs",
		"call,bytes,mean_us\npingpong,8,1,5":          "out:2: \"pingpong,8,1,5\": the row has more cells",
		"call;bytes;mean_us\npingpong;1.5;1":          "out:2: \"pingpong;1.5;1\": the size \"1.5\" is not",
		"call,bytes,mean_us\nalreduce,8,1":            "did you mean allreduce?",
		"call,bytes,time\npingpong,8,1":               "out:1: \"call,bytes,time\": the head of the table lacks a column",
		"8 1.5\n":                                     "out:1: this is neither",
		"# OSU MPI Latency Test v5\n# Size Latency\n": "has no row with a time",
	} {
		if _, _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, which lacks %q", err, want)
		}
	}
}
