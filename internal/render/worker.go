package render

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/croft-dev/croft/internal/source"
)

const (
	// workerVariable, in the environment, makes the program a render worker.
	workerVariable  = "CROFT_RENDER_WORKER"
	exitOutOfMemory = 3
	// exitCrashed is the Go runtime's, for what cannot be recovered from.
	exitCrashed = 2
)

// ServeIfWorker never returns in a process that a Pool started. Call it first in main, and in TestMain.
func ServeIfWorker() {
	if os.Getenv(workerVariable) == "" {
		return
	}
	link := &parentLink{in: gob.NewDecoder(os.Stdin), out: gob.NewEncoder(os.Stdout)}
	// Libraries print warnings, and kustomize fetches URLs by itself.
	os.Stdout = os.Stderr
	log.SetOutput(io.Discard)
	http.DefaultTransport = link
	for {
		var next order
		if err := link.in.Decode(&next); err != nil {
			os.Exit(0)
		}
		if err := link.out.Encode(work(link, next)); err != nil {
			os.Exit(1)
		}
	}
}

func work(link *parentLink, next order) (outcome message) {
	defer watchMemory(next.Limits.MemoryBytes)()
	b := &builder{link: link, canOpen: next.CanOpen}
	outcome.Done = true
	defer func() {
		if cause := recover(); cause != nil {
			outcome.Failure = b.secrets.hide(fmt.Sprint("the render crashed: ", cause))
		}
	}()
	err := json.Unmarshal(next.Request, &b.request)
	if b.request.Previous = next.Previous; err == nil {
		outcome.Objects, err = b.build()
	}
	var size int64
	for _, object := range outcome.Objects {
		if size += int64(len(object.JSON)); size > next.Limits.OutputBytes {
			err = fmt.Errorf("the objects are larger than the limit of %d MiB", next.Limits.OutputBytes>>20)
			break
		}
	}
	if outcome.PassedOver = b.passedOver; err != nil {
		return message{Done: true, Failure: b.secrets.hide(err.Error())}
	}
	outcome.Secrets = b.secrets.outsideSecrets(outcome.Objects)
	return outcome
}

// parentLink carries a worker's questions.
type parentLink struct {
	in  *gob.Decoder
	out *gob.Encoder
}

func (p *parentLink) ask(asked question) (answer, error) {
	var reply answer
	if p.out.Encode(message{Question: &asked}) != nil || p.in.Decode(&reply) != nil {
		os.Exit(1)
	}
	switch {
	case reply.Missing:
		return reply, fmt.Errorf("%s: %w", source.Clean(asked.Path), fs.ErrNotExist)
	case reply.Err != "":
		return reply, errors.New(reply.Err)
	}
	return reply, nil
}

// RoundTrip has the parent fetch a patch or another file that kustomize reads by URL.
func (p *parentLink) RoundTrip(request *http.Request) (*http.Response, error) {
	data, err := p.remote(source.Address{File: request.URL.String()}).Read(source.FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
	} else if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(data))}, nil
}

// files is the source or a remote, as a worker sees it.
type files struct {
	link *parentLink
	// key is empty for the source.
	key string
	// label names a remote to people.
	label string
}

func (p *parentLink) remote(address source.Address) files {
	label := source.Redact(address.URL())
	if address.Chart != nil {
		label = strings.TrimSuffix(label, "/") + "/" + address.Chart.Name
	}
	return files{link: p, key: address.Key(), label: label}
}

// show is a path as people are told of it.
func (f files) show(name string) string {
	switch name = source.Clean(name); {
	case f.key == "":
		return name
	case name == "." || name == source.FileName:
		return f.label
	}
	return f.label + "//" + name
}

func (f files) Stat(name string) (source.Info, error) {
	reply, err := f.link.ask(question{Op: OpStat, Remote: f.key, Path: name})
	return reply.Info, err
}

func (f files) List(name string) ([]string, error) {
	reply, err := f.link.ask(question{Op: OpList, Remote: f.key, Path: name})
	return reply.Names, err
}

func (f files) Read(name string) ([]byte, error) {
	reply, err := f.link.ask(question{Op: OpRead, Remote: f.key, Path: name})
	return reply.Data, err
}
