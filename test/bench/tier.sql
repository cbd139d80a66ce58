-- The history of one tier. Steps are set apart by blank lines, and tier_test.go fills in the braces.
SELECT setseed({seed}); SET work_mem = '256MB'; SET jit = off; SET synchronous_commit = off;
UPDATE clusters SET version = '3.4.3', scheduler = 'capacity', min_allocation_mb = 1024, allocation_step_mb = 1024, max_allocation_mb = 65536,
    cpu_scheduled = false, rules_version = {rules}, rm_started = 1700000000000, finished_cursor = now();
CREATE TEMP TABLE clock AS SELECT date_trunc('minute', now()) AS until, date_trunc('day', now() - interval '{sample_days} days', 'UTC') AS sampled_from;
CREATE TEMP TABLE leaves AS SELECT n, 'root.p' || n % ({leaves} / 5) || '.q' || n AS path, CASE n % 10 WHEN 8 THEN 'gpu' WHEN 9 THEN 'ssd' ELSE '' END AS label
    FROM generate_series(0, {leaves} - 1) AS n;
CREATE TEMP TABLE indexes AS SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'apps' AND indexname NOT IN (SELECT conname FROM pg_constraint);
DO $$ BEGIN EXECUTE (SELECT 'DROP INDEX ' || string_agg(indexname, ', ') FROM indexes); END $$

-- Applications. A few jobs run far more often than the rest, 15% are no job's, 2% run for hours, and 90% are measured.
INSERT INTO apps (key, cluster_id, app_id, name, user_name, owner, queue, partition, type, state, final_status, job_key, priority, attempts, hidden, estimated, sampled,
    memory_kill, submitted_at, launched_at, finished_at, starts_at, ends_at, seen_at, allocated_mb_seconds, allocated_vcore_seconds, preempted_mb_seconds,
    evidence, evidence_reason, basis, severity, rules, rules_version, requested_mb, granted_mb, needed_mb, peak_mb, measured_mb_seconds, used_mb_seconds,
    reclaimable_mb_seconds, requested_core_seconds, used_cpu_seconds, unused_core_seconds) OVERRIDING SYSTEM VALUE
SELECT i, 1, id, 'load-' || job / {users} || ' ' || starts::date, who, who, path, label, CASE job % 2 WHEN 0 THEN 'MAPREDUCE' ELSE 'SPARK' END,
    CASE WHEN ends IS NULL THEN 'RUNNING' ELSE 'FINISHED' END, CASE WHEN ends IS NULL THEN 'UNDEFINED' WHEN luck < 0.02 THEN 'FAILED' ELSE 'SUCCEEDED' END,
    CASE WHEN luck > 0.85 THEN id ELSE who || ' ' || path || ' load-' || job / {users} || ' #' END, 0, 1, false, false, false,
    '', starts, starts + luck * interval '20 s', ends, starts, ends, coalesce(ends, until), held, held / 4096, 0,
    CASE WHEN measured IS NULL THEN 'none' ELSE 'engine' END, CASE WHEN ends IS NULL THEN 'running' WHEN measured IS NULL THEN 'not-in-history' ELSE 'counters' END,
    CASE WHEN measured IS NULL THEN '' ELSE 'peak-rss' END, CASE WHEN measured IS NULL THEN '' ELSE 'warning' END, CASE WHEN measured IS NOT NULL THEN ARRAY['oversized-memory'] END,
    {rules}, 4096 + 0 * measured, 4096 + 0 * measured, 1024 + 0 * measured, 500 + 0 * measured, measured, measured / 8,
    -- One job in 200 was resized three days ago.
    measured * CASE WHEN job % 200 = 7 AND starts > until - interval '3 days' THEN 0 ELSE 1 + job % 7 END / 10, measured / 4096.0, measured / 8192.0, measured / 8192.0
FROM clock, LATERAL (
    SELECT i, floor({jobs} * random() ^ 2)::integer AS job, random() AS luck, (1e6 * ln(1 - random()) * ln(1 - random()))::bigint AS held, random() < 0.9 AS has_history,
        until - ({per_day} * {days} - least(i, {per_day} * {days})) * interval '1 day' / {per_day} AS ending,
        CASE WHEN random() < 0.02 THEN 12 * 3600 ELSE 1200 END * random() * interval '1 s' + interval '20 s' AS lasts
    FROM generate_series(1, {per_day} * {days} + {running}) AS i OFFSET 0) AS drawn,
LATERAL (SELECT job % {users} % {leaves}) AS own (n),
LATERAL (SELECT 'application_1700000000000_' || 10000000 + i, 'user' || job % {users}, 'root.p' || n % ({leaves} / 5) || '.q' || n,
    CASE n % 10 WHEN 8 THEN 'gpu' WHEN 9 THEN 'ssd' ELSE '' END, date_trunc('milliseconds', ending - lasts),
    CASE WHEN i <= {per_day} * {days} THEN date_trunc('milliseconds', ending) END, CASE WHEN has_history AND i <= {per_day} * {days} THEN held END OFFSET 0
) AS made (id, who, path, label, starts, ends, measured);
SELECT setval(pg_get_serial_sequence('apps', 'key'), max(key)) FROM apps

