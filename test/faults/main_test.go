package faults_test

import (
	"os"
	"testing"

	. "github.com/croft-dev/croft/internal/testbed"
)

// Each test harms a cluster of its own.
func TestMain(m *testing.M) {
	ServeIfChild()
	os.Exit(m.Run())
}
