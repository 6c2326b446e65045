package exporttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// ViTEAccepts checks that ViTE draws a Paje file without any complaint, also of those that it leaves out of its count.
func ViTEAccepts(t *testing.T, path string) {
	t.Helper()
	home := t.TempDir()
	if err := os.Chmod(home, 0o700); err != nil { // or Qt warns
		t.Fatal(err)
	}
	picture := filepath.Join(home, "out.svg")
	var stderr strings.Builder
	vite := exec.Command(testenv.Need(t, "vite"), path, "-e", picture)
	vite.Dir, vite.Stderr = home, &stderr // its log goes to its folder
	vite.Env = append(os.Environ(), "QT_QPA_PLATFORM=offscreen", "LC_ALL=C.UTF-8", "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_RUNTIME_DIR="+home)
	if err := vite.Run(); err != nil || stderr.String() != "0 errors and 0 warnings were found during parsing.\n" {
		t.Fatalf("ViTE: %v\n%s", err, &stderr)
	}
	if drawn, err := os.ReadFile(picture); err != nil || !strings.Contains(string(drawn), "rank-") {
		t.Errorf("ViTE draws no rank: %v", err)
	}
}
