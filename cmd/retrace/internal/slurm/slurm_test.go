package slurm

import (
	"os"
	"path/filepath"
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
	for _, option := range []string{"--partition=a b", "-pshort", "--exclusive", "--account=x", "-Ax", "--wait-all-nodes=1", "--hold", "-H", "-Hk", "-OpWide", "--nice", "--of-a-plugin"} {
		if err := CheckOption(option); err != nil {
			t.Errorf("%q is refused: %v", option, err)
		}
	}
	for _, option := range []string{"", "short", "--", "-", "--array=1-3", "-a1", "--wrap=true", "--wait", "--test-only",
		"--arr=1-3", "--test", "-HW", "--version", "--comment", "--comm", "--time", "-p", "-HJ"} {
		if CheckOption(option) == nil {
			t.Errorf("%q is let through", option)
		}
	}
}

// Several clusters need Slurm's database, so scripts stand in for its commands.
func TestMaxTasksIsThatOfTheChosenClusters(t *testing.T) {
	bin := t.TempDir()
	for name, script := range map[string]string{
		"sacctmgr": "echo big; echo small; echo down",
		"scontrol": `case $1 in
			show) echo MaxArraySize = 100;;
			--clusters=big) echo MaxArraySize = 1000;;
			--clusters=small) echo MaxArraySize = 10;;
			*) exit 1;;
		esac`,
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	t.Setenv("SLURM_CLUSTERS", "")
	for _, c := range []struct {
		variable, options string
		want              int
	}{
		{"", "--cluster-constraint=small", 100},
		{"", "--clusters=big", 1000},
		{"", "--hold -Msmall", 10},
		{"", "--clusters=big,down,small", 10},
		{"", "--clusters=all", 10},
		{"", "--clusters=down", 0},
		{"small", "", 10},
		{"small", "--cluster=big", 1000},
	} {
		t.Setenv("SBATCH_CLUSTERS", c.variable)
		if got, err := MaxTasks(t.Context(), strings.Fields(c.options)); got != c.want || (err != nil) != (c.want == 0) {
			t.Errorf("%+v gives %d, %v", c, got, err)
		}
	}
}
