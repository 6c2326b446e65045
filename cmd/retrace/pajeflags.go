package main

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/exporters/paje"
	"github.com/retrace-mpi/retrace/tracing"
)

// pajeFlags say where the Paje file goes and what it shows.
type pajeFlags struct {
	flags   *pflag.FlagSet
	path    string
	options paje.Options
}

func (f *pajeFlags) declare(flags *pflag.FlagSet) {
	f.flags = flags
	flags.StringVar(&f.path, "paje", "", "write a Paje trace, for ViTE and pj_dump, to `FILE`")
	flags.BoolVar(&f.options.GroupByHost, "paje-grouped", false, "group the ranks by host")
	flags.BoolVar(&f.options.Sizes, "paje-sizes", false, "give the size of each message")
	flags.BoolVar(&f.options.Collectives, "paje-collectives", false, "draw the messages inside collectives too")
	flags.BoolVar(&f.options.NoArrows, "paje-no-arrows", false, "draw no messages")
	flags.BoolVar(&f.options.LinkLoad, "paje-link-load", false, "add the load of each link as a variable")
	flags.Func("paje-window", "show only the dates `FROM:TO`, in seconds; either may be left out", f.setWindow)
	flags.Func("paje-ranks", "show only the ranks in `LIST`, such as 0-3,8", f.addRanks)
}

func (f *pajeFlags) setWindow(value string) error {
	first, last, cut := strings.Cut(value, ":")
	from, fromErr := strconv.ParseFloat(cmp.Or(first, "0"), 64)
	to, toErr := strconv.ParseFloat(cmp.Or(last, "inf"), 64)
	if !cut || fromErr != nil || toErr != nil || !(0 <= from && from < to) {
		return errors.New("want two dates in seconds, the earlier first, such as 0.5:0.75")
	}
	if math.IsInf(to, 0) {
		to = 0
	}
	f.options.From, f.options.To = from, to
	return nil
}

func (f *pajeFlags) addRanks(list string) error {
	for span := range strings.SplitSeq(list, ",") {
		first, last, dashed := strings.Cut(span, "-")
		if !dashed {
			last = first
		}
		from, fromErr := strconv.Atoi(strings.TrimSpace(first))
		to, toErr := strconv.Atoi(strings.TrimSpace(last))
		if fromErr != nil || toErr != nil || from > to || to >= tracing.MaxRanks || len(f.options.Ranks)+to-from >= tracing.MaxRanks {
			return errors.New("want ranks and ranges of ranks, such as 0-3,8")
		}
		for r := from; r <= to; r++ {
			f.options.Ranks = append(f.options.Ranks, tracing.Rank(r))
		}
	}
	return nil
}

// validate refuses the flags that would have no effect.
func (f *pajeFlags) validate() (err error) {
	f.flags.Visit(func(flag *pflag.Flag) {
		if f.path == "" && strings.HasPrefix(flag.Name, "paje-") {
			err = usagef("--%s needs --paje FILE", flag.Name)
		}
	})
	if f.options.NoArrows && f.options.Collectives {
		err = usagef("--paje-collectives draws messages, which --paje-no-arrows leaves out")
	}
	return err
}
