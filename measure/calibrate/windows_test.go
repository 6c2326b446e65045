package calibrate

import (
	"strings"
	"testing"
)

// A windowless machine has a library that can make no window.
type windowless struct{ machine }

func (w windowless) perform(p pattern) (timing, error) {
	t, err := w.machine.perform(p)
	for r, steps := range p {
		for i := range steps {
			if steps[0].opcode == opWindow {
				t[r][i] = -1
			}
		}
	}
	return t, err
}

func benchOf(t *testing.T, m model, spoil func(machine) machine) *bench {
	t.Helper()
	s, err := simulate(t.Context(), &m)
	if err != nil {
		t.Fatal(err)
	}
	m.network.measured, m.network.windows = true, nil
	m.network.pair, _ = m.pairOfHosts()
	m.show(m.network.prefix)
	b := &bench{ctx: t.Context(), machine: spoil(s), Result: Result{model: m}}
	b.allow(1)
	return b
}

func TestWhatWindowsNeedOfTheirTargetIsFound(t *testing.T) {
	for _, want := range []windowProgress{{}, {needsTarget: true}, {needsTarget: true, lazyEpochs: true}, {needsTarget: true, flushesIdle: true}} {
		m := truth(3, 1, 10e6, 40e-6)
		m.network.windows = &want
		b := benchOf(t, m, quiet)
		b.tryWindows()
		if got := b.model.network.windows; b.err != nil || got == nil || *got != want {
			t.Errorf("got %+v, %v for %+v", got, b.err, want)
		}
	}
}

func TestALibraryWithoutWindowsGetsAnAssumption(t *testing.T) {
	b := benchOf(t, truth(2, 1, 10e6, 40e-6), func(m machine) machine { return windowless{m} })
	b.tryWindows()
	var file strings.Builder
	if err := b.WritePlatform(&file); err != nil || b.err != nil {
		t.Fatal(err, b.err)
	}
	for _, part := range []string{"Assumed, as the library could make no window.", `"mpi/network/needs-target" value="yes"`} {
		if !strings.Contains(file.String(), part) {
			t.Errorf("%q is missing from:\n%s", part, &file)
		}
	}
}
