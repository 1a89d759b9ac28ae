package cli

import (
	"context"
	"os/exec"
	"strings"

	"github.com/spf13/pflag"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/render"
	"github.com/croft-dev/croft/internal/source"
	"github.com/croft-dev/croft/internal/walk"
)

// treeFlags say how a working tree is read, for the commands that follow its Syncs.
type treeFlags struct {
	root, clusterName string
	keys              []string
	offline           bool
	fetcher           source.Fetcher
	limits            render.Limits
}

func (f *treeFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.root, "root", "", rootUsage)
	flags.Var(&f.fetcher.Mirrors, "mirror", mirrorUsage)
	flags.StringArrayVar(&f.keys, "sops-key", nil, "a file with age identities or a PGP private key; may be repeated")
	flags.BoolVar(&f.offline, "offline", false, "do not follow the Syncs of other sources")
	flags.StringVar(&f.clusterName, "cluster-name", "", clusterNameUsage)
	addSourceLimitFlags(flags, &f.fetcher.Limits)
	addRenderLimitFlags(flags, &f.limits)
}

const clusterNameUsage = "the name that croft.dev/clusters is matched against"

// walk gives the objects of some Syncs of a working tree, and of the Syncs that they lead to. The walker says what is known beforehand.
func (f *treeFlags) walk(ctx context.Context, found folder, walker *walk.Walker, roots ...*croftv1.Sync) (units []*walk.Unit, err error) {
	walker.Renderer = &render.Standalone{Pool: render.NewPool(f.limits), Fetcher: f.fetcher}
	defer walker.Renderer.Pool.Close()
	walker.Renderer.Pool.Warm()
	walker.Offline, walker.ClusterName, walker.URLs = f.offline, f.clusterName, append(walker.URLs, remotesOf(ctx, found.root)...)
	walker.URLs = append(walker.URLs, f.fetcher.Mirrors.Of(found.root)...)
	if walker.Keys, err = readFiles(f.keys); err != nil {
		return nil, err
	}
	if walker.Tree, err = source.ReadFolder(ctx, found.root, f.fetcher.Limits, nil); err != nil {
		return nil, err
	}
	return walker.Walk(ctx, roots...)
}

// askGit is empty outside a repository, and where there is no Git.
func askGit(ctx context.Context, dir string, args ...string) string {
	output, _ := exec.CommandContext(ctx, "git", append([]string{"-C", dir}, args...)...).Output()
	return strings.TrimSpace(string(output))
}

// remotesOf lists the URLs of the repository whose top level a folder is.
func remotesOf(ctx context.Context, root string) (urls []string) {
	if askGit(ctx, root, "rev-parse", "--show-prefix") != "" {
		return nil
	}
	for line := range strings.Lines(askGit(ctx, root, "config", "--get-regexp", `^remote\..*\.url$`)) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, url)
	}
	return urls
}
