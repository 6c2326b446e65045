package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/pflag"
)

var versionCommand = command{
	name:    "version",
	summary: "print the version",
	about:   "Prints the version of retrace, and the Go release and system that it was built for.",
	example: "retrace version",
	setup: func(*pflag.FlagSet) action {
		return func(_ context.Context, term *terminal, _ []string) error {
			info, _ := debug.ReadBuildInfo()
			_, err := fmt.Fprintf(term.stdout, "retrace %s (%s %s/%s)\n", info.Main.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		}
	},
}
