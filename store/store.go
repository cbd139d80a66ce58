// Package store holds all of Thrum's SQL. The same schema and queries run on TimescaleDB and on
// plain PostgreSQL.
package store

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"thrum/analyzer/diagnose"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Advisory locks.
const (
	migrationLock = 0x7468726d00 + iota
	maintenanceLock
)

// Store is a database with Thrum's schema.
type Store struct {
	// Rules judge the applications. Set them before anything is stored.
	Rules diagnose.Thresholds
	// Planner makes the plans that are asked for. Set it before the queues are worked.
	Planner Planner

	pool, pulse  *pgxpool.Pool
	session      string                // names this process's connections
	working      *sync.Map             // the ids of the jobs in progress
	jobs         *river.Client[pgx.Tx] // only inserts
	log          *slog.Logger
	timescale    bool
	rulesVersion func() int32
}

// Server describes a database server.
type Server struct {
	Version string
	User    string
	// Timescale is the extension's version, or "" if this database does not have it.
	Timescale string
}

func (s Server) String() string {
	if s.Timescale == "" {
		return "PostgreSQL " + s.Version
	}
	return fmt.Sprintf("PostgreSQL %s with TimescaleDB %s", s.Version, s.Timescale)
}

// Open connects, and brings the schema up to date.
func Open(ctx context.Context, dsn string, log *slog.Logger) (*Store, error) {
	s := &Store{log: log, session: "thrum " + rand.Text(), working: &sync.Map{}}
	s.rulesVersion = sync.OnceValue(func() int32 { return s.Rules.Version() })
	var err error
	if s.pool, err = connect(ctx, dsn, s.session); err != nil {
		return nil, err
	}
	if s.pulse, err = s.otherPool(ctx, 1); err == nil {
		err = s.migrate(ctx)
	}
	if err == nil {
		s.jobs, err = river.NewClient(riverpgxv5.New(s.pool), &river.Config{Logger: log})
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("set up the database: %w", err)
	}
	return s, nil
}

func (s *Store) otherPool(ctx context.Context, connections int32) (*pgxpool.Pool, error) {
	config := s.pool.Config()
	config.MaxConns, config.MinConns = connections, 0
	return pgxpool.NewWithConfig(ctx, config)
}

// ForReaders gives the same store on connections of its own, so that no crowd of readers delays a poll.
func (s *Store) ForReaders(ctx context.Context) (*Store, error) {
	readers := *s
	var err error
	readers.pulse = nil
	readers.pool, err = s.otherPool(ctx, s.pool.Config().MaxConns)
	return &readers, err
}

// Refused reports whether the database objects to the data itself. Any other error may pass.
func Refused(err error) bool {
	const copyFailed = "57014"
	refusal, is := errors.AsType[*pgconn.PgError](err)
	// The classes are bad data, a broken constraint and a limit.
	return is && (slices.Contains([]string{"22", "23", "54"}, refusal.Code[:2]) || (refusal.Code == copyFailed && strings.Contains(refusal.Where, "COPY")))
}

// Probe connects without changing anything.
func Probe(ctx context.Context, dsn string) (Server, error) {
	pool, err := connect(ctx, dsn, "thrum doctor")
	if err != nil {
		return Server{}, err
	}
	defer pool.Close()
	return (&Store{pool: pool}).Server(ctx)
}

func connect(ctx context.Context, dsn, session string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		// The parser's own message can quote a password.
		return nil, errors.New("the database address is not a DSN like postgres://user:password@host:5432/thrum")
	}
	const leastConnections, connectTimeout = 10, 10 * time.Second
	config.MaxConns = max(config.MaxConns, leastConnections)
	config.ConnConfig.RuntimeParams["application_name"] = session
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	// Compiling our queries takes longer than running them, and a plan made while a table was
	// empty must not outlive that.
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SET jit = off; SET plan_cache_mode = force_custom_plan; SET work_mem = '32MB'")
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return pool, nil
}

// Close waits for the queries in progress.
func (s *Store) Close() {
	if s.pool.Close(); s.pulse != nil {
		s.pulse.Close()
	}
}

// Server describes the database, and so shows that it answers.
func (s *Store) Server(ctx context.Context) (server Server, err error) {
	err = s.pool.QueryRow(ctx, `SELECT split_part(current_setting('server_version'), ' ', 1), current_user::text,
		coalesce((SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'), '')`).Scan(&server.Version, &server.User, &server.Timescale)
	return server, err
}

func (s *Store) migrate(ctx context.Context) error {
	// The transaction only holds the lock, so that instances which start together take turns.
	return pgx.BeginFunc(ctx, s.pool, func(lock pgx.Tx) error {
		if _, err := lock.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", migrationLock); err != nil {
			return err
		}
		if err := s.migrateOwn(ctx); err != nil {
			return err
		}
		queue, err := rivermigrate.New(riverpgxv5.New(s.pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		if _, err := queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
			return err
		}
		return s.makeHypertables(ctx)
	})
}

func (s *Store) migrateOwn(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(s.pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files)
	if err != nil {
		return err
	}
	if current, known, err := provider.GetVersions(ctx); err != nil {
		return err
	} else if current > known {
		return fmt.Errorf("its schema is version %d and this Thrum knows only %d: use a newer Thrum", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// makeHypertables runs at every start, so a database that gains TimescaleDB is converted in place.
func (s *Store) makeHypertables(ctx context.Context) error {
	if _, err := s.pool.Exec(ctx, `DO $$ BEGIN
		IF current_setting('timescaledb.disable_load', true) IS NOT NULL THEN -- its library is preloaded
			CREATE EXTENSION IF NOT EXISTS timescaledb;
		END IF;
	EXCEPTION WHEN insufficient_privilege THEN NULL; END $$`); err != nil {
		return err
	}
	server, err := s.Server(ctx)
	if s.timescale = server.Timescale != ""; !s.timescale {
		return err
	}
	for _, table := range timeTables {
		if _, err := s.pool.Exec(ctx, `SELECT create_hypertable($1::text::regclass, 'at', chunk_time_interval => make_interval(days => $2),
			if_not_exists => true, migrate_data => true, create_default_indexes => false)`, table.name, table.chunkDays); err != nil {
			return fmt.Errorf("make %s a hypertable: %w", table.name, err)
		}
	}
	return nil
}

// Analyze has the planner count the rows now, after a bulk load, and not a minute later.
func (s *Store) Analyze(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, "ANALYZE apps, app_marks, app_waits, polls, queues, queue_samples")
	return err
}
