-- warehouse_erase() removes a person from one table, and names those that may still hold them.
\ir ../lib/pipeline.sql
\set ON_ERROR_STOP off
SELECT plan(36);

CREATE FUNCTION erase(target text, value text = 'ann', column_name text = 'who') RETURNS text
LANGUAGE sql AS $$
    SELECT coalesce(string_agg(t::text, ' ' ORDER BY t::text), '')
    FROM warehouse_erase(target::regclass, column_name, value) t
$$;

-- The tables, private ones too, with the text anywhere in a row.
CREATE FUNCTION tables_with(word text = 'ann') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text;
    found boolean;
    list text;
BEGIN
    FOR name IN SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition
                AND relnamespace::regnamespace::text IN ('w', 'attic') ORDER BY 1 LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s t WHERE t::text ~ %L)', name, word) INTO found;
        list := ltrim(concat_ws(' ', list, CASE WHEN found THEN name END));
    END LOOP;
    RETURN list;
END
$$;

CREATE FUNCTION not_fresh() RETURNS text LANGUAGE sql
RETURN (SELECT coalesce(string_agg(target::text || ' ' || state, ', '), '') FROM warehouse_catalog.status
        WHERE state <> 'fresh');

-- Ann (1) and Bob (2) have a row on each of four days.  Ann was called Miss on the first.
CREATE PROCEDURE people(partitioned boolean = false, past text = 'careful') LANGUAGE plpgsql AS $$
BEGIN
    CALL start_recent(4, partitioned);
    ALTER TABLE src ADD who text;
    UPDATE src SET who = CASE dt WHEN ago(4) THEN 'miss' ELSE 'ann' END;
    INSERT INTO src SELECT 2, 10, dt, 'bob' FROM src;
    PERFORM source_define('src', past);
    PERFORM model_define('daily', 'SELECT id, who, amount FROM src WHERE dt = $1');
END
$$;

CREATE PROCEDURE every_kind() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM model_define('sums', 'SELECT sum(amount) AS amount FROM daily WHERE dt = $1'),
            model_define('whole', 'SELECT who, amount, dt FROM src', 'table'),
            model_define('via', 'SELECT who, amount FROM whole WHERE dt = $1'),
            model_define('ups', 'SELECT id, who FROM src WHERE dt = $1', 'upsert', key => '{id}'),
            zip_define('zip', 'src', '{id}', 'dt'),
            topic_define('top', 'src', '{id}', 'dt', '{amount}', '{2}', '{who}'),
            model_define('total', 'SELECT sum(amount_total) AS amount, $1 AS dt FROM top');
END
$$;

CALL people();
CALL every_kind();
CALL warehouse_run();
SELECT is(erase('src'), 'top ups zip', 'the nodes that accumulate are named');
CALL warehouse_run();
SELECT is(tables_with() || not_fresh(), '', 'every reader follows, and is fresh');
SELECT is(amounts('sums') || ', ' || amounts('total'), '11 10 10 10, 11 21 31 41', 'with the right sums');

CALL people(past => 'freeze');
CALL every_kind();
CALL warehouse_run();
SELECT is(erase('src', '1', 'id'), 'top ups zip', 'a frozen source');
CALL warehouse_run();
SELECT is(tables_with('ann|miss') || not_fresh(), '', 'is followed too');

CALL people();
CALL every_kind();
CALL warehouse_run();
SELECT is(erase('zip'), 'src', 'a source that would bring the person back is named');
SELECT is((SELECT string_agg(who, ' ') FROM zip), 'bob', 'a zipper loses every version of the key');
SELECT is(erase('top', 'miss'), 'src', 'a topic finds an earlier latest value');
SELECT is(erase('ups'), 'src', 'an upsert');
SELECT is((SELECT string_agg(id::text, ' ') FROM (SELECT id FROM ups_origins UNION SELECT id FROM top
                                                 UNION SELECT id FROM top_daily_sums) ids),
          '2', 'origins and daily sums lose the key');
SELECT is(erase('daily') || ', ' || erase('whole'), 'src, src', 'a daily and a table model');
CALL warehouse_run();
SELECT is(tables_with() || not_fresh(), 'src', 'none counts as edited, and none gets the person back');
SELECT is(amounts('sums') || ', ' || amounts('total'), '11 10 10 10, 10 20 30 40', 'their readers follow');
SELECT is(erase('src'), '', 'erasing from the source then leaves nothing');
CALL warehouse_run();
SELECT is(tables_with() || not_fresh(), '', 'also after a run');

CALL people();
CALL warehouse_run();
UPDATE daily SET amount = 0 WHERE who = 'bob' AND dt = ago(2);
SELECT erase('daily');
SELECT is(not_fresh(), 'daily kept', 'an earlier edit by hand is not covered up');

