#!/usr/bin/env bash
# Loads files spelled as the public Olist ones are, and refuses those that could be misread.
set -euo pipefail
# shellcheck source=test/lib/example_oracle.sh
. "$(dirname "$0")/../lib/example_oracle.sh"

example_define retailer
umask 022
cd "$(shop_folder 2017-10-03)"

# run DAY: prints the error, if there is one.  New files are dated back, or it would wait for more.
run() {
    touch -d 2017-10-01 "$EXAMPLE_FILES"/*/*/*
    sql -c 'SET client_min_messages = error' -c "CALL warehouse_run('2017-10-01', '$1')" 2>&1 || true
}

cat > olist_orders_dataset.csv << 'END'
"order_id","customer_id","order_status","order_purchase_timestamp","order_approved_at","order_delivered_carrier_date","order_delivered_customer_date","order_estimated_delivery_date"
"o1",c1,shipped,2017-10-02 10:56:33,2017-10-02 11:07:15,2017-10-04 19:55:00,,2017-10-18 00:00:00
o2,c2,unavailable,2017-10-03 23:59:59,"",,,2017-10-20 00:00:00
"o1",c1,delivered,2017-10-02 10:56:33,2017-10-02 11:07:15,2017-10-04 19:55:00,2017-10-10 21:25:13,2017-10-18 00:00:00
END
cat > olist_customers_dataset.csv << 'END'
"customer_id","customer_unique_id","customer_zip_code_prefix","customer_city","customer_state"
c1,u1,"03149",são paulo,SP
c2,u1,"13450",santa barbara d'oeste,SP
END
cat > olist_order_items_dataset.csv << 'END'
"order_id","order_item_id","product_id","seller_id","shipping_limit_date","price","freight_value"
o1,1,p1,s1,2017-10-06 11:07:15,10.00,1.5
o1, 2,p1,s1, , 10.00, 1.5
o1,3,p9,s1,2017-10-06 11:07:15,10.00,1.5
END
cat > olist_order_payments_dataset.csv << 'END'
"order_id","payment_sequential","payment_type","payment_installments","payment_value"
o1,1,credit_card,3,30.50
o1,2,voucher,1,5
o2,1,boleto,1,20.00
,,,,

END
printf '%s\r\n' \
    '"review_id","order_id","review_score","review_comment_title","review_comment_message","review_creation_date","review_answer_timestamp"' \
    'r1,o1,4,,"Bom,' '' '""muito"" bom \o/",2017-10-11 00:00:00,2017-10-12 03:43:48' \
    'r1,o2,1,,,2017-10-11 00:00:00,2017-10-12 03:43:48' > olist_order_reviews_dataset.csv
cat > olist_products_dataset.csv << 'END'
"product_id","product_category_name","product_name_lenght","product_description_lenght","product_photos_qty","product_weight_g","product_length_cm","product_height_cm","product_width_cm"
p1,brinquedos,40,268,4,500,19,8,13
p2,,,,,650,45,5,35
END
printf '%s\n' 'Seller_State, seller_city, seller_id, seller_zip_code_prefix' 'RJ, niteroi, s1, 24020' \
    > olist_sellers_dataset.csv
printf '\xef\xbb\xbfproduct_category_name,product_category_name_english\r\nbrinquedos,toys' \
    > product_category_name_translation.csv

mv {olist_products,olist_sellers,product_category}*.csv "$(shop_folder 2017-10-01)"
echo | tee {order_costs,order_other_amounts,registrations,logins}.csv > /dev/null

is "$(run 2017-10-03)" '' 'the files load'
gives "SELECT string_agg(finding || ': ' || cases, '; ' ORDER BY finding) FROM stg.findings" \
    "duplicate keys in orders: 1; items with no product in the files: 1; orders whose payments do not match: 2; orders with no items: 1" \
    'the profile finds each kind of dirt'
gives "SELECT nulls FROM stg.column_profile WHERE column_name = 'order_approved_at'" 1 'a quoted empty cell is NULL'

gives "SELECT order_status FROM ods.orders WHERE order_id = 'o1'" delivered 'the last line of a key wins'
gives "SELECT review_comment_message = E'Bom,\r\n\r\n\"muito\" bom \\\\o/' FROM ods.reviews WHERE order_id = 'o1'" t \
    'quoted line breaks are kept'
gives "SELECT order_id, line, category, seller_state, city, other::numeric(9, 2), payment::numeric(9, 2)
       FROM dwd.order_lines ORDER BY 1, 2" \
    "o1|1|toys|RJ|são paulo|0.34|11.84
o1|2|toys|RJ|são paulo|0.33|11.83
o1|3|other category|RJ|são paulo|0.33|11.83
o2|0|other category|--|santa barbara d'oeste|20.00|20.00" 'the eight public files alone give whole lines'
gives 'SELECT dt, buyers, first_orders, review_score FROM ads.members_by_state ORDER BY dt' \
    $'2017-10-02|1|1|4.00\n2017-10-03|1|0|1.00' 'and reports'

sed -i /voucher/d olist_order_payments_dataset.csv
run 2017-10-03
gives "SELECT payment FROM ads.sales_by_state WHERE dt = '2017-10-02'" 30.50 'a row can be withdrawn'

cp olist_order_items_dataset.csv "$SCRATCH/items.csv"

# redelivered SED-SCRIPT: the items, edited.
redelivered() {
    sed "$1" "$SCRATCH/items.csv" > olist_order_items_dataset.csv
    run 2017-10-03
}
contains "$(redelivered '3s/10.00/1.234/')" 'olist_order_items_dataset.csv", line 3, column "price"' \
    'an amount that is not in cents is refused, by its place'
contains "$(redelivered 's/,[^,]*$//')" '"freight_value"' 'so is a missing column'
contains "$(redelivered '2s/p1/p1 /')" 'line 2, column "product_id"' 'and a key with a space after it'
contains "$(redelivered '2s|2017-10-06|06/10/17|')" '"06/10/17 11:07:15"' 'and an ambiguous date'
gives 'SELECT count(*), sum(price) FROM stg.items' '3|30.00' 'none of them cost a row'
for delimiter in ';' '\t'; do
    is "$(redelivered "1s/$/,note/; 2,\$s/$/,x/; s/,/$delimiter/g; 2G")" '' "$delimiter, an empty row and an extra column are read"
    gives "SELECT sum(price) FROM ads.sales_by_state" 30.00 'and give the same report'
done

sed 's/2017-10-03 23:59:59/2017-10-04 00:00:00/' olist_orders_dataset.csv > "$(shop_folder 2017-10-04)/olist_orders_dataset.csv"
contains "$(run 2017-10-04)" 'check "an order keeps its purchase day"' 'an order cannot be counted on two days'

done_testing
