#!/usr/bin/env bash
# The lender example against plain queries over its source, through good nights and bad.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=scripts/lib/examples.sh
. "$ROOT/scripts/lib/examples.sh"
# shellcheck source=test/lib/dying_source.sh
. "$ROOT/test/lib/dying_source.sh"
here=$ROOT/test/examples/lender

run() {
    sql -c 'SET client_min_messages = warning' -c "CALL warehouse_run($1)"
}

# compare DAY: a line "table|wrong rows" for each table, against the source as it is now.
compare() {
    sql -v day="$1" -f "$here/expected.sql" -c "
        SELECT table_name, expected.differences(table_name) FROM information_schema.tables
        WHERE table_schema = 'expected' ORDER BY 1"
}

wrong_tables() {
    { compare "$1" || echo 'no comparison'; } | sed '/|0$/d'
}

# Everything from DWD up that is fed by instalments or drawdowns, and the pull itself.
published() {
    sql -c 'TABLE ods.instalments' -c 'TABLE dwd.instalment' -c 'TABLE dwd.drawdown' -c 'TABLE dws.wide_daily' \
        -c 'TABLE dws.drawdown_repayment' -c 'TABLE ads.lending_daily' -c 'TABLE ads.balance_bands' \
        -c 'TABLE ads.overdue_shares' -c 'TABLE ads.funnel_daily' -c 'TABLE ads.borrower_cohorts' | sort | cksum
}

# open_dashboard WIDTH [PSQL-ARGUMENT...]: renders it, for "fact" to read.
open_dashboard() {
    local flags=(--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
        --disable-sync --user-data-dir="$SCRATCH/chromium" --window-size="$1,1000")

    [ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
    { "$EXAMPLE/dashboard.sh" "${@:2}" && cat "$here/probe.html"; } > "$SCRATCH/dashboard.html"
    timeout 300 chromium "${flags[@]}" --dump-dom "file://$SCRATCH/dashboard.html" > "$SCRATCH/dom" 2> "$SCRATCH/chromium.log"
}

fact() {
    sed -n "s/^fact $1=//p" "$SCRATCH/dom"
}

# shows FACT QUERY
shows() {
    is "$(fact "$1")" "$(sql -c "$2" | paste -s -d ,)" "the dashboard shows $1"
}

test_figures() {
    local table wrong

    while IFS='|' read -r table wrong; do
        is "$wrong" 0 "$table equals a plain query over the source"
    done < <(compare 2024-09-28 || echo 'the comparison|failed')
    is "$(sql -c "SELECT step, has_step, in_order FROM ads.funnel('2024-03-01', '2024-05-15')")" \
        "$(sql -c "SELECT step, sum(has_step), sum(in_order) FROM expected.\"ads.funnel_daily\"
                   WHERE dt >= '2024-03-01' AND dt < '2024-05-16' GROUP BY 1 ORDER BY 1")" 'the funnel of a date range'
    is "$(sql -c "SELECT count(*) FROM warehouse_plan('2024-09-28') WHERE reason <> 'was empty'")" 0 'a rerun has nothing to build'
}

# Each shows that the data does spring the trap, which the figures above then avoid.
test_traps() {
    is "$(sql -c 'SELECT id, term, start_dt, end_dt FROM dim.dim_product_zip WHERE id > 5750 ORDER BY 1, 3')" \
        '5756|5|2024-09-23|2024-09-23
5756|12|2024-09-24|9999-12-31
5757|6|2024-09-23|9999-12-31
5758|3|2024-09-24|9999-12-31' 'the versions of a product do not overlap, and saving it unchanged adds none'
    is "$(sql -c "SELECT count(*) FROM zip_check('dim.dim_product_zip')")" 0 'zip_check agrees'
    is "$(sql -c "SELECT count(*) > (SELECT sum(has_step) FROM ads.funnel_daily WHERE step = 4),
                         count(DISTINCT user_id) = (SELECT sum(has_step) FROM ads.funnel_daily WHERE step = 4)
                  FROM source.applications")" 't|t' 'users who applied twice count once'
    is "$(sql -c 'SELECT sum(in_order) < sum(has_step) FROM ads.funnel_daily WHERE step = 3')" t 'some users take steps out of order'
    is "$(sql -c 'SELECT sum(amount) > (SELECT sum(amount) FROM dwd.drawdown)
                  FROM source.drawdowns d JOIN source.drawdown_addresses a ON a.drawdown_id = d.id')" t \
        'joining every address would multiply the amounts'
    is "$(sql -c "SELECT count(*) > 0 FROM warehouse_catalog.runs
                  WHERE target = 'dws.drawdown_daily'::regclass AND day < '2024-07-01' AND reason = 'dwd.drawdown changed'")" t \
        'a loan that changes status months later has its own day built again'
    is "$(sql -c "SELECT count(*) FROM warehouse_catalog.runs
                  WHERE target = 'dws.drawdown_daily'::regclass AND day = '2024-01-01'")" 1 'other old days are left alone'
    contains "$(sql -c "EXPLAIN VERBOSE $(sql -c "SELECT replace(query, '\$1', \$\$date '2024-09-28'\$\$)
                                                  FROM warehouse_catalog.models WHERE target::oid = 'ods.users'::regclass")")" \
        "\`updated_at\` >= '2024-09-28 00:00:00'" 'MariaDB is asked for one day, not for the table'
}

test_chart_role() {
    is "$(sql -U charts -c "$(grep -o 'SELECT dt AS time[^`]*' "$EXAMPLE/README.md")" | cksum)" \
        "$(sql -c 'SELECT dt, amount::numeric(12, 2) FROM expected."ads.lending_daily" ORDER BY 1' | sed 's/|0\.00$/|0/' | cksum)" \
        "the README's role and query for Grafana work after a rebuild"
    contains "$(sql -U charts -c 'TABLE dwd.drawdown' 2>&1)" 'permission denied' 'that role cannot read the detail'
}

