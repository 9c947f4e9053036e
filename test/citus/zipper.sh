#!/usr/bin/env bash
# Zippers on Citus: global guards, atomic merges, failures, moved shards, rights and refusals.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

# snapshot DAY KEYS VALUE
snapshot() {
    sql -c "INSERT INTO src SELECT id, $3, '2024-01-$1' FROM generate_series(1, $2) id"
}

# merge DAY [ARGUMENTS]
merge() {
    outcome "SELECT * FROM zip_merge('zip', '2024-01-$1'${2:+, $2})"
}

state() {
    rows_of zip | md5sum
    rows_of warehouse_catalog.ledger
}

sql -o /dev/null <<'SQL'
CREATE TABLE src (id integer, val text, dt date);
SELECT create_distributed_table('src', 'id');
SELECT zip_define('zip', 'src', '{id}', day_column => 'dt', mode => 'snapshot');
SQL
is "$(colocated src zip)" t "zip_define creates a co-located target"

snapshot 01 100 "'a'"
snapshot 02 100 "CASE WHEN id <= 10 THEN 'b' ELSE 'a' END"
is "$(merge 01)" "100|0|0|0" "the first merge counts all shards"
is "$(merge 02)" "0|10|0|90" "so does the next"
is "$(merge 02)" "0|0|0|100" "a rerun changes nothing"
is "$(sql -c "SELECT pg_relation_size('zip')")" 0 "the coordinator's shell stays empty"

before=$(state)
contains "$(merge 03)" "has no rows for 2024-01-03" "a snapshot that is empty on all shards is refused"
snapshot 03 1 "'b'"
contains "$(merge 03)" "would close 99 of the 100 open keys" "the closing guard sees all shards"
is "$(state)" "$before" "refused merges change nothing"
sql -c "DELETE FROM src WHERE dt = '2024-01-03'"

