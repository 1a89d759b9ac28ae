package fetch_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/source"
	"github.com/croft-dev/croft/internal/delivery/source/fetch"
	. "github.com/croft-dev/croft/internal/testbed"
)

// noise does not compress, and has lines, so that Git sends an edit as a delta.
func noise(random *rand.Rand, lines int) string {
	var text strings.Builder
	for range lines {
		fmt.Fprintf(&text, "%016x%016x\n", random.Uint64(), random.Uint64())
	}
	return text.String()
}

// listing is all that a render could learn from a tree.
func listing(view source.View, dir string) map[string]string {
	all := map[string]string{}
	names, _ := view.List(dir)
	for _, name := range names {
		name = path.Join(dir, name)
		info, statErr := view.Stat(name)
		data, readErr := view.Read(name)
		sum, _ := view.Sum(name)
		all[name] = fmt.Sprint(info, statErr, string(data), readErr, sum)
		if info.Dir && info.Real == name {
			for below, text := range listing(view, name) {
				all[below] = text
			}
		}
	}
	return all
}

// wantAsWhole fetches on top of a tree, and compares the result with a fetch from nothing.
func wantAsWhole(t *testing.T, with fetch.Fetcher, location source.Location, previous *source.Tree) *source.Tree {
	t.Helper()
	before := listing(previous.View(), ".")
	next, whole := fetched(t, with, location, previous), fetched(t, with, location, nil)
	if diff := cmp.Diff(before, listing(previous.View(), ".")); diff != "" {
		t.Fatalf("the previous tree has changed:\n%s", diff)
	}
	Must(t, Equal("the index's size", next.Index.Size, whole.Index.Size))
	Must(t, errors.Join(Equal("the revision", next.Revision, whole.Revision), Equal("the commit", next.Commit, whole.Commit), Equal("the size", next.View().Size(), whole.View().Size())))
	if diff := cmp.Diff(listing(whole.View(), "."), listing(next.View(), ".")); diff != "" {
		t.Fatalf("(-whole +incremental):\n%s", diff)
	}
	return next
}

// metered is a front that adds up the bytes of the packs that a repository sends.
func metered(t *testing.T, repo *Repo) (url string, sent *atomic.Int64) {
	sent = &atomic.Int64{}
	return Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			w = CountBytes(w, sent)
		}
		repo.ServeHTTP(w, request)
	})) + "/repo", sent
}

func TestACommitDownloadsWhatItChanged(t *testing.T) {
	t.Parallel()
	random, files := rand.New(rand.NewPCG(1, 1)), Files{".sourceignore": "docs/"}
	for _, name := range []string{"a/one", "a/two", "b/deep/three", "docs/four", "five"} {
		files[name] = noise(random, 2000)
	}
	repo := NewRepo(t, files)
	url, sent := metered(t, repo)
	location := gitAt(croftv1.GitSource{URL: url})
	tree := fetched(t, fetcher, location, nil)
	whole := sent.Load()
	commit := func(files Files) func() { return func() { repo.Commit(t, files) } }
	for _, step := range []struct {
		name   string
		change func()
	}{
		{"an edit", commit(Files{"a/one": files["a/one"] + "more\n"})},
		{"an edit of an ignored file", commit(Files{"docs/four": "less\n" + files["docs/four"]})},
		{"a file that is no longer ignored", commit(Files{".sourceignore": Removed})},
		{"a renamed folder and a copy", commit(Files{"b": Removed, "c/three": files["b/deep/three"], "c/copy": files["five"]})},
		{"a pointer and a link", func() {
			Must(t, os.Symlink("a/two", filepath.Join(repo.Dir, "link")))
			repo.Commit(t, Files{"large": repo.LFS.Add("content"), "empty": ""})
		}},
		{"an empty commit", commit(Files{})},
		{"a file that came and went in between", func() {
			repo.Commit(t, Files{"passing": noise(random, 2000)})
			repo.Commit(t, Files{"passing": Removed})
		}},
		{"a force push", func() { repo.Git(t, "commit", "--amend", "--allow-empty", "--message=other") }},
		{"a step back", func() { repo.Git(t, "reset", "--hard", "HEAD~2") }},
	} {
		step.change()
		sent.Store(0)
		fetched(t, fetcher, location, tree)
		if got := sent.Load(); got > whole/50 {
			t.Errorf("%s took %d bytes, and the first fetch %d", step.name, got, whole)
		}
		tree = wantAsWhole(t, fetcher, location, tree)
	}
}

