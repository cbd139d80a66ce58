package collector

import (
	"context"
	"time"
)

// keepLease finds out whether this instance polls the cluster, and takes over from one that is dead.
// It reports whether a term has begun. With no answer from the database, things stay as they were.
func (p *poller) keepLease(ctx context.Context) (began bool, err error) {
	lease, err := p.cluster.Lease(ctx)
	// After a restart the lease is still our seat's, but the term is not ours.
	if ours := lease.Seat == p.me.Seat; err == nil && ((ours && lease.Term != p.term.Load()) || (!ours && !lease.Alive && p.me.mayTakeOver())) {
		now := time.Now()
		lease, err = p.cluster.TakeOver(ctx, p.me.Seat, now.Add(-longestCover*p.interval), now.Add(-p.interval), now)
	}
	if err != nil {
		return false, err
	}
	term := lease.Term
	if lease.Seat != p.me.Seat {
		term = 0
	}
	switch was := p.term.Swap(term); {
	case term != was && term > 0:
		p.log.Info("this instance polls the cluster", "term", term)
		return true, nil
	case term != was:
		p.log.Warn("another instance has taken over the polls", "host", lease.Host)
	}
	return false, nil
}

func (p *poller) leads() bool { return p.term.Load() > 0 }
