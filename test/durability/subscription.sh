#!/usr/bin/env bash
# A binary subscription to all tables carries the catalog too, although its server has other OIDs.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/warehouse.sh
. "$ROOT/test/lib/warehouse.sh"

cluster_start publisher "fsync = off" "wal_level = logical" "max_replication_slots = 20" "max_wal_senders = 20"
sql -c 'CREATE ROLE etl LOGIN'
new_database shop
sql -c 'GRANT CREATE ON SCHEMA public TO etl'
quietly -U etl -c "
    CREATE TABLE src (id integer PRIMARY KEY, level integer, dt date);
    INSERT INTO src VALUES (1, 1, '2024-03-01'), (2, 1, '2024-03-02');
    SELECT zip_define('zip', 'src', '{id}', 'dt'), model_define('sums', 'SELECT count(*) FROM zip', 'table'),
           calendar_define('first', base => 'CN')" \
    -c 'ALTER TABLE zip REPLICA IDENTITY FULL' -c 'ALTER TABLE sums REPLICA IDENTITY FULL' \
    -c "CALL warehouse_run('2024-03-01')"
pg_dump --schema-only -f "$SCRATCH/schema.sql"
sql -c 'CREATE PUBLICATION everything FOR ALL TABLES'

cluster_start subscriber "fsync = off" "wal_retrieve_retry_interval = 20ms" "max_sync_workers_per_subscription = 4" \
    "max_logical_replication_workers = 6" "max_replication_slots = 20"
sql -c 'CREATE ROLE other' -c 'CREATE ROLE etl LOGIN' -c 'CREATE DATABASE shop'
PGDATABASE=shop
quietly -f "$SCRATCH/schema.sql" \
    -c "CREATE SUBSCRIPTION everything CONNECTION 'host=$SCRATCH/publisher port=5432 dbname=shop user=postgres'
        PUBLICATION everything WITH (binary = true)"

on_publisher() {
    PGHOST=$SCRATCH/publisher "$@"
}

all_tables() {
    user_tables && catalog_tables
}

# Before PostgreSQL 16, only the changes that follow the first copy are binary.
wait_until "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel"
is "$(differences "$(all_tables)" "$(on_publisher all_tables)")" '' "every table is copied"

on_publisher quietly -U etl -c "CALL warehouse_run('2024-03-02')" -c "SELECT calendar_define('second', base => 'first')"
wait_until "SELECT count(*) = 2 FROM warehouse_catalog.calendar_definitions" 20
is "$(differences "$(all_tables)" "$(on_publisher all_tables)")" '' "and follows a run"
is "$(sql -c 'SELECT target, merged_through FROM warehouse_catalog.zippers' \
    -c "SELECT owner FROM warehouse_catalog.calendars WHERE name = 'second'")" $'zip|2024-03-02\netl' \
    "its rows name the subscriber's own tables and roles"

sql -c 'CREATE TABLE received (t warehouse_catalog.table_id[], o warehouse_catalog.calendar_owner)'
on_publisher sql -c "COPY (SELECT '{src,zip}'::warehouse_catalog.table_id[], 'etl'::warehouse_catalog.calendar_owner)
                     TO STDOUT (FORMAT binary)" | sql -c 'COPY received FROM STDIN (FORMAT binary)'
is "$(sql -c 'TABLE received')" '{src,zip}|etl' "as do those of a binary COPY"

done_testing
