package manifest

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// ErrCycle is wrapped by the errors for objects, bases or charts that depend on each other.
var ErrCycle = errors.New("cycle")

// FileError is an error at a known place in a file.
type FileError struct {
	Origin Origin
	Err    error
	// Quote is the line as it is written. It is empty if that may hold a secret.
	Quote string
}

func (e *FileError) Error() string {
	if e.Quote == "" {
		return e.Origin.String() + ": " + e.Err.Error()
	}
	return e.Origin.String() + ": " + e.Err.Error() + ": " + e.Quote
}

func (e *FileError) Unwrap() error { return e.Err }

// Errorf returns a FileError at this origin.
func (o Origin) Errorf(format string, args ...any) error {
	return &FileError{Origin: o, Err: fmt.Errorf(format, args...)}
}

// InvalidObjectError says that a document is valid YAML, but its kind, apiVersion or metadata is not that of an object.
type InvalidObjectError struct {
	Kind string
	// Field is the path of what is wrong or missing.
	Field string
	Err   error
	// written is the object in its file, if that is known.
	written *yaml.Node
}

func (e *InvalidObjectError) Error() string { return e.Err.Error() }
func (e *InvalidObjectError) Unwrap() error { return e.Err }
