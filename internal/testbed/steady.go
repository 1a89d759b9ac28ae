package testbed

import (
	"fmt"
	"testing"
	"time"
)

// Throughout repeats a check for as long as work runs, and fails the test if it ever fails.
func Throughout(t testing.TB, check func() error, work func()) {
	t.Helper()
	done, failure := make(chan struct{}), make(chan error, 1)
	go func() {
		for count := 1; ; count++ {
			if err := check(); err != nil {
				failure <- fmt.Errorf("check %d: %w", count, err)
				return
			}
			select {
			case <-done:
				failure <- nil
				return
			case <-time.After(2 * pollInterval):
			}
		}
	}()
	func() {
		defer close(done)
		work()
	}()
	Must(t, <-failure)
}
