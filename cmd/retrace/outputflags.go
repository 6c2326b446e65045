package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retrace-mpi/retrace/exporters/html"
	"github.com/retrace-mpi/retrace/exporters/otf2"
	"github.com/retrace-mpi/retrace/exporters/paje"
	"github.com/retrace-mpi/retrace/exporters/parquet"
	"github.com/retrace-mpi/retrace/exporters/perfetto"
	"github.com/retrace-mpi/retrace/exporters/tit"
	"github.com/retrace-mpi/retrace/replay"
	"github.com/retrace-mpi/retrace/tracing/analysis"
)

// outputFlags say what a replay writes.
type outputFlags struct {
	explain                            bool
	html, tit, parquet, otf2, perfetto string
	paje                               pajeFlags
	restriction                        analysis.Restriction
}

func (f *outputFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&f.explain, "explain", false, "say what bounds the run, in the summary, the JSON and the Parquet tables")
	flags.Func("window", "explain only the simulated time `FROM:TO`, in seconds or with ms or us", func(value string) error {
		return parseWindow(value, &f.restriction)
	})
	flags.StringVar(&f.restriction.Region, "region", "", "explain only the time in the region, function or file:line `NAME`")
	flags.StringVar(&f.html, "html", "", "write a report that explains the run to `FILE`")
	flags.StringVar(&f.tit, "tit", "", "write what the engine did to `DIR`, as a trace in the input's layout")
	flags.StringVar(&f.parquet, "parquet", "", "write tables of events, messages and ranks to `DIR`")
	flags.StringVar(&f.otf2, "otf2", "", "write an OTF2 archive to `DIR`/traces.otf2")
	flags.StringVar(&f.perfetto, "perfetto", "", "write a trace for Perfetto to `FILE`, gzipped if the name ends in .gz")
	f.paje.declare(flags)
}

// open makes sure that each output can be written, and attaches its exporter.
func (f *outputFlags) open(ctx context.Context, w *workload, out *outputs) error {
	if f.restriction.Region != "" {
		if err := replay.CheckRegion(w.jobs, f.restriction.Region); err != nil {
			return err
		}
	}
	f.explain = f.explain || f.restriction != analysis.Restriction{} && f.html == ""
	if f.explain || f.html != "" {
		out.analyzer = analysis.New(analysis.Options{Timeline: f.html != "", Restriction: f.restriction})
	}
	profiled := out.analyzer != nil && f.restriction == analysis.Restriction{}
	if !profiled && slices.ContainsFunc(w.jobs, func(j replay.Job) bool { return j.Trace.HasMeasuredTimes() }) {
		out.profiler = new(analysis.Profiler)
		out.tracers = append(out.tracers, out.profiler)
	}
	if f.paje.path != "" {
		file, err := out.file(ctx, "paje", f.paje.path)
		if err != nil {
			return err
		}
		out.attach(paje.New(file, f.paje.options))
	}
	if f.tit != "" {
		var known []string
		if len(w.jobs) == 1 {
			known = append(known, filepath.Base(w.jobs[0].Trace.Path()))
		}
		dir, err := out.dir("tit", f.tit, known...)
		if err != nil {
			return err
		}
		out.attach(tit.New(dir))
	}
	if f.parquet != "" {
		if err := f.openParquet(out); err != nil {
			return err
		}
	}
	if f.otf2 != "" {
		dir, err := out.dir("otf2", f.otf2, "traces.otf2")
		if err != nil {
			return err
		}
		out.attach(otf2.New(dir))
	}
	if f.perfetto != "" {
		file, err := out.file(ctx, "perfetto", f.perfetto)
		if err != nil {
			return err
		}
		out.attach(perfetto.New(file, perfetto.Options{Gzip: strings.EqualFold(filepath.Ext(f.perfetto), ".gz")}))
	}
	if f.html != "" {
		file, err := out.file(ctx, "html", f.html)
		if err != nil {
			return err
		}
		out.onSuccess = append(out.onSuccess, func() error { return html.Write(file, out.report) })
	}
	return nil
}

func (f *outputFlags) openParquet(out *outputs) error {
	dir, err := out.dir("parquet", f.parquet, "events.parquet", "messages.parquet", "ranks.parquet")
	if err != nil {
		return err
	}
	out.onSuccess = append(out.onSuccess, func() error {
		out.set.Supersede(dir, parquet.Tables(f.parquet))
		return nil
	})
	var options parquet.Options
	if f.explain {
		options.Analyzer = out.analyzer
	}
	tables := parquet.New(dir, options)
	out.attach(tables)
	out.onSuccess = append(out.onSuccess, func() error { return tables.WriteEnergy(out.energy) })
	if f.explain {
		out.onSuccess = append(out.onSuccess, func() error { return tables.WriteReport(out.report) })
	}
	return nil
}
