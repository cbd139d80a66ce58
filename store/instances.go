package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"thrum/model"
)

// Instance is this process among those that share the database.
type Instance struct {
	// Seat is the same after a restart, and is never that of two processes at once.
	Seat, Host string
	Clusters   []*Cluster
	// Lasts is how long it counts as alive after a heartbeat.
	Lasts time.Duration
}

// Heartbeat shows that the instance is alive, and frees what the dead ones hold. It has a
// connection of its own and takes no lock that outlasts a statement, so no frozen instance can block it.
func (s *Store) Heartbeat(ctx context.Context, me Instance) error {
	ids := make([]int32, len(me.Clusters))
	for i, c := range me.Clusters {
		ids[i] = c.id
	}
	if _, err := s.pulse.Exec(ctx, `WITH former AS (UPDATE instances SET alive = tstzrange(now() - $5::interval, now(), '()') WHERE seat = $2 AND session <> $1 AND alive @> now()),
			old AS (DELETE FROM instances WHERE upper(alive) < now() - interval '1 day' AND session <> $1)
		INSERT INTO instances VALUES ($1, $2, $3, $4, tstzrange(now() - $5::interval, now() + $5::interval))
		ON CONFLICT (session) DO UPDATE SET alive = excluded.alive`, s.session, me.Seat, me.Host, ids, me.Lasts); err != nil {
		return err
	}
	// A frozen process keeps its locks. Only a role's own sessions show their transactions, and those it may end.
	if _, err := s.pulse.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity JOIN instances ON session = application_name
		WHERE NOT alive @> now() AND session <> $1 AND xact_start IS NOT NULL AND usename = current_user OFFSET 0) AS stuck`, s.session); err != nil {
		return err
	}
	return s.repeatInterrupted(ctx)
}

// Leave lets another instance take over at once.
func (s *Store) Leave(ctx context.Context) error {
	_, err := s.pulse.Exec(ctx, "UPDATE instances SET alive = tstzrange(now() - interval '1 second', now(), '()') WHERE session = $1", s.session)
	return err
}

// Lease says who polls a cluster.
type Lease struct {
	Term       int64 // 0 if nobody has yet
	Seat, Host string
	Alive      bool
	// Standbys are the other live instances that could.
	Standbys int64
}

// Lease gives the cluster's last term.
func (c *Cluster) Lease(ctx context.Context) (Lease, error) { return c.lease(ctx, c.store.pool) }

func (c *Cluster) lease(ctx context.Context, db querier) (l Lease, err error) {
	err = db.QueryRow(ctx, `SELECT term, last.seat, coalesce(max(host) FILTER (WHERE holds), ''), count(*) FILTER (WHERE holds) > 0, count(*) FILTER (WHERE NOT holds)
		FROM (SELECT * FROM leases WHERE cluster_id = $1 ORDER BY term DESC LIMIT 1) AS last
		LEFT JOIN LATERAL (SELECT host, seat = last.seat AS holds FROM instances WHERE alive @> now() AND $1 = ANY(clusters)) AS live ON true
		GROUP BY 1, 2`, c.id).Scan(&l.Term, &l.Seat, &l.Host, &l.Alive, &l.Standbys)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return l, err
}

// TakeOver starts a term for a seat, unless another that holds it is alive, and gives the lease as it then is. The
// term goes on from the last poll if that came after recent, and otherwise begins at fresh.
func (c *Cluster) TakeOver(ctx context.Context, seat string, recent, fresh, now time.Time) (l Lease, err error) {
	err = c.write(ctx, func(tx pgx.Tx, _ staleHours) error {
		if l, err = c.lease(ctx, tx); err != nil || (l.Alive && l.Seat != seat) {
			return err
		}
		l = Lease{Term: l.Term + 1, Seat: seat, Alive: true}
		_, err := tx.Exec(ctx, `INSERT INTO leases SELECT $1::integer, $2, $3, coalesce(max(at), $5) FROM polls WHERE cluster_id = $1 AND at BETWEEN $4 AND $6`,
			c.id, l.Term, seat, recent, fresh, now)
		return err
	})
	if err != nil {
		return Lease{}, fmt.Errorf("take over cluster %s: %w", c.Name, err)
	}
	return l, nil
}

// outlived reports whether a later term answers for a time. Term 0 is that of a writer with no rival.
func (c *Cluster) outlived(ctx context.Context, tx pgx.Tx, term int64, at time.Time) (outlived bool, err error) {
	if term > 0 {
		err = tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM leases WHERE cluster_id = $1 AND term > $2 AND covers_from < $3)", c.id, term, at).Scan(&outlived)
	}
	return outlived, err
}

// fence drops the samples of a poller that had lost its lease, as they would count a time twice.
// Its applications are kept: they may be the only record, and storing one twice changes nothing.
func (c *Cluster) fence(ctx context.Context, tx pgx.Tx, batches []model.Batch) error {
	for i := range batches {
		if outlived, err := c.outlived(ctx, tx, batches[i].Term, batches[i].At); err != nil {
			return err
		} else if outlived {
			batches[i].Poll = nil
		}
	}
	return nil
}
