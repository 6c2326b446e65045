package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace"
)

var versionCommand = command{
	name:    "version",
	summary: "print the version",
	about:   "Prints the version of retrace, and the Go release and system that it was built for.",
	example: "retrace version",
	setup:   func(*pflag.FlagSet) action { return printVersion },
}

func printVersion(_ context.Context, term *terminal, _ []string) error {
	_, err := fmt.Fprintf(term.stdout, "retrace %s (%s %s/%s)\n", retrace.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
