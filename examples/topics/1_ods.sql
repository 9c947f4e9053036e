-- ODS: a day of each log, with each event once.
CREATE SCHEMA ods;

-- Rows leave these logs only when they were wrong.  By default a day that lost rows would be kept.
SELECT source_define('src.starts', past => 'follow');
SELECT source_define('src.actions', past => 'follow');

SELECT model_define('ods.starts', $$
    SELECT DISTINCT ON (event_id) * FROM src.starts WHERE at >= $1 AND at < $1 + 1
$$);

SELECT model_define('ods.actions', $$
    SELECT DISTINCT ON (event_id) * FROM src.actions WHERE at >= $1 AND at < $1 + 1
$$);
