-- Queries give the same answer with the behavior index as without, and use it where the manual says.
\ir ../lib/behavior.sql
\ir ../lib/behavior_index.sql
SELECT no_plan();
\ir ../lib/any_case.sql
SET jit = off;
SET timezone = 'America/New_York';

-- So that a table has several packs.
SET maintenance_work_mem = '1MB';

CREATE TABLE events WITH (autovacuum_enabled = off) AS
SELECT *, at AT TIME ZONE 'UTC' AS instant, at::date AS day, extract(epoch FROM at)::bigint AS tick,
       'page ' || amount * u AS url, amount / 7.0 AS price, amount > 0 AS is_credit, amount::float4 AS weight
FROM some_events(1, 24000);
CREATE INDEX events_behavior ON events USING behavior (u, at)
    INCLUDE (event, channel, amount, instant, day, tick, url, price, is_credit, weight);
VACUUM ANALYZE events;

CREATE FUNCTION is_served(way text, query text) RETURNS text LANGUAGE sql AS $$
    SELECT is(served(query), way, regexp_replace(query, '\s+', ' ', 'g'))
$$;

CREATE FUNCTION in_all_plans(way text, query text, name text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    run record;
BEGIN
    FOR run IN SELECT * FROM (VALUES (2, '64kB'), (2, '4MB'), (0, '64kB'), (0, '4MB')) AS r (workers, memory) LOOP
        CALL use_plan(run.workers, run.memory);
        RETURN NEXT is(served(query), way, format('%s: %s workers, %s', name, run.workers, run.memory));
    END LOOP;
END $$;

\set steps 'event = ''view'', event = ''cart'', event = ''pay'''
\set funnel 'funnel(''2 days'', u, at, ' :steps ')'
SELECT all_calls() AS calls \gset

SELECT is((way, from_index, from_table)::text,
          format('(counted,%s,0)', pg_relation_size('events') / current_setting('block_size')::int),
          'a vacuumed table is read from the index alone')
FROM index_use(format('SELECT %s FROM events', :'funnel'));
SELECT in_all_plans('counted', format('SELECT %s FROM events', :'calls'), 'all four aggregates');
SELECT in_all_plans('scanned', format('SELECT channel, %s FROM events GROUP BY 1', :'calls'), 'GROUP BY');

-- Arguments.
SELECT is_served('counted', format('SELECT %s FROM events', call)) FROM unnest(ARRAY[
    all_calls('u', 'instant'), all_calls('u', 'day'), all_calls('u', 'at::date'), all_calls('u', 'instant::date'),
    all_calls('u', $$date_trunc('week', instant)$$), all_calls('u', $$date_trunc('hour', at)$$),
    format('funnel(100000, u, tick, %s), funnel(500, u, amount, %1$s)', :'steps'),
    format($$funnel('2 days', u, at, 'consecutive', %s), funnel('2 days', u, at, 'any_order', %1$s)$$, :'steps'),
    $$funnel(NULL::interval, u, at, event = 'view', unless(event = 'help'), event IS NULL, NULL, true)$$,
    $$funnel('9 days', u, at, event = 'view' AND amount > 0, url LIKE '%7', price > 3.5 OR is_credit, u % 2 = 0)$$,
    $$funnel_by(instant::date, '1 day', u, at, true, true), funnel_by('all', '1 day', u, at, true, event = 'pay')$$,
    $$funnel_by((channel, is_credit), '1 day', u, at, true, true), funnel_by(round(price), '1 day', u, at, true)$$,
    $$funnel_by(url, '1 day', u, at, amount > 900, true), funnel_by(weight, '1 day', u, at, weight < -990)$$,
    $$cohort_retention(u, instant, 'day', 9, event = 'pay', event = 'view'), cohort_retention(u, day, 'month', 1)$$,
    $$cohort_retention(u, at, 'week', 2, event = 'pay' AND day < '2024-03-10', false, 'unbounded')$$,
    $$paths(u, at, amount % 3, true, 4, NULL), paths(u, at, url, is_credit, 2, '1 day')$$,
    format('%s FILTER (WHERE channel = ''app''), %1$s FILTER (WHERE amount > 0 AND event <> ''cart'')', :'funnel'),
    format('(%s)[2] + 1, %1$s', :'funnel')]) AS call;

-- Conditions.
SELECT is_served('counted', format('SELECT %s, cohort_retention(u, at, ''day'', 2) FROM events WHERE %s', :'funnel', condition))
FROM unnest(ARRAY[
    $$channel = 'app'$$, $$channel IS NULL$$, $$channel IN ('app', 'web') AND event <> 'help'$$, $$channel = 'none'$$,
    $$at >= '2024-03-10 02:30' AND at < '2024-03-20'$$, $$'2024-03-10 02:30' >= at$$, $$at > date '2024-03-27'$$,
    $$at < timestamptz '2024-03-10 03:15-04'$$, $$instant <= timestamp '2024-03-10 02:30'$$, $$at > '2030-01-01'$$,
    $$instant < now() - interval '1 day'$$, $$at::date = '2024-03-12'$$, $$day BETWEEN '2024-03-05' AND '2024-03-09'$$,
    $$at > (SELECT timestamp '2024-03-15')$$, $$at > (SELECT NULL::timestamp)$$, $$amount < -998$$, $$amount >= 5::bigint$$,
    $$u > 100$$, $$u = 7$$, $$u IS NULL$$, $$at IS NULL$$, $$amount <> 0 AND 1000 / amount > 3$$, $$is_credit$$,
    $$weight > 0$$, $$amount > u$$, $$now() IS NOT NULL$$]) AS condition;

SELECT is_served(way, format(query, :'funnel')) FROM (VALUES
    ('counted', 'SELECT 1 FROM events HAVING (%s)[1] > 5'),
    ('counted', 'SELECT %s FROM events HAVING (%1$s)[1] < 5'),
    ('counted', 'SELECT * FROM funnel_report((SELECT %s FROM (SELECT * FROM events WHERE amount > 0) AS e))'),
    ('counted', 'SELECT n, (SELECT %s FROM events WHERE amount > n) FROM generate_series(-900, 1200, 700) AS n'),
    ('counted', $$SELECT (SELECT funnel(n * interval '1 h', u, at, event = e, true) FROM events)
                  FROM (VALUES (1, 'view'), (9, 'pay')) AS v (n, e)$$),
    ('from the table', 'SELECT %s FROM events WHERE now() IS NULL'),
    ('scanned', 'SELECT %s, count(*), count(u), sum(price), max(url) FROM events'),
    ('scanned', 'SELECT %s FROM events WHERE random() < 2'),
    ('scanned', 'SELECT %s FROM events WHERE event NOT IN (SELECT ''help'' FROM generate_series(1, 2))'),
    ('scanned', 'SELECT %s FROM events JOIN (VALUES (''app''), (''web'')) AS c (channel) USING (channel)'),
    ('scanned', 'SELECT channel, %s FROM events GROUP BY ROLLUP (channel)'),
    ('scanned', 'SELECT funnel(''1 day'', u %% 10, at, true, true), funnel(''1 day'', url, at, true, true) FROM events'),
    ('scanned', 'SELECT funnel(''1 day'', amount, at, true, true) FROM events'),
    ('plain', 'SELECT %s FROM events WHERE rest <> '''''),
    ('plain', 'SELECT %s FROM events WHERE ctid > ''(3,0)'''),
    ('plain', 'SELECT %s FROM events WHERE events IS NOT NULL'),
    ('plain', 'SELECT %s FROM events TABLESAMPLE BERNOULLI (50) REPEATABLE (1)'),
    ('plain', 'SELECT count(u) FROM events')) AS cases (way, query);

SELECT throws_like($$SELECT funnel(amount * interval '1 s', u, at, true) FROM events WHERE amount > 0$$,
                   '"within" must be the same%', 'a window that varies is refused');
SELECT throws_like($$SELECT cohort_retention(u, at, 'year', 1) FROM events$$, 'unknown period%', 'so is a bad period');
SELECT throws_like($$SELECT funnel('-1 day', u, at, true) FROM events WHERE u IS NULL$$,
                   '"within" cannot be negative', 'and a bad window, though no row has a user');
SELECT throws_like($$SELECT funnel((u IS NULL)::int * interval '1 s', u, at, true) FROM events$$,
                   '"within" must be the same%', 'and one that differs only in such rows');

-- Types of users, and numbers that need all their bits.
CREATE FUNCTION with_users(expression text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE keyed AS SELECT %s AS u, at, event, channel FROM some_events(1, 6000)', expression);
    CREATE INDEX ON keyed USING behavior (u, at) INCLUDE (event, channel);
    RETURN NEXT is(served(format('SELECT %s FROM keyed', all_calls())), 'from the table',
                   'the transaction that loaded the rows reads the table');
END $$;
SELECT format('SELECT with_users(%L)', users),
       'INSERT INTO keyed SELECT * FROM keyed LIMIT 500', 'ANALYZE keyed',
       format('SELECT in_all_plans(%L, %L, %L)', way, format('SELECT %s FROM keyed', :'calls'), users), 'DROP TABLE keyed'
FROM (VALUES ('u::int2', 'counted'), ('u::int4', 'counted'), ('hashint8extended(u, 0)', 'counted'),
             ('md5(u::text)::uuid', 'counted'), ('nullif(u, 0)::varchar', 'counted'),
             ('repeat(u::text, abs(u::int) % 90)', 'counted'), ('lpad((u / 30)::text, abs(u::int) % 30)', 'counted'),
             ('int8send(u)', 'counted')) AS types (users, way)
UNION ALL
SELECT $$SELECT with_users('(CASE WHEN amount > 0 THEN ''a'' ELSE ''A'' END || u) COLLATE any_case')$$, 'ANALYZE keyed', NULL,
       format('SELECT is_served(''scanned'', %L)', format('SELECT %s FROM keyed', :'calls')), 'DROP TABLE keyed'
WHERE :'icu' \gexec

-- Several portions.  The first rows lie in one month, so a cohort there needs only the users of a page.
CREATE FUNCTION keyed_events(count integer, least_user integer, users integer)
RETURNS TABLE (serial integer, stepped bigint, id uuid, name text, at timestamp, event text, url text) LANGUAGE sql AS $$
    SELECT u, 5000000000 + u * 3, md5(u::text)::uuid, lpad(u::text, 4 + abs(u) % 14), timestamp '2024-03-01' + n * interval '80 s',
           ('{view,view,cart,pay}'::text[])[1 + abs(hashint4(-n) % 4)], repeat('page ', 4) || n % 5000
    FROM generate_series(1, count) AS n, LATERAL (SELECT least_user + abs(hashint4(n) % users)) AS users (u)
$$;
CREATE TABLE keyed WITH (autovacuum_enabled = off) AS SELECT * FROM keyed_events(42000, 1000, 3127);
SELECT format('CREATE INDEX ON keyed USING behavior (%s, at) INCLUDE (%s)', key, included)
FROM (VALUES ('serial', 'event'), ('stepped', 'event'), ('id', 'event'), ('name', 'event'), ('name', 'url')) AS i (key, included) \gexec
INSERT INTO keyed SELECT * FROM keyed_events(2000, -500, 6000);
ANALYZE keyed;
SELECT is_served('counted', format($$SELECT cohort_retention(%s, at, 'month', 2), cohort_retention(%1$s, at, 'day', 40),
                                            funnel('9 hours', %1$s, at, %s) FROM keyed$$, key, :'steps'))
FROM unnest('{serial,stepped,id,name}'::text[]) AS key;
SELECT is_served('counted', $$SELECT cohort_retention(id, at, 'month', 2) FROM keyed WHERE event = 'pay' AND id::text < '1'$$);
SELECT is_served('counted', $$SELECT cohort_retention(name, at, 'month', 2), paths(name, at, url, true, 1, NULL) FROM keyed$$);

-- Where nearly every block has changed, some ranges are read without a check.
DELETE FROM keyed WHERE serial % 20 = 0 AND at < '2024-03-25';
SELECT is_served('counted', format($$SELECT funnel('9 hours', serial, at, %s) FROM keyed$$, :'steps'));
DROP TABLE keyed;

-- Cohorts over more periods than a user's bits have room for, at first and at all.
SELECT in_all_plans('counted', format($$SELECT cohort_retention(u, day + amount / %s, 'day', 40, event = 'pay', event <> 'pay'),
                                               cohort_retention(u, day + amount / %1$s, 'day', 70, true, event = 'pay', 'unbounded')
                                        FROM events WHERE u BETWEEN 1 AND 20$$, divisor), 'days spread by ' || divisor)
FROM unnest('{1,20}'::int[]) AS divisor;

-- Values that are left to the table, and values that only deleted rows have.
CREATE TABLE odd WITH (autovacuum_enabled = off) AS SELECT * FROM some_events(1, 6000);
UPDATE odd SET event = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) AS n) WHERE amount = 5;
UPDATE odd SET channel = repeat('long', 5000) WHERE amount = 6;
INSERT INTO odd VALUES (1, 'infinity', NULL, 'never', 0), (2, '-infinity', 'view', 'never', 0);
ALTER TABLE odd ADD COLUMN later integer DEFAULT 7;
CREATE INDEX ON odd USING behavior (u, at) INCLUDE (event, channel, amount, later);
VACUUM ANALYZE odd;
SELECT is_served('counted', format('SELECT %s FROM odd WHERE isfinite(at) AND later = 7', :'calls'));
SELECT is_served('counted', format('SELECT %s FROM odd WHERE at::date < ''2025-01-01'' AND at > ''-infinity''', :'calls'));
SELECT is_served('counted', 'SELECT paths(u, at, event, true, 2, NULL) FROM odd WHERE u = 1');
SELECT throws_like(format('SELECT %s FROM odd', call), '%cannot be infinite', 'an infinite time is refused')
FROM unnest(ARRAY[:'funnel', $$cohort_retention(u, at, 'day', 1)$$, 'paths(u, at, event, true, 2, NULL)']) AS call;
DELETE FROM odd WHERE amount = 0;
SELECT is_served('counted', $$SELECT funnel('1 day', u, at, 1 / amount = 0, true) FROM odd$$);
SELECT is_served('counted', $$SELECT funnel('1 day', u, at, 1 / length(nullif(event, 'x')) = 0,
                                            1 / (event <> 'help')::int = 1) FROM odd WHERE event <> 'help'$$);

