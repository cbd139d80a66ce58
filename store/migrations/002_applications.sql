-- +goose Up

-- The spare room lets each poll update a running application in place.
CREATE TABLE apps (
    key                       bigint GENERATED ALWAYS AS IDENTITY (CACHE 100) PRIMARY KEY,
    -- The ResourceManager's times, which ACLs can hide.
    submitted_at              timestamptz,
    launched_at               timestamptz,
    finished_at               timestamptz,
    -- Its place in time: those, or else when we saw it. ends_at is NULL while it runs.
    starts_at                 timestamptz NOT NULL,
    ends_at                   timestamptz,
    seen_at                   timestamptz NOT NULL,
    allocated_mb_seconds      bigint,
    allocated_vcore_seconds   bigint,
    preempted_mb_seconds      bigint,
    -- An index on the allocation itself would have to change with each poll of a running application.
    final_mb_seconds          bigint GENERATED ALWAYS AS (CASE WHEN ends_at IS NOT NULL THEN allocated_mb_seconds END) STORED,
    -- Derived from its facts and its containers.
    requested_mb              bigint,
    granted_mb                bigint,
    needed_mb                 bigint,
    peak_mb                   bigint,
    measured_mb_seconds       bigint,
    used_mb_seconds           bigint,
    reclaimable_mb_seconds    bigint,
    failed_attempt_mb_seconds bigint,
    requested_core_seconds    double precision,
    used_cpu_seconds          double precision,
    unused_core_seconds       double precision,
    rules_version             integer,
    cluster_id                integer NOT NULL,
    priority                  integer NOT NULL,
    attempts                  integer NOT NULL,
    hidden                    boolean NOT NULL,
    estimated                 boolean NOT NULL, -- its end is known only from a history server
    sampled                   boolean NOT NULL, -- it has rows in app_containers
    app_id                    text COLLATE "C" NOT NULL,
    name                      text NOT NULL,
    user_name                 text COLLATE "C" NOT NULL,
    owner                     text COLLATE "C" NOT NULL,
    queue                     text NOT NULL,
    partition                 text NOT NULL,
    type                      text NOT NULL,
    state                     text NOT NULL,
    final_status              text NOT NULL,
    memory_kill               text NOT NULL,
    job_key                   text COLLATE "C" NOT NULL,
    evidence                  text NOT NULL, -- of its engine alone
    evidence_reason           text NOT NULL,
    basis                     text NOT NULL DEFAULT '',
    hold                      text NOT NULL DEFAULT '',
    severity                  text NOT NULL DEFAULT '',
    rules                     text[],
    tags                      text[],
    UNIQUE (cluster_id, app_id),
    CHECK (reclaimable_mb_seconds BETWEEN 0 AND allocated_mb_seconds)
) WITH (fillfactor = 90, autovacuum_vacuum_scale_factor = 0.02, autovacuum_analyze_scale_factor = 0.02);
CREATE INDEX apps_by_end ON apps (cluster_id, ends_at);
CREATE INDEX apps_long ON apps USING gist (tstzrange(starts_at, ends_at)) WHERE ends_at - starts_at > interval '1 hour';
-- With the end in them, a ranking passes over other times without reading their rows.
CREATE INDEX apps_by_reclaimable ON apps (cluster_id, reclaimable_mb_seconds, ends_at) WHERE reclaimable_mb_seconds > 0;
CREATE INDEX apps_by_unused_memory ON apps (cluster_id, (measured_mb_seconds - used_mb_seconds), ends_at) WHERE measured_mb_seconds - used_mb_seconds > 0;
CREATE INDEX apps_by_unused_cpu ON apps (cluster_id, unused_core_seconds, ends_at) WHERE unused_core_seconds > 0;
CREATE INDEX apps_by_allocation ON apps (cluster_id, final_mb_seconds, ends_at) WHERE final_mb_seconds > 0;
CREATE INDEX apps_by_owner ON apps (owner, ends_at);
CREATE INDEX apps_by_user ON apps (user_name, ends_at);
CREATE INDEX apps_other_runs ON apps (cluster_id, job_key, ends_at) WHERE NOT (evidence <> 'none' OR sampled OR memory_kill <> '');
CREATE INDEX apps_runs ON apps (cluster_id, job_key, ends_at, app_id) WHERE evidence <> 'none' OR sampled OR memory_kill <> '';
CREATE INDEX apps_to_retry ON apps (cluster_id, ends_at) WHERE evidence_reason IN ('no-history-server', 'not-in-history', 'history-denied');

-- A running application's allocation so far, once an hour: it says which hours the total belongs to.
CREATE TABLE app_marks (
    app_key       bigint NOT NULL,
    at            timestamptz NOT NULL,
    mb_seconds    bigint NOT NULL,
    vcore_seconds bigint NOT NULL,
    PRIMARY KEY (app_key, at)
);

