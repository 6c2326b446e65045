// Package slurm submits, watches and cancels job arrays through Slurm's commands.
// It needs Slurm 20.02 or later, for squeue --me.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Array is a job array that has been submitted.
type Array struct {
	ID string `json:"id"`
	// Cluster is empty for the local one.
	Cluster string `json:"cluster"`
}

// MaxTasks returns the most tasks that an array may have, on whichever cluster these options of sbatch may send it to.
func MaxTasks(ctx context.Context, options []string) (int, error) {
	clusters := strings.Split(clustersOf(options), ",")
	if strings.EqualFold(clusters[0], "all") {
		listing, err := run(ctx, "sacctmgr", "--noheader", "--parsable2", "show", "clusters", "format=cluster")
		if err != nil {
			return 0, err
		}
		clusters = strings.Fields(listing)
	}
	var limits []int
	failure := errors.New("'sacctmgr show clusters' lists none")
	for _, cluster := range clusters {
		config, err := run(ctx, "scontrol", onCluster(cluster, "show", "config")...)
		if err != nil { // sbatch too passes over a cluster that does not answer
			failure = err
			continue
		}
		limit, err := maxTasks(config)
		if err != nil {
			return 0, err
		}
		limits = append(limits, limit)
	}
	if len(limits) == 0 {
		return 0, failure
	}
	return slices.Min(limits), nil
}

func maxTasks(config string) (int, error) {
	values := map[string]string{}
	for line := range strings.Lines(config) {
		key, value, _ := strings.Cut(line, "=")
		values[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	limit, err := strconv.Atoi(values["MaxArraySize"])
	if err != nil {
		return 0, errors.New("'scontrol show config' gives no MaxArraySize")
	}
	for parameter := range strings.SplitSeq(values["SchedulerParameters"], ",") {
		if value, ok := strings.CutPrefix(strings.ToLower(parameter), "max_array_tasks="); ok {
			if tasks, err := strconv.Atoi(value); err == nil {
				limit = min(limit, tasks)
			}
		}
	}
	if limit < 1 {
		return 0, errors.New("this cluster allows no job arrays; run the sweep without --slurm, inside one job")
	}
	return limit, nil
}

// Submit runs a script once for each task, numbered from 0. No shell sees the options.
// It cannot be interrupted, since that could leave an array whose id nobody knows.
func Submit(script string, tasks int, options []string) (Array, error) {
	// Slurm would expand a % in the name of a log, so the script opens its own.
	ours := []string{"--parsable", fmt.Sprintf("--array=0-%d", tasks-1), "--job-name=retrace-sweep", "--output=" + os.DevNull}
	// An option that we do not know may take the next word for its value, so a spare one stands before the script.
	answer, err := run(context.Background(), "sbatch", slices.Concat(ours, options, []string{"--parsable", script})...)
	if err != nil {
		return Array{}, err
	}
	// A site's wrapper may print lines of its own first.
	answer = strings.TrimSpace(answer)
	id, cluster, _ := strings.Cut(answer[strings.LastIndex(answer, "\n")+1:], ";")
	if _, err := strconv.ParseUint(id, 10, 64); err != nil {
		return Array{}, fmt.Errorf("sbatch answered %q, and no job id", answer)
	}
	return Array{id, cluster}, nil
}

// A State is that of a task, such as "RUNNING". It is empty once Slurm has forgotten the task.
type State string

// Ended reports whether the task will run no more.
func (s State) Ended() bool {
	switch s {
	case "", "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED":
		return true
	}
	return false
}

// States returns the state of each task that Slurm still knows.
func (a Array) States(ctx context.Context) (map[int]State, error) {
	// Asking for the job by its id would be an error once it is forgotten.
	listing, err := run(ctx, "squeue", onCluster(a.Cluster, "--me", "--all", "--states=all", "--array", "--noheader", "--format=%F %K %T")...)
	states := map[int]State{}
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == a.ID {
			// Tasks that ended before they began may stay one line, which has no single index.
			task, err := strconv.Atoi(fields[1])
			if err != nil {
				task = Rest
			}
			states[task] = State(fields[2])
		}
	}
	return states, err
}

// Rest is the key in [Array.States] for tasks that Slurm does not list one by one.
const Rest = -1

// Cancel ends all tasks.
func (a Array) Cancel() error {
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	_, err := run(ctx, "scancel", onCluster(a.Cluster, a.ID)...)
	return err
}

func onCluster(cluster string, args ...string) []string {
	if cluster != "" {
		return append([]string{"--clusters=" + cluster}, args...)
	}
	return args
}

func run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	// A user's own filters would hide tasks that still run, and a waiting sbatch would keep the id until the array ends.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SQUEUE_") || strings.HasPrefix(variable, "SCANCEL_") || strings.HasPrefix(variable, "SBATCH_WAIT=")
	})
	shelter(cmd)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is not on the PATH; --slurm must run where jobs are submitted", program)
	case err != nil:
		return "", fmt.Errorf("%s: %w\n%s", program, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}
