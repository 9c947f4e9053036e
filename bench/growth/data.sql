-- :rows visits over ten days.  A few users have most of them.
CREATE TABLE visits AS
SELECT n AS id, 'user-' || floor(:rows / 7 * share ^ 3) AS visitor, at, at::date AS dt, n % 5 AS event,
       (n % 9973 / 100.0)::numeric(10, 2) AS amount, date '2015-01-01' + (n * 31 % 4000)::integer AS born
FROM generate_series(1::bigint, :rows) n,
     LATERAL (SELECT abs(hashint8(n)::bigint) / 2147483649.0::float8) s (share),
     LATERAL (SELECT timestamp '2024-03-01' + (n - 1) * 864000.0 / :rows * interval '1 s') t (at);

CREATE TABLE members AS
SELECT 'user-' || n AS visitor, CASE WHEN n % 50 = 0 THEN day ELSE 0 END AS level, date '2024-03-01' + day AS dt
FROM generate_series(0, 1) day, generate_series(1, :rows / 2) n;

CREATE TABLE by_day (LIKE visits) PARTITION BY RANGE (dt);
CREATE INDEX ON by_day (visitor);
CREATE TABLE calendar (dt date) PARTITION BY RANGE (dt);
CREATE SCHEMA nodes;
VACUUM ANALYZE;
