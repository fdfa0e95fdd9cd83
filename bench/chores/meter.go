package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"contenox/internal/model"
)

// meter is a proxy before the model's server, so that every runner's requests and tokens are counted alike.
type meter struct {
	server *httptest.Server
	// url stands in for the server's.
	url string

	mu   sync.Mutex
	sent traffic
}

type traffic struct {
	requests int
	usage    model.Usage
	// err is set if the server could not be reached.
	err error
}

func newMeter(address string) (*meter, error) {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		return nil, fmt.Errorf("-url: %q is not a URL", address)
	}
	m := new(meter)
	proxy := &httputil.ReverseProxy{
		// llama.cpp closes a connection without notice, and a POST that meets a closed one is not sent again.
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: target.Scheme, Host: target.Host})
			r.Out.Header.Del("Accept-Encoding")
			if isChat(r.In) {
				m.change(func(t *traffic) { t.requests++ })
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if isChat(response.Request) {
				response.Body = &usageReader{ReadCloser: response.Body, meter: m}
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				m.change(func(t *traffic) { t.err = err })
			}
			// A runner would try again for minutes after a 502.
			http.Error(w, err.Error(), http.StatusBadRequest)
		},
	}
	m.server = httptest.NewServer(proxy)
	m.url = m.server.URL + strings.TrimSuffix(target.Path, "/")
	return m, nil
}

func isChat(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/chat/completions") }

func (m *meter) change(do func(*traffic)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do(&m.sent)
}

// take returns what was sent since it was last called.
func (m *meter) take() (sent traffic) {
	m.change(func(t *traffic) { sent, *t = *t, traffic{} })
	return sent
}

// usageReader counts the tokens of a reply, streamed or not, before the runner sees its end.
type usageReader struct {
	io.ReadCloser
	meter *meter
	// unread is the start of a line, and counted is what the reply has reported so far.
	unread  []byte
	counted model.Usage
}

func (u *usageReader) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.unread = append(u.unread, p[:n]...)
	end := bytes.LastIndexByte(u.unread, '\n') + 1
	if err != nil {
		end = len(u.unread)
	}
	for line := range bytes.Lines(u.unread[:end]) {
		if usage := gjson.GetBytes(bytes.TrimPrefix(line, []byte("data:")), "usage"); usage.IsObject() {
			u.count(int(usage.Get("prompt_tokens").Int()), int(usage.Get("completion_tokens").Int()))
		}
	}
	u.unread = u.unread[end:]
	return n, err
}

// count takes running totals, which some servers send with every chunk.
func (u *usageReader) count(input, output int) {
	more := model.Usage{Input: input - u.counted.Input, Output: output - u.counted.Output}
	u.counted = model.Usage{Input: input, Output: output}
	u.meter.change(func(t *traffic) { t.usage = t.usage.Add(more) })
}
