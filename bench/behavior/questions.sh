# shellcheck shell=bash
# Exclusions, any order, breakdowns, own cohorts and paths: the parts of behavior.sh that time them.
# Each question has our query, plain SQL, and ClickHouse's, all printing the same checksum.
# The peers rely on each row matching one step at most, so that ordering by event settles ties.

declare -A OURS PLAIN CLICKHOUSE
QUESTIONS=(unless any_order funnel_by own_cohorts paths)

FORWARD='WINDOW w AS (PARTITION BY user_id ORDER BY at, event ROWS UNBOUNDED PRECEDING)'
BACKWARD='WINDOW w AS (PARTITION BY user_id ORDER BY at DESC, event DESC ROWS UNBOUNDED PRECEDING)'

# For ClickHouse: each user's times and events as two arrays, in order.  Its day 19723 is 2024-01-01.
ARRAYS="arraySort(groupArray(toUInt64(toUInt32(at)) * 8 + event)) AS packed,
        arrayMap(x -> toUInt32(bitShiftRight(x, 3)), packed) AS t, arrayMap(x -> toUInt8(bitAnd(x, 7)), packed) AS e"

# carried FUNCTION EVENT ARRAY: at each row, what ARRAY has at the nearest row of that event, or 0.
carried() {
    echo "$1((v, k) -> k = $2, arrayMap((v, k) -> if(k = $2, v, 0), $3, e), e)"
}

OURS[unless]="SELECT array_to_string(funnel('7 days', user_id, at,
    event = 1, event = 2, unless(event = 5), event = 3, event = 4), ' ') FROM events"
PLAIN[unless]="
SELECT concat_ws(' ', count(*) FILTER (WHERE s1), count(*) FILTER (WHERE s2), count(*) FILTER (WHERE s3), count(*) FILTER (WHERE s4))
FROM (SELECT bool_or(event = 1) AS s1, bool_or(start2 IS NOT NULL) AS s2, bool_or(start3 IS NOT NULL) AS s3,
             bool_or(event = 4 AND at <= start3) AS s4
      FROM (SELECT *, max(start2) FILTER (WHERE event = 3 AND at <= start2 AND (last5 > last2) IS NOT TRUE) OVER w AS start3
            FROM (SELECT user_id, at, event, last2, last5, max(start1) FILTER (WHERE event = 2 AND at <= start1) OVER w AS start2
                  FROM (SELECT user_id, at, event, max(at + interval '7 days') FILTER (WHERE event = 1) OVER w AS start1,
                               max(at) FILTER (WHERE event = 2) OVER w AS last2, max(at) FILTER (WHERE event = 5) OVER w AS last5
                        FROM events $FORWARD) AS a $FORWARD) AS b $FORWARD) AS c
      GROUP BY user_id) AS users"
CLICKHOUSE[unless]="
SELECT concat_ws(' ', countIf(has(e, 1)), countIf(arrayExists((s, x) -> x <= s + 604800, s2, t)), countIf(has(passes, 1)),
                 countIf(arrayExists((s, x, k) -> k = 4 AND x <= s + 604800, s3, t, e)))
FROM (SELECT $ARRAYS, $(carried arrayFill 1 t) AS s1, $(carried arrayFill 2 s1) AS s2,
             arrayMap((s, x, k, last2, last5) -> k = 3 AND x <= s + 604800 AND last5 <= last2,
                      s2, t, e, $(carried arrayFill 2 t), $(carried arrayFill 5 t)) AS passes,
             arrayFill((s, p) -> p, arrayMap((s, p) -> if(p, s, 0), s2, passes), passes) AS s3
      FROM events GROUP BY user_id)"