gone=$(sql -c "SELECT count(*) FROM generate_series(1, 100) id
               WHERE get_shard_id_for_distribution_column('src', id) = get_shard_id_for_distribution_column('src', 1)")
sql -c "INSERT INTO src SELECT id, CASE WHEN id <= 10 THEN 'b' ELSE 'a' END, '2024-01-03' FROM generate_series(1, 100) id
        WHERE get_shard_id_for_distribution_column('src', id) <> get_shard_id_for_distribution_column('src', 1)"
is "$(merge 03)" "0|0|$gone|$((100 - gone))" "one empty shard closes its keys, and trips no guard"
is "$(sql -c "SELECT * FROM zip_rollback('zip', '2024-01-02')")" "0|$gone" "a rollback reopens them"
sql -c "DELETE FROM src WHERE dt = '2024-01-03'"

snapshot 03 100 "'c'"
sql -c "INSERT INTO src VALUES (7, 'other', '2024-01-03')"
before=$(state)
contains "$(merge 03)" '(id)=(7)' "a bad row is reported with its key"
is "$(state)" "$before" "and changes no shard"
sql -c "DELETE FROM src WHERE val = 'other'"
sql -o /dev/null -c "BEGIN; SELECT zip_merge('zip', '2024-01-03'); ROLLBACK"
is "$(state)" "$before" "a merge rolls back with its transaction"

# The merge stops on worker2, for as long as a connection there holds the lock that its rows wait for.
sql -c "ALTER TABLE zip ADD CONSTRAINT gate CHECK (val <> 'c' OR pg_advisory_xact_lock_shared(9) IS NOT NULL)"
sql -h "$SCRATCH/worker2" -c 'SELECT pg_advisory_lock(9), pg_sleep(100)' > /dev/null 2>&1 &
PGHOST=$SCRATCH/worker2 wait_until "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = 9"
merge 03 > "$SCRATCH/merge.out" &
PGHOST=$SCRATCH/worker2 wait_until "SELECT count(*) = 2 FROM pg_locks WHERE objid = 9 AND NOT granted"
is "$(PGHOST=$SCRATCH/worker2 sql -c "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory'")" 2 \
    "two shards of one worker are merged at the same time"
PGHOST=$SCRATCH/worker1 wait_until "SELECT count(DISTINCT pid) = 2 FROM pg_locks WHERE objid = 9"
cluster_stop worker2 immediate
wait
contains "$(cat "$SCRATCH/merge.out")" ERROR "a merge fails if a worker dies in the middle"
cluster_start worker2
cluster_use coordinator
is "$(state)" "$before" "nothing is lost, and nothing is half done"
is "$(merge 03)" "0|100|0|0" "a rerun finishes"
sql -c "ALTER TABLE zip DROP CONSTRAINT gate"

snapshot 04 100 "'d'"
prepared=$(sql -c "SET client_min_messages = notice; SET citus.log_remote_commands = on;
                   SET citus.grep_remote_commands = 'PREPARE TRANSACTION%'" \
    -c "SELECT zip_merge('zip', '2024-01-04')" 2>&1 | grep -c 'issuing PREPARE')
is "$((prepared >= 4))" 1 "every shard's connection commits in two phases"

move_shard zip 1
snapshot 05 100 "'e'"
is "$(merge 05)" "0|100|0|0" "a merge works after a shard has moved"
sql -o /dev/null -c "SELECT isolate_tenant_to_new_shard('zip', 5, 'CASCADE', 'block_writes')"
sql -c "ALTER TABLE src ADD extra integer DEFAULT 1"
snapshot 06 101 "'e'"
is "$(merge 06)" "1|100|0|0" "and after one was split, with a new column"
is "$(sql -c "SELECT count(*), sum(extra) FROM zip WHERE end_dt = '9999-12-31'")" "101|101" "which is filled"

is "$(outcome "SELECT * FROM zip_check('zip')")" "" "zip_check finds nothing wrong"
sql -c "UPDATE zip SET end_dt = '9999-12-31' WHERE id IN (1, 2, 3) AND start_dt = '2024-01-05'"
is "$(sql -c "SELECT string_agg(key, ',' ORDER BY key) FROM zip_check('zip') WHERE problem = 'two open versions'")" \
    "1,2,3" "and then the damage on each shard"
sql -o /dev/null -c "SELECT warehouse_forget('zip')"
define="SELECT zip_define('zip', 'src', '{id}', day_column => 'dt', mode => 'snapshot')"
contains "$(outcome "$define")" "cannot adopt" "adoption reads the shards"
sql -o /dev/null -c "UPDATE zip SET end_dt = start_dt WHERE start_dt = '2024-01-05'" -c "$define"
is "$(sql -c "SELECT merged_through FROM warehouse_catalog.zippers")" 2024-01-06 "and finds their latest change"

sql -c "CREATE ROLE loader LOGIN; CREATE ROLE reader LOGIN;
        GRANT SELECT ON src, zip TO loader, reader; GRANT INSERT, UPDATE ON zip TO loader"
snapshot 07 101 "'f'"
contains "$(PGUSER=reader merge 07)" "permission denied" "a reader cannot merge"
is "$(PGUSER=reader outcome "SELECT count(*) FROM zip_check('zip')")" 0 "but can check"
request=$(sql -c "SET client_min_messages = notice; SET citus.log_remote_commands = on" \
    -c "BEGIN; SELECT zip_merge('zip', '2024-01-07'); ROLLBACK" 2>&1 |
    sed -n 's/^NOTICE:  issuing \(SELECT warehouse_catalog.array_agg.*\)/\1/p' | awk '{ print length, $0 }' | sort -n | tail -n 1 | cut -d ' ' -f 2-)
on_workers=$(for node in worker1 worker2; do PGUSER=reader PGHOST=$SCRATCH/$node outcome "$request"; done)
contains "$on_workers" "permission denied for table zip_" "nor make a shard's own call"
is "$(PGUSER=loader merge 07)" "0|101|0|0" "a role that may write the table can merge it"
contains "$(PGHOST=$SCRATCH/worker1 outcome "$define")" "cannot be made on a Citus worker" "workers refuse calls"
contains "$(outcome "SELECT warehouse_catalog.zipper_on_shard('zip', '')")" "is not a shard" "a shell is no shard"

sql -o /dev/null <<'SQL'
CREATE TABLE by_shop (id integer, shop integer, dt date);
SELECT create_distributed_table('by_shop', 'shop');
INSERT INTO by_shop VALUES (1, 1, '2024-01-01'), (1, 2, '2024-01-02');
CREATE VIEW shop_view AS TABLE by_shop;
CREATE TABLE apart (id integer, val text, start_dt date, end_dt date);
SELECT create_distributed_table('apart', 'id', colocate_with => 'none');
SET citus.shard_replication_factor = 2;
CREATE TABLE twice (id integer, dt date);
SELECT create_distributed_table('twice', 'id');
SELECT zip_define('twice_zip', 'twice', '{id}', 'dt');
SQL
contains "$(outcome "SELECT zip_define('shops', 'by_shop', '{id}', 'dt')")" \
    "HINT:  Run SELECT alter_distributed_table('public.by_shop', distribution_column => 'id')" \
    "a source distributed on another column is refused"
contains "$(outcome "SELECT zip_define('apart', 'src', '{id}', 'dt')")" "is not co-located" "so is a target elsewhere"
contains "$(outcome "SELECT zip_merge('twice_zip')")" "are replicated" "and replicated shards"
is "$(outcome "SELECT FROM zip_define('shops', 'shop_view', '{id}', 'dt'); SELECT * FROM zip_merge('shops', '2024-01-02')")" \
    "1|1|0|0" "a view is merged on the coordinator"

sql -o /dev/null <<'SQL'
CREATE TABLE grown (id text, val text, dt date);
INSERT INTO grown SELECT id, 'a', '2024-01-01' FROM generate_series(1, 20) id;
SELECT zip_define('"Grown Zip"', 'grown', '{id}', 'dt', mode => 'snapshot');
SELECT zip_merge('"Grown Zip"', '2024-01-01');
SELECT create_distributed_table('grown', 'id');
ALTER TABLE grown RENAME TO "a source with a name so long that Citus must shorten its shards";
SELECT create_distributed_table('"Grown Zip"', 'id');
SELECT zip_define('"Grown Zip"', '"a source with a name so long that Citus must shorten its shards"', '{id}', 'dt', mode => 'snapshot');
INSERT INTO "a source with a name so long that Citus must shorten its shards" SELECT id, 'b', '2024-01-02' FROM generate_series(1, 19) id;
SQL
is "$(outcome "SELECT * FROM zip_merge('\"Grown Zip\"', '2024-01-02')")" "0|19|1|0" \
    "a zipper that is distributed later goes on, whatever rows its shell has kept"
long='"a zipper with a name so long that Citus shortens it to rebuild"'
sql -o /dev/null -c "ALTER TABLE \"Grown Zip\" RENAME TO $long" -c "SELECT undistribute_table('$long')"
is "$(outcome "SELECT * FROM zip_rollback('$long', '2024-01-01')")" "19|20" "and keeps its definition when it is undistributed"

sql -o /dev/null <<'SQL'
CREATE TABLE managed (id integer, dt date);
INSERT INTO managed VALUES (1, '2024-01-01'), (2, '2024-01-01'), (1, '2024-01-02');
SELECT zip_define('managed_zip', 'managed', '{id}', 'dt', mode => 'snapshot');
SELECT zip_merge('managed_zip', '2024-01-01');
SELECT citus_add_local_table_to_metadata('managed_zip');
SET citus.enable_schema_based_sharding = on;
CREATE SCHEMA tenant;
CREATE TABLE tenant.src (LIKE managed);
INSERT INTO tenant.src TABLE managed;
SELECT zip_define('tenant.zip', 'tenant.src', '{id}', 'dt', mode => 'snapshot');
SQL
is "$(outcome "SELECT * FROM zip_merge('managed_zip', '2024-01-02')")" "0|0|1|1" "a local table that Citus takes over"
is "$(outcome "SELECT * FROM zip_merge('tenant.zip', '2024-01-02')")" "2|0|1|1" "a table in a distributed schema"

sql -o /dev/null <<'SQL'
CREATE EXTENSION IF NOT EXISTS citus_columnar;
CREATE TABLE columns (LIKE managed) USING columnar;
CREATE TABLE column_zip (LIKE managed_zip) USING columnar;
SELECT create_distributed_table('columns', 'id'), create_distributed_table('column_zip', 'id');
INSERT INTO columns TABLE managed;
SELECT zip_define('heap_zip', 'columns', '{id}', 'dt', mode => 'snapshot');
SQL
is "$(outcome "SELECT * FROM zip_merge('heap_zip', '2024-01-02')")" "2|0|1|1" "a columnar source"
contains "$(outcome "SELECT zip_define('column_zip', 'columns', '{id}', 'dt')")" "is not a heap table" \
    "a columnar target is refused"

sql -c 'CREATE DATABASE alone'
export PGDATABASE=alone
sql -o /dev/null <<'SQL'
CREATE EXTENSION citus;
CREATE EXTENSION warehouse;
CREATE TABLE src (id integer, val text, dt date);
SELECT create_distributed_table('src', 'id');
SELECT zip_define('zip', 'src', '{id}', 'dt', mode => 'snapshot');
SQL
snapshot 01 100 "'a'"
snapshot 02 99 "'b'"
is "$(merge 02)" "100|99|1|0" "shards that are on the coordinator itself"

done_testing
