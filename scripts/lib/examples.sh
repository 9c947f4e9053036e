# shellcheck shell=bash
# Runs the warehouses under examples/, for "make examples" and for their tests.
# Source it after cluster.sh or tap.sh, and have a cluster running.

# example_sql [PSQL-ARGUMENT...]: psql as the files of an example expect it.
example_sql() {
    psql -X -q -v ON_ERROR_STOP=1 -P pager=off -P footer=off -v files="$EXAMPLE_FILES" "$@"
}

# example_define NAME: a new database with the example's sources and layers, as psql's default.
# Stops short, with the reason in EXAMPLE_SKIPPED, if its source cannot run on this machine.
example_define() {
    local layer

    EXAMPLE=$ROOT/examples/$1 EXAMPLE_FILES=$SCRATCH/$1.files EXAMPLE_SKIPPED=''
    rm -rf "$EXAMPLE_FILES"
    as_server mkdir "$EXAMPLE_FILES"
    new_database "$1"
    # shellcheck source=/dev/null
    [ ! -f "$EXAMPLE/source.sh" ] || . "$EXAMPLE/source.sh"
    [ -z "$EXAMPLE_SKIPPED" ] || return 0
    for layer in "$EXAMPLE"/[0-9]*.sql; do
        example_sql -o /dev/null -f "$layer"
    done
}

# Runs the nights of the example that was defined last, and prints its reports.
example_nights() {
    if [ -f "$EXAMPLE/nights.sh" ]; then
        # shellcheck source=/dev/null
        . "$EXAMPLE/nights.sh"
    else
        example_sql -f "$EXAMPLE/nights.sql"
    fi
}
