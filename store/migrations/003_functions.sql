-- +goose Up

-- Bins are 2% wide, so a bin's middle is within 1% of every value in it. Bin 0 holds zero.
-- analyzer/queues reads them.
-- +goose StatementBegin
CREATE FUNCTION histogram_bin(mb bigint) RETURNS smallint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN mb <= 0 THEN 0 ELSE 1 + round(ln(mb::float8) / ln(1.02::float8)) END::smallint
$$;
-- +goose StatementEnd

-- The applications that overlap [since, until). Each branch has its index: those that ended in the
-- range or within an hour after it, the long ones that ended later, and those still running.
-- +goose StatementBegin
CREATE FUNCTION apps_during(cluster integer, since timestamptz, until timestamptz) RETURNS SETOF apps LANGUAGE sql STABLE AS $$
    SELECT * FROM apps
    WHERE cluster_id = cluster AND ends_at >= since AND ends_at < until + interval '1 hour'
      AND starts_at < until AND (ends_at > since OR starts_at = since)
    UNION ALL
    SELECT * FROM apps
    WHERE cluster_id + 0 = cluster AND ends_at - starts_at > interval '1 hour'
      AND tstzrange(starts_at, ends_at) && tstzrange(until, until, '[]')
      AND starts_at < until AND ends_at - until >= interval '1 hour'
    UNION ALL
    SELECT * FROM apps WHERE cluster_id = cluster AND ends_at IS NULL AND starts_at < until
$$;
-- +goose StatementEnd

-- The share of an application's allocation that came before t: on a straight line between the
-- hourly marks around t, or its launch and its end where it has none.
-- +goose StatementBegin
CREATE FUNCTION share_before(app bigint, held_from timestamptz, held_until timestamptz, total_mb bigint, total_vcores bigint, t timestamptz)
RETURNS TABLE (mb double precision, vcores double precision) LANGUAGE sql STABLE ROWS 1 AS $$
    SELECT share, share FROM (SELECT (t > held_from)::integer::float8) AS whole (share) WHERE t <= held_from OR t >= held_until
    UNION ALL
    SELECT low.mb + (high.mb - low.mb) * way.part, low.vcores + (high.vcores - low.vcores) * way.part
    FROM (
        (SELECT at, least(1, mb_seconds::float8 / nullif(total_mb, 0)), least(1, vcore_seconds::float8 / nullif(total_vcores, 0))
         FROM app_marks WHERE app_key = app AND at > held_from AND at <= t ORDER BY at DESC LIMIT 1)
        UNION ALL SELECT held_from, 0, 0 ORDER BY 1 DESC LIMIT 1
    ) AS low (at, mb, vcores), (
        (SELECT at, least(1, mb_seconds::float8 / nullif(total_mb, 0)), least(1, vcore_seconds::float8 / nullif(total_vcores, 0))
         FROM app_marks WHERE app_key = app AND at > t AND at < held_until ORDER BY at LIMIT 1)
        UNION ALL SELECT held_until, 1, 1 ORDER BY 1 LIMIT 1
    ) AS high (at, mb, vcores),
    LATERAL (SELECT date_part('epoch', t - low.at) / nullif(date_part('epoch', high.at - low.at), 0)) AS way (part)
    WHERE t > held_from AND t < held_until
$$;
-- +goose StatementEnd

-- Each application's part of [since, until). Use and waste are spread as its memory was.
-- +goose StatementBegin
CREATE FUNCTION usage_during(cluster integer, since timestamptz, until timestamptz, ids text[] DEFAULT NULL)
RETURNS SETOF usage_hours LANGUAGE sql STABLE AS $$
    SELECT a.cluster_id, since, a.queue, a.partition, a.user_name, a.owner,
           (a.starts_at >= since)::integer::float8,
           (a.starts_at >= since AND a.measured_mb_seconds IS NOT NULL)::integer::float8,
           a.allocated_mb_seconds * share.mb, a.allocated_vcore_seconds * share.vcores,
           a.measured_mb_seconds * share.mb, a.used_mb_seconds * share.mb, a.reclaimable_mb_seconds * share.mb,
           a.requested_core_seconds * share.mb, a.used_cpu_seconds * share.mb, a.unused_core_seconds * share.mb,
           CASE WHEN a.estimated THEN a.allocated_mb_seconds * share.mb END
    FROM apps_during(cluster, since, until) AS a,
    LATERAL (SELECT coalesce(a.ends_at, greatest(a.seen_at, a.starts_at))) AS held (until),
    -- An application that launched as it ended still has its allocation inside its own span.
    LATERAL (SELECT CASE WHEN a.launched_at >= a.starts_at AND a.launched_at < held.until THEN a.launched_at ELSE a.starts_at END) AS began (at),
    share_before(a.key, began.at, held.until, a.allocated_mb_seconds, a.allocated_vcore_seconds, since) AS low,
    share_before(a.key, began.at, held.until, a.allocated_mb_seconds, a.allocated_vcore_seconds, usage_during.until) AS high,
    LATERAL (SELECT high.mb - low.mb, high.vcores - low.vcores) AS share (mb, vcores)
    WHERE ids IS NULL OR a.app_id = ANY(ids)
$$;
-- +goose StatementEnd
