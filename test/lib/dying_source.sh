# shellcheck shell=bash
# Kills the private MariaDB while mysql_fdw is reading from it.

# run_while_source_dies FOREIGN-TABLE CALL [restart]: leaves what the call printed in RUN_OUTPUT.
# A view stands in for the table, and holds the scan at its 15th row until the server is dead,
# or with "restart" until it is back.
run_while_source_dies() {
    local run

    sql <<SQL
ALTER FOREIGN TABLE mysql.$1 OPTIONS (ADD fetch_size '10');
ALTER FOREIGN TABLE mysql.$1 RENAME TO dying;
CREATE SEQUENCE rows_read;
CREATE SEQUENCE released;
CREATE FUNCTION hold_scan() RETURNS boolean LANGUAGE plpgsql AS \$\$
BEGIN
    IF nextval('public.rows_read') = 15 THEN
        WHILE NOT (SELECT is_called FROM public.released) LOOP PERFORM pg_sleep(0.05); END LOOP;
    END IF;
    RETURN true;
END \$\$;
CREATE VIEW mysql.$1 AS SELECT * FROM mysql.dying WHERE hold_scan();
SQL
    # With workers, it would be chance which other pulls are cut short.
    sql -c 'SET client_min_messages = warning' -c 'SET max_parallel_maintenance_workers = 0' -c "$2" \
        > "$SCRATCH/run.out" 2>&1 &
    run=$!
    wait_until 'SELECT last_value = 15 FROM rows_read' 120
    mariadb_kill
    [ -z "${3:-}" ] || mariadb_start
    sql -o /dev/null -c "SELECT nextval('released')"
    wait "$run" || true
    # shellcheck disable=SC2034
    RUN_OUTPUT=$(cat "$SCRATCH/run.out")
    sql <<SQL
DROP VIEW mysql.$1;
DROP FUNCTION hold_scan;
DROP SEQUENCE rows_read, released;
ALTER FOREIGN TABLE mysql.dying RENAME TO $1;
ALTER FOREIGN TABLE mysql.$1 OPTIONS (DROP fetch_size);
SQL
}
