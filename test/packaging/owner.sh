#!/usr/bin/env bash
# A database owner who is no superuser creates the extension, uses each feature, and drops it.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

# gives STATEMENTS EXPECTED FEATURE: "@" stands for the extension's schema, which is not on the path.
gives() {
    is "$(sql -c 'SET client_min_messages = warning' -f - <<< "${1//@/$schema.}" 2>&1 |
        grep . | paste -s -d ' ')" "$2" "in $schema: $3"
}

use_every_feature() {
    gives "CREATE TABLE orders (id int, amount int, dt date) PARTITION BY RANGE (dt);
        SELECT @partition_define('orders', premake => 0);
        SELECT @partition_overwrite('orders', 'SELECT 1 AS id, 10 AS amount', '2024-09-23');
        SELECT @partition_overwrite('orders', 'SELECT g AS id, 5 AS amount FROM generate_series(1, 2) g', '2024-09-24');
        SELECT count(*) FROM @partition_create('orders', '2024-09-01');
        SELECT last_day FROM @partition_retain('orders', 5, '2024-09-24');
        SELECT count(*) FROM @partition_list('orders');
        CALL @partition_maintain();" '1 2 1 2024-09-01 2' partitions
    gives "SELECT @zip_define('history', 'orders', '{id}');
        SELECT * FROM @zip_merge('history', '2024-09-24');
        SELECT * FROM @zip_rollback('history', '2024-09-23');
        SELECT count(*) FROM @zip_check('history');" 'history 2|1|0|0 2|1 0' zippers
    gives "SELECT @topic_define('totals', 'orders', '{id}', 'dt', '{amount}');
        SELECT @topic_merge('totals', '2024-09-24');
        SELECT amount_total FROM totals ORDER BY id;" 'totals 2 15 5' topics
    gives "SELECT @model_define('sales', 'SELECT sum(amount) AS total FROM orders WHERE dt = \$1');
        SELECT @check_define('sales', 'positive', 'SELECT FROM sales WHERE total < 0');
        SELECT count(*) FROM @warehouse_plan('2024-09-24', targets => '{sales}');
        CALL @warehouse_run('2024-09-24');
        SELECT total FROM sales;
        SELECT count(*) FROM history;
        SELECT count(*) FROM @warehouse_lineage() WHERE source = 'orders'::regclass;
        SELECT count(*) FROM warehouse_catalog.status;
        SELECT rows FROM warehouse_catalog.runs WHERE target = 'sales'::regclass;
        SELECT @warehouse_forget('sales');" 'sales 1 10 3 3 3 1' 'the nightly run'
    gives "SELECT @funnel('2 days', id, dt, amount = 10, amount = 5) FROM orders;
        SELECT @window_funnel('2 days', dt, amount = 10, amount = 5), @retention(amount = 10, amount = 0) FROM orders;
        SELECT users FROM unnest((SELECT @cohort_retention(id, dt, 'day', 1) FROM orders)) LIMIT 2;
        SELECT @funnel_level(@trail_agg(dt, amount), '2 days', '{10,5}') FROM orders;
        SELECT @dayset_agg(dt) OPERATOR(@|) '{2024-09-25}' FROM orders;" \
        '{1,1} 2|{t,f} 1 1 2 {2024-09-23,2024-09-24,2024-09-25}' 'funnels and retention'
    gives "SELECT @calendar_define('office', 'US');
        SELECT @calendar_set('office', '2024-07-05', 'day_off');
        SELECT @calendar_set('US', '2024-07-08', 'day_off');
        SELECT @add_workdays('2024-07-03', 1, 'office');
        SELECT @fiscal_define('april', end_month => 3);
        SELECT fiscal_year FROM @calendar_days('2024-04-01', '2024-04-01', 'office', 'april');" \
        '2024-07-09 2025' calendars
    gives "SELECT distinct_values FROM @table_profile('orders');
        SELECT @allocate(1, amount) OVER (ORDER BY dt, id) FROM orders;" '2 2 2 0.50 0.25 0.25' analysis
}

cluster_start owner "fsync = off"
sql -c 'CREATE ROLE keeper LOGIN CREATEDB'
export PGUSER=keeper

for schema in public '"Data Tools"'; do
    sql -d postgres -c 'CREATE DATABASE shop'
    export PGDATABASE=shop
    gives "CREATE SCHEMA IF NOT EXISTS $schema;
        CREATE SCHEMA work;
        ALTER DATABASE shop SET search_path = work;
        CREATE EXTENSION warehouse SCHEMA $schema;" '' 'the owner creates the extension'
    use_every_feature
    gives "DROP EXTENSION warehouse;
        SELECT to_regnamespace('warehouse_catalog') IS NULL, count(*) FROM pg_event_trigger;
        SELECT count(*) FROM history;
        CREATE EXTENSION warehouse SCHEMA $schema;" 't|0 3' 'dropping it keeps the rows, and it can come back'
    sql -d postgres -c 'DROP DATABASE shop'
done
done_testing
