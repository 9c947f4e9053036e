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
both_ways "DELETE FROM events WHERE user_id > 1" "two users are left"
add_up "though shards are empty"
contains "$(outcome "SELECT funnel_sum(result::bigint[])
                     FROM run_command_on_shards('events', \$\$ SELECT $funnel FROM %s WHERE 1 / user_id > 0 \$\$)")" \
    "division by zero" "a shard that fails is not left out of the sum"

done_testing
