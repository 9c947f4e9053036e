-- Each limit in docs/operations.md admits its last value, and refuses the next.
SELECT no_plan();

CREATE FUNCTION names(count integer) RETURNS text[] LANGUAGE sql
    RETURN ARRAY(SELECT 'c' || n FROM generate_series(1, count) n);
CREATE FUNCTION conditions(count integer) RETURNS text LANGUAGE sql RETURN repeat(', true', count);
DO $$ BEGIN
    EXECUTE format('CREATE TABLE wide (%s integer, dt date)', array_to_string(names(40), ' integer, '));
END $$;
CREATE TABLE days (id integer, dt date) PARTITION BY RANGE (dt);

-- What a statement does is undone, so that each meets the same database.
CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RAISE 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END
$$;

SELECT unnest(ARRAY[
    is(outcome(format(statement, last)), 'accepted', what || ': the limit is accepted'),
    alike(outcome(format(statement, past)), '%' || error || '%', what || ': more is refused')])
FROM (VALUES
    ('first day', $$SELECT day_id(%L)$$, '0001-01-01', '0001-12-31 BC', 'out of range'),
    ('last day', $$SELECT day_id(%L)$$, '9999-12-31', '10000-01-01', 'out of range'),
    ('first integer day', $$SELECT to_day(%s)$$, '10000101', '9991231', 'not a day'),
    ('zipper key', $$SELECT zip_define('z', 'wide', names(%s), 'dt')$$, '31', '32', '1 to 31 columns'),
    ('topic key', $$SELECT topic_define('t', 'wide', names(%s), 'dt', '{c40}')$$, '32', '33', '32 columns'),
    ('upsert key', $$SELECT model_define('m', 'TABLE wide', 'upsert', key => names(%s))$$,
     '32', '33', '32 columns'),
    ('topic window', $$SELECT topic_define('t', 'wide', '{c1}', 'dt', '{c2}', '{%s}')$$,
     '36600', '36601', 'out of range'),
    ('topic columns',
     $$SELECT topic_define('t', 'wide', '{c1,c2}', 'dt', '{c3}', ARRAY(SELECT generate_series(1, 797)), %L)$$,
     '{}', '{c4}', 'at most 1600'),
    ('premake', $$SELECT partition_define('days', premake => %s)$$, '10000', '10001', '10000'),
    ('buckets', $$SELECT partition_define('days', bucket_column => 'id', buckets => %s)$$,
     '1024', '1025', '1024'),
    ('new partitions', $$SELECT partition_create('days', '2024-01-01', %L)$$,
     '2024-01-10', '9999-12-31', 'would need more than'),
    ('lookback_days', $$SELECT model_define('m', 'TABLE days', lookback_days => %s)$$,
     '36525', '36526', '36525'),
    ('reads_days', $$SELECT model_define('m', 'TABLE days', reads_days => %s)$$, '36525', '36526', '36525'),
    ('days of a run',
     $$SELECT model_define('m', 'TABLE days');
       SELECT count(*) FROM warehouse_plan(date '2024-01-01' - %s + 1, '2024-01-01')$$,
     '36525', '36526', 'more than 36525 days'),
    ('funnel steps', $$SELECT funnel('1 day', 1, now() %s)$$, conditions(32), conditions(33), '1 to 32'),
    ('window_funnel steps', $$SELECT window_funnel('1 day', now() %s)$$, conditions(32), conditions(33), '1 to 32'),
    ('retention conditions', $$SELECT retention(true %s)$$, conditions(31), conditions(32), '1 to 32'),
    ('trail steps', $$SELECT funnel_level('{}', '1 day', array_fill(1, '{%s}'))$$, '32', '33', '1 to 32'),
    ('cohort periods', $$SELECT cohort_retention(1, current_date, 'day', %s)$$, '10000', '10001', '0 to 10000'),
    ('cohort cells',
     $$SELECT cohort_retention(n, date '2000-01-01' + n, 'day', 10000) FROM generate_series(1, %s) n$$,
     '100', '4472', 'more than 10000000 cells'),
    ('greatest scale', $$SELECT allocate(0, 1, %s) OVER ()$$, '1000', '1001', '-1000 to 1000'),
    ('least scale', $$SELECT allocate(0, 1, %s) OVER ()$$, '-1000', '-1001', '-1000 to 1000'),
    ('first calendar day', $$SELECT calendar_define('c', known_through => %L)$$,
     '1970-01-01', '1969-12-31', 'cannot reach'),
    ('last calendar day', $$SELECT calendar_define('c', known_through => %L)$$,
     '2199-12-31', '2200-01-01', 'cannot reach'),
    ('first lunar day', $$SELECT lunar_date(%L)$$, '1901-01-01', '1900-12-31', 'outside the lunar calendar'),
    ('last lunar day', $$SELECT lunar_date(%L)$$, '2099-12-31', '2100-01-01', 'outside the lunar calendar'),
    ('calendar name', $$SELECT calendar_define(repeat('c', %s))$$, '63', '64', '1 to 63 bytes')
) limits (what, statement, last, past, error);

SELECT * FROM finish();
