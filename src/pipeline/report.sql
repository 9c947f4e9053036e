CREATE FUNCTION warehouse_catalog.report_page(facts json) RETURNS text
    AS 'MODULE_PATHNAME', 'warehouse_report_page' LANGUAGE c STABLE;
COMMENT ON FUNCTION warehouse_catalog.report_page(json) IS 'the page of warehouse_report()';

CREATE FUNCTION warehouse_catalog.lineage()
RETURNS TABLE (target regclass, source regclass, reads text)
    AS 'MODULE_PATHNAME', 'warehouse_lineage' LANGUAGE c ROWS 100;
COMMENT ON FUNCTION warehouse_catalog.lineage() IS 'warehouse_lineage(), in a schema that cannot move';

-- Rows are the planner's estimate.  It goes through pg_inherits so as to keep no partition locked.
CREATE FUNCTION warehouse_catalog.table_size(target oid, OUT bytes bigint, OUT rows bigint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE part(oid) AS (
        SELECT target UNION SELECT inhrelid FROM pg_inherits JOIN part ON inhparent = part.oid)
    SELECT sum(pg_total_relation_size(oid))::bigint, (sum(reltuples) FILTER (WHERE reltuples >= 0))::bigint
    FROM part JOIN pg_class USING (oid) WHERE relkind IN ('r', 'm')
$$;
COMMENT ON FUNCTION warehouse_catalog.table_size(oid) IS 'of a table with its partitions';

-- A calendar is in use if a query, a view or a function that has to do with calendars spells its name.
CREATE FUNCTION warehouse_catalog.ending_calendars() RETURNS TABLE (name text, last_day date)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.name, c.last_day FROM warehouse_catalog.calendars c
    WHERE c.last_day <= current_date + 90 AND pg_catalog.upper(c.name) IN (
        SELECT pg_catalog.upper((regexp_matches(query, '''([^'']+)''(?!'')', 'g'))[1])
        FROM (SELECT query FROM warehouse_catalog.models
              UNION ALL SELECT query FROM warehouse_catalog.checks
              UNION ALL SELECT pg_get_viewdef(oid) FROM pg_class
              WHERE relkind IN ('v', 'm') AND oid >= 16384 AND has_table_privilege(oid, 'SELECT')
              UNION ALL SELECT coalesce(pg_get_function_sqlbody(oid), prosrc) FROM pg_proc
              WHERE oid >= 16384 AND probin IS NULL) code
        WHERE query ~* 'workday|holiday|calendar|day_kind')
$$;
COMMENT ON FUNCTION warehouse_catalog.ending_calendars() IS 'those in use that end within 90 days';

-- The page shows the tables that the caller may read, and no text that could tell of another.
CREATE FUNCTION warehouse_report() RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN (
    WITH edge AS (SELECT target::oid, source::oid, reads FROM warehouse_catalog.lineage()),
    node AS (SELECT * FROM warehouse_catalog.node_status() WITH ORDINALITY),
    known AS (
        SELECT c.oid, c.oid::regclass::text AS name, n.nspname AS layer, c.relowner,
               has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') AS is_visible
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.oid IN (SELECT source FROM edge UNION SELECT target::oid FROM node)),
    hidden AS (SELECT coalesce(pg_catalog.array_agg(name), '{}') AS names FROM known WHERE NOT is_visible),
    shown AS (SELECT *, pg_has_role(relowner, 'USAGE') AS is_owner FROM known WHERE is_visible),
    source AS (
        SELECT target AS oid, bool_and(shown.oid IS NOT NULL) AS all_visible,
               pg_catalog.json_agg(pg_catalog.json_build_object('name', name, 'reads', reads) ORDER BY name)
                   FILTER (WHERE shown.oid IS NOT NULL) AS list
        FROM edge LEFT JOIN shown ON shown.oid = edge.source GROUP BY target),
    step AS (
        SELECT r.* FROM warehouse_catalog.runs r JOIN shown ON shown.oid = r.target::oid
        WHERE r.run_started_at = (SELECT pg_catalog.max(run_started_at) FROM warehouse_catalog.steps
                                  WHERE target::oid IN (SELECT oid FROM shown)))
    SELECT warehouse_catalog.report_page(pg_catalog.json_build_object(
        'database', current_database(),
        'madeAt', statement_timestamp(),
        'calendars', (SELECT pg_catalog.json_agg(c ORDER BY last_day, name) FROM warehouse_catalog.ending_calendars() c),
        'steps', (SELECT pg_catalog.json_agg(s ORDER BY s.start) FROM (
            SELECT target::text AS name, outcome, pg_catalog.min(started_at) AS start, pg_catalog.max(started_at + duration) AS end,
                   pg_catalog.count(*) AS steps, sum(rows) AS rows, pg_catalog.min(day) AS first, pg_catalog.max(day) AS last
            FROM step GROUP BY 1, 2) s),
        'tables', (SELECT pg_catalog.json_agg(pg_catalog.json_build_object(
            'name', t.name, 'layer', t.layer, 'comment', obj_description(t.oid, 'pg_class'),
            'kind', coalesce(node.kind, 'source'), 'state', node.state, 'newest', node.newest_day,
            'days', node.day_states, 'sources', source.list,
            'detail', CASE WHEN NOT EXISTS (SELECT FROM hidden, pg_catalog.unnest(names) h WHERE strpos(node.detail, h) > 0)
                           THEN node.detail ELSE 'The cause is in a table that you may not read.' END,
            'error', (SELECT error FROM warehouse_catalog.runs
                      WHERE node.state = 'failed' AND target::oid = t.oid AND outcome = 'failed'
                        AND day = substring(node.detail FROM '^\d{4}-\d\d-\d\d')::date
                      ORDER BY started_at DESC LIMIT 1),
            'query', (SELECT query FROM warehouse_catalog.models
                      WHERE target::oid = t.oid AND (t.is_owner OR source.all_visible IS NOT FALSE)),
            'size', warehouse_catalog.table_size(t.oid),
            'columns', (SELECT pg_catalog.json_agg(pg_catalog.json_build_array(attname, format_type(atttypid, atttypmod),
                                                         col_description(attrelid, attnum)) ORDER BY attnum)
                        FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped
                                            AND has_column_privilege(attrelid, attnum, 'SELECT')),
            'checks', (SELECT pg_catalog.json_agg(pg_catalog.json_build_object(
                                  'name', check_name, 'severity', severity,
                                  'query', CASE WHEN t.is_owner THEN query END,
                                  'failedDays', f.days, 'lastFailed', f.last) ORDER BY check_name)
                       FROM warehouse_catalog.checks c,
                            LATERAL (SELECT pg_catalog.count(*) AS days, pg_catalog.max(day) AS last FROM warehouse_catalog.findings
                                     WHERE target = c.target AND check_name = c.check_name) f
                       WHERE c.target::oid = t.oid
                         AND NOT EXISTS (SELECT FROM hidden, pg_catalog.unnest(names) h WHERE strpos(check_name, h) > 0)))
            ORDER BY node.ordinality NULLS FIRST, t.name)
            FROM shown t LEFT JOIN node ON node.target::oid = t.oid LEFT JOIN source ON source.oid = t.oid))));
END
$$;
COMMENT ON FUNCTION warehouse_report() IS 'the warehouse as one HTML page that needs no server';
