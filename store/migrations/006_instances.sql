-- +goose Up

-- Each running serve. A restart keeps its seat, and gets a new session, which names its connections.
CREATE TABLE instances (
    session  text PRIMARY KEY,
    seat     text NOT NULL,
    host     text NOT NULL,
    clusters integer[] NOT NULL,
    -- It reaches back too, so that a clock that is put back does not keep the dead alive.
    alive    tstzrange NOT NULL
);

-- Who polls a cluster: the last term's seat, for as long as that is alive. A term answers for the time from covers_from.
CREATE TABLE leases (
    cluster_id  integer NOT NULL REFERENCES clusters,
    term        bigint NOT NULL,
    seat        text NOT NULL,
    covers_from timestamptz NOT NULL,
    PRIMARY KEY (cluster_id, term)
);

CREATE TABLE backfills (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id integer NOT NULL REFERENCES clusters,
    asked_at   timestamptz NOT NULL DEFAULT now(),
    from_at    timestamptz NOT NULL,
    to_at      timestamptz NOT NULL,
    listed     bigint NOT NULL DEFAULT 0,
    strangers  bigint NOT NULL DEFAULT 0,
    any_id     boolean NOT NULL,
    cause      text NOT NULL CHECK (cause IN ('first-start', 'gap', 'asked')),
    state      text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'done', 'failed')),
    detail     text NOT NULL DEFAULT 'Waiting for its turn'
);
