#!/usr/bin/env bash
# Files fill distributed tables as they do plain ones.
set -euo pipefail
# shellcheck source=test/lib/citus.sh
. "$(dirname "$0")/../lib/citus.sh"
# shellcheck source=test/lib/file.sh
. "$ROOT/test/lib/file.sh"

{ echo id; seq 5000; } | put "orders_$(ago 2).csv"
deliver "orders_$(ago 1).csv" 'id\n1\n'
deliver cities.jsonl '{"id": 1}\n'
sql > /dev/null << SQL
CREATE TABLE orders (id integer NOT NULL, dt date) PARTITION BY RANGE (dt);
SELECT create_distributed_table('orders', 'id');
SELECT file_define('orders', '$FILES/orders_{YYYY-MM-DD}.csv'), file_define('cities', '$FILES/cities.jsonl');
SELECT create_reference_table('cities');
SELECT model_define('totals', 'SELECT sum(id) FROM orders WHERE dt = \$1');
SQL
run > /dev/null
is "$(rows totals sum; rows cities id; distinct_copies cities)" $'(1) (12502500)\n(1)\n1 of 3' 'the rows reach the shards'
deliver "orders_$(ago 2).csv" 'id,note\n7,new\n8,\n'
is "$(run; rows orders 'id, note')" $'orders-2 totals-2\n(1,) (7,new) (8,)' 'a redelivery replaces them, and adds a column'
deliver "orders_$(ago 2).csv" 'id,note\n9,\n,none\n'
contains "$(outcome 'CALL warehouse_run()')" 'line 3: null value in column "id"' 'an error names its line'
is "$(rows orders id)" '(1) (7) (8)' 'and the day stays whole'
deliver "orders_$(ago 2).csv" 'id,note\n9,\n'
run > /dev/null
is "$(state orders cities totals; run)" 'fresh fresh fresh' 'then all is fresh'

done_testing
