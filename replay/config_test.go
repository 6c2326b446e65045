package replay_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/retrace-mpi/retrace/replay"
)

func TestBadSettingsAreNamed(t *testing.T) {
	for setting, cause := range map[string]string{
		"smpi/os":                   "no colon",
		"network/TCP-gama:1":        "did you mean network/TCP-gamma",
		"smpi/test:1,5":             "not a number",
		"smpi/test:nan":             "not a number",
		"smpi/init:-1":              "negative",
		"surf/precision:0":          "not positive",
		"network/crosstraffic:sure": "yes or no",
		"smpi/bw-factor:0:0":        "positive factors",
		"smpi/or:0:1;5":             "has no value",
		"smpi/coll-selector:OMPI":   "default, ompi, mpich",
		"network/model:CM02":        "SMPI network model",
	} {
		err := replay.CheckConfig([]string{setting})
		if _, ok := errors.AsType[*replay.ConfigError](err); !ok {
			t.Errorf("%s gives %v", setting, err)
		}
		wantError(t, err, setting, cause)
	}
	harmless := "network/optim:Full smpi/host-speed:1Gf network/model:SMPI smpi/coll-selector:default smpi/os:0:0:0:0:0"
	if err := replay.CheckConfig(strings.Fields(harmless)); err != nil {
		t.Error(err)
	}
}

func TestSettingsOfOtherReleasesMeanTheSame(t *testing.T) {
	trace := parse(t, "0 send 1 0 100;0 send 1 0 1e6;1 recv 0 0 100;1 recv 0 0 1e6")
	for other, setting := range map[string]string{
		"network/TCP_gamma:5000": "network/TCP-gamma:5000", "network/TCP-gamma:-1": "network/TCP-gamma:0",
		"smpi/os:4e-3": "smpi/os:0:0.004:0", "smpi/or:0:4ms:1ns": "smpi/or:0:0.004:1e-9",
		"smpi/send_is_detached_thres:1": "smpi/send-is-detached-thresh:1",
		"smpi/running_power:1e9":        "smpi/host-speed:1e9", "smpi/privatize_global_variables:yes": "debug/fullstack:yes",
	} {
		wantEnds(t, run(t, trace, plainOptions(t, other)), run(t, trace, plainOptions(t, setting))...)
	}
}

func TestWhichSettingWins(t *testing.T) {
	host := `<zone id="z" routing="Full"><host id="a" speed="1f"/></zone>`
	options := replay.Options{Platform: readPlatform(t, `<config><prop id="smpi/init" value="1"/><prop id="smpi/init" value="2"/>
		<prop id="network/model" value="CM02"/><prop id="surf/precision" value="10"/></config>`+host)}
	trace := parse(t, "0 finalize")
	wantEnds(t, run(t, trace, options), 1)
	options.Config = []string{"smpi/init:3", "smpi/init:4"}
	wantEnds(t, run(t, trace, options), 4)

	options.Platform = readPlatform(t, "<config>\n<prop id='smpi/tset' value='1'/></config>"+host)
	_, err := replay.Run(t.Context(), trace, options)
	wantError(t, err, "platform.xml:2", "smpi/test")
}

func FuzzConfig(f *testing.F) {
	for _, seed := range []string{"smpi/os:0:1e-6:1e-9;100:2:3", "smpi/lat-factor:0", "smpi/bw-factor:0:1;10:1e-20",
		"precision/timing:1", "network/weight-S:1e30", "smpi/async-small-thresh:1e9", "network/TCP-gamma:1e-300", "x"} {
		f.Add(seed)
	}
	trace := parse(f, everyone(3, "alltoall 1e5 1e5", "scan 10 10", "sleep 1", "barrier"))
	p := cluster(f, "")
	f.Fuzz(func(t *testing.T, setting string) {
		result, err := replay.Run(t.Context(), trace, replay.Options{Platform: p, Config: []string{setting}})
		if _, ok := errors.AsType[*replay.DeadlockError](err); ok || err == nil && !(result.SimulatedTime > 0) {
			t.Fatalf("got %v, %v", result, err)
		}
	})
}
