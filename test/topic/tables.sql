-- Kinds of keys, values and tables, and the life of a definition.
\ir ../lib/topic.sql
SELECT no_plan();

CREATE TABLE source (id integer, day date, n integer, brand varchar(5),
                     at date GENERATED ALWAYS AS (day) STORED);
INSERT INTO source SELECT id, date '2024-03-01' + d, id + d, 'b' || d
FROM generate_series(1, 50) id, generate_series(0, 5) d WHERE (id + d) % 3 > 0;

-- Inserts, updates and a delete, and then the difference from the aggregate.
CREATE FUNCTION exercise(target text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM topic_define(target, 'source', '{id}', 'day', '{n}', '{2}', '{brand}');
    PERFORM topic_merge(target, '2024-03-01');
    INSERT INTO source VALUES (99, '2024-03-06', 1);
    PERFORM topic_merge(target, '2024-03-06');
    DELETE FROM source WHERE id = 99;
    PERFORM topic_merge(target, '2024-03-06');
    RETURN topic_difference(target, 'source', '2024-03-06');
END
$$;

CREATE TABLE reordered (gone integer, n_total bigint, brand text, note text DEFAULT 'kept', id bigint);
ALTER TABLE reordered DROP gone;
CREATE INDEX ON reordered (n_total);
SELECT is(exercise('reordered'), NULL, 'an existing table is matched by name');
SELECT is((SELECT string_agg(DISTINCT note, ',') FROM reordered), 'kept', 'its own columns are kept');
SET enable_seqscan = off;
SELECT is((SELECT sum(n_total) FROM reordered WHERE n_total > 0), (SELECT sum(n)::numeric FROM source),
          'and its indexes');
RESET enable_seqscan;

CREATE TABLE hashed (id integer) PARTITION BY HASH (id);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
SELECT is(exercise('hashed'), NULL, 'a partitioned target');

CREATE TABLE computed (id integer, n_total bigint, note bigint GENERATED ALWAYS AS (n_total * 2) STORED);
SELECT is(exercise('computed'), NULL, 'a target with a generated column');
SELECT is_empty('SELECT FROM computed WHERE note <> n_total * 2', 'which is kept up');

CREATE TABLE limited (id integer, n_total bigint CHECK (n_total < 100));
SELECT throws_ok($$SELECT exercise('limited')$$, '23514', NULL, 'constraints hold on update');

CREATE TABLE muted (id integer);
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER skip BEFORE UPDATE ON muted FOR EACH ROW EXECUTE FUNCTION skip();
SELECT throws_ok($$SELECT exercise('muted')$$, '09000', NULL, 'a trigger may not skip rows');

CREATE TABLE filled AS SELECT 777 AS id;
SELECT throws_like($$SELECT exercise('filled')$$, '%rows that no merge wrote', 'strange rows are guarded');
SELECT topic_merge(topic_define('filled', 'source', '{id}', 'day', '{n}'), '2024-03-06', true);
SELECT is(topic_difference('filled', 'source', '2024-03-06'), NULL, 'and replaced by force');

-- The definition.
SELECT is(exercise('plain'), NULL, 'a created target');
CREATE TABLE columns_before AS SELECT xmin::text AS version FROM pg_attribute WHERE attrelid = 'plain'::regclass;
SELECT topic_define('plain', 'source', '{id}', 'day', '{n}', '{2,2}', '{brand}');
SELECT bag_eq($$SELECT xmin::text AS version FROM pg_attribute WHERE attrelid = 'plain'::regclass$$,
              'TABLE columns_before', 'defining again alters nothing');
SELECT is(topic_merge('plain', '2024-03-06'), 0::bigint, 'and rebuilds nothing');
SELECT throws_ok($$SELECT topic_define('plain', 'source', '{id,brand}', 'day', '{n}')$$, '42P16', NULL,
                 'the key cannot change once rows are merged');
SELECT topic_define('rekeyed', 'source', '{id}', 'day', '{n}');
SELECT topic_merge(topic_define('rekeyed', 'source', '{id,brand}', 'day', '{n}'), '2024-03-06');
SELECT is(topic_difference('rekeyed', 'source', '2024-03-06'), NULL, 'but it can before');

CREATE SCHEMA dwt;
ALTER TABLE plain RENAME TO moved;
ALTER TABLE moved SET SCHEMA dwt;
ALTER TABLE source RENAME TO old_source;
CREATE TABLE source AS SELECT brand::text, n::numeric, day, at, id::smallint FROM old_source;
INSERT INTO source VALUES ('b6', 0.5, '2024-03-07', '2024-03-07', 1);
SELECT throws_like($$SELECT topic_merge('dwt.moved', '2024-03-07')$$, '%"id"%integer to smallint',
                   'a column that has become narrower is named');
SELECT topic_merge(topic_define('dwt.moved', 'source', '{id}', 'day', '{n}', '{2}', '{brand}'), '2024-03-07');
SELECT is(topic_difference('dwt.moved', 'source', '2024-03-07'), NULL,
          'a renamed topic follows a source made again with other types');
ALTER TABLE dwt.moved ALTER brand TYPE varchar(5);
INSERT INTO source VALUES ('too long', 1, '2024-03-08', '2024-03-08', 1);
SELECT throws_ok($$SELECT topic_merge('dwt.moved', '2024-03-08')$$, '22001', NULL, 'text is never cut');
ALTER TABLE dwt.moved ALTER brand TYPE text;
SELECT topic_merge('dwt.moved', '2024-03-08');
SELECT is(topic_difference('dwt.moved', 'source', '2024-03-08'), NULL, 'the sums follow a widened column');

DROP TABLE dwt.moved;
SELECT hasnt_table('plain_daily_sums', 'the sums are dropped with their topic');
SELECT warehouse_forget('hashed');
SELECT hasnt_table('hashed_daily_sums', 'and when it is forgotten');
SELECT isnt_empty('TABLE hashed', 'which keeps its rows');
SELECT topic_define('dwt.inside', 'source', '{id}', 'day', '{n}');
SELECT lives_ok('DROP SCHEMA dwt CASCADE', 'both can be dropped at once');

-- Values.
CREATE DOMAIN code AS text NOT NULL;
CREATE TABLE "奇 ""odd""" ("键 a" code, "select" numeric, "日" date, "金额" real, doc json, long text,
    measure_with_a_name_of_the_full_sixty_three_bytes_that_is_legal smallint);
INSERT INTO "奇 ""odd""" VALUES
    ('x', 1.0, '2024-03-01', 0.1, '{"a": 1}', (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 999) i), 32767),
    ('x', 1.00, '2024-03-01', 0.2, '{"a": 2}', NULL, 32767),
    ('x', 1, '2024-03-02', 0.7, NULL, 'short', 1);
