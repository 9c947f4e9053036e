# shellcheck shell=bash disable=SC2034
# Running ClickHouse, and its forms of a funnel and of weekly cohorts.

export NODE_PATH=${NODE_PATH:-$ROOT/build/peers/node_modules}

# Both sides print a funnel as its counts, and a cohort table as a checksum of its cells.
from_levels() {
    echo "SELECT concat_ws(' ', sum(CASE WHEN level >= 1 THEN n ELSE 0 END),
              sum(CASE WHEN level >= 2 THEN n ELSE 0 END), sum(CASE WHEN level >= 3 THEN n ELSE 0 END),
              sum(CASE WHEN level >= 4 THEN n ELSE 0 END))
          FROM (SELECT level, count(*) AS n FROM ($1) AS users GROUP BY level) AS levels"
}

from_cells() {
    echo "SELECT sum(users * (1 + (cohort - date '2024-01-01') / 7 * 100 + period)) FROM unnest(($1))"
}

have_clickhouse() {
    node -e 'require.resolve("chdb")' 2> /dev/null
}

# Each peer prints its milliseconds, then its result.
clickhouse() {
    node "$ROOT/bench/behavior/clickhouse.js" "$SCRATCH/clickhouse" "$@"
}

# clickhouse_best TABLE QUERY...: the queries read the table as "events".
clickhouse_best() {
    local table=$1 queries

    shift
    queries=("${@//FROM events/FROM bench.$table}")
    [[ $table = by_time* ]] || queries+=("${queries[@]/%/ SETTINGS optimize_aggregation_in_order = 1}")
    clickhouse "$RUNS" "${queries[@]}"
}

LEVELS="SELECT windowFunnel(604800)(at, $STEPS) AS level FROM events"
FUNNEL_FORMS=("$(from_levels "$LEVELS GROUP BY user_id")" "$(from_levels "$LEVELS WHERE event <= 4 GROUP BY user_id")")

WEEK="intDiv(toUInt16(day) - toUInt16(toDate('2024-01-01')), 7)"
TOTAL="SELECT sum(users * (1 + cohort * 100 + period)) FROM (SELECT cohort, week - cohort AS period, count() AS users"
CELLS="ARRAY JOIN weeks AS week WHERE period <= 12 GROUP BY cohort, period)"
COHORT_FORMS=("$TOTAL FROM (SELECT min($WEEK) AS cohort, groupUniqArray($WEEK) AS weeks FROM events GROUP BY user_id) $CELLS"
    "$TOTAL FROM (SELECT bitPositionsToArray(groupBitOr(bitShiftLeft(toUInt64(1), $WEEK))) AS weeks, weeks[1] AS cohort
                  FROM events GROUP BY user_id) $CELLS")
