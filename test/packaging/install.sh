#!/usr/bin/env bash
# Installs each form that the extension ships in, outside the checkout, and runs the product zipper.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

[ -e "$ROOT/.git" ] || skip_all "archives are made from a git checkout"
need_packages git unzip jq
name=warehouse-$(extension_version)
unset MAKEFLAGS

# plain_make SOURCE DESTDIR: optimizing would only take longer.
plain_make() {
    local make=(make -s -C "$1" PG_CONFIG="$PG_CONFIG" CC="${CC:-cc}" COPT=-O0)

    "${make[@]}" -j 2 && "${make[@]}" install DESTDIR="$2"
}

# run_product_zipper FORM: on a server that has only what is in $SCRATCH/FORM.stage.
run_product_zipper() {
    local stage=$SCRATCH/$1.stage

    PATH=$stage$("$PG_CONFIG" --bindir):$PATH cluster_start "$1" "fsync = off"
    is "$(sql -c "SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'")" \
        "$stage$("$PG_CONFIG" --pkglibdir)" "$1: the server reads its own stage"
    new_database product
    is "$(psql -X -a -q < "$ROOT/sql/zipper_product.sql" 2>&1)" \
        "$(cat "$ROOT/expected/zipper_product.out")" "$1: the product zipper gives its known rows"
    cluster_stop "$1"
}

meta() {
    jq -r "$1" "$SCRATCH/$name/META.json"
}

archive=$("$ROOT/scripts/dist.sh" "$SCRATCH")
unzip -q "$archive" -d "$SCRATCH"
is "${archive##*/}" "$(meta '"\(.name)-\(.version).zip"')" "META.json has the control file's version"
is "$(meta '.provides.warehouse.version')" "$(extension_version)" "and provides that version"
is "$(meta '["name", "version", "abstract", "maintainer", "license", "provides", "meta-spec"] - keys')" \
    '[]' "META.json has every key that PGXN requires"
for file in $(meta '.provides[] | .file, .docfile'); do
    is "$(cd "$SCRATCH/$name" && find . -path "./$file")" "./$file" "the archive has $file"
done
mirror_postgres "$SCRATCH/archive.stage"
plain_make "$SCRATCH/$name" "$SCRATCH/archive.stage"
run_product_zipper archive

git -c advice.detachedHead=false clone -q "file://$ROOT" "$SCRATCH/checkout"
mirror_postgres "$SCRATCH/clone.stage"
plain_make "$SCRATCH/checkout" "$SCRATCH/clone.stage"
run_product_zipper clone
is "$(git -C "$SCRATCH/checkout" status --porcelain)" "" "git ignores what a build makes"
make -s -C "$SCRATCH/checkout" PG_CONFIG="$PG_CONFIG" DESTDIR="$SCRATCH/clone.stage" uninstall clean
is "$(find "$SCRATCH/clone.stage" -name 'warehouse*')" "" "make uninstall removes every file"
is "$(git -C "$SCRATCH/checkout" status --porcelain --ignored)" "" "make clean leaves a fresh clone"

if debian_postgres; then
    deb=$("$ROOT/scripts/deb.sh" "$SCRATCH")
    contains "$(dpkg-deb --field "$deb" Depends)" "postgresql-$PG_MAJOR (>= 15.1), libc6" "deb: needs the server"
    contains "$(dpkg-deb --field "$deb" Depends)" zlib1g "deb: needs zlib"
    mkdir "$SCRATCH/deb.stage"
    dpkg-deb --extract "$deb" "$SCRATCH/deb.stage"
    notices=$(tr '\n' ' ' < "$SCRATCH/deb.stage/usr/share/doc/postgresql-$PG_MAJOR-warehouse/copyright")
    for notice in 'Vacanza Team' 'Permission is hereby granted' 'Yann Collet' 'Redistributions in binary form'; do
        contains "$notices" "$notice" "deb: the notices have \"$notice\""
    done
    is "$(find "$SCRATCH/deb.stage" -name 'warehouse--*--*.sql' | wc -l)" 1 "deb: has the upgrade script"
    mirror_postgres "$SCRATCH/deb.stage"
    run_product_zipper deb
else
    skip "the Debian package is for Debian's server"
fi
done_testing
