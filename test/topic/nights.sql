-- Seeded runs of many nights.  After every merge the topic must equal the plain aggregate
-- of "merged", which keeps the rows that the source lets expire.
\ir ../lib/topic.sql
SELECT no_plan();
SET client_min_messages = error;

CREATE TABLE merged (id integer, shop text, at timestamp, day date, n integer, amount numeric(12, 2),
                     weight float8, brand text, grade integer);
CREATE TABLE source (LIKE merged);
CREATE INDEX ON merged (id);
CREATE TABLE events (what text);

CREATE FUNCTION roll(sides integer) RETURNS integer
    LANGUAGE sql RETURN floor(random() * sides);

-- Zeros, NULLs, sums that cancel and ties in time are all common.
CREATE PROCEDURE add_rows(d date, how_many integer) LANGUAGE sql AS $$
    WITH new AS (
        INSERT INTO merged
        SELECT roll(3 + roll(20)), chr(97 + roll(2)), d + roll(3) * interval '8 h', d,
               nullif(roll(5) - 2, 2), nullif(roll(4) - 1, 2) * 1.25, roll(3) * 0.1,
               nullif(chr(65 + roll(3)), 'A'), nullif(roll(4), 0)
        FROM generate_series(1, how_many) RETURNING *)
    INSERT INTO source TABLE new
$$;

CREATE FUNCTION do_nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';

