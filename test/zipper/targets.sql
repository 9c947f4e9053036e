-- Adopted tables, schema drift, and targets with more to them than columns.
\ir ../lib/zipper.sql
SELECT no_plan();

CALL fresh($$open_end => '9999-99-99'$$, 'val text, id int, not_wanted int, dt text', $$
    CREATE TABLE zip (sk int GENERATED ALWAYS AS IDENTITY, id int, val text, start_dt text, end_dt text);
    INSERT INTO zip (id, val, start_dt, end_dt) VALUES
        (1, 'a', '2024-01-01', '2024-01-02'), (1, 'a', '2024-01-03', '9999-99-99'), (2, 'x', '2024-01-01', '2024-01-04')$$);
SELECT is(merged_through, d(5), 'an adopted table is merged through its latest change') FROM warehouse_catalog.zippers;
INSERT INTO src VALUES ('old', 1, 0, '2024-01-02'), ('a', 1, 0, '2024-01-06'), ('b', 1, 0, '2024-01-07');
SELECT is(merged(7), '(0,1,0,1)');
SELECT results_eq('SELECT sk, val, start_dt, end_dt FROM zip WHERE id = 1 ORDER BY 1',
                  $$VALUES (1, 'a', '2024-01-01', '2024-01-02'), (2, 'a', '2024-01-03', '2024-01-06'),
                           (4, 'b', '2024-01-07', '9999-99-99')$$, 'its rows are not tidied');
SELECT hasnt_column('zip', 'not_wanted', 'columns that it lacked stay left out');
UPDATE src SET val = 'c' WHERE dt = '2024-01-07';
SELECT is(merged(7), '(0,1,0,0)', 'a row is corrected');
SELECT is(sk, 4, 'in place') FROM zip WHERE val = 'c';
SELECT throws_like('SELECT zip_rollback(''zip'', d(2))', '%cannot be merged again', 'adopted history is guarded');
SELECT is(zip_rollback('zip', d(2), force => true)::text, '(2,2)');
SELECT is(merged_through, d(2)) FROM warehouse_catalog.zippers;

