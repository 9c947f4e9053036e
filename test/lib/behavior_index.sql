-- What the tests of the behavior index share.

-- The query's rows as text.  EXECUTE may run in parallel, where a cursor may not.
CREATE FUNCTION answer(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    lines text;
BEGIN
    EXECUTE format('SELECT array(SELECT q::text FROM (%s) AS q ORDER BY 1)::text', query) INTO lines;
    RETURN lines;
END $$;

CREATE FUNCTION answer_without_index(query text) RETURNS text LANGUAGE sql
SET enable_indexscan = off SET max_parallel_workers_per_gather = 0 AS 'SELECT answer(query)';

-- How the query was run: "counted" by a Behavior Count, "scanned" row by row, or "plain".
CREATE FUNCTION index_use(query text, OUT way text, OUT from_index bigint, OUT from_table bigint, OUT scanned_rows numeric)
LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    way := CASE WHEN plan::text ~ 'Behavior Count' THEN 'counted'
                WHEN plan::text ~ 'Behavior Index Scan' THEN 'scanned' ELSE 'plain' END;
    SELECT coalesce(sum(n::bigint), 0) INTO from_index FROM jsonb_path_query(plan, 'strict $.**."Blocks From Index"', silent => true) AS n;
    SELECT coalesce(sum(n::bigint), 0) INTO from_table FROM jsonb_path_query(plan, 'strict $.**."Blocks From Table"', silent => true) AS n;
    SELECT coalesce(sum(n::numeric), 0) INTO scanned_rows
    FROM jsonb_path_query(plan, 'strict $.** ? (@."Custom Plan Provider" == "Behavior Index Scan")."Actual Rows"') AS n;
END $$;

-- The way that the query was run, if it used packed blocks and has the right answer.
CREATE FUNCTION served(query text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN answer(query) IS DISTINCT FROM answer_without_index(query) THEN 'wrong'
                WHEN way <> 'plain' AND from_index = 0 THEN 'from the table' ELSE way END
    FROM index_use(query)
$$;

-- Events with ties, NULLs, and one user who has a tenth of them.
CREATE FUNCTION some_events(first integer, last integer, middle_user integer = 0)
RETURNS TABLE (u bigint, at timestamp, event text, channel text, amount integer, rest text) LANGUAGE sql AS $$
    SELECT middle_user + CASE WHEN n % 10 = 0 THEN 0 WHEN n % 97 > 0 THEN hashint4(n) % 400 END,
           CASE WHEN n % 89 > 0 THEN timestamp '2024-03-01' + n / 3 * interval '5 minutes' END,
           ('{view,view,cart,pay,help,NULL}'::text[])[1 + abs(hashint4(-n) % 6)],
           ('{app,web,store,NULL}'::text[])[1 + abs(hashint4(n * 3) % 4)], hashint4(n * 7) % 1000, repeat('x', 60)
    FROM generate_series(first, last) AS n
$$;

-- One call of each aggregate.
CREATE FUNCTION all_calls(u text = 'u', at text = 'at') RETURNS text LANGUAGE sql AS $$
    SELECT format($calls$funnel('2 days', %1$s, %2$s, event = 'view', event = 'cart', event = 'pay'),
        funnel_by(channel, '2 days', %1$s, %2$s, event = 'view', event = 'pay'),
        cohort_retention(%1$s, %2$s, 'week', 5), paths(%1$s, %2$s, event, event = 'view', 3, '1 day')$calls$, u, at)
$$;
