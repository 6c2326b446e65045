package slurmtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// localName returns the environment in which the machine's name stands for 127.0.0.1.
//
// A Slurm daemon binds either all addresses or that of the machine's name, and
// no setting gives it another. nss_wrapper renames the machine for one process,
// without privileges. Where that is needed and missing, no daemon is started.
func localName(t *testing.T, dir string) []string {
	hosts := filepath.Join(dir, "hosts")
	must(t, os.WriteFile(hosts, []byte("127.0.0.1 localhost\n"), 0o644))
	const name = "localhost"
	env := []string{"LD_PRELOAD=libnss_wrapper.so", "NSS_WRAPPER_HOSTS=" + hosts, "NSS_WRAPPER_HOSTNAME=" + name}
	probe := exec.Command("hostname")
	probe.Env = append(os.Environ(), env...)
	// The loader only complains of a library that it cannot find.
	if said, err := probe.CombinedOutput(); err == nil && string(said) == name+"\n" {
		return env
	}
	actual, err := os.Hostname()
	must(t, err)
	addresses, _ := net.DefaultResolver.LookupIP(t.Context(), "ip4", actual)
	if len(addresses) == 0 || slices.ContainsFunc(addresses, func(ip net.IP) bool { return ip.String() != "127.0.0.1" }) {
		testenv.Missing(t, "nss_wrapper (Debian: libnss-wrapper), which keeps Slurm on loopback,")
	}
	return nil
}

// listensOnLoopback asks Linux which TCP addresses a daemon listens on, and ends the test unless they are all 127.0.0.1.
func listensOnLoopback(t *testing.T, daemon *exec.Cmd) {
	t.Helper()
	proc := fmt.Sprintf("/proc/%d", daemon.Process.Pid)
	descriptors, err := filepath.Glob(proc + "/fd/*")
	must(t, err)
	open := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // it may have been closed since
		open[target] = true
	}
	const address, state, inode, listening = 1, 3, 9, "0A"
	found := false
	for _, table := range []string{"tcp", "tcp6"} {
		sockets, _ := os.ReadFile(proc + "/net/" + table) // there may be no IPv6
		for line := range strings.Lines(string(sockets)) {
			fields := strings.Fields(line)
			if len(fields) <= inode || fields[state] != listening || !open["socket:["+fields[inode]+"]"] {
				continue
			}
			found = true
			// The address is in the processor's byte order.
			if ip, _, _ := strings.Cut(fields[address], ":"); ip != "0100007F" && ip != "7F000001" {
				t.Fatalf("%s listens on %s, which is not 127.0.0.1", daemon.Args[0], fields[address])
			}
		}
	}
	if !found {
		t.Fatalf("%s listens nowhere", daemon.Args[0])
	}
}