CREATE FUNCTION simulate(seed integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    key text[] := CASE WHEN seed % 2 = 0 THEN '{id}' ELSE '{shop,id}' END;
    windows integer[] := (ARRAY['{3}', '{1,7}', '{2,5,9}', '{30}', '{}'])[1 + seed % 5];
    latest text[] := CASE WHEN seed % 3 = 0 THEN '{}' ELSE '{brand,grade}' END;
    measures text[] := '{n,amount}';
    expires boolean := seed % 4 < 2;
    follows boolean := seed % 8 >= 4;
    start date := '2020-02-20';
    as_of date := start + 3;
    expired date := start - 6;
    d date;
    what text;
    written bigint;
    changed bigint;
    difference text;
BEGIN
    PERFORM setseed(seed / 1000.0);
    DROP TABLE IF EXISTS topic, before;
    TRUNCATE merged, source;
    PERFORM topic_define('topic', 'source', key, 'at', measures, windows, latest);
    PERFORM source_define('source', CASE WHEN follows THEN 'follow' ELSE 'careful' END);
    IF seed % 7 < 2 THEN
        CREATE TRIGGER through_sql AFTER UPDATE ON topic EXECUTE FUNCTION do_nothing();
    END IF;
    FOR i IN 0..3 LOOP
        CALL add_rows(start + i, 8);
    END LOOP;
    PERFORM topic_merge('topic', as_of);
    CREATE TABLE before AS SELECT to_jsonb(t) AS r FROM topic t;

    FOR step IN 1..40 LOOP
        what := (ARRAY['night', 'night', 'night', 'catch-up', 'empty night', 'rerun', 'correction',
                       'correction', 'corrections', 'emptied', 'late', 'late and expired', 'purge',
                       'new measure', 'shorter window', 'truncated', 'expiry', 'expiry'])[1 + roll(18)];
        d := expired + 1 + roll(as_of - expired);
        CASE
            WHEN what IN ('night', 'catch-up', 'empty night') THEN
                d := as_of + CASE what WHEN 'catch-up' THEN 2 + roll(11) ELSE 1 END;
                FOR i IN 1..d - as_of LOOP
                    CALL add_rows(as_of + i, CASE WHEN what = 'night' THEN 10
                                                  WHEN what = 'catch-up' THEN roll(3) * 4 ELSE 0 END);
                END LOOP;
            WHEN what = 'rerun' THEN
                d := coalesce((SELECT day FROM source ORDER BY random() LIMIT 1), as_of + 1);
            WHEN what IN ('correction', 'emptied') THEN
                CONTINUE WHEN NOT EXISTS (SELECT FROM source WHERE day = d);
                DELETE FROM merged WHERE day = d AND (id % 3 = step % 3 OR what = 'emptied');
                DELETE FROM source WHERE day = d AND (id % 3 = step % 3 OR what = 'emptied');
                CALL add_rows(d, CASE what WHEN 'emptied' THEN 0 ELSE 1 + roll(3) END);
            WHEN what = 'corrections' THEN
                FOR d IN SELECT day FROM source GROUP BY day ORDER BY random() LIMIT 3 LOOP
                    UPDATE merged SET n = 1 - n, brand = nullif(brand, 'B') WHERE day = d AND id % 2 = step % 2;
                    UPDATE source SET n = 1 - n, brand = nullif(brand, 'B') WHERE day = d AND id % 2 = step % 2;
                    CONTINUE WHEN NOT follows OR d = (SELECT min(day) FROM source);
                    DELETE FROM merged WHERE day = d AND id % 3 = step % 3;
                    DELETE FROM source WHERE day = d AND id % 3 = step % 3;
                END LOOP;
                d := as_of + 1;
            WHEN what IN ('late', 'late and expired') THEN
                IF what = 'late and expired' THEN
                    d := expired - roll(12);
                    CONTINUE WHEN latest <> '{}' OR EXISTS (SELECT FROM merged WHERE day = d);
                END IF;
                CONTINUE WHEN d > as_of;
                CALL add_rows(d, 4);
                d := as_of + 1;
            WHEN what = 'purge' THEN
                -- The topic keeps what is purged, and is not disturbed when it comes back.
                CONTINUE WHEN follows OR NOT EXISTS (SELECT FROM source WHERE day = d AND id > 2);
                DELETE FROM source WHERE day = d AND id > 2;
                IF topic_merge('topic', coalesce((SELECT max(day) FROM source WHERE day <> d), start - 99)) > 0 THEN
                    RETURN format('step %s: a purge of %s was followed', step, d);
                END IF;
                INSERT INTO source SELECT * FROM merged WHERE day = d AND id > 2;
            WHEN what = 'truncated' THEN
                TRUNCATE topic, before;
                d := as_of + 1;
            WHEN what = 'shorter window' THEN
                CONTINUE WHEN cardinality(windows) = 0 OR 1 = ANY (windows);
                windows := 1 || windows;
                PERFORM topic_define('topic', 'source', key, 'at', measures, windows, latest);
                DELETE FROM before;
                INSERT INTO before SELECT to_jsonb(t) FROM topic t;
                d := as_of + 1;
            WHEN what = 'new measure' THEN
                CONTINUE WHEN expires;
                measures := CASE cardinality(measures) WHEN 2 THEN '{weight,n,amount}' ELSE '{amount,n}' END;
                PERFORM topic_define('topic', 'source', key, 'at', measures, windows, latest);
                DELETE FROM before;
                INSERT INTO before SELECT to_jsonb(t) FROM topic t;
            ELSE
                CONTINUE WHEN NOT expires;
                expired := greatest(expired, as_of - roll(12));
                DELETE FROM source WHERE day <= expired;
                d := as_of + 1;
        END CASE;

        -- An oldest day that loses rows looks as if it were expiring.
        written := topic_merge('topic', d, force => what = 'emptied' OR
            what = 'correction' AND NOT EXISTS (SELECT FROM source WHERE day > expired AND day < d));
        as_of := greatest(as_of, d);
        INSERT INTO events VALUES (what);

        difference := topic_difference('topic', 'merged', as_of);
        SELECT count(DISTINCT (r -> 'id', r -> 'shop')) INTO changed
        FROM ((SELECT to_jsonb(t) AS r FROM topic t EXCEPT TABLE before)
              UNION ALL (TABLE before EXCEPT SELECT to_jsonb(t) FROM topic t)) rows;
        IF difference IS NOT NULL OR written <> changed THEN
            RETURN format(E'step %s, %s on %s: wrote %s, changed %s\n%s', step, what, d, written,
                          changed, difference);
        END IF;
        IF EXISTS (SELECT FROM topic_daily_sums WHERE warehouse_day = '-infinity') THEN
            INSERT INTO events VALUES ('base rows');
        END IF;
        IF (SELECT max(warehouse_day) - min(warehouse_day) >= 7 FROM topic_daily_sums
            WHERE warehouse_day > (SELECT base_day FROM warehouse_catalog.topics)
              AND warehouse_day < (SELECT min(day) FROM source) - 13 - coalesce(windows[cardinality(windows)], 1)) THEN
            RETURN format('step %s: old sums are kept', step);
        END IF;
        DELETE FROM before;
        INSERT INTO before SELECT to_jsonb(t) FROM topic t;
    END LOOP;
    RETURN NULL;
END
$$;

SELECT format($$SELECT is(simulate(%s), NULL, 'seed %1$s equals the aggregate after every merge')$$, seed)
FROM generate_series(1, 60) seed \gexec

SELECT is(count(*), 15::bigint, 'every kind of event happened often')
FROM (SELECT FROM events GROUP BY what HAVING count(*) >= 20) kinds;

SELECT * FROM finish();
