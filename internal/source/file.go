package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
)

// file fetches the one file that a kustomization names by URL.
func (f fetch) file(ctx context.Context, previous *Tree) (*Tree, error) {
	client, err := f.httpClient(ctx)
	if err != nil {
		return nil, err
	}
	response, err := get(ctx, client, f.address, previous)
	if refusal, ok := errors.AsType[statusError](err); ok && refusal < 500 && refusal != http.StatusTooManyRequests {
		// The URL may yet be that of a Git repository.
		return f.oneFile(nil, "", previous)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified {
		return previous, nil
	}
	return f.oneFile(response.Body, response.Header.Get("ETag"), previous)
}

func (f fetch) localFile(previous *Tree) (*Tree, error) {
	file, err := os.Open(f.address)
	if errors.Is(err, fs.ErrNotExist) {
		return f.oneFile(nil, "", previous)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.IsDir() {
		return f.oneFile(nil, "", previous)
	}
	return f.oneFile(file, "", previous)
}

func (f fetch) oneFile(content io.Reader, etag string, previous *Tree) (*Tree, error) {
	builder, err := NewBuilder(f.Limits)
	if err == nil && content != nil {
		err = builder.AddFile(FileName, content)
	}
	if err != nil {
		return nil, err
	}
	tree := builder.Finish("sha256:" + builder.Digest())
	if tree.stamp = etag; previous != nil && previous.Revision == tree.Revision {
		return previous, tree.blobs.Close()
	}
	return tree, nil
}
