package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/croft-dev/croft/internal/config"
)

// Checkout is a folder in a working tree of Git. Nothing here writes to the tree, the index or the refs.
type Checkout string

func (c Checkout) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", append([]string{"-C", string(c), "-c", "core.fsmonitor=false", "--no-optional-locks", "--no-replace-objects", "--literal-pathspecs"}, args...)...)
	// A hook has these set for the top of its own repository, which a folder below it or a submodule is not.
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	return command
}

// Git gives what a command of Git prints, without the last line break.
func (c Checkout) Git(ctx context.Context, args ...string) (string, error) {
	output, err := c.command(ctx, args...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(string(exit.Stderr)), "fatal: "))
	}
	return strings.TrimSuffix(string(output), "\n"), err
}

// ReadCommit reads the folder as a commit has it, given by its hash. The tree is like that of ReadFolder:
// it has the submodules that are checked out, and the Git LFS content that is on this machine.
func (c Checkout) ReadCommit(ctx context.Context, commit string, limits config.SourceLimits) (*Tree, error) {
	builder, err := NewBuilder(limits)
	if err != nil {
		return nil, err
	}
	builder.Tree.medium = fromFolder
	if err := c.addCommit(ctx, builder, commit, "."); err != nil {
		return nil, err
	}
	return builder.Finish("sha1:" + commit), nil
}

// listed is a line of git ls-tree.
type listed struct{ mode, hash, name string }

func (c Checkout) addCommit(ctx context.Context, builder *Builder, commit, below string) error {
	listing, err := c.Git(ctx, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return err
	}
	var blobs []listed
	for line := range strings.SplitSeq(listing, "\x00") {
		details, name, _ := strings.Cut(line, "\t")
		switch fields := strings.Fields(details); {
		case len(fields) != 3:
		case fields[1] == "blob":
			blobs = append(blobs, listed{fields[0], fields[2], path.Join(below, name)})
		default:
			if err := Checkout(filepath.Join(string(c), name)).addSubmodule(ctx, builder, fields[2], path.Join(below, name)); err != nil {
				return err
			}
		}
	}
	return c.addBlobs(ctx, builder, commit, blobs)
}

func (c Checkout) addSubmodule(ctx context.Context, builder *Builder, commit, name string) error {
	if _, err := os.Lstat(filepath.Join(string(c), ".git")); err != nil || !filepath.IsLocal(name) || name == "." {
		builder.Tree.MarkUnfetched(name)
		return nil
	} else if _, err := c.Git(ctx, "cat-file", "-e", commit); err != nil {
		return fmt.Errorf("the submodule %s lacks commit %s; in it, run git fetch origin %[2]s", name, commit)
	}
	builder.Tree.checkedOut = append(builder.Tree.checkedOut, name)
	return c.addCommit(ctx, builder, commit, name)
}

func (c Checkout) addBlobs(ctx context.Context, builder *Builder, commit string, blobs []listed) error {
	gitDir, err := c.Git(ctx, "rev-parse", "--git-common-dir")
	if err != nil {
		return err
	} else if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(string(c), gitDir)
	}
	var hashes strings.Builder
	for _, blob := range blobs {
		hashes.WriteString(blob.hash + "\n")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	command := c.command(ctx, "cat-file", "--batch", "--buffer")
	command.Stdin = strings.NewReader(hashes.String())
	pipe, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	defer func() {
		stop()
		_ = command.Wait() // Whatever it has failed to give is an error below.
	}()
	output := bufio.NewReader(pipe)
	for _, blob := range blobs {
		data, err := nextBlob(output, builder.Tree.Limits.FileBytes+1)
		if err != nil {
			return fmt.Errorf("the repository lacks the content of %s; run git fetch origin %s", blob.name, commit)
		} else if err := builder.addBlob(blob, data, gitDir, commit); err != nil {
			return err
		}
	}
	return nil
}

