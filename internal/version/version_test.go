package version

import (
	"runtime/debug"
	"testing"
)

func TestVersionOfBuild(t *testing.T) {
	ours := func(version string) debug.Module { return debug.Module{Path: modulePath, Version: version} }
	dependency, replaced := ours("v2.0.1"), ours("v0.0.0-00010101000000-000000000000")
	commit := func(modified string) []debug.BuildSetting {
		return []debug.BuildSetting{{Key: "vcs.revision", Value: "fedcba9876543210"}, {Key: "vcs.modified", Value: modified}}
	}
	for _, e := range []struct {
		info *debug.BuildInfo
		want string
	}{
		{nil, defaultVersion},
		{&debug.BuildInfo{Main: ours("(devel)")}, defaultVersion},
		{&debug.BuildInfo{Main: ours("v0.0.0-20260101000000-0123456789ab")}, defaultVersion + "+0123456789ab"},
		{&debug.BuildInfo{Main: ours("v0.0.0-20260101000000-0123456789ab+dirty")}, defaultVersion + "+0123456789ab.dirty"},
		{&debug.BuildInfo{Main: ours("(devel)"), Settings: commit("false")}, defaultVersion + "+fedcba987654"},
		{&debug.BuildInfo{Main: ours("(devel)"), Settings: commit("true")}, defaultVersion + "+fedcba987654.dirty"},
		{&debug.BuildInfo{Main: ours("v1.4.0"), Settings: commit("false")}, "1.4.0"},
		{&debug.BuildInfo{Main: ours("v1.4.1-0.20260101000000-0123456789ab")}, "1.4.1-0.20260101000000-0123456789ab"},
		// The commit is that of the user's program.
		{&debug.BuildInfo{Main: debug.Module{Path: "example.org/user"}, Deps: []*debug.Module{&replaced}, Settings: commit("false")}, defaultVersion},
		{&debug.BuildInfo{Main: debug.Module{Path: "example.org/user", Version: "v9.0.0"}, Deps: []*debug.Module{&dependency}}, "2.0.1"},
	} {
		if got := versionOf(e.info); got != e.want {
			t.Errorf("got %s, want %s", got, e.want)
		}
	}
}
