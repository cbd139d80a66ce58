package collector

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"thrum/store"
)

// A lease lasts a little over a poll, and is renewed and tried for five times in that. So another
// instance takes over within one and a half polls.
const (
	shortestLease = time.Second
	longestLease  = 30 * time.Second
	beatsInALease = 5
)

// instance is this process's standing with the database.
type instance struct {
	store.Instance
	store *store.Store
	log   *slog.Logger
	seat  *os.File

	lock sync.Mutex
	// contact ends when a heartbeat fails, and with it whatever waits for the database.
	contact  context.Context
	lose     context.CancelFunc
	regained time.Time
}

// newInstance takes the first free seat in the spool's folder. After a crash that is the same one,
// so a lease need not run out first.
func newInstance(ctx context.Context, db *store.Store, options Options, log *slog.Logger) (*instance, error) {
	me := &instance{store: db, log: log}
	me.Lasts = min(max(options.Poll*5/4, shortestLease), longestLease)
	me.contact, me.lose = context.WithCancel(ctx)
	dir, err := filepath.Abs(options.SpoolDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	for number := 1; err == nil; number++ {
		if me.seat, err = os.OpenFile(filepath.Join(dir, fmt.Sprint("seat-", number)), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
			break
		}
		if err = syscall.Flock(int(me.seat.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			me.Host, err = os.Hostname()
			me.Seat = me.Host + ":" + me.seat.Name()
			return me, err
		} else if errors.Is(err, syscall.EWOULDBLOCK) {
			err = me.seat.Close()
		}
	}
	return nil, fmt.Errorf("there is no folder for polls during a database outage: pass --spool-dir (%w)", err)
}

func (me *instance) online() context.Context {
	me.lock.Lock()
	defer me.lock.Unlock()
	return me.contact
}

func (me *instance) isOffline() bool { return me.online().Err() != nil }

func (me *instance) hangUp() {
	me.lock.Lock()
	defer me.lock.Unlock()
	me.lose()
}

// mayTakeOver is false just after an outage, in which the holder could not renew its lease either.
func (me *instance) mayTakeOver() bool {
	me.lock.Lock()
	defer me.lock.Unlock()
	return time.Since(me.regained) > 2*me.Lasts
}

func (me *instance) beat(ctx context.Context) {
	const leastPatience = 2 * time.Second
	timed, cancel := context.WithTimeout(ctx, max(me.Lasts/2, leastPatience))
	defer cancel()
	err := me.store.Heartbeat(timed, me.Instance)
	me.lock.Lock()
	defer me.lock.Unlock()
	switch was := me.contact.Err() == nil; {
	case ctx.Err() != nil:
	case was && err != nil:
		me.lose()
		me.log.Error("the database does not answer; polls are spooled until it does", "error", err)
	case !was && err == nil:
		me.contact, me.lose = context.WithCancel(ctx)
		me.regained = time.Now()
		me.log.Info("the database answers again")
	}
}

func (me *instance) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = me.store.Leave(ctx) // or else its lease runs out
	_ = me.seat.Close()
}
