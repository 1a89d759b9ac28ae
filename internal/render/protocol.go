package render

import (
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/source"
)

// The parent sends an order. The worker sends messages, and gets an answer to each question, until one holds the outcome.

type order struct {
	// Request is JSON, because gob cannot tell a pointer to a zero value from none.
	Request  []byte
	Previous int
	CanOpen  bool
	Limits   Limits
}

type message struct {
	Question   *question
	Done       bool
	Objects    []manifest.Object
	PassedOver []string
	Secrets    []string
	Failure    string
}

// Questions whose answers are not among a render's Reads.
const (
	opUnwrap       Operation = "unwrap"
	opCapabilities Operation = "capabilities"
	opLookup       Operation = "lookup"
)

type question struct {
	Op           Operation
	Remote, Path string
	Arguments    []string
}

type answer struct {
	Info    source.Info
	Names   []string
	Data    []byte
	Err     string
	Missing bool
}
