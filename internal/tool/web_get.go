package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"contenox/internal/egress"
	"contenox/internal/policy"
	"contenox/internal/text"
	"contenox/internal/toolset"
)

const (
	maxPage      = 5 << 20
	maxRedirects = 10
	maxURL       = 8 << 10
	pageTimeout  = 30 * time.Second
)

type webArgs struct {
	URL string `json:"url"`
}

var webGetTool = Define(toolset.WebGet,
	"Fetch a URL as text.", prepareWebGet)

func prepareWebGet(_ context.Context, env *Env, args webArgs) (*Prepared, error) {
	target, err := url.Parse(strings.TrimSpace(args.URL))
	if err == nil {
		err = normalizeURL(target)
	}
	if err != nil {
		return nil, &BadArguments{text.Head(err.Error(), 300)}
	}
	return &Prepared{
		Call:    webCall(target),
		Summary: "web_get " + text.Line(target.String(), 120),
		Detail:  "GET " + target.String(),
		Run:     func(ctx context.Context) (Result, error) { return fetchPage(ctx, env.Envelope, target) },
	}, nil
}

func webCall(target *url.URL) policy.Call {
	return policy.Call{Toolset: toolset.Web, Tool: toolset.WebGet, Args: map[string]any{"url": target.String()}}
}

// normalizeURL leaves a host one spelling, so that a rule sees the one that is dialled.
func normalizeURL(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("the URL must start with http:// or https:// and a host")
	case u.User != nil:
		return errors.New("the URL cannot carry a user name or password")
	case len(u.String()) > maxURL:
		return fmt.Errorf("the URL is longer than %d bytes", maxURL)
	case strings.ContainsFunc(u.Host, func(r rune) bool { return r >= utf8.RuneSelf }):
		return errors.New("the URL's host must be ASCII; give its xn-- form")
	}
	u.Host = strings.TrimSuffix(strings.Replace(strings.ToLower(u.Host), ".:", ":", 1), ".")
	u.Fragment, u.RawFragment = "", ""
	return nil
}

func fetchPage(ctx context.Context, envelope *policy.Envelope, target *url.URL) (Result, error) {
	// No proxy: through one, the address that a name leads to could not be checked.
	transport := &http.Transport{DialContext: dialPublic(envelope), DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 1 << 20}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, Timeout: pageTimeout, CheckRedirect: judgeRedirect(envelope, target)}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return Result{}, err
	}
	request.Header.Set("User-Agent", "contenox")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := client.Do(request)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return Result{}, refusal
	} else if err != nil {
		return Result{}, fmt.Errorf("%s was not fetched: %w", target, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPage+1))
	if err != nil {
		return Result{}, fmt.Errorf("%s broke off: %w", target, err)
	}
	final := response.Request.URL
	page, err := pageText(body[:min(len(body), maxPage)], response.Header.Get("Content-Type"), final)
	if err != nil {
		return Result{}, fmt.Errorf("%s (HTTP %d) %w", final, response.StatusCode, err)
	}
	if len(body) > maxPage {
		page += fmt.Sprintf("\n[only the first %d MiB were fetched]", maxPage>>20)
	}
	return Result{Text: fmt.Sprintf("[HTTP %d %s]\n%s", response.StatusCode, final, page), Failed: response.StatusCode >= 300}, nil
}

// judgeRedirect follows a hop that the envelope allows, or one that it would ask
// about on the host that a person has just approved.
func judgeRedirect(envelope *policy.Envelope, first *url.URL) func(*http.Request, []*http.Request) error {
	approved := envelope.Decide(webCall(first)).Action == policy.Approve
	return func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects {
			return fmt.Errorf("it redirects more than %d times", maxRedirects)
		}
		if err := normalizeURL(next.URL); err != nil {
			return fmt.Errorf("it redirects, and %w", err)
		}
		next.Header.Del("Referer")
		action := envelope.Decide(webCall(next.URL)).Action
		if action == policy.Allow || action == policy.Approve && approved && next.URL.Hostname() == first.Hostname() {
			return nil
		}
		return fmt.Errorf("it redirects to %s, which needs a verdict of its own; call web_get with that URL", next.URL)
	}
}

// dialPublic reaches a private address only under a rule that names its host.
func dialPublic(envelope *policy.Envelope) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		conn, err := egress.Dial(ctx, address, envelope.AllowsHost(host))
		if private, ok := errors.AsType[*egress.NotPublic](err); ok {
			return nil, &Refusal{fmt.Sprintf("%s was not reached: %v", host, private)}
		}
		return conn, err
	}
}
