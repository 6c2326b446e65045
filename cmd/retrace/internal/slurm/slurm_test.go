package slurm

import (
	"strings"
	"testing"
)

func TestMaxTasks(t *testing.T) {
	for _, c := range []struct {
		config string
		want   int
		fault  string
	}{
		{config: "MaxArraySize            = 1001\nSchedulerParameters     = (null)\n", want: 1001},
		{config: "MaxArraySize = 100001\nSchedulerParameters = defer,max_array_tasks=50,bf_window=9\n", want: 50},
		{config: "MaxArraySize = 4\nSchedulerParameters = max_array_tasks=50\n", want: 4},
		{config: "MaxArraySize = 0\n", fault: "allows no job arrays"},
		{config: "MaxJobCount = 10\n", fault: "no MaxArraySize"},
	} {
		got, err := maxTasks(c.config)
		if got != c.want || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%q gives %d, %v; want %d, %q", c.config, got, err, c.want, c.fault)
		}
	}
}

func TestCheckOption(t *testing.T) {
	for _, option := range []string{"--partition=a b", "-pshort", "--exclusive", "--account=x", "-Ax", "--wait-all-nodes=1"} {
		if err := CheckOption(option); err != nil {
			t.Errorf("%q is refused: %v", option, err)
		}
	}
	for _, option := range []string{"", "short", "--", "-", "--array=1-3", "-a1", "--wrap=true", "--wait", "--test-only"} {
		if CheckOption(option) == nil {
			t.Errorf("%q is let through", option)
		}
	}
}
