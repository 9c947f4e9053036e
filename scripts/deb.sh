#!/usr/bin/env bash
# Writes a package for Debian's PostgreSQL into a folder, and prints its path.
set -euo pipefail
# shellcheck source=scripts/lib/cluster.sh
. "$(dirname "$0")/lib/cluster.sh"

folder=$(realpath -m "${1:-$ROOT/build}")

need_postgres
debian_postgres || die "a Debian package needs a PostgreSQL from Debian packages, not $PG_CONFIG"
need_packages dpkg-dev

package=postgresql-$PG_MAJOR-warehouse
version=$(extension_version)
architecture=$(dpkg --print-architecture)
tree=$SCRATCH/debian/$package
manual=$tree/usr/share/doc/$package
library=$tree$("$PG_CONFIG" --pkglibdir)/warehouse.so

umask 022
install_extension "$tree"
strip --strip-unneeded "$library"
chmod 644 "$library"
mkdir -p "$tree/DEBIAN" "$manual" "$folder"
cp -R "$ROOT"/{*.md,docs} "$manual"
# The holiday data and xxHash are compiled in.  The first comment of xxHash's header is its notice.
{
    cat "$ROOT/LICENSE" <(echo) "$ROOT/data/NOTICE" <(echo)
    sed -n '\|\*/|q; s|^ \* \?||p' /usr/include/xxhash.h
} > "$manual/copyright"
chmod -R u=rwX,go=rX "$tree"

# dpkg-shlibdeps works only in what looks like a source package.
libraries=$(cd "$SCRATCH" && touch debian/control && dpkg-shlibdeps -O --warnings=0 "$library")
cat > "$tree/DEBIAN/control" << END
Package: $package
Version: $version
Architecture: $architecture
Maintainer: The warehouse authors
Installed-Size: $(du -sk "$tree" | cut -f 1)
Depends: postgresql-$PG_MAJOR (>= 15.1), ${libraries#*=}
Suggests: postgresql-$PG_MAJOR-cron
Section: database
Priority: optional
Description: layered data warehouses in plain PostgreSQL
 Zipper (SCD type 2) tables, day partitions, cumulative topics, funnels and
 retention, holiday and fiscal calendars, and a nightly run.
END
(cd "$tree" && find usr -type f -exec md5sum {} + > DEBIAN/md5sums)

file=$folder/${package}_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$file" > /dev/null
echo "$file"
