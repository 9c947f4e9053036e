#!/usr/bin/env bash
# Funnels, trails and daysets run on the shards, in the forms that the manual gives.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

both_ways "$(cat <<'SQL'
CREATE TABLE events (user_id integer, at timestamp, event integer);
CALL distribute('events', 'user_id');
INSERT INTO events
SELECT n % 97, timestamp '2024-01-01' + abs(hashint4(n) % 40000) * interval '1 minute', 1 + abs(hashint4(-n) % 3)
FROM generate_series(1, 1500) n;
SELECT user_id, window_funnel(interval '2 days', at, event = 1, event = 2, event = 3),
       funnel_times(interval '2 days', at, event = 1, event = 2), retention(event = 1, event = 2),
       trail_agg(at, event), dayset_agg(at::date)
FROM events GROUP BY user_id ORDER BY user_id;
SELECT funnel(interval '2 days', user_id, at, event = 1, event = 2, event = 3) FROM events;
SELECT cohort_retention(user_id, at::date, 'week', 3) FROM events;
SELECT * FROM table_profile('events');
SQL
)" "every aggregate gives the same answer"
is "$(grep -c ERROR <<< "$BOTH_WAYS")" 0 "and none fails"

export PGOPTIONS='-c search_path=spread,public'
for call in "window_funnel(interval '2 days', at, event = 1, event = 2)" "trail_agg(at, event)" "dayset_agg(at::date)"; do
    is "$(sql -c "EXPLAIN (VERBOSE) SELECT user_id, $call FROM events GROUP BY user_id" | grep -c "Query: .*${call%%(*}(")" 1 \
        "${call%%(*} runs on the shards"
done

is "$(sql -c "
    SELECT funnel_sum(result::bigint[])
    FROM run_command_on_shards('events', \$\$
        SELECT funnel(interval '2 days', user_id, at, event = 1, event = 2, event = 3) FROM %s \$\$)")" \
    "$(sql -c "SELECT funnel(interval '2 days', user_id, at, event = 1, event = 2, event = 3) FROM plain.events")" \
    "the funnels of the shards add up"
is "$(sql -c "
    SELECT cohort_sum(result::cohort_cell[], (SELECT max(at)::date FROM plain.events), 'week', 3)
    FROM run_command_on_shards('events', \$\$
        SELECT cohort_retention(user_id, at::date, 'week', 3) FROM %s \$\$)")" \
    "$(sql -c "SELECT cohort_retention(user_id, at::date, 'week', 3) FROM plain.events")" "and their cohorts"

done_testing
