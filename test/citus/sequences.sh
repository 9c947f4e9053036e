#!/usr/bin/env bash
# Seeded sequences of merges give the same tables distributed as plain.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"

# Citus cannot plan a subquery that has no columns.
sed 's/(SELECT FROM/(SELECT 1 FROM/' "$ROOT/test/lib/zipper_sequences.sql" | sql

# zipper_trial MODE GRAIN WITH-EVERYTHING SEED SOURCE-SETUP [TARGET-SETUP]: prints any fault, the table and its ledger.
zipper_trial() {
    sql -c "SET client_min_messages = error" -c "SELECT run_trial(('$1', '$2', '[)', '9999-12-31', $3, 6, \$\$$5\$\$,
        \$\$${6:-}\$\$, $3, $3, $3 AND '$1' = 'changes', NULL, NULL, CASE WHEN $3 THEN day_number(2) END), $4, 10)"
    rows_of zip
    rows_of "(SELECT day, row_count, fingerprint, changed_through, built_at IS NULL
              FROM warehouse_catalog.ledger WHERE target::oid = 'zip'::regclass)"
}

distribute="SELECT create_distributed_table('src', 'id')"
seed=0
for kind in "changes day" "snapshot day" "changes instant" "snapshot instant"; do
    read -r mode grain <<< "$kind"
    for everything in true false; do
        seed=$((seed + 101))
        plain=$(zipper_trial "$mode" "$grain" $everything $seed "")
        is "${plain%%$'\n'*}" "" "$kind, seed $seed: the plain zipper equals its rebuilt history"
        is "$(zipper_trial "$mode" "$grain" $everything $seed "$distribute")" "$plain" \
            "$kind, seed $seed: the distributed zipper and its ledger are the same"
        is "$(colocated src zip)" t "$kind, seed $seed: it is co-located with its source"
    done
    is "$(zipper_trial "$mode" "$grain" false $seed "SELECT create_reference_table('src')")" "$plain" \
        "$kind, seed $seed: so is a reference table"
    is "$(distinct_copies zip)" "1 of 3" "$kind, seed $seed: on every node"
done

partitioned="CREATE TABLE zip (id int, val text, label text, note int, start_dt date, end_dt date)
                 PARTITION BY RANGE (end_dt);
             CREATE TABLE zip_closed PARTITION OF zip FOR VALUES FROM (MINVALUE) TO ('9999-12-31');
             CREATE TABLE zip_open PARTITION OF zip DEFAULT"
is "$(zipper_trial snapshot day false 7 "$distribute" "$partitioned; SELECT create_distributed_table('zip', 'id')")" \
    "$(zipper_trial snapshot day false 7 "" "$partitioned")" "an adopted table with partitions is the same"

sql -f "$ROOT/test/lib/topic.sql"
sql <<'SQL'
CREATE TABLE merged (id integer, shop text, at timestamp, day date, n integer, amount numeric(12, 2), brand text);
CREATE TABLE arriving (LIKE merged);

CREATE PROCEDURE add_rows(d date, how_many integer) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO arriving
    SELECT pick(12), chr(97 + pick(2)), d + pick(3) * interval '8 h', d, nullif(pick(5) - 2, 2),
           nullif(pick(4) - 1, 2) * 1.25, nullif(chr(65 + pick(3)), 'A')
    FROM generate_series(1, how_many);
    INSERT INTO merged TABLE arriving;
    INSERT INTO facts TABLE arriving;
    DELETE FROM arriving;
END
$$;

-- Nights, catch-ups, reruns, corrections and a new measure.  Returns the rows that each merge wrote.
CREATE FUNCTION topic_trial(seed integer, setup text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    key text[] := CASE seed % 2 WHEN 0 THEN '{id}' ELSE '{shop,id}' END;
    as_of date := '2020-02-20';
    d date;
    written text := '';
BEGIN
    PERFORM setseed(1.0 / seed);
    DROP TABLE IF EXISTS topic, facts;
    DELETE FROM merged;
    CREATE TABLE facts (LIKE merged);
    EXECUTE setup;
    PERFORM topic_define('topic', 'facts', key, 'at', '{n}', '{2,5}', '{brand}');
    FOR step IN 1..14 LOOP
        d := as_of + CASE WHEN step <= 3 THEN 1 ELSE (ARRAY[1, 1, 3, 0, -2, -6])[1 + pick(6)] END;
        IF d <= as_of AND pick(3) > 0 THEN
            DELETE FROM merged WHERE day = d AND id % 3 = step % 3;
            DELETE FROM facts WHERE day = d AND id % 3 = step % 3;
        END IF;
        CALL add_rows(d, 1 + 7 * pick(2));
        IF step = 9 THEN
            PERFORM topic_define('topic', 'facts', key, 'at', '{n,amount}', '{2,5}', '{brand}');
        END IF;
        written := written || ' ' || topic_merge('topic', d);
        as_of := greatest(as_of, d);
    END LOOP;
    RETURN written;
END
$$;
SQL

# topic_trial SEED SOURCE-SETUP
topic_trial() {
    sql -c "SELECT topic_trial($1, \$\$$2\$\$)"
    rows_of topic
    rows_of topic_daily_sums
    rows_of "(SELECT day, row_count, fingerprint, changed_through
              FROM warehouse_catalog.ledger WHERE target::oid = 'topic'::regclass)"
}

for seed in 2 3 4; do
    plain=$(topic_trial $seed "")
    is "$(sql -c "SELECT topic_difference('topic', 'merged', (SELECT as_of FROM warehouse_catalog.topics))")" "" \
        "topic, seed $seed: the plain one equals its aggregate"
    is "$(topic_trial $seed "SELECT create_distributed_table('facts', 'id')")" "$plain" \
        "topic, seed $seed: the distributed one, its sums and its ledger are the same"
    is "$(colocated facts topic) $(colocated facts topic_daily_sums)" "t t" "topic, seed $seed: they are co-located"
done
is "$(topic_trial 4 "SELECT create_reference_table('facts')")" "$plain" "so is a reference table"
is "$(distinct_copies topic), $(distinct_copies topic_daily_sums)" "1 of 3, 1 of 3" "on every node"

done_testing
