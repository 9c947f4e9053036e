#!/usr/bin/env bash
# A connection's memory stays flat over 100,000 calls of each family of functions.
# Families that would take minutes make SLOW_CALLS calls instead.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

calls=100000
slow_calls=${SLOW_CALLS:-1000}

cluster_start memory "fsync = off" "jit = off" "autovacuum_naptime = 1s" "log_min_messages = error" \
    "client_min_messages = error"
new_database memory
sql > /dev/null << 'SQL'
-- A DO block keeps a few bytes in "SPI Proc" for each commit of a write, even of a plain INSERT.
CREATE FUNCTION used() RETURNS bigint LANGUAGE sql
    AS $$SELECT sum(used_bytes)::bigint FROM pg_backend_memory_contexts WHERE name <> 'SPI Proc'$$;
CREATE FUNCTION day(i integer) RETURNS date LANGUAGE sql IMMUTABLE RETURN date '2024-03-01' + i % 1000;
CREATE TABLE source (id integer, amount integer, dt date) PARTITION BY RANGE (dt);
SELECT partition_overwrite('source', 'SELECT 1 AS id, n AS amount, day(n) AS dt FROM generate_series(0, 1) n');
CREATE TABLE sink (LIKE source) PARTITION BY RANGE (dt);
SELECT partition_create('sink', day(0)), partition_define('sink', premake => 0);
SELECT zip_merge(zip_define('zipper', 'source', '{id}'), day(1));
SELECT topic_merge(topic_define('topic', 'source', '{id}', 'dt', '{amount}'), day(1));
SELECT model_define('model', 'SELECT id, amount FROM source WHERE dt = $1');
CALL warehouse_run(day(1));
SELECT calendar_define('shop', 'CN'), fiscal_define('books', '4-4-5');
SQL

# Reads a figure for each tenth of the calls.  A cache grows now and then, but a
# leak, of 8 bytes a call at the least, shows in most of the nine intervals.
judge() {
    is "$(awk -v least=$(($2 * 4 / 10)) '
        NR > 1 && $1 - last >= least { grown++ }
        { last = $1; figures = figures " " $1 }
        END { print (NR == 10 && grown < 5 ? "flat" : "bytes in use:" figures) }' <<< "$3")" flat "$1, $2 calls"
}

# in_transactions FAMILY CALLS STATEMENTS: each call, numbered "i", commits.
in_transactions() {
    judge "$1" "$2" "$(sql 2>&1 << SQL | tee "$SCRATCH/last" | sed -n 's/^INFO: *//p'
DO \$loop\$ BEGIN
    FOR i IN 1..$2 LOOP
        $3;
        COMMIT;
        IF i % ($2 / 10) = 0 THEN RAISE INFO '%', used(); END IF;
    END LOOP;
END \$loop\$
SQL
    )"
    sed -n '/^INFO/!s/^/# /p' "$SCRATCH/last"
}

# reads FAMILY CALLS QUERY: also within one statement, whose memory outlives its rows.
reads() {
    in_transactions "$1" "$2" "PERFORM q FROM ($3) q"
    judge "$1 in one statement" "$2" "$(sql -c "
        SELECT used() FROM (SELECT generate_series(1, $2) AS i) calls
        WHERE CASE WHEN (SELECT count(q::text) FROM ($3) q) >= 0 THEN i % ($2 / 10) = 0 END")"
}

events="(VALUES (1, day(i), 1), (1, day(i) + 1, 2), (2, day(i), 1)) e (id, at, event)"

reads days "$calls" "SELECT to_day(day_id(day(i))), to_day(day(i)::text)"
reads calendars "$calls" "
    SELECT is_workday(day(i), name), day_kind(day(i), name), holiday_name(day(i), name),
           add_workdays(day(i), 3, name), workdays_between(day(0), day(i), name),
           fiscal_period(day(i), 'books'), lunar_date(day(i)), d.kind
    FROM (SELECT (ARRAY['shop', 'US', 'cn'])[1 + i % 3]) c (name), calendar_days(day(i), day(i), name, 'NRF') d"
