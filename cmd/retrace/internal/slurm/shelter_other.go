//go:build !unix

package slurm

import "os/exec"

func shelter(*exec.Cmd) {}
