package fetch_test

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	croftv1 "github.com/croft-dev/croft/api/v1"
	"github.com/croft-dev/croft/internal/delivery/source"
	. "github.com/croft-dev/croft/internal/testbed"
	"github.com/croft-dev/croft/internal/testbed/tool"
)

func TestAPinnedRevisionIsFetchedWhateverNamedIt(t *testing.T) {
	t.Parallel()
	repo := NewRepo(t, Files{"v": "start"})
	for _, c := range []struct {
		spec croftv1.GitSource
		mark []string
	}{
		{croftv1.GitSource{Tag: "annotated"}, []string{"tag", "--force", "--annotate", "--message=release", "annotated"}},
		{croftv1.GitSource{Semver: "1.x"}, []string{"tag", "--force", "--annotate", "--message=release", "v1.0.0"}},
		{croftv1.GitSource{Ref: "light"}, []string{"tag", "--force", "light"}},
		{croftv1.GitSource{Ref: "refs/pull/1/head"}, []string{"update-ref", "refs/pull/1/head", "HEAD"}},
	} {
		c.spec.URL = repo.URL
		content := fmt.Sprint(c.mark)
		repo.Commit(t, Files{"v": content})
		repo.Git(t, c.mark...)
		repo.Commit(t, Files{"v": "later"})
		revision := wantFile(t, gitAt(c.spec), "v", content).Revision
		pinned := gitAt(c.spec).At(revision)
		Must(t, Equal("the revision", wantFile(t, pinned, "v", content).Revision, revision))
		// The ref moves on before the agent has fetched.
		repo.Git(t, c.mark...)
		wantFile(t, pinned, "v", content)
	}
}

func newSHA256Repo(t *testing.T) *Repo {
	t.Helper()
	repo := NewRepo(t, nil)
	Must(t, os.RemoveAll(filepath.Join(repo.Dir, ".git")))
	repo.Git(t, "init", "--initial-branch=main", "--object-format=sha256")
	repo.Commit(t, Files{"v": "new format"})
	return repo
}

func TestASHA256RepositoryIsRefusedByName(t *testing.T) {
	t.Parallel()
	wantRefusal(t, fetcher, gitAt(croftv1.GitSource{URL: newSHA256Repo(t).URL}), "SHA-256", "croft push")
	garbled := Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		line := strings.Repeat("a", 40) + marker
		fmt.Fprintf(w, "%04x%s", len(line)+4, line)
	}))
	wantRefusal(t, fetcher, gitAt(croftv1.GitSource{URL: garbled}), "did not answer as Git does")
}

func TestATreeThatRepeatsAFolderIsRefused(t *testing.T) {
	t.Parallel()
	repo, scratch := NewRepo(t, Files{"apps/a": "a", "more/b": "b"}), t.TempDir()
	var tree string
	for _, folder := range []string{"apps", "more"} {
		id, err := hex.DecodeString(repo.Git(t, "rev-parse", "HEAD:"+folder))
		Must(t, err)
		tree += "40000 apps\x00" + string(id)
	}
	Files{"tree": tree}.Write(t, scratch)
	corrupt := repo.Git(t, "hash-object", "-w", "--literally", "-t", "tree", filepath.Join(scratch, "tree"))
	repo.Git(t, "update-ref", "refs/heads/main", repo.Git(t, "commit-tree", "-m", "corrupt", corrupt))
	wantRefusal(t, fetcher, gitAt(croftv1.GitSource{URL: repo.URL}), "holds apps twice")
}

func TestABuildNumberBeatsNoRelease(t *testing.T) {
	t.Parallel()
	repo, registry := NewRepo(t, Files{"v": "release"}), NewRegistry(t).Host
	repo.Git(t, "tag", "v1.2")
	repo.Commit(t, Files{"v": "build"})
	repo.Git(t, "tag", "4711")
	repo.Git(t, "tag", "2025.01.15")
	wantFile(t, gitAt(croftv1.GitSource{URL: repo.URL, Semver: ">=1.0.0"}), "v", "release")

	charts := NewChartRepo(t, Chart("web", "0.1.0"))
	for _, archive := range charts.Publish(t, Chart("web", "1.2.0+b")) {
		tool.Run(t, charts.Dir, "helm", "push", "--plain-http", archive, "oci://"+registry)
	}
	tool.Run(t, charts.Dir, "crane", "tag", registry+"/web:0.1.0", "4711")
	location := chartAt("oci://"+registry, "web", ">=1.0.0")
	tree := wantFile(t, location, "Chart.yaml", "version: 1.2.0+b")
	wantFile(t, location.At(tree.Revision), "Chart.yaml", "version: 1.2.0+b")
}

func TestAnIndexGivesTheVersionThatHelmTakes(t *testing.T) {
	t.Parallel()
	repo := NewChartRepo(t, Chart("web", `"1.2"`), Chart("web", "1.2.5"), Chart("web", "v1.3.0"), Chart("web", `"7"`), Chart("web", "8.0.0-rc.1"))
	version := regexp.MustCompile(`(?m)^version: .*`)
	for _, wanted := range []string{"*", "1.2", "~1.2", "1.x", "7", "1.3.0", ">0.0.0-0"} {
		shown := tool.Run(t, repo.Dir, "helm", "show", "chart", "web", "--repo", repo.URL, "--version", wanted)
		wantFile(t, chartAt(repo.URL, "web", wanted), "Chart.yaml", version.FindString(shown)+"\n")
	}
}

func TestAChartThatIsServedAsGzipEncodedIsRead(t *testing.T) {
	t.Parallel()
	repo := NewChartRepo(t, Chart("web", "1.0.0"))
	labelling := Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		fmt.Fprint(w, read(t, repo.Dir, request.URL.Path))
	}))
	wantFile(t, chartAt(labelling, "web", ""), "Chart.yaml", "version: 1.0.0")
}

func TestAnETagIsRenewedWhenOnlyOtherContentChanges(t *testing.T) {
	t.Parallel()
	repo := NewChartRepo(t, Chart("web", "1.0.0"))
	var downloads atomic.Int64
	url := Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		etag := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(read(t, repo.Dir, "index.yaml"))))
		w.Header().Set("ETag", etag)
		if request.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		downloads.Add(1)
		fmt.Fprint(w, read(t, repo.Dir, request.URL.Path))
	}))
	for i, location := range []source.Location{chartAt(url, "web", "1.x"), {Address: source.Address{File: url + "/web-1.0.0.tgz"}}} {
		tree, err := fetcher.Fetch(t.Context(), location, nil)
		Must(t, err)
		repo.Publish(t, Chart("other", fmt.Sprint("1.0.", i)))
		downloads.Store(0)
		for range 3 {
			again, err := fetcher.Fetch(t.Context(), location, tree)
			Must(t, errors.Join(err, Equal("the tree", again, tree)))
		}
		Must(t, Equal("the downloads", downloads.Load(), 1))
	}
}
