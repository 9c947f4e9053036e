#!/usr/bin/env bash
# The behavior index after a crash, on a standby, without the WAL, in a dump, and when it is damaged.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start primary "fsync = off" "autovacuum = off" "jit = off" "client_min_messages = warning" \
    "maintenance_work_mem = 1MB" "wal_log_hints = on" "max_standby_streaming_delay = -1"
new_database indexed
sql -f "$ROOT/test/lib/behavior_index.sql"
INDEX='USING behavior (u, at) INCLUDE (event, channel)'
CALLS=$(sql -c 'SELECT all_calls()')

# state [TABLE]: how a query is served, and how much of it by the index: all, some or none.
state() {
    sql -v query="SELECT $CALLS FROM ${1:-events}" << 'SQL'
SELECT served(:'query') || ' ' || CASE WHEN from_index = 0 THEN 'none' WHEN scanned_rows = 0 THEN 'all' ELSE 'some' END
FROM index_use(:'query');
SQL
}

index_pages() {
    sql -c "SELECT pg_relation_size('events_behavior') / current_setting('block_size')::int"
}

crash() {
    cluster_stop primary immediate
    cluster_start primary "$@"
    PGDATABASE=indexed
}

on_standby() {
    PGHOST=$SCRATCH/standby "$@"
}

catch_up() {
    on_standby wait_until "SELECT pg_last_wal_replay_lsn() >= '$(sql -c 'SELECT pg_current_wal_insert_lsn()' -c 'SELECT FROM pg_switch_wal()')'"
}

sql -c 'CREATE TABLE events AS SELECT * FROM some_events(1, 30000)' -c "CREATE INDEX events_behavior ON events $INDEX"
contains "$(sql -c "EXPLAIN SELECT $CALLS FROM events")" 'Behavior Count' "a connection's first query uses the index"
is "$(state)" 'counted all' 'a table that was never vacuumed is packed'
pages=$(index_pages)
sql -c 'VACUUM FREEZE events'
is "$(state) $(($(index_pages) - pages))" 'counted all 1' 'freezing writes only a new directory'

sql -c 'DELETE FROM events WHERE amount = 77' -c 'INSERT INTO events SELECT * FROM some_events(30001, 31000)'
crash
is "$(state)" 'counted some' 'after a crash, the changed blocks come from the table'
sql -c 'VACUUM events' -c 'SELECT FROM pg_switch_wal()' # which flushes it
crash
is "$(state)" 'counted all' 'what VACUUM packed is replayed'

for round in 1 2 3 4 5 6; do
    sql -c "UPDATE events SET event = 'pay' WHERE amount % 50 = $round" -c 'VACUUM events'
done
is "$(state) $(($(index_pages) < 4 * pages))" 'counted all 1' 'pages are used again'

# VACUUM is slow enough to be stopped among the new packs, and a commit flushes its WAL.
sql -c "UPDATE events SET event = 'cart' WHERE amount % 20 = 0" -c 'VACUUM (INDEX_CLEANUP off) events'
sql -c 'SET vacuum_cost_delay = 5' -c 'SET vacuum_cost_limit = 8' -c 'VACUUM events' 2> /dev/null &
wait_until "SELECT bool_or(phase = 'cleaning up indexes') FROM pg_stat_progress_vacuum"
sleep 0.3
sql -c 'CREATE TABLE flushed ()'
crash
wait
is "$(state | cut -c 1-7)" 'counted' 'a crash during VACUUM leaves a right answer'
sql -c 'VACUUM events'
is "$(state)" 'counted all' 'and the next one finishes the work'

as_server pg_basebackup -D "$SCRATCH/standby" --write-recovery-conf --checkpoint=fast --no-sync 2> /dev/null
rm -f "$SCRATCH"/standby/.s.PGSQL.*.lock
cluster_start standby
cluster_use primary
PGDATABASE=indexed
is "$(on_standby state)" 'counted all' 'a standby uses the index'
sql -c 'DELETE FROM events WHERE amount = 78'
catch_up
is "$(on_standby state)" 'counted some' 'and sees a delete'
sql -c 'VACUUM (INDEX_CLEANUP off) events' -c 'VACUUM events'
catch_up
is "$(on_standby state)" "$(state)" 'and follows VACUUM'

