package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/slurm"
	"github.com/retrace-mpi/retrace/internal/testkit/slurmtest"
)

// heldArray waits for the one array that is pending to be on record in the dataset, and returns its id.
func heldArray(d sweepDesk) (id string) {
	slurmtest.Eventually(d.T, "an array is submitted", func() bool {
		id = slurmtest.Run(d.T, "squeue", "--noheader", "--states=pending", "--format=%F")
		_, err := os.Stat(d.path("sweep/_slurm/1/array.json"))
		return id != "" && err == nil
	})
	return id
}

func TestSweepOnSlurm(t *testing.T) {
	const maxArraySize = 3
	slurmtest.Start(t, maxArraySize)
	grid := []string{"trace.txt", "--platform=cluster.xml", "--bandwidth=1..8"}
	with := func(more ...string) []string { return slices.Concat(grid, more) }

	t.Run("equals single replays, whatever the names", func(t *testing.T) {
		const odd = "a b'c\"d $(touch pwned) `touch pwned` %j\\\n#SBATCH --hold"
		d := newSweepDesk(t, odd)
		d.edit("cluster.xml", odd+".xml", "40Gbps", "15Gbps")
		d.must(os.Rename(d.path("trace.txt"), d.path("-"+odd)))
		args := func(more ...string) []string {
			return append(more, "--json", "--dialect=tagged", "--out", odd, "--platform=cluster.xml", "--platform", odd+".xml",
				"--cfg=smpi/bw-factor:0:1;65472:0.5", "--", "-"+odd)
		}
		d.start(args("--bandwidth=1")...).end(0).equalsReplays(2, 0, 0)
		wide := args("--bandwidth=1..16", "--slurm", "--sbatch=--comment=$(touch pwned) x")
		d.pandasSees(odd, d.start(wide...).end(0, "8 points in 3 tasks").equalsReplays(8, 2, 0))
		if comments := slurmtest.Run(t, "squeue", "--noheader", "--states=all", "--array", "--format=%k"); comments+"\n" != strings.Repeat("$(touch pwned) x\n", maxArraySize) {
			t.Errorf("the tasks' comments are %q", comments)
		}
		if _, err := os.Stat(d.path("pwned")); err == nil {
			t.Error("a name was run as a command")
		}
		if again := d.start(wide...).end(0); strings.Contains(again.stderr.String(), "submitted") {
			t.Errorf("with nothing to do: %s", &again.stderr)
		}
	})

	t.Run("reports failed points and lost tasks", func(t *testing.T) {
		d := newSweepDesk(t, "desk")
		d.edit("cluster.xml", "small.xml", "0-15", "0-1")
		args := with("--platform=small.xml", "--hostfile=hostfile", "--json", "--slurm")
		r := d.start(append(args, "--sbatch=--hold")...)
		id := heldArray(d)
		slurmtest.Run(t, "scancel", id+"_1")
		slurmtest.Run(t, "scontrol", "release", id+"_0,"+id+"_2")
		// Task 1 had the second point of cluster.xml; all four of small.xml fail.
		r.end(1, "task "+id+"_1 ended without a result", "hostfile:3").equalsReplays(3, 0, 5)
		d.start(args...).end(1, "5 points in 3 tasks", "hostfile:3").equalsReplays(1, 3, 4)
	})

	t.Run("notices an edit after the submission", func(t *testing.T) {
		d := newSweepDesk(t, "desk")
		r := d.start(with("--slurm", "--sbatch=--hold")...)
		id := heldArray(d)
		d.edit("cluster.xml", "cluster.xml", "40Gbps", "4Gbps")
		slurmtest.Run(t, "scontrol", "release", id)
		r.end(1, "4 points failed", "the platform cluster.xml has changed since the array was submitted")
		if names := d.points("sweep"); names != nil {
			t.Errorf("the dataset holds %q", names)
		}
	})

	t.Run("shows the log of a task that fails", func(t *testing.T) {
		d := newSweepDesk(t, "desk")
		r := d.start(with("--slurm", "--sbatch=--hold", "--tasks=1")...)
		id := heldArray(d)
		d.must(os.Remove(d.path("trace.txt")))
		slurmtest.Run(t, "scontrol", "release", id)
		r.end(1, "task "+id+"_0 ended without a result (FAILED)", "_slurm/1/0.log", "cannot read trace.txt")
	})

	t.Run("waits for an earlier array, and cancels only its own", func(t *testing.T) {
		d := newSweepDesk(t, "desk")
		d.start(with("--slurm", "--sbatch=--hold", "--no-wait", "--tasks=2")...).end(0, "4 points in 2 tasks")
		first := heldArray(d)
		r := d.start(with("--slurm", "--sbatch=--hold", "--bandwidth=3")...)
		pending := func() string { return slurmtest.Run(t, "squeue", "--noheader", "--states=pending", "--format=%F") }
		slurmtest.Eventually(t, "a second array is submitted", func() bool { return pending() != first })
		d.must(r.cmd.Process.Signal(os.Interrupt))
		r.end(1, "job array "+first+" is still to replay 4 points", "1 point in 1 task", "cancelled job array")
		if left := pending(); left != first {
			t.Fatalf("the arrays left are %q, want %s", left, first)
		}
		r = d.start(with("--slurm", "--json")...)
		slurmtest.Run(t, "scontrol", "release", first)
		if said := r.end(0).stderr.String(); !regexp.MustCompile(`^(job array .*\n)?4 points: .* 0 failed`).MatchString(said) {
			t.Errorf("want no new array, got: %s", said)
		}
		d.start(with("--json")...).end(0).equalsReplays(0, 4, 0)
	})

	t.Run("hands each flag on to the tasks", func(t *testing.T) {
		d := newSweepDesk(t, "desk")
		d.write("lossy.txt", "0 enter work\n0 compute 1e6\n0 leave work\n0 bcast 9 0 -1\n1 bcast 9 0 -1\n2 bcast 9 0 -1\n"+
			"0 allgather 9 9\n1 allgather 9 9\n2 allgather 9 9\n")
		args := strings.Fields("lossy.txt --partial --mpi openmpi,mpich --algorithm allgather=all --scale work=0,1 --pstate 0")
		here := d.start(append(args, "--out=here")...).end(0).stdout.String()
		there := d.start(append(args, "--slurm")...).end(0, "submitted", "0 reused, 0 failed").stdout.String()
		if there != here || !strings.Contains(here, "Partial") || !strings.Contains(here, "Skipped") {
			t.Errorf("the tasks give\n%s\nand one process\n%s", there, here)
		}
	})

	t.Run("does not let the environment make sbatch wait", func(t *testing.T) {
		t.Setenv("SBATCH_WAIT", "1")
		d := newSweepDesk(t, "desk")
		r := d.start(with("--slurm", "--sbatch=--hold", "--json")...)
		slurmtest.Run(t, "scontrol", "release", heldArray(d))
		r.end(0).equalsReplays(4, 0, 0)
	})

	t.Run("loses no array to an option without its value", func(t *testing.T) {
		d := newSweepDesk(t, "desk")
		arrays := func() string { return slurmtest.Run(t, "squeue", "--noheader", "--states=all", "--format=%F") }
		before := arrays()
		d.start(with("--slurm", "--sbatch=--comment")...).end(2, "--sbatch=--comment=VALUE")
		if after := arrays(); len(after) > len(before) {
			t.Errorf("the arrays were %q, and are %q", before, after)
		}
		// An option that the check does not know is as harmless.
		d.write("job.sh", "#!/bin/sh\n")
		array, err := slurm.Submit(d.path("job.sh"), 2, []string{"--hold", "--comment"})
		d.must(err)
		if states, err := array.States(t.Context()); len(states) != 2 || err != nil {
			t.Errorf("the tasks of array %s are %v, %v", array.ID, states, err)
		}
		d.must(array.Cancel())
	})

	t.Run("shows why sbatch refuses", func(t *testing.T) {
		newSweepDesk(t, "desk").start(with("--slurm", "--sbatch=--partition=none")...).end(1, "invalid partition")
	})
}
