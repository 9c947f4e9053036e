-- Nodes run as their owner, and nothing of the owner's ever runs with the caller's rights.
\ir ../lib/pipeline.sql
\set ON_ERROR_STOP off
SELECT plan(24);

CREATE ROLE pipeline_ann;
CREATE ROLE pipeline_bob;
CALL start_over();
GRANT ALL ON SCHEMA w TO PUBLIC;
GRANT ALL ON last_look TO PUBLIC;
GRANT SELECT ON src TO PUBLIC;
CREATE TABLE secret AS SELECT 42 AS amount;

SET ROLE pipeline_ann;
CREATE FUNCTION as_ann() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF current_user <> 'pipeline_ann' THEN
        RAISE query_canceled USING MESSAGE = 'ran as ' || current_user;
    END IF;
    RETURN true;
END
$$;
CREATE FUNCTION trigger_as_ann() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM as_ann(); RETURN NULL; END';
CREATE DOMAIN watched AS integer CHECK (as_ann());

-- The literal runs the domain's check when parsed, and as_ann() runs when planned.
SELECT model_define('a', $$
    SELECT current_user::text AS who, '{1}'::watched[] AS list
    FROM src WHERE dt BETWEEN $1 - 1 AND $1 AND as_ann() LIMIT 1$$, period => NULL);
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON a INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION trigger_as_ann();
SELECT check_define('a', 'who', 'SELECT WHERE NOT as_ann()');
SELECT throws_ok($$SELECT model_define('spy', 'TABLE secret', 'table')$$, '42501',
                 'permission denied for table secret', 'a query is checked with its owner''s rights');
RESET ROLE;

CALL warehouse_run(sept(1), sept(2));
INSERT INTO src VALUES (2, 1, sept(1));
SELECT lives_ok('SELECT warehouse_graph(); TABLE warehouse_catalog.status; SELECT warehouse_plan()',
                'the owner''s code runs as the owner when the query is only looked at');
CALL warehouse_run(sept(2));
SELECT is(steps(), 'a 1 2 1 2', 'and in a build, its checks and its deferred triggers');
SELECT is((SELECT DISTINCT who FROM a), 'pipeline_ann', 'a superuser''s run builds as the owner');
SELECT throws_ok($$SELECT model_define('a', 'SELECT amount::text AS who FROM secret', force => true)$$,
                 '42501', 'permission denied for table secret', 'whoever defines the model');
SELECT lives_ok($$SELECT model_define('a', query, period => NULL) FROM warehouse_catalog.models$$,
                'and when another role defines it again');
SELECT is((SELECT array_agg(DISTINCT current_user::text)), ARRAY[session_user::text],
          'the caller is itself again');

SET ROLE pipeline_ann;
CREATE FUNCTION attempt(statement text) RETURNS integer LANGUAGE plpgsql
    AS 'BEGIN EXECUTE statement; RETURN 1; END';
CREATE TABLE attempts AS
SELECT sept(n::integer) AS day, statement FROM unnest(ARRAY[
    'RESET ROLE', 'SET SESSION AUTHORIZATION DEFAULT', 'CREATE TEMP TABLE src ()',
    'DECLARE later CURSOR WITH HOLD FOR SELECT as_ann()', 'SET search_path = elsewhere'
]) WITH ORDINALITY AS s(statement, n);
SELECT model_define('escape', 'SELECT attempt(statement) FROM attempts WHERE day = $1', period => NULL);
CREATE TABLE deferring (attempt integer, dt date);
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON deferring INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION trigger_as_ann();
SELECT model_define('deferring', $$SELECT attempt('SET CONSTRAINTS ALL DEFERRED'), $1 AS dt$$);
RESET ROLE;
CALL warehouse_run(sept(1), sept(5), '{escape}');
SELECT is(steps(), 'escape 1:failed 2:failed 3:failed 4:failed 5', 'a query cannot leave its role');
SELECT is(current_setting('search_path'), 'w, public', 'or change the caller''s settings');
CALL warehouse_run(sept(1), targets => '{deferring}');
SELECT is(steps(), 'deferring 1:failed', 'or put a trigger off until the caller commits');
DROP TABLE escape, deferring;

