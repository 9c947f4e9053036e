-- A small warehouse that uses every feature.  :users sets its size.
-- Its input is a function of the day, so any two copies must come out equal.
CREATE EXTENSION warehouse;
CREATE SCHEMA live;
CREATE SCHEMA ods;
CREATE SCHEMA dim;
CREATE SCHEMA dwd;
CREATE SCHEMA dws;
CREATE SCHEMA dwt;
CREATE SCHEMA ads;
CREATE SCHEMA archive;

-- Not the settings that nights run under, so a copy that loses these goes wrong.
SET timezone = 'Europe/Paris';
SET search_path = ods, public;

CREATE FUNCTION live.size() RETURNS integer LANGUAGE sql IMMUTABLE RETURN :users;
CREATE FUNCTION live.draw(seed integer, day date, id integer, choices integer) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN (hashint8(((day - date '2024-01-01') * 100::bigint + seed) * 100000 + id) & 2147483647) % choices;

-- Each day's events come again two days later, with one more for every user.
CREATE FUNCTION live.events(day date, corrected boolean)
RETURNS TABLE (user_id integer, at timestamp, event integer, amount numeric) LANGUAGE sql STABLE AS $$
    SELECT 1 + live.draw(1, day, n, live.size()), day + live.draw(2, day, n, 86400) * interval '1 s',
           1 + live.draw(3, day, n, 3), live.draw(4, day, n, 5000) * 0.01
    FROM generate_series(1, live.size() * (3 + corrected::integer)) n
$$;
CREATE FUNCTION live.users(day date) RETURNS TABLE (id integer, city text, level integer)
LANGUAGE sql STABLE AS $$
    SELECT id, (ARRAY['Lyon', '北京', 'O''Fallon', NULL])[1 + id % 4], (day - date '2024-01-01' + id) / 5
    FROM generate_series(1, live.size()) id WHERE live.draw(5, day, id, 10) > 0
$$;

CREATE TABLE ods.events (user_id integer, at timestamp, event integer, amount numeric, dt date)
    PARTITION BY RANGE (dt);
CREATE INDEX ON ods.events (user_id);
CREATE TABLE ods.users (id integer, city text, level integer, dt text) PARTITION BY LIST (dt);
CREATE TABLE ods.products (sku text, stock integer, label text, removed boolean, dt integer)
    PARTITION BY RANGE (dt);
CREATE TABLE ods.prices (sku text, price numeric, at timestamptz) PARTITION BY RANGE (at);
CREATE TABLE ods.orders (id integer, status integer, opened date, dt date) PARTITION BY RANGE (dt);
CREATE TABLE ods.orders_other PARTITION OF ods.orders DEFAULT;
SELECT partition_define('events', keep_days => 4),
       partition_define('users', keep_days => 4, day_format => 'YYYY/MM/DD'),
       partition_define('products', 'week', keep_days => 4, archive => 'archive'),
       partition_define('prices', 'month'),
       partition_define('orders', 'month', bucket_column => 'id', buckets => 2);

SELECT calendar_define('shop', base => 'CN', weekend => '{7}'),
       calendar_set('shop', '2024-03-08', 'day_off', '妇女节'),
       calendar_set('CN', '2024-03-11', 'holiday', 'Stocktaking'),
       fiscal_define('books', '4-4-5', end_month => 2);

CREATE TABLE dim.users_hive (id integer, level integer, since text, until text, PRIMARY KEY (id, since));
INSERT INTO dim.users_hive VALUES (1, -2, '2024-01-01', '2024-01-31'), (1, -1, '2024-02-01', '9999-99-99');
SELECT zip_define('dim.users', 'users', '{id}', mode => 'snapshot'),
       zip_define('dim.users_hive', 'users', '{id}', start_column => 'since', end_column => 'until',
                  open_end => '9999-99-99'),
       zip_define('dim.products', 'products', '{sku}', deleted_column => 'removed',
                  overwrite => '{label}', bounds => '[)', open_end => 'infinity'),
       zip_define('dim.prices', 'prices', '{sku}', changed_at => 'at', grain => 'instant', open_end => NULL);

SELECT model_define('dwd.orders', 'SELECT id, status, opened FROM orders WHERE dt = $1',
                    'upsert', 'opened', '{id}');
SELECT model_define('dws.user_days', $$
    SELECT user_id, city, count(*) AS events, sum(amount) FILTER (WHERE event = 3) AS spent,
           trail_agg(at, event) AS trail
    FROM events LEFT JOIN dim.users ON id = user_id AND $1 BETWEEN start_dt AND end_dt
    WHERE events.dt = $1 GROUP BY user_id, city$$);
SELECT partition_define('dws.user_days', keep_days => 5);
SELECT topic_define('dwt.users', 'dws.user_days', '{user_id}', 'dt', '{events,spent}', '{2,7}', '{city}'),
       topic_define('dwt.skus', 'prices', '{sku}', 'at', '{price}', '{3}');
SELECT model_define('dwt.activity', $$
    SELECT user_id, trail_union(trail) AS trail, dayset_agg(dt) AS days
    FROM dws.user_days GROUP BY user_id$$, 'table');
