package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/croft-dev/croft/internal/egress"
)

type gitRequest struct {
	address  string
	location Location
	policy   egress.Policy
	limits   Limits
}

// fetchGit lists the refs first, and downloads one commit only if the wanted ref has moved.
func fetchGit(ctx context.Context, request gitRequest, previous *Tree) (*Tree, error) {
	session, err := openGitHTTP(request)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		return nil, explainGit(err)
	}
	branch, commit, err := pickBranch(refs, request.location.Git.Branch)
	if err != nil {
		return nil, err
	}
	revision := branch + "@sha1:" + commit.String()
	if previous != nil && previous.Revision == revision {
		return previous, nil
	}

	dir, err := os.MkdirTemp("", "croft-git-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	objects := filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(8*cache.MiByte),
		filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: 1 << 20})
	defer objects.Close()
	if err := download(ctx, session, refs, commit, objects, request.limits); err != nil {
		return nil, explainGit(err)
	}
	return readCommit(ctx, objects, commit, revision, request.limits)
}

func pickBranch(refs *packp.AdvRefs, branch string) (string, plumbing.Hash, error) {
	if branch == "" {
		all, err := refs.AllReferences()
		if err != nil || all[plumbing.HEAD] == nil || !all[plumbing.HEAD].Target().IsBranch() {
			return "", plumbing.ZeroHash, errors.New("the repository has no default branch; set source.git.branch")
		}
		branch = all[plumbing.HEAD].Target().Short()
	}
	commit, found := refs.References[plumbing.NewBranchReferenceName(branch).String()]
	if !found {
		return "", plumbing.ZeroHash, fmt.Errorf("the repository has no branch %q", branch)
	}
	return branch, commit, nil
}

func download(ctx context.Context, session transport.UploadPackSession, refs *packp.AdvRefs, commit plumbing.Hash, objects storer.Storer, limits Limits) error {
	want := packp.NewUploadPackRequestFromCapabilities(refs.Capabilities)
	want.Wants = []plumbing.Hash{commit}
	if refs.Capabilities.Supports(capability.Shallow) {
		want.Depth = packp.DepthCommits(1)
		if err := want.Capabilities.Set(capability.Shallow); err != nil {
			return err
		}
	}
	response, err := session.UploadPack(ctx, want)
	if err != nil {
		return err
	}
	defer response.Close()
	pack := &io.LimitedReader{R: response, N: limits.TreeBytes}
	if want.Capabilities.Supports(capability.Sideband64k) {
		pack.R = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if want.Capabilities.Supports(capability.Sideband) {
		pack.R = sideband.NewDemuxer(sideband.Sideband, response)
	}
	err = packfile.UpdateObjectStorage(objects, pack)
	if pack.N == 0 {
		return fmt.Errorf("the download is larger than the limit of %d MiB", limits.TreeBytes>>20)
	}
	return err
}

func readCommit(ctx context.Context, objects storer.EncodedObjectStorer, hash plumbing.Hash, revision string, limits Limits) (*Tree, error) {
	commit, err := object.GetCommit(objects, hash)
	if err != nil {
		return nil, fmt.Errorf("reading commit %s: %w", hash, err)
	}
	builder, err := NewBuilder(limits)
	if err != nil {
		return nil, err
	}
	if err := addGitTree(ctx, builder, objects, ".", commit.TreeHash); err != nil {
		return nil, err
	}
	return builder.Finish(revision), nil
}

func addGitTree(ctx context.Context, builder *Builder, objects storer.EncodedObjectStorer, dir string, hash plumbing.Hash) error {
	tree, err := object.GetTree(objects, hash)
	if err != nil {
		return fmt.Errorf("reading %s: %w", dir, err)
	}
	for _, entry := range tree.Entries {
		name := path.Join(dir, entry.Name)
		switch entry.Mode {
		case filemode.Dir:
			err = addGitTree(ctx, builder, objects, name, entry.Hash)
		case filemode.Submodule:
		default:
			err = addGitBlob(builder, objects, name, entry)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func addGitBlob(builder *Builder, objects storer.EncodedObjectStorer, name string, entry object.TreeEntry) error {
	blob, err := object.GetBlob(objects, entry.Hash)
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	content, err := blob.Reader()
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	defer content.Close()
	if entry.Mode != filemode.Symlink {
		return builder.AddFile(name, content)
	}
	target, err := io.ReadAll(io.LimitReader(content, 4096))
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	return builder.AddLink(name, string(target))
}
