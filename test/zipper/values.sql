-- How keys and values are compared.  Both modes run each case, since snapshots go through a sieve.
\ir ../lib/zipper.sql
SELECT no_plan();

\ir ../lib/any_case.sql
CREATE TYPE pair AS (a numeric, b json);
CREATE DOMAIN positive AS numeric CHECK (VALUE > 0);

-- Merges one value a day, and returns the days on which a version starts.
CREATE FUNCTION starts(mode text, source_type text, target_type text, VARIADIC vals text[]) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    CALL fresh(format('mode => %L', mode), format('id int, val %s, dt date', source_type),
               format('CREATE TABLE zip (id int, val %s, start_dt date, end_dt date)', target_type));
    FOR n IN 1 .. cardinality(vals) LOOP
        EXECUTE format('INSERT INTO src VALUES (1, %L, d(%s))', vals[n], n);
        PERFORM merged(n);
    END LOOP;
    RETURN (SELECT string_agg((start_dt - d(0))::text, ',' ORDER BY start_dt) FROM zip);
END
$$;

CREATE VIEW modes (mode) AS VALUES ('changes'), ('snapshot');
CREATE VIEW noise (text) AS SELECT string_agg(md5(n::text), '') FROM generate_series(1, 2000) n;

SELECT is(starts(mode, source_type, coalesce(target_type, source_type), VARIADIC vals), expected,
          format('%s: %s', mode, source_type))
FROM modes, noise, LATERAL (VALUES
    ('text', NULL, ARRAY[NULL, NULL, '', '', ' '], '1,3,5'),
    ('numeric', NULL, '{1.0,1.00,NaN,NaN}', '1,3'),
    ('numeric', 'numeric(10, 2)', '{2.345,2.345,2.35,2.36}', '1,4'),
    ('float8', NULL, '{0,-0,NaN,NaN}', '1,3'),
    ('float8', 'int', '{1.2,1.4,1.6}', '1,3'),
    ('int', 'positive', '{1,1,2}', '1,3'),
    ('interval', NULL, '{1 day,24 hours,25 hours}', '1,3'),
    ('char(3)', 'bpchar', '{a,"a ",b}', '1,3'),
    ('text COLLATE any_case', NULL, '{abc,ABC,abd}', '1,3'),
    ('json', NULL, ARRAY['{"a": 1}', '{"a": 1}', '{"a": 2}'], '1,3'),
    ('jsonb', NULL, ARRAY['{"a": 1.0}', '{"a":1}', '{"a": 2}'], '1,3'),
    ('json[]', NULL, ARRAY['{1,2}', '{1,2}', '{1,3}'], '1,3'),
    ('numeric[]', NULL, ARRAY['{1.0,NULL}', '{1,NULL}', '{1,2}'], '1,3'),
    ('pair', NULL, ARRAY['(1,2)', '(1,2)', '(1,3)'], '1,3'),
    ('point', NULL, ARRAY['(1,2)', '(1,2)', '(1,2.0000001)'], '1,3'),
    ('box', NULL, ARRAY['(0,0),(1,1)', '(0,0),(1,1)', '(1,1),(2,2)'], '1,3'),
    ('xid', NULL, '{5,5,6}', '1,3'),
    ('text', NULL, ARRAY[text, text, text || 'x', repeat('z', 9000), repeat('z', 9000)], '1,3,4'),
    ('json', NULL, ARRAY[to_json(text)::text, to_json(text)::text, '1'], '1,3')
) cases (source_type, target_type, vals, expected)
WHERE :'icu' OR source_type NOT LIKE '%any_case';

SELECT throws_ok($$SELECT starts('changes', 'text', 'varchar(2)', 'abc')$$, '22001', NULL,
                 'a value is refused as INSERT would, not cut short');
SELECT throws_ok($$SELECT starts('changes', 'int', 'positive', '0')$$, '23514');
SELECT throws_ok($$SELECT starts('changes', 'text', 'int', '1')$$, '42804');

-- The same text, compressed in one table and not in the other.
CALL fresh($$mode => 'snapshot'$$);
ALTER TABLE src ALTER val SET STORAGE EXTERNAL;
INSERT INTO src SELECT 1, repeat('z', 9000), d(n) FROM generate_series(1, 2) n;
SELECT is(merged(1), '(1,0,0,0)');
UPDATE zip SET val = val || '';
SELECT is(merged(2), '(0,0,0,1)', 'storage does not matter');
TRUNCATE src;
SELECT is(length(val), 9000, 'and the target has its own copy') FROM zip;

-- Rows older than a column have its default without storing it.
CALL fresh($$mode => 'snapshot'$$);
INSERT INTO src VALUES (1, 'a', d(1)), (2, 'a', d(1)), (1, 'a', d(2));
SELECT is(merged(1), '(2,0,0,0)');
ALTER TABLE src ADD extra int DEFAULT 7;
ALTER TABLE zip ADD extra int DEFAULT 7;
INSERT INTO src VALUES (2, 'b', d(2), 7);
SELECT is(merged(2), '(0,1,0,1)', 'rows older than a column compare by its default');
SELECT is(history('zip', 'extra'), '1:7[1,] 2:7[1,1] 2:7[2,]', 'and keep it when they are closed');

