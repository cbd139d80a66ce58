package collector

import (
	"context"
	"errors"
	"sync"
	"time"

	"thrum/collector/hadoop"
)

const (
	slowCall   = 5 * time.Second
	firstPause = 250 * time.Millisecond
	maxPause   = time.Minute
)

// budget limits the calls to one history server. It starts with one at a time, allows the full
// number only while the server answers quickly, and pauses after a failure.
type budget struct {
	most int

	lock              sync.Mutex
	allowed, inFlight int
	failures          int
	pausedUntil       time.Time
	moved             time.Time     // when a call last ended, or the first of those in flight began
	changed           chan struct{} // closed when a call ends
}

func newBudget(most int) *budget {
	return &budget{most: most, allowed: 1, changed: make(chan struct{})}
}

var errBusy = errors.New("the server's budget is in use")

// spend runs call within the budget, or gives errBusy if no turn comes within patience.
func (b *budget) spend(ctx context.Context, patience time.Duration, call func() error) error {
	if err := b.await(ctx, patience); err != nil {
		return err
	}
	return b.run(true, call)
}

// spendLightly is spend for a call whose success says nothing of how the server bears real work.
func (b *budget) spendLightly(ctx context.Context, patience time.Duration, call func() error) error {
	if err := b.await(ctx, patience); err != nil {
		return err
	}
	return b.run(false, call)
}

func (b *budget) await(ctx context.Context, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	for {
		granted, pausedUntil, changed := b.take()
		if granted {
			return nil
		}
		if pausedUntil.After(deadline) || !time.Now().Before(deadline) {
			return errBusy
		}
		wake := deadline
		if pausedUntil.After(time.Now()) {
			wake = pausedUntil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-time.After(time.Until(wake)):
		}
	}
}

func (b *budget) run(isWork bool, call func() error) (err error) {
	start := time.Now()
	defer func() { b.release(isWork, time.Since(start), err) }() // also on a panic
	return call()
}

func (b *budget) take() (granted bool, pausedUntil time.Time, changed <-chan struct{}) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if granted = b.inFlight < b.allowed && !time.Now().Before(b.pausedUntil); granted {
		if b.inFlight++; b.inFlight == 1 {
			b.moved = time.Now()
		}
	}
	return granted, b.pausedUntil, b.changed
}

func (b *budget) release(isWork bool, took time.Duration, err error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	b.inFlight--
	b.moved = time.Now()
	switch {
	case serverFault(err):
		pause := firstPause << min(b.failures, 8)
		if errors.Is(err, hadoop.ErrStalled) { // it goes on working after we have left
			pause = max(pause, took)
		}
		b.pausedUntil = time.Now().Add(min(pause, maxPause))
		b.allowed, b.failures = 1, b.failures+1
	case took >= slowCall:
		b.allowed, b.failures = 1, 0
	case isWork:
		b.allowed, b.failures = b.most, 0
	}
	close(b.changed)
	b.changed = make(chan struct{})
}

// silence is how long the calls in flight have gone without one ending.
func (b *budget) silence() time.Duration {
	b.lock.Lock()
	defer b.lock.Unlock()
	if b.inFlight == 0 {
		return 0
	}
	return time.Since(b.moved)
}

// serverFault is false for an answer about one application.
func serverFault(err error) bool {
	return err != nil && !errors.Is(err, hadoop.ErrNotFound) && !errors.Is(err, hadoop.ErrDenied) && !errors.Is(err, hadoop.ErrTooLarge)
}
