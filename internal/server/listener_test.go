package server

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const login = "basic_auth_users: {ann: '$2y$04$1DpfPeqF9HzHJt.EWswy1exHluGfbhnn3yXhR7Xes6m3WJqFg0Wby'}"

func webConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "web.yml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBeyondLoopbackItNeedsALogin(t *testing.T) {
	for options, want := range map[*Options]string{
		{Listen: "127.0.0.1:8470"}: "",
		{Listen: "[::1]:8470"}:     "",
		{Listen: ":8470"}:          "without a login",
		{Listen: "0.0.0.0:8470"}:   "without a login",
		{Listen: "8470"}:           "not an address",
		{Listen: ":8470", WebConfig: webConfig(t, "basic_auth_users: {}")}:           "without a login",
		{Listen: ":8470", WebConfig: webConfig(t, "basic_auth_users: {ann: plain}")}: "web config",
		{Listen: ":8470", WebConfig: webConfig(t, login)}:                            "",
	} {
		if err := options.Check(); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestRemovingTheLastUserClosesTheDoor(t *testing.T) {
	for text, want := range map[string]int{login: http.StatusNotFound, "": http.StatusForbidden} {
		recorder := httptest.NewRecorder()
		Options{WebConfig: webConfig(t, text)}.door(nil, http.NotFoundHandler(), false).ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		if recorder.Code != want {
			t.Errorf("%q: %d", text, recorder.Code)
		}
	}
}
