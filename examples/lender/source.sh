# shellcheck shell=bash
# The lender's live database, in a private MariaDB.
# shellcheck source=scripts/lib/mariadb.sh
. "$ROOT/scripts/lib/mariadb.sh"

# live_until TIME: business goes on until then, inserting and overwriting rows.
live_until() {
    mariadb_sql -e "CALL lender_story.live_until('$1')"
}

if need_mariadb; then
    mariadb_start
    cat "$EXAMPLE"/mariadb/{tables,story}.sql | mariadb_sql
else
    export EXAMPLE_SKIPPED=$MARIADB_PROBLEM
fi
