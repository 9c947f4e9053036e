#!/usr/bin/env bash
# The retailer's reports, its traps, and the repair of a bad night.
set -euo pipefail
# shellcheck source=test/lib/example_oracle.sh
. "$(dirname "$0")/../lib/example_oracle.sh"

reports=(ads.sales_by_state ads.sales_by_category ads.members_by_state ads.members_by_category)

start_clock '2018-04-05 02:00'
example_define retailer
sql -f "$ROOT/test/lib/retailer_oracle.sql"
example_nights > /dev/null
agrees 'after the nights' "${reports[@]}" dws.sales

columns='order_id, line, dt, product_id, category, seller_state, member_level, other'
is "$(differences "SELECT $columns FROM dwd.order_lines" "SELECT $columns FROM oracle.lines")" '' \
    'each line has its share, and its dimensions as of the purchase'
is "$(differences 'SELECT order_id, payment_sequential, amount FROM dwd.payments' \
    "SELECT order_id, payment_sequential, payment_value AS amount FROM shop.payments
     WHERE written_at < '2018-04-04'")" '' 'payment detail has each payment once'
columns='review_id, review_comment_title, review_comment_message'
is "$(differences "SELECT $columns FROM ods.reviews" \
    "SELECT $columns FROM shop.reviews WHERE written_at < '2018-04-04'")" '' \
    'line breaks, quotes, backslashes and empty cells come through the files'
gives "SELECT count(*) FROM dwd.order_lines WHERE payment <> price + freight + other OR min_scale(other) > 2" 0 \
    'payment = price + freight + other, in whole cents'
is "$(differences 'SELECT order_id, sum(payment) FROM dwd.order_lines GROUP BY 1' \
    'SELECT order_id, coalesce(sum(payment_value), 0) AS sum
     FROM oracle.orders LEFT JOIN shop.payments USING (order_id) GROUP BY 1')" '' \
    'the lines of each order add up to what was paid for it'
gives "SELECT count(*) FROM unnest('{dim.categories, dim.products, dim.sellers, dim.members}'::regclass[]) z,
       zip_check(z)" 0 'the zippers are sound'

# The comparisons above prove something only if the data has the dirt.
gives "SELECT bool_or(units = 0 AND payment > 0), bool_or(unexplained <> 0 AND line = 3), bool_or(other < 0),
              bool_or(seller_id = 'other seller' AND units = 1), bool_or(member_id = 'other member')
       FROM dwd.order_lines" 't|t|t|t|t' 'there are orders with no items, odd payments, and unknown sellers and members'
gives "SELECT count(*) > 0 FROM dwd.order_lines l
       WHERE product_id = 'other product'
         AND purchased_at < (SELECT min(start_dt) FROM dim.products WHERE product_id = source_product_id)" t \
    'a line older than its product is kept, with the fallback'
gives "SELECT count(*) FROM dim.products WHERE product_id = md5('product13') AND start_dt::date = '2018-03-14'" 2 \
    'two changes in a day are two versions'
gives "SELECT count(*) > 0 FROM dwd.first_purchases f
       JOIN dwd.member_orders o ON o.buyer_id = f.buyer_id AND o.dt < f.dt" t \
    'a second order becomes the first once that is cancelled'

gives "SELECT (SELECT sum(orders) FROM dws.sales) > (SELECT sum(orders) FROM ads.sales_by_state),
              (SELECT sum(buyers) FROM dws.members) > (SELECT sum(buyers) FROM ads.members_by_state)" 't|t' \
    'trap: distinct counts summed from DWS would be too high'
gives "SELECT count(*) > 0 FROM ads.members_by_state a
       WHERE review_score <> (SELECT round(avg(review_score), 2) FROM dws.members WHERE (dt, state) = (a.dt, a.state))" \
    t 'trap: an average of averages would differ'
gives 'SELECT bool_and(net_profit = gross_profit - operating_cost), sum(net_profit) < sum(gross_profit)
       FROM ads.sales_by_state' 't|t' 'trap: net profit is not gross profit'
gives 'SELECT (SELECT sum(payment) FROM ads.sales_by_state) = (SELECT sum(payment_value) FROM ods.payments),
              (SELECT sum(price) FROM ads.sales_by_state) < sum(price)
       FROM ods.items JOIN ods.payments USING (order_id)' 't|t' 'trap: items joined to payments would multiply'
gives "SELECT count(*) FROM warehouse_plan('2018-04-03')" 0 'a repeat has nothing to do'

# On 04-04 the costs come in cents.  Every layer reconciles, so no check can know.
shop_delivers 2018-04-04 '2018-04-04 23:59:59'
folder=$(shop_folder '2018-04-04 23:59:59')
cp -p "$folder/order_costs.csv" "$SCRATCH/costs.csv"
sed -i 's/\.//g' "$folder/order_costs.csv"
touch -d 2018-04-04 "$folder"/*
sql -c "CALL warehouse_run('2018-04-04')"

# Whether a change reaches a later first purchase is only known by building that day.
test_scheduled_night() {
    is "$(night_after "$day" | sed '/^dwd.first_purchases 2018/d')" '' \
        "$day: a normal night rebuilds only days that it changes, and leaves every table fresh"
}
for day in 2018-04-05 2018-04-06 2018-04-07; do
    shop_delivers "$day" "$day 23:59:59"
    with_clock test_scheduled_night
    sql -c "CALL warehouse_run('$day')"
done
sql -c "UPDATE oracle.clock SET now = '2018-04-08'"
is_wrong ads.sales_by_state 'three days on, the bad night shows'

mv "$SCRATCH/costs.csv" "$folder/order_costs.csv"
sql -c "CALL warehouse_run('2018-04-07')"
agrees 'repaired with one call' "${reports[@]}"
gives "SELECT string_agg(day::text, ' ') FROM warehouse_catalog.runs
       WHERE run_started_at = (SELECT max(run_started_at) FROM warehouse_catalog.runs)
         AND target = 'ads.sales_by_state'::regclass" 2018-04-04 'the repair rebuilt that day alone'

# The change log missed that a category was renamed.
sql -c "INSERT INTO shop.categories VALUES ('brinquedos', 'games', '2018-04-04 12:00', false)" \
    -c "INSERT INTO cdc.categories VALUES ('brinquedos', 'games', '2018-04-04 12:00', false)" \
    -c "CALL warehouse_run('2018-04-07')"
agrees 'a late change is spliced in' ads.sales_by_category

# A payment or an address whose order is unknown must not vanish in a join.
shop_delivers 2018-04-08 '2018-04-08 23:59:59'
folder=$(shop_folder '2018-04-08 23:59:59')
echo 'no such order,1,boleto,1,10.00' >> "$folder/olist_order_payments_dataset.csv"
echo 'no such customer,u,01310,sao paulo,SP' >> "$folder/olist_customers_dataset.csv"
touch -d 2018-04-08 "$folder"/*
output=$(sql -c "CALL warehouse_run('2018-04-08')" 2>&1 || true)
for table in payments customers; do
    contains "$output" "ods.$table for 2018-04-08: check \"every row has an order\"" "$table with no order fail the night"
done
gives 'SELECT max(dt) FROM ads.sales_by_state' 2018-04-07 'and that day is not published'

done_testing
