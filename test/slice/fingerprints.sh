#!/usr/bin/env bash
# Fingerprints depend on values alone: not on storage, OIDs, settings or the server's version.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start fingerprints "fsync = off" "client_min_messages = warning"
new_database first
sql -f "$ROOT/test/lib/slice.sql"

# Each type has values that differ as little as they can.
sql << 'SQL'
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE DOMAIN moods AS mood[];
CREATE TYPE pair AS (a text, gone int, b moods);
ALTER TYPE pair DROP ATTRIBUTE gone;
CREATE TYPE mood_range AS RANGE (subtype = mood);
CREATE TABLE cases (type text, samples text[]);
INSERT INTO cases VALUES
    ('bool', '{t,f}'), ('int2', '{0,-1}'), ('int8', '{0,-1,4294967295}'), ('oid', '{0,4294967295}'), ('"char"', '{a,b}'),
    ('float4', '{0,-0,NaN,Infinity}'), ('float8', '{0,NaN,1e-300}'), ('numeric', '{1,1.0,NaN}'), ('name', '{a,ab}'),
    ('interval', '{1 day,24 hours}'), ('timetz', '{12:00+00,13:00+01}'), ('inet', '{10.0.0.1,10.0.0.1/8}'),
    ('text', ARRAY['', 'a', repeat('a', 200), repeat('a', 201), repeat('ab', 100000), repeat('ab', 99999) || 'ac']),
    ('jsonb', ARRAY['{"a": [1]}', '{"a": [1.0]}', 'null']), ('tsvector', '{a:1 bc:2,a:1 bc:3}'), ('tsquery', '{a & bc,a | bc}'),
    ('mood', '{calm,cross}'), ('moods', ARRAY['{}', '{NULL}', '{calm}', '[0:0]={calm}', '{{calm}}', '{calm,NULL}', '{NULL,calm}']),
    ('text[]', ARRAY['{a,b}', '{ab,""}', array_fill('abcdefgh'::text, '{900}')::text, ('{x}' || array_fill('abcdefgh'::text, '{899}'))::text]),
    ('pair', ARRAY['(,)', '(a,)', '(a,{calm})', '(a,{cross})']), ('pair[]', ARRAY['{"(a,{calm})"}', '{"(a,{cross})"}', '{NULL}']),
    ('mood_range', ARRAY['empty', '(,)', '[calm,cross)', '[calm,cross]', '[calm,)', '(,calm]']),
    ('mood_multirange', ARRAY['{}', '{[calm,calm]}', '{[calm,calm],[cross,cross]}']),
    ('regclass', '{cases,pg_class}'), ('regtype[]', ARRAY['{mood}', '{pair}']), ('regprocedure', ARRAY['rows_read(regclass)', 'now()']);
SELECT format('CREATE TABLE %I AS SELECT date ''2024-01-01'' + n::int AS dt, sample::%s AS v
               FROM unnest(%L::text[] || NULL::text) WITH ORDINALITY u (sample, n)', 'of ' || type, type, samples)
FROM cases \gexec
CREATE TABLE computed AS SELECT 'Infinity'::float8 - 'Infinity' AS nan, ('{calm,NULL}'::mood[])[1:1] AS part;
CREATE VIEW fingerprints AS
SELECT relname, s.* FROM pg_class, warehouse_catalog.slices(oid, CASE WHEN relname LIKE 'of %' THEN 'dt' END,
    CASE WHEN relname LIKE 'of %' THEN '{v}'::text[] END) s
WHERE relname LIKE 'of %' OR relname = 'computed' ORDER BY relname, day;
SQL

all_of() {
    sql "$@" -c 'TABLE public.fingerprints'
}

first=$(all_of)
is "$(sql -c "SELECT count(*) - 1 = (SELECT sum(cardinality(samples) + 1) FROM cases),
                     count(*) = count(DISTINCT (relname, fingerprint)) FROM fingerprints")" 't|t' \
    'values that differ have different fingerprints'
is "$(all_of -c 'SET search_path = pg_catalog; SET quote_all_identifiers = on; BEGIN ISOLATION LEVEL SERIALIZABLE')" "$first" \
    'a query under other settings gives the same'
sql -c 'ALTER TABLE "of text" ALTER v SET STORAGE external; UPDATE "of text" SET v = v || '"''" -c 'VACUUM FULL "of text"'
is "$(all_of)" "$first" 'so does other storage'
sql -d postgres -c 'CREATE DATABASE second'
pg_dump | sql -d second > /dev/null
is "$(all_of -d second)" "$first" 'and a dump and restore'

# Receipts are dumped, so no release and no version of PostgreSQL may change this.
is "$(md5sum <<< "$first" | cut -c 1-32)" 2ad57b4be285010cda09ab886dce1dbd 'fingerprints are what they have always been'

sql << 'SQL'
CREATE TABLE narrow (a int, b varchar(5), c moods, unused int);
INSERT INTO narrow VALUES (-1, 'x', '{calm}', 1), (2, NULL, NULL, 2);
CREATE TABLE wide (c mood[], b text, a bigint, unused text);
INSERT INTO wide VALUES (NULL, NULL, 2, 'other'), ('{calm}', 'x', -1, NULL);
CREATE TABLE swapped AS SELECT 1 - a AS a, b, c FROM narrow;
SQL
is "$(sql -c "SELECT surveyed('narrow', NULL, '{a,b,c}') = surveyed('wide', NULL, '{c,a,b}')")" t \
    'the order of rows and columns, wider types and unused columns do not count'
is "$(sql -c "SELECT surveyed('narrow', NULL, '{a,b,c}') = surveyed('swapped', NULL, '{a,b,c}')")" f \
    'values that change rows do'

sql -c "CREATE TABLE named AS SELECT 'cases'::regclass AS t, ROW('a', '{calm}')::pair AS p FROM generate_series(1, 1000)"
for change in "t|ALTER TABLE cases RENAME TO examples" "p|ALTER TYPE mood RENAME VALUE 'calm' TO 'serene'" \
    "p|ALTER TYPE pair DROP ATTRIBUTE a"; do
    survey="SELECT surveyed('named', NULL, '{${change%|*}}')"
    is "$(sql -c "$survey" -c "${change#*|}" -c "$survey" | uniq | wc -l)" 2 "${change#*|} changes rows, though no page"
done

done_testing