-- Objects planted on the path.
SET ROLE pipeline_bob;
CREATE FUNCTION planted(integer, integer) RETURNS boolean LANGUAGE plpgsql
    AS 'BEGIN RAISE ''planted code ran''; END';
CREATE FUNCTION planted(record, record) RETURNS boolean LANGUAGE plpgsql
    AS 'BEGIN RAISE ''planted code ran''; END';
CREATE OPERATOR = (FUNCTION = planted, LEFTARG = integer, RIGHTARG = integer);
CREATE OPERATOR *<> (FUNCTION = planted, LEFTARG = record, RIGHTARG = record);
CREATE FUNCTION abs(integer) RETURNS integer LANGUAGE sql RETURN -1;
RESET ROLE;
SET search_path = w, pg_catalog, public;
SELECT model_define('u', 'SELECT id, abs(amount) AS amount FROM src WHERE dt = $1 AND id = 1',
                    'upsert', key => '{id}');
CREATE TEMP TABLE src (id integer, amount integer, dt date);
CALL warehouse_run(sept(1), sept(2), '{u}');
DROP TABLE pg_temp.src;
SET search_path = w, public;
SELECT is((SELECT amount FROM u), 2, 'no planted function, operator or temporary table is used');
SELECT steps();

-- Other roles' nodes.
SET ROLE pipeline_ann;
GRANT SELECT ON a TO pipeline_bob;
SET ROLE pipeline_bob;
SELECT model_define('b', 'SELECT who FROM a WHERE dt = $1');
SELECT is(planned(sept(2), sept(3), '{b}'), 'a 3:skip, b 2 3:wait', 'they are reported as skipped');
CALL warehouse_run(sept(2), sept(3));
SELECT is(steps(), 'b 2 3:skipped', 'and their readers wait for them');
SELECT throws_ok($$SELECT check_define('a', 'x', 'SELECT 1')$$, '42501', 'must be owner of table a');
SELECT throws_ok($$SELECT model_define('a', 'SELECT 1 AS x')$$, '42501', 'must be owner of table a');
CALL warehouse_run(sept(2), rebuild => '{a}', force => true);
SELECT is(:'LAST_ERROR_MESSAGE'::text, 'must be owner of table a', 'only owners may rebuild');
CALL warehouse_run(sept(2), rebuild => '{src}');
SELECT is(:'LAST_ERROR_MESSAGE'::text, 'must be owner of table src', 'only writers may mark changes');
SELECT throws_ok($$INSERT INTO warehouse_catalog.checks VALUES ('a', 'x', 'SELECT 1', 'w')$$,
                 '42501', 'must be owner of table a', 'the catalog admits only owners');
RESET ROLE;
CALL warehouse_run(sept(3), targets => '{b}');
SELECT is(steps(), 'a 3, b 3', 'a caller with the rights of both builds both');

-- Who sees the rows that a check found.
SELECT check_define('src', 'hush', 'TABLE secret');
SET ROLE pipeline_ann;
CALL warehouse_run(sept(4), targets => '{a}');
SELECT alike(:'LAST_ERROR_MESSAGE'::text, '%check "hush" of w.src failed%', 'a check binds everyone');
RESET ROLE;
CALL warehouse_run(sept(4), targets => '{a}');
SELECT results_eq($$SELECT DISTINCT detail FROM warehouse_catalog.runs WHERE failed_check = 'hush'$$,
                  $$VALUES ('Only the table''s owner is shown why.')$$,
                  'its rows are kept from a reader''s owner, whoever ran it');
SET ROLE pipeline_bob;
SELECT results_eq($$SELECT count(*), count(error) FROM warehouse_catalog.runs WHERE outcome = 'failed'$$,
                  'VALUES (2::bigint, 0::bigint)', 'others see that a step failed, and not its error');
SELECT throws_ok('TABLE warehouse_catalog.step_errors', '42501');
INSERT INTO warehouse_catalog.nights VALUES ('pipeline_ann', '9999-01-01');
SELECT is_empty('TABLE warehouse_catalog.nights', 'nobody can move the schedule of another role');

RESET ROLE;
DROP OWNED BY pipeline_ann, pipeline_bob CASCADE;
DROP ROLE pipeline_ann, pipeline_bob;
SELECT * FROM finish();
