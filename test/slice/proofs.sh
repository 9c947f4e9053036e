#!/usr/bin/env bash
# A survey reads only the blocks that were written, and only what the role could read by query.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start primary "fsync = off" "autovacuum = off" "jit = off" "client_min_messages = warning" \
    "max_prepared_transactions = 2" "lock_timeout = 20s" "wal_log_hints = on"
new_database proofs
sql -f "$ROOT/test/lib/slice.sql"

# cost TABLE [ARGUMENTS]: the rows that a survey by dt reads.
cost() {
    sql -c "SELECT survey_cost('$1', 'dt'${2:+, $2})"
}

# costs_at_most ROWS TABLE DESCRIPTION
costs_at_most() {
    is "$(sql -c "SELECT CASE WHEN c BETWEEN 1 AND $1 THEN 0 ELSE c + 1 END FROM survey_cost('$2', 'dt') c")" 0 "$3"
}

# agrees TABLE DESCRIPTION: with a survey by query, which OFFSET makes the only way.
agrees() {
    is "$(sql -c "SELECT surveyed('$1', 'dt') = surveyed('$1_view', 'dt')")" t "$2"
}

sql << 'SQL'
CREATE TABLE events (id int, dt date, v int);
INSERT INTO events SELECT i, date '2024-01-01' + i / 10000, i FROM generate_series(0, 99999) i;
CREATE VIEW events_view AS TABLE events OFFSET 0;
VACUUM FREEZE events;
SQL
is "$(cost events) $(cost events)" '100000 0' 'the first survey reads every row, and the second none'
sql -c "INSERT INTO events VALUES (-1, '2024-01-03', 0)"
costs_at_most 12000 events 'a late row costs a range of blocks'
sql -c 'UPDATE events SET v = 0 WHERE id = 50000' -c 'VACUUM events'
costs_at_most 18000 events 'an update costs two, though VACUUM has set their bits again'
agrees events 'the slices are those of a query'
sql -c 'ANALYZE events' -c 'VACUUM events'
is "$(cost events)" 0 'ANALYZE and an idle VACUUM cost nothing'
is "$(sql -c "BEGIN; DO 'BEGIN PERFORM surveyed(''events'', ''dt''); END';
              SELECT pg_stat_get_xact_blocks_fetched('events'::regclass) < 5, txid_current_if_assigned() IS NULL" -c END)" \
    't|t' 'a vacuumed table costs only its map, and nothing is written'

sql -c "BEGIN; INSERT INTO events VALUES (-2, '2024-01-04', 0); SELECT FROM surveyed('events', 'dt'); PREPARE TRANSACTION 'slow'"
agrees events 'a survey does not wait for another that is storing proofs'
sql -c "COMMIT PREPARED 'slow'"
agrees events 'and finds its row once it commits'

# The map is read a byte at a time, so each place in a byte, and in a range, gets its turn.
sql -c "CREATE TABLE sparse WITH (fillfactor = 10) AS
        SELECT i AS id, date '2024-01-01' AS dt, repeat('x', 500) AS v FROM generate_series(0, 69) i" \
    -c 'CREATE VIEW sparse_view AS TABLE sparse OFFSET 0'
is "$(sql <<< "SELECT unnest(ARRAY['VACUUM sparse', 'SELECT FROM surveyed(''sparse'', ''dt'')', 'DELETE FROM sparse WHERE id = ' || id,
    'SELECT ''missed'' WHERE surveyed(''sparse'', ''dt'') <> surveyed(''sparse_view'', ''dt'')'])
    FROM generate_series(0, 68) id \gexec
    SELECT count(*) FROM sparse")" 1 'a write to any one block is found among vacuumed ones'
sql -c 'DROP TABLE sparse CASCADE'

sql -c "CREATE TABLE mixed AS SELECT i AS id, date '2000-01-01' + i * 7 % 3000 AS dt FROM generate_series(1, 400000) i" \
    -c CHECKPOINT
is "$(cost mixed) $(cost mixed) $(sql -c "SELECT sum(pg_column_size(summary) + pg_column_size(details)) * 20 <
    pg_relation_size('mixed') FROM warehouse_catalog.proofs WHERE heap = 'mixed'::regclass")" '400000 0 t' \
    'proofs outlast the hints that the survey sets, and stay small where every block has many days'
sql -c "CREATE TABLE thin AS SELECT i AS id, date '2000-01-01' + i / 20 AS dt FROM generate_series(1, 100000) i" \
    -c "SELECT FROM surveyed('thin', 'dt')" -c "INSERT INTO thin VALUES (0, '2024-01-01')"
