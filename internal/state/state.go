// Package state keeps what a Sync must remember across restarts, in Secrets in the instance's namespace.
package state

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/croft-dev/croft/internal/identity"
	"github.com/croft-dev/croft/internal/manifest"
	"github.com/croft-dev/croft/internal/plan"
	"github.com/croft-dev/croft/internal/render"
)

// format is the version of the stored form. Adding a field does not change it.
const format = "1"

// State is the memory of one Sync.
type State struct {
	// SyncUID keeps a new Sync from reading the state of an earlier one of its name.
	SyncUID types.UID `json:"syncUID"`
	// Render is what the Sync keeps applied, even while its source is away.
	Render    *Render        `json:"render,omitempty"`
	Inventory plan.Inventory `json:"inventory"`
}

// Render is a finished render, with all that decided it.
type Render struct {
	// Revision is the first that gave this render.
	Revision string `json:"revision"`
	// Identity is who it was made for. It may hold what only they can read.
	Identity identity.User `json:"identity"`
	// Namespace is for objects that name none.
	Namespace string            `json:"namespace"`
	Key       string            `json:"key"`
	Reads     render.Reads      `json:"reads"`
	Objects   []manifest.Object `json:"objects"`
	// Previous is the number of renders that the Sync made before this one.
	Previous int `json:"previous,omitempty"`
}

// compressors are reused, because each holds most of a megabyte.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (s State) encode() ([]byte, error) {
	var packed bytes.Buffer
	writer := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	writer.Reset(&packed)

	err := errors.Join(json.NewEncoder(writer).Encode(s), writer.Close())
	return packed.Bytes(), err
}

func decode(packed []byte) (State, error) {
	var state State
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return state, err
	}
	// Reading to the end is what verifies the checksum.
	data, err := io.ReadAll(reader)
	if err != nil {
		return state, err
	}
	return state, json.Unmarshal(data, &state)
}
