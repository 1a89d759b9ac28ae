package testbed

import (
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/transport"
)

// CountRequests wraps a client's transport, to add its requests to sent.
func CountRequests(sent *atomic.Int64) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, sent} }
}

type countingTransport struct {
	next http.RoundTripper
	sent *atomic.Int64
}

func (c countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	c.sent.Add(1)
	return c.next.RoundTrip(request)
}

// CountBytes adds what a server writes to sent.
func CountBytes(w http.ResponseWriter, sent *atomic.Int64) http.ResponseWriter {
	return countingWriter{w, sent}
}

type countingWriter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.sent.Add(int64(len(data)))
	return w.ResponseWriter.Write(data)
}
