-- Random writes to a source, against the rules for rows that leave as the manual states them.
-- A daily model and a topic follow a day or keep it; a zipper loses a row only to a correction.
SELECT plan(5);
\set seeds `echo ${SEEDS:-12}`
SET client_min_messages = error;

CREATE TABLE faults (kind text, seed int, round int, story text);
CREATE TABLE outcomes (outcome text);

-- What the rules remember of each day.
CREATE TABLE oracle (day date PRIMARY KEY, read text[] NOT NULL DEFAULT '{}', total bigint,
                     expired bool NOT NULL DEFAULT false, kept bool NOT NULL DEFAULT false, overwritten_with bigint);
CREATE TABLE zipped (id int, day date); -- no id: a corrected day; no day: a row that it had
CREATE SEQUENCE ids;

-- The topic has a key g for each day.
CREATE FUNCTION new_rows(day date, count int) RETURNS TABLE (id int, v int, g int, dt date) LANGUAGE sql AS $$
    SELECT nextval('ids')::int, 1, day_id(day), day FROM generate_series(1, count)
$$;

CREATE FUNCTION random_write(INOUT past text, OUT story text) LANGUAGE plpgsql AS $$
DECLARE
    d date := current_date - 2 - floor(random() * 6)::int;
    oldest date := (SELECT min(dt) FROM src WHERE dt < current_date - 1);
    kind int := floor(random() * 12);
    some_rows text := format('SELECT id, v, g FROM src WHERE dt = %L AND random() < %s', d, (ARRAY[0.5, 1])[kind % 2 + 1]);
BEGIN
    story := CASE
        WHEN kind < 2 THEN format('INSERT INTO src SELECT * FROM new_rows(%L, 1)', d)
        WHEN kind = 2 THEN format('UPDATE src SET v = v + 1 WHERE dt = %L AND random() < 0.5', d)
        WHEN kind < 5 THEN format('DELETE FROM src WHERE id IN (SELECT id FROM (%s) s)', some_rows)
        WHEN kind = 5 THEN format('DELETE FROM src WHERE dt = %L', oldest)
        WHEN kind < 8 THEN format('SELECT partition_overwrite(''src'', %L, %L, force => true)', some_rows, d)
        WHEN kind = 8 THEN format('INSERT INTO src SELECT * FROM new_rows(%L, 5)', d)
        WHEN kind = 9 THEN 'CREATE TEMP TABLE held AS TABLE src; TRUNCATE src; INSERT INTO src TABLE held; DROP TABLE held'
    END;
    IF story IS NULL THEN
        past := (ARRAY['careful', 'careful', 'follow', 'freeze'])[1 + floor(random() * 4)];
        story := format('SELECT source_define(''src'', %L)', past);
    END IF;
    EXECUTE story;
    IF kind IN (6, 7) THEN
        UPDATE oracle SET overwritten_with = (SELECT count(*) FROM src WHERE dt = d) WHERE day = d;
    END IF;
END
$$;

