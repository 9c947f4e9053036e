# shellcheck shell=bash
# For the tests that compare an example's tables with plain queries, kept as views in schema "oracle".

# shellcheck source=scripts/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/tap.sh"
# shellcheck source=scripts/lib/examples.sh
. "$ROOT/scripts/lib/examples.sh"
# shellcheck source=test/lib/clock.sh
. "$ROOT/test/lib/clock.sh"

cluster_start examples "fsync = off" "jit = off" "client_min_messages = warning"

# differences QUERY QUERY: a few of the rows that only one of them has, with columns matched by name.
differences() {
    sql -c "WITH have AS (SELECT to_jsonb(q) AS row FROM ($1) q), want AS (SELECT to_jsonb(q) AS row FROM ($2) q)
            (SELECT 'only have ' || row::text FROM (TABLE have EXCEPT ALL TABLE want) extra LIMIT 2)
            UNION ALL (SELECT 'only want ' || row::text FROM (TABLE want EXCEPT ALL TABLE have) missing LIMIT 2)
            UNION ALL SELECT 'no rows to compare' WHERE NOT EXISTS (TABLE want)" 2>&1
}

# agrees WHEN TABLE...: each table equals the view oracle.SCHEMA_NAME.
agrees() {
    local table

    for table in "${@:2}"; do
        is "$(differences "TABLE $table" "TABLE oracle.${table/./_}")" '' "$1: $table equals a plain query"
    done
}

# gives QUERY EXPECTED DESCRIPTION
gives() {
    is "$(sql -c "$1" 2>&1)" "$2" "$3"
}

# is_wrong TABLE DESCRIPTION
is_wrong() {
    contains "$(differences "TABLE $1" "TABLE oracle.${1/./_}")" 'only have' "$2"
}
