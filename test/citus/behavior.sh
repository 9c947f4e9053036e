#!/usr/bin/env bash
# Funnels, trails and daysets run on the shards, in the forms that the manual gives.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

funnel="funnel(interval '2 days', user_id, at, event = 1, event = 2, event = 3)"
cohorts="cohort_retention(user_id, at::date, 'week', 3)"

both_ways "
CREATE TABLE events (user_id integer, at timestamp, event integer);
CALL distribute('events', 'user_id');
INSERT INTO events
SELECT n % 97, timestamp '2024-01-01' + abs(hashint4(n) % 40000) * interval '1 minute', 1 + abs(hashint4(-n) % 3)
FROM generate_series(1, 1500) n;
SELECT user_id, window_funnel(interval '2 days', at, event = 1, event = 2, event = 3),
       funnel_times(interval '2 days', at, event = 1, event = 2), retention(event = 1, event = 2),
       trail_agg(at, event), dayset_agg(at::date)
FROM events GROUP BY user_id ORDER BY user_id;
SELECT $funnel, $cohorts FROM events;
SELECT * FROM table_profile('events');" "every aggregate gives the same answer"
is "$(grep -c ERROR <<< "$BOTH_WAYS")" 0 "and none fails"

# Here the rows of a user, and of any group, lie in all shards.
both_ways "
CREATE TABLE spread AS SELECT abs(hashtext(e::text) % 5) AS tenant, * FROM (SELECT * FROM events OFFSET 0) AS e;
CREATE TABLE stored AS
SELECT * FROM (SELECT user_id, trail_agg(at, event) AS trail, dayset_agg(at::date) AS days, max(at::date) AS last_day,
                      $funnel AS counts, $cohorts AS cells
               FROM events GROUP BY user_id OFFSET 0) AS users;
CALL distribute('spread', 'tenant');
CALL distribute('stored', 'user_id');" "events are distributed by something else, and summaries by the user"

over_rows=("$funnel" "$cohorts" "retention(event = 1)" "retention(event = 1, event = 2, at < '2024-01-02')"
    "window_funnel('2 days', at, event = 1, event = 2)" "funnel_times('2 days', at, 'consecutive', event = 1, event = 2)"
    "trail_agg(at, event)" "dayset_agg(at::date)" "funnel_sum(ARRAY[user_id, 1])"
    "funnel('2 days', user_id, at, event = 1, unless(event = 3), event = 2, unless(false), event = 1)"
    "window_funnel('2 days', at, event = 1, unless(event = 3), event = 2)"
    "funnel('2 days', user_id, at, 'any_order', event = 1, event = 2, event = 3)"
    "funnel_by(at::date, '2 days', user_id, at, event = 1, unless(event = 3), event = 2)"
    "funnel_by('all', '2 days', user_id, at, 'strict_increase', event = 1, event = 2)"
    "cohort_retention(user_id, at, 'week', 3, event = 1, event = 2)"
    "cohort_retention(user_id, at::timestamptz, 'week', 3, event = 1, event = 2, 'unbounded')"
    "paths(user_id, at, event, event = 1, 3, '2 days')" "paths(user_id, at, 'e' || event, true, 2, NULL)")
over_users=("funnel(trail, '2 days', '{1,2,3}')" "funnel(trail, '2 days', '{1,2,3}', 'strict_increase')"
    "funnel(trail, NULL, '{1,2,3}', NULL)" "cohort_retention(days, 'week', 3)" "trail_union(trail)" "dayset_union(days)"
    "funnel_sum(counts)" "cohort_sum(cells, last_day, 'week', 3)")

# each_alone TABLE GROUP CALL...: a query for each call, since one that Citus cannot split keeps the others whole.
each_alone() {
    local call queries=

    for call in "${@:3}"; do
        queries+="SELECT $call FROM $1 ${2:+GROUP BY $2 ORDER BY $2};"
    done
    both_ways "$queries" "each aggregate over $1, grouped by ${2:-nothing}"
    is "$(grep ERROR <<< "$BOTH_WAYS")" "" "and none fails"
}

for group in "" tenant user_id; do each_alone spread "$group" "${over_rows[@]}"; done
for group in "" user_id "user_id % 3"; do each_alone stored "$group" "${over_users[@]}"; done
each_alone "spread WHERE user_id < 0" "" "${over_rows[@]}"
each_alone "stored WHERE user_id < 0" "" "${over_users[@]}"

for call in "window_funnel(interval '2 days', at, event = 1, event = 2)" "trail_agg(at, event)" "dayset_agg(at::date)"; do
    is "$(sql -c "EXPLAIN (VERBOSE) SELECT user_id, $call FROM events GROUP BY user_id" | grep -c "Query: .*${call%%(*}(")" 1 \
        "${call%%(*} runs on the shards"
done

# add_up DESCRIPTION
add_up() {
    is "$(outcome "SELECT funnel_sum(result::bigint[]) FROM run_command_on_shards('events', \$\$ SELECT $funnel FROM %s \$\$)")" \
        "$(sql -d plain -c "SELECT $funnel FROM events")" "funnels add up $1"
    is "$(outcome "SELECT cohort_sum(result::cohort_cell[], (SELECT max(at)::date FROM events), 'week', 3)
                   FROM run_command_on_shards('events', \$\$ SELECT $cohorts FROM %s \$\$)")" \
        "$(sql -d plain -c "SELECT $cohorts FROM events")" "cohorts add up $1"
}

add_up "over the shards"

both_ways "CREATE INDEX ON events USING behavior (user_id, at) INCLUDE (event); VACUUM events;
           SELECT $funnel, $cohorts FROM events; SELECT user_id, $funnel FROM events GROUP BY 1 ORDER BY 1" \
    "a behavior index changes no answer"
is "$(sql -c "SELECT count(*) > 0 AND bool_and(success) FROM run_command_on_shards('events',
                  \$\$ EXPLAIN (FORMAT JSON) SELECT $funnel FROM %s \$\$) WHERE result ~ 'Behavior Count'")" t \
    "the shards have it"
add_up "from their indexes"
both_ways "DELETE FROM events WHERE user_id > 1" "two users are left"
add_up "though shards are empty"
contains "$(outcome "SELECT funnel_sum(result::bigint[])
                     FROM run_command_on_shards('events', \$\$ SELECT $funnel FROM %s WHERE 1 / user_id > 0 \$\$)")" \
    "division by zero" "a shard that fails is not left out of the sum"

done_testing