-- Their indexes.
DO $$ BEGIN EXECUTE (SELECT string_agg(indexdef, '; ') FROM indexes); END $$

-- Their facts: settings of a real job's length, which change with each job, and two groups each.
INSERT INTO app_settings SELECT md5(job_key)::uuid, now(), jsonb_build_object('mapreduce.map.memory.mb', '4096', 'mapreduce.reduce.memory.mb', '4096', 'padding', repeat(md5(job_key), 24))
    FROM (SELECT DISTINCT CASE WHEN job_key = app_id THEN owner ELSE job_key END AS job_key FROM apps) AS jobs;
INSERT INTO app_facts (app_key, min_allocation_mb, allocation_step_mb, max_allocation_mb, jobs, failed_jobs, quiet_seconds, longest_quiet_seconds, partial, strict_cpu, uses_sql, version, settings_id)
    SELECT key, 1024, 1024, 65536, 0, 0, 0, 0, false, false, false, '', md5(CASE WHEN job_key = app_id THEN owner ELSE job_key END)::uuid FROM apps WHERE evidence = 'engine';
INSERT INTO app_groups SELECT key, 4096, 4096, 3276, 0, 0, 0, s, NULL, 0, 0, 0, 0, 0, s, 500, NULL, s, s, 100, 500 * s, s, s / 2, 0, 1, 1, 1, 10, 0, 0, 0, 0, 0, false, false, phase, 'peak-rss', '', ''
    FROM (SELECT key, allocated_mb_seconds / 8192.0::float8 AS s FROM apps WHERE evidence = 'engine' OFFSET 0) AS held, LATERAL unnest(ARRAY['map', 'reduce', s::text]) WITH ORDINALITY AS p (phase, n) WHERE n < 3;
INSERT INTO app_stages (at, app_key, succeeded_tasks, failed_tasks, killed_tasks, preempted_tasks, speculative_tasks, run_ms, failed_ms, preempted_ms, outrun_ms, cpu_ms, gc_ms,
        input_bytes, output_bytes, shuffle_read_bytes, shuffle_write_bytes, records, respilled_records, attempt, stage_id, stage_attempt, name, group_name)
    SELECT ends_at, key, 10, 0, 0, 0, 0, allocated_mb_seconds / 20, 0, 0, 0, allocated_mb_seconds / 40, 0, 1e9, 1e8, 0, 0, 1e6, 0, 1, stage, 0, 'map', 'map'
    FROM clock, apps, LATERAL generate_series(0, CASE type WHEN 'SPARK' THEN 7 ELSE 1 END) AS stage WHERE evidence = 'engine' AND cluster_id = 1 AND ends_at > sampled_from

-- Polls, every 30 s. The cluster is full for four hours a night.
CREATE TEMP TABLE ticks AS SELECT at, extract(epoch FROM at)::bigint % 3600 = 0 AS is_full, extract(hour FROM at AT TIME ZONE 'UTC') < 4 AS is_busy
    FROM clock, generate_series(sampled_from, until, '30 s') AS at;
INSERT INTO polls SELECT 1, at, 30, 0, extent, extent, 0, 0, 0, {running}, 0, 0 FROM ticks, LATERAL (SELECT CASE WHEN is_full THEN 'full' ELSE 'changes' END) AS e (extent);
INSERT INTO partition_samples SELECT 1, at, label, n, 30 * n, 262144::bigint * n, 64 * n, 262144 * n * CASE WHEN is_busy THEN 1 ELSE random() END, 30 * n, 0, 4096 * is_busy::integer, 100000::bigint * n, 50000::bigint * n, 9 * n
    FROM ticks, (VALUES ('', {nodes} * 8 / 10), ('gpu', {nodes} / 10), ('ssd', {nodes} / 10)) AS labels (label, n);
CREATE TEMP TABLE tree AS SELECT queue, label, 262144::bigint * {nodes} / {leaves} * count(*) AS guarantee, queue LIKE '%.q%' AS leaf
    FROM leaves, unnest(ARRAY[path, substring(path FROM '^root\.p\d+'), 'root']) AS queue GROUP BY 1, 2;
INSERT INTO queues (cluster_id, path, partition) SELECT 1, queue, label FROM tree;
INSERT INTO queue_settings (cluster_id, at, gone, queue_id, leaf, dynamic, state, mode, capacity_percent, capacity_vector, user_limit_factor, am_share, max_apps, ordering)
    SELECT 1, now() - interval '{days} days 24 hours', false, id, leaf, false, 'RUNNING', 'percentage',
        100.0 * guarantee / coalesce((SELECT guarantee FROM tree WHERE queue = substring(path FROM '^(.*)\.') AND label = partition), guarantee), '', 4, 0.2, 100000, 'fifo'
    FROM queues JOIN tree ON (queue, label) = (path, partition);