// nextBlob reads one answer of git cat-file --batch, and keeps at most limit bytes of it.
func nextBlob(output *bufio.Reader, limit int64) ([]byte, error) {
	header, err := output.ReadString('\n')
	if err != nil {
		return nil, err
	}
	size, err := strconv.ParseInt(strings.TrimSpace(header[strings.LastIndex(header, " ")+1:]), 10, 64)
	if err != nil {
		return nil, err
	}
	data := make([]byte, min(size, limit))
	if _, err := io.ReadFull(output, data); err != nil {
		return nil, err
	}
	_, err = io.CopyN(io.Discard, output, size-int64(len(data))+1)
	return data, err
}

func (b *Builder) addBlob(blob listed, data []byte, gitDir, commit string) error {
	const linkMode = "120000"
	if blob.mode == linkMode {
		return b.AddLink(blob.name, path.Clean(string(data)))
	}
	if pointer, isPointer := ParsePointer(data); isPointer {
		b.Tree.lfsFiles = append(b.Tree.lfsFiles, blob.name)
		if content, err := os.Open(filepath.Join(gitDir, "lfs", "objects", pointer.OID[:2], pointer.OID[2:4], pointer.OID)); err == nil {
			return errors.Join(b.AddFile(blob.name, content), content.Close())
		}
		b.Tree.objects[pointer] = lfsObject{hopeless: true, problem: "run git lfs fetch origin " + commit}
	}
	return b.AddFile(blob.name, bytes.NewReader(data))
}

// ReadAsCommitted is ReadFolder with the line endings that a commit would have.
func (c Checkout) ReadAsCommitted(ctx context.Context, limits config.SourceLimits) (*Tree, error) {
	tree, err := ReadFolder(ctx, string(c), limits, nil)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, below := range append([]string{"."}, tree.checkedOut...) {
		converted, err := Checkout(filepath.Join(string(c), below)).convertedToCRLF(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range converted {
			names[path.Join(below, name)] = true
		}
	}
	if len(names) == 0 {
		return tree, nil
	}
	rewritten, err := NewBuilder(limits)
	if err != nil {
		return nil, err
	}
	for name, entry := range tree.root.below(".") {
		if err := rewritten.copyFrom(tree, name, entry, names[name]); err != nil {
			return nil, err
		}
	}
	old := tree.blobs
	tree.root, tree.blobs, tree.size = rewritten.Tree.root, rewritten.Tree.blobs, rewritten.Tree.size
	return tree, old.Close()
}

func (b *Builder) copyFrom(tree *Tree, name string, entry *node, toLF bool) error {
	if entry.dir {
		return b.add(name, newFolder())
	} else if entry.link != "" {
		return b.AddLink(name, entry.link)
	}
	data, err := tree.bytesOf(entry)
	if err != nil {
		return err
	} else if toLF && entry.size <= tree.Limits.FileBytes {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return b.AddFile(name, bytes.NewReader(data))
}

// convertedToCRLF finds the files whose CRLF Git would store as LF.
func (c Checkout) convertedToCRLF(ctx context.Context) (names []string, err error) {
	setting, _ := c.Git(ctx, "config", "--get", "--type=bool-or-str", "core.autocrlf") // It fails if that is not set.
	listing, err := c.Git(ctx, "ls-files", "--eol", "-z", "--cached", "--others", "--exclude-standard")
	for line := range strings.SplitSeq(listing, "\x00") {
		details, name, _ := strings.Cut(line, "\t")
		if !strings.Contains(details, "w/crlf") && !strings.Contains(details, "w/mixed") {
			continue
		}
		_, attribute, _ := strings.Cut(strings.TrimSpace(details), "attr/")
		isAutomatic := strings.HasPrefix(attribute, "text=auto") || attribute == "" && (setting == "true" || setting == "input")
		// Unless a file is declared as text, Git leaves alone one that it has stored with CRLF.
		if isAutomatic && !strings.HasPrefix(details, "i/crlf") && !strings.HasPrefix(details, "i/mixed") || !isAutomatic && strings.HasPrefix(attribute, "text") {
			names = append(names, name)
		}
	}
	return names, err
}
