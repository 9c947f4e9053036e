# shellcheck shell=bash
# The members, in a private MariaDB, and a file of messages for each day.
# shellcheck source=scripts/lib/mariadb.sh
. "$ROOT/scripts/lib/mariadb.sh"

# live_through DAY: brings the members to the end of that day, and writes its messages.
live_through() {
    mariadb_sql community -e "CALL live_through('$1')"
    sql -v day="$1" -f "$EXAMPLE/messages.sql" > "$EXAMPLE_FILES/messages-${1//-/}.jsonl"
    touch -d "$1" "$EXAMPLE_FILES/messages-${1//-/}.jsonl"
    chmod a+r "$EXAMPLE_FILES"/*
}

if need_mariadb; then
    mariadb_start
    mariadb_sql < "$EXAMPLE/mariadb/members.sql"
else
    export EXAMPLE_SKIPPED=$MARIADB_PROBLEM
fi
