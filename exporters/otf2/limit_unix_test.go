//go:build unix

package otf2_test

import (
	"syscall"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
)

func TestMoreRanksThanOpenFiles(t *testing.T) {
	var old syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 40, Max: old.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old); err != nil {
			t.Error(err)
		}
	}()
	anchor, result := export(t, t.TempDir(), replay.Options{}, replay.Job{Trace: ring(t, 300, 3)})
	wantSameEnds(t, anchor, replay.Options{}, result)
}
