package retrace

import (
	"runtime/debug"
	"strings"
)

const (
	modulePath     = "github.com/retrace-mpi/retrace"
	defaultVersion = "0.1.0"
)

// version is set with -ldflags "-X github.com/retrace-mpi/retrace.version=1.2.3".
var version string

// Version returns the version of this module, such as "0.1.0": the one given
// to the linker, or else that of the release which the program was built from.
func Version() string {
	if version != "" {
		return version
	}
	info, _ := debug.ReadBuildInfo()
	return versionOf(info)
}

func versionOf(info *debug.BuildInfo) string {
	if info == nil {
		return defaultVersion
	}
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		// A build from a clone with no tag is numbered v0.0.0-DATE-COMMIT, which names no release.
		if number, ok := strings.CutPrefix(module.Version, "v"); ok && module.Path == modulePath && !strings.HasPrefix(number, "0.0.0") {
			return number
		}
	}
	return defaultVersion
}
