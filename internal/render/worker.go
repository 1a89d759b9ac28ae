package render

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/croft-dev/croft/internal/source"
)

const (
	// workerVariable, in the environment, makes the program a render worker.
	workerVariable  = "CROFT_RENDER_WORKER"
	exitOutOfMemory = 3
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
	http.DefaultTransport = offline{}
	for {
		var next job
		if err := link.in.Decode(&next); err != nil {
			os.Exit(0)
		}
		if err := link.out.Encode(work(link, next)); err != nil {
			os.Exit(1)
		}
	}
}

func work(tree files, next job) message {
	defer watchMemory(next.MemoryBytes)()
	var request Request
	if err := json.Unmarshal(next.Request, &request); err != nil {
		return message{Done: true, Failure: err.Error()}
	}
	objects, err := build(tree, request)
	if err != nil {
		return message{Done: true, Failure: err.Error()}
	}
	return message{Done: true, Objects: objects}
}

// watchMemory ends the process when its heap passes the limit, or its parent has gone.
func watchMemory(limit int64) (stop func()) {
	debug.SetMemoryLimit(limit * 3 / 4)
	done, parent := make(chan struct{}), os.Getppid()
	go func() {
		ticker := time.NewTicker(10 * time.Millisecond)
		defer ticker.Stop()
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if metrics.Read(heap); int64(heap[0].Value.Uint64()+heap[1].Value.Uint64()) > limit || os.Getppid() != parent {
				os.Exit(exitOutOfMemory)
			}
		}
	}()
	return func() { close(done) }
}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("a render cannot reach the network")
}

// parentLink reads the source through the parent.
type parentLink struct {
	in  *gob.Decoder
	out *gob.Encoder
}

func (p *parentLink) ask(op Operation, name string) (answer, error) {
	var reply answer
	if p.out.Encode(message{Question: &question{Op: op, Path: name}}) != nil || p.in.Decode(&reply) != nil {
		os.Exit(1)
	}
	switch {
	case reply.Missing:
		return reply, fmt.Errorf("%s: %w", source.Clean(name), fs.ErrNotExist)
	case reply.Err != "":
		return reply, errors.New(reply.Err)
	}
	return reply, nil
}

func (p *parentLink) Stat(name string) (source.Info, error) {
	reply, err := p.ask(OpStat, name)
	return reply.Info, err
}

func (p *parentLink) List(name string) ([]string, error) {
	reply, err := p.ask(OpList, name)
	return reply.Names, err
}

func (p *parentLink) Read(name string) ([]byte, error) {
	reply, err := p.ask(OpRead, name)
	return reply.Data, err
}