INSERT INTO queue_samples SELECT at, 1, id, guarantee, 64, 262144::bigint * {nodes}, guarantee * random(), 30, 0, 4096 * is_busy::integer, 0, 2048 * (1 + id % 9), guarantee / 5, guarantee / 5,
        1 + id % 9, 0, 100, false, CASE WHEN is_busy THEN 'cluster-full' ELSE '' END
    FROM ticks, LATERAL (SELECT * FROM queues JOIN tree ON (queue, label) = (path, partition) OFFSET 0) AS q WHERE is_full OR NOT leaf OR random() < {changing} + 0 * id ORDER BY at;
INSERT INTO queue_user_samples SELECT at, 1, queue_id, allocated_mb, guaranteed_mb, am_used_mb, am_limit_mb, active_apps, 0, false, 'user' || queue_id FROM queue_samples

-- Samples of applications: at the start and the end, each hour, and up to four changes between.
INSERT INTO app_samples SELECT * FROM (SELECT DISTINCT ON (at, key) at, key, CASE WHEN gone THEN NULL ELSE 2048 + 4096 * floor(random() * 8) END::bigint, 4, 0, 4096 * is_busy::integer, 0, 2048, 4, 1, gone, partition, 'RUNNING', queue,
        CASE WHEN is_busy THEN 'cluster-full' ELSE '' END
    FROM clock, LATERAL (SELECT *, coalesce(ends_at, until) AS last FROM apps WHERE cluster_id = 1 AND (ends_at > sampled_from OR ends_at IS NULL)) AS a,
    LATERAL (SELECT starts_at + (last - starts_at) * n / 5, n = 5 AND ends_at IS NOT NULL FROM generate_series(0, 5) AS n
        UNION ALL SELECT hour - interval '1 s', false FROM generate_series(date_trunc('hour', starts_at) + interval '1 hour', last, '1 hour') AS hour) AS seen (t, gone),
    LATERAL (SELECT date_bin('30 s', t, sampled_from) + interval '30 s', extract(hour FROM t AT TIME ZONE 'UTC') < 4) AS poll (at, is_busy)
    WHERE at BETWEEN sampled_from AND until ORDER BY at, key, gone DESC) AS samples;
INSERT INTO app_waits SELECT key, starts_at, seen_at, 300 * random(), 4096, 4096, 1e6, 1e6, NULL, 1, 'cluster-full', 'root', partition, queue, ''
    FROM apps WHERE extract(hour FROM starts_at AT TIME ZONE 'UTC') < 4

-- Nodes, every five minutes of the last week.
INSERT INTO nodes (cluster_id, node_id, host, rack, http_address, version, changed_at) SELECT 1, 'node' || n || ':8041', 'node' || n, '/r' || n / 40, '', '3.4.3', now() FROM generate_series(1, {nodes}) AS n;
INSERT INTO node_samples SELECT at, 1, id, 30, 262144, 64, 262144 * random(), 30, 100000 * random(), 9, 120000, 'RUNNING', CASE id % 10 WHEN 8 THEN 'gpu' WHEN 9 THEN 'ssd' ELSE '' END
    FROM (SELECT at FROM ticks WHERE extract(epoch FROM at)::bigint % 300 = 0 AND at > now() - interval '7 days' OFFSET 0) AS t, LATERAL (SELECT id FROM nodes WHERE at IS NOT NULL OFFSET 0) AS n;
INSERT INTO stale_hours SELECT 1, kind, at FROM clock, unnest(ARRAY['usage', 'jobs', 'samples']) AS kind,
    generate_series(date_trunc('hour', until) - interval '{days} days 12 hours', until, '1 hour') AS at WHERE kind <> 'samples' OR at >= sampled_from

VACUUM ANALYZE

-- Thrum rolls them up.

-- Before the samples' retention, each day's rollups are a copy of the first sampled day's.
UPDATE horizons SET kept_from = (SELECT sampled_from FROM clock) WHERE kind = 'samples';
DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY ARRAY['queue_hours', 'queue_days', 'partition_hours', 'partition_days'] LOOP
        EXECUTE format('CREATE TEMP TABLE one_day AS SELECT r.* FROM %I AS r, clock WHERE at < sampled_from + interval ''24 hours''', name);
        EXECUTE format('INSERT INTO %I SELECT %s FROM generate_series({days} - {sample_days}, 1, -1) AS back, LATERAL (SELECT * FROM one_day WHERE back > 0 OFFSET 0) AS copy', name,
            (SELECT string_agg(CASE attname WHEN 'at' THEN 'at - back * interval ''24 hours''' ELSE attname::text END, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = name::regclass AND attnum > 0));
        DROP TABLE one_day;
    END LOOP;
END $$

VACUUM ANALYZE
