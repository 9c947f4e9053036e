-- Rows for the zipper benchmarks: a key and 17 columns of mixed types.

CREATE TABLE shape (
    id bigint, name text, email text, phone varchar(20), city text, status smallint, level integer,
    points bigint, balance numeric(12, 2), credit numeric(12, 2), score double precision,
    is_member boolean, birthday date, created timestamp, last_login timestamptz, device uuid,
    channel integer, note text, dt date
);

CREATE FUNCTION columns_of(prefix text, source regclass DEFAULT 'shape') RETURNS text STABLE
RETURN (SELECT string_agg(prefix || attname, ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = source AND attnum > 0 AND attname <> 'dt');

-- The row of a key on a day.  Another revision has another level and balance.
CREATE FUNCTION customer(id bigint, revision integer, day date) RETURNS SETOF shape STABLE
BEGIN ATOMIC
    SELECT id, 'customer ' || id, 'c' || id || '@example.com', (13000000000 + id)::varchar(20),
           'city ' || id % 300, (id % 5)::smallint, revision, id * 7,
           (id % 100000 / 100.0 + revision)::numeric(12, 2), (id % 50 * 1000)::numeric(12, 2),
           id % 997 / 997.0::float8, id % 3 = 0, date '1960-01-01' + (id % 15000)::integer,
           timestamp '2020-01-01' + id % 9999991 * interval '1 s', to_timestamp(1.7e9 + id % 9999991), md5(id::text)::uuid,
           (id % 12)::integer, CASE WHEN id % 4 > 0 THEN 'note ' || id % 1000 END, day;
END;

-- So many of the keys 1 to "keys", in an order of the seed's own.
CREATE FUNCTION some_keys(wanted integer, keys integer, seed integer) RETURNS SETOF bigint STABLE
BEGIN ATOMIC
    SELECT id FROM generate_series(1::bigint, keys) id
    WHERE wanted >= keys OR abs(hashint8extended(id, seed) % keys) < wanted * 1.1 + 100
    ORDER BY hashint8extended(id, seed + 1000) LIMIT wanted;
END;

CREATE PROCEDURE add_partition(parent text, day date) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE IF NOT EXISTS %I PARTITION OF %I FOR VALUES FROM (%L) TO (%L)',
                   parent || '_' || day_id(day), parent, day, day + 1);
END
$$;

-- One in ten of the changes is a new key.
CREATE PROCEDURE add_changes(day date, changes integer, keys integer) LANGUAGE plpgsql AS $$
BEGIN
    CALL add_partition('changes', day);
    INSERT INTO changes
    SELECT c.* FROM some_keys(changes, keys * 11 / 10, day_id(day)) id,
                    customer(CASE WHEN id > keys THEN id + day_id(day) * 1000000::bigint ELSE id END,
                             day_id(day), day) c;
    EXECUTE format('ANALYZE %I', 'changes_' || day_id(day));
END
$$;

-- The open versions again, with 0.8% changed, 0.1% gone and 0.1% new.
CREATE PROCEDURE add_snapshot(day date, zipper regclass) LANGUAGE plpgsql AS $$
BEGIN
    CALL add_partition('snapshots', day);
    EXECUTE format($q$
        INSERT INTO snapshots
        SELECT c.*
        FROM (SELECT id, level, abs(hashint8extended(id, day_id($1)) %% 1000) AS lot
              FROM %s WHERE end_dt = '9999-12-31' ORDER BY hashint8extended(id, -day_id($1))) z,
             customer(CASE lot WHEN 0 THEN id + day_id($1) * 1000000::bigint ELSE id END,
                      CASE WHEN lot < 9 THEN day_id($1) ELSE level END, $1) c$q$, zipper) USING day;
END
$$;

CREATE TABLE changes (LIKE shape) PARTITION BY RANGE (dt);
CREATE TABLE snapshots (LIKE shape) PARTITION BY RANGE (dt);

-- A table like the one that zip_define creates, with a closed and an open version of each key.
CREATE PROCEDURE create_zipper(name text, keys integer) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        CREATE TABLE %1$I WITH (fillfactor = 90) AS
        SELECT %3$s, day AS start_dt, CASE revision WHEN 0 THEN day ELSE '9999-12-31' END AS end_dt
        FROM generate_series(0, 1) revision, LATERAL (SELECT date '2023-12-31' + revision) d (day),
             some_keys(%2$s, %2$s, revision) id, customer(id, revision, NULL) c;
        ALTER TABLE %1$I ADD PRIMARY KEY (id, start_dt)$q$, name, keys, columns_of('c.'));
END
$$;
