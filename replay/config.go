package replay

import (
	"errors"
	"fmt"
	"strings"

	"github.com/retrace-mpi/retrace/platform"
	"github.com/retrace-mpi/retrace/replay/internal/config"
	"github.com/retrace-mpi/retrace/tracing"
)

// A ConfigError is a setting that is unknown, malformed, or that could change
// the times in a way that retrace does not model.
type ConfigError struct {
	// Setting is KEY:VALUE.
	Setting string
	// Position is where the platform has it, and zero for one of [Options.Config].
	Position tracing.Position
	Err      error
}

// Error gives the setting, where it stands and what is wrong with it.
func (e *ConfigError) Error() string {
	if e.Position.File != "" {
		return fmt.Sprintf("%v: setting %q: %v", e.Position, e.Setting, e.Err)
	}
	return fmt.Sprintf("setting %q: %v", e.Setting, e.Err)
}

// Unwrap returns Err.
func (e *ConfigError) Unwrap() error { return e.Err }

// CheckConfig returns the [*ConfigError] that a replay with these settings would.
func CheckConfig(settings []string) error {
	_, err := configure(settings, nil)
	return err
}

// CanonicalKey returns the one name of a setting that SimGrid has spelled in several ways.
func CanonicalKey(key string) string { return config.Canonical(key) }

// configure applies the user's settings, of which the last for a key counts,
// and then those of the platform for keys that are not yet set.
func configure(settings []string, fromPlatform []platform.Setting) (config.Params, error) {
	params := config.Default()
	if len(settings)+len(fromPlatform) == 0 {
		return params, nil
	}
	reader := config.NewReader(&params)
	// smpirun always sets these two, so a platform never does.
	set := map[string]bool{"network/model": true, "surf/precision": true}
	for _, setting := range settings {
		key, value, ok := strings.Cut(setting, ":")
		if !ok {
			return params, &ConfigError{Setting: setting, Err: errors.New("it has no colon; write KEY:VALUE")}
		}
		key = strings.TrimSpace(key)
		if err := reader.Set(key, value); err != nil {
			return params, &ConfigError{Setting: setting, Err: err}
		}
		set[config.Canonical(key)] = true
	}
	// The user's choice among SimGrid's algorithms also wins over the platform's library.
	set[config.LibraryKey] = set[config.LibraryKey] || len(params.Collectives) > 0
	for _, s := range fromPlatform {
		if set[config.Canonical(s.Key)] {
			continue
		}
		if err := reader.Set(s.Key, s.Value); err != nil {
			return params, &ConfigError{s.Key + ":" + s.Value, tracing.Position{File: s.File, Line: s.Line}, err}
		}
		set[config.Canonical(s.Key)] = true
	}
	return params, checkEffects(&params, settings, fromPlatform)
}

// checkEffects refuses a parameter of the protocol that is not in use. Only a user who
// chooses the protocol outright means to set aside the platform's parameters of the other.
func checkEffects(params *config.Params, settings []string, fromPlatform []platform.Setting) error {
	var outright bool
	for _, setting := range settings {
		key, _, _ := strings.Cut(setting, ":")
		outright = outright || strings.TrimSpace(key) == config.ProtocolKey
		if err := params.CheckEffect(strings.TrimSpace(key)); err != nil {
			return &ConfigError{Setting: setting, Err: err}
		}
	}
	if outright {
		return nil
	}
	for _, s := range fromPlatform {
		// A platform of the real protocol may be switched to SimGrid's by its one line.
		if err := params.CheckEffect(s.Key); err != nil && params.Real.On() {
			err = fmt.Errorf("%w\n  to set the platform's parameters aside, add --cfg %s:real", err, config.ProtocolKey)
			return &ConfigError{s.Key + ":" + s.Value, tracing.Position{File: s.File, Line: s.Line}, err}
		}
	}
	return nil
}

// ModelOf says in words how messages go on a platform, or returns the [*ConfigError] that a replay on it would.
func ModelOf(p *platform.Platform) (string, error) {
	params, err := configure(nil, p.Config())
	if params.Real.On() {
		return "the protocol of real MPI libraries", err
	}
	return "SimGrid's model, whose factors by size slow them beyond what the links say", err
}
