// Package harness runs the real thrum binary for the end-to-end tests, the lab and the benchmarks.
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"thrum/store/storetest"
)

// patience bounds a wait that should end in a second or two. It is no measure of speed.
const patience = 2 * time.Minute

// Suite is a package's binary and database server.
type Suite struct {
	Database storetest.Server
	// NoRace builds the binary without the race detector even where the tests have it.
	NoRace bool

	once   sync.Once
	binary string
	err    error
}

// Run runs the package's tests.
func (s *Suite) Run(m *testing.M) {
	s.Database.Run(m)
	s.Close()
}

// Close removes the binary.
func (s *Suite) Close() {
	if s.binary != "" {
		_ = os.RemoveAll(filepath.Dir(s.binary))
	}
}

// Binary builds thrum, once.
func (s *Suite) Binary(t testing.TB) string {
	t.Helper()
	s.once.Do(func() {
		var dir string
		if dir, s.err = os.MkdirTemp("", "thrum-binary-"); s.err != nil { //nolint:usetesting // it outlives this test
			return
		}
		touchSources()
		s.binary = filepath.Join(dir, "thrum")
		race := false
		if info, ok := debug.ReadBuildInfo(); ok && !s.NoRace {
			race = slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		}
		build := exec.CommandContext(context.Background(), "go", "build", fmt.Sprintf("-race=%t", race), "-o", s.binary, "thrum/cmd/thrum")
		if !race { // as it is shipped
			build.Env = append(os.Environ(), "CGO_ENABLED=0")
		}
		if out, err := build.CombinedOutput(); err != nil {
			s.err = fmt.Errorf("%w: %s", err, out)
			return
		}
		s.err = os.Chmod(dir, 0o755) // for tests that run it as another user
	})
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.binary
}

// touchSources lists the project's folders, so that go test drops its cached result when a file of the binary's changes.
func touchSources() {
	for _, dir := range []string{"analyzer", "cmd", "collector", "dashboards/datasource", "internal", "model", "store"} {
		_ = filepath.WalkDir(filepath.Join("../..", dir), func(string, fs.DirEntry, error) error { return nil })
	}
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Command prepares a thrum command that the caller's environment does not configure.
func (s *Suite) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), s.Binary(t), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "THRUM_") || strings.HasPrefix(v, "COLUMNS=") })
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0", "KRB5CCNAME=/nonexistent")
	return cmd
}

// Exec runs a thrum command to its end. Arguments like NAME=value that come first are its environment.
func (s *Suite) Exec(t testing.TB, args ...string) Result {
	t.Helper()
	command := max(0, slices.IndexFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") }))
	cmd := s.Command(t, args[command:]...)
	var stdout, stderr strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, args[:command]...), &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Thrum is a running `thrum serve`.
type Thrum struct {
	URL string
	DSN string // "" if it has its own database

	t              testing.TB
	cmd            *exec.Cmd
	ended          chan struct{}
	lock           sync.Mutex
	log            bytes.Buffer
	user, password string
}

// Serve starts thrum on a new database, polling fast, and waits until it listens.
func (s *Suite) Serve(t testing.TB, flags ...string) *Thrum {
	t.Helper()
	return s.ServeOn(t, s.Database.DSN(t), flags...)
}

// ServeOn is Serve on a database that exists.
func (s *Suite) ServeOn(t testing.TB, dsn string, flags ...string) *Thrum {
	t.Helper()
	th := Launch(t, s.ServeCommand(t, append([]string{"--database", dsn, "--spool-dir", filepath.Join(filepath.Dir(s.Binary(t)), "spool", strings.ReplaceAll(t.Name(), "/", "_"))}, flags...)...))
	th.DSN = dsn
	return th.Ready()
}

// ServeCommand prepares `thrum serve` on a free port.
func (s *Suite) ServeCommand(t testing.TB, flags ...string) *exec.Cmd {
	t.Helper()
	return s.Command(t, append([]string{"serve", "--listen", "127.0.0.1:0", "--poll", "200ms"}, flags...)...)
}

// Demo starts the demo with its database in dir, and waits until it is ready.
func (s *Suite) Demo(t testing.TB, dir string, flags ...string) *Thrum {
	t.Helper()
	th := Launch(t, s.Command(t, append([]string{"demo", "--listen", "127.0.0.1:0", "--data-dir", dir}, flags...)...))
	th.Until("it is ready", func() bool { return strings.Contains(th.Log(), "Ctrl-C") })
	th.URL = regexp.MustCompile(`http://[\d.:]+`).FindString(th.Log())
	return th
}

// Launch starts a serve command, and stops it when the test ends.
func Launch(t testing.TB, cmd *exec.Cmd) *Thrum {
	t.Helper()
	th := &Thrum{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = th, th
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(th.ended)
	}()
	t.Cleanup(func() {
		th.Stop()
		if log := th.Log(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Error("thrum raced or panicked")
		}
		if t.Failed() {
			t.Log(th.Log())
		}
	})
	return th
}

func (th *Thrum) Write(p []byte) (int, error) {
	th.lock.Lock()
	defer th.lock.Unlock()
	return th.log.Write(p)
}

// Log is what it has logged so far.
func (th *Thrum) Log() string {
	th.lock.Lock()
	defer th.lock.Unlock()
	return th.log.String()
}

// Ready waits until it listens.
func (th *Thrum) Ready() *Thrum {
	th.t.Helper()
	if !th.Listens() {
		th.t.Fatal("thrum ended before it listened")
	}
	return th
}

// Listens waits until it listens or has ended, and reports which.
func (th *Thrum) Listens() bool {
	for deadline := time.Now().Add(patience); !th.Ended() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if match := listening.FindStringSubmatch(th.Log()); match != nil {
			th.URL = "http://" + match[1]
			return true
		}
	}
	return false
}

