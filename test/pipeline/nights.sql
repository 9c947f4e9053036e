-- Seeded nights with missed runs, late and corrected files, bad rows, rollbacks and expiry.
-- Whenever all files are in, every table must equal what plain SQL gets from the files alone.
\ir ../lib/pipeline.sql
\set ON_ERROR_STOP off
\set VERBOSITY terse
\set seeds 3
\set nights 48
SELECT plan(:seeds * (:nights / 12 * 11 + 2));

SET check_function_bodies = off;
CREATE FUNCTION pick(n integer) RETURNS integer LANGUAGE sql RETURN floor(random() * n);

CREATE PROCEDURE set_up(seed integer) LANGUAGE plpgsql AS $body$
BEGIN
    PERFORM setseed(seed / 100.0);
    DROP SCHEMA IF EXISTS w CASCADE;
    CREATE SCHEMA w;
    SET search_path = w, public;

    -- What the files should have held.  "owed" lists those that are late or spoilt.
    CREATE TABLE files (feed text, id integer, value integer, dt date);
    CREATE TABLE owed (feed text, day date, is_late boolean, PRIMARY KEY (feed, day));
    CREATE TABLE state AS SELECT 0 AS bad_rows_seen;
    CREATE TABLE orders (id integer, value integer, dt date) PARTITION BY RANGE (dt);
    CREATE TABLE customers (LIKE orders) PARTITION BY RANGE (dt);
    CREATE TABLE prices (LIKE orders) PARTITION BY RANGE (dt);
    CREATE TABLE loans (LIKE orders) PARTITION BY RANGE (dt);

    PERFORM zip_define('customer_zip', 'customers', '{id}');
    PERFORM zip_define('price_zip', 'prices', '{id}', mode => 'snapshot');
    PERFORM model_define('lines', $$
        SELECT o.id, o.value, c.value AS level, p.value AS price
        FROM orders o
        LEFT JOIN customer_zip c ON c.id = o.id AND $1 BETWEEN c.start_dt AND c.end_dt
        LEFT JOIN price_zip p ON p.id = o.id % 3 AND $1 BETWEEN p.start_dt AND p.end_dt
        WHERE o.dt = $1$$, period => 'week');
    PERFORM model_define('week', $$
        SELECT sum(value * price) AS total FROM lines WHERE dt > $1 - 7 AND dt <= $1$$,
        period => NULL);
    CREATE TABLE running (total bigint, dt date);
    PERFORM model_define('running', $$
        SELECT coalesce((SELECT total FROM running WHERE dt = $1 - 1), 0)
               + coalesce(sum(level), 0) AS total
        FROM lines WHERE dt = $1$$);
    PERFORM topic_define('buyers', 'lines', '{id}', 'dt', '{value}', '{3, 30}');
    PERFORM model_define('active', 'SELECT $1 AS dt, coalesce(sum(value_last_3d), 0) AS total FROM buyers',
                         period => NULL);
    PERFORM model_define('loan', 'SELECT id, value, sept(id) AS opened FROM loans WHERE dt = $1',
                         'upsert', 'opened', '{id}');
    PERFORM model_define('lent', 'SELECT sum(value) AS total FROM loan WHERE opened = $1',
                         period => 'month', lookback_days => 1);
    PERFORM model_define('totals', $$
        SELECT (SELECT sum(total) FROM week) AS weeks, (SELECT sum(total) FROM lent) AS lent$$,
        'table');
    PERFORM check_define('lines', 'positive', 'SELECT * FROM lines WHERE dt = $1 AND value < 0');
    PERFORM check_define('loan', 'positive', 'SELECT * FROM loan WHERE value < 0');
    PERFORM check_define('customers', 'positive',
                         'SELECT * FROM customers WHERE dt = $1 AND value < 0');
    PERFORM check_define('price_zip', 'positive', 'SELECT * FROM price_zip WHERE value < 0');
END
$body$;

CREATE FUNCTION file_query(feed text, day date, sign integer) RETURNS text LANGUAGE sql
RETURN format('SELECT id, value * %s AS value, dt FROM files WHERE feed = %L AND dt = %L',
              sign, feed, day);