test_dashboard() {
    open_dashboard 1280 -v today=2024-09-29 -U charts
    is "$(fact painted)" lending,balances,funnel,overdue 'all four charts are drawn'
    shows amounts 'SELECT trim_scale(amount) FROM expected."ads.lending_daily" ORDER BY dt'
    shows cumulative 'SELECT trim_scale(cumulative_amount) FROM expected."ads.lending_daily" ORDER BY dt'
    shows balances 'SELECT loans FROM ads.balance_bands ORDER BY band'
    shows overdue 'SELECT round(share * 100, 2) FROM ads.overdue_shares ORDER BY band'
    shows has_step 'SELECT sum(has_step) FROM ads.funnel_daily GROUP BY step ORDER BY step'
    shows in_order 'SELECT sum(in_order) FROM ads.funnel_daily GROUP BY step ORDER BY step'
    shows cohorts "SELECT round(rate * 100) || '%' FROM ads.borrower_cohorts WHERE period > 0 ORDER BY cohort, period"
    shows loans "SELECT to_char(sum(loans), 'FM9,999') FROM ads.balance_bands"
    shows tables 'SELECT count(*) FROM warehouse_catalog.status'
    is "$(fact late)$(fact health)" 'All tables are fresh' 'every table is fresh'
    is "$(fact fetched)" 0 'the page fetches nothing'
    open_dashboard 1280
    shows health "SELECT format('%1\$s of %1\$s tables need attention', count(*)) FROM warehouse_catalog.status"
}

# After a failed night, on a narrow screen, with markup in the data.
test_troubled_dashboard() {
    sql -o /dev/null -c "SELECT model_define('ads.\"</script><b>bold</b><!--<script>\"', 'SELECT 1 AS one', kind => 'table')"
    open_dashboard 500 -v today=2024-10-04
    contains "$(fact late)" ods.instalments 'the dashboard marks the failed table'
    contains "$(fact late)" ads.overdue_shares 'and the reports that wait for it'
    contains "$(fact health)" 'need attention' 'and says so at the top'
    contains "$(fact late)" '&lt;/script&gt;&lt;b&gt;bold&lt;/b&gt;&lt;!--&lt;script&gt;' 'markup in the data is shown as text'
    is "$(fact injected)" 0 'and makes no element'
    is "$(fact overflows)" false 'the page fits a narrow screen'
    sql -c 'DROP TABLE ads."</script><b>bold</b><!--<script>"'
}

# A faulty release stores a day's amounts in cents, and they are mended in place three days later.
test_bad_night() {
    local day

    live_until 2024-09-30
    mariadb_sql lender -e "UPDATE drawdowns SET amount = amount * 100 WHERE DATE(updated_at) = '2024-09-29'"
    run "'2024-09-29'"
    for day in 1 2 3; do
        live_until "2024-10-0$day"
        run "date '2024-10-0$day' - 1"
    done
    mariadb_sql lender -e "UPDATE drawdowns SET amount = amount / 100 WHERE DATE(updated_at) = '2024-09-29'"
    contains "$(wrong_tables 2024-10-02)" ads.lending_daily 'three days after a bad night the reports are still wrong'
    run "'2024-09-29', rebuild => '{ods.drawdowns}', force => true"
    is "$(wrong_tables 2024-10-02)" '' 'one call repairs every layer'
}

test_dying_source() {
    local before

    before=$(published)
    live_until 2024-10-04
    sql -c "ALTER SERVER lender OPTIONS (ADD reconnect 'true')"
    run_while_source_dies instalments "CALL warehouse_run('2024-10-03')" restart
    contains "$RUN_OUTPUT" 'ods.instalments for 2024-10-03: check "pulled every row" failed' \
        'a pull cut short by a restart of the source fails its count'
    is "$(published)" "$before" 'and nothing of it is published'

    run_while_source_dies instalments "CALL warehouse_run('2024-10-03')"
    contains "$RUN_OUTPUT" ods.instalments 'a source that dies in mid-pull and stays down fails the run'
    is "$(published)" "$before" 'and nothing of it is published'
    with_browser test_troubled_dashboard

    mariadb_start
    live_until 2024-10-06
    run "'2024-10-05'"
    with_browser test_missed_night
    run "'2024-10-04'"
    is "$(wrong_tables 2024-10-05)" '' 'later runs make up for the failed night, and for a missed one that they name'
}

test_missed_night() {
    open_dashboard 1280 -v today=2024-10-06
    is "$(fact late)" dws.application_daily,dws.drawdown_daily,dws.registration_daily,dws.review_daily,dws.wide_daily \
        'the dashboard marks the tables that lack a day in the middle'
}

with_browser() {
    if command -v chromium > /dev/null; then "$1"; else skip 'Chromium is missing'; fi
}

cluster_start lender "fsync = off"
example_define lender
[ -z "$EXAMPLE_SKIPPED" ] || skip_all "$EXAMPLE_SKIPPED"
# Ubuntu has Chromium only as a snap.
[ ! -f /etc/os-release ] || ! grep -qx ID=debian /etc/os-release || need_packages chromium
example_nights > /dev/null

# The README's role for Superset and Grafana.
sql -f <(grep -E '^(CREATE ROLE|GRANT) ' "$EXAMPLE/README.md")

# Those nights ran at 02:00.  This one runs at midnight, when the source holds exactly what it should pull.
live_until 2024-09-29
run "'2024-09-28'"
test_figures
test_traps
test_chart_role
with_browser test_dashboard
test_bad_night
test_dying_source
done_testing
