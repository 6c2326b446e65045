// Package version works out which version of this module a program was built from.
package version

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
)

const (
	modulePath     = "github.com/retrace-mpi/retrace"
	defaultVersion = "0.3.0"
)

// linked is set by the Makefile, with -ldflags -X.
var linked string

// String returns the version, as retrace.Version documents it.
func String() string {
	if linked != "" {
		return linked
	}
	info, _ := debug.ReadBuildInfo()
	return versionOf(info)
}

func versionOf(info *debug.BuildInfo) string {
	if info == nil {
		return defaultVersion
	}
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		number, numbered := strings.CutPrefix(module.Version, "v")
		if module.Path != modulePath || !numbered {
			continue
		}
		// Go numbers a commit that no tag precedes v0.0.0-DATE-COMMIT, and adds +dirty to it.
		dated, untagged := strings.CutPrefix(number, "0.0.0")
		if !untagged {
			return number
		}
		// The commit is all zeros where a replace directive leads to a folder.
		if _, commit, _ := strings.Cut(strings.TrimPrefix(dated, "-"), "-"); strings.Trim(commit, "0") != "" {
			return defaultVersion + "+" + strings.Replace(commit, "+", ".", 1)
		}
	}
	if info.Main.Path == modulePath {
		return defaultVersion + revisionOf(info.Settings)
	}
	return defaultVersion
}

// revisionOf returns the suffix for a build that has a commit but no number, such as one in a workspace.
func revisionOf(settings []debug.BuildSetting) string {
	i := slices.IndexFunc(settings, func(s debug.BuildSetting) bool { return s.Key == "vcs.revision" })
	if i < 0 {
		return ""
	}
	suffix := fmt.Sprintf("+%.12s", settings[i].Value)
	if slices.Contains(settings, debug.BuildSetting{Key: "vcs.modified", Value: "true"}) {
		suffix += ".dirty"
	}
	return suffix
}
