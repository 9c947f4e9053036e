SELECT * FROM no_plan();

CREATE FUNCTION spans(regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(concat(first_day, '..', last_day), ' ') FROM partition_list($1)
$$;
CREATE FUNCTION bound(regclass) RETURNS text LANGUAGE sql AS $$
    SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE oid = $1
$$;
CREATE FUNCTION make(parent regclass, day date, through date = NULL) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(*) FROM partition_create(parent, day, through)
$$;

-- Periods, against date_trunc.
CREATE FUNCTION check_period(period text, strategy text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TABLE t (dt integer) PARTITION BY %s (dt)', strategy);
    PERFORM partition_define('t', period), make('t', '1999-12-20', '2000-03-05');
    RETURN is(spans('t'), string_agg(concat(s::date, '..', (s + ('1' || period)::interval)::date - 1), ' '),
              period || ' by ' || strategy)
        FROM generate_series(date_trunc(period, timestamp '1999-12-20'), '2000-03-05',
                             ('1' || period)::interval) s;
END
$$;
SELECT check_period(p, s) FROM unnest('{day,week,month,year}'::text[]) p, unnest('{range,list}'::text[]) s;

-- Without a definition, other people's partitions set the pattern.
CREATE FUNCTION follows(type text, lower text, upper text, day date) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE t;
    EXECUTE format('CREATE TABLE t (dt %s) PARTITION BY RANGE (dt)', type);
    EXECUTE format('CREATE TABLE theirs PARTITION OF t FOR VALUES FROM (%L) TO (%L)', lower, upper);
    RETURN (SELECT string_agg(substr(bound(p), 12), ' ') FROM partition_create('t', day) p);
END
$$;
SELECT is(follows('date', '2024-01-01', '2024-02-01', '2024-02-10'), $$FROM ('2024-02-01') TO ('2024-03-01')$$, 'months');
SELECT is(follows('date', '2024-01-01', '2024-04-01', '2024-05-10'), $$FROM ('2024-04-01') TO ('2024-07-01')$$, 'quarters');
SELECT is(follows('date', '2024-01-07', '2024-01-14', '2024-01-23'), $$FROM ('2024-01-21') TO ('2024-01-28')$$, 'weeks from Sunday');
SELECT is(follows('text', '202401', '202402', '2024-02-10'), $$FROM ('20240201') TO ('20240301')$$, 'months as text');
SELECT is(follows('integer', '20240131', '20240132', '2024-01-31'), NULL, 'an upper bound of day + 1 covers the day');
SELECT is(follows('integer', '20240131', '20240132', '2024-02-01'), 'FROM (20240201) TO (20240202)', 'and no more');
SELECT is(spans('t'), '2024-01-31..2024-01-31 2024-02-01..2024-02-01');
SELECT is(follows('timestamp', '2024-01-01', '2024-01-02 08:00', '2024-01-02'),
          $$FROM ('2024-01-02 08:00:00') TO ('2024-01-03 00:00:00')$$, 'the rest of a day');

-- Seeded: among random partitions, exactly the missing days are added.
CREATE FUNCTION fills_gaps(type text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    style text := CASE type WHEN 'integer' THEN 'YYYYMMDD' ELSE 'YYYY-MM-DD' END;
    day date := '2023-12-01';
    next date;
    first date := day + (random() * 40)::integer;
    last date := first + (random() * 40)::integer;
BEGIN
    DROP TABLE t;
    EXECUTE format('CREATE TABLE t (dt %s) PARTITION BY RANGE (dt)', type);
    PERFORM partition_define('t', (ARRAY['day', 'week', 'month'])[1 + floor(random() * 3)]);
    FOR i IN 1..10 LOOP
        next := day + 1 + (random() * 12)::integer;
        IF random() < 0.5 THEN
            EXECUTE format('CREATE TABLE t%s PARTITION OF t FOR VALUES FROM (%L) TO (%L)', i,
                           to_char(day, style), to_char(next, style));
        END IF;
        day := next;
    END LOOP;
    CREATE TEMP TABLE made AS SELECT partition_create('t', first, last) AS p;
    EXECUTE format('INSERT INTO t SELECT to_char($1 + i, %L)::%s FROM generate_series(0, $2 - $1) i',
                   style, type) USING first, last;
    DELETE FROM made WHERE p IN (SELECT tableoid FROM t);
    PERFORM FROM made;
    IF FOUND THEN RETURN false; END IF;
    DROP TABLE made;
    RETURN true;
END
$$;
SELECT setseed(0.4) \gset
SELECT format($$SELECT ok(fills_gaps(%L), 'every day has a place, and no partition is idle')$$, type)
FROM unnest('{date,integer,text,timestamptz}'::text[]) type, generate_series(1, 8) \gexec

-- Time zones.
SET timezone = 'America/New_York';
CREATE TABLE clicks (at timestamptz) PARTITION BY RANGE (at);
SELECT is(make('clicks', '2024-03-09'), 1::bigint);
SET timezone = 'Asia/Tokyo';
SET datestyle = 'SQL, DMY';
SELECT is(make('clicks', '2024-03-10', '2024-03-11') + make('clicks', '2024-11-03'), 3::bigint);
RESET datestyle;
INSERT INTO clicks SELECT generate_series(timestamptz '2024-03-09 05:00Z', '2024-03-12 03:00Z', '1 hour');
INSERT INTO clicks SELECT generate_series(timestamptz '2024-11-03 04:00Z', '2024-11-04 04:00Z', '1 hour');
SELECT results_eq('SELECT count(*)::integer FROM clicks GROUP BY tableoid ORDER BY min(at)',
                  ARRAY[24, 23, 24, 25], 'the first partition fixes the zone; its days have no gap');
SELECT lives_ok($$SELECT warehouse_forget('clicks')$$);
SELECT is(spans('clicks'),
          '2024-03-09..2024-03-09 2024-03-10..2024-03-10 2024-03-11..2024-03-11 2024-11-03..2024-11-03',
          'without a definition, a zone with daylight saving is found from the bounds');
SET timezone = 'UTC';
SELECT is(follows('timestamptz', '2024-01-01 00:00+08', '2024-01-02 00:00+08', '2024-01-05'),
          $$FROM ('2024-01-04 16:00:00+00') TO ('2024-01-05 16:00:00+00')$$, 'and a fixed one');
SELECT is(follows('timestamptz', '2024-01-01 00:00-03:30', '2024-01-02 00:00-03:30', '2024-01-05'),
          $$FROM ('2024-01-05 03:30:00+00') TO ('2024-01-06 03:30:00+00')$$, 'also in the west');
SELECT is(spans('t'), '2024-01-01..2024-01-01 2024-01-05..2024-01-05', 'and is kept');
SET timezone = 'America/Sao_Paulo';
CREATE TABLE no_midnight (at timestamptz) PARTITION BY RANGE (at);
SELECT is(make('no_midnight', '2018-11-03', '2018-11-05'), 3::bigint);
SELECT is(spans('no_midnight'), '2018-11-03..2018-11-03 2018-11-04..2018-11-04 2018-11-05..2018-11-05',
          'a day that has no midnight');
RESET timezone;

-- Names.
SELECT format('CREATE TABLE %I (dt date) PARTITION BY LIST (dt)', repeat('订', 20) || ending)
FROM unnest('{" A1"," A2"}'::text[]) ending \gexec
SELECT is(count(DISTINCT p), 4::bigint, '63-byte names that differ in the last byte')
FROM unnest('{" A1"," A2"}'::text[]) ending,
     partition_create(quote_ident(repeat('订', 20) || ending)::regclass, '2024-01-01', '2024-01-02') p;
CREATE TABLE taken (dt date) PARTITION BY LIST (dt);
CREATE TYPE taken_p20240101 AS ENUM ();
SELECT is(p::text, 'taken_p20240101_2', 'a name in use') FROM partition_create('taken', '2024-01-01') p;

-- What a partition takes from its parent.
CREATE ROLE partition_create_owner;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE partition_space LOCATION '';
CREATE TABLE orders (gone integer, id integer NOT NULL CHECK (id > 0), dt date NOT NULL,
                     twice integer GENERATED ALWAYS AS (id * 2) STORED, note text DEFAULT 'none')
    PARTITION BY RANGE (dt) TABLESPACE partition_space;
ALTER TABLE orders DROP gone, OWNER TO partition_create_owner;
CREATE UNIQUE INDEX orders_key ON orders (id, dt);
ALTER TABLE orders REPLICA IDENTITY USING INDEX orders_key;
SELECT lives_ok($$SELECT partition_define('orders', bucket_column => 'id', buckets => 4)$$);
SELECT is(make('orders', '2024-01-01'), 1::bigint);
SELECT results_eq(
    $$SELECT relowner::regrole::text, spcname::text COLLATE "default", relreplident::text, relchecks::integer,
             (SELECT count(*) FROM pg_index WHERE indrelid = relid AND indisreplident), count(*)
      FROM pg_partition_tree('orders') JOIN pg_class c ON c.oid = relid
           JOIN pg_tablespace s ON s.oid = reltablespace WHERE isleaf GROUP BY 1, 2, 3, 4, 5$$,
    $$VALUES ('partition_create_owner', 'partition_space', 'i', 1, 1::bigint, 4::bigint)$$,
    'buckets get the owner, tablespace, indexes, checks and replica identity');
SELECT is(partition_overwrite('orders', 'SELECT generate_series(1, 9000) AS id', '2024-01-01'), 9000::bigint);
SELECT results_eq(
    $$SELECT count(DISTINCT tableoid), sum(twice), min(note), min(pg_relation_filepath(tableoid)) LIKE 'pg_tblspc%'
      FROM orders$$, $$VALUES (4::bigint, 9000::bigint * 9001, 'none', true)$$, 'rows spread over the buckets');
SELECT is(count(*), 1::bigint, 'and are found by pruning') FROM orders WHERE id = 4321;

CREATE TABLE labels (id integer, dt date) PARTITION BY RANGE (dt);
SELECT lives_ok($$SELECT partition_define('labels', bucket_column => 'id', buckets => 4), make('labels', '2024-01-01')$$);
CREATE FUNCTION plan_of(query text) RETURNS SETOF text LANGUAGE plpgsql
SET enable_partitionwise_join = on SET enable_nestloop = off SET enable_mergejoin = off
AS $$ BEGIN RETURN QUERY EXECUTE 'EXPLAIN ' || query; END $$;
SELECT is(partition_overwrite('labels', 'SELECT id FROM orders', '2024-01-01'), 9000::bigint);
SELECT is(count(*), 4::bigint, 'equal buckets join partition-wise')
FROM plan_of('SELECT FROM orders JOIN labels USING (id, dt)') line WHERE line LIKE '%Hash Join%';
DROP TABLE orders;
DROP TABLESPACE partition_space;
DROP ROLE partition_create_owner;

CREATE FUNCTION options(regclass) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat(c.reloptions, toast.reloptions)
    FROM pg_partition_tree($1) JOIN pg_class c ON c.oid = relid JOIN pg_class toast ON toast.oid = c.reltoastrelid
$$;
CREATE TABLE tuned (body text, dt date) PARTITION BY RANGE (dt);
CREATE TABLE tuned_older PARTITION OF tuned FOR VALUES FROM ('2024-01-01') TO ('2024-01-02') WITH (fillfactor = 50);
CREATE TABLE tuned_newest PARTITION OF tuned FOR VALUES FROM ('2024-01-02') TO ('2024-01-03')
    WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.01, toast.autovacuum_enabled = off);
CREATE TABLE tuned_rest PARTITION OF tuned DEFAULT WITH (fillfactor = 30);
SELECT make('tuned', '2024-01-03') AS plain, partition_define('tuned', bucket_column => 'body', buckets => 2),
       make('tuned', '2024-01-04') AS bucketed, make('tuned', '2024-01-05') AS after_buckets \gset
SELECT results_eq($$SELECT options(partition) FROM partition_list('tuned') WHERE first_day > '2024-01-02'$$,
                  $$SELECT options('tuned_newest') FROM generate_series(1, 5)$$,
                  'new partitions and buckets take the storage options of the newest');

-- Rows in the default partition.
CREATE FUNCTION never() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
CREATE FUNCTION check_waiting(strategy text, buckets integer) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE w (id integer GENERATED ALWAYS AS IDENTITY, body text, dt text,
                                    UNIQUE (id, dt)) PARTITION BY %s (dt)', strategy);
    CREATE TABLE w_rest (dt text, gone integer, body text, id integer NOT NULL);
    ALTER TABLE w_rest DROP gone;
    ALTER TABLE w ATTACH PARTITION w_rest DEFAULT;
    INSERT INTO w (body, dt)
        SELECT (SELECT string_agg(md5(i || '.' || j), '') FROM generate_series(1, 200) j),
               to_char(date '2024-01-01' + i % 5, 'YYYYMMDD') FROM generate_series(1, 50) i;
    INSERT INTO w (dt) VALUES (NULL), ('unknown');
    CREATE TABLE w_lines (id integer, dt text, FOREIGN KEY (id, dt) REFERENCES w (id, dt) ON DELETE CASCADE);
    INSERT INTO w_lines SELECT id, dt FROM w;
    CREATE TABLE w_before AS SELECT id, body, dt FROM w;
    CREATE TRIGGER never AFTER INSERT OR DELETE ON w FOR EACH ROW EXECUTE FUNCTION never();
    PERFORM partition_define('w', bucket_column => CASE WHEN buckets > 0 THEN 'id' END, buckets => buckets);

    RETURN NEXT is(make('w', '2024-01-02', '2024-01-04'), 3::bigint, 'rows wait in the default, by ' || strategy);
    RETURN NEXT is(count(*), 22::bigint, 'those of other days stay') FROM w_rest;
    RETURN NEXT is(count(*), 10::bigint, 'the rest move') FROM w_p20240103;
    RETURN NEXT bag_eq('SELECT id, body, dt FROM w', 'TABLE w_before', 'unchanged, and with no trigger fired');
    RETURN NEXT is(count(*), 52::bigint, 'nothing cascades') FROM w_lines;
    DROP TRIGGER never ON w;
    DELETE FROM w WHERE dt = '20240103';
    RETURN NEXT is(count(*), 42::bigint, 'the foreign key follows them') FROM w_lines;
    DROP TABLE w_lines, w, w_before;
END
$$;
SELECT check_waiting('range', NULL);
SELECT check_waiting('list', NULL);
SELECT check_waiting('range', 3);

CREATE TABLE lax (x integer, dt date) PARTITION BY RANGE (dt);
CREATE TABLE lax_rest PARTITION OF lax DEFAULT;
INSERT INTO lax SELECT x, date '2024-01-01' + i FROM generate_series(0, 2) i, unnest('{-1,NULL}'::integer[]) x;
ALTER TABLE lax ADD CONSTRAINT "is positive" CHECK (x > 0) NOT VALID, ADD CHECK (x < 9);
SELECT 'ALTER TABLE lax ADD NOT NULL x NOT VALID' WHERE current_setting('server_version_num')::integer >= 180000 \gexec
SELECT is(make('lax', '2024-01-01'), 1::bigint, 'rows that only move are not checked again');
SELECT is(partition_overwrite('lax', 'SELECT 1 AS x', '2024-01-02'), 1::bigint, 'nor those about to be replaced');
SELECT lives_ok($$SELECT partition_define('lax', bucket_column => 'x', buckets => 2), make('lax', '2024-01-03')$$,
                'nor those that move into buckets');
SELECT is(count(*), 4::bigint, 'the planner is not told that they pass') FROM lax WHERE x < 0 OR x IS NULL;
SELECT is_empty($$SELECT FROM pg_constraint WHERE conname = 'is positive' AND convalidated$$, 'nor is a dump');
SELECT throws_ok($$SELECT partition_overwrite('lax', 'SELECT -2 AS x', '2024-01-01')$$, '23514', NULL,
                 'new rows are checked');

CREATE TABLE heap (id integer, dt date, PRIMARY KEY (id, dt)) PARTITION BY RANGE (dt);
CREATE TABLE heap_rest PARTITION OF heap DEFAULT;
INSERT INTO heap SELECT i, date '2024-01-01' + i % 301 FROM generate_series(1, 903) i;
SELECT is(make('heap', '2024-01-02', '2024-12-31'), 365::bigint, 'more partitions than open writers');
SELECT results_eq('SELECT count(*), count(DISTINCT tableoid) FROM heap', 'VALUES (903::bigint, 301::bigint)');
CREATE TABLE pinned (id integer, dt date, FOREIGN KEY (id, dt) REFERENCES heap_rest);
SELECT throws_ok($$SELECT make('heap', '2024-01-01')$$, '2BP01', NULL, 'a key on the default partition pins its rows');

SELECT * FROM finish();
