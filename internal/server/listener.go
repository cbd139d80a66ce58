package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/exporter-toolkit/web"
)

// Options say where to listen.
type Options struct {
	Listen string
	// WebConfig is exporter-toolkit's file of TLS settings and bcrypt passwords.
	WebConfig string
	// Admins are the users who may change a cluster.
	Admins []string
	SSO    SSO
	// PublicHost is the name that a proxy in front of a loopback address passes on, or "".
	PublicHost string
}

// Check refuses a broken web config, and an address beyond loopback that has no login.
func (o Options) Check() error {
	address, err := net.ResolveTCPAddr("tcp", o.Listen)
	if err != nil || o.Listen == "" {
		return fmt.Errorf("listen: %q is not an address like 127.0.0.1:8470", o.Listen)
	}
	if err := web.Validate(o.WebConfig); err != nil {
		return fmt.Errorf("web config %s: %w", o.WebConfig, err)
	}
	if !address.IP.IsLoopback() && !o.hasPasswords() && o.SSO.Proxies == nil {
		return fmt.Errorf("refusing to listen on %s without a login: pass --web-config with basic_auth_users, set sso, or listen on 127.0.0.1", o.Listen)
	}
	for _, admin := range o.Admins {
		if o.logins()[admin] == "" && o.SSO.Proxies == nil {
			return fmt.Errorf("admins: %q has no password: add it to basic_auth_users in the web config", admin)
		}
	}
	return nil
}

// Listener is a bound address.
type Listener struct {
	net.Listener
	options Options
}

// Listen binds the address, so that a taken port is found before anything else starts.
func Listen(ctx context.Context, options Options) (*Listener, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; pass another --listen", err)
	}
	return &Listener{listener, options}, nil
}

// Serve serves until ctx ends.
func (l *Listener) Serve(ctx context.Context, handler http.Handler, log *slog.Logger) error {
	const maxHeaderBytes, patience, grace = 256 << 10, 30 * time.Second, 3 * time.Second
	address, _ := l.Addr().(*net.TCPAddr)
	server := &http.Server{Handler: handler, MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: patience, WriteTimeout: questionTimeout + patience, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	// The toolkit wraps the handler in its check of passwords. This is called after that and before the
	// first connection, and so is the one place to put a door in front of it.
	server.BaseContext = func(net.Listener) context.Context {
		server.Handler = l.options.door(handler, server.Handler, address.IP.IsLoopback())
		return context.Background()
	}
	served := make(chan error, 1)
	go func() { served <- web.Serve(l, server, &web.FlagConfig{WebConfigFile: &l.options.WebConfig}, log) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
