// Package smpirun reads the command line of SimGrid's smpirun, and writes the
// log lines that scripts expect of it.
package smpirun

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/retrace-mpi/retrace/internal/suggest"
	"github.com/retrace-mpi/retrace/platform"
)

// A Command is what a command line of smpirun asks for.
type Command struct {
	Help, Version             bool
	Trace, Platform, Hostfile string
	// Ranks is that of -np, or 0.
	Ranks int
	// Map asks for the host of each rank, and Timing for the report of -analyze.
	Map, Timing bool
	// Config holds the settings of the model, as KEY:VALUE.
	Config []string
	Log    *Log
	// Notes tell the user what was asked for and does not take place.
	Notes []string

	// tracing holds the settings that choose and shape the output.
	tracing []setting
}

type setting struct{ key, value string }

// flags gives the settings that each flag stands for. One that ends in a colon takes the flag's value.
func flags() map[string][]string {
	return map[string][]string{
		"-replay":             {"smpi/replay:"},
		"-platform":           {platformKey + ":"},
		"-hostfile":           {"smpi/hostfile:"},
		"-machinefile":        {"smpi/hostfile:"},
		"-np":                 {"smpi/np:"},
		"-n":                  {"smpi/np:"},
		"-map":                {"smpi/map:yes"},
		"-analyze":            {"smpi/display-timing:yes"},
		"-trace":              {"tracing:yes", "tracing/smpi:yes"},
		"-trace-ti":           {"tracing:yes", "tracing/smpi:yes", "tracing/smpi/format:TI"},
		"-trace-file":         {"tracing/filename:"},
		"-trace-grouped":      {"tracing/smpi/group:yes"},
		"-trace-resource":     {"tracing/uncategorized:yes"},
		"-trace-comment":      {"tracing/comment:"},
		"-trace-comment-file": {"tracing/comment-file:"},
		// These concern the running of a real program, and have no bearing on a replay.
		"-tmpdir":       {"smpi/tmpdir:"},
		"-no-privatize": nil,
		"-keep-temps":   nil,
		"-foreground":   nil,
		"-quiet":        nil,
	}
}

// platformKey is no key of SimGrid's, and cannot be typed: settings are split at blanks.
const platformKey = "platform file"

