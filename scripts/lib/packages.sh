# shellcheck shell=bash
# Installs what a script needs on Debian and Ubuntu, and names it elsewhere.

die() {
    echo "error: $*" >&2
    exit 1
}

have_apt() {
    command -v apt-get > /dev/null
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

apt_update() {
    [ -n "${APT_UPDATED:-}" ] || as_root apt-get update -qq
    APT_UPDATED=1
}

# need_packages NAME...: without apt, the caller's own checks say what is missing.
need_packages() {
    local package missing=()

    have_apt || return 0
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "installing ${missing[*]}" >&2
    # Runs that work side by side take turns.
    { flock 9 && apt_update && apt_install "${missing[@]}"; } >&2 9< "${BASH_SOURCE[0]}" ||
        die "could not install these packages: ${missing[*]}"
}

# Debian's server packages would otherwise create a cluster and start it, or
# restart a running one when a dependency upgrades them.
apt_install() {
    local conf=/etc/postgresql-common/createcluster.d/warehouse-setup.conf status=0

    as_root mkdir -p "${conf%/*}"
    echo 'create_main_cluster = false' | as_root tee "$conf" > /dev/null
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get install -y -qq --no-install-recommends --no-upgrade "$@" > /dev/null || status=$?
    as_root rm -f "$conf"
    return "$status"
}

# The newest server that is installed, else the one that the distribution ships.
debian_major() {
    local major

    major=$(find /usr/lib/postgresql/*/bin -name postgres 2> /dev/null |
        cut -d/ -f5 | sort -n | tail -n 1)
    if [ -z "$major" ]; then
        apt_update >&2
        major=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
    fi
    echo "$major"
}

# conda_create FOLDER ARGUMENT...
conda_create() {
    command -v micromamba > /dev/null || die "micromamba is missing"
    micromamba create -q -y -c conda-forge -p "$@" >&2 || die "micromamba could not create $1"
}

# conda_pg_config VERSION: installs conda-forge's PostgreSQL, and prints its pg_config.
conda_pg_config() {
    local prefix=$ROOT/build/conda-pg$1

    [ -x "$prefix/bin/postgres" ] || conda_create "$prefix" "postgresql=$1"
    echo "$prefix/bin/pg_config"
}

list_missing() {
    if command -v "$PG_CONFIG" > /dev/null; then
        [ -x "$("$PG_CONFIG" --bindir)/postgres" ] || echo "  the PostgreSQL server"
        [ -f "$("$PG_CONFIG" --includedir-server)/postgres.h" ] ||
            echo "  PostgreSQL's server headers, from its development package"
    else
        echo "  PostgreSQL 15 to 18 with its server headers ($PG_CONFIG was not found; set PG_CONFIG)"
    fi
    command -v "${CC:-cc}" > /dev/null || echo "  a C compiler"
    echo '#include <xxhash.h>' | "${CC:-cc}" -E - > /dev/null 2>&1 ||
        echo "  xxhash.h, from xxHash's development package"
    echo '#include <zlib.h>' | "${CC:-cc}" -E - > /dev/null 2>&1 ||
        echo "  zlib.h, from zlib's development package"
}

# Sets PG_CONFIG and PG_MAJOR to a PostgreSQL that can build and run the extension.
need_postgres() {
    [ -z "${CONDA_PG:-}" ] || PG_CONFIG=$(conda_pg_config "$CONDA_PG")
    unset CONDA_PG
    PG_CONFIG=${PG_CONFIG:-pg_config}
    if have_apt && { ! command -v "$PG_CONFIG" > /dev/null ||
        [ "$(command -v "$PG_CONFIG")" -ef /usr/bin/pg_config ]; }; then
        PG_CONFIG=/usr/lib/postgresql/$(debian_major)/bin/pg_config
    fi
    if [[ $PG_CONFIG =~ ^/usr/lib/postgresql/([0-9]+)/ ]]; then
        need_packages "postgresql-${BASH_REMATCH[1]}" "postgresql-server-dev-${BASH_REMATCH[1]}"
    fi
    need_packages gcc libc6-dev libxxhash-dev zlib1g-dev

    local missing
    missing=$(list_missing)
    [ -z "$missing" ] || die "please install what is missing:"$'\n'"$missing"
    PG_MAJOR=$("$PG_CONFIG" --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
    [ "$PG_MAJOR" -ge 15 ] || die "PostgreSQL 15 or later is needed, and $PG_CONFIG is $PG_MAJOR"
    export PG_CONFIG PG_MAJOR
}

debian_postgres() {
    [[ $PG_CONFIG == /usr/lib/postgresql/* ]]
}