CREATE FUNCTION keys(mode text, columns text, rows text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS zip, src;
    EXECUTE format('CREATE TABLE src (%s, dt int); INSERT INTO src VALUES %s', columns, rows);
    PERFORM zip_define('zip', 'src', '{a,b}', day_column => 'dt', mode => mode);
    RETURN merged(1) || merged(2);
END
$$;

SELECT is(keys(mode, columns, rows), expected, format('%s: key %s', mode, columns))
FROM modes, (VALUES
    ('a text, b text', $$('x', 'yz', 20240101), ('xy', 'z', 20240101), ('x', 'yz', 20240102), ('xy', 'z', 20240102)$$,
     '(2,0,0,0)(0,0,0,2)'),
    ('a numeric, b uuid', $$(1.0, md5('')::uuid, 20240101), (1.00, md5('')::uuid, 20240102)$$, '(1,0,0,0)(0,0,0,1)'),
    ('a text COLLATE any_case, b bytea', $$('k', '\x00', 20240101), ('K', '\x00', 20240102)$$, '(1,0,0,0)(0,0,0,1)'),
    ('b int[], val int, a varchar(3)', $$('{1}', 1, 'k', 20240101), ('{1}', 2, 'k', 20240102)$$, '(1,0,0,0)(0,1,0,0)')
) cases (columns, rows, expected)
WHERE :'icu' OR columns NOT LIKE '%any_case%';

CREATE FUNCTION with_rows(mode text, rows text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL fresh(format($a$mode => %L, changed_at => 'seq', deleted_column => 'gone'$a$, mode),
               'id int, val text, seq int, gone smallint, dt date DEFAULT d(2)');
    INSERT INTO src VALUES (1, 'a', 0, NULL, d(1));
    PERFORM merged(1);
    EXECUTE format('INSERT INTO src VALUES %s', rows);
    RETURN merged(2) || ' ' || history();
EXCEPTION WHEN cardinality_violation OR not_null_violation THEN
    RETURN SQLERRM;
END
$$;

SELECT is(with_rows(mode, rows), expected, format('%s: %s', mode, rows))
FROM modes, (VALUES
    ($$(1, 'a', 1, 0), (1, 'b', 2, 0)$$, '(0,1,0,1) 1:a[1,1] 1:b[2,]'),
    ($$(1, 'a', 2, 0), (1, 'b', 1, 0)$$, '(0,0,0,2) 1:a[1,]'),
    ($$(1, 'a', NULL, 0), (1, 'b', -5, 0)$$, '(0,1,0,1) 1:a[1,1] 1:b[2,]'),
    ($$(1, 'b', 1, 0), (1, 'b', 1, NULL)$$, '(0,1,0,1) 1:a[1,1] 1:b[2,]'),
    ($$(1, 'a', 1, 0), (1, 'a', 2, -1)$$, '(0,0,1,1) 1:a[1,1]'),
    ($$(1, 'a', 1, 1), (1, NULL, 1, 1)$$, '(0,0,1,1) 1:a[1,1]'),
    ($$(1, 'a', 1, 0), (1, 'b', 1, 0)$$, '"src" has conflicting rows for key (id)=(1) on 2024-01-02'),
    ($$(1, 'a', NULL, 0), (1, 'a', NULL, 1)$$, '"src" has conflicting rows for key (id)=(1) on 2024-01-02'),
    ($$(1, 'a', 1, 0), (NULL, 'a', 1, 0)$$, 'key column "id" is NULL in a row of "src" for 2024-01-02')
) cases (rows, expected);

CALL fresh($$changed_at => 'at'$$, 'id int, val text, at text, dt date');
INSERT INTO src VALUES (1, 'late', '2024-01-01 10:00', d(1)), (1, 'early', '2024/01/01 9:00', d(1));
SELECT is(merged(1) || history(), '(1,0,0,1)1:late[1,]', 'times in text are ordered as times');

CALL fresh($$ignore => '{note}', overwrite => '{label}', mode => 'snapshot'$$,
           'id int, val text, note text, label text, dt date');
INSERT INTO src VALUES (1, 'a', 'n1', 'l1', d(1)), (1, 'a', 'n2', 'l2', d(2)), (1, 'b', 'n4', 'l4', d(4));
SELECT is(merged(1) || merged(2), '(1,0,0,0)(0,0,0,1)', 'ignored and overwritten columns open no version');
SELECT is(history('zip', 'note || label'), '1:n1l2[1,]');
SELECT is(merged(4), '(0,1,0,0)');
INSERT INTO src VALUES (1, 'c', 'n3', 'l3', d(3));
SELECT is(merged(3), '(0,1,0,0)');
SELECT is(history('zip', 'note || label'), '1:n1l4[1,2] 1:n3l4[3,3] 1:n4l4[4,]', 'an older snapshot leaves them');
SELECT is(zip_rollback('zip', d(2))::text || history('zip', 'label'), '(2,1)1:l4[1,]', 'and so does a rollback');

SELECT * FROM finish();
