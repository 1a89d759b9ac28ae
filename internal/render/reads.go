package render

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

// Operation is a way to read a source.
type Operation string

// The operations.
const (
	OpStat Operation = "stat"
	OpList Operation = "list"
	OpRead Operation = "read"
)

// Read is one question that a render asked, and a digest of the answer.
type Read struct {
	Op     Operation `json:"op"`
	Path   string    `json:"path"`
	Digest string    `json:"digest"`
}

// Reads is all that a render read, missing files and listings included.
type Reads []Read

// Hold reports whether a view would give every one of the same answers, and so the same render.
func (r Reads) Hold(view source.View) bool {
	for _, read := range r {
		if observe(view, read.Op, read.Path) != read {
			return false
		}
	}
	return len(r) > 0
}

func observe(view source.View, op Operation, name string) Read {
	var seen string
	var err error
	switch op {
	case OpStat:
		var info source.Info
		info, err = view.Stat(name)
		seen = fmt.Sprint(info)
	case OpList:
		var names []string
		names, err = view.List(name)
		seen = fmt.Sprintf("%q", names)
	case OpRead:
		seen, err = view.Sum(name)
	}
	return Read{Op: op, Path: name, Digest: manifest.Digest(fmt.Append(nil, seen, err))}
}

// serve answers a worker's question.
func serve(view source.View, asked question) answer {
	var reply answer
	var err error
	switch asked.Op {
	case OpStat:
		reply.Info, err = view.Stat(asked.Path)
	case OpList:
		reply.Names, err = view.List(asked.Path)
	case OpRead:
		reply.Data, err = view.Read(asked.Path)
	}
	if err != nil {
		reply.Err, reply.Missing = err.Error(), errors.Is(err, fs.ErrNotExist)
	}
	return reply
}
