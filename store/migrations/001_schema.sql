-- NULL is unknown. "mb" is MiB. Tables that take many rows have no foreign keys: checking them
-- would double the cost of a write, and one transaction writes a row and what it refers to.

-- +goose Up
CREATE TABLE clusters (
    id                 integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name               text NOT NULL UNIQUE,
    uid                uuid NOT NULL DEFAULT gen_random_uuid(),
    time_zone          text NOT NULL,
    simulated          boolean NOT NULL,
    version            text NOT NULL DEFAULT '',
    scheduler          text NOT NULL DEFAULT '',
    min_allocation_mb  bigint,
    allocation_step_mb bigint,
    max_allocation_mb  bigint,
    -- The rules that every stored application has been judged by.
    rules_version      integer,
    cpu_scheduled      boolean,
    -- How far finished applications have been read.
    rm_started         bigint NOT NULL DEFAULT 0,
    finished_cursor    timestamptz,
    ended_apps         bigint
);

-- Raw rows before these times may be gone, so their rollups can no longer be computed again.
CREATE TABLE horizons (
    kind      text PRIMARY KEY CHECK (kind IN ('samples', 'usage', 'jobs')),
    kept_from timestamptz NOT NULL DEFAULT 'epoch'
);
INSERT INTO horizons (kind) VALUES ('samples'), ('usage'), ('jobs');

CREATE TABLE sources (
    cluster_id   integer NOT NULL REFERENCES clusters,
    source       text NOT NULL,
    address      text NOT NULL,
    state        text NOT NULL,
    identity     text NOT NULL,
    detail       text NOT NULL,
    fix          text NOT NULL,
    checked_at   timestamptz NOT NULL,
    -- With no check by this time, collection has stalled.
    due_by       timestamptz,
    succeeded_at timestamptz,
    PRIMARY KEY (cluster_id, source, address)
);

CREATE TABLE gaps (
    cluster_id integer NOT NULL REFERENCES clusters,
    from_at    timestamptz NOT NULL,
    to_at      timestamptz NOT NULL,
    apps       bigint,
    PRIMARY KEY (cluster_id, from_at)
);

-- Every poll. The two extents say what the sample tables hold for it: 'full' (all that exists),
-- 'changes' (since the poll before) or '' (not read). Each hour has a full one.
CREATE TABLE polls (
    cluster_id         integer NOT NULL,
    at                 timestamptz NOT NULL,
    covers_seconds     double precision NOT NULL,
    clock_skew_seconds real NOT NULL,
    queues_extent      text NOT NULL,
    apps_extent        text NOT NULL,
    rejected           integer NOT NULL,
    apps_submitted     bigint,
    apps_ended         bigint,
    apps_running       bigint,
    apps_pending       bigint,
    containers_pending bigint,
    PRIMARY KEY (cluster_id, at)
);

CREATE TABLE queues (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id integer NOT NULL REFERENCES clusters,
    path       text NOT NULL,
    partition  text NOT NULL,
    UNIQUE (cluster_id, path, partition)
);

-- A row for each change, and for every queue when a collector starts.
CREATE TABLE queue_settings (
    cluster_id             integer NOT NULL,
    at                     timestamptz NOT NULL,
    gone                   boolean NOT NULL,
    queue_id               integer NOT NULL,
    leaf                   boolean NOT NULL,
    dynamic                boolean NOT NULL,
    state                  text NOT NULL,
    mode                   text NOT NULL,
    capacity_percent       double precision,
    max_capacity_percent   double precision,
    weight                 double precision,
    capacity_vector        text NOT NULL,
    min_mb                 bigint,
    max_mb                 bigint,
    min_vcores             bigint,
    max_vcores             bigint,
    user_limit_factor      double precision,
    min_user_limit_percent double precision,
    am_share               double precision,
    max_apps               bigint,
    max_apps_per_user      bigint,
    max_running_apps       bigint,
    max_container_mb       bigint,
    priority               bigint,
    ordering               text NOT NULL,
    preemption_disabled    boolean,
    PRIMARY KEY (queue_id, at)
);

