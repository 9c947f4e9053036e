#!/usr/bin/env bash
# Calendars keep their days and owners through dumps, upgrades and replication.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

answers() {
    sql "$@" << 'SQL'
SELECT c, md5(string_agg(d::text, '' ORDER BY day))
FROM warehouse_catalog.calendars c, calendar_days('2027-01-01', '2028-12-31', name, 'retail') d
WHERE NOT built_in OR name LIKE 'CN%'
GROUP BY c ORDER BY c;
TABLE warehouse_catalog.fiscal_definitions;
SQL
}

cluster_start primary "fsync = off"
sql -c 'CREATE ROLE keeper LOGIN CREATEDB' -c 'CREATE ROLE alice LOGIN'
createdb -U keeper source
export PGDATABASE=source
sql -U keeper > /dev/null << 'SQL'
CREATE EXTENSION warehouse;
SELECT calendar_set('CN', '2028-01-26', 'holiday', '春节');
SELECT calendar_define('CN', known_through => '2028-12-30');
SQL
sql -U alice > /dev/null << 'SQL'
SELECT calendar_define('Zeta', 'CN', '{7}'), calendar_define('Acme 公司', 'zeta', known_from => '2010-01-01');
SELECT calendar_set('acme 公司', '2027-06-01', 'day_off', E'it''s\tours');
SELECT fiscal_define('retail', '13x4', 8, 7, 'nearest', 'start', 2);
SQL
expected=$(answers)
contains "$expected" '"Acme 公司",Zeta,{7},2010-01-01,2028-12-30,f,alice' "the calendars to keep"

pg_dump -U keeper -f "$SCRATCH/plain.sql"
pg_dump -U keeper -Fd -j 2 -f "$SCRATCH/archive"
for role in postgres keeper; do
    createdb -O keeper "plain_$role"
    sql -U "$role" -d "plain_$role" -f "$SCRATCH/plain.sql" > /dev/null
    is "$(answers -d "plain_$role")" "$expected" "a plain dump, restored by $role"

    createdb -O keeper "parallel_$role"
    pg_restore -U "$role" -d "parallel_$role" -j 3 --exit-on-error "$SCRATCH/archive"
    is "$(answers -d "parallel_$role")" "$expected" "a parallel one, restored by $role"
done
is "$(sql -U keeper -d plain_postgres -c "SELECT calendar_unset('CN', '2028-01-26')")" t \
    "the database's owner can still amend built-in calendars"

as_server pg_basebackup -R -N -c fast -D "$SCRATCH/standby" 2> /dev/null
rm "$SCRATCH"/standby/.s.PGSQL.*.lock
cluster_start standby
export PGDATABASE=source
is "$(answers)" "$expected" "a hot standby"
coproc STANDBY { sql; }
ask_standby() {
    echo "SELECT is_workday('2027-06-02', 'zeta');" >&"${STANDBY[1]}"
    read -r answer <&"${STANDBY[0]}"
}
ask_standby
before=$answer
sql -h "$SCRATCH/primary" -c "SELECT calendar_set('zeta', '2027-06-02', 'holiday')" > /dev/null
wait_until "SELECT NOT is_workday('2027-06-02', 'zeta')"
ask_standby
is "$before $answer" "t f" "a change reaches its open connections"
echo '\q' >&"${STANDBY[1]}"
expected=$(answers)
cluster_stop standby

cluster_start elsewhere "fsync = off"
sql -c 'CREATE ROLE keeper LOGIN CREATEDB'
createdb -U keeper source
export PGDATABASE=source
pg_dump -h "$SCRATCH/primary" | sql -U keeper > /dev/null
is "$(answers)" "${expected//alice/}" "a restore where a role is missing loses only the owner"
is "$(sql -U keeper -c "SELECT calendar_unset('zeta', '2027-06-02')")" t "and the database's owner takes over"

sql -d postgres -c "CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'"
is "$(sql -d latin -c 'CREATE EXTENSION warehouse' \
    -c "SELECT holiday_name('2024-07-14', 'FR'), is_workday('2024-10-01', 'CN')")" \
    "Fête nationale|f" "names are converted to the database's encoding"
cluster_stop elsewhere

cluster_stop primary
cp -a "$WAREHOUSE_STAGE.template" "$SCRATCH/upgraded"
bindir=$(dirname "$(command -v postgres)")
(cd "$SCRATCH" && as_server pg_upgrade --no-sync -U postgres -b "$bindir" -B "$bindir" \
    -d "$SCRATCH/primary" -D "$SCRATCH/upgraded" > /dev/null)
cluster_start upgraded
is "$(answers -d source)" "$expected" "pg_upgrade"
is "$(sql -U alice -d source -c "SELECT calendar_unset('zeta', '2027-06-02')" \
    -c "SELECT is_workday('2027-06-02', 'zeta')" | xargs)" "t t" "after which they can be changed"
done_testing
