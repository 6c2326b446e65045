package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// interruptible returns a context that ends on a signal, so that a command
// can clear away what it has half written. A second interrupt kills.
func interruptible() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	// The process ends without giving the signals back, which takes a thread switch for each.
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })
	return ctx
}

// untilDone runs f, but returns without it as soon as ctx ends, which a read
// from a silent pipe or terminal does not heed. As f then goes on, it must write no file.
func untilDone[T any](ctx context.Context, f func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