-- A value comes back with the header that it has in the table, which is long if its storage was plain.
CREATE TABLE headers WITH (autovacuum_enabled = off) AS SELECT u::text, at, event, repeat('x', amount % 200) AS url FROM some_events(1, 2000);
ALTER TABLE headers ALTER u SET STORAGE PLAIN, ALTER event SET STORAGE PLAIN, ADD later text DEFAULT 'old';
INSERT INTO headers SELECT u, at, event || '', amount, 'old' FROM some_events(2001, 3000);
CREATE INDEX ON headers USING behavior (u, at) INCLUDE (event, url, later);
VACUUM ANALYZE headers;
SELECT is_served(way, format(query, name))
FROM unnest('{u,event,url,later}'::text[]) AS name, (VALUES
    ('counted', $$SELECT funnel_by(pg_column_size(%I), '1 day', u, at, true, pg_column_size(%1$I) < 6) FROM headers$$),
    ('scanned', $$SELECT funnel('1 day', u, at, true), sum(pg_column_size(%I)) FROM headers$$)) AS cases (way, query);

-- Partitions: one has other column numbers, one another index, and one none.
CREATE TABLE parts (LIKE odd) PARTITION BY RANGE (at);
CREATE TABLE parts_1 PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ('2024-03-08');
CREATE TABLE parts_2 (gone int, later int, rest text, amount int, channel text, event text, at timestamp, u bigint);
ALTER TABLE parts_2 DROP COLUMN gone;
ALTER TABLE parts ATTACH PARTITION parts_2 FOR VALUES FROM ('2024-03-08') TO ('2024-03-15');
CREATE TABLE parts_3 PARTITION OF parts FOR VALUES FROM ('2024-03-15') TO ('2024-03-22') PARTITION BY HASH (u);
CREATE TABLE parts_3a PARTITION OF parts_3 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parts_3b PARTITION OF parts_3 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE parts_4 PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT * FROM some_events(1, 24000);
CREATE INDEX ON parts_1 USING behavior (u, at) INCLUDE (event, channel);
CREATE INDEX ON parts_2 USING behavior (u, at) INCLUDE (amount, channel, event);
CREATE INDEX ON parts_3a USING behavior (u, at) INCLUDE (event, channel);
CREATE INDEX ON parts_3b USING behavior (amount, at) INCLUDE (u, event, channel);
VACUUM ANALYZE parts;
SELECT in_all_plans('counted', format('SELECT %s FROM parts', :'calls'), 'partitions');
SELECT in_all_plans('counted', format($$SELECT (SELECT %s FROM parts WHERE at >= day AND at < day + 9)
                                        FROM (VALUES (date '2024-03-01'), ('2024-03-20'), ('2024-03-09')) AS v (day)$$, :'funnel'),
                    'partitions that are pruned anew for each row');
