// Package hadoop is the HTTP client that every source shares: TLS, identity, deadlines, size
// limits, and the habits of Hadoop's JSON and configuration XML.
package hadoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-resty/resty/v2"
)

// Options say how to reach one cluster.
type Options struct {
	Access
	// Timeout is how long a server may send nothing.
	Timeout time.Duration
	// OneUse closes each connection after its request.
	OneUse bool
}

// Client follows no redirect, keeps no cookie and uses no proxy but its own, so it only ever talks
// to the address that it is given.
type Client struct {
	rest    *resty.Client
	login   *authenticator
	options Options
}

// replyDeadline ends a reply that trickles on for ever, in multiples of Options.Timeout.
const replyDeadline = 20

// NewClient contacts nobody.
func NewClient(options Options) *Client {
	// Hadoop's servers would spend more on compressing a reply than the network does on carrying it.
	login := &authenticator{access: options.Access, mayRenew: !options.OneUse, Transport: &http.Transport{TLSClientConfig: options.TLS, Proxy: http.ProxyURL(options.Proxy),
		IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 4, DisableCompression: true, DisableKeepAlives: options.OneUse}}
	rest := resty.NewWithClient(&http.Client{
		Transport:     login,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}).SetDoNotParseResponse(true).SetHeader("User-Agent", "thrum")
	if options.User != "" {
		rest.SetQueryParam("user.name", options.User)
	}
	return &Client{rest: rest, login: login, options: options}
}

// Identity is who we claim to be at an address.
func (c *Client) Identity(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		parsed = &url.URL{}
	}
	return c.login.identity(Origin(parsed))
}

// Close drops idle connections.
func (c *Client) Close() { c.rest.GetClient().CloseIdleConnections() }

// Request is a GET.
type Request struct {
	URL      string
	Query    url.Values
	Accept   string // JSON unless set
	MaxBytes int64
}

// Reply is the body of a successful request.
type Reply struct {
	// Date is the server's clock, if it said.
	Date time.Time

	ctx     context.Context
	body    io.ReadCloser
	stop    func()
	silence *time.Timer
	timeout time.Duration
	limit   int64
	read    int64
}

// Get starts a request. Any answer but a plain 200 is an error.
func (c *Client) Get(ctx context.Context, request Request) (*Reply, error) {
	timeout := c.options.Timeout
	ctx, expire := context.WithTimeoutCause(ctx, replyDeadline*timeout, fmt.Errorf("%w: no end to the reply after %s", ErrStalled, replyDeadline*timeout))
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%w: nothing came for %s", ErrStalled, timeout)) })
	defer silence.Stop()
	reply := &Reply{ctx: ctx, silence: silence, timeout: timeout, limit: request.MaxBytes, stop: func() { cancel(nil); expire() }}

	accept := cmp.Or(request.Accept, "application/json")
	response, err := c.rest.R().SetContext(ctx).SetHeader("Accept", accept).SetQueryParamsFromValues(request.Query).Get(request.URL)
	if err != nil {
		defer reply.stop()
		return nil, reply.cause(err)
	}
	reply.body = response.RawBody()
	if err := refusal(response.RawResponse); err != nil {
		return nil, errors.Join(err, reply.Close())
	}
	reply.Date, _ = http.ParseTime(response.Header().Get("Date"))
	return reply, nil
}

// RefusedError is a server's reason for not making a change. Only an admin's own request causes it.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// Send sends XML, and follows no redirect.
func (c *Client) Send(ctx context.Context, method, address string, body []byte) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.options.Timeout, fmt.Errorf("%w: no answer after %s", ErrStalled, c.options.Timeout))
	defer cancel()
	response, err := c.rest.R().SetContext(ctx).SetBody(body).
		SetHeaders(map[string]string{"Content-Type": "application/xml", "Accept": "application/json", "X-XSRF-HEADER": "thrum"}).Execute(method, address)
	if err != nil {
		return (&Reply{ctx: ctx}).cause(err)
	}
	defer response.RawBody().Close()
	if response.StatusCode() != http.StatusBadRequest {
		return refusal(response.RawResponse)
	}
	const most = 2000
	text, _ := io.ReadAll(io.LimitReader(response.RawBody(), most))
	var wire struct{ RemoteException struct{ Message string } }
	_ = Unmarshal(text, &wire) // some reasons come as plain text
	return &RefusedError{Text(cmp.Or(wire.RemoteException.Message, string(text)), most)}
}

// Read times the server alone: the time between two reads is ours.
func (r *Reply) Read(p []byte) (int, error) {
	r.silence.Reset(r.timeout)
	n, err := r.body.Read(p)
	r.silence.Stop()
	if r.read += int64(n); r.read > r.limit {
		return 0, fmt.Errorf("%w of %d MiB", ErrTooLarge, r.limit>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.cause(fmt.Errorf("%w: %v", ErrCutOff, err)) //nolint:errorlint // decoders take an io.ErrUnexpectedEOF for their own
	}
	return n, err
}

// Close ends the request.
func (r *Reply) Close() error {
	defer r.stop()
	return r.body.Close()
}

func (r *Reply) cause(err error) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	if inner, ok := errors.AsType[*url.Error](err); ok {
		return inner.Err
	}
	return err
}

// KnoxRM ends the path under which Knox serves a ResourceManager's /ws.
const KnoxRM = "/resourcemanager"

// ParseAddress checks a server's address as a user gave it, and gives it without a trailing slash.
// An address copied from a browser ends in the path of a page, which is dropped.
func ParseAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "@") {
		return "", errors.New("an address must not hold a user name or password")
	}
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" {
		return "", fmt.Errorf("%q is not an address like http://host:port", text)
	}
	path := strings.TrimRight(address.Path, "/")
	if before, _, found := strings.Cut(path+"/", KnoxRM+"/v1/"); found {
		path = before + KnoxRM
	}
	// Whatever comes before an API's own path is a gateway's, and stays.
	for _, page := range []string{"/ws/v1", "/api/v1", "/cluster", "/jobhistory", "/applicationhistory"} {
		if before, _, found := strings.Cut(path+"/", page+"/"); found && !strings.HasSuffix(path, KnoxRM) {
			path = before
			break
		}
	}
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: path}).String(), nil
}