// Parse reads the arguments of smpirun.
func Parse(args []string) (*Command, error) {
	c := &Command{Log: newLog()}
	// As in smpirun, --cfg wins over a flag wherever it stands.
	var fromFlags, fromConfig, program []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		var err error
		switch name, value, joined := strings.Cut(arg, "="); {
		case joined && name == "--cfg":
			fromConfig = append(fromConfig, strings.FieldsFunc(value, isSettingSeparator)...)
		case joined && name == "--log":
			err = c.Log.configure(value)
		case program != nil || !strings.HasPrefix(arg, "-"):
			program = append(program, arg)
		case slices.Contains([]string{"-help", "--help", "-h"}, arg):
			return &Command{Help: true}, nil
		case slices.Contains([]string{"-version", "--version", "-v", "-git-version", "--git-version"}, arg):
			return &Command{Version: true}, nil
		default:
			var settings []string
			settings, args, err = expand(arg, args)
			fromFlags = append(fromFlags, settings...)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, text := range slices.Concat(defaultFilename(fromFlags), fromFlags, fromConfig) {
		if err := c.set(text); err != nil {
			return nil, err
		}
	}
	if c.Trace == "" {
		return nil, errors.New("-replay TRACE is missing: retrace replays traces, and it takes SimGrid's own smpirun to run a program")
	}
	c.noteProgram(program)
	_, _, err := c.Output(nil)
	return c, err
}

func isSettingSeparator(r rune) bool { return strings.ContainsRune(" \t\n,", r) }

// expand returns the settings of a flag, and the arguments that are left once it has taken its value.
func expand(flag string, args []string) (settings, rest []string, err error) {
	known := flags()
	settings, ok := known[flag]
	switch {
	case slices.Contains([]string{"-wrapper", "-gdb", "-lldb", "-vgdb"}, flag):
		return nil, nil, fmt.Errorf("%s is refused: a replay starts no program to wrap", flag)
	case slices.Contains([]string{"-bandwidth", "-latency", "-loopback-bandwidth", "-loopback-latency", "-speed"}, flag):
		return nil, nil, fmt.Errorf("%s is refused: describe the machine in a file, and name it with -platform", flag)
	case flag == "--cfg" || flag == "--log":
		return nil, nil, fmt.Errorf("join %s and its value with =", flag)
	case !ok:
		if near, ok := suggest.Nearest(flag, slices.Values(slices.Sorted(maps.Keys(known)))); ok {
			return nil, nil, fmt.Errorf("unknown flag %s; did you mean %s?", flag, near)
		}
		return nil, nil, fmt.Errorf("unknown flag %s", flag)
	case len(settings) == 0 || !strings.HasSuffix(settings[0], ":"):
		return settings, args, nil
	case len(args) == 0:
		return nil, nil, fmt.Errorf("%s needs a value", flag)
	}
	return []string{settings[0] + args[0]}, args[1:], nil
}

// defaultFilename returns the name that -trace and -trace-ti give their file, as a setting.
func defaultFilename(fromFlags []string) []string {
	switch {
	case slices.Contains(fromFlags, "tracing/smpi/format:TI"):
		return []string{"tracing/filename:smpi_simgrid.txt"}
	case slices.Contains(fromFlags, "tracing:yes"):
		return []string{"tracing/filename:smpi_simgrid.trace"}
	}
	return nil
}

func (c *Command) set(text string) (err error) {
	key, value, ok := strings.Cut(text, ":")
	switch {
	case !ok:
		return fmt.Errorf("--cfg=%s: a setting is KEY:VALUE", text)
	case IsTracingKey(key):
		c.tracing = append(c.tracing, setting{key, value})
	case key == platformKey:
		c.Platform = value
	case key == "smpi/replay":
		c.Trace = value
	case key == "smpi/hostfile":
		c.Hostfile = value
	case key == "smpi/np":
		if c.Ranks, err = strconv.Atoi(value); err != nil || c.Ranks < 0 {
			return fmt.Errorf("-np %s: that is not a number of ranks", value)
		}
	case key == "smpi/map":
		c.Map, err = parseBool(key, value)
	case key == "smpi/display-timing":
		c.Timing, err = parseBool(key, value)
	default:
		c.Config = append(c.Config, text)
	}
	return err
}

// noteProgram says that a program after the flags is not run, unless it is SimGrid's own replayer.
func (c *Command) noteProgram(words []string) {
	if len(words) == 0 || len(words) == 1 && filepath.Base(words[0]) == "smpireplaymain" {
		return
	}
	c.Notes = append(c.Notes, fmt.Sprintf("%q is not run: actions have their standard meaning", strings.Join(words, " ")))
}

func parseBool(key, value string) (bool, error) {
	switch strings.ToLower(value) {
	case "yes", "on", "true", "1":
		return true, nil
	case "no", "off", "false", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s is yes or no, not %q", key, value)
}

// InitDelay returns the seconds of smpi/init, once a replay has accepted the settings.
func (c *Command) InitDelay(fromPlatform []platform.Setting) float64 {
	seconds, _ := strconv.ParseFloat(c.valueOf("smpi/init", fromPlatform), 64) // 0 if it is not set
	return seconds
}

// WantsEnergy reports whether the settings load the plugin host_energy.
func (c *Command) WantsEnergy(fromPlatform []platform.Setting) bool {
	return c.valueOf("plugin", fromPlatform) == "host_energy"
}

// valueOf returns the last value that the user gives to a key, or else the platform's first.
func (c *Command) valueOf(key string, fromPlatform []platform.Setting) (value string) {
	if i := slices.IndexFunc(fromPlatform, func(s platform.Setting) bool { return s.Key == key }); i >= 0 {
		value = fromPlatform[i].Value
	}
	for _, text := range c.Config {
		if given, ok := strings.CutPrefix(text, key+":"); ok {
			value = given
		}
	}
	return strings.TrimSpace(value)
}