SELECT model_define('ads.funnel', $$
    SELECT funnel('12 hours', user_id, at, event = 1, event = 2, event = 3) AS users,
           day_kind($1, 'shop') AS kind, add_workdays($1, 2, 'shop') AS due,
           (fiscal_period($1, 'books')).week
    FROM events WHERE dt = $1$$, period => NULL, lookback_days => 1);
SELECT model_define('ads.orders', $$
    SELECT status, count(*) AS orders, allocate(100, count(*)) OVER (ORDER BY status) AS share
    FROM dwd.orders WHERE opened = $1 GROUP BY status$$, period => 'month');
SELECT model_define('ads.users', $$
    SELECT $1 - date '2024-03-02' AS age, count(*) FILTER (WHERE events_last_2d > 0) AS active,
           sum(spent_total) AS spent
    FROM dwt.users$$, period => 'year');
CREATE TABLE ads.balance (events numeric, dt date);
SELECT model_define('ads.balance', $$
    SELECT sum(events) + coalesce((SELECT events FROM ads.balance WHERE dt = $1 - 1), 0) AS events
    FROM dws.user_days WHERE dt = $1$$, reads_days => 1);

SELECT check_define('events', 'arrived', 'SELECT WHERE NOT EXISTS (SELECT FROM events WHERE dt = $1)'),
       check_define('ads.orders', 'whole', 'SELECT FROM ads.orders WHERE dt = $1 HAVING sum(share) <> 100');
INSERT INTO warehouse_catalog.nights VALUES (current_user, '2024-03-01');

CREATE PROCEDURE live.night(day date) LANGUAGE plpgsql AS $night$
BEGIN
    PERFORM partition_overwrite('ods.events', 'SELECT * FROM live.events($1, false)', day);
    PERFORM partition_overwrite('ods.users', 'SELECT * FROM live.users($1)', day);
    COMMIT;
    PERFORM partition_overwrite('ods.events', 'SELECT * FROM live.events($1, true)', day - 2)
    WHERE day - 2 >= '2024-03-02';
    PERFORM partition_overwrite('ods.products', $$
        SELECT 'P' || n AS sku, live.draw(6, $1, n, 3) AS stock, 'No. ' || live.draw(7, $1, n, 2) AS label,
               live.draw(8, $1, n, 6) = 0 AS removed
        FROM generate_series(1, 6) n WHERE n = 1 OR live.draw(9, $1, n, 2) = 0$$, day);
    PERFORM partition_overwrite('ods.prices', $$
        SELECT 'P' || n % 3 AS sku, live.draw(10, $1, n, 3) + 0.99 AS price,
               $1 + n * interval '4 hours' + interval '30 minutes' AS at
        FROM generate_series(0, 5) n$$, day);
    PERFORM partition_overwrite('ods.orders', $$
        SELECT day_id($1 - age) * 10 + n AS id, live.draw(11, $1, n, 3) AS status, $1 - age AS opened
        FROM generate_series(0, 1) age, generate_series(1, 3) n$$, day);
    COMMIT;
    PERFORM partition_retain(parent, today => day)
    FROM unnest('{ods.events,ods.users,ods.products,dws.user_days}'::regclass[]) parent;
    PERFORM calendar_set('shop', day + 2, 'day_off') WHERE live.draw(12, day, 0, 4) = 0;
    COMMIT;
    CALL warehouse_run(day);
END
$night$;

-- What differs from plain queries over the input, after the night of a day.
CREATE FUNCTION live.problems(day date) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    WITH input AS (
        SELECT day - age AS dt, e.*
        FROM generate_series(0, day - date '2024-03-02') age, live.events(day - age, age >= 2) e)
    SELECT 'topic: ' || user_id
    FROM (SELECT user_id, count(*) AS total, count(*) FILTER (WHERE dt > day - 7) AS recent
          FROM input GROUP BY user_id) plain
    FULL JOIN dwt.users USING (user_id)
    WHERE (total, recent) IS DISTINCT FROM (events_total, events_last_7d)
    UNION ALL
    SELECT 'activity: ' || user_id
    FROM (SELECT user_id, array_agg(at ORDER BY at) AS times, array_agg(DISTINCT dt) AS dates
          FROM input WHERE dt >= day - 5 GROUP BY user_id) plain
    FULL JOIN dwt.activity USING (user_id)
    WHERE (times, dates) IS DISTINCT FROM (ARRAY(SELECT at FROM trail_events(trail)), days::date[])
    UNION ALL
    SELECT 'balance'
    WHERE (SELECT count(*) FROM input) IS DISTINCT FROM (SELECT events FROM ads.balance WHERE dt = day)
    UNION ALL
    SELECT 'zipper: ' || id
    FROM live.users(day) plain FULL JOIN (SELECT * FROM dim.users WHERE end_dt >= day) open USING (id)
    WHERE (plain.city, plain.level) IS DISTINCT FROM (open.city, open.level)
    UNION ALL
    SELECT target || ': ' || problem FROM warehouse_catalog.zippers, zip_check(target);
END
$$;