CREATE TABLE app_facts (
    app_key               bigint PRIMARY KEY,
    min_allocation_mb     bigint NOT NULL,
    allocation_step_mb    bigint NOT NULL,
    max_allocation_mb     bigint NOT NULL, -- 0 if unknown
    jobs                  bigint NOT NULL,
    failed_jobs           bigint NOT NULL,
    quiet_seconds         double precision NOT NULL,
    longest_quiet_seconds double precision NOT NULL,
    partial               boolean NOT NULL,
    strict_cpu            boolean NOT NULL,
    uses_sql              boolean NOT NULL,
    settings_id           uuid,
    version               text NOT NULL
);

-- A job's runs mostly have the same settings, which are longer than all else that is stored of a run.
CREATE TABLE app_settings (
    id       uuid PRIMARY KEY, -- a hash of them
    used_at  timestamptz NOT NULL, -- no application that has them ends over 30 days later
    settings jsonb NOT NULL
);

-- What the NodeManagers have measured so far of an attempt's containers of one size.
CREATE TABLE app_containers (
    app_key         bigint NOT NULL,
    limit_mb        bigint NOT NULL,
    seen_at         timestamptz NOT NULL,
    -- Since this time they have been sampled without a break, and have used no CPU in earnest.
    quiet_since     timestamptz NOT NULL,
    seconds         double precision NOT NULL,
    sampled_seconds double precision NOT NULL,
    samples         double precision NOT NULL,
    used_mb_seconds double precision NOT NULL,
    cpu_seconds     double precision NOT NULL,
    peak_mb         double precision NOT NULL,
    killed_at_mb    double precision NOT NULL,
    attempt         integer NOT NULL,
    vcores          integer NOT NULL,
    containers      integer NOT NULL,
    live            integer NOT NULL,
    memory_kills    integer NOT NULL,
    unexplained     integer NOT NULL,
    am              boolean NOT NULL,
    kill            text NOT NULL,
    PRIMARY KEY (app_key, attempt, am, limit_mb)
) WITH (fillfactor = 80);

-- model.Group and model.Stage describe the columns of the next two.
CREATE TABLE app_groups (
    app_key              bigint NOT NULL,
    requested_mb         bigint NOT NULL, -- 0 with granted_mb if the size is unknown
    granted_mb           bigint NOT NULL,
    heap_mb              bigint NOT NULL,
    min_heap_mb          bigint NOT NULL,
    min_outside_mb       bigint NOT NULL,
    pool_heap_mb         bigint NOT NULL,
    seconds              double precision NOT NULL,
    busy_seconds         double precision,
    quiet_seconds        double precision NOT NULL,
    median_task_seconds  double precision NOT NULL,
    most_task_seconds    double precision NOT NULL,
    killed_at_mb         double precision NOT NULL,
    idle_seconds         double precision NOT NULL,
    task_seconds         double precision NOT NULL,
    peak_rss_mb          double precision,
    peak_heap_mb         double precision,
    sampled_seconds      double precision NOT NULL,
    sampled_task_seconds double precision NOT NULL,
    intervals            double precision NOT NULL,
    used_mb_seconds      double precision NOT NULL,
    core_seconds         double precision NOT NULL,
    cpu_seconds          double precision,
    gc_seconds           double precision NOT NULL,
    attempt              integer NOT NULL,
    cores                integer NOT NULL,
    slots                integer NOT NULL,
    containers           integer NOT NULL,
    fixed_count          integer NOT NULL,
    peak_tasks           integer NOT NULL,
    peak_container_tasks integer NOT NULL,
    memory_kills         integer NOT NULL,
    unexplained          integer NOT NULL,
    workers              boolean NOT NULL,
    spilled              boolean NOT NULL,
    name                 text COLLATE "C" NOT NULL,
    basis                text NOT NULL,
    kill                 text NOT NULL,
    hold                 text NOT NULL,
    PRIMARY KEY (app_key, attempt, name)
);

CREATE TABLE app_stages (
    at                  timestamptz NOT NULL, -- the application's end
    app_key             bigint NOT NULL,
    succeeded_tasks     bigint NOT NULL,
    failed_tasks        bigint NOT NULL,
    killed_tasks        bigint NOT NULL,
    preempted_tasks     bigint NOT NULL,
    speculative_tasks   bigint NOT NULL,
    run_ms              bigint NOT NULL,
    failed_ms           bigint NOT NULL,
    preempted_ms        bigint NOT NULL,
    outrun_ms           bigint NOT NULL,
    shuffle_ms          bigint,
    cpu_ms              bigint,
    gc_ms               bigint NOT NULL,
    input_bytes         bigint NOT NULL,
    output_bytes        bigint NOT NULL,
    shuffle_read_bytes  bigint NOT NULL,
    shuffle_write_bytes bigint NOT NULL,
    disk_spill_bytes    bigint,
    median_task_ms      bigint,
    max_task_ms         bigint,
    median_records      bigint,
    max_records         bigint,
    median_bytes        bigint,
    max_bytes           bigint,
    biggest_task_ms     bigint,
    records             bigint NOT NULL,
    respilled_records   bigint NOT NULL,
    attempt             integer NOT NULL,
    stage_id            integer NOT NULL,
    stage_attempt       integer NOT NULL,
    name                text NOT NULL,
    group_name          text NOT NULL
);
CREATE INDEX app_stages_by_app ON app_stages (app_key);
