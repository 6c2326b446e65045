package launch

import (
	"strings"
	"sync"
	"testing"

	"github.com/retrace-mpi/retrace/tracing"
)

func TestRanksOfOneJobSpeakOnce(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	for job, want := range map[string]int{"first": 1, "second": 1, "": 8} {
		outputs := make([]strings.Builder, 8)
		var ranks sync.WaitGroup
		for i := range outputs {
			ranks.Go(func() { Job{job, tracing.Rank(i)}.Say(&outputs[i], "no compiler") })
		}
		ranks.Wait()
		got := 0
		for i := range outputs {
			got += strings.Count(outputs[i].String(), "retrace: no compiler\n")
		}
		if got != want {
			t.Errorf("job %q spoke %d times, want %d", job, got, want)
		}
	}
}

func TestARepeatedCommandSpeaksAgain(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	// The shell of an interactive step is its rank 0.
	t.Setenv("SLURM_JOB_ID", "12")
	t.Setenv("SLURM_STEP_ID", "0")
	t.Setenv("SLURM_PROCID", "0")
	t.Setenv("PMIX_NAMESPACE", "slurm.pmix.12.0")
	var said strings.Builder
	for range 3 {
		Current().Say(&said, "DIR is missing")
	}
	if got := strings.Count(said.String(), "\n"); got != 3 {
		t.Errorf("three commands spoke %d times", got)
	}
}

func TestOnlyALauncherMakesAJob(t *testing.T) {
	for _, name := range []string{"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PALS_APID", "PMI_RANK", "PMI_ID", "SLURM_STEP_ID"} {
		t.Setenv(name, "")
	}
	if job := Current(); job.ID != "" {
		t.Errorf("without a launcher, the job is %q", job.ID)
	}
	t.Setenv("SLURM_JOB_ID", "12")
	t.Setenv("SLURM_STEP_NUM_TASKS", "4")
	t.Setenv("SLURM_STEP_ID", "3")
	if job := Current(); job.ID != "12.3" {
		t.Errorf("under srun, the job is %q", job.ID)
	}
}
