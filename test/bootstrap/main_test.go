package bootstrap_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/croft-dev/croft/internal/testbed"
)

const repository = "https://git.example.com/platform/fleet"

var bed *Bed

func TestMain(m *testing.M) { Main(m, &bed) }

// write runs croft bootstrap, and gives the folder that it wrote to.
func write(t *testing.T, format string, flags ...string) string {
	t.Helper()
	out := t.TempDir()
	Croft(t, append([]string{"bootstrap", "--format", format, "--out", out, "--url", repository, "--path", "clusters/prod"}, flags...)...).Want(t, 0, "Next, ")
	return out
}

func read(t *testing.T, parts ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(parts...))
	Must(t, err)
	return string(text)
}