CREATE TABLE queue_samples (
    at                timestamptz NOT NULL,
    cluster_id        integer NOT NULL,
    queue_id          integer NOT NULL,
    guaranteed_mb     bigint,
    guaranteed_vcores bigint,
    max_mb            bigint,
    allocated_mb      bigint,
    allocated_vcores  bigint,
    reserved_mb       bigint,
    pending_mb        bigint,
    pending_vcores    bigint,
    am_used_mb        bigint,
    am_limit_mb       bigint,
    user_am_limit_mb  bigint,
    active_apps       bigint,
    pending_apps      bigint,
    containers        bigint,
    gone              boolean NOT NULL,
    cause             text NOT NULL, -- why most of its demand waits
    PRIMARY KEY (cluster_id, at, queue_id)
);

CREATE TABLE queue_user_samples (
    at           timestamptz NOT NULL,
    cluster_id   integer NOT NULL,
    queue_id     integer NOT NULL,
    allocated_mb bigint,
    limit_mb     bigint,
    am_used_mb   bigint,
    am_limit_mb  bigint,
    active_apps  bigint,
    pending_apps bigint,
    gone         boolean NOT NULL,
    user_name    text NOT NULL,
    PRIMARY KEY (cluster_id, at, queue_id, user_name)
);

CREATE TABLE app_samples (
    at               timestamptz NOT NULL,
    app_key          bigint NOT NULL,
    allocated_mb     bigint,
    allocated_vcores bigint,
    reserved_mb      bigint,
    pending_mb       bigint,
    pending_vcores   bigint,
    am_mb            bigint,
    containers       bigint,
    cluster_id       integer NOT NULL,
    gone             boolean NOT NULL,
    partition        text NOT NULL,
    state            text NOT NULL,
    queue            text NOT NULL,
    cause            text NOT NULL,
    PRIMARY KEY (cluster_id, at, app_key, partition)
);

-- How long an application waited for each cause, and that limit's numbers when last seen.
CREATE TABLE app_waits (
    app_key         bigint NOT NULL,
    first_at        timestamptz NOT NULL,
    last_at         timestamptz NOT NULL,
    seconds         double precision NOT NULL,
    pending_mb      bigint,
    need_mb         bigint,
    limit_mb        bigint,
    used_mb         bigint,
    limit_apps      bigint,
    cluster_id      integer NOT NULL,
    cause           text NOT NULL,
    limit_queue     text NOT NULL,
    limit_partition text NOT NULL,
    holder          text NOT NULL,
    setting         text NOT NULL,
    PRIMARY KEY (app_key, cause)
);
CREATE INDEX app_waits_by_time ON app_waits (cluster_id, last_at);

CREATE TABLE partition_samples (
    cluster_id       integer NOT NULL,
    at               timestamptz NOT NULL,
    partition        text NOT NULL,
    nodes            bigint NOT NULL,
    containers       bigint NOT NULL,
    total_mb         bigint NOT NULL,
    total_vcores     bigint,
    allocated_mb     bigint NOT NULL,
    allocated_vcores bigint,
    unusable_nodes   bigint NOT NULL,
    unmet_mb         bigint,
    measured_mb      bigint NOT NULL,
    used_mb          bigint,
    used_vcores      double precision,
    PRIMARY KEY (cluster_id, at, partition)
);

CREATE TABLE nodes (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster_id   integer NOT NULL REFERENCES clusters,
    node_id      text NOT NULL,
    host         text NOT NULL,
    rack         text NOT NULL,
    http_address text NOT NULL,
    version      text NOT NULL,
    changed_at   timestamptz NOT NULL,
    UNIQUE (cluster_id, node_id)
);

