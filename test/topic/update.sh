#!/usr/bin/env bash
# Topics that the previous release merged, with sums for one window only, go on and take old corrections.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/release.sh
. "$ROOT/test/lib/release.sh"

need_release
cluster_start topics "fsync = off" "client_min_messages = error"
sql -c 'CREATE DATABASE released' -c 'CREATE DATABASE restored'
export PGDATABASE=released

# Each topic has a source of its name.  "merged" is what all of them should count, and the sources
# but for "whole" have lost its first ten days.  Key 99 is active on days 2, 4 and 15 only.
sql -o /dev/null -c "CREATE EXTENSION warehouse VERSION '$RELEASE'" -f "$ROOT/test/lib/topic.sql" -f - << 'SQL'
SELECT setseed(0.5);
CREATE FUNCTION march(day integer) RETURNS date LANGUAGE sql RETURN date '2024-02-29' + day;
CREATE TABLE merged AS
SELECT id, march(d) AS day, march(d) AS at, floor(random() * 3)::integer - 1 AS n,
       floor(random() * 3)::numeric / 4 AS amount, nullif(chr(65 + (random() * 2)::integer), 'A') AS brand
FROM generate_series(1, 30) id, generate_series(1, 30) d WHERE random() < 1.0 / (1 + id / 5)
UNION ALL SELECT 99, march(d), march(d), 1, 0, 'b' || d FROM unnest('{2,4,15}'::integer[]) d;
CREATE SCHEMA src;
SELECT format('CREATE TABLE src.%I (LIKE merged) PARTITION BY RANGE (day)', name),
       format($$SELECT partition_overwrite('src.%I', 'TABLE merged')$$, name),
       format($$SELECT topic_merge(topic_define('%1$I', 'src.%1$I', '{id}', 'day', '{n,amount}', '{3}', '{brand}'),
                                   march(30))$$, name),
       format($$DELETE FROM src.%I WHERE day <= march(10) AND %1$L <> 'whole'$$, name)
FROM unnest('{whole,expired,pending,changed}'::text[]) name \gexec

-- Corrections that the release has yet to merge, inside its window and before it.
SELECT partition_overwrite('src.pending', 'SELECT * FROM merged WHERE day = march(29) AND id > 2', march(29));
UPDATE src.changed SET n = 50 WHERE day = march(14);
SQL
pg_dump | sql -d restored -o /dev/null
replace_library
sql -c 'ALTER EXTENSION warehouse UPDATE'

# merge TOPIC DAY [ROWS]: how it then differs from the aggregate of ROWS.
merge() {
    sql -o /dev/null -c "SELECT topic_merge('$1', march($2))"
    sql -c "SELECT topic_difference('$1', '${3:-merged}', march($2))"
}

kept_cause() {
    sql -c "SELECT kept_cause FROM warehouse_catalog.topics WHERE target = '$1'::regclass"
}

for PGDATABASE in released restored; do
    is "$(sql -c "SELECT topic_merge('whole', march(30)), topic_merge('expired', march(30))")" '0|0' \
        "$PGDATABASE: the first merge changes no row"
    is "$(merge pending 31 '(SELECT * FROM merged WHERE day <> march(29) OR id > 2)')" '' \
        "$PGDATABASE: it takes in a pending correction"
    is "$(merge changed 31)" '' "$PGDATABASE: and leaves one whose old rows nothing holds"

    for table in merged src.whole src.expired src.changed; do
        sql -c "UPDATE $table SET n = n + 2, brand = 'new' WHERE day = march(18) AND id % 2 = 0"
    done
    for topic in whole expired changed; do
        is "$(merge "$topic" 32)$(kept_cause "$topic")" '' "$PGDATABASE: $topic takes a correction before its window"
    done
    is "$(sql -c "SELECT count(fingerprint) FROM warehouse_catalog.ledger")" 0 "$PGDATABASE: no fingerprint is left public"
    sql -c 'TRUNCATE expired'
    is "$(merge expired 33)" '' "$PGDATABASE: an emptied topic gets its expired days back"

    for table in merged src.whole src.expired; do
        sql -c "UPDATE $table SET n = 0, brand = NULL WHERE id = 99 AND day = march(15)"
    done
    is "$(merge whole 34)$(kept_cause whole)" '' "$PGDATABASE: a key falls back on an earlier day"
    merge expired 34 > /dev/null
    is "$(sql -c 'SELECT n_total, n_days, n_last_day, brand FROM expired WHERE id = 99')" '2|2||' \
        "$PGDATABASE: if that day has expired, only its totals are known"
    contains "$(kept_cause expired)" 'not known' "$PGDATABASE: and the topic says so"
done

done_testing