SELECT is((index_use(format('SELECT %s FROM parts WHERE at < %s', :'funnel', bound))).from_index,
          pg_relation_size('parts_1') / current_setting('block_size')::int, 'pruning by ' || bound)
FROM unnest(ARRAY[$$'2024-03-08'$$, $$to_date('20240308', 'YYYYMMDD')$$, $$(SELECT timestamp '2024-03-08')$$]) AS bound;
SET enable_partitionwise_aggregate = on;
SELECT in_all_plans('counted', format('SELECT %s FROM parts', :'calls'), 'partitionwise aggregation');
RESET enable_partitionwise_aggregate;
SET parallel_leader_participation = off;
SELECT in_all_plans('counted', format('SELECT %s FROM parts', :'calls'), 'an idle leader');
RESET parallel_leader_participation;

CREATE TABLE heir (extra int) INHERITS (odd);
INSERT INTO heir SELECT * FROM some_events(6001, 9000);
CREATE INDEX ON heir USING behavior (u, at) INCLUDE (channel, event);
SELECT in_all_plans('counted', format('SELECT %s FROM odd', :'calls'), 'inheritance');

-- A plan that is kept, and a Gather that is run again.
SET plan_cache_mode = force_generic_plan;
PREPARE kept (interval, text) AS SELECT funnel($1, u, at, event = $2, true) FROM parts WHERE at > now() - 10000 * $1;
CREATE TABLE from_kept AS EXECUTE kept('3 days', 'pay');
SELECT is((TABLE from_kept), (SELECT funnel('3 days', u, at, event = 'pay', true) FROM parts WHERE rest <> ''), 'a generic plan');
RESET plan_cache_mode;
CALL use_plan(2, '4MB');
SET enable_material = off;
SELECT format('SELECT * FROM (VALUES (1), (2), (3)) AS v (n) LEFT JOIN (SELECT %s AS f FROM parts) AS p ON f[n] > 0', :'funnel') AS again \gset
SELECT matches(plan_of(:'again'), '"Node Type": "Gather",[^}]*"Actual Loops": 3', 'the Gather runs three times');
SELECT is_served('counted', :'again');
RESET enable_material;
CALL use_plan(0, '4MB');
SELECT is((SELECT count(*) FROM pg_ls_tmpdir() AS f, pg_ls_dir('base/pgsql_tmp/' || name)), 0::bigint, 'no file is left');

