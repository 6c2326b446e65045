package jobfile

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/retrace-mpi/retrace/platform"
)

const clean = `[heat flow]
trace = a b/trace.txt
hosts = n3 n[0-1]:2
start = 0.25

[fft]
trace = /data/fft#2.txt
`

// describe gives what a file means, or its error.
func describe(text string) string {
	jobs, err := parse([]byte(text), "runs/jobs.ini")
	if err != nil {
		return err.Error()
	}
	var b strings.Builder
	for _, job := range jobs {
		hosts, err := job.Hosts(platform.Default(4), 8)
		if err != nil {
			return err.Error()
		}
		fmt.Fprintf(&b, "%s|%s|%v|%v;", job.Name, job.Trace, hosts, job.Start)
	}
	return b.String()
}

func spellings() map[string]string {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace("\n", "\r\n"))
	return map[string]string{
		"clean":          clean,
		"CRLF":           replace("\n", "\r\n"),
		"CR":             replace("\n", "\r"),
		"byte order":     "\ufeff" + clean,
		"UTF-16":         utf16,
		"no last end":    strings.TrimSpace(clean),
		"blanks":         replace("\n", " \t\n\n  ", " = ", "\t=\t"),
		"no blanks":      replace(" = ", "="),
		"colons":         replace(" = ", ": "),
		"letter case":    replace("trace =", "Trace =", "hosts", "HOSTS"),
		"comments":       "# two jobs\n; at once\n" + replace("\n", " # why\n"),
		"quotes":         replace("a b/trace.txt", `"a b/trace.txt" # why`, "0.25", "'0.25'"),
		"commas":         replace("n3 ", "n3, "),
		"Slurm's list":   replace("n3 n[0-1]:2", "n[3,0],n[0-1, 1]"),
		"list and ranks": replace("n[0-1]:2", "n[0,1]:2"),
		"unit":           replace("0.25", "250 ms"),
		"exponent":       replace("0.25", "2.5e-1"),
		"hosts in turns": replace("n[0-1]:2", "n0 n0 n[1]:2"),
	}
}

func TestSpellingsMeanTheSame(t *testing.T) {
	const want = "heat flow|runs/a b/trace.txt|[3 0 0 1 1]|0.25;fft|/data/fft#2.txt|[]|0;"
	for name, text := range spellings() {
		if got := describe(text); got != want {
			t.Errorf("%s: got %s\nwant %s", name, got, want)
		}
	}
}

var faults = []struct{ text, at, cause string }{
	{"# nothing\n", "", "there is no job"},
	{"trace = a\n", ":1", "not part of a job"},
	{"[a]\ntrace a\n", ":2", "not part of a job"},
	{"[a\n", ":1", "name in brackets"},
	{"[ ]\n", ":1", "name in brackets"},
	{"[a]\ntrace = a\n[a]\n", ":3", "line 1 has a job of the same name"},
	{"[a]\nstart = 1\n[b]\ntrace = b\n", ":1", `job "a" has no trace`},
	{"[a]\ntrace = a\ntrace = b\n", ":3", "on line 2 already"},
	{"[a]\ntrace = # none\n", ":2", "value is missing"},
	{"[a]\nhost = n0\n", ":2", "did you mean hosts?"},
	{"[a]\nstart = -1\n", ":2", "not a time"},
	{"[a]\nstart = NaN\n", ":2", "not a time"},
	{"[a]\nstart = 1,5\n", ":2", "not a time"},
	{"[a]\nhosts = n0\nhostfile = h\n", ":3", "not both"},
	{"[a]\nhosts = n[3-1]\n", ":2", `hosts "n[3-1]"`},
	{"[a]\nhosts = n[0,,2]\n", ":2", "n[2-7]"},
	{"[a]\nhosts = n[0,2\n", ":2", `hosts "n[0"`},
	{"[a]\nstart = 1e20\n", ":2", "not a time from 0 to 1e+12"},
	{"[a]\nhosts = n0:x\n", ":2", `hosts "n0:x"`},
	{"[a]\ntrace = a\nhosts = n0:8 n[2-2000000000]\n", ":3", `"n4"`},
	{"[a]\ntrace = a\nhosts = n[00-01]\n", ":3", `"n00"`},
	{"[a]\ntrace = a\nhostfile = absent\n", ":3", "runs/absent"},
	{"[\x00a\x00]\x00", ":1", "UTF-8"},
}

func TestFaultsNameTheirLine(t *testing.T) {
	for _, fault := range faults {
		got := describe(fault.text)
		if !strings.HasPrefix(got, "runs/jobs.ini"+fault.at+": ") || !strings.Contains(got, fault.cause) {
			t.Errorf("%q: got %q, want %q at %q", fault.text, got, fault.cause, fault.at)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings() {
		f.Add([]byte(text))
	}
	for _, fault := range faults {
		f.Add([]byte(fault.text))
	}
	machine := platform.Default(4)
	f.Fuzz(func(t *testing.T, data []byte) {
		jobs, err := parse(data, "jobs.ini")
		if err != nil && !strings.HasPrefix(err.Error(), "jobs.ini:") {
			t.Fatalf("the error has no position: %v", err)
		}
		for _, job := range jobs {
			if job.Name == "" || job.Trace == "" || !(job.Start >= 0) || math.IsInf(job.Start, 0) {
				t.Fatalf("invalid job %+v", job)
			}
			job.Hostfile = "" // it would name a file of this machine
			if hosts, _ := job.Hosts(machine, 8); len(hosts) > 4*8 {
				t.Fatalf("%d hosts for 8 ranks", len(hosts))
			}
		}
	})
}
