package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/egress/urls"
	"github.com/croft-dev/croft/internal/kube/manifest"
)

const maxSubmoduleDepth = 8

// checkout copies one commit into a folder of a tree.
type checkout struct {
	fetch   source.Request
	builder *assembly
	// root is the folder, and depth the number of repositories above this one.
	root  string
	depth int

	objects    storer.EncodedObjectStorer
	submodules []object.TreeEntry
	folders    int
}

func (c *checkout) run(ctx context.Context, remote gitRemote, target gitTarget) error {
	objects, err := newObjectStore()
	if err != nil {
		return err
	}
	defer objects.remove()
	return c.runIn(ctx, remote, target, objects)
}

func (c *checkout) runIn(ctx context.Context, remote gitRemote, target gitTarget, objects objectStore) error {
	c.objects = withKnown{objects, c.builder.known}
	if err := c.download(ctx, remote, target, objects); err != nil {
		return err
	}
	commit, err := object.GetCommit(c.objects, target.commit)
	if err != nil {
		return fmt.Errorf("the repository has no commit %s", target.commit)
	}
	if signers := c.fetch.Location.Signers; signers != nil {
		if err := Git(signers, c.objects, target, commit); err != nil {
			return err
		}
	}
	if c.depth == 0 {
		c.builder.Tree.Commit = source.NewCommit(commit.Author.String(), commit.Message, c.fetch.Location.Signers != nil)
	}
	if _, err := c.builder.keep(c.objects, plumbing.CommitObject, target.commit); err != nil {
		return err
	}
	if err := errors.Join(c.addTree(ctx, c.root, commit.TreeHash), c.builder.Flush()); err != nil {
		return err
	}
	if c.fetch.Location.Git.LFS {
		c.builder.FetchLFSFrom(c.lfsRepository(target.ref))
	}
	return c.addSubmodules(ctx)
}

// download leaves out what is known. A submodule's server is not told of its parent's commit, so one that has moved comes whole.
func (c *checkout) download(ctx context.Context, remote gitRemote, target gitTarget, objects objectStore) error {
	base := c.builder.known
	if _, has := base.find(plumbing.CommitObject, target.tip); has {
		return nil
	}
	request, err := remote.want(target)
	if err != nil {
		return err
	}
	if c.depth > 0 || base.tree == nil || !remote.askForChanges(request, base.commit) {
		return explainGit(remote.download(ctx, request, objects.dir, c.fetch.Limits, func(pack io.Reader) error { return packfile.UpdateObjectStorage(objects.Storage, pack) }))
	}
	if err := remote.download(ctx, request, objects.dir, c.fetch.Limits, func(pack io.Reader) error { return unpackThin(c.objects, pack) }); err != nil {
		return fmt.Errorf("%w: %w", errNotIncremental, explainGit(err))
	}
	return nil
}

func (c *checkout) addTree(ctx context.Context, dir string, hash plumbing.Hash) error {
	// Only a corrupt tree repeats a name. Merging the two would change a folder that is sealed.
	if dir != "." && c.builder.Has(dir) {
		return fmt.Errorf("the source holds %s twice", dir)
	}
	grafted, err := c.builder.graft(dir, hash)
	// Folders that hold only folders never reach the builder and its limits.
	if c.folders += max(grafted, 1); c.folders > c.fetch.Limits.Files || len(dir) > source.MaxPath {
		return fmt.Errorf("the source holds more than the limit of %d files, or nests them too deeply", c.fetch.Limits.Files)
	} else if err != nil || grafted > 0 {
		return err
	}
	submodules, before := len(c.submodules), c.builder.kept()
	var first source.Blob
	tree, err := object.GetTree(c.objects, hash)
	if err == nil {
		first, err = c.builder.keep(c.objects, plumbing.TreeObject, hash)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", dir, err)
	}
	if err := c.addEntries(ctx, dir, tree); err != nil {
		return err
	}
	// A submodule's files come later, or not at all.
	if dir != "." && len(c.submodules) == submodules {
		c.builder.Seal(dir, source.Seal{ID: hash.String(), Offset: first.Offset, Blobs: c.builder.kept() - before})
	}
	return nil
}

