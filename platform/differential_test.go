package platform

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/retrace-mpi/retrace/internal/testkit/platformgen"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
)

// TestSameAsSimGrid compares every host, link and route of random platforms with SimGrid's.
// RETRACE_DIFFERENTIAL sets how many.
func TestSameAsSimGrid(t *testing.T) {
	seeds := 36
	if text := os.Getenv("RETRACE_DIFFERENTIAL"); text != "" {
		var err error
		if seeds, err = strconv.Atoi(text); err != nil {
			t.Fatalf("RETRACE_DIFFERENTIAL: %v", err)
		}
	}
	probe := buildProbe(t)
	path := filepath.Join(t.TempDir(), "platform.xml")
	routes, failures := 0, 0
	for seed := range seeds {
		kind := platformgen.Kinds[seed%len(platformgen.Kinds)]
		t.Run(fmt.Sprintf("%s-%d", kind, seed), func(t *testing.T) {
			generated := platformgen.OfKind(rand.New(rand.NewPCG(uint64(seed), 0)), kind)
			writeFile(t, path, generated.XML)
			defer func() {
				if t.Failed() || t.Skipped() {
					t.Log(generated.XML)
				}
			}()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var stderr bytes.Buffer
			command := exec.CommandContext(ctx, probe, path)
			command.Stderr = &stderr
			facts, err := command.Output()
			if err != nil {
				failures++
				t.Skipf("SimGrid failed: %v\n%.500s", err, &stderr)
			}
			routes += compareFacts(t, mustRead(t, generated.XML), string(facts))
		})
	}
	t.Logf("compared %d routes; SimGrid failed on %d of %d platforms", routes, failures, seeds)
	if failures*20 > seeds {
		t.Error("SimGrid failed too often for the comparison to mean much")
	}
}

func buildProbe(t *testing.T) string {
	compiler := testenv.Need(t, "g++")
	header := exec.CommandContext(t.Context(), compiler, "-E", "-x", "c++", "-")
	header.Stdin = strings.NewReader("#include <simgrid/version.h>\n")
	if header.Run() != nil {
		testenv.Missing(t, "libsimgrid-dev")
	}
	probe := filepath.Join(t.TempDir(), "probe")
	build := exec.CommandContext(t.Context(), compiler, "-std=c++17", "-o", probe, "testdata/probe.cpp", "-lsimgrid")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return probe
}

// compareFacts holds p to the probe's output, and returns the number of routes.
func compareFacts(t *testing.T, p *Platform, facts string) (routes int) {
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	var hosts []string
	links := map[LinkID]bool{p.Loopback(): true}
	for line := range strings.Lines(facts) {
		switch f := strings.Split(strings.TrimSpace(line), "\t"); f[0] {
		case "host":
			hosts = append(hosts, f[1])
			if got := p.Host(mustFind(t, p, f[1])); got.Speed != number(f[2]) || got.Cores != int(number(f[3])) || got.Unsupported != nil || got.SpeedProfile != nil {
				t.Fatalf("got %+v for SimGrid's %s", got, line)
			}
		case "link":
			ref, ok := p.findLink(f[1])
			links[ref.id] = true
			if got := p.Link(ref.id); !ok || got != (Link{Bandwidth: number(f[2]), Latency: number(f[3]), FatPipe: f[4] == "1"}) {
				t.Fatalf("got %+v, %v for SimGrid's %s", got, ok, line)
			}
		case "route":
			routes++
			// SimGrid adds the same latencies in another order.
			names, latency := routeOf(t, p, f[1], f[2])
			if want := number(f[3]); !slices.Equal(names, f[4:]) || math.Abs(latency-want) > 1e-14*want {
				t.Fatalf("got %v, %v for SimGrid's %s", latency, names, line)
			}
		}
	}
	if got := hostNames(p, p.Hosts()); !slices.Equal(got, hosts) {
		t.Errorf("the hosts are %v, and SimGrid's %v", got, hosts)
	}
	if len(links) != p.NumLinks() || routes != len(hosts)*len(hosts) {
		t.Errorf("SimGrid gave %d links for our %d, and %d routes for %d hosts", len(links), p.NumLinks(), routes, len(hosts))
	}
	return routes
}
