package launch

import (
	"strings"
	"sync"
	"testing"
)

func TestRanksOfOneJobSpeakOnce(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	for job, want := range map[Job]int{"first": 1, "second": 1, "": 8} {
		outputs := make([]strings.Builder, 8)
		var ranks sync.WaitGroup
		for i := range outputs {
			ranks.Go(func() { job.Say(&outputs[i], "no compiler") })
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