CREATE FUNCTION written_as(type text, start text, open_end text, arguments text DEFAULT '') RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    CALL fresh(arguments, target => format('CREATE TABLE zip (id int, val text, start_dt %1$s, end_dt %1$s);
                                            INSERT INTO zip VALUES (1, ''a'', %2$L, %3$L)', type, start, open_end));
    INSERT INTO src VALUES (1, 'b', d(3));
    PERFORM merged(3);
    RETURN (SELECT string_agg(concat(start_dt, '~', end_dt), ' ' ORDER BY val) FROM zip);
EXCEPTION WHEN data_exception THEN
    RETURN SQLERRM;
END
$$;
CREATE DOMAIN day_text AS varchar(10) NOT NULL;

SELECT is(written_as(type, start, open_end, arguments), expected, format('%s until %L', type, open_end))
FROM (VALUES
    ('int', '20240101', '99991231', '', '20240101~20240102 20240103~99991231'),
    ('bigint', '20240101', '99999999', $$open_end => '99999999'$$, '20240101~20240102 20240103~99999999'),
    ('char(8)', '20240101', '99991231', '', '20240101~20240102 20240103~99991231'),
    ('day_text', '2024/01/01', '9999/12/31', '', '2024/01/01~2024/01/02 2024/01/03~9999/12/31'),
    ('date', '2024-01-01', 'infinity', $$open_end => 'infinity'$$, '2024-01-01~2024-01-02 2024-01-03~infinity'),
    ('timestamp', '2024-01-01 02:00:13', NULL, $$open_end => NULL, bounds => '[)'$$,
     '2024-01-01 02:00:13~2024-01-03 00:00:00 2024-01-03 00:00:00~'),
    ('date', '2024-01-01', NULL, '', 'cannot adopt "zip": unreadable period at key 1'),
    ('date', '2024-01-01', '2023-12-31', '', 'cannot adopt "zip": empty period at key 1'),
    ('date', '2024-01-01', '2999-12-31', '',
     'cannot adopt "zip": it has a version that starts or ends far ahead, on 3000-01-01')
) cases (type, start, open_end, arguments, expected);

CALL fresh($$mode => 'snapshot'$$, target => $$CREATE TABLE zip AS
    SELECT 1 AS id, 'a' AS val, d(1) AS start_dt, date '9999-12-31' AS end_dt UNION ALL SELECT 2, 'x', d(5), '9999-12-31'$$);
INSERT INTO src VALUES (1, 'b', d(2));
SELECT is(merged(2) || history(), '(0,1,0,0)1:a[1,1] 1:b[2,2] 1:a[3,] 2:x[5,]', 'every adopted day counts as merged');

CALL fresh();
ALTER TABLE zip DROP CONSTRAINT zip_pkey, ALTER id DROP NOT NULL;
INSERT INTO zip VALUES (1, 'a', d(1), d(9)), (1, 'b', d(2), d(2)), (1, 'c', d(5), '9999-12-31'),
                       (2, 'a', d(1), '9999-12-31'), (2, 'b', d(2), '9999-12-31'),
                       (3, 'a', d(5), d(4)), (4, 'a', d(5), d(1)), (5, 'a', d(1), NULL), (NULL, 'a', d(1), d(1)),
                       (6, 'a', d(1), d(1)), (6, 'b', d(2), '9999-12-31');
SELECT bag_eq($$SELECT * FROM zip_check('zip')$$, $$VALUES
    ('overlap', '1', '[2024-01-01, 2024-01-09] and [2024-01-02, 2024-01-02]'),
    ('overlap', '1', '[2024-01-01, 2024-01-09] and [2024-01-05, open]'),
    ('two open versions', '2', '[2024-01-01, open] and [2024-01-02, open]'),
    ('empty period', '3', 'start_dt 2024-01-05 and end_dt 2024-01-04'),
    ('inverted period', '4', 'start_dt 2024-01-05 and end_dt 2024-01-01'),
    ('unreadable period', '5', 'start_dt 2024-01-01 and end_dt NULL'),
    ('null key', 'null', 'start_dt 2024-01-01 and end_dt 2024-01-01')$$, 'zip_check lists each kind of damage');
DELETE FROM zip WHERE id = 5;
INSERT INTO src VALUES (2, 'c', d(3));
SELECT throws_like('SELECT merged(3)', 'the history of key (id)=(2) in "zip" is damaged');

-- Schema drift.
CALL fresh($$ignore => '{note}'$$, 'id int, val text, note text, dt date');
INSERT INTO src VALUES (1, 'a', 'n', d(1));
SELECT is(merged(1), '(1,0,0,0)');
ALTER TABLE src ADD added varchar(5) COLLATE "C", DROP note;
INSERT INTO src VALUES (1, 'a', d(2), 'new');
SELECT is(merged(2) || history('zip', 'added'), '(0,1,0,0)1:[1,1] 1:new[2,]', 'a new column is added');
SELECT col_type_is('zip', 'added', 'character varying(5)');
ALTER TABLE src RENAME val TO value;
SELECT throws_ok('SELECT merged(2)', '42703', 'column "val" has gone from "src", the source of "zip"');
ALTER TABLE zip RENAME val TO value;
SELECT is(merged(2), '(0,0,0,1)', 'renaming it in both tables is enough');
ALTER TABLE zip DROP added;
SELECT throws_ok('SELECT merged(2)', '42703', 'column "added" has gone from "zip", but not from its source');
SELECT is(zip_merge(zip_define('zip', 'src', '{id}', day_column => 'dt', ignore => '{note}'), d(2))::text,
          '(0,0,0,1)', 'defining again leaves it out');
ALTER TABLE src DROP value;
SELECT is(zip_merge(zip_define('zip', 'src', '{id}', day_column => 'dt', ignore => '{value}'), d(2))::text,
          '(0,0,0,1)', 'a column that has gone can be ignored');

-- Triggers, generated columns and foreign keys.
CREATE TABLE audit (operation text, rows bigint);
CREATE FUNCTION note_rows() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO audit SELECT TG_OP, count(*) FROM touched; RETURN NULL; END $$;
CREATE FUNCTION suppress() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE TABLE allowed (val text PRIMARY KEY);
INSERT INTO allowed VALUES ('a'), ('b');
CALL fresh(target => $$
    CREATE TABLE zip (sk int GENERATED ALWAYS AS IDENTITY UNIQUE, id int, val text REFERENCES allowed,
                      start_dt date, end_dt date,
                      is_current boolean GENERATED ALWAYS AS (end_dt = '9999-12-31') STORED);
    CREATE TRIGGER i AFTER INSERT ON zip REFERENCING NEW TABLE AS touched EXECUTE FUNCTION note_rows();
    CREATE TRIGGER u AFTER UPDATE ON zip REFERENCING NEW TABLE AS touched EXECUTE FUNCTION note_rows()$$);
INSERT INTO src VALUES (1, 'a', d(1)), (2, 'a', d(1)), (1, 'b', d(2)), (1, 'c', d(3));
SELECT is(merged(1) || merged(2) || history('zip', 'is_current'), '(2,0,0,0)(0,1,0,0)1:f[1,1] 1:t[2,] 2:t[1,]');
SELECT results_eq('TABLE audit', $$VALUES ('INSERT', 2::bigint), ('UPDATE', 1), ('INSERT', 1)$$, 'triggers fire');
SELECT throws_ok('SELECT merged(3)', '23503', NULL, 'foreign keys are checked');
CREATE TABLE fact (sk int REFERENCES zip (sk));
INSERT INTO fact VALUES (3);
SELECT throws_ok('SELECT zip_rollback(''zip'', d(1))', '23503', NULL, 'in both directions');
CREATE TRIGGER s BEFORE UPDATE ON zip FOR EACH ROW EXECUTE FUNCTION suppress();
SELECT throws_ok('SELECT merged(3)', '27000', 'a trigger or rule on "zip" kept rows from being written');

CALL fresh();
ALTER TABLE zip ADD CHECK (end_dt > start_dt), ALTER val SET NOT NULL;
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'b', d(2)), (2, NULL, d(3));
SELECT is(merged(1), '(1,0,0,0)');
SELECT throws_ok('SELECT merged(2)', '23514', NULL, 'constraints hold when a version closes');
DELETE FROM src WHERE dt = d(2);
SELECT throws_ok('SELECT merged(3)', '23502', NULL, 'and when one opens');

-- A large first load builds its indexes afterwards.
CALL fresh();
CREATE UNIQUE INDEX ON zip (lower(val));
INSERT INTO src SELECT id, 'v' || id % 19999, d(1) FROM generate_series(1, 20000) id;
SELECT throws_ok('SELECT merged(1)', '23505', NULL, 'and still checks them');
CALL fresh();
INSERT INTO src SELECT id, 'v' || id, d(1) FROM generate_series(1, 20000) id;
SET enable_seqscan = off;
SELECT is(ROW((SELECT count(*) FROM zip WHERE id = 1), zip_merge('zip', d(1)))::text, '(0,"(20000,0,0,0)")',
          'or fills them at once if the calling statement reads one');
RESET enable_seqscan;
CALL fresh();
INSERT INTO src SELECT id, 'v' || id, d(1) FROM generate_series(1, 20000) id;
INSERT INTO src SELECT id, 'w', d(2) FROM generate_series(1, 20000, 100) id;
SELECT is(merged(2), '(20000,200,0,0)');
SET enable_seqscan = off;
SELECT is(count(*), 20200::bigint, 'and they are complete') FROM zip WHERE id > 0;
RESET enable_seqscan;

-- The definition follows its table.
ALTER TABLE zip RENAME TO renamed;
DROP TABLE src;
SELECT throws_ok($$SELECT zip_merge('renamed')$$, '42P01', 'source public.src of "renamed" does not exist');
CREATE VIEW src AS SELECT 1 AS id, 'z' AS val, d(3) AS dt;
SELECT is(zip_merge('renamed', d(3))::text, '(0,1,0,0)', 'a source may be made again, here as a view');
SELECT throws_like($$SELECT zip_define('renamed', 'src', '{id,val}', day_column => 'dt')$$, 'cannot change the key %');
SELECT throws_like($$SELECT zip_define('renamed', 'src', '{id}', day_column => 'dt', bounds => '[)')$$, 'cannot change the bounds %');
SELECT throws_like($$SELECT zip_define('renamed', 'src', '{id}', day_column => 'dt', open_end => NULL)$$, '%far ahead%');
SELECT lives_ok($$SELECT warehouse_forget('renamed')$$);
SELECT throws_ok($$SELECT zip_merge('renamed')$$, '55000', '"renamed" is not defined as a zipper');
SELECT is(count(*), 20201::bigint, 'forgetting keeps the rows') FROM renamed;
SELECT is(zip_define('renamed', 'src', '{id}', day_column => 'dt'), 'renamed'::regclass);
DROP TABLE renamed;
SELECT is_empty('SELECT target FROM warehouse_catalog.definitions UNION ALL SELECT target FROM warehouse_catalog.ledger
                 UNION ALL SELECT target FROM warehouse_catalog.zipper_definitions', 'dropping leaves nothing behind');

SELECT is(zip_define('zip', 'src', '{id}', day_column => 'dt'), zip_define('zip', 'src', '{val}', day_column => 'dt'));
SELECT col_is_pk('zip', '{val,start_dt}'::name[], 'an empty zipper can take another key');

SELECT * FROM finish();