reads 'funnels and cohorts' "$calls" "
    SELECT funnel('2 days', id, at, event = 1, event = 2), window_funnel('2 days', at, event = 1, event = 2),
           funnel_times('2 days', at, event = 1, event = 2), retention(event = 1, event = 2),
           cohort_retention(id::text, at, 'day', 1), funnel_sum(ARRAY[id::bigint]),
           (SELECT max(bar) FROM funnel_report(ARRAY[i::bigint, 1]))
    FROM $events"
reads 'window functions' "$calls" "
    SELECT session_number(at, '1 hour') OVER w, allocate(i, event) OVER w FROM $events WINDOW w AS (ORDER BY at)"
reads 'trails and daysets' "$calls" "
    SELECT funnel(t, '2 days', '{1,2}'), trail_union(trail_slice(t || t::text::trail, day(i), NULL::date)),
           max(funnel_level(t, '2 days', '{1,2}') + (SELECT count(*) FROM trail_events(t))),
           dayset_union((s | s::text::dayset) - (s & s::date[]::dayset)), cohort_retention(s, 'day', 1),
           max(dayset_streak(s) + dayset_count(s)), bool_or(is_silent(s, day(i)) OR is_churned(s, day(i)))
    FROM (SELECT trail_agg(at, event) AS t, dayset_agg(at) AS s FROM $events) u"

# The table depends on "i", so that the call is made again for each row.
reads partition_list "$calls" "SELECT * FROM partition_list(CASE WHEN i > 0 THEN 'sink'::regclass END)"
reads table_profile "$slow_calls" "SELECT * FROM table_profile(CASE WHEN i > 0 THEN 'zipper'::regclass END)"
reads zip_check "$slow_calls" "SELECT * FROM zip_check(CASE WHEN i > 0 THEN 'zipper'::regclass END)"
reads 'plans and lineage' "$slow_calls" "
    SELECT reason, warehouse_graph(), (SELECT count(*) FROM warehouse_catalog.status WHERE i > 0)
    FROM warehouse_plan(day(i % 2), rebuild => '{model}')"

change="UPDATE source SET amount = i WHERE dt = day(1)"
in_transactions zippers "$slow_calls" "$change; PERFORM zip_merge('zipper', day(1));
    PERFORM zip_rollback('zipper', day(0)) WHERE i % 2 = 0"
in_transactions topics "$slow_calls" "$change; PERFORM topic_merge('topic', day(1))"
in_transactions partitions "$slow_calls" "
    PERFORM partition_overwrite('sink', format('SELECT %s AS id', i), day(0)), partition_create('sink', day(0)),
            partition_retain('sink', 5, day(0));
    CALL partition_maintain()"
in_transactions runs "$slow_calls" "CALL warehouse_run(day(1), targets => '{model}', rebuild => '{model}')"
in_transactions 'calendar changes' "$slow_calls" "
    PERFORM calendar_set('shop', day(0), 'day_off', i::text), fiscal_define('books', end_month => 1 + i % 12);
    PERFORM is_workday(day(i), 'shop'), fiscal_period(day(i), 'books')"
in_transactions definitions "$slow_calls" "
    PERFORM zip_define('zipper', 'source', '{id}'), topic_define('topic', 'source', '{id}', 'dt', '{amount}'),
            partition_define('sink', premake => 0), check_define('model', 'none', 'SELECT WHERE false'),
            model_define('model', 'SELECT id, amount FROM source WHERE dt = \$1');
    PERFORM warehouse_forget('model', 'none')"
in_transactions 'refused calls' "$slow_calls" "
    BEGIN PERFORM partition_overwrite('sink', 'SELECT 1 / (id - 1) AS id FROM source', day(0));
    EXCEPTION WHEN division_by_zero THEN END;
    BEGIN PERFORM funnel('1 day', id, at, 1 / (event - 2) = 1) FROM $events;
    EXCEPTION WHEN division_by_zero THEN END"

done_testing
