-- Random sequences of merges, late files, corrections and rollbacks.  After each
-- step the zipper must equal its history rebuilt in plain SQL from the rows that
-- the merges should have read.

SET check_function_bodies = off;

CREATE TABLE trial (
    mode text, grain text, bounds text, open_end text, overwrites boolean,
    keys integer DEFAULT 6,
    source_setup text DEFAULT '', -- run on the empty table "src"
    target_setup text DEFAULT ''  -- creates "zip" to be adopted, if it is not to be created
);

CREATE FUNCTION day_number(n integer) RETURNS date
    IMMUTABLE RETURN date '2023-12-25' + n;

CREATE FUNCTION pick(n integer) RETURNS integer RETURN floor(random() * n);

-- Snapshots have most keys, and now and then an older row of one as well.
-- In a change log, a row's time may be some days before or after its day.
CREATE PROCEDURE load_day(t trial, day date) LANGUAGE sql AS $$
    INSERT INTO src (id, val, label, note, gone, at, dt)
    SELECT id, (ARRAY['a', 'a', 'a', 'b', NULL])[1 + pick(5)], 'label ' || pick(3), day - day_number(0),
           pick(7) = 0,
           day + random() * interval '1 day'
               + CASE WHEN t.grain = 'instant' AND pick(5) = 0 THEN pick(7) - 4 ELSE 0 END * interval '1 day',
           day
    FROM generate_series(1, t.keys) id, generate_series(1, 2) copy
    WHERE (id, copy) = (1, 1)
       OR random() + 0 * id < CASE WHEN copy = 2 THEN 0.15 WHEN t.mode = 'snapshot' THEN 0.8 ELSE 0.4 END
$$;

CREATE FUNCTION rebuilt_history(t trial)
RETURNS TABLE (id integer, val text, label text, note integer, since timestamp, until timestamp)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH winner AS (
        SELECT DISTINCT ON (id, moment) *
        FROM seen, LATERAL (SELECT CASE t.grain WHEN 'day' THEN dt ELSE at END) m (moment)
        ORDER BY id, moment, at DESC
    ), observed AS (
        SELECT id, moment, val, note, gone FROM winner
        UNION ALL
        SELECT k.id, d.dt, NULL, NULL, true
        FROM (SELECT DISTINCT id FROM seen) k, (SELECT DISTINCT dt FROM seen) d
        WHERE t.mode = 'snapshot' AND (k.id, d.dt) NOT IN (SELECT id, dt FROM seen)
    ), compared AS (
        SELECT *, gone = lag(gone, 1, true) OVER w AND (gone OR val IS NOT DISTINCT FROM lag(val) OVER w) AS repeats
        FROM observed WINDOW w AS (PARTITION BY id ORDER BY moment)
    ), lasting AS (
        SELECT *, lead(moment) OVER (PARTITION BY id ORDER BY moment) AS until FROM compared WHERE NOT repeats
    )
    SELECT id, val,
           (SELECT label FROM seen s WHERE t.overwrites AND s.id = l.id AND NOT s.gone
              AND (t.mode = 'changes' OR s.at IN (SELECT at FROM winner))
            ORDER BY CASE t.grain WHEN 'day' THEN dt END DESC, at DESC LIMIT 1),
           CASE WHEN t.mode = 'changes' AND t.grain = 'day' THEN note END, moment, until
    FROM lasting l WHERE NOT gone;
END
$$;

CREATE FUNCTION stored_history(t trial)
RETURNS TABLE (id integer, val text, label text, note integer, since timestamp, until timestamp)
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT id, val::text, CASE WHEN t.overwrites THEN label END,
           CASE WHEN t.mode = 'changes' AND t.grain = 'day' THEN note END, start_dt::text::timestamp,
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

-- Merges a day, and copies to "seen" the rows that the manual says a merge reads.
CREATE PROCEDURE merge_day(t trial, day date) LANGUAGE plpgsql AS $$
DECLARE
    newest date := (SELECT max(dt) FROM seen);
    first date := day;
    last date := day;
    before text;
    counts record;
