#!/usr/bin/env bash
# Loads the CSV files of a folder into the STG layer of psql's default database, all or none.
# Loading the same moment again replaces that delivery's files.
set -euo pipefail

if [[ $# != 2 || ! $2 =~ ^[0-9]{4}-[-0-9\ T:.]+$ ]]; then
    echo "usage: load.sh FOLDER 'YYYY-MM-DD HH:MM'" >&2
    exit 2
fi
cd "$1"

files=(
    olist_orders_dataset.csv:orders
    olist_customers_dataset.csv:customers
    olist_order_items_dataset.csv:items
    olist_order_payments_dataset.csv:payments
    olist_order_reviews_dataset.csv:reviews
    olist_products_dataset.csv:products
    olist_sellers_dataset.csv:sellers
    product_category_name_translation.csv:categories
    order_costs.csv:costs
    order_other_amounts.csv:other_amounts
    registrations.csv:registrations
    logins.csv:logins
)

fail() {
    echo "error: $*" >&2
    exit 1
}

# Editors and spreadsheets leave empty rows at the end.  Elsewhere one may be part of a quoted text.
# shellcheck disable=SC2016
trim_end='LC_ALL=C sed -e :more -e "/^[[:space:],]*$/{\$d;N;bmore" -e "}"'

script=''
for entry in "${files[@]}"; do
    file=${entry%:*} table=stg.${entry#*:}
    [ -f "$file" ] || continue

    # The header becomes COPY's column list, so columns may come in any order.
    columns=$(head -n 1 "$file" | LC_ALL=C tr -d '" \r\357\273\277' | LC_ALL=C tr '[:upper:]' '[:lower:]')
    [[ $columns =~ ^[a-z_]+(,[a-z_]+)*$ ]] ||
        fail "line 1 of $file must be column names, separated by commas, in UTF-8"
    script+="
        CALL stg.begin_file('$table', '$file', '{$columns}', :'at');
        \\copy \"$file\" ($columns) FROM PROGRAM '$trim_end $file' (FORMAT csv, HEADER, FORCE_NULL ($columns))
        CALL stg.end_file('$table', '$file', :'at');"
done
[ -n "$script" ] || fail "$1 has none of the retailer's files, such as ${files[0]%:*}"

PGCLIENTENCODING=UTF8 psql -X -q -1 -v ON_ERROR_STOP=1 -v at="$2" -f - <<< "$script"