-- A late file may come by a plain INSERT.
CREATE FUNCTION deliver(feed text, day date) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    late boolean;
BEGIN
    DELETE FROM owed o WHERE (o.feed, o.day) = (deliver.feed, deliver.day) RETURNING is_late INTO late;
    IF late AND pick(2) = 0 THEN
        PERFORM partition_create(feed::regclass, day);
        EXECUTE format('INSERT INTO %I %s', feed, file_query(feed, day, 1));
    ELSE
        PERFORM partition_overwrite(feed::regclass, file_query(feed, day, 1), day, force => true);
    END IF;
END
$$;

CREATE FUNCTION spoil(feed text, day date) RETURNS void LANGUAGE sql AS $$
    SELECT partition_overwrite($1::regclass, file_query($1, $2, -1), $2, force => true);
    INSERT INTO owed VALUES ($1, $2, false) ON CONFLICT (feed, day) DO UPDATE SET is_late = false;
$$;

-- One day's events.  With "settle", every file that is owed comes in.
CREATE FUNCTION live_through(n integer, settle boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    name text;
    old date;
BEGIN
    UPDATE state SET bad_rows_seen = bad_rows_seen + (
        SELECT count(*) FROM (SELECT value FROM lines UNION ALL SELECT value FROM loan UNION ALL
                              SELECT value FROM customer_zip UNION ALL
                              SELECT value FROM price_zip) v WHERE value < 0);
    INSERT INTO files
    SELECT 'orders', id, 1 + pick(9), sept(n) FROM generate_series(1, 6) id WHERE pick(2) = 0
    UNION ALL
    SELECT 'customers', id, 1 + pick(3), sept(n) FROM generate_series(1, 6) id WHERE pick(4) = 0
    UNION ALL
    SELECT 'prices', id, 1 + pick(2), sept(n) FROM generate_series(0, 2) id WHERE id = 0 OR pick(5) > 0
    UNION ALL
    SELECT 'loans', id, 1 + pick(9), sept(n) FROM generate_series(1, n) id WHERE pick(n) < 2;

    FOREACH name IN ARRAY '{orders, customers, prices, loans}'::text[] LOOP
        CASE pick(12)
            WHEN 0, 1 THEN INSERT INTO owed VALUES (name, sept(n), true);
            WHEN 2 THEN PERFORM spoil(name, sept(n));
            ELSE PERFORM deliver(name, sept(n));
        END CASE;
        old := sept(greatest(n - pick(8), 1));
        CASE pick(14)
            WHEN 0, 1 THEN
                UPDATE files SET value = 1 + pick(3) WHERE feed = name AND dt = old;
                PERFORM deliver(name, old);
            WHEN 2 THEN PERFORM spoil(name, old);
            ELSE NULL;
        END CASE;
    END LOOP;
    PERFORM deliver(feed, day)
    FROM (SELECT * FROM owed WHERE settle OR day < sept(n - 8) OR pick(3) = 0) due;

    IF pick(10) = 0 AND n > 5 THEN
        PERFORM zip_rollback((ARRAY['customer_zip', 'price_zip'])[1 + pick(2)]::regclass,
                             sept(n - 2 - pick(3)), force => true);
    END IF;

    -- Retention as maintenance would do it, were it the simulated day.
    IF pick(4) = 0 THEN
        PERFORM partition_retain(feed, 25, sept(n))
        FROM unnest('{orders, customers, prices, loans}'::regclass[]) feed
        WHERE warehouse_catalog.first_needed_day(feed) >= sept(n - 25);
    END IF;
END
$$;

CREATE FUNCTION compare(n integer, label text) RETURNS SETOF text LANGUAGE plpgsql AS $body$
BEGIN
    DROP TABLE IF EXISTS days, true_lines, true_loan, true_week;
    CREATE TEMP TABLE days AS SELECT sept(d) AS dt FROM generate_series(1, n) d;
    CREATE TEMP TABLE true_lines AS
    SELECT id, value,
           (SELECT value FROM files c WHERE feed = 'customers' AND c.id = o.id AND c.dt <= o.dt
            ORDER BY dt DESC LIMIT 1) AS level,
           (SELECT value FROM files p WHERE feed = 'prices' AND p.id = o.id % 3 AND p.dt = o.dt)
               AS price, dt
    FROM files o WHERE feed = 'orders';
    CREATE TEMP TABLE true_loan AS
    SELECT DISTINCT ON (id) id, value, sept(id) AS opened
    FROM files WHERE feed = 'loans' ORDER BY id, dt DESC;
    CREATE TEMP TABLE true_week AS
    SELECT (SELECT sum(value * price) FROM true_lines WHERE dt BETWEEN d.dt - 6 AND d.dt) AS total, dt
    FROM days d;

    RETURN QUERY SELECT bag_eq(have, want, label || ': ' || what) FROM (VALUES
        ('customer_zip', 'SELECT id, value, start_dt FROM customer_zip',
         $$SELECT id, value, dt FROM (
               SELECT *, lag(value) OVER (PARTITION BY id ORDER BY dt) AS before
               FROM files WHERE feed = 'customers') f
           WHERE value IS DISTINCT FROM before$$),
        ('price_zip', 'SELECT id, value, dt FROM price_zip, days WHERE dt BETWEEN start_dt AND end_dt',
         $$SELECT id, value, dt FROM files WHERE feed = 'prices'$$),
        ('lines', 'TABLE lines', 'TABLE true_lines'),
        ('week', 'TABLE week', 'TABLE true_week'),
        ('running', 'TABLE running',
         'SELECT (SELECT coalesce(sum(level), 0) FROM true_lines WHERE dt <= d.dt), dt FROM days d'),
        ('buyers', 'SELECT id, value_total, value_last_30d, value_last_day FROM buyers',
         format('SELECT id, sum(value), coalesce(sum(value) FILTER (WHERE dt > %L), 0), max(dt)
                 FROM true_lines GROUP BY id', sept(n - 30))),
        ('active', 'TABLE active',
         $$SELECT dt, (SELECT coalesce(sum(value), 0) FROM true_lines WHERE dt BETWEEN d.dt - 2 AND d.dt)
           FROM days d$$),
        ('loan', 'TABLE loan', 'TABLE true_loan'),
        ('lent', 'TABLE lent', 'SELECT (SELECT sum(value) FROM true_loan WHERE opened = dt), dt FROM days'),
        ('totals', 'TABLE totals',
         'SELECT (SELECT sum(total) FROM true_week) AS weeks, (SELECT sum(value) FROM true_loan)')
    ) AS tables(what, have, want);
    RETURN NEXT is_empty(format('SELECT * FROM warehouse_plan(%L, %L)', sept(1), sept(n)),
                         label || ': nothing is left to do');
END
$body$;

-- A night in five is missed; the next asks for the days since.
SELECT setseed(0.5);
CREATE TABLE script AS
SELECT seed, n, n % 12 = 0 AS settle, n % 12 = 0 OR pick(5) > 0 AS runs
FROM generate_series(1, :seeds) seed, generate_series(1, :nights) n;

SELECT CASE WHEN n = 1 THEN format('CALL set_up(%s)', seed) END,
       format('SELECT live_through(%s, %L)', n, settle),
       CASE WHEN runs THEN format('CALL warehouse_run(%L, %L)',
                                  sept(coalesce(max(n) FILTER (WHERE runs) OVER earlier, 0) + 1),
                                  sept(n)) END,
       CASE WHEN settle THEN format('SELECT compare(%s, %L)', n, format('seed %s, night %s', seed, n)) END,
       CASE WHEN n = :nights THEN $$
           SELECT is(bad_rows_seen, 0, 'no bad row was ever visible') FROM state
           UNION ALL
           SELECT ok((SELECT array_agg(outcome) @> '{built, failed, skipped}' FROM warehouse_catalog.runs) AND
                     (SELECT bool_or(expired) FROM warehouse_catalog.ledger),
                     'the nights met failures, waits and expiry')$$ END
FROM script
WINDOW earlier AS (PARTITION BY seed ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
ORDER BY seed, n \gexec

SELECT * FROM finish();
