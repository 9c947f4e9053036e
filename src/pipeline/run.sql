CREATE VIEW warehouse_catalog.runs WITH (security_barrier) AS
SELECT s.run_started_at, s.target::regclass AS target, s.day, s.outcome, s.reason,
       s.row_count AS rows, s.started_at, s.finished_at - s.started_at AS duration,
       s.failed_check, e.sqlstate, e.message AS error, e.detail
FROM warehouse_catalog.steps s
JOIN pg_catalog.pg_class c ON c.oid = s.target::oid
LEFT JOIN warehouse_catalog.step_errors e
       ON e.target::oid = s.target::oid AND e.started_at = s.started_at AND e.day = s.day
      AND pg_catalog.pg_has_role(c.relowner, 'USAGE'::text);
GRANT SELECT ON warehouse_catalog.runs TO PUBLIC;
COMMENT ON VIEW warehouse_catalog.runs IS
    'every step of every run; errors are shown to the owner of the table';

-- progress.c says what these locks are.
CREATE VIEW warehouse_catalog.progress AS
WITH sign AS (
    SELECT pid, objsubid, classid::bigint AS first, objid::bigint AS second
    FROM pg_catalog.pg_locks
    WHERE locktype = 'userlock'::text AND database =
        (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
SELECT DISTINCT ON (step.pid)
       counts.pid AS run_pid, step.pid, step.first::oid::regclass AS target,
       date '0001-01-01' + step.second::integer AS day, activity.xact_start AS started_at,
       counts.first::integer AS steps_done, counts.second::integer AS steps_left
FROM sign step
JOIN sign caller ON caller.objsubid = 30002::smallint AND caller.pid = step.pid
JOIN sign counts ON counts.objsubid = 30003::smallint AND counts.pid = caller.first
LEFT JOIN pg_catalog.pg_stat_activity activity ON activity.pid = step.pid
WHERE step.objsubid = 30001::smallint
ORDER BY step.pid, counts.first DESC;
GRANT SELECT ON warehouse_catalog.progress TO PUBLIC;
COMMENT ON VIEW warehouse_catalog.progress IS 'the steps that are being taken now';

CREATE FUNCTION warehouse_catalog.node_status()
RETURNS TABLE (target regclass, kind text, state text, newest_day date, days_behind integer,
               stale_days integer, failed_days integer, blocked_days integer,
               missing_days integer, built_at timestamptz, kept_days integer, detail text,
               day_states json)
    AS 'MODULE_PATHNAME', 'warehouse_node_status' LANGUAGE c ROWS 100;
COMMENT ON FUNCTION warehouse_catalog.node_status() IS 'the rows of the view "status"';

CREATE VIEW warehouse_catalog.status AS
SELECT target, kind, state, newest_day, days_behind, stale_days, failed_days, blocked_days,
       missing_days, built_at, kept_days, detail
FROM warehouse_catalog.node_status();
GRANT SELECT ON warehouse_catalog.status TO PUBLIC;
COMMENT ON VIEW warehouse_catalog.status IS 'how fresh each node is, in the order of a run';

CREATE FUNCTION warehouse_catalog.source_states()
RETURNS TABLE (source regclass, past text, watch_days integer, day_column text, newest_day date,
               days_behind integer)
    AS 'MODULE_PATHNAME', 'warehouse_source_states' LANGUAGE c ROWS 100;
COMMENT ON FUNCTION warehouse_catalog.source_states() IS 'the rows of the view "sources"';

CREATE VIEW warehouse_catalog.sources AS SELECT * FROM warehouse_catalog.source_states();
GRANT SELECT ON warehouse_catalog.sources TO PUBLIC;
COMMENT ON VIEW warehouse_catalog.sources IS 'the tables that nodes read, and their newest days';

CREATE FUNCTION warehouse_accept(target regclass, through date DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_accept(regclass, date) IS
    'has the kept days of a node count as fresh, until their inputs change again';

CREATE FUNCTION warehouse_catalog.first_needed_day(target regclass) RETURNS date
    AS 'MODULE_PATHNAME', 'warehouse_first_needed_day' LANGUAGE c STRICT COST 10000;
COMMENT ON FUNCTION warehouse_catalog.first_needed_day(regclass) IS
    'the oldest day of a table that a reader still needs, if any does';

CREATE PROCEDURE warehouse_run(
    day date DEFAULT NULL, through date DEFAULT NULL, targets text[] DEFAULT NULL,
    rebuild text[] DEFAULT NULL, force boolean DEFAULT false, workers integer DEFAULT NULL)
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON PROCEDURE warehouse_run(date, date, text[], text[], boolean, integer) IS
    'builds the missing, failed and stale days of every node, committing each';

CREATE FUNCTION warehouse_plan(
    day date DEFAULT NULL, through date DEFAULT NULL, targets text[] DEFAULT NULL,
    rebuild text[] DEFAULT NULL, force boolean DEFAULT false,
    OUT step integer, OUT target regclass, OUT day date, OUT action text, OUT reason text)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE c ROWS 100;
COMMENT ON FUNCTION warehouse_plan(date, date, text[], text[], boolean) IS
    'what warehouse_run would do, in order, and why';
