# shellcheck shell=bash
# Nights spread over a year, and then retention.
#
# A real night is "CALL warehouse_run()" and "CALL partition_maintain()".  These are in
# the past, so the copy of the members is forced, and retention is told what day it is.

for day in 2023-09-25 2023-09-26 2024-06-26 2024-06-27 2024-08-24 2024-08-25 2024-09-23 2024-09-24; do
    echo "the night after $day"
    live_through "$day"
    sql -c 'SET client_min_messages = warning' \
        -c "CALL warehouse_run('$day', rebuild => '{ods.members}', force => true)"
done

echo
example_sql -e <<'SQL'
SELECT parent, dropped.first_day AS dropped
FROM unnest('{ods.members, ods.messages, dwd.member, dwd.message, dws.member_label}'::regclass[]) parent,
     partition_retain(parent, today => '2024-09-25') dropped;
SELECT * FROM ads.label_daily WHERE ds = 20240924 ORDER BY tier, sex;
SELECT message_id, body FROM dwd.message WHERE ds = 20240924 ORDER BY message_id LIMIT 5;
EXPLAIN (COSTS OFF) SELECT * FROM dws.member_label JOIN dwd.member USING (ds, member_id) WHERE ds BETWEEN 20240924 AND 20240924;
SQL
