#!/usr/bin/env bash
# Receipts are hidden from those who cannot read the input, and survive the dumps of those who can.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

cluster_start receipts "fsync = off" "client_min_messages = error"
sql -c 'CREATE ROLE owner LOGIN CREATEDB; CREATE ROLE viewer LOGIN; CREATE ROLE stranger LOGIN'
export PGUSER=owner
new_database shop
sql > /dev/null << 'SQL'
CREATE TABLE src AS SELECT 1 AS id, 1 AS v, current_date - n AS dt FROM generate_series(1, 3000) n;
SELECT topic_define('t', 'src', '{id}', 'dt', '{v}');
SELECT topic_merge('t', current_date - 1);
GRANT SELECT ON src TO viewer;
GRANT CREATE ON SCHEMA public TO stranger;
SQL

# shown ROLE: whether it sees all of the receipts, and whether any.
shown() {
    sql -U "$1" -c "SELECT bool_and(s), bool_or(s) FROM warehouse_catalog.receipts, LATERAL (
        SELECT contents::text <> '\\x' OR warehouse_catalog.sealed_send(contents) <> '' AS s) s"
}
is "$(shown owner) $(shown viewer) $(shown stranger)" 't|t t|t f|f' "the reader's owner and the input's readers see receipts"

header=$(sql -c 'SELECT contents FROM warehouse_catalog.receipts WHERE part = 0')
is "$(sql -U stranger -c "SELECT count(*) FROM warehouse_catalog.receipts
                          WHERE ROW(contents)::record *= ROW('$header'::warehouse_catalog.sealed)::record")" 0 \
    'a right guess does not compare equal'
is "$(sql -U stranger -c "CREATE TABLE mine ();
    INSERT INTO warehouse_catalog.receipts SELECT 'mine'::regclass, input, day_column, end_column, part, contents
    FROM warehouse_catalog.receipts RETURNING part; DROP TABLE mine")" '' "they cannot be copied to a table of one's own"

before=$(sql -c 'SELECT max(xmin::text::bigint) FROM warehouse_catalog.receipts')
sql -c 'INSERT INTO src VALUES (1, 1, current_date)' -c "SELECT FROM topic_merge('t', current_date)"
is "$(sql -c "SELECT count(*) > 100, count(*) FILTER (WHERE xmin::text::bigint > $before) BETWEEN 1 AND 2
              FROM warehouse_catalog.receipts")" 't|t' 'one more day writes few of their rows'

sql -c 'UPDATE src SET v = 5 WHERE dt = current_date - 1000; DELETE FROM src WHERE dt = current_date - 500'
sql -c 'CREATE DATABASE restored'
pg_dump | sql -d restored > /dev/null
export PGDATABASE=restored
is "$(shown owner) $(shown viewer) $(shown stranger)" 't|t t|t f|f' "an owner's dump restores them, as hidden as they were"
is "$(sql -c "SELECT FROM topic_merge('t', current_date)" -c 'SELECT v_total FROM t')" 3005 \
    'and they still tell an update from a purge'

sql -U postgres -c "UPDATE warehouse_catalog.receipts SET contents = '\\x0102' WHERE part = 1"
contains "$(sql -c "SELECT topic_merge('t', current_date)" 2>&1)" 'the receipts of "t" are not readable' 'damage is an error'

done_testing
