package calibrate

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/retrace-mpi/retrace/measure/internal/mpicc"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/tracing"
)

//go:embed c
var sources embed.FS

// Build returns the path of the MPI program, and compiles it with the command if the cache lacks it.
func Build(ctx context.Context, command string) (string, error) {
	folder, err := fs.Sub(sources, "c")
	if err != nil {
		return "", err
	}
	return mpicc.Build(ctx, command, mpicc.Target{Name: "retrace-calibrate", Sources: folder})
}

// A program is this rank's MPI process. On rank 0 it is the real machine. The top of c/perform.c says what they tell each other.
type program struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
	// cluster and ready stay zero on the other ranks.
	cluster cluster
	ready   time.Time
}

// start returns once rank 0 is ready or, on another rank, once the calibration is over.
func start(ctx context.Context, options Options) (*program, error) {
	path, err := Build(ctx, options.MPICC)
	if err != nil {
		return nil, err
	}
	p := &program{cmd: exec.CommandContext(ctx, path)}
	p.cmd.Stderr = options.Stderr
	// A library that starts a daemon leaves it our pipes.
	p.cmd.WaitDelay = time.Second
	if p.input, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.output = bufio.NewReader(output)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.readIntroduction()
	return p, nil
}

func (p *program) readIntroduction() {
	for {
		switch word, rest := p.readLine(); word {
		case "library":
			family, text, _ := strings.Cut(rest, " ")
			p.cluster.setLibrary(family, text)
		case "host":
			count, name, _ := strings.Cut(rest, " ")
			cores, _ := strconv.Atoi(count)
			p.cluster.addRank(platform.Node{Name: name, Cores: max(cores, 1)})
		case "ready":
			p.ready = time.Now()
			return
		default:
			return
		}
	}
}

// readLine returns the program's next line, or no word at the end. It passes on the lines of the library.
func (p *program) readLine() (word, rest string) {
	for {
		line, err := p.output.ReadString('\n')
		if ours, ok := strings.CutPrefix(line, "retrace-"); ok {
			word, rest, _ = strings.Cut(strings.TrimSpace(ours), " ")
			return word, rest
		}
		if p.cmd.Stderr != nil && strings.TrimSpace(line) != "" {
			_, _ = io.WriteString(p.cmd.Stderr, line)
		}
		if err != nil {
			return "", ""
		}
	}
}

func (p *program) leads() bool { return !p.ready.IsZero() }

func (p *program) clock() float64 { return time.Since(p.ready).Seconds() }

func (p *program) perform(steps pattern) (timing, error) {
	ranks := tracing.Rank(len(p.cluster.placement))
	var request bytes.Buffer
	for r := range ranks {
		fmt.Fprintln(&request, len(steps[r]))
	}
	for r := range ranks {
		for _, s := range steps[r] {
			fmt.Fprintln(&request, s.opcode, s.peer, s.amount)
		}
	}
	if _, err := request.WriteTo(p.input); err != nil {
		return nil, err
	}
	_, answer := p.readLine()
	numbers := strings.NewReader(answer)
	t := timing{}
	for r := range ranks {
		for range steps[r] {
			var end float64
			if _, err := fmt.Fscan(numbers, &end); err != nil {
				return nil, errors.New("the MPI program has not timed its steps")
			}
			t[r] = append(t[r], end)
		}
	}
	return t, nil
}

// end lets the program finish, and waits for it.
func (p *program) end() error {
	_ = p.input.Close()
	if err := p.cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("the MPI program of the calibration has failed: %w\n"+
			"  see what the library says above, and check that --mpicc names the compiler of the launcher's MPI library", err)
	}
	return nil
}
