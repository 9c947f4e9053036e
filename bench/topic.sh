#!/usr/bin/env bash
# A night of a cumulative topic, against the full join that rewrites the table.
#
# Both sides run the same nights in turn, with a vacuum after each, and the last
# $RUNS are timed.  The pasted form of the join sums the whole window again every
# night; the tuned form subtracts the one day that leaves it.
#
# Then a backfill with a daily reader, and a run after the source is reloaded, for
# a short and a long history.  An empty CASES or HISTORIES leaves that part out.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

KEYS=${KEYS:-1000000}
# Percent of the keys active a day, and days in the window.  A short window favours the join.
CASES=${CASES-1:30 50:7}
HISTORIES=${HISTORIES-90 730}
# Of the reader's partitions.  PostgreSQL takes longer to add one the more there are.
PERIOD=${PERIOD:-day}
WARM_UP=${WARM_UP:-2}
MEASURES=(logins orders amount)

# each TEMPLATE: once for every measure, which replaces @.
each() {
    local measure

    for measure in "${MEASURES[@]}"; do printf '%s' "${1//@/$measure}"; done
}

day() {
    echo "date '2024-01-01' + $1"
}

# A key is active on a day by chance; every key is on day 0.
make_source() {
    local share=$1 last=$2

    sql << SQL
DROP TABLE IF EXISTS topic, joined, dws;
CREATE TABLE dws (dt date, user_id bigint, logins integer, orders integer, amount numeric(12, 2))
    PARTITION BY RANGE (dt);
SELECT format('CREATE TABLE dws_%s PARTITION OF dws FOR VALUES FROM (%L) TO (%L)',
              d, $(day d), $(day 'd + 1')),
       format('INSERT INTO dws_%s SELECT %L, id, 1 + h / 100 %% 5, h / 500 %% 3, h / 500 %% 3 * (h %% 9973) * 0.01
               FROM generate_series(1, $KEYS) id, abs(hashint4extended(id, %1\$s) / 4) h
               WHERE %1\$s = 0 OR h %% 100 < $share', d, $(day d))
FROM generate_series(0, $last) d \\gexec
VACUUM ANALYZE dws;
SQL
}

# full_join DAY FORM
full_join() {
    local today sums windows

    today=$(day "$1")
    if [ "$2" = tuned ]; then
        sums="(SELECT user_id $(each ', sum(@) AS @') FROM dws WHERE dt = $today GROUP BY 1) n USING (user_id)
              LEFT JOIN (SELECT user_id $(each ', sum(@) AS @') FROM dws WHERE dt = $today - $WINDOW GROUP BY 1) x"
        windows=", coalesce(o.@_last_${WINDOW}d, 0) + coalesce(n.@, 0) - coalesce(x.@, 0) AS @_last_${WINDOW}d,
                 coalesce(o.@_days_last_${WINDOW}d, 0) + (n.@ <> 0 IS TRUE)::int - (x.@ <> 0 IS TRUE)::int
                     AS @_days_last_${WINDOW}d"
    else
        sums="(SELECT user_id $(each ", sum(@) FILTER (WHERE dt = $today) AS @, sum(@) AS @_sum,
                                      count(*) FILTER (WHERE @ <> 0) AS @_count")
               FROM dws WHERE dt > $today - $WINDOW AND dt <= $today GROUP BY 1) n"
        windows=", coalesce(n.@_sum, 0) AS @_last_${WINDOW}d, coalesce(n.@_count, 0)::int AS @_days_last_${WINDOW}d"
    fi
    echo "CREATE TABLE next AS
          SELECT user_id $(each ", coalesce(o.@_first_day, CASE WHEN n.@ <> 0 THEN $today END) AS @_first_day,
              CASE WHEN n.@ <> 0 THEN $today ELSE o.@_last_day END AS @_last_day,
              coalesce(o.@_days, 0) + (n.@ <> 0 IS TRUE)::int AS @_days,
              coalesce(o.@_total, 0) + coalesce(n.@, 0) AS @_total $windows")
          FROM joined o FULL JOIN $sums USING (user_id);
          ALTER TABLE next ADD PRIMARY KEY (user_id)"
}

aggregate() {
    echo "CREATE TABLE joined AS
          SELECT user_id $(each ", min(dt) FILTER (WHERE @ <> 0) AS @_first_day,
              max(dt) FILTER (WHERE @ <> 0) AS @_last_day, (count(*) FILTER (WHERE @ <> 0))::int AS @_days,
              sum(@) AS @_total, coalesce(sum(@) FILTER (WHERE dt > $(day "$1 - $WINDOW")), 0) AS @_last_${WINDOW}d,
              (count(*) FILTER (WHERE @ <> 0 AND dt > $(day "$1 - $WINDOW")))::int AS @_days_last_${WINDOW}d")
          FROM dws WHERE dt <= $(day "$1") GROUP BY 1;
          ALTER TABLE joined ADD PRIMARY KEY (user_id)"
}

digest() {
    sql -c "SELECT count(*), sum(hashtextextended(concat_ws(',', user_id $(each ", @_first_day, @_last_day, @_days,
        trim_scale(@_total), trim_scale(@_last_${WINDOW}d), @_days_last_${WINDOW}d")), 0)) FROM $1"
}

bench_cluster "$@"
for case in $CASES; do
    share=${case%:*} WINDOW=${case#*:}
    last=$((WINDOW + WARM_UP + RUNS))
    make_source "$share" "$last"
    sql -o /dev/null -c "SELECT topic_define('topic', 'dws', '{user_id}', 'dt', '{logins,orders,amount}', '{$WINDOW}')"
    report "first merge, $((WINDOW + 1)) days, $share% active" "$(time_ms "SELECT topic_merge('topic', $(day "$WINDOW"))")" \
        "GROUP BY, with no daily sums" "$(time_ms "$(aggregate "$WINDOW")")"

    ours=() tuned=()
    for ((night = WINDOW + 1; night <= last; night++)); do
        sql -c 'VACUUM ANALYZE topic, topic_daily_sums, joined'
        [ "$night" != "$last" ] || pasted=$(time_ms "$(full_join "$night" pasted)" '' 'ALTER TABLE next RENAME TO pasted')
        ours+=("$(time_ms "SELECT topic_merge('topic', $(day "$night"))")")
        tuned+=("$(time_ms "$(full_join "$night" tuned); DROP TABLE joined; ALTER TABLE next RENAME TO joined")")
    done
    expected=$(digest topic)
    same "$share% active, tuned" "$expected" "$(digest joined)"
    same "$share% active, pasted" "$expected" "$(digest pasted)"
    sql -c 'DROP TABLE pasted'

    ms=$(least "${ours[@]:WARM_UP}")
    report "a night, $KEYS keys, $share% active" "$ms" "full join, tuned" "$(least "${tuned[@]:WARM_UP}")"
    report "a night, $KEYS keys, $share% active" "$ms" "full join, pasted" "$pasted"
    report "the same night again" "$(best_ms "SELECT topic_merge('topic', $(day "$last"))")"
done

# history_times DAYS: a thousand of 5,000 keys are active each day.
history_times() {
    local run="CALL warehouse_run()" load

    load="INSERT INTO events SELECT current_date - d, (d * 37 + k * 5) % 5000, @
          FROM generate_series(1, $1) d, generate_series(1, 1000) k"
    new_database "history_$1"
    sql -o /dev/null -c 'CREATE TABLE events (dt date, user_id integer, n integer)' -c "${load/@/1}" \
        -c 'CREATE INDEX ON events (dt)' -c 'VACUUM ANALYZE events' \
        -c "SELECT topic_define('totals', 'events', '{user_id}', 'dt', '{n}')" \
        -c "SELECT model_define('daily', 'SELECT \$1 AS dt, sum(n_total) AS total FROM totals',
                                first_day => current_date - $1, period => '$PERIOD')"
    report "a backfill of $1 days" "$(time_ms "$run")"
    sql -c 'TRUNCATE events' -c "${load/@/1}" -c 'VACUUM ANALYZE'
    report "$1 days reloaded with equal rows" "$(time_ms "$run")"
    sql -c 'TRUNCATE events' -c "${load/@/2}" -c 'VACUUM ANALYZE'
    report "$1 days reloaded with other rows" "$(time_ms "$run")"
    same "$1 days" "$(sql -c 'SELECT dt, total FROM daily ORDER BY 1' | md5sum)" \
        "$(sql -c 'SELECT dt, sum(sum(n)) OVER (ORDER BY dt) FROM events GROUP BY 1 ORDER BY 1' | md5sum)"
}

for days in $HISTORIES; do
    history_times "$days"
done
