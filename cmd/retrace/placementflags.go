package main

import (
	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/cmd/retrace/internal/sweep"
	"github.com/retrace-mpi/retrace/replay"
)

// declarePlacement declares the flags that place ranks without a hostfile.
func declarePlacement(flags *pflag.FlagSet, options *replay.Options) {
	declareKeepGrouping(flags, &options.KeepGrouping)
	declareMapping(flags, options)
}

// declareMapping declares those that a launcher has.
func declareMapping(flags *pflag.FlagSet, options *replay.Options) {
	flags.Func("ranks-per-node", "put `N` ranks on each node, and use only as many nodes as that takes", func(value string) (err error) {
		options.RanksPerNode, err = sweep.ParseCount(value)
		return err
	})
	flags.Func("map-by", "the `ORDER` of the ranks: core fills one node after the other, and node deals them out in turn", func(value string) (err error) {
		options.MapBy, err = sweep.ParseMapping(value)
		return err
	})
}

func declareKeepGrouping(flags *pflag.FlagSet, keep *bool) {
	flags.BoolVar(keep, "keep-grouping", false, "put ranks on one host if they were recorded on one, and apart if not")
}
