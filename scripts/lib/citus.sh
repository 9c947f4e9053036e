# shellcheck shell=bash
# A throwaway Citus cluster.  Source cluster.sh first.

# citus_node NAME [SETTING...]: nodes reach one another through their Unix sockets.
citus_node() {
    cluster_start "$@" "shared_preload_libraries = 'citus'" "wal_level = logical" \
        "citus.local_hostname = '$SCRATCH/$1'" "citus.node_conninfo = 'sslmode=disable'" \
        "citus.enable_statistics_collection = off"
}

# citus_add_worker NAME
citus_add_worker() {
    sql -c "SELECT citus_add_node('$SCRATCH/$1', 5432)" > /dev/null
}

# citus_start [SETTING...]: two workers, and a coordinator that becomes psql's default.
citus_start() {
    local node

    for node in worker1 worker2 coordinator; do
        citus_node "$node" "$@"
        sql -c 'CREATE EXTENSION citus'
    done
    sql -c "SELECT citus_set_coordinator_host('$SCRATCH/coordinator', 5432)" > /dev/null
    citus_add_worker worker1
    citus_add_worker worker2
    sql -c 'CREATE EXTENSION warehouse'
}
