//go:build !unix

package symbols

import "os"

func mapFile(path string) ([]byte, error) { return os.ReadFile(path) }