func (c *checkout) addEntries(ctx context.Context, dir string, tree *object.Tree) (err error) {
	for _, entry := range tree.Entries {
		if entry.Name == "" || entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
			return fmt.Errorf("the source holds the path %q, which leaves it", dir+"/"+entry.Name)
		}
		switch entry.Name = source.Child(dir, entry.Name); entry.Mode {
		case filemode.Dir:
			err = c.addTree(ctx, entry.Name, entry.Hash)
		case filemode.Submodule:
			c.submodules = append(c.submodules, entry)
			if len(c.submodules) > c.fetch.Limits.Files {
				err = fmt.Errorf("the source holds more submodules than the limit of %d files", c.fetch.Limits.Files)
			}
		default:
			err = c.addBlob(entry)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkout) addSubmodules(ctx context.Context) error {
	if !c.fetch.Location.Git.Submodules || len(c.submodules) == 0 {
		for _, entry := range c.submodules {
			c.builder.Tree.MarkUnfetched(entry.Name)
		}
		return nil
	}
	if c.depth == maxSubmoduleDepth {
		return fmt.Errorf("submodules nest deeper than the limit of %d", maxSubmoduleDepth)
	}
	modules := config.NewModules()
	if data, err := c.builder.Tree.View().Read(path.Join(c.root, ".gitmodules")); err != nil || modules.Unmarshal(manifest.Text(data)) != nil {
		return errors.New("the repository has submodules, but no valid .gitmodules")
	}
	addresses := map[string]string{}
	for _, module := range modules.Submodules {
		addresses[path.Join(c.root, module.Path)] = module.URL
	}
	for _, entry := range c.submodules {
		if err := c.addSubmodule(ctx, entry, addresses[entry.Name]); err != nil {
			return fmt.Errorf("the submodule %s: %w", entry.Name, err)
		}
	}
	return nil
}

func (c *checkout) addSubmodule(ctx context.Context, entry object.TreeEntry, address string) error {
	parent := c.fetch.Location
	if address == "" {
		return errors.New(".gitmodules gives it no URL")
	} else if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		address = urls.Join(parent.URL(), address)
	}
	location := source.Location{Trusted: parent.Trusted, Rule: parent.Rule, Secret: parent.SecretFor(address), Identity: parent.IdentityFor(address), DefaultFor: parent.DefaultFor}
	location.Git = &croftv1.GitSource{URL: address, Commit: entry.Hash.String(), Submodules: true, LFS: parent.Git.LFS}
	if err := location.Rule.Check(address); err != nil {
		return err
	}
	nested := &checkout{fetch: c.fetch.NewRequest(location), builder: c.builder, root: entry.Name, depth: c.depth + 1}
	remote, err := openGit(ctx, nested.fetch)
	if err != nil {
		return err
	}
	defer remote.Close()
	return nested.run(ctx, remote, gitTarget{commit: entry.Hash, tip: entry.Hash})
}

func (c *checkout) addBlob(entry object.TreeEntry) error {
	if entry.Mode == filemode.Symlink {
		return c.addLink(entry)
	}
	blob, err := c.builder.keep(c.objects, plumbing.BlobObject, entry.Hash)
	if err != nil {
		return fmt.Errorf("reading %s: %w", entry.Name, err)
	}
	return c.builder.AddBlob(entry.Name, blob)
}

func (c *checkout) addLink(entry object.TreeEntry) error {
	blob, err := object.GetBlob(c.objects, entry.Hash)
	if err != nil {
		return fmt.Errorf("reading %s: %w", entry.Name, err)
	}
	content, err := blob.Reader()
	if err != nil {
		return fmt.Errorf("reading %s: %w", entry.Name, err)
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, source.MaxPath))
	// No limit counts links, so one that is too long to be true takes no room.
	if err == nil && blob.Size <= source.MaxPath {
		_, err = c.builder.keep(c.objects, plumbing.BlobObject, entry.Hash)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", entry.Name, err)
	}
	return c.builder.AddLink(entry.Name, string(target))
}