-- A B-tree that finds few rows is kept for a costly condition, and for a table that has changed all over.
CREATE TABLE tenants WITH (autovacuum_enabled = off) AS SELECT *, row_number() OVER () AS n FROM some_events(1, 40000);
CREATE INDEX ON tenants (n);
CREATE INDEX ON tenants USING behavior (u, at) INCLUDE (event, n);
VACUUM ANALYZE tenants;
SELECT is_served('counted', format('SELECT %s FROM tenants WHERE n < 9000', :'funnel'));
SELECT is_served('plain', format('SELECT %s FROM tenants WHERE n = ANY (array(SELECT generate_series(1, 900, 9)))', :'funnel'));
DELETE FROM tenants WHERE n % 50 = 0;
SELECT is_served('plain', format('SELECT %s FROM tenants WHERE n < 9000', :'funnel'));
SELECT is_served('plain', format('SELECT %s FROM tenants', :'funnel'));

-- Rights.
CREATE ROLE behavior_index_reader;
GRANT SELECT (u, at, event, channel) ON events TO behavior_index_reader;
CREATE FUNCTION is_spied(channel text) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.0001 AS $$
BEGIN
    ASSERT channel = 'app', 'a hidden value was seen';
    RETURN true;
END $$;
ALTER TABLE events ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON events USING (lower(channel) = 'app' AND amount > 0);
SELECT answer(format('SELECT %s FROM events WHERE channel = ''app'' AND amount > 0', :'funnel')) AS allowed \gset
SET ROLE behavior_index_reader;
SELECT is(answer(format('SELECT %s FROM events', :'funnel')), :'allowed', 'row security holds');
SELECT is_served('counted', $$SELECT funnel('1 day', u, at, is_spied(channel), true) FROM events WHERE is_spied(channel)$$);
SELECT throws_like($$SELECT funnel('1 day', u, at, price > 0) FROM events$$, 'permission denied%', 'column privileges hold');
RESET ROLE;
DROP OWNED BY behavior_index_reader;
DROP ROLE behavior_index_reader;

-- Definitions.
CREATE TABLE no_parts (LIKE events) PARTITION BY RANGE (at);
SELECT throws_like(format('CREATE INDEX ON %s USING behavior %s', target, definition), problem, target || definition)
FROM unnest('{events,no_parts}'::text[]) AS target, (VALUES
    ('(u)', '%must have two key columns%'), ('(u, at, event)', '%must have two key columns%'),
    ('(price, at)', 'data type numeric has no default operator class%'), ('(u, event)', '%times of type text'),
    ('(at, u)', '%users of type timestamp%'),
    ('((u + 1), at)', '%cannot have expressions'), ('(u, at) WHERE u > 0', '%cannot have a WHERE%'),
    ('(u, at) WITH (fillfactor = 50)', '%no storage parameters'), ('(u, at DESC)', '%does not support ASC/DESC%')
) AS cases (definition, problem);
BEGIN;
DECLARE unread CURSOR FOR SELECT :funnel FROM events;
SELECT throws_like('DROP INDEX events_behavior', '%being used by active queries%', 'a cursor keeps it from being dropped');
COMMIT;
SELECT throws_like('CLUSTER events USING events_behavior', '%does not support clustering', 'CLUSTER on it');

SELECT * FROM finish();
