package replay_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace"
	"github.com/retrace-mpi/retrace/internal/testkit/testenv"
	"github.com/retrace-mpi/retrace/internal/testkit/tracegen"
	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay"
)

func TestEnergyOnPaper(t *testing.T) {
	p := readPlatform(t, `<cluster id="c" prefix="n" suffix="" radical="0-1" core="4" speed="2f,1f" bw="1GBps" lat="1us">
		<prop id="wattage_per_state" value="100:120:200, 50:90"/></cluster>`)
	slow, err := p.InPState(1)
	if err != nil {
		t.Fatal(err)
	}
	trace := parse(t, "0 compute 2;1 compute 6;1 sleep 1")
	for p, want := range map[*platform.Platform]string{
		p:    fmt.Sprintf("&{%d [{n0 %d} {n1 400}]}", 940, 160+2*140+100),
		slow: fmt.Sprintf("&{%d [{n0 %d} {n1 700}]}", 1130, 2*70+4*60+50),
	} {
		result, err := replay.Run(t.Context(), trace, replay.Options{Platform: p, Hosts: []platform.HostID{0}})
		if err != nil || fmt.Sprint(result.Energy) != want {
			t.Errorf("got %v, %v; want %s", result.Energy, err, want)
		}
	}
	wantEnds(t, run(t, recordedOn(t, "n0"), replay.Options{Platform: slow}), 2)
	_, err = p.InPState(2)
	wantError(t, err, "platform.xml:1", "numbered 0 to 1")
	if result, err := replay.Run(t.Context(), trace, replay.Options{}); err != nil || result.Energy != nil {
		t.Errorf("without wattages: %v", err)
	}
}

func TestEnergyEqualsSimGrids(t *testing.T) {
	smpirun := testenv.Need(t, "smpirun")
	for seed := range uint64(12) {
		rng, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
		xml := `<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd"><platform version="4.1"><zone id="z" routing="Cluster">`
		var links, hostfile, index string
		for h := range 4 {
			profile := ""
			if seed%3 == 2 {
				profile = fmt.Sprintf(`speed_file="speeds%d"`, h)
				write(t, dir, fmt.Sprint("speeds", h), "0.002 0.5\n0.005 1\n0.009 0.25\nLOOPAFTER 0.004\n")
			}
			xml += fmt.Sprintf(`<host id="h%d" core="%d" speed="10Mf,6Mf,2.5Mf" `+profile+` pstate="%d"><prop id="wattage_off" value="9"/>
				<prop id="wattage_per_state" value="%d:120:200, 93:%d:170, 90:150"/></host>
				<link id="l%[1]d" bandwidth="1GBps" latency="5us"/>`, h, 1+rng.IntN(4), rng.IntN(3), 95+rng.IntN(9), 95+rng.IntN(30))
			links += fmt.Sprintf(`<host_link id="h%d" up="l%[1]d" down="l%[1]d"/>`, h)
		}
		ranks := 3 + rng.IntN(7)
		text := tracegen.Text(tracegen.Random(rng, tracegen.Options{Ranks: ranks, Phases: 8, SimGridOnly: true}))
		for r := range ranks {
			hostfile += fmt.Sprintf("h%d\n", rng.IntN(3))
			own := regexp.MustCompile(fmt.Sprintf(`(?m)^%d .*\n`, r)).FindAllString(text, -1)
			index += write(t, dir, strconv.Itoa(r), strings.Join(own, "")) + "\n"
		}
		paths := []string{write(t, dir, "index", index), write(t, dir, "p.xml", xml+links+"</zone></platform>"), write(t, dir, "hosts", hostfile)}
		log, err := exec.CommandContext(t.Context(), smpirun, "-no-privatize", "-replay", paths[0], "-platform", paths[1], "-hostfile", paths[2],
			"--cfg=plugin:host_energy", "--cfg=network/optim:Full", "--cfg=network/maxmin-selective-update:no").CombinedOutput()
		theirs := regexp.MustCompile(`Energy consumption of host h\d: (\S+) Joules`).FindAllSubmatch(log, -1)
		if err != nil || len(theirs) != 4 {
			t.Fatalf("seed %d: %v\n%s", seed, err, log)
		}
		p, platformErr := platform.Load(paths[1])
		trace, _, traceErr := retrace.Load(t.Context(), paths[0], retrace.LoadOptions{})
		if platformErr != nil || traceErr != nil {
			t.Fatal(platformErr, traceErr)
		}
		hosts, _ := p.LoadHostfile(paths[2])
		result, err := replay.Run(t.Context(), trace, replay.Options{Platform: p, Hosts: hosts, Config: []string{"plugin:host_energy"}})
		if err != nil {
			t.Fatal(err)
		}
		for h, ours := range result.Energy.Hosts {
			if want, _ := strconv.ParseFloat(string(theirs[h][1]), 64); math.Abs(ours.Joules-want) > 1e-5*want {
				t.Errorf("seed %d: %s uses %v J, and %v in SimGrid", seed, ours.Host, ours.Joules, want)
			}
		}
	}
}
