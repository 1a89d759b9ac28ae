package render

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/croft-dev/croft/internal/source"
)

const idleLife = 5 * time.Second

// Limits bound what rendering may cost.
type Limits struct {
	// Workers is the number of renders at a time.
	Workers int
	// Timeout and MemoryBytes bound each render.
	Timeout     time.Duration
	MemoryBytes int64
}

// DefaultLimits lie well above what real repositories need.
var DefaultLimits = Limits{Workers: 2, Timeout: 2 * time.Minute, MemoryBytes: 1 << 30}

// Pool runs renders in worker processes. A worker that is idle for a few seconds exits.
type Pool struct {
	limits  Limits
	slots   chan struct{}
	idle    chan *process
	closed  chan struct{}
	renders atomic.Int64
}

// NewPool makes a pool. It starts no process until it is used.
func NewPool(limits Limits) *Pool {
	return &Pool{limits: limits, slots: make(chan struct{}, limits.Workers), idle: make(chan *process), closed: make(chan struct{})}
}

// Close ends the idle workers.
func (p *Pool) Close() { close(p.closed) }

// Renders counts the renders that the pool has run.
func (p *Pool) Renders() int64 { return p.renders.Load() }

// Render renders a request. An error in the files is a *Failure.
func (p *Pool) Render(ctx context.Context, view source.View, request Request) (Result, error) {
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	var worker *process
	select {
	case worker = <-p.idle:
	default:
		var err error
		if worker, err = startProcess(); err != nil {
			<-p.slots
			return Result{}, fmt.Errorf("starting a render worker: %w", err)
		}
	}
	p.renders.Add(1)
	deadline, cancel := context.WithTimeout(ctx, p.limits.Timeout)
	defer cancel()
	spare := context.AfterFunc(deadline, func() { _ = worker.command.Process.Kill() })
	result, outcome, err := worker.run(view, request, p.limits)
	if alive := spare(); err != nil || !alive {
		worker.end()
		<-p.slots
		return result, p.explainDeath(ctx, deadline, worker)
	}
	go p.park(worker)
	if outcome.Failure != "" {
		return result, &Failure{outcome.Failure}
	}
	return result, nil
}

// park offers a worker to the next render.
func (p *Pool) park(worker *process) {
	<-p.slots
	select {
	case p.idle <- worker:
	case <-time.After(idleLife):
		worker.end()
	case <-p.closed:
		worker.end()
	}
}

func (p *Pool) explainDeath(ctx, deadline context.Context, worker *process) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case deadline.Err() != nil:
		return &Failure{fmt.Sprintf("the render took longer than the limit of %s", p.limits.Timeout)}
	case worker.command.ProcessState.ExitCode() == exitOutOfMemory:
		return &Failure{fmt.Sprintf("the render needed more memory than the limit of %d MiB", p.limits.MemoryBytes>>20)}
	}
	return fmt.Errorf("the render worker died: %s", worker.command.ProcessState)
}

type process struct {
	command *exec.Cmd
	in      *gob.Encoder
	out     *gob.Decoder
}

func startProcess() (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(self)
	command.Env = []string{workerVariable + "=1", "GOMAXPROCS=2"}
	command.Dir = "/"
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &process{command: command, in: gob.NewEncoder(stdin), out: gob.NewDecoder(stdout)}, command.Start()
}

func (w *process) run(view source.View, request Request, limits Limits) (Result, message, error) {
	var result Result
	encoded, err := json.Marshal(request)
	if err == nil {
		err = w.in.Encode(job{Request: encoded, MemoryBytes: limits.MemoryBytes})
	}
	asked := map[question]bool{}
	for err == nil {
		var next message
		if err = w.out.Decode(&next); err != nil || next.Done {
			result.Objects = next.Objects
			return result, next, err
		}
		if !asked[*next.Question] {
			asked[*next.Question] = true
			result.Reads = append(result.Reads, observe(view, next.Question.Op, next.Question.Path))
		}
		err = w.in.Encode(serve(view, *next.Question))
	}
	return result, message{}, err
}

func (w *process) end() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
}
