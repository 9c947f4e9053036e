SELECT no_plan();
SELECT setseed(0.5);

CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE DOMAIN label AS varchar(40);
CREATE TABLE mixed AS
SELECT 0 AS gone, i AS "唯一 id", nullif(r % 7, 0)::smallint - 3 AS few, r::bigint * -r AS many, r % 2 = 0 AS flag,
       round(r / 4.0, i % 4) AS scales, (ARRAY[0, '-0', 'NaN', r]::float8[])[1 + i % 4] AS zeros,
       md5(r::text)::label AS name, ('k' || r % 9 || repeat(' ', i % 3))::bpchar AS padded,
       md5(r::text)::uuid AS token, date '2024-01-01' + r AS day,
       (ARRAY['1 day', '24 hours', '25 hours']::interval[])[1 + i % 3] AS span,
       (enum_range(NULL::mood))[1 + r % 3] AS mood, ARRAY[r % 50, NULL] AS list,
       jsonb_build_object('r', r % 300) AS doc, NULL::text AS never,
       CASE WHEN i % 500 = 0 THEN repeat(md5((i % 1500)::text), 5000) END AS long
FROM (SELECT i, floor(random() * 9000)::integer AS r FROM generate_series(1, 20000) i) numbers;
ALTER TABLE mixed DROP gone;

-- The columns on which the profile and plain SQL disagree.
CREATE FUNCTION disagreements() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    p record;
    agrees boolean;
BEGIN
    FOR p IN SELECT * FROM table_profile('mixed') LOOP
        EXECUTE format(
            'SELECT (count(*), count(*) - count(%1$I), count(DISTINCT %1$I)) = ($1, $2, $3)
                AND (SELECT %1$I FROM mixed ORDER BY 1 LIMIT 1) IS NOT DISTINCT FROM %2$L::%4$s
                AND (SELECT %1$I FROM mixed ORDER BY 1 DESC NULLS LAST LIMIT 1) IS NOT DISTINCT FROM %3$L::%4$s
             FROM mixed', p.column_name, p.min, p.max, p.data_type)
        INTO agrees USING p.row_count, p.nulls, p.distinct_values;
        IF agrees IS NOT TRUE THEN
            RETURN NEXT p.column_name;
        END IF;
    END LOOP;
END
$$;

SELECT is((SELECT count(*) FROM table_profile('mixed')), 16::bigint, 'a row for every column');
SELECT is_empty('SELECT disagreements()', 'each agrees with SQL');
SET maintenance_work_mem = '1MB';
SELECT is_empty('SELECT disagreements()', 'also when the values do not fit in memory');

CREATE SEQUENCE reads;
CREATE VIEW counted AS SELECT nextval('reads') AS n, (i % 5000)::text::json AS doc FROM generate_series(1, 9000) i;
SELECT is((SELECT (distinct_values, min, max)::text FROM table_profile('counted') WHERE column_name = 'doc'),
          '(5000,,)', 'a type with no order is counted by content');
SELECT is(currval('reads'), 9000::bigint, 'the rows are read once');

CREATE TABLE moments (at timestamptz);
SELECT is((SELECT p::text FROM table_profile('moments') p), '(at,"timestamp with time zone",0,0,0,,)', 'no rows');
INSERT INTO moments VALUES ('2024-03-01 12:00+00');
SET timezone = 'Asia/Tokyo';
SET datestyle = 'German';
SELECT is((SELECT min FROM table_profile('moments')), '2024-03-01 12:00:00+00', 'settings do not change the text');

CREATE TABLE bare ();
SELECT is_empty($$SELECT * FROM table_profile('bare')$$, 'no columns');

GRANT SELECT ON moments TO pg_monitor;
ALTER TABLE moments ENABLE ROW LEVEL SECURITY;
SET ROLE pg_monitor;
SELECT throws_ok($$SELECT * FROM table_profile('mixed')$$, '42501', NULL, 'it needs the right to read');
SELECT is((SELECT row_count FROM table_profile('moments')), 0::bigint, 'and sees no row that a policy hides');
RESET ROLE;

SELECT * FROM finish();
