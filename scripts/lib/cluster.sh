# shellcheck shell=bash
# Private, throwaway clusters that run this checkout's build.
#
# The extension is installed into a mirror of PostgreSQL's own folders, so no
# system file or existing cluster is touched.  Clusters listen on a Unix socket
# in their own folder, and are stopped and removed when the script exits.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/lib/packages.sh
. "$ROOT/scripts/lib/packages.sh"

unset PGSERVICE PGHOSTADDR PGOPTIONS PGDATA PGTZ PGDATESTYLE
export PSQLRC=/dev/null PGCLIENTENCODING=UTF8

SCRATCH=$(mktemp -d "${TMPDIR:-/tmp}/warehouse.XXXXXX")
EXIT_HOOKS=()
[ "$(id -u)" != 0 ] || chown nobody "$SCRATCH"

# PostgreSQL refuses to run as root.
as_server() {
    if [ "$(id -u)" = 0 ]; then
        (cd "$SCRATCH" && setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@")
    else
        "$@"
    fi
}

# on_exit FUNCTION: runs before the clusters are stopped.
on_exit() {
    EXIT_HOOKS+=("$1")
}

clean_up() {
    local hook pid_file

    for hook in "${EXIT_HOOKS[@]}"; do "$hook" || true; done
    for pid_file in "$SCRATCH"/*/postmaster.pid; do
        [ ! -f "$pid_file" ] || as_server pg_ctl stop -s -m immediate -D "${pid_file%/*}" || true
    done
    rm -rf "$SCRATCH"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

# link_postgres STAGE: links every file that the stage lacks, but for an installed warehouse.
link_postgres() {
    local folder

    for folder in "$("$PG_CONFIG" --bindir)" "$("$PG_CONFIG" --pkglibdir)" "$("$PG_CONFIG" --sharedir)"; do
        mkdir -p "$1$folder"
        cp -Rsn "$folder/." "$1$folder"
    done
    find "$1" -type l \( -name 'warehouse.*' -o -name 'warehouse--*' \) -delete
}

# PostgreSQL finds its folders relative to the real path of its programs, so
# those are copied; links do for the rest.  Conda writes the folders into the
# programs instead, so it has to make the mirror itself.
mirror_postgres() {
    local stage=$1 bindir program

    bindir=$("$PG_CONFIG" --bindir)
    if [ -d "${bindir%/*}/conda-meta" ]; then
        conda_create "$stage${bindir%/*}" --offline --clone "${bindir%/*}"
        return
    fi
    link_postgres "$stage"
    for program in postgres initdb pg_ctl; do
        cp --remove-destination "$bindir/$program" "$stage$bindir"
    done
}

extension_version() {
    sed -n "s/^default_version = '\(.*\)'/\1/p" "$ROOT/warehouse.control"
}

# install_extension DESTDIR: builds under build/.  BUILD_NAME and COPT give a
# build with other flags.
install_extension() {
    local build=$ROOT/build/pg$PG_MAJOR${BUILD_NAME:+-$BUILD_NAME}

    # Sources are linked in, so that objects from a plain "make" are never picked up.
    mkdir -p "$build"
    find "$build" -type l -delete
    cp -Rsn "$ROOT"/{Makefile,warehouse.control,src,data,packaging} "$build"
    find "$build" -type l -name '*.[od]' -delete
    MAKEFLAGS='' make -s --no-print-directory -C "$build" -j "$(getconf _NPROCESSORS_ONLN)" \
        PG_CONFIG="$PG_CONFIG" CC="${CC:-cc}" DESTDIR="$1" install >&2
}

# Installs into a mirror, whose programs go on PATH.  Child scripts inherit it.
stage_extension() {
    [ -z "${WAREHOUSE_STAGE:-}" ] || return 0
    need_postgres
    export WAREHOUSE_STAGE=$SCRATCH/stage
    mirror_postgres "$WAREHOUSE_STAGE"
    install_extension "$WAREHOUSE_STAGE"
    PATH=$WAREHOUSE_STAGE$("$PG_CONFIG" --bindir):$PATH
    as_server initdb -D "$WAREHOUSE_STAGE.template" -U postgres -A trust -E UTF8 --locale=C \
        --no-sync > /dev/null
}

# need_extensions NAME...: Debian's postgresql-N-NAME, when the server is Debian's.
need_extensions() {
    debian_postgres || return 0
    need_packages "${@/#/postgresql-$PG_MAJOR-}"
    [ -z "${WAREHOUSE_STAGE:-}" ] || link_postgres "$WAREHOUSE_STAGE"
}

# have_extension NAME
have_extension() {
    [ -f "$WAREHOUSE_STAGE$("$PG_CONFIG" --sharedir)/extension/$1.control" ]
}

# cluster_start NAME [SETTING...]: creates the cluster if need be, adds the
# settings to its configuration, starts it and makes it psql's default.
# Its folder and socket are $SCRATCH/NAME, and its log is $SCRATCH/NAME.log.
cluster_start() {
    local data=$SCRATCH/$1

    shift
    [ -d "$data" ] || cp -a "$WAREHOUSE_STAGE.template" "$data"
    printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$data'" "port = 5432" \
        "timezone = 'UTC'" "$@" >> "$data/postgresql.conf"
    as_server pg_ctl start -s -w -t 300 -D "$data" -l "$data.log" ||
        die "the server did not start: $(tail -n 5 "$data.log")"
    cluster_use "${data##*/}"
}

# cluster_use NAME
cluster_use() {
    export PGHOST=$SCRATCH/$1 PGUSER=postgres PGDATABASE=postgres PGPORT
    PGPORT=$(sed -n 4p "$PGHOST/postmaster.pid")
}

# cluster_stop NAME [MODE]: mode "immediate" is a crash.
cluster_stop() {
    as_server pg_ctl stop -s -m "${2:-fast}" -D "$SCRATCH/$1"
}

plain_sql() {
    psql -X -q -A -t -v ON_ERROR_STOP=1 "$@"
}

# sql [PSQL-ARGUMENT...]: bare values, stopping at the first error.  tap.sh adds to it.
sql() {
    plain_sql "$@"
}

# new_database NAME: an empty one with the extension, as psql's default.
new_database() {
    sql -d postgres -c 'SET client_min_messages = warning' \
        -c "DROP DATABASE IF EXISTS \"$1\" WITH (FORCE)" -c "CREATE DATABASE \"$1\""
    export PGDATABASE=$1
    sql -c 'CREATE EXTENSION warehouse'
}
