package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"sync"
	"time"

	"thrum/collector/hadoop"
	"thrum/model"
)

const (
	probeEvery   = time.Minute
	probeTimeout = 10 * time.Second
	// faultLingers is how long a failed lookup shows in status if no other follows it.
	faultLingers = 10 * time.Minute
)

// server is one history server or folder, with its budget and how it has been doing.
type server struct {
	engine   model.Engine
	address  string
	identity func() string
	source   source
	budget   *budget

	lock                sync.Mutex
	version             string
	probeErr, lookupErr error
	probed, lookedUp    time.Time
	succeeded           time.Time
}

func (s *server) lookUp(ctx context.Context, patience time.Duration, app *model.App, rounding model.Rounding) (found finding, err error) {
	defer func() {
		if !errors.Is(err, errBusy) && ctx.Err() == nil {
			s.lock.Lock()
			defer s.lock.Unlock()
			s.lookupErr, s.lookedUp = nil, time.Now()
			if err == nil {
				s.probeErr, s.succeeded = nil, s.lookedUp
			} else if serverFault(err) || errors.Is(err, hadoop.ErrDenied) {
				s.lookupErr = fmt.Errorf("%s: %w", app.ID, err)
			}
		}
	}()
	var finish func() (finding, error)
	if err := s.budget.spend(ctx, patience, func() (err error) {
		finish, err = s.source.fetch(ctx, app, rounding)
		return err
	}); err != nil {
		return found, err
	}
	return finish()
}

// probe asks for the server's version, unless it has lately been seen to work or its budget is in use.
func (s *server) probe(ctx context.Context) {
	s.lock.Lock()
	due := s.probeErr != nil || s.lookupErr != nil || time.Since(s.probed) >= probeEvery
	s.lock.Unlock()
	if !due {
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("%w: nothing came for %s", hadoop.ErrStalled, probeTimeout))
	defer cancel()
	var version string
	err := s.budget.spendLightly(ctx, 0, func() (err error) {
		version, err = s.source.version(ctx)
		return err
	})
	s.lock.Lock()
	defer s.lock.Unlock()
	if errors.Is(err, errBusy) {
		return
	}
	// Before Spark 2.3 there is no such page, so a lookup that worked counts for more.
	if s.probed = time.Now(); errors.Is(err, hadoop.ErrNotFound) && !s.succeeded.IsZero() {
		return
	}
	if s.probeErr = err; err == nil {
		s.version, s.succeeded = version, s.probed
	}
}

func (s *server) status() (status model.SourceStatus, succeeded time.Time) {
	s.lock.Lock()
	defer s.lock.Unlock()
	status = model.SourceStatus{Source: s.engine.Source(), Address: s.address, State: model.OK, Identity: s.identity(), Detail: cmp.Or(s.version, "answers")}
	_, unreachable := errors.AsType[*net.OpError](s.lookupErr)
	switch silence := s.budget.silence(); {
	case s.probeErr != nil:
		status.State, status.Detail, status.Fix = model.Down, s.probeErr.Error(), hadoop.Fix(s.probeErr)
	case s.lookupErr != nil && time.Since(s.lookedUp) < faultLingers:
		status.State, status.Detail, status.Fix = model.Degraded, "the last lookup failed: "+s.lookupErr.Error(), hadoop.Fix(s.lookupErr)
		if _, loggedOut := errors.AsType[*hadoop.LoginError](s.lookupErr); unreachable || loggedOut {
			status.State = model.Down
		} else if errors.Is(s.lookupErr, hadoop.ErrDenied) && !errors.Is(s.lookupErr, fs.ErrPermission) {
			_, status.Fix = model.ReasonDenied.Explain()
		}
	case silence > probeTimeout:
		status.State, status.Detail = model.Degraded, fmt.Sprintf("slow: no request has ended for %s", silence.Round(time.Second))
		status.Fix = hadoop.Fix(hadoop.ErrStalled)
	case s.succeeded.IsZero():
		status.State, status.Detail = model.Degraded, "no answer yet"
	}
	return status, s.succeeded
}
