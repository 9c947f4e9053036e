# shellcheck shell=bash
# The previous release, built from its commit and staged beside this build.  Source it after tap.sh.

RELEASE=0.1.0 RELEASE_COMMIT=3ea8511
RELEASE_BUILD=$ROOT/build/release-$RELEASE-pg$PG_MAJOR

# Makes "CREATE EXTENSION warehouse VERSION '$RELEASE'" work, or skips the test.  The release's library
# gets a name of its own, so that other databases go on using this build's.
need_release() {
    git -C "$ROOT" cat-file -e "$RELEASE_COMMIT^{commit}" 2> /dev/null ||
        skip_all "git does not have the commit of $RELEASE"
    mkdir -p "$ROOT/build"
    (
        flock 9
        [ ! -f "$RELEASE_BUILD/built" ] || exit 0
        mkdir -p "$RELEASE_BUILD"
        git -C "$ROOT" archive "$RELEASE_COMMIT" | tar -x -C "$RELEASE_BUILD"
        MAKEFLAGS='' make -s -C "$RELEASE_BUILD" PG_CONFIG="$PG_CONFIG" CC="${CC:-cc}" COPT='-O0 -g0' >&2
        touch "$RELEASE_BUILD/built"
    ) 9> "$RELEASE_BUILD.lock"
    cp -f "$RELEASE_BUILD/warehouse.so" "$WAREHOUSE_STAGE$("$PG_CONFIG" --pkglibdir)/warehouse-$RELEASE.so"
    sed "s|MODULE_PATHNAME|\$libdir/warehouse-$RELEASE|" "$RELEASE_BUILD/warehouse--$RELEASE.sql" \
        > "$WAREHOUSE_STAGE$("$PG_CONFIG" --sharedir)/extension/warehouse--$RELEASE.sql"
}

# For psql's default database, does what installing this build over the release's files does.
replace_library() {
    sql -U postgres -c "UPDATE pg_proc SET probin = '\$libdir/warehouse' WHERE probin = '\$libdir/warehouse-$RELEASE'"
}

# The reverse: every connection acts like one that was opened before the files were replaced.
keep_old_library() {
    sql -U postgres -c "UPDATE pg_proc SET probin = '\$libdir/warehouse-$RELEASE' WHERE probin = '\$libdir/warehouse'"
}
