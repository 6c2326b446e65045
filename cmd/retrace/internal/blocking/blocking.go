// Package blocking lets a context end the wait for a call that heeds none, such as one on a silent pipe or terminal.
package blocking

import "context"

// Call runs f, but returns without it as soon as ctx ends. As f then goes on, it must write no file.
func Call[T any](ctx context.Context, f func() (T, error)) (none T, _ error) {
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
