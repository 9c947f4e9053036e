-- Random sequences of merges, late files, corrections, purges, expiry and rollbacks.  After each
-- step the zipper must equal its history rebuilt in plain SQL from the rows that it has read,
-- less those retracted.  It may say that it is inexact instead, but only while rows are away.

SET check_function_bodies = off;

CREATE TABLE trial (
    mode text, grain text, bounds text DEFAULT '[)', open_end text DEFAULT '9999-12-31',
    overwrites boolean DEFAULT false,
    keys integer DEFAULT 6,
    source_setup text DEFAULT '', -- run on the empty table "src"
    target_setup text DEFAULT '', -- creates "zip" to be adopted, if it is not to be created
    loses_rows boolean DEFAULT false, -- "src" is partitioned, and is overwritten, purged and expired
    has_ties boolean DEFAULT false,   -- "sequence" orders rows, and "deleted_values" marks deletions
    partial boolean DEFAULT false, placeholder text,
    max_gap_days integer, first_start date
);

-- How the merges that followed a loss of rows came out.
CREATE TABLE after_losses (is_exact boolean);

CREATE FUNCTION day_number(n integer) RETURNS date
    IMMUTABLE RETURN date '2023-12-25' + n;

CREATE FUNCTION pick(n integer) RETURNS integer RETURN floor(random() * n);

CREATE FUNCTION some_value(t trial) RETURNS text
    RETURN (ARRAY['a', 'a', 'a', 'b', NULL, t.placeholder, t.placeholder])[1 + pick(5 + 2 * t.partial::integer)];

-- Snapshots have most keys, and now and then an older row of one as well.
-- At instant grain, a row's time may be some days before or after its day.
CREATE PROCEDURE make_day(t trial, day date) LANGUAGE sql AS $$
    DELETE FROM made;
    INSERT INTO made (id, val, label, note, gone, at, pos, dt)
    SELECT id, some_value(t), 'label ' || pick(3), day - day_number(0), pick(7) = 0,
           day + CASE WHEN t.has_ties THEN pick(2) / 2.0 ELSE random() END * interval '1 day'
               + CASE WHEN t.grain <> 'instant' OR pick(5) > 0 THEN 0
                      WHEN t.mode = 'snapshot' THEN pick(6) - 4 ELSE pick(7) - 4 END * interval '1 day',
           random(), day
    FROM generate_series(1, t.keys) id, generate_series(1, 2) copy
    WHERE (id, copy) = (1, 1)
       OR random() + 0 * id < CASE WHEN copy = 2 THEN 0.15 + 0.3 * t.has_ties::integer
                                   WHEN t.mode = 'snapshot' THEN 0.8 ELSE 0.4 END;
    UPDATE made SET op = CASE WHEN gone THEN (ARRAY['d', 't'])[1 + pick(2)] ELSE 'u' END;
$$;

CREATE PROCEDURE load_day(t trial, day date) LANGUAGE plpgsql AS $$
BEGIN
    CALL make_day(t, day);
    INSERT INTO src SELECT * FROM made;
END
$$;

-- What each key's rows say, and when.
CREATE FUNCTION observations(t trial)
RETURNS TABLE (id integer, moment timestamp, val text, note integer, gone boolean, at timestamp)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH timed AS (
        SELECT *, row_number() OVER (PARTITION BY id ORDER BY moment, at, note, pos) AS place
        FROM seen, LATERAL (SELECT CASE WHEN t.grain = 'day' OR t.mode = 'snapshot' THEN dt ELSE at END) m (moment)
    )
    (SELECT DISTINCT ON (id, moment) id, moment,
            CASE WHEN NOT t.partial THEN val ELSE (
                SELECT CASE WHEN NOT e.gone THEN e.val END FROM timed e
                WHERE e.id = r.id AND e.place <= r.place AND (e.gone OR e.val IS DISTINCT FROM t.placeholder)
                ORDER BY e.place DESC LIMIT 1) END,
            note, gone, at
     FROM timed r ORDER BY id, moment, place DESC)
    UNION ALL
    SELECT k.id, d.dt, NULL, NULL, true, NULL
    FROM (SELECT DISTINCT id FROM seen) k, (SELECT DISTINCT dt FROM seen) d
    WHERE t.mode = 'snapshot' AND (k.id, d.dt) NOT IN (SELECT id, dt FROM seen);
END
$$;

-- The observations that are no repeats.  A snapshot's get their instants as the manual says.
CREATE FUNCTION events(t trial)
RETURNS TABLE (id integer, moment timestamp, val text, note integer, gone boolean) LANGUAGE plpgsql AS $$
DECLARE
    o record;
