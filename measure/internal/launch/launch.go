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
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// A Job tells one start of a launcher from the others. It is "" outside a launcher.
type Job string

// Current returns the job of this process.
func Current() Job {
	for _, name := range []string{"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID"} {
		if id := os.Getenv(name); id != "" {
			return Job(id)
		}
	}
	if os.Getenv("PMI_RANK") != "" || os.Getenv("PMI_ID") != "" {
		// MPICH's launcher names no job, but the ranks of a host have one parent.
		host, _ := os.Hostname()
		return Job(fmt.Sprint(host, " ", launcherPID()))
	}
	if step := os.Getenv("SLURM_STEP_ID"); step != "" && os.Getenv("SLURM_STEP_NUM_TASKS") != "1" {
		return Job(os.Getenv("SLURM_JOB_ID") + "." + step)
	}
	return ""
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
	if j != "" {
		if said, err := j.lock(message); err == nil {
			defer said.Close()
			if info, err := said.Stat(); err == nil && info.Size() > 0 {
				return
			}
			defer func() { _ = said.Truncate(1) }() // takes no room on a full disk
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
	name := fmt.Sprintf("%.12x", sha256.Sum256([]byte(string(j)+"\n"+message)))
	return lockedfile.Edit(filepath.Join(folder, name))
}
