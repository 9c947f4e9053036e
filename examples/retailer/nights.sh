# shellcheck shell=bash
# March arrives as one export, and then the first days of April arrive one by one.

run() {
    echo "CALL warehouse_run($1);"
    example_sql -c 'SET client_min_messages = warning' -c "CALL warehouse_run($1)"
}

report() {
    printf '\n%s\n' "$1"
    example_sql -c "$2"
}

shop_opens '2018-03-01 00:00'
shop_delivers '2018-03-01' '2018-03-31 23:59:59'
run "'2018-03-01', '2018-03-31'"
report 'Empty cells in the first files' \
    'SELECT file, column_name, row_count, nulls FROM stg.column_profile WHERE nulls > 0'
report 'What else is wrong with them' 'SELECT * FROM stg.findings ORDER BY finding'

for day in 2018-04-01 2018-04-02; do
    shop_delivers "$day" "$day 23:59:59"
    run "'$day'"
done

# A day with three deliveries.
for hours in 00:00/07:59:59 08:00/15:59:59 16:00/23:59:59; do
    shop_delivers "2018-04-03 ${hours%/*}" "2018-04-03 ${hours#*/}"
    run "'2018-04-03'"
done

report 'The purchase days that the last run rebuilt' "
    SELECT target, count(*) AS days, min(day), max(day) FROM warehouse_catalog.runs
    WHERE run_started_at = (SELECT max(run_started_at) FROM warehouse_catalog.runs)
      AND target::text ~ '^(dws|ads)'
    GROUP BY target ORDER BY target::text"
report 'A product that changed twice in a day' "
    SELECT category_id, start_dt, end_dt FROM dim.products WHERE product_id = md5('product13') ORDER BY start_dt"
report 'Sales by state on 2018-03-25' "
    SELECT state, orders, cancelled_orders AS cancelled, units, payment, gross_profit, net_profit
    FROM ads.sales_by_state WHERE dt = '2018-03-25' ORDER BY payment DESC"
report 'Sales by category on 2018-03-25' "
    SELECT category, orders, cancelled_orders AS cancelled, units, payment, gross_profit, net_profit
    FROM ads.sales_by_category WHERE dt = '2018-03-25' ORDER BY payment DESC"
report 'Members by state on 2018-03-25' "
    SELECT state, buyers, registrations, logins, first_orders, review_score
    FROM ads.members_by_state WHERE dt = '2018-03-25' ORDER BY state"
report 'Members by category on 2018-03-25' "
    SELECT category, buyers, first_orders, review_score
    FROM ads.members_by_category WHERE dt = '2018-03-25' ORDER BY category"
