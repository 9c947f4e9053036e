-- Data and hand-written SQL for zippers of other shapes.

-- Five rows a key over a month; two in five repeat the one before.
CREATE PROCEDURE create_log(rows integer) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        CREATE TABLE log AS
        SELECT %s, timestamp '2024-01-01' + (n / (%2$s / 5) * 500000 + abs(hashint8(n)) %% 500000) * interval '1 s' AS at
        FROM some_keys(%2$s, %2$s, 1) n, customer(n %% (%2$s / 5), (n / (%2$s / 5) * 3 / 5)::integer, NULL) c$q$,
        columns_of('c.'), rows);
END
$$;

CREATE FUNCTION history_by_windows() RETURNS text
RETURN format($$
    CREATE TABLE by_hand WITH (fillfactor = 90) AS
    SELECT %1$s, at, at AS start_dt, lead(at, 1, '9999-12-31') OVER (PARTITION BY id ORDER BY at) AS end_dt
    FROM (SELECT *, (%1$s) IS DISTINCT FROM (%2$s) AS differs FROM log
          WINDOW w AS (PARTITION BY id ORDER BY at)) marked
    WHERE differs;
    ALTER TABLE by_hand ADD PRIMARY KEY (id, start_dt)$$,
    columns_of(''), regexp_replace(columns_of(''), '(\w+)', 'lag(\1) OVER w', 'g'));

-- Rebuilds the history of just the late day's keys, from that day on.
CREATE FUNCTION splice_by_windows(day date) RETURNS text
RETURN format($$
    CREATE TEMP TABLE late AS SELECT id FROM changes WHERE dt = %1$L;
    ANALYZE late;
    WITH removed AS (
        DELETE FROM by_hand z USING late WHERE z.id = late.id AND z.end_dt >= date %1$L - 1 RETURNING z.*
    ), observed AS (
        SELECT %2$s, start_dt FROM removed WHERE start_dt < %1$L
        UNION ALL
        SELECT %2$s, dt FROM changes JOIN late USING (id) WHERE dt >= %1$L
    )
    SELECT %2$s, start_dt, coalesce(lead(start_dt) OVER (PARTITION BY id ORDER BY start_dt) - 1, '9999-12-31') AS end_dt
    INTO TEMP rebuilt
    FROM (SELECT *, (%2$s) IS DISTINCT FROM (%3$s) AS differs FROM observed
          WINDOW w AS (PARTITION BY id ORDER BY start_dt)) marked
    WHERE differs;
    INSERT INTO by_hand TABLE rebuilt$$,
    day, columns_of(''), regexp_replace(columns_of(''), '(\w+)', 'lag(\1) OVER w', 'g'));

-- The view shape_rows has every key's row for the day in shape_day.  Each day another hundredth changes.
CREATE TABLE shape_day (day date);

CREATE PROCEDURE add_shape_day(day date, mode text) LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM shape_day;
    INSERT INTO shape_day VALUES (day);
    CALL add_partition('source', day);
    INSERT INTO source SELECT * FROM shape_rows WHERE mode = 'snapshot' OR level = day - '2024-01-01';
END
$$;

CREATE PROCEDURE create_shape(keys integer, key text, more_columns integer) LANGUAGE plpgsql AS $$
BEGIN
    DROP VIEW IF EXISTS shape_rows;
    EXECUTE format($q$
        CREATE VIEW shape_rows AS
        SELECT %s, %s %s, day AS dt
        FROM shape_day, some_keys(%4$s, %4$s, 1) n,
             customer(n, CASE WHEN n %% 100 <= day - '2024-01-01' THEN n %% 100 ELSE 0 END::integer, day) c$q$,
        key, replace(columns_of('c.'), 'c.id, ', ''),
        (SELECT string_agg(format(', (n * %1$s %% 1000)::%2$s AS more%1$s', i,
                                  (ARRAY['integer', 'text', 'numeric'])[1 + i % 3]), '')
         FROM generate_series(1, more_columns) i), keys);
    CREATE TABLE source (LIKE shape_rows) PARTITION BY RANGE (dt);
    CALL add_shape_day('2024-01-01', 'snapshot');
END
$$;

CREATE PROCEDURE create_long_history(keys integer, versions integer) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE zip WITH (fillfactor = 90) AS
    SELECT id, n AS level, date '2024-01-01' - n AS start_dt,
           CASE n WHEN 0 THEN date '9999-12-31' ELSE date '2024-01-01' - n END AS end_dt
    FROM generate_series(versions - 1, 0, -1) n, generate_series(1, keys) id;
    ALTER TABLE zip ADD PRIMARY KEY (id, start_dt);
    CREATE TABLE source AS
    SELECT id, -n AS level, date '2024-01-01' + n AS dt FROM generate_series(1, 50) n, generate_series(1, keys) id;
    ANALYZE source;
END
$$;

-- Five versions a key, and one overlap to find.
CREATE PROCEDURE create_unchecked(rows integer) LANGUAGE plpgsql AS $$
BEGIN
    CREATE TABLE source (id bigint, level integer, name text);
    PERFORM zip_define('zip', 'source', '{id}');
    ALTER TABLE zip DROP CONSTRAINT zip_pkey;
    INSERT INTO zip
    SELECT id, n, 'customer ' || id, date '2024-01-01' + n * 10,
           CASE n WHEN 4 THEN date '9999-12-31' ELSE date '2024-01-10' + n * 10 + (id = 77 AND n = 1)::integer END
    FROM generate_series(0, 4) n, some_keys(rows / 5, rows / 5, n) id;
    ALTER TABLE zip ADD PRIMARY KEY (id, start_dt);
END
$$;

CREATE FUNCTION check_by_windows() RETURNS text
RETURN $$
    SELECT count(*)
    FROM (SELECT id, start_dt, end_dt, lag(end_dt) OVER (PARTITION BY id ORDER BY start_dt) AS previous FROM zip) z
    WHERE end_dt < start_dt OR previous >= start_dt OR id IS NULL OR end_dt IS NULL$$;
