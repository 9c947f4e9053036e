#!/usr/bin/env bash
# Seeded sequences of merges give the same tables distributed as plain.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

# Citus cannot plan a subquery that has no columns.
sed 's/(SELECT FROM/(SELECT 1 FROM/' "$ROOT/test/lib/zipper_sequences.sql" | sql

# Citus cannot plan the statement that makes up a day's rows, so they pass through a local table.
sql <<'SQL'
CREATE TABLE landing (id integer, val text, label text, note integer, gone boolean, at timestamp, dt date);
SET check_function_bodies = off;
SELECT replace(replace(pg_get_functiondef('load_day'::regproc), '.load_day', '.make_day'), 'INTO src', 'INTO landing') \gexec
CREATE OR REPLACE PROCEDURE load_day(t trial, day date) LANGUAGE plpgsql AS $$
BEGIN
    CALL make_day(t, day);
    INSERT INTO src TABLE landing;
    DELETE FROM landing;
END
$$;
SQL

# zipper_trial MODE GRAIN OVERWRITES SEED SOURCE-SETUP [TARGET-SETUP]: prints any fault, the table and its ledger.
zipper_trial() {
    sql -c "SELECT run_trial(('$1', '$2', '[)', '9999-12-31', $3, 6, \$\$$5\$\$, \$\$${6:-}\$\$), $4, 14)"
    rows_of zip
    rows_of "(SELECT day, row_count, fingerprint, changed_through, built_at IS NULL
              FROM warehouse_catalog.ledger WHERE target::oid = 'zip'::regclass)"
}

distribute="SELECT create_distributed_table('src', 'id')"
seed=0
for kind in "changes day" "snapshot day" "changes instant"; do
    for overwrites in false true; do
        read -r mode grain <<< "$kind"
        seed=$((seed + 101))
        plain=$(zipper_trial "$mode" "$grain" $overwrites $seed "")
        is "${plain:0:2}" $'\n(' "$kind, seed $seed: the plain zipper equals its rebuilt history"
        is "$(zipper_trial "$mode" "$grain" $overwrites $seed "$distribute")" "$plain" \
            "$kind, seed $seed: the distributed zipper and its ledger are the same"
        is "$(colocated src zip)" t "$kind, seed $seed: it is co-located with its source"
    done
    is "$(zipper_trial "$mode" "$grain" true $seed "SELECT create_reference_table('src')")" "$plain" \
        "$kind, seed $seed: so is a reference table"
    is "$(distinct_copies zip)" "1 of 3" "$kind, seed $seed: on every node"
done

partitioned="CREATE TABLE zip (id int, val text, label text, note int, start_dt date, end_dt date)
                 PARTITION BY RANGE (end_dt);
             CREATE TABLE zip_closed PARTITION OF zip FOR VALUES FROM (MINVALUE) TO ('9999-12-31');
             CREATE TABLE zip_open PARTITION OF zip DEFAULT"
is "$(zipper_trial snapshot day false 7 "$distribute" "$partitioned; SELECT create_distributed_table('zip', 'id')")" \
    "$(zipper_trial snapshot day false 7 "" "$partitioned")" "an adopted table with partitions is the same"

done_testing
