-- An upsert equals the replay of its days, whatever order they are loaded and corrected in.
\ir ../lib/pipeline.sql
SELECT plan(31);

-- Rows are written 'id=amount', or 'id=' for a deletion.
CREATE FUNCTION rows_in(list text) RETURNS TABLE (id integer, amount integer) LANGUAGE sql AS $$
    SELECT split_part(word, '=', 1)::integer, nullif(split_part(word, '=', 2), '')::integer
    FROM string_to_table(list, ' ') word
$$;
CREATE FUNCTION deliver(days_ago integer, list text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN partition_overwrite(to_regclass('src'), format('SELECT * FROM rows_in(%L)', list), ago(days_ago), true);
END
$$;
CREATE FUNCTION stored(OUT list text) LANGUAGE plpgsql AS $$
BEGIN
    SELECT concat_ws(' ', (SELECT state FROM warehouse_catalog.status WHERE target = 'u'::regclass),
                     string_agg(id || '=' || amount, ' ' ORDER BY id))
    INTO list FROM u;
END
$$;

-- Starts over with the given days, the last of them yesterday, and runs.
CREATE PROCEDURE given(days text[], query text = 'SELECT id, amount, amount IS NULL AS gone FROM src WHERE dt = $1')
LANGUAGE plpgsql AS $$
BEGIN
    CALL start_recent(0, partitioned => true);
    PERFORM deliver(cardinality(days) + 1 - n::integer, list) FROM unnest(days) WITH ORDINALITY d (list, n);
    CREATE TABLE u (id integer PRIMARY KEY, amount integer);
    PERFORM model_define('u', query, 'upsert', key => '{id}', deleted_column => 'gone');
    COMMIT;
    CALL warehouse_run();
END
$$;

CALL given('{"1=1 2=1", "1=2 2=2 3=2 4=2", "4=3"}');
SELECT deliver(2, '2=5');
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=1 2=5 4=3', 'a withdrawn row goes back to an earlier day''s, or goes');
SELECT is((SELECT count(*) FROM warehouse_catalog.ledger
           WHERE target = 'u'::regclass AND built_at >= (SELECT max(run_started_at) FROM warehouse_catalog.runs)),
          1::bigint, 'with no other day built again');
INSERT INTO src VALUES (4, 9, ago(3)), (5, 9, ago(3));
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=1 2=5 4=3 5=9', 'a late row is taken unless a later day gave its key');
UPDATE src SET id = 6 WHERE id = 5;
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=1 2=5 4=3 5=9 6=9', 'only a correction retracts');

CALL given('{"1=1 2=1", "1= 3=", "2=3"}');
SELECT is(stored(), 'fresh 2=3', 'a marked row deletes its key');
INSERT INTO src VALUES (3, 1, ago(3));
CALL warehouse_run();
SELECT is(stored(), 'fresh 2=3', 'which an older row does not bring back');
SELECT deliver(2, '');
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=1 2=3 3=1', 'but withdrawing the deletion does');

CALL given('{"1=1 2=1", "1=2 3=2", "4=3"}');
SELECT format('DROP TABLE %s', tableoid::regclass) FROM src WHERE dt = ago(3) LIMIT 1 \gexec
SELECT deliver(2, '1=5');
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=5 2=1 4=3', 'a key that no expired day gave is retracted');
SELECT deliver(2, '5=5');
CALL warehouse_run();
SELECT is(stored(), 'kept 1=5 2=1 4=3 5=5', 'one that such a day gave keeps its row');
SELECT warehouse_accept('u');
SELECT is(stored(), 'fresh 1=5 2=1 4=3 5=5', 'which can be accepted');

CALL given('{"9=1", "1=2", "1=3"}');
DELETE FROM src WHERE dt = ago(2) OR dt = ago(1);
INSERT INTO src VALUES (1, 1, ago(3));
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=3 9=1', 'an older row never replaces that of a later day which has gone');

-- As after an upgrade.
CALL given('{"1=1", "2=2", "1=3"}');
DROP TABLE u_origins;
INSERT INTO src VALUES (1, 9, ago(2)), (3, 9, ago(2));
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=3 2=2 3=9', 'with no origins, the later days are run too');
SELECT deliver(2, '2=4 3=4');
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=3 2=4 3=4', 'a correction that accounts for every row is fresh');
SELECT deliver(2, '2=4');
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=3 2=4', 'and the next one retracts');
DROP TABLE u_origins;
SELECT deliver(2, '3=4');
CALL warehouse_run();
SELECT is(stored(), 'kept 1=3 2=4 3=4', 'a row that nothing accounts for stays');

\set running 'SELECT id, s.amount + coalesce(u.amount, 0) AS amount, false AS gone FROM src s LEFT JOIN u USING (id) WHERE dt = $1'
CALL given('{"1=1", "1=2 2=2", "1=4"}', :'running');
SELECT deliver(2, '1=20');
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=25', 'one that reads itself is replayed from the start');
CREATE TABLE child (id integer REFERENCES u ON DELETE CASCADE);
INSERT INTO child VALUES (1);
SELECT deliver(2, '1=30');
CALL warehouse_run();
SELECT is(stored() || ', ' || (SELECT count(*) FROM child), 'kept 1=25, 1', 'unless other rows refer to it');
CALL given('{"1=1", "1=2", "1=4"}', :'running');
SELECT format('DROP TABLE %s', tableoid::regclass) FROM src WHERE dt = ago(3) \gexec
SELECT deliver(2, '1=20');
CALL warehouse_run();
SELECT is(stored(), 'kept 1=7', 'or its first day has expired');

CALL start_recent(0);
ALTER TABLE src ADD op text;
INSERT INTO src VALUES (1, 1, ago(2), 'c'), (2, 1, ago(2), NULL), (3, 1, ago(2), 'c'), (1, NULL, ago(1), 'd'), (3, 2, ago(1), 'it''s');
SELECT throws_like($$SELECT model_define('u', 'SELECT * FROM src WHERE dt = $1', 'upsert', key => '{id}', deleted_column => 'op')$$,
                   '%"op" has type text, which cannot mark a deletion', 'a text marker needs its values');
SELECT model_define('u', 'SELECT * FROM src WHERE dt = $1', 'upsert', key => '{id}', deleted_column => 'op',
                    deleted_values => '{d,it''s}');
CALL warehouse_run();
SELECT is(stored(), 'fresh 2=1', 'and then only those delete');

CALL start_recent(2);
CREATE TABLE u (id integer, amount integer, email text UNIQUE, _edit text, _day text);
TRUNCATE src;
INSERT INTO src VALUES (2, 1, ago(2));
SELECT model_define('u', $$SELECT id, amount, 'e' || amount AS email, 'x' AS _edit, 'y' AS _day FROM src WHERE dt = $1$$, 'upsert', key => '{id}');
CREATE TRIGGER watch BEFORE UPDATE ON u FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CALL warehouse_run();
INSERT INTO src VALUES (1, 1, ago(1)), (2, 2, ago(1));
CALL warehouse_run();
SELECT is(stored(), 'fresh 1=1 2=2', 'a unique value can pass to a new key, whatever the columns are called');

CALL start_recent(0);
INSERT INTO src VALUES (1, 10000, ago(3)), (11, 5, ago(1)), (2, 1, ago(1));
CREATE TABLE factor AS SELECT 1 AS n;
SELECT model_define('u', $$SELECT id, amount * n AS amount FROM src, factor
                           WHERE id % 10 IN (SELECT id % 10 FROM src WHERE dt = $1)$$, 'upsert', key => '{id}');
CALL warehouse_run();
UPDATE src SET amount = 100 WHERE id = 1;
UPDATE factor SET n = 2;
CALL warehouse_run(ago(3), rebuild => '{src}', force => true);
SELECT is(stored(), 'fresh 1=200 2=1 11=10', 'a later day that copied a changed row through a lookup gives just the contested keys again');

-- Readers that accumulate cannot tell a row that a correction withdrew from one that moved on.
CALL start_recent(0, partitioned => true);
SELECT deliver(3, '1=1 2=1 3=1');
SELECT model_define('u', 'SELECT * FROM src WHERE dt = $1', 'upsert', key => '{id}');
SELECT zip_define('z', 'u', '{id}', 'dt'),
       model_define('log', 'SELECT * FROM u WHERE dt = $1', 'upsert', key => '{id, dt}');
CREATE VIEW sizes AS SELECT format('%s: %s %s', states(), (SELECT count(*) FROM z), (SELECT count(*) FROM log));
CALL warehouse_run(ago(3));
SELECT deliver(3, '1=1 2=1'), deliver(2, '4=2');
CALL warehouse_run();
SELECT is((TABLE sizes), 'u fresh, log fresh, z fresh: 3 3', 'a retraction passes on to a zipper and an upsert');
SELECT deliver(1, '1=2');
CALL warehouse_run();
SELECT is((TABLE sizes), 'u fresh, log fresh, z fresh: 4 4', 'a row that moves on stays in them');
SELECT deliver(3, '1=1');
CALL warehouse_run();
SELECT is((TABLE sizes), 'u fresh, log kept, z kept: 4 4', 'also when its old day is corrected');

-- A row that the upsert has not taken in may be one that moves a key out of an earlier day.
CALL start_recent(0, partitioned => true);
SELECT deliver(2, '1=1 2=1'), deliver(1, '3=1');
SELECT model_define('u', 'SELECT id, 10 / amount AS amount, dt FROM src WHERE dt = $1', 'upsert', key => '{id}');
SELECT model_define('daily', 'SELECT sum(amount) AS amount FROM u WHERE dt = $1');
SELECT model_define('day_before', 'SELECT amount FROM daily WHERE dt = $1 - 1');
CREATE VIEW yesterday AS SELECT format('%s: %s', states(), amount) FROM day_before WHERE dt = ago(1);
CALL warehouse_run();
INSERT INTO src VALUES (1, 1, ago(1)), (4, 0, ago(1));
\set ON_ERROR_STOP off
CALL warehouse_run();
\set ON_ERROR_STOP on
SELECT is((TABLE yesterday), 'u failed, daily blocked, day_before blocked: 20', 'a failure on a later day holds back a reader of an earlier one');
UPDATE src SET amount = 1 WHERE id = 4;
CALL warehouse_run();
SELECT is((TABLE yesterday), 'u fresh, daily fresh, day_before fresh: 10', 'which then loses the row that moved on');

-- Random deliveries, late rows and expiry.  "truth" has all that was delivered and not withdrawn.
CREATE TABLE public.trials (reads_itself boolean, state text, is_right boolean);
CREATE PROCEDURE public.trial(seed integer, reads_itself boolean) LANGUAGE plpgsql AS $$
DECLARE
    oldest integer := 5;
    day integer;
    list text;
BEGIN
    CALL given(array_fill(text '0=0', ARRAY[oldest]), format(
        'SELECT id, s.amount %s AS amount, s.amount IS NULL AS gone FROM src s %s WHERE dt = $1',
        CASE WHEN reads_itself THEN '+ coalesce(u.amount, 0)' END,
        CASE WHEN reads_itself THEN 'LEFT JOIN u USING (id)' END));
    CREATE TABLE truth AS TABLE src;
    PERFORM setseed(seed / 100.0);
    FOR step IN 1..12 LOOP
        FOR change IN 0..random() * 2 LOOP
            day := 1 + floor(random() * oldest);
            SELECT string_agg(id || '=' || CASE WHEN random() < 0.8 THEN floor(random() * 4)::text ELSE '' END, ' ')
            INTO list FROM generate_series(1, 6) id WHERE random() < 0.4;
            IF random() < 0.6 THEN
                PERFORM deliver(day, '0=0' || coalesce(' ' || list, ''));
                DELETE FROM truth WHERE dt = ago(day);
            ELSE
                INSERT INTO src SELECT *, ago(day) FROM rows_in(list) WHERE (id, ago(day)) NOT IN (SELECT id, dt FROM src);
            END IF;
            INSERT INTO truth SELECT * FROM src EXCEPT TABLE truth;
        END LOOP;
        COMMIT;
        CALL warehouse_run();
        INSERT INTO trials
        SELECT reads_itself, split_part(stored(), ' ', 1),
               substring(stored() FROM ' (.*)') = string_agg(id || '=' || amount, ' ' ORDER BY id)
        FROM (SELECT DISTINCT ON (id) id, CASE WHEN reads_itself THEN sum(amount) OVER (PARTITION BY id, life) + 0 * amount ELSE amount END AS amount
              FROM (SELECT *, count(*) FILTER (WHERE amount IS NULL) OVER (PARTITION BY id ORDER BY dt) AS life FROM truth) lives
              ORDER BY id, dt DESC) newest;
        IF step >= 8 AND random() < 0.4 AND oldest > 2 THEN
            EXECUTE (SELECT format('DROP TABLE %s', tableoid::regclass) FROM src WHERE dt = ago(oldest) LIMIT 1);
            oldest := oldest - 1;
        ELSIF step >= 8 AND random() < 0.2 THEN
            DROP TABLE IF EXISTS u_origins;
        END IF;
    END LOOP;
END
$$;
SELECT format('CALL trial(%s, %L)', seed, seed % 3 = 0) FROM generate_series(1, 12) seed \gexec
SELECT is((SELECT count(*) FROM trials WHERE state = 'fresh' AND is_right IS NOT TRUE), 0::bigint, 'fresh means equal to the replay');
SELECT set_eq('SELECT DISTINCT state FROM trials', ARRAY['fresh', 'kept'], 'a run leaves it fresh or kept');
SELECT cmp_ok(count(*), '>=', 8::bigint * CASE WHEN reads_itself THEN 4 ELSE 8 END, 'and fresh at least until something has gone')
FROM trials WHERE state = 'fresh' GROUP BY reads_itself;

SELECT * FROM finish();
