//go:build !linux

package record

import "context"

func run(context.Context, Options) error { return errNotLinux }
