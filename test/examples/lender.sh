#!/usr/bin/env bash
# The lender example against plain queries over its source, through good nights and bad.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=scripts/lib/examples.sh
. "$ROOT/scripts/lib/examples.sh"
# shellcheck source=test/lib/dying_source.sh
. "$ROOT/test/lib/dying_source.sh"
# shellcheck source=test/lib/clock.sh
. "$ROOT/test/lib/clock.sh"
# shellcheck source=test/lib/browser.sh
. "$ROOT/test/lib/browser.sh"
here=$ROOT/test/examples/lender

run() {
    sql -c 'SET client_min_messages = warning' -c "CALL warehouse_run(${1:-})"
}

# dawn DAY: the source and the clock move on to the start of that day.
dawn() {
    live_until "$1"
    set_clock "$1 00:01"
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

# The pull of the instalments, and everything that it feeds.
published() {
    sql -c 'TABLE ods.instalments' -c 'TABLE dwd.instalment' -c 'TABLE dws.drawdown_repayment' \
        -c 'TABLE ads.balance_bands' -c 'TABLE ads.overdue_shares' | sort | cksum
}

# open_dashboard WIDTH [PSQL-ARGUMENT...]: renders it, for "fact" to read.  A window cannot be as narrow as a frame.
open_dashboard() {
    {
        echo "<!DOCTYPE html><meta charset=utf-8><pre></pre><iframe width=$1 height=5000 srcdoc=\""
        "$EXAMPLE/dashboard.sh" "${@:2}" | cat - "$here/probe.html" | sed 's/&/\&amp;/g; s/"/\&quot;/g'
        echo '"></iframe>'
    } > "$SCRATCH/frame.html"
    browse 1400 "$SCRATCH/frame.html"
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
    is "$(sql -c "SELECT count(*) FROM warehouse_plan() WHERE reason <> 'was empty'")" 0 'a rerun has nothing to build'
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
    open_dashboard 1280 -U charts
    is "$(fact painted)" lending,balances,funnel,overdue 'all four charts are drawn'
    shows amounts 'SELECT trim_scale(amount) FROM expected."ads.lending_daily" ORDER BY dt'
    shows cumulative 'SELECT trim_scale(cumulative_amount) FROM expected."ads.lending_daily" ORDER BY dt'
    shows balances 'SELECT loans FROM ads.balance_bands ORDER BY band'
    shows overdue "SELECT to_char(loans, 'FM9,999') || ' · ' || round(100 * loans / sum(loans) OVER (), 1) || '%'
                   FROM ads.overdue_shares ORDER BY band"
    shows has_step 'SELECT sum(has_step) FROM ads.funnel_daily GROUP BY step ORDER BY step'
    shows in_order 'SELECT sum(in_order) FROM ads.funnel_daily GROUP BY step ORDER BY step'
    shows losses 'SELECT lag(sum(in_order)) OVER (ORDER BY step) - sum(in_order) FROM ads.funnel_daily
                  GROUP BY step ORDER BY step OFFSET 1'
    shows months "SELECT count(*) || ' loans' FROM source.drawdowns WHERE status IN ('LENT', 'OVERDUE')
                  GROUP BY date_trunc('month', created_at) ORDER BY min(created_at)"
    shows open "SELECT to_char(count(*), '\"on \"FM9,999\" open loans\"') FROM source.drawdowns WHERE status IN ('LENT', 'OVERDUE')"
    shows cohorts "SELECT round(rate * 100) || '%' || users FROM ads.borrower_cohorts WHERE period > 0 ORDER BY cohort, period"
    shows loans "SELECT to_char(sum(loans), 'FM9,999') FROM ads.balance_bands"
    shows tables 'SELECT count(*) FROM warehouse_catalog.status'
    is "$(fact late)$(fact health)" 'All tables are fresh' 'every table is fresh'
    is "$(fact fetched)" 0 'the page fetches nothing'
    is "$(fact health_later)" 'This page is 2 days old' 'and a page that no night has replaced stops saying so'
    is "$(fact overflowing)" '' 'nothing overflows on a wide screen'
}

# After a failed night, on a phone, with markup in the data.
test_troubled_dashboard() {
    sql -o /dev/null -c 'SET client_min_messages = warning' \
        -c "SELECT model_define('ads.\"</script><b>bold</b><!--<script>\"', 'SELECT 1 AS one', kind => 'table')"
    open_dashboard 390
    is "$(fact width)" 390 'the page is as wide as a phone'
    contains "$(fact late)" 'ods.instalments failed' 'the dashboard marks the failed table'
    contains "$(fact late)" 'ads.overdue_shares blocked' 'and the reports that wait for it'
    contains "$(fact details)" 'ods.instalments failed for 2024-10-03' 'with the cause'
    shows health "SELECT format('%s of %s tables need attention', count(*) FILTER (WHERE state <> 'fresh'), count(*))
                  FROM warehouse_catalog.status"
    shows loans "SELECT to_char(sum(loans), 'FM9,999') FROM ads.balance_bands"
    contains "$(fact late)" '&lt;/script&gt;&lt;b&gt;bold&lt;/b&gt;&lt;!--&lt;script&gt;' 'markup in the data is shown as text'
    is "$(fact injected)" 0 'and makes no element'
    is "$(fact overflowing)" '' 'every total, cell and name fits'
    is "$(fact broken_names)" '' 'and no name is broken over lines'
    sql -c 'DROP TABLE ads."</script><b>bold</b><!--<script>"'
}

test_normal_night() {
    live_until 2024-09-29
    is "$(night_after 2024-09-28)" '' 'a normal night rebuilds only days that it changes, and leaves every table fresh'
}

# A faulty release stores a day's amounts in cents, and they are mended in place three days later.
test_bad_night() {
    local day

    dawn 2024-09-30
    mariadb_sql lender -e "UPDATE drawdowns SET amount = amount * 100 WHERE DATE(updated_at) = '2024-09-29'"
    run
    for day in 1 2 3; do
        dawn "2024-10-0$day"
        run
    done
    mariadb_sql lender -e "UPDATE drawdowns SET amount = amount / 100 WHERE DATE(updated_at) = '2024-09-29'"
    contains "$(wrong_tables 2024-10-02)" ads.lending_daily 'three days after a bad night the reports are still wrong'
    run "'2024-09-29', rebuild => '{ods.drawdowns}', force => true"
    is "$(wrong_tables 2024-10-02)" '' 'one call repairs every layer'
    is "$(not_fresh)" '' 'and leaves them fresh'
}

test_dying_source() {
    local before

    before=$(published)
    dawn 2024-10-04
    sql -c "ALTER SERVER lender OPTIONS (ADD reconnect 'true')"
    run_while_source_dies instalments 'CALL warehouse_run()' restart
    contains "$RUN_OUTPUT" 'ods.instalments for 2024-10-03: check "pulled every row" failed' \
        'a pull cut short by a restart of the source fails its count'
    is "$(published)" "$before" 'and nothing of it is published'
    is "$(wrong_tables 2024-10-03 | cut -d '|' -f 1 | paste -s -d ' ')" 'ads.balance_bands ads.overdue_shares dws.drawdown_repayment' \
        'the reports that do not need it go on'

    run_while_source_dies instalments 'CALL warehouse_run()'
    contains "$RUN_OUTPUT" ods.instalments 'a source that dies in mid-pull and stays down fails the run'
    is "$(published)" "$before" 'and nothing of it is published'
    with_browser test_troubled_dashboard

    # The view that stood in for the table counts as another definition, which keeps the days before.
    mariadb_start
    sql -o /dev/null -c "SELECT warehouse_accept('ods.instalments')"
    dawn 2024-10-06
    run "'2024-10-05', targets => '{dws.*}'"
    with_browser test_missed_night
    run
    is "$(wrong_tables 2024-10-05)$(not_fresh)" '' 'the next run makes up for the failed night, and for a missed one'
}

test_missed_night() {
    open_dashboard 1280
    is "$(fact late | grep -o '[a-z_.]* incomplete' | cut -d ' ' -f 1 | paste -s -d ,)" \
        dws.application_daily,dws.drawdown_daily,dws.registration_daily,dws.review_daily,dws.wide_daily \
        'the dashboard marks the tables that lack a day in the middle'
}

with_browser() {
    if have_chromium; then "$1"; else skip 'Chromium is missing'; fi
}

cluster_start lender "fsync = off"
start_clock '2024-09-28 02:00'
[ -z "$CLOCK_PROBLEM" ] || skip_all "$CLOCK_PROBLEM"
example_define lender
[ -z "$EXAMPLE_SKIPPED" ] || skip_all "$EXAMPLE_SKIPPED"
example_nights > /dev/null

# The README's role for Superset and Grafana.
sql -f <(grep -E '^(CREATE ROLE|GRANT) ' "$EXAMPLE/README.md")

# Those nights ran at 02:00.  For the next the source stops at midnight, and so holds exactly what it should pull.
test_normal_night
test_figures
test_traps
test_chart_role
with_browser test_dashboard
test_bad_night
test_dying_source
done_testing
