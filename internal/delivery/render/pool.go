package render

import (
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/croft-dev/croft/internal/config"
	"github.com/croft-dev/croft/internal/delivery/source"
)

const (
	idleLife = 5 * time.Second
	// slowRender is how long a render keeps its place among the quick ones.
	slowRender = time.Second
)

// Pool runs renders in worker processes. A worker that is idle for a few seconds exits.
type Pool struct {
	// Quick, if set before the first render, lowers an owner's share of the workers until one of its renders turns out to be slow.
	Quick int

	limits config.RenderLimits
	slots  chan struct{}

	mu     sync.Mutex
	shares map[string]*share
	// idle holds each waiting worker with the timer that ends it. It is nil once the pool is closed.
	idle map[*process]*time.Timer
}

// share is one owner's part of the pool.
type share struct {
	slots, quick chan struct{}
	jobs         int
}

// NewPool makes a pool. It starts no process until it is used.
func NewPool(limits config.RenderLimits) *Pool {
	return &Pool{limits: limits, slots: make(chan struct{}, limits.TotalWorkers), shares: map[string]*share{}, idle: map[*process]*time.Timer{}}
}

// Warm starts a worker, unless one is waiting, for a render that is about to be asked for.
func (p *Pool) Warm() {
	p.mu.Lock()
	needed := len(p.idle) == 0 && len(p.slots) == 0
	p.mu.Unlock()
	if !needed {
		return
	}
	// The render will start its own, and say why that fails.
	if worker, err := startProcess(); err == nil {
		p.park(worker)
	}
}

// Render is Start for a caller that can wait. While a remote is being fetched, it calls awaitFetches and then renders again.
func (p *Pool) Render(ctx context.Context, inputs Inputs, request Request, awaitFetches func()) (Result, error) {
	for {
		result, err := p.Start(ctx, "", inputs, request, func() {}).Wait()
		if !errors.Is(err, source.ErrPending) {
			return result, err
		}
		awaitFetches()
	}
}

// Close ends the idle workers.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, expiry := range p.idle {
		expiry.Reset(0)
	}
	p.idle = nil
}

// Start renders in the background, and calls done at the end. An owner's renders wait for each other before they wait for anyone else's.
func (p *Pool) Start(ctx context.Context, owner string, inputs Inputs, request Request, done func()) *Job {
	job := &Job{inputs: inputs, limits: p.limits, done: make(chan struct{}), seen: map[Read]bool{}, views: map[string]source.View{}, unwrappings: map[string]*unwrapping{}}
	ctx, job.cancel = context.WithCancel(ctx)
	job.life = ctx
	own := p.count(owner, +1)
	go func() {
		defer done()
		defer p.count(owner, -1)
		outcome, err := p.runInTurn(ctx, own, job, request)
		for err == nil && job.awaitKey(ctx) {
			outcome, err = p.runInTurn(ctx, own, job, request)
		}
		job.finish(outcome, err)
	}()
	return job
}

func (p *Pool) runInTurn(ctx context.Context, own *share, job *Job, request Request) (Message, error) {
	var held []func()
	for _, slots := range []chan struct{}{own.slots, own.quick, p.slots} {
		select {
		case slots <- struct{}{}:
			held = append(held, sync.OnceFunc(func() { <-slots }))
			defer held[len(held)-1]()
		case <-ctx.Done():
			return Message{}, ctx.Err()
		}
	}
	leaveQuick := held[1]
	defer time.AfterFunc(slowRender, leaveQuick).Stop()
	return p.run(ctx, job, request)
}

func (p *Pool) count(owner string, change int) *share {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := p.shares[owner]
	if own == nil {
		own = &share{slots: make(chan struct{}, p.limits.Workers), quick: make(chan struct{}, cmp.Or(p.Quick, p.limits.Workers))}
		p.shares[owner] = own
	}
	own.jobs += change
	if own.jobs == 0 {
		delete(p.shares, owner)
	}
	return own
}

func (p *Pool) run(ctx context.Context, job *Job, request Request) (outcome Message, err error) {
	worker, err := p.take(ctx)
	if err != nil {
		return outcome, fmt.Errorf("starting a render worker: %w", err)
	}
	deadline, cancel := context.WithTimeout(ctx, p.limits.Timeout)
	defer cancel()
	cancelKill := context.AfterFunc(deadline, func() { _ = worker.command.Process.Kill() })
	outcome, err = worker.run(deadline, job, request)
	if alive := cancelKill(); err != nil || !alive {
		worker.end()
		err = p.explainDeath(ctx, deadline, worker)
		log := logr.FromContextOrDiscard(ctx)
		if ctx.Err() != nil {
			log = log.V(1) // Cancelling is routine: a newer commit has replaced the render.
		}
		log.Info("ended a render worker", "pid", worker.command.Process.Pid, "reason", err.Error())
		return outcome, err
	}
	p.park(worker)
	return outcome, nil
}

func (p *Pool) take(ctx context.Context) (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for worker, expiry := range p.idle {
		if expiry.Stop() {
			delete(p.idle, worker)
			return worker, nil
		}
	}
	worker, err := startProcess()
	if err == nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("started a render worker", "pid", worker.command.Process.Pid)
	}
	return worker, err
}

// park offers a worker to the next render.
func (p *Pool) park(worker *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		go worker.end()
		return
	}
	p.idle[worker] = time.AfterFunc(idleLife, func() {
		worker.end()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.idle, worker)
	})
}

func (p *Pool) explainDeath(ctx, deadline context.Context, worker *process) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case deadline.Err() != nil:
		return &Failure{Message: fmt.Sprintf("the render took longer than the limit of %s", p.limits.Timeout), TimedOut: true}
	case worker.command.ProcessState.ExitCode() == ExitOutOfMemory:
		return &Failure{Message: fmt.Sprintf("the render needed more memory than the limit of %d MiB", p.limits.MemoryBytes>>20)}
	case worker.command.ProcessState.ExitCode() == exitCrashed:
		return &Failure{Message: "the render crashed; look for a template or a value that refers to itself, or asks for a huge amount of memory"}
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
	// With no PATH, kustomize can start no git or helm.
	command.Env = []string{WorkerVariable + "=1", "GOMAXPROCS=2"}
	command.Dir = "/"
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &process{command: command, in: gob.NewEncoder(stdin), out: gob.NewDecoder(stdout)}, command.Start()
}

func (w *process) run(ctx context.Context, job *Job, request Request) (Message, error) {
	encoded, err := json.Marshal(request)
	if err == nil {
		err = w.in.Encode(Order{Request: encoded, Past: request.Past, CanOpen: job.inputs.Keys != nil || job.inputs.Services != nil || job.inputs.Keyless, Keyless: job.inputs.Keyless, Limits: job.limits})
	}
	for err == nil {
		var next Message
		err = w.out.Decode(&next)
		if err != nil || next.Done {
			return next, err
		}
		err = w.in.Encode(job.serve(ctx, *next.Question))
	}
	return Message{}, err
}

func (w *process) end() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait()
}
