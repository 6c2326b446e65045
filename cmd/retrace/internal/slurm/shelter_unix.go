//go:build unix

package slurm

import (
	"os/exec"
	"syscall"
)

// shelter keeps the terminal's Ctrl-C from a command, so that sbatch lives to tell the id to cancel.
func shelter(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
