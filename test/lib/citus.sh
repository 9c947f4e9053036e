# shellcheck shell=bash
# Starts a coordinator and two workers, or skips the test file if Citus is not installed.

# shellcheck source=scripts/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/tap.sh"
# shellcheck source=scripts/lib/citus.sh
. "$ROOT/scripts/lib/citus.sh"

have_extension citus || skip_all "Citus is not installed"
citus_start "fsync = off" "jit = off" "citus.shard_count = 4" "client_min_messages = error"

# outcome STATEMENTS: their output, or their error.
outcome() {
    sql -c "$1" 2>&1 || true
}

# rows_of TABLE: all of them, in order.
rows_of() {
    sql -c "SELECT string_agg(r, ' ' ORDER BY r) FROM (SELECT t::text AS r FROM $1 t) s"
}

# colocated TABLE TABLE
colocated() {
    sql -c "SELECT count(*) = 2 AND count(DISTINCT colocationid) = 1 FROM pg_dist_partition
            WHERE logicalrelid IN ('$1'::regclass, '$2'::regclass)"
}

# distinct_copies TABLE: how many different contents the copies of a reference table have.
distinct_copies() {
    sql -c "SELECT count(DISTINCT result) || ' of ' || count(*) FILTER (WHERE success)
            FROM run_command_on_placements('$1',
                'SELECT md5(string_agg(t::text, '''' ORDER BY t::text)) FROM %s t')"
}

# move_shard TABLE KEY: moves the shard that holds the key to the other worker.
move_shard() {
    sql -c "SELECT citus_move_shard_placement(shardid, here.nodeid, there.nodeid, 'block_writes')
            FROM pg_dist_placement JOIN pg_dist_node here USING (groupid), pg_dist_node there
            WHERE shardid = get_shard_id_for_distribution_column('$1', $2)
              AND there.groupid NOT IN (0, here.groupid)" > /dev/null
}

# both_ways SCRIPT DESCRIPTION: runs it in schema "mart" of the database "plain", which has no Citus, and
# of the cluster, where distribute(table, column) does what it says.  All its output must be the same.
both_ways() {
    local database output=()

    if [ -z "${BOTH_WAYS+set}" ]; then
        (new_database plain)
        sql -d plain -c "CREATE SCHEMA mart; CREATE PROCEDURE distribute(regclass, text) BEGIN ATOMIC END"
        sql -c "CREATE SCHEMA mart; CREATE PROCEDURE distribute(t regclass, c text) LANGUAGE plpgsql
                AS 'BEGIN PERFORM create_distributed_table(t, c); END'"
        export PGOPTIONS='-c search_path=mart,public'
    fi
    for database in plain postgres; do
        output+=("$(psql -XqAt -d $database -v VERBOSITY=terse <<< "$1" 2>&1)")
    done
    is "$(diff <(echo "${output[0]}") <(echo "${output[1]}"))" "" "$2"
    # shellcheck disable=SC2034 # for the caller
    BOTH_WAYS=${output[1]}
}

# gathered STATEMENT: how often Citus sent rows through the coordinator for it.
gathered() {
    sql -c 'SET client_min_messages = debug1' -c "$1" 2>&1 |
        grep -cE 'Collecting INSERT ... SELECT results on coordinator|generating subplan|repartitioned|ERROR' || true
}