costs_at_most 15000 thin 'ranges stay short where each day is small'
sql -c "CREATE TABLE wide WITH (fillfactor = 10) AS
        SELECT i AS id, date '2000-01-01' + i / 900 AS dt, repeat('x', 500) AS v FROM generate_series(1, 9000) i" \
    -c 'CREATE VIEW wide_view AS TABLE wide OFFSET 0'
agrees wide 'parallel workers share the sections of a large table'
is "$(cost wide)" 0 'and their proofs are kept'
sql -c "UPDATE wide SET id = -id WHERE id % 10 = 0 AND id > 100"
agrees wide 'also when most of its ranges were written'
sql << 'SQL'
CREATE TABLE parted (LIKE wide) PARTITION BY RANGE (id);
SELECT format('CREATE TABLE parted_%s PARTITION OF parted FOR VALUES FROM (%s) TO (%s) WITH (fillfactor = 10)',
              n, n * 130, n * 130 + 130) FROM generate_series(0, 69) n \gexec
CREATE TABLE parted_rest (v text, dt date, id int) WITH (fillfactor = 10);
ALTER TABLE parted ATTACH PARTITION parted_rest DEFAULT;
INSERT INTO parted SELECT abs(id), dt, v FROM wide UNION ALL SELECT * FROM wide WHERE id < 0;
CREATE VIEW parted_view AS TABLE parted OFFSET 0;
SQL
is "$(sql -c "BEGIN; SELECT FROM surveyed('parted', 'dt');
              SELECT count(*) FROM pg_locks JOIN pg_inherits ON inhrelid = relation WHERE pid = pg_backend_pid()" -c END)" 0 \
    'they share partitions too, and leave none locked'
is "$(cost parted)" 0 'every partition gets its proof'
agrees parted 'and the proofs are right'

# Otherwise a reload that goes on to a queued partition would deadlock with it.
sql -c "UPDATE parted_1 SET v = v" -c "BEGIN; LOCK parted_2; PREPARE TRANSACTION 'reload'"
sql -c "SELECT FROM surveyed('parted', 'dt')" &
wait_until 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted'
is "$(sql -c "SELECT count(*) FROM pg_locks WHERE relation = 'parted_1'::regclass")" 0 'a survey holds no partition while it waits for one'
sql -c "COMMIT PREPARED 'reload'"
wait

sql -c 'DROP VIEW wide_view, parted_view' -c 'DROP TABLE mixed, thin, wide, parted' -c "SELECT FROM surveyed('events', 'dt', '{id}')"
is "$(sql -c 'SELECT count(DISTINCT heap) FROM warehouse_catalog.proofs')" 1 'the proofs of a dropped table are swept away'

sql > /dev/null << 'SQL'
BEGIN;
CREATE TABLE frozen (id int, dt date);
CREATE VIEW frozen_view AS TABLE frozen OFFSET 0;
\copy frozen (id) FROM PROGRAM 'seq 1000' (FREEZE)
SELECT surveyed('frozen', 'dt');
\copy frozen (id) FROM PROGRAM 'seq 1' (FREEZE)
COMMIT;
SQL
agrees frozen 'a frozen row is found, though it leaves the map as it was'

# VACUUM cuts a range off, and the file grows again by pages that nobody writes.
sql -c "CREATE TABLE regrown AS SELECT * FROM events; CREATE VIEW regrown_view AS TABLE regrown OFFSET 0" \
    -c "SELECT FROM surveyed('regrown', 'dt')"
file=$SCRATCH/primary/$(sql -c "SELECT pg_relation_filepath('regrown')")
size=$(sql -c "SELECT pg_relation_size('regrown')")
sql -c "DELETE FROM regrown WHERE ctid >= '(64,0)'" -c 'VACUUM regrown'
truncate -s "$size" "$file"
agrees regrown 'blank pages are not taken for those that were cut off'

sql -c "CREATE TABLE live AS TABLE events; CREATE INDEX ON live (dt); ANALYZE live; SELECT FROM source_define('live', watch_days => 1)"
is "$(sql -c "SELECT survey_cost('live', 'dt', NULL, '2024-01-10', '2024-01-10'),
                     (SELECT row_count FROM warehouse_catalog.slices('live', 'dt', NULL, '2024-01-10', '2024-01-10'))")" '0|10000' \
    'with watch_days, an index on the day takes the place of a scan'

for key in "date|d" "timestamptz|d::timestamptz" "int|day_id(d)" "text|d::text"; do
    sql << SQL