var listening = regexp.MustCompile(`listen(?:=|":")([^\s"]+)`)

// Ended reports whether the process has.
func (th *Thrum) Ended() bool {
	select {
	case <-th.ended:
		return true
	default:
		return false
	}
}

// Until waits for a condition.
func (th *Thrum) Until(what string, holds func() bool) {
	th.t.Helper()
	for deadline, pause := time.Now().Add(patience), 5*time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		select {
		case <-th.ended:
			th.t.Fatalf("thrum ended before %s", what)
		case <-time.After(pause):
		}
		if time.Now().After(deadline) {
			th.t.Fatalf("gave up waiting until %s; status: %v", what, th.Ask("status").Rows)
		}
	}
}

// Stop ends it as systemd would, and expects a clean exit.
func (th *Thrum) Stop() {
	if err := th.cmd.Process.Signal(syscall.SIGTERM); errors.Is(err, os.ErrProcessDone) {
		return
	}
	select {
	case <-th.ended:
		if !th.cmd.ProcessState.Success() {
			th.t.Errorf("after SIGTERM: %s", th.cmd.ProcessState)
		}
	case <-time.After(patience):
		th.Kill()
		th.t.Error("thrum did not stop on SIGTERM")
	}
}

// Signal does nothing once it has ended.
func (th *Thrum) Signal(signal os.Signal) { _ = th.cmd.Process.Signal(signal) }

// Kill is kill -9.
func (th *Thrum) Kill() {
	_ = th.cmd.Process.Kill()
	<-th.ended
}

// MemoryMiB reads a figure such as VmRSS or VmHWM from the kernel.
func (th *Thrum) MemoryMiB(field string) float64 {
	th.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", th.PID()))
	if err != nil {
		th.t.Skip("no /proc")
	}
	kib, _ := strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	return kib / 1024
}

// CPUSeconds is what it has used so far.
func (th *Thrum) CPUSeconds() float64 {
	th.t.Helper()
	seconds, err := CPUSeconds(th.PID())
	if err != nil {
		th.t.Skip("no /proc")
	}
	return seconds
}

// CPUSeconds is what a process has used so far.
func CPUSeconds(pid int) (float64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat))
	user, _ := strconv.Atoi(fields[13])
	system, _ := strconv.Atoi(fields[14])
	return float64(user+system) / 100, nil
}

// PID is its process id.
func (th *Thrum) PID() int { return th.cmd.Process.Pid }
