package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/slurm"
)

// A batch is one job array. Its folder in the dataset is all that the tasks and the submitter share.
type batch struct {
	dir   string
	plan  plan
	array slurm.Array
	// states is what Slurm last said of the tasks.
	states map[int]slurm.State
}

// The files of a batch, beside a log and a report for each task.
const (
	planFile   = "plan.json"
	scriptFile = "job.sh"
	// arrayFile is there from the submission until the array is seen to have ended.
	arrayFile = "array.json"
)

// A plan says what was submitted.
type plan struct {
	Inputs inputs `json:"inputs"`
	// Tasks holds the points of each task.
	Tasks [][]Digest `json:"tasks"`
}

// A report holds the cause for each point that a task failed at.
type report map[Digest]string

func (b *batch) path(name string) string { return filepath.Join(b.dir, name) }
func (b *batch) log(task int) string     { return b.path(strconv.Itoa(task) + ".log") }
func (b *batch) report(task int) string  { return b.path(strconv.Itoa(task) + ".json") }

// newBatch writes the plan and the script. Points are dealt like cards, since neighbours take about as long.
func (s *Sweep) newBatch(points []*point, tasks int, command []string) (*batch, error) {
	b := &batch{plan: plan{s.inputs, make([][]Digest, tasks)}}
	for i, p := range points {
		b.plan.Tasks[i%tasks] = append(b.plan.Tasks[i%tasks], p.row.id())
	}
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if b.dir, err = s.options.Dataset.newBatchFolder(); err != nil {
		return nil, err
	}
	if err := writeJSON(b.path(planFile), b.plan); err != nil {
		return nil, err
	}
	return b, os.WriteFile(b.path(scriptFile), []byte(script(cwd, b.dir, command)), 0o666)
}

// newBatchFolder makes the first folder of _slurm/1, _slurm/2… that is free, and returns its absolute path.
func (d Dataset) newBatchFolder() (string, error) {
	parent, err := filepath.Abs(d.path(slurmFolder))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		dir := filepath.Join(parent, strconv.Itoa(n))
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// TaskFlag is the flag by which a script calls [Sweep.RunTask].
const TaskFlag = "slurm-task"

// script returns the script of a batch. command is the program, its verb, and then the rest.
func script(cwd, dir string, command []string) string {
	task := shellescape.Quote(dir) + `/"$SLURM_ARRAY_TASK_ID"`
	return fmt.Sprintf("#!/bin/sh\nset -eu\nexec >>%[1]s.log 2>&1\ncd %[2]s\nexec %[3]s --%[4]s=%[1]s --workers=\"${SLURM_CPUS_ON_NODE:-1}\" %[5]s\n",
		task, shellescape.Quote(cwd), shellescape.QuoteCommand(command[:2]), TaskFlag, shellescape.QuoteCommand(command[2:]))
}

// RunTask replays the share of one task, which is named by its batch's folder and its number.
// It replays no point whose inputs have changed since the submission.
func (s *Sweep) RunTask(ctx context.Context, name string) error {
	b := &batch{dir: filepath.Dir(name)}
	if err := readJSON(b.path(planFile), &b.plan); err != nil {
		return err
	}
	task, err := strconv.Atoi(filepath.Base(name))
	if err != nil || task < 0 || task >= len(b.plan.Tasks) {
		return fmt.Errorf("%s has no task %q", b.path(planFile), filepath.Base(name))
	}
	failures, known := report{}, s.byID()
	var share []*point
	for _, id := range b.plan.Tasks[task] {
		if p := known[id]; p != nil {
			share = append(share, p)
		} else {
			failures[id] = s.inputs.changeSince(b.plan.Inputs) + " since the array was submitted"
		}
	}
	if err := s.replayAll(ctx, s.recall(share)); err != nil {
		return err
	}
	for _, p := range share {
		if p.err != nil {
			failures[p.row.id()] = p.err.Error()
		}
	}
	if err := writeJSON(b.report(task), failures); err != nil || len(failures) == 0 {
		return err
	}
	return fmt.Errorf("%d of %d points failed; the causes are in %s", len(failures), len(b.plan.Tasks[task]), b.report(task))
}

func (s *Sweep) byID() map[Digest]*point {
	points := make(map[Digest]*point, len(s.points))
	for _, p := range s.points {
		points[p.row.id()] = p
	}
	return points
}

// changeSince words a difference from earlier inputs.
func (in inputs) changeSince(earlier inputs) string {
	for _, platform := range earlier.Platforms {
		for _, hostfile := range earlier.Hostfiles {
			if _, change := in.adopt(Row{basis: earlier.basis, Platform: platform, Hostfile: hostfile}); change != "" {
				return change
			}
		}
	}
	return "an input has changed"
}

// causes says why the points of a task have no row, as far as it is known.
func (b *batch) causes(task int) func(Digest) error {
	var failures report
	_ = readJSON(b.report(task), &failures) // a task that was lost leaves none
	return func(id Digest) error {
		if cause, ok := failures[id]; ok {
			return errors.New(cause)
		}
		lost := fmt.Sprintf("task %s_%d ended without a result", b.array.ID, task)
		if state := b.state(task); state != "" {
			lost += fmt.Sprintf(" (%s)", state)
		}
		log, err := os.ReadFile(b.log(task))
		if err != nil {
			return fmt.Errorf("%s and without a log: it never began, or its node cannot write in %s", lost, b.dir)
		}
		const shown = 5
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		return fmt.Errorf("%s; its log is %s\n%s", lost, b.log(task), strings.Join(lines[max(0, len(lines)-shown):], "\n"))
	}
}
