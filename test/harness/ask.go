package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// LogIn has its requests made as a user.
func (th *Thrum) LogIn(user, password string) { th.user, th.password = user, password }

// Get gives the status and body of a request. host, unless "", replaces the Host header.
func (th *Thrum) Get(path, host string) (status int, body []byte) {
	th.t.Helper()
	request, err := http.NewRequestWithContext(th.t.Context(), http.MethodGet, th.URL+path, nil)
	if err != nil {
		th.t.Fatal(err)
	}
	if request.Host = host; th.user != "" {
		request.SetBasicAuth(th.user, th.password)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		th.t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		th.t.Fatal(err)
	}
	return response.StatusCode, body
}

// Ask asks the API, as in Ask("apps?user=alice").
func (th *Thrum) Ask(question string) Answer {
	th.t.Helper()
	status, body := th.Get("/api/v1/"+question, "")
	var a Answer
	if err := json.Unmarshal(body, &a); err != nil || status != http.StatusOK {
		th.t.Fatalf("%s: HTTP %d: %s", question, status, body)
	}
	return a
}

// App waits until an application is stored with a reason for its evidence.
func (th *Thrum) App(id, reason string) (app Row) {
	th.t.Helper()
	th.Until(id+" is "+reason, func() bool {
		app = th.Ask("apps?from=3000d&id="+id).Find("app_id", id)
		return app["evidence_reason"] == reason
	})
	return app
}

// Source waits until a source has a state and a detail that contains text.
func (th *Thrum) Source(source, state, text string) (found Row) {
	th.t.Helper()
	th.Until(fmt.Sprintf("%s is %s with %q", source, state, text), func() bool {
		return slices.ContainsFunc(th.Ask("status").Rows, func(row Row) bool {
			found = row
			return row["source"] == source && row["state"] == state && strings.Contains(row.Text("detail"), text)
		})
	})
	return found
}

// Questions gives their names.
func (th *Thrum) Questions() (names []string) {
	th.t.Helper()
	var catalogue struct{ Questions []struct{ Name string } }
	if _, body := th.Get("/api/v1/questions", ""); json.Unmarshal(body, &catalogue) != nil || len(catalogue.Questions) == 0 {
		th.t.Fatal(string(body))
	}
	for _, q := range catalogue.Questions {
		names = append(names, q.Name)
	}
	return names
}
