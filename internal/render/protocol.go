package render

import (
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

// The parent sends a job. The worker sends messages, and gets an answer to each question, until one holds the outcome.

type job struct {
	// Request is JSON, because gob cannot tell a pointer to a zero value from none.
	Request     []byte
	MemoryBytes int64
}

type message struct {
	Question *question
	Done     bool
	Objects  []manifest.Object
	Failure  string
}

type question struct {
	Op   Operation
	Path string
}

type answer struct {
	Info    source.Info
	Names   []string
	Data    []byte
	Err     string
	Missing bool
}