func TestEveryHistoryGivesTheTreesOfAWholeFetch(t *testing.T) {
	t.Parallel()
	random, small := rand.New(rand.NewPCG(2, 2)), fetcher
	// Some files are past the limit, and so are not stored whole.
	small.Limits.FileBytes = 3000
	files := Files{"README": ""}
	repo := NewRepo(t, files)
	location := gitAt(croftv1.GitSource{URL: repo.URL})
	tree := fetched(t, small, location, nil)
	name := func() string { return fmt.Sprintf("d%d/f%d", random.IntN(3), random.IntN(3)) }
	for range 25 {
		changed := Files{}
		for range 1 + random.IntN(3) {
			target := name()
			changed[target] = []string{noise(random, random.IntN(120)), files[target] + noise(random, 2), files[name()], Removed}[random.IntN(4)]
			files[target] = strings.TrimPrefix(changed[target], Removed)
		}
		repo.Commit(t, changed)
		tree = wantAsWhole(t, small, location, tree)
	}
}

func TestFoldersThatTreesShareReadAsInAWholeFetch(t *testing.T) {
	t.Parallel()
	random, repo := rand.New(rand.NewPCG(4, 4)), NewRepo(t, Files{"README": ""})
	location, withLFS := gitAt(croftv1.GitSource{URL: repo.URL}), gitAt(croftv1.GitSource{URL: repo.URL, LFS: true})
	tree, filled := fetched(t, fetcher, location, nil), fetched(t, fetcher, withLFS, nil)
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 60 {
		dir := path.Join(pick("a", "b", "c", "."), pick("a", "b", "."), pick("a", "."))
		file := path.Join(dir, pick("0", "x", "y"))
		changed := Files{file: pick(noise(random, 3), noise(random, 1), "", "same", Removed, repo.LFS.Add(file), repo.LFS.Add("same"))}
		switch random.IntN(6) {
		case 0:
			changed = Files{path.Join(dir, ".sourceignore"): pick("x", "a/", "none", "y\n!/y", Removed, Removed)}
		case 1:
			Must(t, os.MkdirAll(filepath.Join(repo.Dir, dir), 0o700))
			_ = os.Symlink(pick("x", "../y", "a/0", ".."), filepath.Join(repo.Dir, dir, "link")) // It may have one.
		}
		repo.Commit(t, changed)
		tree, filled = wantAsWhole(t, fetcher, location, tree), wantAsWhole(t, fetcher, withLFS, filled)

		files, err := tree.View().Files(".")
		Must(t, err)
		edited := pick(files...)
		with := tree.With(map[string][]byte{edited: []byte("edited")})
		for _, name := range files {
			if data, err := tree.View().Read(name); err == nil && name == edited {
				Must(t, has(with, name, "edited"))
			} else if err == nil {
				Must(t, has(with, name, string(data)))
			}
		}
	}
}

func TestPointersInAnUnchangedFolderFollowTheLFSServerOfTheNewCommit(t *testing.T) {
	t.Parallel()
	other := NewRepo(t, Files{"README": ""})
	repo := NewRepo(t, Files{"app/large": other.LFS.Add("content")})
	location := gitAt(croftv1.GitSource{URL: repo.URL, LFS: true})
	tree := fetched(t, fetcher, location, nil)
	Must(t, lacks(tree, "app/large"))
	repo.Commit(t, Files{".lfsconfig": "[lfs]\nurl = " + other.URL + ".git/info/lfs"})
	Must(t, has(wantAsWhole(t, fetcher, location, tree), "app/large", "content"))
}

func TestAFolderThatIsUnchangedCountsTowardsTheLimits(t *testing.T) {
	t.Parallel()
	for want, limit := range map[string]func(*fetch.Fetcher){
		"more than the limit of 4 files": func(f *fetch.Fetcher) { f.Limits.Files = 4 },
		"larger than the limit":          func(f *fetch.Fetcher) { f.Limits.TreeBytes = 5000 },
	} {
		limited, third := fetcher, strings.Repeat("x", 2000)
		limit(&limited)
		repo := NewRepo(t, Files{"z/one": third, "z/two": third})
		location := gitAt(croftv1.GitSource{URL: repo.URL})
		tree := fetched(t, limited, location, nil)
		repo.Commit(t, Files{"a/three": third})
		_, err := limited.Fetch(t.Context(), location, tree)
		Must(t, Mentions(fmt.Sprint(err), want))
	}
}