BEGIN
    FOR o IN SELECT s.*, lag(s.moment, 1, '-infinity') OVER w AS snapshot_before,
                    s.gone = lag(s.gone, 1, true) OVER w
                        AND (s.gone OR s.val IS NOT DISTINCT FROM lag(s.val) OVER w) AS repeats
             FROM observations(t) s WINDOW w AS (PARTITION BY s.id ORDER BY s.moment) ORDER BY s.id, s.moment
    LOOP
        CONTINUE WHEN o.repeats;
        IF o.id IS DISTINCT FROM id THEN
            moment := '-infinity';
        END IF;
        moment := CASE WHEN t.grain = 'day' OR t.mode = 'changes' THEN o.moment
                       WHEN o.at > greatest(moment, o.snapshot_before) THEN o.at
                       ELSE greatest(o.moment, moment + '1 microsecond') END;
        moment := least(moment, CASE WHEN o.id IS DISTINCT FROM id THEN t.first_start END);
        SELECT o.id, o.val, o.note, o.gone INTO id, val, note, gone;
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE FUNCTION rebuilt_history(t trial)
RETURNS TABLE (id integer, val text, label text, note integer, since timestamp, until timestamp)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH labels AS MATERIALIZED (
        SELECT DISTINCT ON (id) id, label
        FROM (SELECT *, row_number() OVER (PARTITION BY id, dt ORDER BY at DESC, pos DESC) AS place FROM seen) s
        WHERE t.overwrites AND NOT gone AND (t.mode = 'changes' OR place = 1)
        ORDER BY id, CASE WHEN t.grain = 'day' OR t.mode = 'snapshot' THEN dt END DESC, at DESC, note DESC, pos DESC
    )
    SELECT id, val, label,
           CASE WHEN t.grain = 'day' AND (t.mode = 'changes' OR t.first_start IS NOT NULL) THEN note END,
           moment, until
    FROM (SELECT *, lead(moment) OVER (PARTITION BY id ORDER BY moment) AS until FROM events(t)) l
    LEFT JOIN labels USING (id)
    WHERE NOT gone;
END
$$;

CREATE FUNCTION stored_history(t trial)
RETURNS TABLE (id integer, val text, label text, note integer, since timestamp, until timestamp)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT id, val::text, CASE WHEN t.overwrites THEN label END,
           CASE WHEN t.grain = 'day' AND (t.mode = 'changes' OR t.first_start IS NOT NULL) THEN note END, start_dt::text::timestamp,
           CASE WHEN end_dt IS NULL AND t.open_end IS NULL THEN NULL
                WHEN end_dt::text::timestamp = t.open_end::timestamp THEN NULL
                ELSE coalesce(end_dt::text::timestamp, '-infinity')
                     + CASE t.bounds WHEN '[]' THEN interval '1 day' ELSE '0' END END
    FROM zip;
END
$$;

CREATE PROCEDURE require_same(t trial, expected text) LANGUAGE plpgsql AS $$
DECLARE
    difference text;
BEGIN
    EXECUTE format('SELECT string_agg(d::text, '' '') FROM (
                        (SELECT ''stored'', * FROM (SELECT * FROM stored_history($1) EXCEPT ALL %1$s) s)
                        UNION ALL
                        (SELECT ''missing'', * FROM (%1$s EXCEPT ALL SELECT * FROM stored_history($1)) m)) d',
                   expected) INTO difference USING t;
    ASSERT difference IS NULL, difference;
END
$$;

CREATE FUNCTION is_exact() RETURNS boolean LANGUAGE sql AS $$
    SELECT inexact_from IS NULL FROM warehouse_catalog.zipper_definitions WHERE target::oid = to_regclass('zip')
$$;

-- Merges a day, and brings "seen" up to date as the manual says.
CREATE PROCEDURE merge_day(t trial, day date) LANGUAGE plpgsql AS $$
DECLARE
    last date := greatest(day, (SELECT max(dt) FROM seen));
    before text;
    counts record;
