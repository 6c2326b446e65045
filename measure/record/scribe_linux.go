package record

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/retrace-mpi/retrace/measure/internal/launch"
	"github.com/retrace-mpi/retrace/measure/record/internal/ring"
	"github.com/retrace-mpi/retrace/measure/record/internal/transcript"
)

// patience is how long the scribe sleeps before it looks whether the program still runs.
const patience = 100 * time.Millisecond

// moment is how far the file may be behind, and so what is lost if the scribe is killed with the job.
const moment = 250 * time.Millisecond

// A scribe writes the recording of one rank.
type scribe struct {
	Options
	job        launch.Job
	ring       *ring.Ring
	transcript *transcript.Transcript
	// program is the pid of the command, which is the MPI process or has started it.
	program int
	// closed is set once no more is to be written.
	closed bool
}

// transcribe is the whole life of a scribe. It ends with the program, and by no signal that can be ignored.
func transcribe(options Options) {
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGPIPE)
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(100)
	closeInherited()
	shared, segment, err := ring.New(ring.Options{Regions: options.Regions, Samples: !options.NoSamples})
	if err != nil {
		fmt.Printf("no shared memory: %v", err)
		return
	}
	fmt.Printf(greetingForm, os.Getpid(), segment)
	os.Stdout.Close()

	s := scribe{Options: options, job: launch.Current(), ring: shared}
	s.job.ID = os.Getenv(jobVariable) // this process is no child of the launcher
	s.transcript = transcript.New(transcript.Folder{Path: options.Dir, Plain: options.Plain}, options.Command)
	s.program, _ = strconv.Atoi(os.Getenv(programVariable))
	go s.wakeAtExit()
	flushed := time.Now()
	for shared.IsFull() || s.expectsMore() {
		shared.Drain(s.take, s.transcript.TakeNote, patience)
		if time.Since(flushed) > moment {
			s.check(s.transcript.Flush())
			flushed = time.Now()
		}
	}
	shared.Drain(s.take, s.transcript.TakeNote, 0)
	s.close()
	switch claims := shared.Claims(); {
	case claims == 0:
		s.say("%q never called MPI_Init, so nothing was recorded\n"+
			"  record an MPI program that is linked with the shared MPI library, and let a script around it pass on its environment", s.Command[0])
	case claims > 1:
		s.say("%q started several MPI processes, and only the first was recorded\n"+
			"  put retrace record after the launcher, just before one program: mpirun -np 4 retrace record DIR -- PROGRAM", s.Command[0])
	}
}

// closeInherited closes the files that are the program's, such as its line to the launcher.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		descriptor, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
		if descriptor > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(descriptor)
		}
	}
}

// wakeAtExit cuts the scribe's last sleep short, where the kernel can.
func (s *scribe) wakeAtExit() {
	descriptor, err := unix.PidfdOpen(s.program, 0)
	if err != nil {
		return
	}
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, -1)
	s.ring.Wake()
}

// expectsMore reports whether records may still come, or a script may start a second MPI program.
func (s *scribe) expectsMore() bool {
	recorded := s.ring.Recorded()
	if recorded == s.program && s.transcript.Ended() {
		return false
	}
	return isRunning(s.program) || isRunning(recorded)
}

// isRunning does not count a process that has ended and is yet to be waited for. Its
// first thread alone does not tell: that is a zombie too while another thread calls exec.
func isRunning(pid int) bool {
	if pid == 0 || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return false
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return !bytes.Contains(status, []byte("\nState:\tZ")) || !bytes.Contains(status, []byte("\nThreads:\t1\n"))
}

// take goes on after a failure, to see the end.
func (s *scribe) take(record *ring.Record) {
	if err := s.transcript.Take(record); err != nil {
		s.check(err)
	}
	if record.Type == ring.End {
		s.close()
	}
}

func (s *scribe) close() {
	if !s.closed {
		s.check(s.transcript.Close())
	}
	s.closed = true
}

func (s *scribe) check(err error) {
	switch mismatch, misfits := errors.AsType[*transcript.MismatchError](err); {
	case err == nil:
	case misfits && mismatch.Cause == "":
		s.say("the recorder was built for %s, but %q uses %s\n  name the C compiler of that MPI library with --mpicc",
			recordersLibrary(), s.Command[0], mismatch.Library)
	case misfits:
		s.say("the recorder cannot be put between %q and %s: %s\n  build it with the C compiler of that library: retrace record --build --mpicc COMMAND",
			s.Command[0], mismatch.Library, mismatch.Cause)
	case errors.Is(err, transcript.ErrTaken):
		s.ring.RefuseClaim()
		s.say("another job has just begun to record into %q\n  give each job a folder of its own", s.Dir)
	default:
		s.say("cannot write the recording in %q: %v\n  the program goes on, and the recording will be partial; make room, or name another folder", s.Dir, cause(err))
	}
}

func (s *scribe) say(format string, args ...any) { s.job.Say(os.Stderr, fmt.Sprintf(format, args...)) }
