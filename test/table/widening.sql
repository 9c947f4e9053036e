-- Columns follow the type of their input when it widens, in every kind of node.
\ir ../lib/pipeline.sql
\set ON_ERROR_STOP off
SELECT plan(46);

CREATE FUNCTION type_of(t regclass, c name) RETURNS text LANGUAGE sql
RETURN (SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = t AND attname = c);

CALL start_over();
CREATE TABLE sold (id integer, qty integer, rate numeric(6, 2), code varchar(4), seen date, dt date);
INSERT INTO sold VALUES (1, 2, 1.25, 'abcd', sept(1), sept(1));
SELECT zip_define('zipper', 'sold', '{id}', 'dt'),
       topic_define('topic', 'sold', '{id}', 'dt', '{qty}', latest => '{rate, code, seen}'),
       model_define('daily', 'SELECT * FROM sold WHERE dt = $1'),
       model_define('whole', 'TABLE sold', 'table'),
       model_define('upsert', 'SELECT * FROM sold WHERE dt = $1', 'upsert', key => '{id}');
CREATE TABLE rounded (id integer, qty numeric(5, 1), rate numeric(6, 2));
SELECT model_define('rounded', 'SELECT id, qty, rate FROM sold WHERE dt = $1', 'upsert', key => '{id}');
CALL warehouse_run(sept(1));
ALTER TABLE rounded ALTER rate TYPE numeric(4, 1);

ALTER TABLE sold ALTER id TYPE bigint, ALTER qty TYPE numeric(8, 2), ALTER rate TYPE numeric(8, 4),
    ALTER code TYPE varchar(20), ALTER seen TYPE timestamp;
INSERT INTO sold VALUES (1, 1.49, 1.2549, 'abcdefgh', sept(1) + time '18:30', sept(2));
CALL warehouse_run(sept(2));
SELECT results_eq(format('SELECT qty, rate, code::text, seen FROM %s ORDER BY qty LIMIT 1', node),
                  'SELECT qty, rate, code::text, seen FROM sold WHERE dt = sept(2)', node || ' loses nothing')
FROM unnest('{zipper, daily, whole, upsert}'::text[]) node;
SELECT results_eq('SELECT qty_total, rate, code::text, seen FROM topic',
                  $$VALUES (3.49, 1.2549, 'abcdefgh', sept(1) + time '18:30')$$, 'nor does a topic');
SELECT results_eq('SELECT qty FROM zipper ORDER BY start_dt', 'VALUES (2), (1.49)', 'history stays');
SELECT results_eq('TABLE rounded', 'VALUES (1::bigint, 1.5, 1.3)',
                  'a type that the user gave, at first or later, is kept');

ALTER TABLE sold ALTER qty TYPE real;
SELECT throws_ok($$SELECT zip_merge('zipper', sept(3))$$, '42804',
                 'the input of column "qty" of "zipper" has changed from numeric(8,2) to real');
CALL warehouse_run(sept(3), targets => '{daily}');
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%column "qty" of "daily" has changed%', 'so in a model');
SELECT throws_like($$SELECT zip_define('zipper', 'sold', '{id}', 'dt')$$, '%"qty"%has changed%',
                   'defining again does not accept a cast that may round');
ALTER TABLE zipper ALTER qty TYPE real;
SELECT lives_ok($$SELECT zip_merge('zipper', sept(3))$$, 'changing the column does');

ALTER TABLE sold ALTER code TYPE varchar(10);
SELECT throws_like($$SELECT topic_merge('topic', sept(3))$$, '%"code" of "topic" has changed%',
                   'a narrower input is an error too');
SELECT zip_define('zipper', 'sold', '{id}', 'dt');
SELECT lives_ok($$SELECT zip_merge('zipper', sept(3))$$, 'until the table is defined again');
ALTER TABLE sold ALTER code TYPE text;
SELECT FROM zip_merge('zipper', sept(3));
SELECT is(type_of('zipper', 'code'), 'text', 'after which the column still follows');

CALL start_over();
SELECT model_define('share', 'SELECT count(*) / 4 AS part FROM src', 'table');
CALL warehouse_run(sept(10));
SELECT model_define('share', 'SELECT count(*) / 4.0 AS part FROM src', 'table');
CALL warehouse_run(sept(10));
SELECT is((SELECT part::numeric FROM share), 2.5, 'a new query widens its column');

SELECT model_define('m', 'SELECT amount FROM src WHERE dt = $1');
CREATE VIEW over_m AS TABLE m;
SELECT throws_like($$SELECT model_define('m', 'SELECT amount / 2.0 AS amount FROM src WHERE dt = $1')$$,
                   'cannot alter type of a column used by a view%', 'a column that cannot widen is an error');

-- As after an upgrade.
DROP VIEW over_m;
SELECT model_define('m', 'SELECT id, amount FROM src WHERE dt = $1');
ALTER TABLE m ALTER id TYPE smallint;
DELETE FROM warehouse_catalog.input_types;
CALL warehouse_run(sept(1), targets => '{m}');
ALTER TABLE src ALTER id TYPE bigint, ALTER amount TYPE bigint;
CALL warehouse_run(sept(2), targets => '{m}');
SELECT is(type_of('m', 'id') || ', ' || type_of('m', 'amount'), 'smallint, bigint',
          'with no types remembered, the columns that have their input''s follow from then on');

CREATE DOMAIN cents AS numeric(10, 2) CHECK (VALUE > 0);
CREATE FUNCTION after_change(old text, new text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    PERFORM model_define('t', format('SELECT NULL::%s AS x', old), 'table');
    PERFORM model_define('t', format('SELECT NULL::%s AS x', new), 'table');
    RETURN type_of('t', 'x');
EXCEPTION WHEN datatype_mismatch THEN
    RETURN 'refused';
END
$$;
SELECT is(after_change(old, new), wanted, old || ' to ' || new)
FROM (VALUES ('int2', 'int8', 'bigint'), ('int8', 'int4', 'bigint'), ('int8', 'numeric', 'numeric'),
             ('int4', 'float8', 'double precision'), ('int8', 'float8', 'refused'),
             ('int4', 'float4', 'refused'), ('float4', 'float8', 'double precision'),
             ('float8', 'numeric', 'refused'), ('numeric', 'float8', 'refused'),
             ('int4', 'numeric(5, -2)', 'refused'), ('int4', 'cents', 'numeric(10,2)'),
             ('cents', 'numeric(12, 2)', 'numeric(12,2)'), ('numeric(6, 2)', 'numeric', 'numeric'),
             ('numeric(6, 2)', 'numeric(6, 3)', 'numeric(6,3)'),
             ('numeric(8, 2)', 'numeric(6, 2)', 'numeric(8,2)'),
             ('char(2)', 'char(3)', 'character(3)'), ('char(2)', 'text', 'text'),
             ('text', 'varchar(9)', 'text'), ('int4', 'text', 'refused'), ('json', 'jsonb', 'refused'),
             ('date', 'timestamptz', 'timestamp with time zone'), ('timestamp', 'timestamptz', 'refused'),
             ('timestamp(0)', 'timestamp(3)', 'timestamp(3) without time zone'),
             ('time(0)', 'time', 'time without time zone'), ('interval day', 'interval', 'interval'),
             ('bit(2)', 'bit(3)', 'refused'), ('int4[]', 'int8[]', 'bigint[]'),
             ('varchar(2)[]', 'varchar(3)[]', 'character varying(3)[]'),
             ('int8[]', 'float4[]', 'refused')) change(old, new, wanted);

SELECT * FROM finish();
