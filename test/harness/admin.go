package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

// Login runs commands against a server as one of its users.
type Login struct {
	*Thrum
	suite *Suite
	user  string
}

// Logins gives a web config in which each user has the password "secret".
func Logins(t testing.TB, users ...string) string {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	own := fmt.Sprintf(": '%s', ", hash)
	return "basic_auth_users: {" + strings.Join(users, own) + own + "}"
}

// ServeWritable starts a server that may change its cluster, with the admin ann and the viewer vic.
func (s *Suite) ServeWritable(t testing.TB, rm string, flags ...string) Login {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"web.yml":   Logins(t, "ann", "vic"),
		"thrum.yml": fmt.Sprintf("web_config: web.yml\nadmins: [ann]\nclusters: [{rm: '%s', allow_changes: true}]", rm),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Login{s.Serve(t, append(flags, "--config", filepath.Join(dir, "thrum.yml"))...), s, "ann"}
}

// As is the same server for another user.
func (l Login) As(user string) Login { return Login{l.Thrum, l.suite, user} }

// Try runs a command.
func (l Login) Try(args ...string) Result {
	l.t.Helper()
	return l.suite.Exec(l.t, append([]string{"THRUM_SERVER=" + l.URL, "THRUM_USER=" + l.user, "THRUM_PASSWORD=secret"}, args...)...)
}

// Run runs a command that must succeed, and gives its output.
func (l Login) Run(args ...string) string {
	l.t.Helper()
	result := l.Try(args...)
	if result.Exit != 0 {
		l.t.Fatalf("thrum %s: %s", strings.Join(args, " "), result.Stderr)
	}
	return result.Stdout
}

// Refused runs a command that must fail for a reason.
func (l Login) Refused(reason string, args ...string) {
	l.t.Helper()
	if result := l.Try(args...); result.Exit != 2 || !strings.Contains(result.Stderr, reason) {
		l.t.Errorf("thrum %s: want %q, got exit %d: %s", strings.Join(args, " "), reason, result.Exit, result.Stderr)
	}
}