BEGIN
    IF newest IS NULL OR day > newest THEN
        first := '-infinity';
    ELSIF t.mode = 'changes' THEN
        last := newest;
    END IF;
    DELETE FROM seen WHERE dt BETWEEN first AND last;
    INSERT INTO seen SELECT id, val, label, note, gone, at, dt FROM src WHERE dt BETWEEN first AND last;

    -- The guard against closing most keys is not under test.
    PERFORM zip_merge('zip', day, force => t.mode = 'snapshot');
    CALL require_same(t, 'SELECT * FROM rebuilt_history($1)');

    IF pick(3) = 0 THEN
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
    SELECT * INTO counts FROM zip_rollback('zip', day);
    ASSERT counts.removed = (SELECT count(*) FROM cut WHERE since >= day + 1), counts::text;
    DELETE FROM cut WHERE since >= day + 1;
    ASSERT counts.reopened = (SELECT count(*) FROM cut WHERE until >= day + 1), counts::text;
    UPDATE cut SET until = NULL WHERE until >= day + 1;
    CALL require_same(t, 'SELECT * FROM cut');
    DELETE FROM seen WHERE dt > day;

    -- Late rows and overwritten columns outlive a rollback, until their days are merged again.
    IF t.grain = 'instant' OR t.overwrites THEN
        CALL merge_day(t, newest);
    END IF;
END
$$;

CREATE PROCEDURE take_step(t trial) LANGUAGE plpgsql AS $$
DECLARE
    newest date := coalesce((SELECT max(dt) FROM seen), day_number(0));
    older date := day_number(1 + pick(newest - day_number(0)));
    loaded boolean := EXISTS (SELECT FROM src WHERE dt = older);
    next date := newest + (ARRAY[1, 1, 1, 2, 4, 14])[1 + pick(6)];
    action integer := CASE WHEN newest = day_number(0) THEN 0 ELSE pick(10) END;
BEGIN
    -- Days stay within the 30 in which a late file heals by itself.
    IF action >= 4 AND action < 7 AND NOT loaded THEN
        CALL load_day(t, older);
        IF pick(2) = 0 OR newest >= day_number(28) THEN
            CALL merge_day(t, older);
            RETURN;
        END IF;
        action := 0;
    END IF;
    IF action < 4 AND newest < day_number(28) THEN
        next := least(next, day_number(28));
        FOR n IN newest + 1 - day_number(0) .. next - day_number(0) LOOP
            IF NOT EXISTS (SELECT FROM src WHERE dt = day_number(n)) AND (day_number(n) = next OR pick(4) > 0) THEN
                CALL load_day(t, day_number(n));
            END IF;
        END LOOP;
        CALL merge_day(t, next);
    ELSIF action < 9 AND loaded THEN
        IF t.mode = 'snapshot' AND NOT t.overwrites THEN
            DELETE FROM src WHERE dt = older;
            CALL load_day(t, older);
        ELSE
            FOR key IN 1 + pick(2) .. least(t.keys, 20) BY 2 LOOP
                EXECUTE format('UPDATE src SET val = %L, label = %L, gone = gone <> %L WHERE dt = %L AND id = %s',
                               (ARRAY['a', 'b', NULL])[1 + pick(3)], 'label ' || pick(3),
                               pick(4) = 0 AND NOT t.overwrites, older, key);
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
    DROP TABLE IF EXISTS zip, src, seen, cut;
    CREATE TABLE src (id integer, val text, label text, note integer, gone boolean, at timestamp, dt date);
    CREATE TABLE seen (LIKE src);
    CREATE TABLE cut (id integer, val text, label text, note integer, since timestamp, until timestamp);
    EXECUTE t.source_setup;
    EXECUTE t.target_setup;
    PERFORM zip_define('zip', 'src', '{id}', day_column => 'dt', changed_at => 'at', mode => t.mode,
                       grain => t.grain, deleted_column => 'gone', bounds => t.bounds, open_end => t.open_end,
                       ignore => CASE WHEN t.overwrites THEN '{note}' ELSE '{note,label}' END::text[],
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
