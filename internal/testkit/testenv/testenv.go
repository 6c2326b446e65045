// Package testenv lets tests ask for the outside programs that they compare
// with. A missing one skips the test, but fails it under CI=true.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is missing, and CI must have it: see .ci/run", what)
	}
	t.Skipf("%s is missing", what)
}

// Need returns the path of a program.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program)
	}
	return path
}

// Python returns an interpreter that can import the module: that of
// RETRACE_PYTHON, the one on the path, or the system's, where Debian's modules are.
func Python(t testing.TB, module string) string {
	t.Helper()
	for _, python := range []string{cmp.Or(os.Getenv("RETRACE_PYTHON"), "python3"), "python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import "+module).Run() == nil {
			return python
		}
	}
	Missing(t, "Python's "+module)
	return ""
}

// root is found at the start, while a test is still in the folder of its package.
var root = moduleFolder()

func moduleFolder() string {
	folder, _ := os.Getwd()
	for folder != filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
		folder = filepath.Dir(folder)
	}
	return folder
}

// Root returns a path within the project.
func Root(elements ...string) string {
	return filepath.Join(append([]string{root}, elements...)...)
}

// Shared returns a path within the folder of third-party cases beside the
// project. That folder is optional, so its absence skips the test, in CI too.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	path := Root(append([]string{"..", "shared"}, elements...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("%s is missing", path)
	}
	return path
}
