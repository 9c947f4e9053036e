-- Helpers for the tests of models and runs.  Days are in September 2024 unless a test needs today.
SET statement_timeout = '1min';
-- steps() shows the order in which steps began.
SET max_parallel_maintenance_workers = 0;
CREATE FUNCTION sept(n integer) RETURNS date LANGUAGE sql IMMUTABLE RETURN date '2024-08-31' + n;

CREATE TABLE last_look (at timestamptz);
INSERT INTO last_look VALUES ('-infinity');

-- 'a 1 2, b 1:failed' for (a, 1, built), (a, 2, built), (b, 1, failed).  Today is 0, yesterday -1.
CREATE FUNCTION in_short(tables text[], days date[], outcomes text[]) RETURNS text
LANGUAGE sql AS $$
    SELECT coalesce(ltrim(string_agg(word, '' ORDER BY n), ', '), '')
    FROM (SELECT n,
                 CASE WHEN name IS DISTINCT FROM lag(name) OVER (ORDER BY n)
                      THEN ', ' || name ELSE '' END
                 || ' ' || (day - CASE WHEN day < '2025-01-01' THEN sept(0) ELSE current_date END)
                 || CASE WHEN outcome IN ('built', 'build') THEN '' ELSE ':' || outcome END AS word
          FROM unnest(tables, days, outcomes) WITH ORDINALITY AS s(name, day, outcome, n)) words
$$;

-- The steps taken since the last call.
CREATE FUNCTION steps() RETURNS text LANGUAGE sql AS $$
    WITH look AS (UPDATE last_look SET at = clock_timestamp())
    SELECT in_short(array_agg(target::text), array_agg(day), array_agg(outcome))
    FROM (SELECT * FROM warehouse_catalog.runs
          WHERE started_at > (SELECT at FROM last_look) ORDER BY started_at) recent
$$;

CREATE FUNCTION planned(day date = NULL, through date = NULL, targets text[] = NULL,
                        rebuild text[] = NULL, force boolean = false) RETURNS text
LANGUAGE sql AS $$
    SELECT in_short(array_agg(p.target::text), array_agg(p.day), array_agg(p.action))
    FROM warehouse_plan($1, $2, $3, $4, $5) p
$$;

CREATE FUNCTION last_reason(target regclass, day date) RETURNS text LANGUAGE sql AS $$
    SELECT reason FROM warehouse_catalog.runs r
    WHERE r.target = $1 AND r.day = $2 ORDER BY started_at DESC LIMIT 1
$$;

-- Replaces a day of a table (id, amount, dt) with one row.
CREATE FUNCTION put(target regclass, day date, amount integer, id integer = 1) RETURNS bigint
LANGUAGE sql
RETURN partition_overwrite(target, format('SELECT %s AS id, %s AS amount', id, amount), day);

-- Starts over in an empty schema, with a table "src" whose day n of the first ten has amount n.
CREATE PROCEDURE start_over() LANGUAGE plpgsql AS $$
BEGIN
    DROP SCHEMA IF EXISTS w CASCADE;
    CREATE SCHEMA w;
    SET search_path = w, public;
    CREATE TABLE src (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
    PERFORM put('src', sept(n), n) FROM generate_series(1, 10) n;
END
$$;

CREATE FUNCTION ago(days integer) RETURNS date LANGUAGE sql STABLE RETURN current_date - days;

-- Starts over with a plain table "src" that has one row, of amount 1, for each of the last few days.
CREATE PROCEDURE start_recent(days integer, partitioned boolean = false) LANGUAGE plpgsql AS $$
BEGIN
    DROP SCHEMA IF EXISTS w CASCADE;
    CREATE SCHEMA w;
    SET search_path = w, public;
    EXECUTE 'CREATE TABLE src (id integer, amount integer, dt date)'
            || CASE WHEN partitioned THEN ' PARTITION BY RANGE (dt)' ELSE '' END;
    IF partitioned THEN
        PERFORM partition_create('src', ago(days), ago(0));
    END IF;
    INSERT INTO src SELECT 1, 1, ago(n) FROM generate_series(1, days) n;
END
$$;

-- 'a fresh, b kept'
CREATE FUNCTION states() RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(target::text || ' ' || state, ', ') FROM warehouse_catalog.status);

-- A table's column "amount", by day: '1 3 6'.
CREATE FUNCTION amounts(target regclass, OUT list text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$SELECT string_agg(coalesce(amount::text, '-'), ' ' ORDER BY dt, amount) FROM %s$q$, target)
    INTO list;
END
$$;
