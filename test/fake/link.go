package fake

import (
	"io"
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"testing"
)

// LinkState is how a Link treats its connections.
type LinkState int

// Cut closes them, and Hung keeps them open and passes nothing on.
const (
	Up LinkState = iota
	Cut
	Hung
)

// Link is the network between Thrum and a real database.
type Link struct {
	// DSN reaches the database through it.
	DSN string

	changed *sync.Cond
	state   LinkState
	open    map[net.Conn]bool
}

// StartLink starts one that is up.
func StartLink(t testing.TB, dsn string) *Link {
	t.Helper()
	address, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	network, target, query := "tcp", address.Host, address.Query()
	if folder := query.Get("host"); folder != "" {
		network, target = "unix", filepath.Join(folder, ".s.PGSQL.5432")
	}
	query.Del("host")
	query.Del("port")
	address.Host, address.RawQuery = listener.Addr().String(), query.Encode()
	l := &Link{DSN: address.String(), changed: sync.NewCond(&sync.Mutex{}), open: map[net.Conn]bool{}}
	t.Cleanup(func() {
		l.Set(Cut)
		_ = listener.Close()
	})
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go l.carry(near, network, target)
		}
	}()
	return l
}

// Set changes its state.
func (l *Link) Set(state LinkState) {
	l.changed.L.Lock()
	defer l.changed.L.Unlock()
	if l.state = state; state == Cut {
		for connection := range l.open {
			_ = connection.Close()
		}
	}
	l.changed.Broadcast()
}

func (l *Link) carry(near net.Conn, network, target string) {
	l.changed.L.Lock()
	l.open[near] = true
	l.changed.L.Unlock()
	defer func() {
		l.changed.L.Lock()
		defer l.changed.L.Unlock()
		delete(l.open, near)
		_ = near.Close()
	}()
	far, err := net.Dial(network, target) //nolint:noctx // it outlives the test's context
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		_, _ = io.Copy(gate{l, near}, far)
		_ = near.Close()
	}()
	_, _ = io.Copy(gate{l, far}, near)
}

type gate struct {
	*Link
	to io.Writer
}

func (g gate) Write(p []byte) (int, error) {
	g.changed.L.Lock()
	for g.state == Hung {
		g.changed.Wait()
	}
	state := g.state
	if g.changed.L.Unlock(); state == Cut {
		return 0, net.ErrClosed
	}
	return g.to.Write(p)
}
