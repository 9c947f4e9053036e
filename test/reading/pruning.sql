-- A view that is replaced makes stale exactly the models whose rows it can change.
\ir ../lib/pipeline.sql
SELECT no_plan();
CALL start_recent(1);
SET client_min_messages = warning;

-- In each view, the first %s is a column "a" and the second is a column "b".
CREATE TABLE views (shape text, sql text, b_shapes_rows boolean);
INSERT INTO views VALUES
    ('plain', 'SELECT dt, %s AS a, %s AS b FROM src', false),
    ('CTEs', 'WITH one AS (SELECT dt, %s AS a, %s AS b FROM src), two AS (TABLE one) SELECT * FROM two', false),
    ('a join', 'SELECT dt, a, b FROM (SELECT dt, %s AS a, %s AS b FROM src) s FULL JOIN src USING (dt)', false),
    ('groups', 'SELECT dt, sum(%s) AS a, sum(%s) AS b FROM src GROUP BY dt', false),
    ('lateral', 'SELECT dt, l.* FROM (SELECT dt, %s AS x, %s AS y FROM src) s, LATERAL (SELECT x AS a, y AS b) l', false),
    ('a filter', 'SELECT * FROM (SELECT dt, %s AS a, %s AS b FROM src) s WHERE EXISTS (SELECT WHERE b > 0)', true),
    ('a whole row', 'SELECT dt, length(s::text) AS a, b FROM (SELECT dt, %s AS a, %s AS b FROM src) s', true),
    ('distinct', 'SELECT DISTINCT dt, %s AS a, %s AS b FROM src', true),
    ('a union', 'SELECT dt, %s AS a, %s AS b FROM src UNION SELECT dt, 0, 0 FROM src', true),
    ('a series', 'SELECT dt, %s AS a, generate_series(1, %s) AS b FROM src', true),
    ('a function''s rows', 'SELECT dt, a, b FROM (SELECT dt, %s AS a, %s AS b FROM src) s, generate_series(1, b)', true);

CREATE FUNCTION of_a_function(day date) RETURNS numeric LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT sum(b) FROM v WHERE dt = day);
END
$$;

CREATE FUNCTION redefines(sql text, query text, a text, b text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    before text;
    differs boolean;
BEGIN
    EXECUTE 'CREATE VIEW v AS ' || format(sql, 'amount', 'id');
    CREATE VIEW above AS TABLE v;
    PERFORM model_define('m', query);
    before := definition FROM warehouse_catalog.baselines;
    EXECUTE 'CREATE OR REPLACE VIEW v AS ' || format(sql, a, b);
    PERFORM model_define('m2', query);
    differs := definition <> before FROM warehouse_catalog.baselines WHERE target = 'm2'::text::regclass;
    DROP TABLE m, m2;
    DROP VIEW above, v;
    RETURN differs;
END
$$;

\set of_a '''SELECT sum(a) FROM above WHERE dt = $1'''
SELECT results_eq(format('SELECT redefines(%1$L, %2$L, ''amount + 1'', ''id''), redefines(%1$L, %2$L, ''amount'', ''id + 1'')', sql, :of_a),
                  format('VALUES (true, %L::boolean)', b_shapes_rows), shape)
FROM views;
SELECT ok(redefines(sql, 'SELECT sum(a) + of_a_function($1) AS total FROM v WHERE dt = $1', 'amount', 'id + 1'),
          'a function may read any column')
FROM views WHERE shape = 'plain';
SELECT ok(NOT redefines('WITH one AS (SELECT dt, %s AS a, %s FROM src) TABLE one', :of_a, 'amount', 'id, 1 AS more'), 'a new column is no change');

SELECT * FROM finish();
