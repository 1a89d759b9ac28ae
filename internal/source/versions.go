package source

import (
	"cmp"
	"fmt"

	"github.com/Masterminds/semver/v3"
)

// contest finds the highest of the versions that it is offered within a range.
type contest struct {
	wanted      string
	constraints *semver.Constraints
	best        *semver.Version
}

func newContest(wanted string) (*contest, error) {
	wanted = cmp.Or(wanted, "*")
	constraints, err := semver.NewConstraint(wanted)
	if err != nil {
		return nil, fmt.Errorf("%q is not a version or a range, such as 1.2.3, 1.x or >=1.2 <2", wanted)
	}
	return &contest{wanted: wanted, constraints: constraints}, nil
}

// offer reports whether the version takes the lead. Of two that differ only in build metadata, the one asked for wins.
func (c *contest) offer(text string) bool {
	version, err := semver.NewVersion(text)
	if err != nil || !c.constraints.Check(version) || c.best != nil && !version.GreaterThan(c.best) && text != c.wanted {
		return false
	}
	c.best = version
	return true
}

func highest(wanted string, tags []string) (string, error) {
	versions, err := newContest(wanted)
	if err != nil {
		return "", err
	}
	for _, tag := range tags {
		versions.offer(tag)
	}
	if versions.best == nil {
		return "", fmt.Errorf("the repository has no tag in the range %s", versions.wanted)
	}
	return versions.best.Original(), nil
}

func isExact(version string) bool {
	if len(version) > 0 && version[0] == 'v' {
		version = version[1:]
	}
	_, err := semver.StrictNewVersion(version)
	return err == nil
}
