package source

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

type cappedReader struct {
	io.Reader
	left, limit int64
}

// Capped fails, rather than ends, at its limit.
func Capped(reader io.Reader, limit int64) io.Reader { return &cappedReader{reader, limit, limit} }

func (c *cappedReader) Read(buffer []byte) (int, error) {
	count, err := c.Reader.Read(buffer)
	c.left -= int64(count)
	if c.left < 0 {
		return 0, fmt.Errorf("the download is larger than the limit of %d MiB", c.limit>>20)
	}
	return count, err
}

// AddArchive unpacks a .tar.gz. That of a chart holds one folder, whose name is dropped.
func (b *Builder) AddArchive(packed io.Reader, isChart bool) error {
	plain, err := gzip.NewReader(Capped(packed, b.Tree.Limits.TreeBytes))
	if err != nil {
		return errors.New("the download is not a .tar.gz archive")
	}
	archive := tar.NewReader(Capped(plain, b.Tree.Limits.TreeBytes))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("unpacking the archive: %w", err)
		}
		name := path.Clean(strings.ReplaceAll(header.Name, `\`, "/"))
		if !fs.ValidPath(name) {
			return fmt.Errorf("the archive holds the path %q, which leaves it", header.Name)
		}
		if isChart {
			// Helm heeds .helmignore when it packs a chart, and not when it loads the package.
			_, name, _ = strings.Cut(name, "/")
			if name == "" || name == ".helmignore" || name == ignoreFile {
				continue
			}
		}
		switch header.Typeflag {
		case tar.TypeReg:
			err = b.AddFile(name, archive)
			if isChart && IsMedia(name) {
				delete(b.Tree.pointers, name)
			}
		case tar.TypeSymlink:
			err = b.AddLink(name, header.Linkname)
		case tar.TypeLink:
			err = b.AddLink(name, strings.Repeat("../", strings.Count(path.Clean(header.Name), "/"))+header.Linkname)
		}
		if err != nil {
			return err
		}
	}
}

// Pack writes the tree as a .tar.gz whose bytes depend on nothing but names and content.
func (t *Tree) Pack(out io.Writer) error {
	packed := gzip.NewWriter(out)
	archive := tar.NewWriter(packed)
	// A pointer is packed as it is, and fails only a render that reads it.
	raw := *t
	raw.pointers = nil
	return errors.Join(raw.pack(archive), archive.Close(), packed.Close())
}

func (t *Tree) pack(archive *tar.Writer) error {
	for name, entry := range t.root.below(".") {
		// Links are stored as what they lead to, because other tools pass over them.
		info, err := t.View().Stat(name)
		if err != nil {
			return err
		}
		switch {
		case entry.dir:
			err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755})
		case info.Dir:
			err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: entry.link, Mode: 0o777})
		default:
			err = t.packFile(archive, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tree) packFile(archive *tar.Writer, name string) error {
	data, err := t.View().Read(name)
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(data)), Mode: 0o644})
	}
	if err == nil {
		_, err = archive.Write(data)
	}
	return err
}
