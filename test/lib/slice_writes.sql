-- Random writes to a plain and a partitioned table, and the checks of surveys of them and of a view.
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TABLE plain (id int, dt date, at timestamptz, v int, mood mood, filler text);
CREATE TABLE parted (LIKE plain) PARTITION BY RANGE (dt);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES FROM ('2024-03-01') TO ('2024-03-02');
CREATE TABLE parted_1 (filler text, gone int, mood mood, v int, at timestamptz, dt date, id int);
ALTER TABLE parted_1 DROP gone;
ALTER TABLE parted ATTACH PARTITION parted_1 FOR VALUES FROM ('2024-03-02') TO ('2024-03-05');
CREATE TABLE parted_2 PARTITION OF parted DEFAULT;
CREATE SEQUENCE ids;

CREATE FUNCTION create_view() RETURNS void LANGUAGE sql AS $$
    CREATE VIEW joint AS SELECT id, at::date AS dt, v + 1 AS v, mood FROM plain WHERE v % 3 <> 0
    UNION ALL SELECT -id, dt, v, mood FROM parted UNION ALL SELECT 0, '2024-03-02', 0, NULL
$$;
DO 'BEGIN PERFORM create_view(); END';

-- Few rows fill a page, so a small table has many ranges of blocks.
CREATE FUNCTION new_rows(count int)
RETURNS TABLE (id int, dt date, at timestamptz, v int, mood mood, filler text) LANGUAGE sql AS $$
    SELECT nextval('ids')::int, CASE WHEN random() < 0.98 THEN date '2024-03-01' + (random() * 6)::int END,
           timestamptz '2024-03-08' + random() * interval '4 days', (random() * 9)::int,
           (enum_range(NULL::mood))[1 + (random() < 0.5)::int], repeat('x', 900)
    FROM generate_series(1, count)
$$;
INSERT INTO plain SELECT * FROM new_rows(1000);
INSERT INTO parted SELECT * FROM new_rows(1000);

-- Whichever table and survey they come from, equal rows must have one fingerprint, and others another.
CREATE TABLE known (digest text UNIQUE, fingerprint uuid UNIQUE);

CREATE FUNCTION check_survey(t regclass, day_column text, first_day date) RETURNS text LANGUAGE plpgsql
SET timezone = 'America/New_York' AS $$
DECLARE
    cost bigint := -rows_read(t);
    found text[];
    total bigint := 0;
    day record;
BEGIN
    SELECT array_agg(s::text) INTO found
    FROM warehouse_catalog.slices(t, day_column, '{id,v,mood}', first_day, first_day + 2) s;
    cost := cost + rows_read(t);
    FOR day IN EXECUTE format($q$
        SELECT * FROM (SELECT %I::date AS day, count(*), md5(string_agg((id, v, mood)::text, '' ORDER BY id, v)) AS digest
                       FROM %s WHERE $2 IS NULL OR %1$I::date BETWEEN $2 AND $2 + 2 GROUP BY 1) expected
        FULL JOIN (SELECT split_part(s, ',', 1) AS shown, split_part(s, ',', 2)::bigint AS row_count,
                          split_part(s, ',', 3)::uuid AS fingerprint FROM unnest($1) u, btrim(u, '()') s) found
               ON coalesce(day::text, '') = shown
    $q$, day_column, t) USING found, first_day
    LOOP
        INSERT INTO known VALUES (day.digest, day.fingerprint) ON CONFLICT DO NOTHING;
        IF day.count IS DISTINCT FROM day.row_count OR
           NOT EXISTS (SELECT FROM known WHERE digest = day.digest AND fingerprint = day.fingerprint) THEN
            RETURN format('%s by %s differs: %s', t, day_column, day);
        END IF;
        total := total + day.count;
    END LOOP;
    RETURN CASE WHEN cost < total AND t <> 'joint'::regclass THEN 'agrees by proof' ELSE 'agrees' END;
END
$$;

CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE sql AS $$
    SELECT choices[1 + floor(random() * cardinality(choices))::int]
$$;

-- Writers that are open at the same time keep to their own "lane" of ids, so none waits for another.
CREATE FUNCTION random_write(t text, lane int) RETURNS text LANGUAGE sql AS $$
    SELECT format(one_of(
        'INSERT INTO %1$s SELECT * FROM new_rows(3);',
        'INSERT INTO %1$s SELECT * FROM new_rows(300);',
        'UPDATE %1$s SET v = v + 1 WHERE %2$s AND random() < 0.01;',
        'UPDATE %1$s SET dt = dt + 1, at = at - interval ''5 hours'' WHERE %2$s AND random() < 0.01;',
        'UPDATE %1$s SET v = v + 1 WHERE %2$s AND random() < 0.3;',
        'DELETE FROM %1$s WHERE %2$s AND random() < 0.01;',
        'DELETE FROM %1$s WHERE %2$s AND random() < 0.5;',
        'DO $d$ BEGIN PERFORM FROM %1$s WHERE %2$s FOR KEY SHARE; END $d$; SAVEPOINT s; '
            'UPDATE %1$s SET v = 0 WHERE %2$s AND random() < 0.02;',
        'SAVEPOINT s; DELETE FROM %1$s WHERE %2$s; ROLLBACK TO s;'), t, format('id %% 3 = %s', lane))