# The primary knows nothing of this snapshot, and packs rows that it must not see.
before=$(sql -c "SELECT md5(answer(\$\$SELECT $CALLS FROM events\$\$))")
is "$(on_standby sql << SQL
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT FROM pg_class LIMIT 0;
\\! psql -Xq -h $SCRATCH/primary -c 'INSERT INTO events SELECT * FROM some_events(40001, 40050)' -c 'REINDEX TABLE events' -c 'CREATE TABLE marker ()'
\\! timeout 60 sh -c 'until psql -Xq -c "TABLE marker"; do sleep 0.05; done' > /dev/null 2>&1
SELECT md5(answer(\$\$SELECT $CALLS FROM events\$\$)), from_index > 0 FROM index_use(\$\$SELECT $CALLS FROM events\$\$);
SQL
)" "$before|t" "a standby's old snapshot does not see newer packed rows"

as_server pg_ctl promote -s -D "$SCRATCH/standby"
is "$(on_standby state)" 'counted all' 'the index outlasts a promotion'
on_standby sql -c 'DELETE FROM events WHERE amount = 79'
is "$(on_standby state)" 'counted some' 'and notices writes after it'
cluster_stop standby

sql << SQL
CREATE TABLE daily (LIKE events, day date) PARTITION BY RANGE (day);
CREATE TABLE daily_1 PARTITION OF daily FOR VALUES FROM ('2024-03-01') TO ('2024-03-02');
CREATE INDEX ON daily $INDEX;
SELECT FROM partition_overwrite('daily', 'SELECT * FROM some_events(1, 30000)', '2024-03-01');
SELECT FROM partition_overwrite('daily', 'SELECT * FROM some_events(20001, 60000)', '2024-03-01');
SQL
is "$(state daily)" 'counted all' 'an overwrite packs the new rows'

sql -c 'CREATE DATABASE restored'
pg_dump | sql -d restored > /dev/null
is "$(PGDATABASE=restored state), $(PGDATABASE=restored state daily)" 'counted all, counted all' 'a dump brings the index back'

contains "$(sql -c 'SET client_min_messages = notice' -c 'ALTER TABLE events SET UNLOGGED' 2>&1)" 'stays empty' \
    'an unlogged table is told that the index stays empty'
sql -c 'VACUUM events' -c 'DELETE FROM events WHERE amount = 80'
is "$(state)" 'plain none' 'and is read as if it had none'
crash "wal_level = minimal" "max_wal_senders = 0" "wal_skip_threshold = 0" "wal_log_hints = off"
sql -c 'INSERT INTO events SELECT * FROM some_events(1, 9000)' -c 'ALTER TABLE events SET LOGGED' -c 'VACUUM events'
is "$(state)" 'counted all' 'it is packed once it is logged again'
sql -c "BEGIN; TRUNCATE events; INSERT INTO events SELECT * FROM some_events(1, 9000); REINDEX TABLE events;
        DELETE FROM events WHERE amount > 0; COMMIT"
is "$(state)" 'plain none' 'nothing is packed while wal_level = minimal skips the WAL'
sql -c 'VACUUM events'
is "$(state)" 'counted all' 'until the next VACUUM'

sql << SQL
BEGIN;
TRUNCATE events;
COPY events (u, at, event) FROM STDIN (FREEZE, FORMAT csv);
1,2024-01-01,view
\\.
REINDEX TABLE events;
COPY events (u, at, event) FROM STDIN (FREEZE, FORMAT csv);
2,2024-01-01,view
\\.
COMMIT;
SQL
is "$(sql -c "SELECT funnel('1 day', u, at, true) FROM events")" '{2}' 'COPY FREEZE after the index was built'

# damage BLOCK OFFSET: prints the error of a query, after a byte of a new index was changed.
damage() {
    local file

    sql -c 'REINDEX TABLE events'
    file=$SCRATCH/primary/$(sql -c "SELECT pg_relation_filepath('events_behavior')")
    cluster_stop primary
    printf '\125' | dd of="$file" bs=1 seek=$(($1 * 8192 + $2)) conv=notrunc status=none
    cluster_start primary
    PGDATABASE=indexed
    { sql -c "SELECT $CALLS FROM events" 2>&1 || true; } | sed -n 1p
}

crash "wal_level = replica" "ignore_checksum_failure = on" "client_min_messages = error"
sql -c 'INSERT INTO events SELECT * FROM some_events(1, 9000)'
is "$(damage 5 3000)" 'ERROR:  index "events_behavior" is damaged at block 5' 'a changed byte among the rows is an error'
is "$(damage 1 100)" 'ERROR:  index "events_behavior" is damaged at block 1' 'so is one in a header'
contains "$(damage 0 44)" 'has format version 85, but this library reads version 1' 'and another format'
sql -c 'REINDEX TABLE events'
is "$(state)" 'counted all' 'REINDEX mends it'

done_testing
