package check_test

import (
	"testing"

	. "github.com/croft-dev/croft/internal/testbed"
)

var bed *Bed

func TestMain(m *testing.M) { Main(m, &bed) }