BEGIN
    IF t.mode = 'snapshot' THEN
        IF NOT EXISTS (SELECT FROM src WHERE dt = day) THEN
            CALL load_day(t, day);
        END IF;
        DELETE FROM away WHERE dt = day;
        DELETE FROM seen WHERE dt = day;
    END IF;
    DELETE FROM made;
    INSERT INTO made SELECT * FROM src WHERE dt <= last EXCEPT TABLE seen;
    DELETE FROM seen WHERE pos IN (SELECT pos FROM made);
    INSERT INTO seen TABLE made;

    -- A row that arrives replaces those of its key and moment that have left.
    DELETE FROM seen s USING made m
    WHERE s.pos IN (SELECT pos FROM away) AND s.id = m.id
      AND CASE WHEN t.grain = 'day' OR t.mode = 'snapshot' THEN s.dt = m.dt ELSE s.at = m.at END;

    -- The guard against closing most keys is not under test.
    PERFORM zip_merge('zip', day, force => t.mode = 'snapshot');
    IF EXISTS (SELECT FROM away) THEN
        INSERT INTO after_losses VALUES (is_exact());
    ELSE
        ASSERT is_exact(), 'it is inexact, though no row is away';
    END IF;
    IF is_exact() THEN
        CALL require_same(t, 'SELECT * FROM rebuilt_history($1)');
    END IF;

    IF pick(3) = 0 AND is_exact() THEN
        before := (SELECT string_agg(ctid::text || z::text, '' ORDER BY id, start_dt) FROM zip z);
        SELECT * INTO counts FROM zip_merge('zip', day);
        ASSERT (counts.inserted, counts.changed, counts.deleted) = (0::bigint, 0::bigint, 0::bigint), counts::text;
        ASSERT counts.unchanged = (SELECT count(*) FROM src WHERE dt = day), counts::text;
        ASSERT before IS NOT DISTINCT FROM (SELECT string_agg(ctid::text || z::text, '' ORDER BY id, start_dt) FROM zip z),
               'a rerun wrote rows';
    END IF;
END
$$;

CREATE PROCEDURE roll_back(t trial, day date) LANGUAGE plpgsql AS $$
DECLARE
    newest date := (SELECT max(dt) FROM seen);
    counts record;
BEGIN
    DELETE FROM cut;
    INSERT INTO cut SELECT * FROM stored_history(t);
    SELECT * INTO counts FROM zip_rollback('zip', day, force => t.loses_rows);
    ASSERT counts.removed = (SELECT count(*) FROM cut WHERE since >= day + 1), counts::text;
    DELETE FROM cut WHERE since >= day + 1;
    ASSERT counts.reopened = (SELECT count(*) FROM cut WHERE until >= day + 1), counts::text;
    UPDATE cut SET until = NULL WHERE until >= day + 1;
    CALL require_same(t, 'SELECT * FROM cut');
    DELETE FROM seen WHERE dt > day;
    DELETE FROM away WHERE dt > day;

    -- Late rows, overwritten columns and first versions outlive a rollback until the next merge.
    IF t.grain = 'instant' OR t.overwrites OR t.first_start IS NOT NULL THEN
        DELETE FROM src WHERE dt = day + 1 AND id = 2;
        CALL merge_day(t, newest);
    END IF;
END
$$;

-- One of the ways in which rows leave a source, or come back.
CREATE PROCEDURE lose_rows(t trial, older date, newest date) LANGUAGE plpgsql AS $$
DECLARE
    action integer := pick(10);
    key integer := 2 + pick(t.keys - 1);
    shift float8 := random();
    oldest date := (SELECT min(dt) FROM src);
BEGIN
    IF action < 5 THEN
        CALL make_day(t, older);
        IF action < 2 THEN
            DELETE FROM made;
            INSERT INTO made SELECT * FROM src WHERE dt = older AND id <> key AND (action = 0 OR older = newest);
        END IF;
        PERFORM partition_overwrite('src', 'SELECT * FROM made', older, force => true);
        DELETE FROM seen WHERE dt = older;
        DELETE FROM away WHERE dt = older;
    ELSIF action < 8 THEN
        DELETE FROM made;
        INSERT INTO made SELECT * FROM src WHERE pos IN (SELECT pos FROM seen)
            AND CASE action WHEN 5 THEN dt = older AND id >= key ELSE dt = oldest AND dt < newest END;
        DELETE FROM src WHERE pos IN (SELECT pos FROM made);
        INSERT INTO away SELECT * FROM made;
        IF action > 5 OR pick(2) = 0 THEN
            RETURN;
        END IF;

        -- Before any merge sees the loss, as many other keys take their place, or more.
        UPDATE made SET id = id + t.keys, pos = pos + shift;
        INSERT INTO src SELECT * FROM made;
        UPDATE made SET id = id + t.keys, pos = pos + shift;
        INSERT INTO src SELECT * FROM made WHERE id % 3 = 0;
    ELSE
        INSERT INTO src SELECT * FROM away;
        DELETE FROM away;
    END IF;
    CALL merge_day(t, newest);
END
$$;