CREATE FUNCTION apply_rules(past text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    o oracle;
    now text[];
    is_oldest bool := true;
    is_fewer bool;
    has_expired bool;
    outcome text;
BEGIN
    FOR o IN SELECT * FROM oracle ORDER BY day LOOP
        SELECT coalesce(array_agg(id || ':' || v ORDER BY id), '{}') INTO now FROM src WHERE dt = o.day;
        is_fewer := cardinality(now) < cardinality(o.read);
        has_expired := is_fewer AND (o.expired OR (is_oldest AND now = '{}'));
        outcome := CASE
            WHEN now = o.read THEN 'same'
            WHEN cardinality(now) >= o.overwritten_with THEN 'corrected'
            WHEN past = 'freeze' THEN 'frozen'
            WHEN has_expired THEN 'expired'
            WHEN past = 'follow' THEN 'corrected'
            WHEN is_fewer THEN 'lost'
            ELSE 'followed' END;
        INSERT INTO outcomes VALUES (outcome);
        is_oldest := is_oldest AND (now = '{}' OR o.read = '{}' OR o.expired);
        IF outcome IN ('same', 'corrected', 'followed') THEN
            o.read := now;
            o.total := (SELECT sum(v) FROM src WHERE dt = o.day);
        END IF;
        o.expired := outcome IN ('expired', 'frozen') AND has_expired;
        o.kept := outcome = 'lost' OR (outcome = 'expired' AND now <> '{}');
        UPDATE oracle SET (read, total, expired, kept, overwritten_with) = (o.read, o.total, o.expired, o.kept, NULL)
        WHERE day = o.day;
    END LOOP;
END
$$;

CREATE PROCEDURE play(seed int, rounds int) LANGUAGE plpgsql AS $$
DECLARE
    past text := 'careful';
    story text := '';
    step text;
    zipper_is_fresh bool := false;
BEGIN
    PERFORM setseed(seed / 1e6);
    DROP TABLE IF EXISTS src, t, m, z;
    TRUNCATE oracle;
    CREATE TABLE src (id int, v int, g int, dt date) PARTITION BY RANGE (dt);
    PERFORM partition_create('src', current_date - 7, current_date - 1);
    INSERT INTO oracle SELECT current_date - n FROM generate_series(1, 7) n;
    INSERT INTO src SELECT r.* FROM oracle, new_rows(day, 4) r;
    PERFORM topic_define('t', 'src', '{g}', 'dt', '{v}'), zip_define('z', 'src', '{id}'),
            model_define('m', 'SELECT sum(v) AS v_total FROM src WHERE dt = $1');
    FOR round IN 0 .. rounds LOOP
        FOR i IN 1 .. CASE round WHEN 0 THEN 0 ELSE 1 + floor(random() * 3) END LOOP
            SELECT * INTO past, step FROM random_write(past);
            story := story || step || '; ';
            COMMIT;
        END LOOP;
        story := story || E'run\n';
        -- The zipper must hold all that is there.  Without a correction, it must also keep what it has.
        TRUNCATE zipped;
        INSERT INTO zipped SELECT id, dt FROM src;
        IF zipper_is_fresh AND past <> 'follow' THEN
            INSERT INTO zipped SELECT id FROM z JOIN oracle ON g = day_id(day)
            WHERE overwritten_with IS NULL OR overwritten_with > (SELECT count(*) FROM src WHERE dt = day);
        END IF;
        INSERT INTO zipped SELECT NULL, day FROM oracle WHERE overwritten_with <= (SELECT count(*) FROM src WHERE dt = day);
        PERFORM apply_rules(past);
        COMMIT;
        CALL warehouse_run();
        CREATE TEMPORARY TABLE status ON COMMIT DROP AS TABLE warehouse_catalog.status;

        -- It is kept where a retraction would need a later day that has gone.
        zipper_is_fresh := (SELECT state = 'fresh' FROM status WHERE target::text = 'z');
        INSERT INTO outcomes SELECT 'zipper retracts' FROM zipped WHERE id IS NULL AND zipper_is_fresh;
        INSERT INTO faults SELECT 'zipper', seed, round, story || 'lacks ' || id
        FROM zipped WHERE id NOT IN (SELECT id FROM z) AND (zipper_is_fresh OR day IS NULL);
        INSERT INTO faults SELECT 'zipper', seed, round, story || 'keeps ' || z.id
        FROM z JOIN zipped ON zipped.id IS NULL AND g = day_id(day) WHERE zipper_is_fresh AND z.id NOT IN (SELECT id FROM src);
        INSERT INTO faults SELECT 'model', seed, round, story || format('%s: %s for %s', day, v_total, total)
        FROM oracle LEFT JOIN m ON dt = day WHERE v_total IS DISTINCT FROM total;
        INSERT INTO faults SELECT 'status', seed, round, story || status::text
        FROM status, (SELECT count(*) FILTER (WHERE kept) AS kept FROM oracle) o
        WHERE (state, kept_days) IS DISTINCT FROM (CASE WHEN kept > 0 THEN 'kept' ELSE 'fresh' END, kept) AND target::text IN ('m', 't');
        INSERT INTO faults SELECT 'topic', seed, round, story || format('%s: %s for %s', day, v_total, total)
        FROM oracle LEFT JOIN t ON g = day_id(day) WHERE v_total IS DISTINCT FROM total;
        COMMIT;
        EXIT WHEN EXISTS (SELECT FROM faults f WHERE f.seed = play.seed);
    END LOOP;
END
$$;

SELECT format('CALL play(%s, 12)', seed) FROM generate_series(1, :seeds) seed \gexec

SELECT is_empty($$SELECT * FROM faults WHERE kind = 'topic' ORDER BY round LIMIT 3$$, 'a topic has the totals that the rules give');
SELECT is_empty($$SELECT * FROM faults WHERE kind = 'model' ORDER BY round LIMIT 3$$, 'so has a daily model');
SELECT is_empty($$SELECT * FROM faults WHERE kind = 'status' ORDER BY round LIMIT 3$$, 'and status counts the days that they keep');
SELECT is_empty($$SELECT * FROM faults WHERE kind = 'zipper' ORDER BY round LIMIT 3$$, 'a zipper retracts on a correction, and only then');
SELECT set_eq('SELECT outcome FROM outcomes GROUP BY 1 HAVING count(*) >= 3',
              ARRAY['same', 'corrected', 'frozen', 'expired', 'lost', 'followed', 'zipper retracts'], 'every rule was reached');
SELECT * FROM finish();