CALL people();
INSERT INTO src VALUES (3, 100, ago(2), 'cy');
CALL warehouse_run();
DELETE FROM src WHERE dt = ago(4) OR (dt = ago(2) AND who = 'bob');
SELECT is(erase('src'), 'daily', 'a day that also lost other rows is not followed');
CALL warehouse_run();
SELECT is(amounts('daily'), '1 10 10 1 10 100 10', 'so an erasure excuses no purge and no expiry');
SELECT is(erase('daily') || tables_with(), '', 'and the kept day is erased in turn');

CALL people(partitioned => true);
CREATE SCHEMA attic;
SELECT model_define('counts', 'SELECT count(*) AS amount FROM src WHERE dt = $1'),
       model_define('lists', 'SELECT array_agg(who) AS names FROM src WHERE dt = $1');
CALL warehouse_run();
SELECT partition_define('src', keep_days => 2, archive => 'attic');
CALL partition_maintain();
SELECT is(regexp_replace(erase('src'), '\d+', 'N', 'g'), 'attic.src_pN daily lists',
          'archived days, and readers of expired ones that use the column');
SELECT is(erase(tables, 'ann'), '', 'an archived partition is a table like any other')
FROM split_part(tables_with(), ' ', 1) tables;
DROP SCHEMA attic CASCADE;

CALL people();
CREATE TABLE names AS SELECT DISTINCT id, who FROM src WHERE dt = ago(1);
SELECT model_define('named', 'SELECT n.who FROM src JOIN names n USING (id) WHERE dt = $1'),
       model_define('copy', 'TABLE names', 'table');
CALL warehouse_run();
SELECT is(erase('names'), 'named', 'a reader of a lookup keeps its past days');

CALL people();
SELECT check_define('src', 'no ann', $$SELECT who, 'secret' AS note FROM src WHERE dt = $1 AND who = 'ann' AND dt = ago(1)$$),
       model_define('bad', $$SELECT who::integer AS n FROM src WHERE dt = $1 AND who = 'bob'$$);
CALL warehouse_run();
ANALYZE src;
SELECT isnt_empty($$SELECT 1 FROM warehouse_catalog.runs WHERE detail ~ 'ann'$$, 'a failed check quotes a row');
SELECT erase('src');
SELECT is_empty($$SELECT 1 FROM warehouse_catalog.runs WHERE concat(error, detail) ~ 'ann|secret'$$, 'which is erased whole');
SELECT isnt_empty($$SELECT 1 FROM warehouse_catalog.runs WHERE error ~ 'bob'$$, 'other errors stay');
SELECT is_empty($$SELECT 1 FROM pg_stats WHERE tablename = 'src' AND most_common_vals::text ~ 'ann'$$, 'statistics lose it');

CALL people();
ALTER TABLE src ADD doc json, ADD code varchar(2) DEFAULT 'ab';
SELECT is(erase('src', 'abc', 'code') || erase('src', $$'; DELETE FROM src; --$$) || (SELECT count(*) FROM src), '8',
          'the value is neither cut nor run');
SELECT throws_ok($$SELECT erase('src', 'x', 'nope')$$, '42703', NULL, 'an unknown column');
SELECT throws_ok($$SELECT erase('src', 'x', 'id')$$, '22P02', NULL, 'a value of another type');
SELECT throws_ok($$SELECT erase('src', NULL)$$, '22004', NULL, 'no value');
SELECT throws_ok($$SELECT erase('src', '{}', 'doc')$$, '42883', NULL, 'a column with no equality');
CREATE VIEW over_src AS TABLE src;
SELECT throws_ok($$SELECT erase('over_src')$$, '42809', NULL, 'a view');
CALL warehouse_run();
SELECT throws_like(format('SELECT erase(%L)', tableoid::regclass), '%is a partition of model "daily"', 'a part of a node')
FROM daily LIMIT 1;
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER soft BEFORE DELETE ON src FOR EACH ROW EXECUTE FUNCTION refuse();
SELECT throws_like($$SELECT erase('src')$$, '%kept rows from being erased', 'a trigger that skips rows');
DROP TRIGGER soft ON src;

CREATE ROLE erasure_clerk;
GRANT USAGE ON SCHEMA w TO erasure_clerk;
GRANT ALL ON src TO erasure_clerk;
SELECT throws_ok($$SET LOCAL ROLE erasure_clerk; SELECT erase('src')$$, '42501', NULL, 'only the owner may erase');
ALTER TABLE src OWNER TO erasure_clerk;
SELECT zip_merge(zip_define('zip', 'src', '{id}', 'dt'));
SET ROLE erasure_clerk;
SELECT erase('src', 'nobody') AS named \gset
RESET ROLE;
SELECT is(:'named'::text, 'zip', 'and learns nothing of the rows of a table that it may not read');
DROP SCHEMA w CASCADE;
DROP ROLE erasure_clerk;

SELECT * FROM finish();