DROP TABLE IF EXISTS days CASCADE;
CREATE TABLE days (id int, dt ${key%|*}) PARTITION BY RANGE (dt);
CREATE VIEW days_view AS TABLE days OFFSET 0;
SELECT FROM partition_overwrite('days', 'SELECT i AS id, ${key#*|} AS dt
    FROM generate_series(1, 200) i, LATERAL (SELECT date ''2024-03-01'' + i % 20 AS d) s');
SQL
    is "$(sql -c "SELECT survey_cost('days', 'dt', NULL, '2024-03-10', '2024-03-11') BETWEEN 20 AND 50,
                         array(SELECT row_count FROM warehouse_catalog.slices('days', 'dt', NULL, '2024-03-10', '2024-03-11'))")" \
        't|{10,10}' "partitions of other days are not read, with a key of ${key%|*}"
done
sql -c "CREATE TABLE days_turn PARTITION OF days FOR VALUES FROM ('2024-12-31') TO ('2025-01-01');
        INSERT INTO days VALUES (1, '20240310'), (2, '2024-03-10 noon')"
is "$(sql -c "SELECT row_count FROM warehouse_catalog.slices('days', 'dt', NULL, '2024-03-10', '2024-03-10')")" 11 \
    'a day that is written another way is found in the partition where it sorts'
is "$(sql -c "SELECT row_count FROM warehouse_catalog.slices('days', 'dt', NULL, NULL, '2024-03-02') WHERE day IS NULL")" 1 \
    'and so is a value that is no day'
is "$(sql -c "BEGIN; SELECT FROM surveyed('days', 'dt');
              SELECT count(*) FROM pg_locks JOIN pg_inherits ON inhrelid = relation WHERE pid = pg_backend_pid()" -c END)" 0 \
    'no partition stays locked'

sql -c "CREATE TABLE kin (id int, dt date); CREATE TABLE left_kin () INHERITS (kin); CREATE TABLE right_kin () INHERITS (kin);
        CREATE TABLE both_kin () INHERITS (left_kin, right_kin); CREATE VIEW kin_view AS TABLE kin OFFSET 0;
        INSERT INTO kin VALUES (1, '2024-01-01'); INSERT INTO both_kin VALUES (2, '2024-01-01')"
agrees kin 'a child of two tables counts once'

# reloaded TABLE PARTITION: the rows that a survey finds after it has waited for a reload.
reloaded() {
    sql -c "BEGIN; CREATE TABLE held AS TABLE $2; TRUNCATE $2; INSERT INTO $2 TABLE held; DROP TABLE held;
            PREPARE TRANSACTION 'reload'"
    sql -c "SELECT sum(row_count) FROM warehouse_catalog.slices('$1', 'dt')" &
    wait_until 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted'
    sql -c "COMMIT PREPARED 'reload'"
    wait
}
is "$(reloaded days days_turn) $(reloaded days_view days_turn)" '202 202' 'a survey that waits for a reload finds the new rows'

sql -c 'CREATE ROLE clerk LOGIN; GRANT SELECT (id, dt) ON events TO clerk'
is "$(sql -U clerk -c "SELECT surveyed('events', 'dt', '{id}')")" "$(sql -c "SELECT surveyed('events_view', 'dt', '{id}')")" \
    'rights on the columns are enough'
contains "$(sql -U clerk -c "SELECT surveyed('events', 'dt')" 2>&1)" 'permission denied for table events' \
    "another's proofs give no rights"
sql -c 'ALTER TABLE events ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON events USING (id BETWEEN 1 AND 7)'
is "$(sql -U clerk -c "SELECT sum(row_count) FROM warehouse_catalog.slices('events', 'dt', '{id}')")" 7 'row security holds'
is "$(sql -U clerk -c 'SELECT DISTINCT summary::text, details::text FROM warehouse_catalog.proofs')" '\x|\x' 'proofs are hidden'
is "$(pg_dump | grep -c 'COPY warehouse_catalog.proofs' || true)" 0 'and never dumped'

as_server pg_basebackup -D "$SCRATCH/standby" --write-recovery-conf --checkpoint=fast --no-sync 2> /dev/null
rm "$SCRATCH"/standby/.s.PGSQL.*.lock
cluster_start standby
export PGDATABASE=proofs

on_primary() {
    PGHOST=$SCRATCH/primary sql "$@"
    wait_until "SELECT pg_last_wal_replay_lsn() >= '$(PGHOST=$SCRATCH/primary sql -c 'SELECT pg_current_wal_lsn()')'"
}
on_primary -c 'VACUUM events' -c "SELECT FROM surveyed('events', 'dt')"
is "$(cost events)" 0 "a standby uses the primary's proofs"
on_primary -c 'UPDATE events SET v = 1 WHERE id = 20000' -c 'VACUUM events'
costs_at_most 18000 events 'reads what was written since'
agrees events 'and agrees with a query'
sql -c 'SELECT FROM pg_promote()'
is "$(cost events) $(cost events)" '100002 0' 'after a promotion it makes proofs of its own'

done_testing
