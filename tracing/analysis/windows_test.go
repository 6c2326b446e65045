package analysis_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

var windowCall = regexp.MustCompile(`\d+ (win_|put|get)[^;]*`)

// Under the real protocol, a message on the paper platform takes 0.1 s and 1 s for each MB.
func TestWaitsOnWindowsHaveClassesCulpritsAndAPath(t *testing.T) {
	const (
		rdma  = "mpi/network/needs-target:no"
		tcp   = "mpi/network/needs-target:yes"
		ranks = 4
		// made is how long making the window takes: two exchanges of 8 bytes.
		made = 2 * (0.1 + 8e-6)
	)
	for _, c := range []struct {
		name, lines, setting string
		// waiter is the rank that ends last, with these times and this culprit.
		waiter, culprit tracing.Rank
		times           times
		// path has the rank, the action and the length of each segment after the window is made.
		path string
	}{{
		name: "a put and its flush", setting: rdma,
		lines: "0 win_lock 1; 0 put 1 1000000 6; 0 win_unlock 1",
		times: times{Transfer: 1.4},
		path:  "0 win_lock 0.1; 0 win_lock 0.1; 0 put 1.1; 0 win_unlock 0.1",
	}, {
		name: "a get from a target that computes", setting: tcp,
		lines:   "0 win_lock 1 nocheck=1; 0 get 1 10000 6; 0 win_unlock 1; 1 compute 3",
		culprit: 1, times: times{Transfer: 0.21, NoProgress: 2.9},
		path: "1 compute 3; 0 get 0.11",
	}, {
		name: "an acknowledgement behind fetched data", setting: rdma,
		lines: "0 win_lock 1 nocheck=1; 0 get 1 1000000 6; 0 put 1 0 6; 0 win_unlock 1",
		times: times{Transfer: 1.2},
		path:  "0 get 0.1; 0 get 1.1",
	}, {
		name: "a small put to a target that computes", setting: tcp,
		lines:   "0 win_lock 1 nocheck=1; 0 put 1 10000 6; 0 win_unlock 1; 1 compute 3",
		culprit: 1, times: times{Transfer: 0.21, NoProgress: 2.89},
		path: "1 compute 3; 0 win_unlock 0.1",
	}, {
		name: "a lock that is handed over", setting: rdma,
		lines:  "1 win_lock 0 exclusive=1; 1 compute 2; 1 win_unlock 0; 2 compute 1; 2 win_lock 0 exclusive=1; 2 compute 2; 2 win_unlock 0",
		waiter: 2, culprit: 1, times: times{Compute: 3, Transfer: 0.4, LateSender: 1.2},
		path: "1 win_lock 0.1; 1 win_lock 0.1; 1 compute 2; 1 win_unlock 0.1; 2 win_lock 0.1; 2 compute 2; 2 win_unlock 0.1; 2 win_unlock 0.1",
	}, {
		name: "a late post", setting: rdma,
		lines:   "0 win_start 1; 0 win_complete; 0 compute 1; 1 compute 2; 1 win_post 0; 1 win_wait",
		culprit: 1, times: times{LateReceiver: 2, Transfer: 0.1, Compute: 1},
		path: "1 compute 2; 1 win_post 0.1; 0 compute 1",
	}, {
		name: "a late complete", setting: rdma,
		lines:  "0 win_start 1; 0 compute 2; 0 put 1 1000000 6; 0 win_complete; 1 win_post 0; 1 win_wait; 1 compute 1",
		waiter: 1, times: times{LateSender: 2.1, Transfer: 1.1, Compute: 1},
		path: "1 win_post 0.1; 0 compute 2; 0 put 1.1; 1 compute 1",
	}} {
		t.Run(c.name, func(t *testing.T) {
			var lines string
			for r := range ranks {
				lines += fmt.Sprintf("%d comm w 0-%d; %[1]d win_create comm=w; ", r, ranks-1)
			}
			options := paperOptions(t)
			options.Config = []string{c.setting, "mpi/library:openmpi"}
			trace := paperTrace(t, lines+windowCall.ReplaceAllString(c.lines, "$0 comm=w"))
			report := explain(t, []replay.Job{{Trace: trace}}, options)

			got, want := report.Ranks[c.waiter], c.times
			want.Transfer += made
			if !nearTimes(got.Times, want) || got.Culprit.Rank != c.culprit {
				t.Errorf("got %+v with %+v\nwant %+v with rank %d", got.Times, got.Culprit, want, c.culprit)
			}
			var path []string
			for s := range report.CriticalPath.Segments() {
				if s.Kind != tracing.WinCreate && s.Class != analysis.Contention {
					path = append(path, fmt.Sprintf("%d %v %.4g", s.Rank, s.Kind, s.End-s.Start))
				}
			}
			if got := strings.Join(path, "; "); got != c.path || report.CriticalPath.Contention > 0 {
				t.Errorf("critical path, with %g s of contention:\n got %s\nwant %s", report.CriticalPath.Contention, got, c.path)
			}
		})
	}
}