CREATE TABLE node_samples (
    at               timestamptz NOT NULL,
    cluster_id       integer NOT NULL,
    node_key         integer NOT NULL,
    containers       bigint NOT NULL,
    total_mb         bigint NOT NULL,
    total_vcores     bigint,
    allocated_mb     bigint NOT NULL,
    allocated_vcores bigint,
    used_mb          bigint,
    used_vcores      double precision,
    host_used_mb     bigint,
    state            text NOT NULL,
    partition        text NOT NULL,
    PRIMARY KEY (cluster_id, at, node_key)
);

-- Hours whose rollups are behind their raw rows. The version rises with each new change.
CREATE TABLE stale_hours (
    cluster_id integer NOT NULL,
    kind       text NOT NULL REFERENCES horizons,
    at         timestamptz NOT NULL,
    version    bigint NOT NULL DEFAULT 1,
    PRIMARY KEY (cluster_id, kind, at)
);

-- Rollups, cut in the cluster's time zone. A sum is of value × seconds. A histogram is the seconds
-- spent in each bin of histogram_bin.
CREATE TABLE queue_hours (
    cluster_id              integer NOT NULL,
    at                      timestamptz NOT NULL,
    queue_id                integer NOT NULL,
    observed_seconds        double precision NOT NULL,
    demand_known_seconds    double precision,
    borrowing_seconds       double precision,
    starved_seconds         double precision,
    cluster_full_seconds    double precision,
    queue_am_limit_seconds  double precision,
    user_am_limit_seconds   double precision,
    user_limit_seconds      double precision,
    queue_maximum_seconds   double precision,
    app_limit_seconds       double precision,
    label_seconds           double precision,
    container_seconds       double precision,
    guaranteed_mb_seconds   double precision,
    max_mb_seconds          double precision,
    allocated_mb_seconds    double precision,
    allocated_vcore_seconds double precision,
    pending_mb_seconds      double precision,
    am_used_mb_seconds      double precision,
    am_limit_mb_seconds     double precision,
    active_app_seconds      double precision,
    pending_app_seconds     double precision,
    peak_allocated_mb       bigint,
    peak_allocated_vcores   bigint,
    peak_demand_mb          bigint,
    peak_am_used_mb         bigint,
    peak_active_apps        bigint,
    peak_wanted_apps        bigint,
    allocated_bins          smallint[],
    allocated_bin_weights   real[],
    demand_bins             smallint[],
    demand_bin_weights      real[],
    PRIMARY KEY (cluster_id, at, queue_id)
);
CREATE TABLE queue_days (LIKE queue_hours INCLUDING ALL);

CREATE TABLE partition_hours (
    cluster_id              integer NOT NULL,
    at                      timestamptz NOT NULL,
    partition               text NOT NULL,
    observed_seconds        double precision NOT NULL,
    node_seconds            double precision,
    unusable_node_seconds   double precision,
    total_mb_seconds        double precision,
    total_vcore_seconds     double precision,
    allocated_mb_seconds    double precision,
    allocated_vcore_seconds double precision,
    measured_mb_seconds     double precision,
    used_mb_seconds         double precision,
    used_vcore_seconds      double precision,
    peak_allocated_mb       bigint,
    peak_used_mb            bigint,
    PRIMARY KEY (cluster_id, at, partition)
);
CREATE TABLE partition_days (LIKE partition_hours INCLUDING ALL);

-- Applications, spread over the hours in which they ran. Each is counted in the hour it started.
CREATE TABLE usage_hours (
    cluster_id              integer NOT NULL,
    at                      timestamptz NOT NULL,
    queue                   text NOT NULL,
    partition               text NOT NULL,
    user_name               text NOT NULL,
    owner                   text NOT NULL,
    apps                    double precision NOT NULL,
    measured_apps           double precision NOT NULL,
    allocated_mb_seconds    double precision,
    allocated_vcore_seconds double precision,
    measured_mb_seconds     double precision,
    used_mb_seconds         double precision,
    reclaimable_mb_seconds  double precision,
    requested_core_seconds  double precision,
    used_cpu_seconds        double precision,
    unused_core_seconds     double precision,
    estimated_mb_seconds    double precision -- the part of the allocation that no ResourceManager reported
);
CREATE INDEX usage_hours_by_time ON usage_hours (cluster_id, at);
CREATE TABLE usage_days (LIKE usage_hours INCLUDING ALL);

