-- Things that are defined, such as models and partitions, number one for each 7,400 rows.
SELECT :rows / 7400 + 1 AS few \gset

\warn zip_define
SELECT zip_define('member_zip', 'members', '{visitor}', day_column => 'dt', mode => 'snapshot');
\warn zip_merge, first snapshot
SELECT zip_merge('member_zip', '2024-03-01');
\warn zip_merge, next snapshot
SELECT zip_merge('member_zip', '2024-03-02');
\warn zip_rollback
SELECT zip_rollback('member_zip', '2024-03-01');
SELECT zip_define('visit_zip', 'visits', '{visitor}', changed_at => 'at', grain => 'instant', ignore => '{id}');
\warn zip_merge, nine days of a log
SELECT zip_merge('visit_zip', '2024-03-09');
\warn zip_merge, the next day
SELECT zip_merge('visit_zip', '2024-03-10');
\warn zip_merge, an old day again
SELECT zip_merge('visit_zip', '2024-03-05');
\warn zip_check
SELECT * FROM zip_check('visit_zip');
\warn warehouse_forget
SELECT warehouse_forget('visit_zip');
\warn zip_define, adopting
SELECT zip_define('visit_zip', 'visits', '{visitor}', changed_at => 'at', grain => 'instant');
SELECT zip_define('log_zip', 'change_log', '{visitor}', changed_at => 'at', grain => 'instant', sequence => '{position}',
                  deleted_column => 'op', deleted_values => '{d}', partial => '{note}', placeholder => '?',
                  first_start => '2000-01-01');
\warn zip_merge, nine days of partial changes
SELECT zip_merge('log_zip', '2024-03-09');
\warn zip_merge, their next day
SELECT zip_merge('log_zip', '2024-03-10');

\warn partition_overwrite, ten new days
SELECT partition_overwrite('by_day', 'TABLE visits');
\warn partition_overwrite, one day
SELECT partition_overwrite('by_day', 'SELECT * FROM visits WHERE dt = $1', '2024-03-05');
\warn partition_create
SELECT partition_create('calendar', current_date - 2 * :few, current_date);
\warn partition_list
SELECT partition_list('calendar');
\warn partition_retain
SELECT partition_retain('calendar', :few * 3 / 2);
\warn partition_define
SELECT partition_define('calendar', keep_days => :few);
\warn partition_maintain
CALL partition_maintain();

\warn topic_define
SELECT topic_define('topic', 'visits', '{visitor}', 'dt', '{amount}', '{3,7}');
\warn topic_merge, nine days
SELECT topic_merge('topic', '2024-03-09');
\warn topic_merge, the next day
SELECT topic_merge('topic', '2024-03-10');
UPDATE visits SET amount = amount + 1 WHERE id = 1 + :rows / 5;
\warn topic_merge, a late change on the third day
SELECT topic_merge('topic', '2024-03-10');
\warn zip_merge, the same late change
SELECT zip_merge('visit_zip', '2024-03-10');
SELECT topic_define('topic', 'visits', '{visitor}', 'dt', '{amount}', '{3,7,9}');
\warn topic_merge, a new window
SELECT topic_merge('topic', '2024-03-10');
\warn warehouse_catalog.slices
SELECT * FROM warehouse_catalog.slices('visits', 'at');
\warn table_profile
SELECT table_profile('visits');
\warn allocate, one group
SELECT count(share) FROM (SELECT allocate(1e6, amount, 2) OVER () AS share FROM visits) shares;

