// Package fake stands in for Hadoop's servers where a test needs faults or load. It proves nothing
// about Hadoop itself: the lab and the recorded replies do that.
package fake

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Fault answers a request in the server's place, or gives false to let it through.
type Fault func(w http.ResponseWriter, r *http.Request) bool

// Server is what all the fakes share.
type Server struct {
	*httptest.Server

	lock           sync.Mutex
	fault          Fault
	requests       []string
	inFlight, peak int
	skew           time.Duration
}

func (s *Server) prepare(t testing.TB, mux *http.ServeMux) {
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.lock.Lock()
		s.inFlight++
		s.requests, s.peak = append(s.requests, r.URL.RequestURI()), max(s.peak, s.inFlight)
		fault := s.fault
		w.Header().Set("Date", time.Now().Add(s.skew).UTC().Format(http.TimeFormat))
		s.lock.Unlock()
		defer s.change(func() { s.inFlight-- })
		if fault == nil || !fault(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
}

func (s *Server) change(change func()) {
	s.lock.Lock()
	defer s.lock.Unlock()
	change()
}

// SetFault replaces the fault. nil ends it.
func (s *Server) SetFault(fault Fault) { s.change(func() { s.fault = fault }) }

// SetSkew puts its clock forward or back.
func (s *Server) SetSkew(skew time.Duration) { s.change(func() { s.skew = skew }) }

// Requests lists the paths and queries asked for that contain text.
func (s *Server) Requests(text string) (requests []string) {
	s.change(func() { requests = slices.Clone(s.requests) })
	return slices.DeleteFunc(requests, func(request string) bool { return !strings.Contains(request, text) })
}

// PeakInFlight is the most requests that it has worked on at once.
func (s *Server) PeakInFlight() (peak int) {
	s.change(func() { peak = s.peak })
	return peak
}

// On limits a fault to the requests that contain text.
func On(text string, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(r.URL.RequestURI(), text) && fault(w, r)
	}
}

// Reply answers with a status and a body.
func Reply(status int, body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
		return true
	}
}

// Stall sends nothing until the client leaves.
func Stall(_ http.ResponseWriter, r *http.Request) bool {
	<-r.Context().Done()
	return true
}

// CutOff sends the start of a reply and drops the connection.
func CutOff(start string) Fault {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = w.Write([]byte(start))
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, body object) { _ = json.NewEncoder(w).Encode(body) }

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
