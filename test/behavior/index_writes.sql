-- Random writes, aborts, VACUUMs and old snapshots never make the behavior index give another answer.
-- SEED and ROUNDS set the run.
\ir ../lib/behavior_index.sql
\set seed `echo "${SEED:-1}"`
\set rounds `echo "${ROUNDS:-250}"`
SELECT no_plan();
CREATE EXTENSION dblink;
SELECT setseed(1.0 / :seed);

-- The users are positive, so they count as a sequence whenever the table is large enough.
CREATE TABLE events WITH (autovacuum_enabled = off, fillfactor = 30) AS SELECT * FROM some_events(1, 5000, 400);
CREATE INDEX events_behavior ON events USING behavior (u, at) INCLUDE (event, channel);
CREATE INDEX events_amount ON events (amount);

-- Each session has at most one transaction open.  Nobody waits: a statement that would has failed.
CREATE TABLE sessions AS
SELECT name, false AS is_open FROM unnest('{writer,other_writer,reader,other_reader,janitor}'::text[]) AS name;
SELECT count(dblink_connect(name, format(
           'host=%s port=%s dbname=%s user=%s options=''-c lock_timeout=1 -c jit=off -c maintenance_work_mem=1MB %s''',
           current_setting('unix_socket_directories'), current_setting('port'), current_database(), current_user,
           CASE WHEN name = 'other_reader' THEN '-c work_mem=64kB -c parallel_setup_cost=0 -c min_parallel_table_scan_size=0' END)))
FROM sessions;
CREATE TABLE checks (round integer, session text, last_action text, agrees boolean, from_index bigint, from_table bigint);

CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE sql AS $$
    SELECT choices[1 + floor(random() * cardinality(choices))::int]
$$;

CREATE FUNCTION attempt(session text, statement text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM dblink_exec(session, statement);
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

CREATE FUNCTION random_write() RETURNS text LANGUAGE sql AS $$
    SELECT one_of(
        format('INSERT INTO events SELECT * FROM some_events(%s, %s, 400)', n, n + one_of('0', '30', '1500')::int),
        format('DELETE FROM events WHERE %s', rows),
        format('UPDATE events SET rest = rest || ''y'' WHERE %s', rows),
        format('UPDATE events SET event = ''pay'', u = u + 1 WHERE %s', rows),
        format('DO ''BEGIN PERFORM FROM events WHERE %s FOR SHARE; END''', rows),
        format('SAVEPOINT s; DELETE FROM events WHERE %s; %s s', rows, one_of('RELEASE', 'ROLLBACK TO')),
        format('DELETE FROM events WHERE ctid > ''(%s,0)''', 150 + n % 300))
    FROM (SELECT (random() * 20000)::int AS n) AS number,
         one_of(format('amount = %s', n % 1000), format('amount BETWEEN %s AND %1$s + 9', n % 1000)) AS rows
$$;

CREATE FUNCTION random_upkeep() RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN random() < 0.75
        THEN one_of('VACUUM events', 'VACUUM events', 'VACUUM FREEZE events', 'VACUUM (INDEX_CLEANUP off) events',
                    'VACUUM (DISABLE_PAGE_SKIPPING, TRUNCATE off) events', 'ANALYZE events')
        ELSE one_of('REINDEX INDEX events_behavior', 'VACUUM FULL events', 'CLUSTER events USING events_amount',
                    'TRUNCATE events; INSERT INTO events SELECT * FROM some_events(1, 4000, 400)',
                    'DELETE FROM events WHERE amount % 9 = 0; REINDEX INDEX events_behavior;
                     INSERT INTO events SELECT * FROM some_events(1, 700, 400)') END
$$;

CREATE PROCEDURE live(rounds integer) LANGUAGE plpgsql AS $$
DECLARE
    session sessions;
    action text;
    query text;
BEGIN
    FOR round IN 1 .. rounds LOOP
        SELECT * INTO session FROM sessions WHERE name = (SELECT one_of(VARIADIC array(SELECT name FROM sessions ORDER BY 1)));
        action := CASE
            WHEN session.name = 'janitor' THEN random_upkeep()
            WHEN session.is_open AND (session.name ~ 'reader' OR random() < 0.7) THEN one_of('COMMIT', 'COMMIT', 'ROLLBACK')
            WHEN session.is_open THEN random_write()
            WHEN session.name ~ 'reader' THEN 'BEGIN ISOLATION LEVEL REPEATABLE READ; DO ''BEGIN PERFORM 1; END'''
            ELSE 'BEGIN; ' || random_write() || one_of('', '; COMMIT') END;

        -- What needs the table to itself gets it now and then.  Snapshots that have not read it stay.
        IF action !~ '^(VACUUM [(ef]|VACUUM FREEZE|ANALYZE)' AND session.name = 'janitor' THEN
            PERFORM dblink_exec(name, 'COMMIT') FROM sessions WHERE is_open AND name ~ 'writer';
            UPDATE sessions SET is_open = false WHERE name ~ 'writer';
            COMMIT;
        END IF;
        IF NOT attempt(session.name, action) AND session.name <> 'janitor' THEN
            action := 'ROLLBACK';
            PERFORM dblink_exec(session.name, action);
        END IF;
        UPDATE sessions SET is_open = action !~ '(COMMIT|ROLLBACK)$' AND name <> 'janitor' WHERE name = session.name;

        -- Rolling back to a savepoint gives up the lock on the table, but not the snapshot.
        SELECT * INTO session FROM sessions WHERE name = (SELECT one_of(VARIADIC array(SELECT name FROM sessions ORDER BY 1)));
        query := format(one_of('SELECT %s FROM events', 'SELECT %s FROM events', 'SELECT %s, count(*) FROM events'),
                        one_of(all_calls(), 'cohort_retention(u, at, ''day'', 30), paths(u, at, event, true, 32, NULL)'));
        PERFORM dblink_exec(session.name, CASE WHEN session.is_open THEN 'SAVEPOINT look' ELSE 'BEGIN' END);
        INSERT INTO checks SELECT round, session.name, action, *
        FROM dblink(session.name, format('SELECT answer(%L) = answer_without_index(%1$L), from_index, from_table
                                          FROM index_use(%1$L)', query)) AS c (a boolean, b bigint, c bigint);
        PERFORM dblink_exec(session.name, CASE WHEN session.is_open THEN 'ROLLBACK TO look' ELSE 'COMMIT' END);
        COMMIT;
    END LOOP;
END $$;

CALL live(:rounds);
SELECT is_empty('SELECT * FROM checks WHERE agrees IS NOT TRUE', 'every answer is the same as without the index');
SELECT cmp_ok(count(*) FILTER (WHERE from_index > 0 AND from_table > 0), '>', count(*) / 3,
              'many came partly from the index and partly from the table')
FROM checks;
SELECT count(dblink_disconnect(name)) FROM sessions;
SELECT * FROM finish();