func TestASubmoduleInAnUnchangedFolderIsNotLost(t *testing.T) {
	t.Parallel()
	library := NewRepo(t, Files{"deep/v": "pinned"})
	repo := NewRepo(t, Files{"vendor/own": "own", ".gitmodules": "[submodule \"lib\"]\npath = vendor/lib\nurl = " + library.URL})
	repo.Git(t, "update-index", "--add", "--cacheinfo", "160000,"+library.Git(t, "rev-parse", "HEAD")+",vendor/lib")
	repo.Git(t, "commit", "--message=link")
	with, without := gitAt(croftv1.GitSource{URL: repo.URL, Submodules: true}), gitAt(croftv1.GitSource{URL: repo.URL})
	whole, bare := fetched(t, fetcher, with, nil), fetched(t, fetcher, without, nil)
	for range 2 {
		repo.Git(t, "commit", "--allow-empty", "--message=next")
		whole, bare = wantAsWhole(t, fetcher, with, whole), wantAsWhole(t, fetcher, without, bare)
		Must(t, errors.Join(has(whole, "vendor/lib/deep/v", "pinned"), Equal("the submodule", bare.View().UnfetchedSubmodule("vendor/lib"), "vendor/lib")))
	}
}

func TestAServerThatFailsAnIncrementalFetchIsAskedForAllOfIt(t *testing.T) {
	t.Parallel()
	repo := NewRepo(t, Files{"v": "first", "same": "same"})
	var refused atomic.Int64
	location := gitAt(croftv1.GitSource{URL: Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if request.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("have ")) {
			refused.Add(1)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		repo.ServeHTTP(w, request)
	})) + "/repo"})
	tree := fetched(t, fetcher, location, nil)
	repo.Commit(t, Files{"v": "second"})
	Must(t, errors.Join(has(wantAsWhole(t, fetcher, location, tree), "v", "second"), Equal("the requests that were refused", refused.Load(), 1)))
}

func TestAServerThatHasLostTheLastCommitSendsAllOfTheNext(t *testing.T) {
	t.Parallel()
	repo := NewRepo(t, Files{"v": "first", "same": "same"})
	location := gitAt(croftv1.GitSource{URL: repo.URL})
	tree := fetched(t, fetcher, location, nil)
	repo.Git(t, "commit", "--amend", "--message=rewritten")
	repo.Git(t, "reflog", "expire", "--expire=now", "--all")
	repo.Git(t, "gc", "--prune=now")
	Must(t, has(wantAsWhole(t, fetcher, location, tree), "same", "same"))
}

func TestASubmoduleThatHasNotMovedIsNotDownloadedAgain(t *testing.T) {
	t.Parallel()
	library := NewRepo(t, Files{"v": "pinned"})
	repo := NewRepo(t, Files{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = " + library.URL})
	link := func() {
		repo.Git(t, "update-index", "--add", "--cacheinfo", "160000,"+library.Git(t, "rev-parse", "HEAD")+",lib")
		repo.Git(t, "commit", "--allow-empty", "--message=link")
	}
	link()
	location := gitAt(croftv1.GitSource{URL: repo.URL, Submodules: true})
	tree := fetched(t, fetcher, location, nil)
	link()
	tree = fetched(t, fetcher, location, tree)
	Must(t, errors.Join(has(tree, "lib/v", "pinned"), Equal("the library's packs", library.Fetches.Load(), 1)))
	library.Commit(t, Files{"v": "moved"})
	link()
	Must(t, has(wantAsWhole(t, fetcher, location, tree), "lib/v", "moved"))
}

func TestAPinnedCommitBuildsOnTheOneThatItsFollowerHad(t *testing.T) {
	t.Parallel()
	repo := NewRepo(t, Files{"large": noise(rand.New(rand.NewPCG(3, 3)), 5000)})
	url, sent := metered(t, repo)
	feeds := fetch.NewFeeds(t.Context(), fetcher, func(string) {})
	follow := func(value string) int64 {
		pinned := gitAt(croftv1.GitSource{URL: url}).At(repo.Commit(t, Files{"v": value}))
		Eventually(t, func() error {
			snapshot := feeds.Follow("sync", pinned, time.Hour, time.Time{})
			if _, err := snapshot.View(pinned); err != nil {
				return err
			}
			return has(snapshot.Tree, "v", value)
		})
		return sent.Swap(0)
	}
	if first, second := follow("first"), follow("second"); second > first/50 {
		t.Errorf("the second commit took %d bytes, and the first %d", second, first)
	}
}
