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

-- As Debezium logs them: with ties in time, deletions, and a placeholder for what has not changed.
CREATE VIEW change_log AS
SELECT visitor, date_trunc('minute', at) AS at, id AS position, CASE WHEN id % 20 = 0 THEN 'd' ELSE 'u' END AS op, event,
       CASE WHEN id % 3 = 0 THEN amount::text ELSE '?' END AS note
FROM visits;

SELECT format('COPY (SELECT id, visitor, at, amount FROM visits WHERE dt = %L) TO %L (FORMAT csv, HEADER)',
              day, format('%s/visits_%s.csv', current_setting('data_directory'), day)),
       format('COPY (SELECT json_build_object(''id'', id, ''visitor'', visitor, ''at'', at) FROM visits WHERE dt = %L) TO PROGRAM %L',
              day, format('gzip -1 > visits_%s.jsonl.gz', day))
FROM (SELECT date '2024-03-01' + n FROM generate_series(0, 9) n) days (day) \gexec

CREATE TABLE by_day (LIKE visits) PARTITION BY RANGE (dt);
CREATE INDEX ON by_day (visitor);
CREATE TABLE calendar (dt date) PARTITION BY RANGE (dt);
CREATE SCHEMA nodes;
VACUUM ANALYZE;
