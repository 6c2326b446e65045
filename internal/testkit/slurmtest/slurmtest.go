// Package slurmtest runs a Slurm cluster of one node, on loopback, for a test.
package slurmtest

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// Start starts a cluster that lasts as long as the test, and points SLURM_CONF at it.
func Start(t *testing.T, maxArraySize int) {
	t.Helper()
	t.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+"/usr/sbin")
	for _, program := range []string{"munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol", "sinfo"} {
		testenv.Need(t, program)
	}
	forgetOtherClusters(t)
	// Not t.TempDir: the path of a socket must be short.
	dir, err := os.MkdirTemp("", "slurm")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.Mkdir(in("state"), 0o755))
	must(t, os.Mkdir(in("spool"), 0o755))
	must(t, os.WriteFile(in("key"), []byte(rand.Text()+rand.Text()), 0o600))
	must(t, os.WriteFile(in("slurm.conf"), []byte(config(t, dir, maxArraySize)), 0o644))
	t.Setenv("SLURM_CONF", in("slurm.conf"))
	t.Setenv(ownConfig, in("slurm.conf"))
	local := localName(t, dir)

	daemon(t, dir, nil, "munged", "--foreground", "--key-file="+in("key"), "--socket="+in("munge"),
		"--pid-file="+in("munged.pid"), "--seed-file="+in("seed"), "--origin=127.0.0.1")
	Eventually(t, "munged listens", func() bool {
		_, err := os.Stat(in("munge"))
		return err == nil
	})
	controller := daemon(t, dir, local, "slurmctld", "-D")
	node := daemon(t, dir, local, "slurmd", "-D", "-N", "node")
	Eventually(t, "the node is idle", func() bool {
		state, _ := exec.Command("sinfo", "--noheader", "--format=%T").Output()
		return string(state) == "idle\n"
	})
	listensOnLoopback(t, controller)
	listensOnLoopback(t, node)
}

// ownConfig is the variable that says which SLURM_CONF is a test's.
const ownConfig = "RETRACE_TEST_SLURM_CONF"

// forgetOtherClusters unsets the variables that could lead a client elsewhere, such as SLURM_CLUSTERS.
func forgetOtherClusters(t *testing.T) {
	ofSlurm := regexp.MustCompile(`^(SLURM|SBATCH|SQUEUE|SCANCEL|SCONTROL|SINFO)\w*`)
	for _, variable := range os.Environ() {
		if name := ofSlurm.FindString(variable); name != "" {
			t.Setenv(name, "") // to restore it
			must(t, os.Unsetenv(name))
		}
	}
}

func config(t *testing.T, dir string, maxArraySize int) string {
	me, err := user.Current()
	must(t, err)
	// Both ports are held until both are known, so that they differ.
	var ports [2]int
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return fmt.Sprintf(`ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[3]d
SlurmdPort=%[4]d
SlurmUser=%[2]s
SlurmdUser=%[2]s
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=%[1]s/munge
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=%[5]d
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=node Default=YES State=UP
`, dir, me.Username, ports[0], ports[1], maxArraySize)
}

// daemon starts a program that is stopped, by its id, when the test ends. env is added to its environment.
func daemon(t *testing.T, dir string, env []string, program string, args ...string) *exec.Cmd {
	log, err := os.Create(filepath.Join(dir, program+".log"))
	must(t, err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append(os.Environ(), env...)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have died already
		kill := time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() })
		defer kill.Stop()
		_ = cmd.Wait()
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s said:\n%s", program, said)
		}
	})
	return cmd
}

// Run runs one of Slurm's commands on the test's cluster, and returns what it prints.
func Run(t *testing.T, program string, args ...string) string {
	t.Helper()
	if own := os.Getenv(ownConfig); own == "" || os.Getenv("SLURM_CONF") != own {
		t.Fatalf("%s would reach a cluster that is not the test's: call Start first", program)
	}
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Eventually waits until something holds.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
