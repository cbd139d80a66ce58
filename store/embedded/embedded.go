// Package embedded runs a private PostgreSQL in Thrum's data folder. It listens on no port, only on
// a socket in a folder that is closed to other users, and it never deletes data.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// Options say where the data and the programs are.
type Options struct {
	Dir string
	// BinDir holds initdb and postgres. By default an installed PostgreSQL is used, or else one is downloaded.
	BinDir string
	// DownloadURL is a Maven repository to use in place of the library's default.
	DownloadURL string
}

const (
	// homeName is the server's own folder within the data folder. It holds the socket and dataName.
	homeName = "postgres"
	dataName = "data"
	logName  = "postgres.log"

	// Recovery after a crash can take long, and so can the last server's shutdown.
	startTimeout = 10 * time.Minute
	stopTimeout  = time.Minute
)

// Server is a running PostgreSQL.
type Server struct {
	// DSN works in this process only.
	DSN string

	log     *slog.Logger
	bin     string
	account *syscall.Credential // nil unless we are root, as whom PostgreSQL will not run
	lock    *os.File
	home    *os.File
	stop    context.CancelFunc
	stopped chan struct{}
}

// DefaultDir is the data folder when none is given.
func DefaultDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/lib/thrum", nil
	}
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return filepath.Join(data, "thrum"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the data: pass --data-dir, or with a database --spool-dir (%w)", err)
	}
	return filepath.Join(home, ".local", "share", "thrum"), nil
}

// Start starts the server, and starts it again whenever it dies, until Stop.
func Start(ctx context.Context, options Options, log *slog.Logger) (*Server, error) {
	s := &Server{log: log}
	if err := s.start(ctx, options); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start PostgreSQL in %s: %w", options.Dir, err)
	}
	return s, nil
}

// Stop shuts the server down and waits for that.
func (s *Server) Stop() {
	if s.stop != nil {
		s.stop()
		<-s.stopped
	}
	_ = s.home.Close() // these hold only locks, and may be nil
	_ = s.lock.Close()
}

func (s *Server) start(ctx context.Context, options Options) (err error) {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return err
	}
	if err := s.claim(ctx, dir); err != nil {
		return err
	}
	major, err := dataVersion(dir)
	if err != nil {
		return err
	}
	if s.bin, err = s.binaries(ctx, options, major); err != nil {
		return err
	}
	if major == "" {
		if err := s.initialize(ctx); err != nil {
			return err
		}
	}
	s.DSN = "postgres:///postgres?" + url.Values{"user": {"thrum"}, "host": {ownPath(s.home)}, "port": {"5432"}, "sslmode": {"disable"}}.Encode()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop, s.stopped = stop, make(chan struct{})
	died := make(chan error, 1)
	go s.supervise(running, died)
	return s.awaitReady(ctx, died)
}

// dataVersion gives the major version of the existing data, or "" if there is none.
func dataVersion(dir string) (string, error) {
	data := filepath.Join(dir, homeName, dataName)
	if _, err := os.Stat(data); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	version, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	if err == nil && len(strings.TrimSpace(string(version))) == 0 {
		err = errors.New("PG_VERSION is empty")
	}
	if err != nil {
		return "", fmt.Errorf("%s is not a PostgreSQL data folder, and was left as it is: %w", data, err)
	}
	return strings.TrimSpace(string(version)), nil
}

// initialize works in another folder, so that an interrupted start is never taken for data.
func (s *Server) initialize(ctx context.Context) error {
	const unfinished = "initializing"
	if err := os.RemoveAll(filepath.Join(s.home.Name(), unfinished)); err != nil {
		return err
	}
	runtime.LockOSThread() // see dieWithParent
	defer runtime.UnlockOSThread()
	initdb := s.command(ctx, "initdb", "-D", filepath.Join(childPath(s.home), unfinished), "-U", "thrum", "-A", "trust", "-E", "UTF8", "--locale=C")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, lastLines(out))
	}
	return os.Rename(filepath.Join(s.home.Name(), unfinished), filepath.Join(s.home.Name(), dataName))
}

func (s *Server) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}, []*os.File{s.home}
	// In its own group it is out of reach of Ctrl-C, and stops after we have.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: s.account}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, stopTimeout
	return cmd
}

func (s *Server) supervise(ctx context.Context, died chan<- error) {
	defer close(s.stopped)
	runtime.LockOSThread() // see dieWithParent
	defer runtime.UnlockOSThread()
	for {
		err := s.run(ctx)
		if ctx.Err() != nil {
			return
		}
		select {
		case died <- err:
		default:
		}
		s.log.Error("PostgreSQL ended and will be started again", "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

func (s *Server) run(ctx context.Context) error {
	const maxLogBytes = 10 << 20
	path := filepath.Join(filepath.Dir(s.home.Name()), logName)
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	home := childPath(s.home)
	postgres := s.command(ctx, "postgres", "-D", filepath.Join(home, dataName), "-k", home,
		"-c", "listen_addresses=", "-c", "log_checkpoints=off", "-c", "log_min_error_statement=panic")
	postgres.Stdout, postgres.Stderr = log, log
	err = postgres.Run()
	text, _ := os.ReadFile(path)
	return fmt.Errorf("postgres ended (%w): %s", cmp.Or(err, errors.New("stopped")), lastLines(text))
}

func (s *Server) awaitReady(ctx context.Context, died <-chan error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.DSN)
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case err := <-died:
			return err
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func lastLines(text []byte) string {
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-3):], "; ")
}
