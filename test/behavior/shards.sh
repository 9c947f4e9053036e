#!/usr/bin/env bash
# Funnels and cohorts computed beside each shard and added up: hash partitions, then postgres_fdw.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start shards "fsync = off" "jit = off" "enable_partitionwise_aggregate = on" "work_mem = 256kB"
new_database shards
have_extension postgres_fdw || die "postgres_fdw is missing"
sql << SQL
SELECT setseed(0.5) \g /dev/null
CREATE TABLE plain AS
SELECT u, u % 3 AS shard, at, at::date AS day, (random() * 4)::int AS e
FROM (SELECT u, timestamp '2024-01-01' + random() * (30 + u % 3 * 20) * interval '1 day' AS at
      FROM generate_series(1, 6000) AS u, generate_series(1, 10)) AS times;

CREATE TABLE hashed (LIKE plain) PARTITION BY HASH (u);
CREATE TABLE by_day (LIKE plain) PARTITION BY HASH (day);
CREATE TABLE remote (LIKE plain) PARTITION BY LIST (shard);
CREATE TABLE remote_hashed (LIKE plain) PARTITION BY HASH (u);
CREATE EXTENSION postgres_fdw;
CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '$PGHOST', port '$PGPORT', dbname 'shards', extensions 'warehouse');
CREATE USER MAPPING FOR postgres SERVER loopback;
SELECT format(statement, n) FROM generate_series(0, 2) AS n, unnest(ARRAY[
    'CREATE TABLE hashed_%s PARTITION OF hashed FOR VALUES WITH (MODULUS 3, REMAINDER %1\$s)',
    'CREATE TABLE by_day_%s PARTITION OF by_day FOR VALUES WITH (MODULUS 3, REMAINDER %1\$s)',
    'CREATE TABLE shard_%s AS SELECT * FROM plain WHERE shard = %1\$s',
    'CREATE FOREIGN TABLE remote_%s PARTITION OF remote FOR VALUES IN (%1\$s)
     SERVER loopback OPTIONS (table_name ''shard_%1\$s'')',
    'CREATE FOREIGN TABLE remote_hashed_%s PARTITION OF remote_hashed FOR VALUES WITH (MODULUS 3, REMAINDER %1\$s)
     SERVER loopback OPTIONS (table_name ''hashed_%1\$s'')']) AS statement \gexec
INSERT INTO hashed TABLE plain;
INSERT INTO by_day TABLE plain;
ANALYZE;
ANALYZE remote_0, remote_1, remote_2, remote_hashed_0, remote_hashed_1, remote_hashed_2;
SQL

steps="'strict_increase', e = 1, e = 2, e = 3"
funnel="funnel('9 days', u, at, $steps)"
cohorts="cohort_retention(u, day, 'week', 6)"
expected=$(sql -c "SELECT $funnel, $cohorts FROM plain")

# summed TABLE SHARD
summed() {
    echo "SELECT funnel_sum(counts), cohort_sum(cells, last_day, 'week', 6)
          FROM (SELECT $funnel AS counts, $cohorts AS cells, max(day) AS last_day FROM $1 GROUP BY $2) AS parts"
}

# in_plan PATTERN QUERY: how many lines of the plan match.
in_plan() {
    sql -c "EXPLAIN (VERBOSE, COSTS OFF) $2" | grep -c "$1" || true
}

is "$(sql -c "$(summed hashed tableoid)")" "$expected" "the parts of hash partitions add up"
is "$(sql -c "$(summed remote shard)")" "$expected" "so do those of foreign partitions"

# postgres_fdw sends no call that has a text constant, so these have no mode.
plain_steps='e = 1, e = 2, e = 3'
expected_plain=$(sql -c "SELECT funnel('9 days', u, at, $plain_steps) FROM plain")
by_shard="SELECT funnel_sum(counts) FROM
    (SELECT funnel('9 days', u, at, $plain_steps) AS counts FROM remote GROUP BY shard) AS parts"
by_user="SELECT ARRAY[sum((level > 0)::int), sum((level > 1)::int), sum((level > 2)::int)] FROM
    (SELECT window_funnel('9 days', at, $plain_steps) AS level FROM remote_hashed GROUP BY u) AS users"
is "$(sql -c "$by_shard")" "$expected_plain" "a funnel for each foreign list partition"
is "$(in_plan 'Remote SQL: .*funnel(.*GROUP BY' "$by_shard")" 3 "is computed remotely"
is "$(sql -c "$by_user")" "$expected_plain" "a level for each user of foreign hash partitions"
is "$(in_plan 'Remote SQL: .*window_funnel(' "$by_user")" 3 "is computed remotely too"

# A view on each shard keeps any call there.
sql -c 'CREATE TABLE parts (counts bigint[], cells cohort_cell[], last_day date)'
for n in 0 1 2; do
    sql -c "CREATE VIEW part_$n AS SELECT $funnel AS counts, $cohorts AS cells, max(day) AS last_day FROM hashed_$n" \
        -c "CREATE FOREIGN TABLE remote_part_$n () INHERITS (parts) SERVER loopback OPTIONS (table_name 'part_$n')"
done
is "$(sql -c "SELECT funnel_sum(counts), cohort_sum(cells, last_day, 'week', 6) FROM parts")" "$expected" \
    "one row from a view on each shard"

# Here a user's rows lie in all partitions, and one process holds several partial states.
across="SELECT $funnel, $cohorts FROM by_day"
export PGOPTIONS='-c max_parallel_workers_per_gather=0'
is "$(sql -c "$across")" "$expected" "partial aggregates of partitions, without workers"
is "$(in_plan 'Partial Aggregate' "$across")" 3 "one for each"
is "$(find "$PGHOST/base/pgsql_tmp" -mindepth 1)" "" "and they leave no file"
done_testing
