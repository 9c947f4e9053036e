#!/usr/bin/env bash
# Who may define and merge a topic, and what survives a dump by an ordinary role.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

# as ROLE STATEMENTS: their output, or their error.
as() {
    sql -U "$1" -c "$2" 2>&1 || true
}

cluster_start topic "fsync = off" "client_min_messages = warning" "wal_level = logical"
sql -c 'CREATE ROLE keeper LOGIN' -c 'CREATE ROLE loader LOGIN' -c 'CREATE ROLE heir LOGIN' \
    -c 'CREATE DATABASE shop OWNER keeper' -c 'CREATE DATABASE restored OWNER keeper' \
    -c 'CREATE DATABASE partial OWNER keeper'
export PGDATABASE=shop
sql -c 'CREATE PUBLICATION everything FOR ALL TABLES'
sql -U keeper -o /dev/null << 'SQL'
CREATE EXTENSION warehouse;
GRANT CREATE ON SCHEMA public TO PUBLIC;
CREATE TABLE source (id integer, day date, n integer, brand text, PRIMARY KEY (id, day));
INSERT INTO source SELECT id, date '2024-03-01' + d, 1, 'b' || d
FROM generate_series(1, 2) id, generate_series(0, 19) d;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO loader;
SELECT topic_merge(topic_define('topic', 'source', '{id}', 'day', '{n}', '{3}', '{brand}'), '2024-03-05');
SQL
row="SELECT brand, n_last_day, n_total, n_last_3d FROM topic WHERE id = 1"

contains "$(as loader "SELECT topic_merge('topic', '2024-03-06')")" 'permission denied for table topic' \
    'a reader cannot merge'
contains "$(as loader "SELECT topic_define('topic', 'source', '{id}', 'day', '{n}')")" 'must be owner' \
    'or define'
contains "$(as loader "SELECT topic_define('mine', 'source', '{id}', 'day', '{n}')")" \
    'permission denied for table source' 'defining needs the right to read the source'
as keeper 'GRANT INSERT, UPDATE, DELETE ON topic TO loader'
contains "$(as loader "SELECT topic_merge('topic', '2024-03-06')")" 'permission denied for table source' \
    'and so does merging'
as keeper 'GRANT SELECT ON source TO loader'
is "$(as loader "SELECT topic_merge('topic', '2024-03-06')")" 2 'a writer can merge, in a publication too'
contains "$(as loader 'TABLE topic_daily_sums')" 'permission denied' \
    'but cannot read the sums, whatever the default privileges'

for table in source topic; do
    as keeper "ALTER TABLE $table ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON $table USING (id = 1)"
    contains "$(as loader "SELECT topic_merge('topic', '2024-03-07')")" 'security' \
        "row security on the $table is refused"
    as keeper "ALTER TABLE $table DISABLE ROW LEVEL SECURITY"
done

contains "$(as loader "CREATE TABLE mine (); INSERT INTO warehouse_catalog.topics
    SELECT 'mine', private_table, source, day_column, key, measures, windows, latest, as_of, unfilled, new_source
    FROM warehouse_catalog.topics")" 'must be owner of table topic_daily_sums' \
    "a definition cannot name another role's sums"
contains "$(as keeper "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT topic_merge('topic')")" \
    'READ COMMITTED' 'higher isolation levels are refused'
contains "$(as keeper "BEGIN READ ONLY; SELECT topic_merge('topic')")" 'read-only' \
    'and read-only transactions'

sql -c 'DROP PUBLICATION everything'
as keeper "DELETE FROM source WHERE day < '2024-03-06'"
pg_dump -U keeper -Fc -f "$SCRATCH/shop.dump"
pg_restore -U keeper --exit-on-error -d restored "$SCRATCH/shop.dump"
pg_dump -U keeper -T topic_daily_sums | sql -U keeper -d partial -o /dev/null

sql -c 'ALTER TABLE topic OWNER TO heir' -c 'GRANT SELECT ON source TO heir'
is "$(as heir "SELECT topic_merge('topic', '2024-03-07'); SELECT count(*) FROM topic_daily_sums")" \
    $'2\n14' 'the sums follow a new owner'

export PGDATABASE=restored
is "$(as keeper "SELECT topic_merge('topic', '2024-03-06')")" 0 'after a restore a rerun does nothing'
as keeper "DELETE FROM source WHERE id = 1 AND day = '2024-03-06'"
is "$(as keeper "SELECT topic_merge('topic', '2024-03-06'); $row")" $'1\nb4|2024-03-05|5|2' \
    'a correction is taken in'
is "$(as keeper "SELECT topic_merge('topic', '2024-03-08'); $row")" $'2\nb7|2024-03-08|7|2' \
    'expired days leave the window'
is "$(as keeper "DROP TABLE topic; SELECT to_regclass('topic_daily_sums') IS NULL")" t \
    'and the sums still go with the topic'

export PGDATABASE=partial
contains "$(as keeper "SELECT topic_merge('topic', '2024-03-08')")" 'daily sums are missing' \
    'a dump without the sums gives an error, not wrong windows'

done_testing
