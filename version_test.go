package retrace

import (
	"runtime/debug"
	"testing"
)

func TestVersionOfBuild(t *testing.T) {
	ours := func(version string) debug.Module { return debug.Module{Path: modulePath, Version: version} }
	dependency := ours("v2.0.1")
	for _, e := range []struct {
		info *debug.BuildInfo
		want string
	}{
		{nil, defaultVersion},
		{&debug.BuildInfo{Main: ours("(devel)")}, defaultVersion},
		{&debug.BuildInfo{Main: ours("v0.0.0-20260101000000-0123456789ab")}, defaultVersion},
		{&debug.BuildInfo{Main: ours("v1.4.0")}, "1.4.0"},
		{&debug.BuildInfo{Main: debug.Module{Path: "example.org/user", Version: "v9.0.0"}, Deps: []*debug.Module{&dependency}}, "2.0.1"},
	} {
		if got := versionOf(e.info); got != e.want {
			t.Errorf("got %s, want %s", got, e.want)
		}
	}
}
