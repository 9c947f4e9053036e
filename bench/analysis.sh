#!/usr/bin/env bash
# table_profile and allocate, against the SQL that gives the same answers.
set -euo pipefail
# shellcheck source=scripts/lib/bench.sh
. "$(dirname "$0")/../scripts/lib/bench.sh"

LINES_COUNT=${LINES_COUNT:-1000000}
COLUMNS_PROFILED=(id order_id dt status sku price freight city note)

bench_cluster "$@"
sql << SQL
CREATE TABLE lines AS
SELECT i AS id, i / 3 AS order_id, date '2024-01-01' + (h % 365)::int AS dt,
       (ARRAY['paid', 'sent', 'returned'])[1 + h % 3] AS status, md5((h % 50000)::text) AS sku,
       (1 + h % 20000) * 0.01 AS price, (i / 3 % 977) * 0.07 AS freight, 'city ' || h % 300 AS city,
       CASE WHEN h % 4 = 0 THEN md5(i::text) END AS note
FROM generate_series(1, $LINES_COUNT) i, abs(hashint4extended(i, 0) / 4) h;
CREATE INDEX ON lines (order_id, id);
VACUUM ANALYZE lines;
SQL

one_query='' by_column=''
for column in "${COLUMNS_PROFILED[@]}"; do
    one_query+="${one_query:+, }count(*) - count($column), count(DISTINCT $column), min($column), max($column)"
    by_column+="${by_column:+ UNION ALL }SELECT coalesce(sum(n) FILTER (WHERE v IS NULL), 0), count(v),
        min(v)::text, max(v)::text FROM (SELECT $column AS v, count(*) AS n FROM lines GROUP BY 1) g"
done
one_query="SELECT $one_query FROM lines"
profile="SELECT nulls, distinct_values, min, max FROM table_profile('lines')"
same profile "$(sql -c "$profile" | paste -sd '|')" "$(sql -c "$one_query")"
same profile "$(sql -c "$profile" | sort)" "$(sql -c "$by_column" | sort)"
ms=$(best_ms "$profile")
report "table_profile, $LINES_COUNT rows" "$ms" "count(DISTINCT), one scan" "$(best_ms "$one_query")"
report "table_profile, $LINES_COUNT rows" "$ms" "GROUP BY, a scan a column" "$(best_ms "$by_column")"

# compare_allocate JOB PARTITION TOTAL
compare_allocate() {
    local ours theirs

    ours="SELECT sum(share * id) FROM (
        SELECT id, allocate($3, price) OVER (PARTITION BY $2 ORDER BY id) AS share FROM lines) s"
    theirs="SELECT sum(share * id) FROM (
        SELECT id, 0.01 * (whole + (row_number() OVER (PARTITION BY part ORDER BY remainder DESC, id)
                                    <= units - sum(whole) OVER (PARTITION BY part))::int) AS share
        FROM (SELECT id, $2 AS part, $3 * 100 AS units, div($3 * 100 * price, sum(price) OVER o) AS whole,
                     mod($3 * 100 * price, sum(price) OVER o) AS remainder
              FROM lines WINDOW o AS (PARTITION BY $2)) d) s"
    same "$1" "$(sql -c "$ours")" "$(sql -c "$theirs")"
    report "$1" "$(best_ms "$ours")" "window functions" "$(best_ms "$theirs")"
}

compare_allocate "allocate, $LINES_COUNT rows, 3 a partition" order_id freight
compare_allocate "allocate, $LINES_COUNT rows, 3 partitions" status 1234567.89