\warn funnel
SELECT funnel('1 day', visitor, at, event = 0, event = 1, event = 2) FROM visits;
\warn funnel with unless
SELECT funnel('1 day', visitor, at, event = 0, unless(event = 4), event = 1, event = 2) FROM visits;
\warn funnel in any order
SELECT funnel('1 day', visitor, at, 'any_order', event = 0, event = 1, event = 2) FROM visits;
\warn funnel_by, 4,000 segments
SELECT cardinality(funnel_by(born, '1 day', visitor, at, event = 0, event = 1, event = 2)) FROM visits;
\warn paths
SELECT cardinality(paths(visitor, at, event, event = 0, 6, '1 day')) FROM visits;
\warn paths, 4,000 kinds of event
SELECT cardinality(paths(visitor, at, born, event = 0, 3, '1 day')) FROM visits;
\warn window_funnel by user
SELECT sum(level) FROM (SELECT window_funnel('1 day', at, event = 0, event = 1, event = 2) AS level FROM visits GROUP BY visitor) users;
\warn funnel_times by user
SELECT count(times) FROM (SELECT funnel_times('1 day', at, event = 0, event = 1, event = 2) AS times FROM visits GROUP BY visitor) users;
\warn retention by user
SELECT count(met) FROM (SELECT retention(dt = '2024-03-01', dt = '2024-03-02') AS met FROM visits GROUP BY visitor) users;
\warn (count by user, for comparison)
SELECT sum(count) FROM (SELECT count(*) FROM visits GROUP BY visitor) users;
\warn funnel_sum, funnel_report
SELECT funnel_report(funnel_sum(ARRAY[5, event])) FROM visits;
\warn cohort_retention
SELECT cohort_retention(visitor, born, 'month', 24) FROM visits;
\warn cohort_retention, own events, unbounded
SELECT cohort_retention(visitor, at, 'day', 9, event = 0, event = 1, 'unbounded') FROM visits;
\warn cohort_sum of 99 parts
SELECT cohort_sum(cells, last_day, 'day', 9)
FROM (SELECT cohort_retention(visitor, dt, 'day', 9) AS cells, max(dt) AS last_day FROM visits GROUP BY hashtext(visitor) % 50) parts;
\warn session_number
SELECT max(session) FROM (SELECT session_number(at, '30 min') OVER (PARTITION BY visitor ORDER BY at) AS session FROM visits) sessions;
\warn trail_agg, dayset_agg by user
CREATE TABLE users AS SELECT visitor, trail_agg(at, event) AS trail, dayset_agg(born) AS days FROM visits GROUP BY visitor;
\warn funnel over trails
SELECT funnel(trail, '1 day', '{0,1,2}') FROM users;
\warn funnel_level
SELECT sum(funnel_level(trail, '1 day', '{0,1,2}')) FROM users;
\warn trail_slice, trail_length, ||
SELECT sum(trail_length(trail || trail_slice(trail, '2024-03-03', '2024-03-06'))) FROM users;
\warn trail_events
SELECT count(*) FROM users, trail_events(trail);
\warn trail_union of all
SELECT trail_length(trail_union(trail)) FROM users;
\warn trail to text and back
SELECT count(trail::text::trail) FROM users;
\warn cohort_retention over daysets
SELECT cohort_retention(days, 'month', 24) FROM users;
\warn dayset_union of all
SELECT dayset_count(dayset_union(days)) FROM users;
\warn dayset operators
SELECT count(*) FROM users WHERE ((days | days) & days) - '{2016-01-01}'::dayset @> date '2020-01-01';
\warn dayset_first, _last, _count, _streak
SELECT sum(dayset_last(days) - dayset_first(days) + dayset_count(days) + dayset_streak(days)) FROM users;
\warn is_silent, is_churned
SELECT count(*) FROM users WHERE is_silent(days, '2024-01-01', 7) = is_churned(days, '2024-01-01', 7);
\warn dayset to text and back
SELECT count(days::text::dayset) FROM users;

\warn is_workday, day_kind, holiday_name
SELECT count(is_workday(born, 'JP')), count(day_kind(born, 'JP')), count(holiday_name(born, 'JP')) FROM visits;
\warn is_workday, a calendar for each row
SELECT count(is_workday(born, (ARRAY['DE-BY', 'US-CA', 'GB-SCT', 'IN', 'BR', 'FR', 'AU-NSW'])[1 + id % 7])) FROM visits;
\warn add_workdays, workdays_between
SELECT sum(workdays_between(born, add_workdays(born, (id % 900)::integer, 'DE'), 'DE')) FROM visits;
\warn fiscal_period, lunar_date
SELECT count(fiscal_period(born, 'NRF')), count(lunar_date(born)) FROM visits;
\warn day_id, to_day
SELECT max(to_day(day_id(born))), max(to_day(born::text)) FROM visits;
\warn calendar_days
SELECT count(d) FROM generate_series(1, :few) n, calendar_days(date '2010-01-01' + n, date '2020-01-01' + n, 'US', 'NRF') d;
\warn calendar_define, fiscal_define
SELECT calendar_define('plant ' || n, 'US'), fiscal_define('year ' || n, '4-4-5') FROM generate_series(1, :few) n;
\warn calendar_set
SELECT calendar_set('plant 1', date '2010-01-01' + n, 'day_off') FROM generate_series(1, :few * 10) n;
\warn calendar_unset
SELECT calendar_unset('plant 1', date '2010-01-01' + n) FROM generate_series(1, :few * 10) n;
\warn calendar_drop, fiscal_drop
SELECT calendar_drop('plant ' || n), fiscal_drop('year ' || n) FROM generate_series(1, :few) n;

