// Package launch lets the copies of retrace that a launcher starts, one for
// each rank, say a thing once between them. They have no MPI to agree by, so
// they take turns on a file in the user's cache folder.
package launch

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/retrace-mpi/retrace/tracing"
)

// A Job is one start of a launcher, as one of its ranks sees it.
type Job struct {
	// ID tells it from most others, and is "" outside a launcher. All commands in an interactive step of Slurm have the same.
	ID   string
	rank tracing.Rank
}

// Current returns the job of this process.
func Current() Job {
	var job Job
	// A launcher may be started within a step of another, whose variables it passes on. So all of them count.
	for _, name := range []string{"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID"} {
		job.ID += os.Getenv(name)
	}
	if os.Getenv("PMI_RANK") != "" || os.Getenv("PMI_ID") != "" {
		// MPICH's launcher names no job, but the ranks of a host have one parent.
		host, _ := os.Hostname()
		job.ID += fmt.Sprint(" ", host, " ", launcherPID())
	}
	if step := os.Getenv("SLURM_STEP_ID"); step != "" && job.ID == "" {
		job.ID = os.Getenv("SLURM_JOB_ID") + "." + step
	}
	for _, name := range []string{"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"} {
		if rank, err := strconv.ParseUint(os.Getenv(name), 10, 24); err == nil {
			job.rank = tracing.Rank(rank)
			break
		}
	}
	return job
}

// launcherPID returns the nearest ancestor that is no rank itself, which skips a script around retrace.
func launcherPID() int {
	pid := os.Getppid()
	for {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if !strings.Contains("\x00"+string(environment), "\x00PMI_RANK=") {
			return pid
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, parent, _ := strings.Cut(string(status), "\nPPid:")
		if _, err := fmt.Sscan(parent, &pid); err != nil {
			return pid
		}
	}
}

// memory is how long a message counts as said. Launchers use their jobs' names again.
const memory = time.Minute

// Say writes "retrace: " and the message to w, unless another rank of the job
// has. It returns only once the message is out: a launcher kills all ranks
// when one fails, and must not kill the speaker first. Ranks that share no
// cache folder speak once for each host.
func (j Job) Say(w io.Writer, message string) {
	if j.ID != "" {
		if said, err := j.lock(message); err == nil {
			defer said.Close()
			// The file's size names the speaker, and takes no room on a full disk. If that rank is back, the command has been repeated.
			mark := int64(j.rank) + 1
			if info, err := said.Stat(); err == nil && info.Size() > 0 && info.Size() != mark {
				return
			}
			defer func() { _ = said.Truncate(mark) }()
		}
	}
	fmt.Fprintf(w, "retrace: %s\n", message)
}

// lock opens the file that is empty until the job has said the message.
func (j Job) lock(message string) (*lockedfile.File, error) {
	cache, _ := os.UserCacheDir()
	folder := filepath.Join(cache, "retrace", "said")
	if cache == "" || os.MkdirAll(folder, 0o777) != nil {
		folder = filepath.Join(os.TempDir(), fmt.Sprint("retrace-said-", os.Getuid()))
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	earlier, _ := os.ReadDir(folder)
	for _, entry := range earlier {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > memory {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	name := fmt.Sprintf("%.12x", sha256.Sum256([]byte(j.ID+"\n"+message)))
	return lockedfile.Edit(filepath.Join(folder, name))
}
