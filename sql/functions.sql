-- What the planner is told about each routine.
\pset format unaligned
\pset tuples_only on

CREATE TEMPORARY VIEW routines AS
SELECT pronamespace::regnamespace::text AS schema,
       format('%s(%s): %s', proname, oidvectortypes(proargtypes), concat_ws(', ',
           CASE prokind WHEN 'a' THEN 'aggregate' WHEN 'w' THEN 'window' WHEN 'p' THEN 'procedure' END,
           CASE provolatile WHEN 'i' THEN 'immutable' WHEN 's' THEN 'stable' ELSE 'volatile' END,
           CASE WHEN proisstrict THEN 'strict' END,
           CASE proparallel WHEN 's' THEN 'parallel safe' WHEN 'r' THEN 'parallel restricted' END,
           CASE WHEN prosecdef THEN 'security definer' END,
           'cost ' || nullif(procost, 1), 'rows ' || nullif(prorows, 0))) COLLATE "C" AS routine
FROM pg_proc;

-- Those that users call.
SELECT routine FROM routines WHERE schema = 'public' ORDER BY routine;

-- Those behind types, operators, aggregates, triggers and views.
SELECT routine FROM routines WHERE schema = 'warehouse_catalog' ORDER BY routine;