$$;

-- These lock the table or its type against all others.
CREATE FUNCTION random_upheaval(t text, round int) RETURNS text LANGUAGE sql AS $$
    SELECT format(one_of(
        'VACUUM FULL %1$s;',
        'BEGIN; TRUNCATE %1$s; INSERT INTO %1$s SELECT * FROM new_rows(800); %3$s COMMIT;',
        'BEGIN; TRUNCATE %1$s; INSERT INTO %1$s SELECT * FROM new_rows(800); %3$s ROLLBACK;',
        E'BEGIN; TRUNCATE plain; %4$s\n%5$s %4$s\nCOMMIT;',
        'DELETE FROM %1$s WHERE ctid >= ''(40,0)''; VACUUM %1$s; INSERT INTO %1$s SELECT * FROM new_rows(500);',
        'DELETE FROM %1$s WHERE ctid >= ''(32,0)''; VACUUM %1$s;',
        'ALTER TABLE %2$s SET UNLOGGED; %3$s UPDATE %2$s SET v = v + 1; VACUUM %2$s; %3$s ALTER TABLE %2$s SET LOGGED;',
        'DROP VIEW joint; ALTER TABLE %1$s DROP v, ADD v int DEFAULT %6$s; DO $d$ BEGIN PERFORM create_view(); END $d$;',
        'SELECT format(''ALTER TYPE mood RENAME VALUE %%L TO ''''m%6$s'''''', enum_first(NULL::mood)) \gexec',
        'DO $d$ BEGIN PERFORM partition_overwrite(''parted'', ''SELECT id, at, v, mood, filler FROM new_rows(400)'', '
            '''2024-03-01''); END $d$;',
        'ALTER TABLE parted DETACH PARTITION parted_1; %3$s UPDATE parted_1 SET v = v + 1 WHERE random() < 0.1; '
            'ALTER TABLE parted ATTACH PARTITION parted_1 FOR VALUES FROM (''2024-03-02'') TO (''2024-03-05'');'),
        t, CASE t WHEN 'plain' THEN t ELSE 'parted_0' END,
        format('SELECT check_survey(%L, ''dt'', NULL);', t),
        E'COPY plain (id, dt, filler) FROM STDIN (FREEZE);\n' ||
            (SELECT string_agg(format(E'%s\t2024-03-02\t%s\n', i, repeat('x', 900)), '') FROM generate_series(1, 17) i) || '\.',
        'SELECT check_survey(''plain'', ''dt'', NULL);', round)
$$;

-- A script for psql.  A prepared transaction stands for a slow writer in another connection.
CREATE FUNCTION random_script(rounds int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    is_open boolean[] := '{false,false}';
    t text;
    lane int;
    kind float8;
    checks text;
BEGIN
    RETURN NEXT format('DO $d$ BEGIN PERFORM setseed(%s); END $d$;', random());
    FOR round IN 1 .. rounds LOOP
        t := one_of('plain', 'parted');
        lane := one_of('1', '2');
        kind := random();
        checks := format('SELECT check_survey(%L, ''dt'', NULL);', t) || one_of('',
            format('SELECT check_survey(%L, ''dt'', ''2024-03-0%s'');', t, 1 + floor(random() * 6)),
            format('SELECT check_survey(%L, ''at'', NULL);', t)) || one_of('',
            'SELECT check_survey(''joint'', ''dt'', NULL);',
            format('SELECT check_survey(''joint'', ''dt'', ''2024-03-0%s'');', 1 + floor(random() * 9)));
        FOR other IN 1 .. 2 LOOP
            IF is_open[other] AND (kind < 0.15 OR (kind < 0.45 AND other = lane) OR random() < 0.15) THEN
                RETURN NEXT format('%s PREPARED ''%s'';', one_of('COMMIT', 'COMMIT', 'ROLLBACK'), other);
                is_open[other] := false;
            END IF;
        END LOOP;
        IF kind < 0.15 THEN
            RETURN NEXT replace(random_upheaval(t, round), 'INTO ' || t || ' ', 'INTO ' || t || ' (id, dt, at, v, mood, filler) ');
        ELSIF kind < 0.75 THEN
            RETURN NEXT 'BEGIN; ' || replace(random_write(t, CASE WHEN kind < 0.45 THEN lane ELSE 0 END),
                                             'INTO ' || t || ' ', 'INTO ' || t || ' (id, dt, at, v, mood, filler) ');
            IF kind < 0.45 THEN
                RETURN NEXT format('PREPARE TRANSACTION ''%s'';', lane);
                is_open[lane] := true;
            ELSE
                RETURN NEXT one_of('COMMIT;', 'COMMIT; VACUUM (TRUNCATE false) ' || t || ';', checks || 'COMMIT;',
                                   checks || 'ROLLBACK;');
            END IF;
        ELSE
            RETURN NEXT format(one_of('VACUUM (TRUNCATE false) %s;', 'VACUUM (FREEZE, TRUNCATE false) %s;', 'CHECKPOINT;', ''), t);
        END IF;
        RETURN NEXT checks;
    END LOOP;
END
$$;