OURS[any_order]="SELECT array_to_string(funnel('7 days', user_id, at, 'any_order', $STEPS), ' ') FROM events"
PLAIN[any_order]=$(from_levels "
SELECT max(level) AS level
FROM (SELECT user_id, num_nonnulls($(for k in 1 2 3 4; do
    printf "nullif(max(at) FILTER (WHERE event = %d) OVER w >= at - interval '7 days', false), " "$k"
done) NULL) AS level
      FROM events WHERE event <= 4 $FORWARD) AS windows
GROUP BY user_id")
CLICKHOUSE[any_order]=$(from_levels "
SELECT arrayMax(arrayMap((x, a, b, c, d) -> (a + 604800 >= x) + (b + 604800 >= x) + (c + 604800 >= x) + (d + 604800 >= x), t,
           $(carried arrayFill 1 t), $(carried arrayFill 2 t), $(carried arrayFill 3 t), $(carried arrayFill 4 t))) AS level
FROM (SELECT $ARRAYS FROM events WHERE event <= 4 GROUP BY user_id)")

# A chain that starts later ends no earlier, so the least start and the least end belong together.
OURS[funnel_by]="
SELECT sum((users + coalesce(2 * extract(epoch FROM median_time), 0)) * ((segment::date - '2024-01-01') * 4 + step))::bigint
FROM unnest((SELECT funnel_by(day, '7 days', user_id, at, $STEPS) FROM events))"
PLAIN[funnel_by]="
SELECT sum(entered * (n + 1) + at2 * (n + 2) + at3 * (n + 3) + at4 * (n + 4))::bigint
FROM (SELECT (day - '2024-01-01') * 4 AS n, count(*) AS entered $(for k in 2 3 4; do
    echo ", count(took$k) + coalesce(2 * extract(epoch FROM percentile_cont(0.5) WITHIN GROUP (ORDER BY took$k)), 0) AS at$k"
done)
      FROM (SELECT day $(for k in 2 3 4; do
    echo ", min(end$k) FILTER (WHERE end$k <= deadline) - min(at) FILTER (WHERE end$k <= deadline) AS took$k"
done)
            FROM (SELECT user_id, at, day, event, end2, at + interval '7 days' AS deadline,
                         min(next3) FILTER (WHERE event = 2) OVER w AS end3, min(after3) FILTER (WHERE event = 2) OVER w AS end4
                  FROM (SELECT *, min(next4) FILTER (WHERE event = 3) OVER w AS after3
                        FROM (SELECT *, min(at) FILTER (WHERE event = 2) OVER w AS end2,
                                     min(at) FILTER (WHERE event = 3) OVER w AS next3, min(at) FILTER (WHERE event = 4) OVER w AS next4
                              FROM events WHERE event <= 4 $BACKWARD) AS a $BACKWARD) AS b $BACKWARD) AS c
            WHERE event = 1 GROUP BY user_id, day) AS entries
      GROUP BY day) AS days"
CLICKHOUSE[funnel_by]="
SELECT toInt64(sum(entered * (n + 1) + at2 * (n + 2) + at3 * (n + 3) + at4 * (n + 4)))
FROM (SELECT (entry_day - 19723) * 4 AS n, count() AS entered $(for k in 2 3 4; do
    echo ", countIf(ok$k) + ifNotFinite(2 * quantileExactInclusiveIf(0.5)(took$k, ok$k), 0) AS at$k"
done)
      FROM (SELECT intDiv(start, 86400) AS entry_day $(for k in 2 3 4; do
    echo ", max(end$k BETWEEN start AND start + 604800 AS valid$k) AS ok$k, minIf(end$k, valid$k) - minIf(start, valid$k) AS took$k"
done)
            FROM (SELECT user_id, $ARRAYS, $(carried arrayReverseFill 3 t) AS next3, $(carried arrayReverseFill 4 t) AS next4,
                         $(carried arrayReverseFill 3 next4) AS after3
                  FROM events WHERE event <= 4 GROUP BY user_id)
            ARRAY JOIN t AS start, e AS kind, $(carried arrayReverseFill 2 t) AS end2,
                       $(carried arrayReverseFill 2 next3) AS end3, $(carried arrayReverseFill 2 after3) AS end4
            WHERE kind = 1 GROUP BY user_id, entry_day)
      GROUP BY entry_day)"

# Both peers hold a user's weeks in a mask, which is fastest but ends at 64 weeks.
OURS[own_cohorts]=$(from_cells "SELECT cohort_retention(user_id, day, 'week', 12, event = 4, event = 1) FROM events")
PLAIN[own_cohorts]="
SELECT sum(users * (1 + cohort * 100 + period))
FROM (SELECT cohort, weeks >> cohort | 1 AS weeks, count(*) AS users
      FROM (SELECT min((day - '2024-01-01') / 7) FILTER (WHERE event = 4) AS cohort,
                   coalesce(bit_or(1::bigint << (day - '2024-01-01') / 7) FILTER (WHERE event = 1), 0) AS weeks
            FROM events WHERE event IN (1, 4) GROUP BY user_id) AS users
      GROUP BY 1, 2) AS masks, generate_series(0, 12) AS period
WHERE weeks >> period & 1 = 1"
CLICKHOUSE[own_cohorts]="
SELECT sum(1 + cohort * 100 + period)
FROM (SELECT minIf(intDiv(toUInt16(day) - 19723, 7) AS week, event = 4) AS cohort,
             groupBitOrIf(bitShiftLeft(toUInt64(1), week), event = 1) AS weeks
      FROM events WHERE event IN (1, 4) GROUP BY user_id HAVING max(event) = 4)
ARRAY JOIN bitPositionsToArray(bitOr(bitShiftRight(weeks, cohort), 1)) AS period"

# A path's digits are its events.
OURS[paths]="SELECT sum(users * array_to_string(path, '')::bigint)
FROM unnest((SELECT paths(user_id, at, event, event = 1, 5, '7 days') FROM events))"
PLAIN[paths]="
SELECT sum(users * left(path, n)::bigint)
FROM (SELECT left(split_part(substr(story, nullif(strpos(story, '1'), 0)), '|', 1), 5) AS path, count(*) AS users
      FROM (SELECT string_agg(CASE WHEN paused THEN '|' || event ELSE event::text END, '') AS story
            FROM (SELECT user_id, event, lag(event) OVER w AS before, at - lag(at) OVER w > interval '7 days' AS paused
                  FROM events $FORWARD) AS steps
            WHERE paused OR event IS DISTINCT FROM before GROUP BY user_id) AS stories
      GROUP BY 1) AS whole, generate_series(1, length(path)) AS n"
CLICKHOUSE[paths]="
SELECT sum(users * toUInt64(arrayStringConcat(arraySlice(path, 1, n))))
FROM (SELECT arraySlice(arrayCompact(arraySlice(e, first, if(pause = 0, toInt64(length(e)), pause - 1))), 1, 5) AS path, count() AS users
      FROM (SELECT $ARRAYS, indexOf(e, 1) AS first,
                   arrayFirstIndex(d -> d > 604800, arrayDifference(arraySlice(t, first))) AS pause
            FROM events GROUP BY user_id)
      WHERE first > 0 GROUP BY path)
ARRAY JOIN arrayEnumerate(path) AS n"

bench_questions() {
    local question plain by_day

    for question in "${QUESTIONS[@]}"; do
        shape "$question" "${OURS[$question]}"
    done
    plain=$(best_ms "$FUNNEL")
    by_day=$(best_ms "${OURS[funnel_by]}")
    report "funnel_by over 90 entry days" "$by_day" "three plain funnels" "$(awk "BEGIN { print 3 * $plain }")"
}

bench_questions_sql() {
    local question

    for question in "${QUESTIONS[@]}"; do
        versus "$question" "${OURS[$question]}" "plain SQL" "$(postgres_once "${PLAIN[$question]}")"
    done
}

bench_questions_clickhouse() {
    local question

    have_clickhouse || return 0
    for question in "${QUESTIONS[@]}"; do
        versus "$question" "${OURS[$question]}" "ClickHouse, time order" "$(clickhouse_best by_time "${CLICKHOUSE[$question]}")"
        versus "$question" "${OURS[$question]}" "ClickHouse, user order" "$(clickhouse_best by_user "${CLICKHOUSE[$question]}")"
    done
}

# Ten times the rows should take about ten times as long.  No chain or path is ever complete, so none can stop early.
bench_questions_growth() {
    local job rows
    local -A calls=(
        ["unless, one user"]="funnel('7 days', 1, at, event = 1, unless(event = 5), event = 2, event = 0)"
        ["any_order, one user"]="funnel('7 days', 1, at, 'any_order', $STEPS, event = 0)"
        ["funnel_by, one user"]="funnel_by(day, '7 days', 1, at, $STEPS, event = 0)"
        ["funnel_by, one user, 10,000 segments"]="funnel_by(user_id % 10000, NULL, 1, at, $STEPS, event = 0)"
        ["funnel_by, the same, all at one time"]="funnel_by(user_id % 10000, 0, 1, 0, event < 3, event < 4, event = 0)"
        ["funnel_by, 10,000 segments"]="funnel_by(hashint8(user_id + hashint4(day - '2024-01-01')) % 5000, '7 days', user_id, at, $STEPS)"
        ["own_cohorts, one user"]="cohort_retention(1, at, 'day', 90, event = 4, event = 1)"
        ["paths, one user"]="paths(1, at, event, event = 0, 32, NULL)")

    for rows in $((EVENTS / 20)) $((EVENTS / 2)); do
        sql -c "CREATE UNLOGGED TABLE IF NOT EXISTS first_$rows AS SELECT * FROM events LIMIT $rows" \
            -c "VACUUM (FREEZE, ANALYZE) first_$rows"
    done
    printf '%s\n' "${!calls[@]}" | sort | while read -r job; do
        report "$job" "$(best_ms "SELECT ${calls[$job]} FROM first_$((EVENTS / 2))" "$DEFAULTS")" \
            "a tenth of the rows" "$(best_ms "SELECT ${calls[$job]} FROM first_$((EVENTS / 20))" "$DEFAULTS")"
    done
}