-- The wait for the AM, in milliseconds, of the applications submitted in each hour.
CREATE TABLE launch_hours (
    cluster_id       integer NOT NULL,
    at               timestamptz NOT NULL,
    queue            text NOT NULL,
    partition        text NOT NULL,
    apps             double precision NOT NULL,
    wait_bins        smallint[],
    wait_bin_weights real[],
    PRIMARY KEY (cluster_id, at, queue, partition)
);
CREATE TABLE launch_days (LIKE launch_hours INCLUDING ALL);

-- The same over all queues, with no waits.
CREATE TABLE start_hours (
    cluster_id integer NOT NULL,
    at         timestamptz NOT NULL,
    partition  text NOT NULL,
    apps       double precision NOT NULL,
    PRIMARY KEY (cluster_id, at, partition)
);
CREATE TABLE start_days (LIKE start_hours INCLUDING ALL);

-- Applications by the hour in which they ended.
CREATE TABLE reason_hours (
    cluster_id      integer NOT NULL,
    at              timestamptz NOT NULL,
    evidence_reason text NOT NULL,
    apps            bigint NOT NULL,
    measured_apps   bigint NOT NULL,
    first_end       timestamptz NOT NULL,
    PRIMARY KEY (cluster_id, at, evidence_reason)
);
CREATE TABLE reason_days (LIKE reason_hours INCLUDING ALL);

-- A node's samples. Each sum is over those in which it worked, beside the number that had the value.
CREATE TABLE node_hours (
    cluster_id             integer NOT NULL,
    node_key               integer NOT NULL,
    at                     timestamptz NOT NULL,
    seen_at                timestamptz NOT NULL,
    peak_allocated_mb      bigint,
    peak_used_mb           bigint,
    allocated_mb           double precision,
    allocated_vcores       double precision,
    used_mb                double precision,
    used_vcores            double precision,
    stranded_mb            double precision,
    stranded_vcores        double precision,
    allocated_mb_count     real NOT NULL,
    allocated_vcores_count real NOT NULL,
    used_mb_count          real NOT NULL,
    used_vcores_count      real NOT NULL,
    stranded_mb_count      real NOT NULL,
    stranded_vcores_count  real NOT NULL,
    partition              text NOT NULL
);
CREATE INDEX node_hours_by_time ON node_hours (cluster_id, at);
CREATE TABLE node_days (LIKE node_hours INCLUDING ALL);

-- The runs of recurring jobs that ended in a span of 1, 4, 16 or 64 days.
CREATE TABLE job_spans (
    at                     timestamptz NOT NULL,
    cluster_id             integer NOT NULL,
    days                   integer NOT NULL,
    allocated_mb_seconds   double precision,
    measured_mb_seconds    double precision,
    reclaimable_mb_seconds double precision,
    unused_core_seconds    double precision,
    -- Of the first and the last measured run: its end in epoch milliseconds × 1024, plus its reclaimable share in thousandths.
    first_share            bigint,
    last_share             bigint,
    runs                   integer NOT NULL,
    measured_runs          integer NOT NULL,
    failed_runs            integer NOT NULL,
    job_key                text COLLATE "C" NOT NULL,
    queue                  text NOT NULL,
    partition              text NOT NULL,
    user_name              text NOT NULL,
    owner                  text NOT NULL
);
CREATE INDEX job_spans_by_time ON job_spans (cluster_id, days, at);
