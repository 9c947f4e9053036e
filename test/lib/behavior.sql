-- What the behavior tests share.

CREATE FUNCTION plan_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    RETURN plan;
END $$;

-- A digest of the query's rows.  CREATE TABLE AS may run in parallel, where a cursor may not.
CREATE FUNCTION digest_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    digest text;
BEGIN
    EXECUTE 'CREATE TABLE digested AS SELECT q::text AS line FROM (' || query || ') AS q';
    SELECT count(*) || ' rows ' || md5(string_agg(line, ',' ORDER BY line)) INTO digest FROM digested;
    DROP TABLE digested;
    RETURN digest;
END $$;

CREATE PROCEDURE use_plan(workers integer, memory text) LANGUAGE sql AS $$
    SELECT set_config(name, value, false)
    FROM (VALUES ('max_parallel_workers_per_gather', workers::text), ('work_mem', memory),
                 ('parallel_setup_cost', '0'), ('parallel_tuple_cost', '0'),
                 ('min_parallel_table_scan_size', '0'), ('jit', 'off')) AS settings (name, value)
$$;

-- The contract of cohort_retention, over a query of (user_id, day).
CREATE FUNCTION cohort_oracle(query text, unit text, periods integer) RETURNS cohort_cell[]
LANGUAGE plpgsql AS $$
DECLARE
    cells cohort_cell[];
BEGIN
    EXECUTE format($sql$
        WITH seen AS (SELECT * FROM (%s) AS q (user_id, day) WHERE user_id IS NOT NULL AND day IS NOT NULL),
        active AS (SELECT DISTINCT user_id, date_trunc($1, day::timestamp) AS start FROM seen),
        counts AS (SELECT cohort, start, count(*) AS users
                   FROM (SELECT start, min(start) OVER (PARTITION BY user_id) AS cohort FROM active) AS a
                   GROUP BY cohort, start)
        SELECT array_agg((size.cohort, n, coalesce(c.users, 0), coalesce(c.users, 0)::numeric / size.users,
                          size.cohort + (n + 1) * step <= last + 1)::cohort_cell ORDER BY size.cohort, n)
        FROM counts AS size
        CROSS JOIN (SELECT max(day) AS last, ('1 ' || $1)::interval AS step FROM seen) AS limits
        CROSS JOIN generate_series(0, $2) AS n
        LEFT JOIN counts AS c ON c.cohort = size.cohort AND c.start = size.cohort + n * step
        WHERE size.start = size.cohort AND size.cohort + n * step <= last$sql$, query)
    INTO cells USING unit, periods;
    RETURN cells;
END $$;
