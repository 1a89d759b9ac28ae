package source

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Mirrors swap the start of a URL for another URL or for a folder. It is a command-line flag.
type Mirrors map[string]string

// Set adds a mirror written as FROM=TO.
func (m *Mirrors) Set(value string) error {
	from, to, _ := strings.Cut(value, "=")
	if from == "" || to == "" {
		return fmt.Errorf("write a mirror as FROM=TO, not %q", value)
	}
	if isFolder(to) {
		info, err := os.Stat(to)
		if err != nil || !info.IsDir() {
			return fmt.Errorf("the mirror %s is neither a URL nor a folder", to)
		}
		if to, err = filepath.Abs(to); err != nil {
			return err
		}
	}
	if *m == nil {
		*m = Mirrors{}
	}
	(*m)[from] = to
	return nil
}

// String is the default shown in help.
func (m *Mirrors) String() string { return "" }

// Type is the placeholder shown in help.
func (m *Mirrors) Type() string { return "FROM=TO" }

// Resolve applies the longest mirror that matches whole path segments. A final .git makes no difference.
func (m Mirrors) Resolve(address string) (resolved string, mirrored bool) {
	resolved, longest := address, -1
	for from, to := range m {
		from = strings.TrimSuffix(strings.TrimSuffix(from, "/"), ".git")
		rest, matches := strings.CutPrefix(address, from)
		switch {
		case !matches || len(from) <= longest:
		case rest == "" || rest == "/" || rest == ".git":
			resolved, longest = to, len(from)
		case strings.HasPrefix(rest, "/"):
			resolved, longest = strings.TrimSuffix(to, "/")+path.Clean(rest), len(from)
		}
	}
	return resolved, longest >= 0
}

// IsURL reports whether an address names a server, by a scheme or as user@host:path.
func IsURL(address string) bool {
	_, err := parseURL(address)
	return err == nil && !isFolder(address)
}

// PlainlyUnder is Under for an address with no escapes, which a server might resolve to a path outside the prefix.
func PlainlyUnder(address, prefix string) bool {
	return Under(address, prefix) && !encodedStep.MatchString(address)
}

var encodedStep = regexp.MustCompile(`(?i)%2e|%2f|%5c|%25|\\`)

func isFolder(address string) bool {
	return !strings.Contains(address, "://") && !scpStyle.MatchString(address)
}

// Of lists the URLs that lead to a folder or to another URL.
func (m Mirrors) Of(target string) (urls []string) {
	for from, to := range m {
		if resolved, err := filepath.EvalSymlinks(to); to == target || err == nil && resolved == target {
			urls = append(urls, from)
		}
	}
	slices.Sort(urls)
	return urls
}
