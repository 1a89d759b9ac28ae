package faults_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	. "github.com/croft-dev/croft/internal/testbed"
)

// gate stands between the controller and the API server.
type gate struct {
	url   string
	proxy *httputil.ReverseProxy
	// refusing is the status with which a third of the requests are answered, or 0.
	refusing, refused atomic.Int64
	// deafTo, if stored, is a resource whose lists and watches get no answer meanwhile.
	deafTo atomic.Pointer[string]
	// away has every watch answered as by a server that is starting.
	away atomic.Bool

	mu      sync.Mutex
	random  *rand.Rand
	watches context.Context
	expire  context.CancelFunc
}

func newGate(t *testing.T, controller *rest.Config) *gate {
	target, err := url.Parse(controller.Host)
	Must(t, err)
	g := &gate{proxy: httputil.NewSingleHostReverseProxy(target), random: rand.New(rand.NewPCG(*seed, 2))}
	g.proxy.Transport, err = rest.TransportFor(controller)
	Must(t, err)
	g.proxy.FlushInterval, g.proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	g.watches, g.expire = context.WithCancel(t.Context())
	g.url = Serve(t, g)
	return g
}

func writeStatus(w io.Writer, code int, reason string) {
	fmt.Fprintf(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": %d, "reason": %q, "message": "a fault of the test's"}`, code, reason)
}

func (g *gate) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	for deaf := g.deafTo.Load(); deaf != nil && request.Method == http.MethodGet && path.Base(request.URL.Path) == *deaf && request.Context().Err() == nil; deaf = g.deafTo.Load() {
		time.Sleep(50 * time.Millisecond)
	}
	g.mu.Lock()
	watches, unlucky, afterwards := g.watches, g.random.IntN(3) == 0, g.random.IntN(2) == 0
	g.mu.Unlock()
	isWatch, code := request.URL.Query().Get("watch") == "true", int(g.refusing.Load())
	if isWatch && g.away.Load() {
		if path.Base(request.URL.Path) == "resourcequotas" {
			g.refused.Add(1)
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	// An expired watch is cut, and told when it resumes that its version is too old.
	if resumes := isWatch && request.URL.Query().Get("sendInitialEvents") == ""; code == http.StatusGone && resumes || code != 0 && code != http.StatusGone && unlucky {
		// A server may fail after it has done the work.
		if g.refused.Add(1); code == http.StatusInternalServerError && afterwards && !isWatch {
			g.proxy.ServeHTTP(discarded{http.Header{}}, request)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		writeStatus(w, code, map[int]string{http.StatusGone: "Expired", http.StatusTooManyRequests: "TooManyRequests", http.StatusInternalServerError: "InternalError"}[code])
		return
	}
	if isWatch {
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		defer context.AfterFunc(watches, cancel)()
		request = request.WithContext(ctx)
	}
	g.proxy.ServeHTTP(w, request)
}

func (g *gate) cutWatches(life context.Context) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.expire()
	g.watches, g.expire = context.WithCancel(life)
}

type discarded struct{ header http.Header }

func (d discarded) Header() http.Header          { return d.header }
func (discarded) Write(data []byte) (int, error) { return len(data), nil }
func (discarded) WriteHeader(int)                {}
