# shellcheck shell=bash
# The first load, four nights, the reports and the dashboard.

# run_nights ARGUMENTS: warehouse_run, with a summary in place of its notice for every step.
run_nights() {
    echo "CALL warehouse_run($1)"
    sql -c 'SET client_min_messages = warning' -c "CALL warehouse_run($1)" -c "
        SELECT format('    built %s tables; %s days of DWS, from %s',
                      count(DISTINCT target), count(DISTINCT day) FILTER (WHERE target::text LIKE 'dws.%'), min(day))
        FROM warehouse_catalog.runs
        WHERE outcome = 'built' AND run_started_at = (SELECT max(run_started_at) FROM warehouse_catalog.runs)"
}

live_until '2024-09-24 02:00'
run_nights "'2024-01-01', through => '2024-09-23'"
for day in 24 25 26 27; do
    live_until "2024-09-$((day + 1)) 02:00"
    run_nights "'2024-09-$day'"
done

echo
example_sql -e <<'SQL'
SELECT id, name, term, annual_rate, start_dt, end_dt FROM dim.dim_product_zip ORDER BY id, start_dt;
SELECT * FROM ads.lending_daily WHERE dt >= '2024-09-23' ORDER BY dt;
SELECT * FROM ads.balance_bands ORDER BY band;
SELECT * FROM ads.overdue_shares ORDER BY band;
SELECT * FROM ads.funnel('2024-07-01', '2024-08-31');
SQL

need_packages libjs-chart.js
mkdir -p "$ROOT/build"
"$EXAMPLE/dashboard.sh" -v today=2024-09-28 > "$ROOT/build/dashboard.html"
echo "The dashboard is $ROOT/build/dashboard.html"
