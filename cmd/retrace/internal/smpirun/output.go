package smpirun

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/exporters/paje"
	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/platform"
)

// IsTracingKey reports whether a key of SimGrid's is one that chooses or shapes its output.
func IsTracingKey(key string) bool { return key == "tracing" || strings.HasPrefix(key, "tracing/") }

// An Output is the file that the tracing settings ask for.
type Output struct {
	Path string
	// TI chooses a re-trace over Paje, and OneFile merges its ranks.
	TI, OneFile bool
	Paje        paje.Options
	// Comment and the content of CommentFile go at the top of a Paje file.
	Comment, CommentFile string
}

// A fixedKey is a setting that retrace's output always has one value of.
type fixedKey struct {
	value bool
	why   string
}

func fixedKeys() map[string]fixedKey {
	const noPlatform = "the Paje file holds ranks, their hosts and the links in use, but not the platform's hierarchy"
	return map[string]fixedKey{
		"tracing/smpi":              {true, "the ranks are always traced"},
		"tracing/smpi/computing":    {true, "computations are always traced"},
		"tracing/smpi/sleeping":     {true, "sleeps are always traced"},
		"tracing/platform":          {false, noPlatform},
		"tracing/platform/topology": {false, noPlatform},
		"tracing/actor":             {false, "the ranks are the only actors"},
		"tracing/vm":                {false, "there are no virtual machines"},
		"tracing/disable-destroy":   {false, "each container ends"},
		"tracing/disable_link":      {false, "with -trace-resource the bandwidth of links is traced"},
		"tracing/disable_power":     {true, "the speed of hosts is never traced"},
	}
}

// outputReader gathers the tracing settings.
type outputReader struct {
	Output
	enabled, basic, categorized bool
	notes                       []string
}

// Output returns the file to write, or nil, and notes on the settings that it
// does not follow. Those of the command line win over those of the platform.
func (c *Command) Output(fromPlatform []platform.Setting) (*Output, []string, error) {
	r := outputReader{Output: Output{Path: "simgrid.trace"}}
	for _, s := range fromPlatform {
		if !IsTracingKey(s.Key) {
			continue
		}
		if err := r.set(s.Key, s.Value); err != nil {
			return nil, nil, fmt.Errorf("%s:%d: %w", s.File, s.Line, err)
		}
	}
	for _, s := range c.tracing {
		if err := r.set(s.key, s.value); err != nil {
			return nil, nil, err
		}
	}
	if !r.enabled {
		if slices.ContainsFunc(c.tracing, func(s setting) bool { return s.key != "tracing" }) {
			return nil, []string{"no trace is written without -trace or -trace-ti"}, nil
		}
		return nil, nil, nil
	}
	r.Paje.LinkLoad = r.Paje.LinkLoad || r.categorized
	r.Paje.Sizes = r.Paje.Sizes && !r.basic // sizes are the only extended fields
	if r.TI && (r.Paje.LinkLoad || r.Paje.GroupByHost || r.Paje.Collectives || r.Comment+r.CommentFile != "") {
		r.notes = append(r.notes, "a TI trace holds only actions: the options of Paje have no effect")
	}
	return &r.Output, r.notes, nil
}

func (r *outputReader) set(key, value string) (err error) {
	switches := map[string]*bool{
		"tracing":                         &r.enabled,
		"tracing/basic":                   &r.basic,
		"tracing/categorized":             &r.categorized,
		"tracing/uncategorized":           &r.Paje.LinkLoad,
		"tracing/smpi/group":              &r.Paje.GroupByHost,
		"tracing/smpi/display-sizes":      &r.Paje.Sizes,
		"tracing/smpi/internals":          &r.Paje.Collectives,
		"tracing/smpi/format/ti-one-file": &r.OneFile,
	}
	texts := map[string]*string{"tracing/filename": &r.Path, "tracing/comment": &r.Comment, "tracing/comment-file": &r.CommentFile}
	fixed := fixedKeys()
	switch {
	case switches[key] != nil:
		*switches[key], err = parseBool(key, value)
	case key == "tracing/filename" && value == "":
		err = fmt.Errorf("%s is empty", key)
	case texts[key] != nil:
		*texts[key] = value
	case key == "tracing/smpi/format":
		r.TI = strings.EqualFold(value, "TI")
		if !r.TI && !strings.EqualFold(value, "Paje") {
			err = fmt.Errorf("%s is Paje or TI, not %q", key, value)
		}
	case key == "tracing/precision":
		err = r.setPrecision(key, value)
	case fixed[key].why != "":
		var on bool
		on, err = parseBool(key, value)
		if on != fixed[key].value {
			r.notes = append(r.notes, fmt.Sprintf("%s:%s is not followed: %s", key, value, fixed[key].why))
		}
	default:
		known := slices.Concat(slices.Sorted(maps.Keys(switches)), slices.Sorted(maps.Keys(texts)), slices.Sorted(maps.Keys(fixed)),
			[]string{"tracing/smpi/format", "tracing/precision"})
		if near, ok := suggest.Nearest(key, slices.Values(known)); ok {
			return fmt.Errorf("unknown key %s; did you mean %s?", key, near)
		}
		return fmt.Errorf("unknown key %s", key)
	}
	return err
}

func (r *outputReader) setPrecision(key, value string) error {
	switch decimals, err := strconv.Atoi(value); {
	case err != nil || decimals < 0:
		return fmt.Errorf("%s is a number of decimals, not %q", key, value)
	case decimals == 0:
		r.Paje.Decimals = -1 // 0 would choose the default
	case decimals > paje.MaxDecimals:
		r.Paje.Decimals = paje.MaxDecimals
		r.notes = append(r.notes, fmt.Sprintf("%s:%s is not followed: dates have at most %d decimals", key, value, paje.MaxDecimals))
	default:
		r.Paje.Decimals = decimals
	}
	return nil
}