SELECT warehouse_forget(name) FROM unnest('{member_zip,visit_zip,log_zip,topic,calendar}'::regclass[]) name;
SELECT model_define('nodes.n0', 'SELECT 1 AS value', kind => 'table');
\warn model_define
SELECT model_define('nodes.n' || n, 'SELECT value + 1 AS value FROM nodes.n' || n / 2, kind => 'table')
FROM generate_series(1, :few) n;
\warn check_define
SELECT check_define(('nodes.n' || n)::regclass, 'positive', format('SELECT FROM nodes.n%s WHERE value < 1', n))
FROM generate_series(1, :few) n;
\warn warehouse_plan
SELECT * FROM warehouse_plan('2024-03-10');
\warn warehouse_run, small models
CALL warehouse_run('2024-03-10');
\warn warehouse_run, nothing to do
CALL warehouse_run('2024-03-10');
\warn warehouse_lineage, warehouse_graph
SELECT count(*), length(warehouse_graph()) FROM warehouse_lineage();
\warn warehouse_report
SELECT length(warehouse_report());
\warn warehouse_plan, name+ and schema.*
SELECT * FROM warehouse_plan('2024-03-10', targets => '{nodes.n1+}', rebuild => '{nodes.*}');
\warn the status view
TABLE warehouse_catalog.status;
SELECT model_define('upserted', 'SELECT visitor, max(at) AS at FROM visits WHERE dt = $1 GROUP BY 1', 'upsert', key => '{visitor}');
\warn warehouse_run, ten days of an upsert
CALL warehouse_run('2024-03-01', '2024-03-10', targets => '{upserted}');
\warn source_define
SELECT source_define('visits', 'follow');
DELETE FROM visits WHERE dt = '2024-03-10' AND id % 10 = 0;
\warn warehouse_run, an upsert retracts a tenth
CALL warehouse_run('2024-03-10', targets => '{upserted}');
\warn warehouse_erase, from an upsert
SELECT warehouse_erase('upserted', 'visitor', 'user-1');
SELECT warehouse_forget('upserted');

SELECT topic_define('totals', 'visits', '{visitor}', 'dt', '{amount}', '{3}'),
       model_define('active', 'SELECT $1 AS dt, count(*) FROM totals WHERE amount_last_3d > 0', first_day => '2024-03-01');
CALL warehouse_run('2024-03-10', targets => '{totals}');
\warn warehouse_run, ten past days of a topic
CALL warehouse_run('2024-03-01', '2024-03-10', targets => '{active}');
\warn warehouse_erase, from a topic
SELECT warehouse_erase('totals', 'visitor', 'user-1');
SELECT warehouse_forget('active'), warehouse_forget('totals');
SELECT zip_define('visit_zip', 'visits', '{visitor}', changed_at => 'at', grain => 'instant');
\warn warehouse_erase, from a zipper
SELECT warehouse_erase('visit_zip', 'visitor', 'user-1');
SELECT warehouse_forget('visit_zip');

SELECT model_define('copied', 'SELECT * FROM visits WHERE dt = $1', first_day => '2024-03-01');
\warn warehouse_run, ten days of a daily model
CALL warehouse_run('2024-03-01', '2024-03-10', targets => '{copied}');
\warn check_not_null and the four others
SELECT check_not_null('copied', '{visitor,at}'), check_unique('copied', '{id}'), check_values('copied', 'event', '{0,1,2,3,4}'),
       check_references('copied', '{visitor}', 'users'), check_rows('copied', 1, severity => 'warn');
\warn warehouse_run, trying them on ten days
CALL warehouse_run('2024-03-10', targets => '{copied}');
\warn warehouse_erase, from a source
SELECT warehouse_erase('visits', 'visitor', 'user-1');
\warn warehouse_run, following that
CALL warehouse_run('2024-03-10', targets => '{copied}');
SELECT source_define('visits', 'careful');
DELETE FROM visits WHERE dt = '2024-03-05' AND id % 10 = 0;
\warn status, after a purge
TABLE warehouse_catalog.status;
\warn the sources and findings views
SELECT (SELECT count(s) FROM warehouse_catalog.sources s), (SELECT count(f) FROM warehouse_catalog.findings f);
\warn warehouse_accept
SELECT warehouse_accept('copied');

SELECT pg_sleep(2); -- a run waits for files that are younger
\warn file_define
SELECT file_define('from_csv', current_setting('data_directory') || '/visits_{YYYY-MM-DD}.csv'),
       file_define('from_json', current_setting('data_directory') || '/visits_{YYYY-MM-DD}.jsonl.gz');
\warn warehouse_run, ten CSV files
CALL warehouse_run('2024-03-01', '2024-03-10', targets => '{from_csv}');
\warn warehouse_run, ten of gzipped JSON Lines
CALL warehouse_run('2024-03-01', '2024-03-10', targets => '{from_json}');
\warn warehouse_run, no new file
CALL warehouse_run('2024-03-10', targets => '{from_csv,from_json}');
