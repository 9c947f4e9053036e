# shellcheck shell=bash
# A private, throwaway MariaDB for mysql_fdw to read.  Source it after cluster.sh.
#
# Scripts administer it through a socket in its own folder.  mysql_fdw reaches it
# on the loopback interface, as a user who can only read, with a random password.

MARIADB_DATA=$SCRATCH/mariadb

# Installs MariaDB and mysql_fdw where it can.  Fails, with the reason in MARIADB_PROBLEM, if they cannot run.
need_mariadb() {
    # It opens its client library with RTLD_DEEPBIND, which ends a sanitized server.
    export MARIADB_PROBLEM='mysql_fdw cannot run under AddressSanitizer'
    [ "${CHECKER:-}" != sanitizers ] || return 1
    MARIADB_PROBLEM='mysql_fdw is missing'
    need_extensions mysql-fdw
    have_extension mysql_fdw || return 1
    MARIADB_PROBLEM='MariaDB is missing'
    need_packages mariadb-server-core mariadb-client-core
    PATH=$PATH:/usr/sbin
    command -v mariadbd > /dev/null
}

# mariadb_sql [ARGUMENT...]: the client as the administrator, printing bare values.
mariadb_sql() {
    mariadb --no-defaults --socket="$MARIADB_DATA/socket" --user=root --default-character-set=utf8mb4 \
        --batch --skip-column-names "$@"
}

# Fails if the server exits before it answers, as it does when its port is taken.
mariadb_launch() {
    local deadline=$((SECONDS + 120))

    as_server mariadbd --no-defaults --datadir="$MARIADB_DATA" --socket="$MARIADB_DATA/socket" \
        --pid-file="$MARIADB_DATA/pid" --bind-address=127.0.0.1 --port="$MARIADB_PORT" --skip-name-resolve \
        --character-set-server=utf8mb4 --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=2 \
        >> "$MARIADB_DATA.log" 2>&1 < /dev/null &
    MARIADB_JOB=$!
    until mariadb_sql -e 'SELECT 1' > /dev/null 2>&1; do
        if ! kill -0 "$MARIADB_JOB" 2> /dev/null; then
            MARIADB_JOB=''
            return 1
        fi
        [ "$SECONDS" -lt "$deadline" ] || die "MariaDB does not answer: $(tail -n 5 "$MARIADB_DATA.log")"
        sleep 0.1
    done
}

mariadb_create() {
    local attempt

    as_server mkdir -m 700 "$MARIADB_DATA"
    as_server mariadb-install-db --no-defaults --datadir="$MARIADB_DATA" --skip-test-db --skip-name-resolve \
        --auth-root-authentication-method=normal --innodb-log-file-size=16M > "$MARIADB_DATA.log" 2>&1 ||
        die "MariaDB could not be set up: $(tail -n 20 "$MARIADB_DATA.log")"
    # The accounts with no password must be gone before the port opens.
    export MARIADB_PORT MARIADB_PASSWORD
    MARIADB_PASSWORD=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
    as_server mariadbd --no-defaults --datadir="$MARIADB_DATA" --innodb-log-file-size=16M --bootstrap \
        >> "$MARIADB_DATA.log" 2>&1 <<SQL || die "MariaDB could not be set up: $(tail -n 5 "$MARIADB_DATA.log")"
DELETE FROM mysql.global_priv WHERE host <> 'localhost';
FLUSH PRIVILEGES;
GRANT SELECT ON *.* TO warehouse@'127.0.0.1' IDENTIFIED BY '$MARIADB_PASSWORD';
SQL
    on_exit mariadb_kill
    for attempt in {1..5}; do
        MARIADB_PORT=$((20000 + RANDOM % 10000))
        ! mariadb_launch || return 0
    done
    die "MariaDB did not start in $attempt attempts: $(tail -n 5 "$MARIADB_DATA.log")"
}

# Creates the server if need be, and starts it unless it runs.
# Exports MARIADB_PORT, and MARIADB_PASSWORD for the user "warehouse".
mariadb_start() {
    if [ ! -d "$MARIADB_DATA" ]; then
        mariadb_create
    elif [ -z "${MARIADB_JOB:-}" ]; then
        mariadb_launch || die "MariaDB did not start: $(tail -n 5 "$MARIADB_DATA.log")"
    fi
}

# Ends the server as a crash would.
mariadb_kill() {
    [ -n "${MARIADB_JOB:-}" ] || return 0
    kill -KILL "$(cat "$MARIADB_DATA/pid")"
    wait "$MARIADB_JOB" 2> /dev/null || true
    MARIADB_JOB=''
}