CREATE PROCEDURE take_step(t trial) LANGUAGE plpgsql AS $$
DECLARE
    newest date := coalesce((SELECT max(dt) FROM seen), day_number(0));
    older date := day_number(1 + pick(newest - day_number(0)));
    loaded boolean := EXISTS (SELECT FROM src WHERE dt = older);
    next date := newest + (ARRAY[1, 1, 1, 2, 2, CASE WHEN t.loses_rows OR newest > day_number(12) THEN 1 ELSE 14 END])[1 + pick(6)];
    action integer := CASE WHEN newest = day_number(0) THEN 0 ELSE pick(10 + 8 * t.loses_rows::integer) END;
    deletes boolean;
BEGIN
    IF action >= 10 THEN
        CALL lose_rows(t, older, newest);
        RETURN;
    END IF;
    IF action >= 4 AND action < 7 AND (NOT loaded OR EXISTS (SELECT FROM away WHERE dt = older)) THEN
        CALL load_day(t, older);
        IF pick(2) = 0 THEN
            CALL merge_day(t, older);
            RETURN;
        END IF;
        action := 0;
    END IF;
    IF action < 4 THEN
        IF t.max_gap_days IS NOT NULL AND newest > day_number(0) AND NOT EXISTS (SELECT FROM src WHERE dt = newest + 1)
           AND NOT EXISTS (SELECT FROM away) THEN
            PERFORM zip_merge('zip', newest + 1);
        END IF;
        FOR n IN newest + 1 - day_number(0) .. next - day_number(0) LOOP
            IF NOT EXISTS (SELECT FROM src WHERE dt = day_number(n)) AND (day_number(n) = next OR pick(4) > 0) THEN
                CALL load_day(t, day_number(n));
            END IF;
        END LOOP;
        CALL merge_day(t, next);
    ELSIF action < 9 AND loaded THEN
        IF t.mode = 'snapshot' THEN
            DELETE FROM src WHERE dt = older;
            CALL load_day(t, older);
        ELSE
            FOR key IN 1 + pick(2) .. least(t.keys, 20) BY 2 LOOP
                deletes := pick(4) = 0;
                EXECUTE format('UPDATE src SET val = %L, label = %L, gone = gone <> %3$L,
                                               op = CASE WHEN gone <> %3$L THEN ''d'' ELSE ''u'' END
                                WHERE dt = %L AND id = %s', some_value(t), 'label ' || pick(3), deletes, older, key);
            END LOOP;
        END IF;
        CALL merge_day(t, older);
    ELSE
        CALL roll_back(t, older - 1);
    END IF;
END
$$;

-- Returns NULL, or what went wrong.
CREATE FUNCTION run_trial(t trial, seed integer, steps integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    step integer := 0;
BEGIN
    PERFORM setseed(1.0 / seed);
    DROP TABLE IF EXISTS zip, src, seen, away, made, cut;
    CREATE TABLE seen (id integer, val text, label text, note integer, gone boolean, op text, at timestamp,
                       pos float8, dt date);
    CREATE TABLE away (LIKE seen);
    CREATE TABLE made (LIKE seen);
    IF t.loses_rows THEN
        CREATE TABLE src (LIKE seen) PARTITION BY RANGE (dt);
        CREATE TABLE src_days PARTITION OF src DEFAULT;
    ELSE
        CREATE TABLE src (LIKE seen);
    END IF;
    CREATE TABLE cut (id integer, val text, label text, note integer, since timestamp, until timestamp);
    EXECUTE t.source_setup;
    EXECUTE t.target_setup;
    PERFORM zip_define('zip', 'src', '{id}', day_column => 'dt', changed_at => 'at', mode => t.mode,
                       grain => t.grain, bounds => t.bounds, open_end => t.open_end,
                       deleted_column => CASE WHEN t.has_ties THEN 'op' ELSE 'gone' END,
                       deleted_values => CASE WHEN t.has_ties THEN '{d,t}' ELSE '{}' END::text[],
                       sequence => CASE WHEN t.has_ties THEN '{note,pos}' ELSE '{}' END::text[],
                       partial => CASE WHEN t.partial THEN '{val}' ELSE '{}' END::text[], placeholder => t.placeholder,
                       max_gap_days => t.max_gap_days, first_start => t.first_start,
                       ignore => '{note,gone,op,pos}'::text[] || CASE WHEN NOT t.overwrites THEN '{label}'::text[] END,
                       overwrite => CASE WHEN t.overwrites THEN '{label}' ELSE '{}' END::text[]);
    WHILE step < steps LOOP
        step := step + 1;
        CALL take_step(t);
    END LOOP;
    RETURN (SELECT string_agg(c::text, ' ') FROM zip_check('zip') c);
EXCEPTION WHEN assert_failure OR OTHERS THEN
    RETURN format('step %s: %s', step, SQLERRM);
END
$$;