SELECT topic_merge(topic_define('"主题 1"', '"奇 ""odd"""', '{键 a,select}', '日',
    '{金额,measure_with_a_name_of_the_full_sixty_three_bytes_that_is_legal}', '{30}', '{doc,long}'), '2024-03-02');
SELECT is((SELECT ("金额_total", doc::text, measure_with_a_name_of_the_full_sixty_three_bytes_that_is_total)::text
           FROM "主题 1"), '(1.0,"{""a"": 2}",65535)', 'any names; equal keys; exact floats; ties without an order');
UPDATE "奇 ""odd""" SET long = NULL;
DELETE FROM "奇 ""odd""" WHERE "日" = '2024-03-01';
SELECT topic_merge('"主题 1"', '2024-03-02');
SELECT is((SELECT length(long) FROM "主题 1"), 999 * 32, 'a long value comes back from the sums');

CREATE TABLE crowd AS
SELECT i % 2 AS id, date '2024-03-01' + i % 3 AS day, timestamp '2024-03-01' + i % 3 * interval '1 d' + i * interval '1 s' AS at,
       i * 0.01 AS n, 'v' || i AS brand FROM generate_series(1, 30000) i
UNION ALL SELECT i, '2024-03-02', '2024-03-02', 1, NULL FROM generate_series(2, 30000) i;
CREATE INDEX ON crowd (id);
SET maintenance_work_mem = '1MB';
SELECT topic_merge(topic_define('spilled', 'crowd', '{id}', 'at', '{n}', '{2}', '{brand}'), '2024-03-03');
SELECT topic_merge('spilled', '2024-03-04');
SELECT is(topic_difference('spilled', 'crowd', '2024-03-04'), NULL, 'crowded keys, and sorts that spill');

-- A night touches only the keys that changed or left a window.
BEGIN;
INSERT INTO crowd VALUES (7, '2024-03-05', '2024-03-05', 1);
SELECT pg_stat_get_xact_tuples_returned('spilled'::regclass) + pg_stat_get_xact_tuples_returned('spilled_pkey'::regclass) AS before \gset
SELECT is(topic_merge('spilled', '2024-03-05'), 3::bigint, 'a quiet night writes three rows');
SELECT cmp_ok(pg_stat_get_xact_tuples_returned('spilled'::regclass) + pg_stat_get_xact_tuples_returned('spilled_pkey'::regclass) - :before,
              '<', 20::bigint, 'and reads few more');
COMMIT;

SELECT * FROM finish();
