#!/usr/bin/env bash
# Files that come late, again, in part or not at all, and that are cleared away.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/file.sh
. "$ROOT/test/lib/file.sh"

cluster_start deliveries "fsync = off" "client_min_messages = error"
new_database deliveries

# order DAYS-AGO NAME AMOUNT...
order() {
    printf '%s\n' amount "${@:3}" | put "orders/$(ago "$1")/$2.csv"
}

sales() {
    sql -c "SELECT string_agg(current_date - dt || ':' || coalesce(total, 0), ' ' ORDER BY dt) FROM sales"
}

ORDERS="'orders', '$FILES/orders/{YYYY-MM-DD}/*.csv*'"
order 5 a 1 2
order 5 b 4
order 3 a 8
deliver "orders/$(ago 2)/.upload.csv" 'amount\n1'
deliver "orders/$(ago 2)/empty.csv" ''
mkfifo "$FILES/orders/$(ago 2)/pipe.csv"
order -30 a 1
sql > /dev/null -c "SELECT file_define($ORDERS)" \
    -c "SELECT model_define('sales', 'SELECT sum(amount::int) AS total FROM orders WHERE dt = \$1', first_day => current_date - 7)"
is "$(sql -c "SELECT string_agg(action, ' ' ORDER BY step) FROM warehouse_plan() WHERE target = 'orders'::regclass")" \
    'build build build wait wait' 'the plan shows which days wait'
is "$(run)" 'orders-5 orders-4 orders-3 sales-7 sales-6 sales-5 sales-4 sales-3' 'a day with no file is passed once a later day has one'
is "$(sales)" '7:0 6:0 5:7 4:0 3:8' 'the days have the rows of all their files'
is "$(sql -c "SELECT kind, state, detail FROM warehouse_catalog.status WHERE target = 'orders'::regclass")" \
    "file|behind|$(ago 2): no file has come for it. Deliver it, or a later day's" 'hidden, empty and postdated files do not end the wait'
is "$(sql -c "SELECT state, detail FROM warehouse_catalog.status WHERE target = 'sales'::regclass")" \
    "behind|$(ago 2): public.orders is not built for $(ago 2). See the status of that table" 'nor is its reader told to run'
order 1 a 16
is "$(run)" 'orders-2 orders-1 sales-2 sales-1' 'the next file does'
is "$(state orders sales; run)" 'fresh fresh' 'and then there is nothing to do'

order 4 a 32
order 7 a 64
is "$(state orders sales)" 'stale stale' 'late files show'
is "$(run; sales)" $'orders-7 orders-6 orders-4 sales-7 sales-4\n7:64 6:0 5:7 4:32 3:8 2:0 1:16' 'and flow downstream'
order 5 a 1
is "$(run; sales)" $'orders-5 sales-5\n7:64 6:0 5:5 4:32 3:8 2:0 1:16' 'a redelivery is followed, though it has fewer rows'
touch -r "$FILES/orders/$(ago 5)/a.csv" "$SCRATCH/time"
order 5 a 3
touch -r "$SCRATCH/time" "$FILES/orders/$(ago 5)/a.csv"
is "$(run)" 'orders-5 sales-5' 'even with the same size and time'
deliver "orders/$(ago 5)/a.csv" 'AMOUNT\r\n3\r\n'
is "$(run)" 'orders-5' 'equal rows go no further'

touch "$FILES"/orders/*/*.csv
gzip "$FILES/orders/$(ago 4)/a.csv"
mv "$FILES/orders/$(ago 3)/"{a,renamed}.csv
is "$(state orders; run)" 'fresh' 'touching, gzipping and renaming change nothing'
stamps() { sql -c 'SELECT md5(string_agg(xmin::text, $$ $$ ORDER BY day)) FROM warehouse_catalog.deliveries'; }
is "$(stamps; run > /dev/null)" "$(stamps)" 'and are noted once'

order 5 a 100
order 5 c oops
sql -c 'ALTER TABLE orders ALTER amount TYPE integer USING amount::integer'
contains "$(outcome 'CALL warehouse_run()')" "file \"orders/$(ago 5)/c.csv\", line 2, column \"amount\"" 'one bad file fails its day'
is "$(rows "(SELECT amount FROM orders WHERE dt = '$(ago 5)')"; state orders sales)" $'(3) (4)\nfailed blocked' 'which keeps all its old rows'
rm "$FILES/orders/$(ago 5)/c.csv"
order 5 a
order 5 b
contains "$(outcome 'CALL warehouse_run()')" 'no rows, but "orders" has rows' 'files with no rows do not empty a day'
order 5 a 3
order 5 b 4
run > /dev/null
is "$(state orders sales; sales)" $'fresh fresh\n7:64 6:0 5:7 4:32 3:8 2:0 1:16' 'changing the type of a column is no edit'

rm -r "$FILES/orders/$(ago 7)" "$FILES/orders/$(ago 5)/a.csv"
is "$(run; state orders sales; sales)" $'\nfresh fresh\n7:64 6:0 5:7 4:32 3:8 2:0 1:16' 'files that are cleared away have expired'
is "$(run "'$(ago 7)', '$(ago 5)', rebuild => '{orders}'"; state orders)" $'orders-6\nfresh' 'a rebuild leaves their days alone'
order 5 late 128 256 512
is "$(run; state orders sales; sales)" $'\nkept kept\n7:64 6:0 5:7 4:32 3:8 2:0 1:16' 'a new file does not replace their rows'
order 5 a 3
is "$(run; state orders)" $'orders-5 sales-5\nfresh' 'until they are back'
rm "$FILES/orders/$(ago 5)/late.csv"
order 5 other 1
sql > /dev/null -c "SELECT warehouse_accept('orders')"
is "$(run; state orders sales)" $'\nfresh fresh' 'a kept day can be accepted'
is "$(run "'$(ago 5)', rebuild => '{orders}', force => true" > /dev/null; sales)" '7:64 6:0 5:8 4:32 3:8 2:0 1:16' 'or forced'
mv "$FILES/orders/$(ago 5)/"{other,part-2}.csv
order 5 part-2 2
sql > /dev/null -c "SELECT source_define('orders', past => 'follow')"
is "$(run; sales)" $'orders-5 sales-5\n7:64 6:0 5:9 4:32 3:8 2:0 1:16' "under 'follow' a file may come again under a new name"

sql > /dev/null -c "SELECT source_define('orders')" -c "DELETE FROM orders WHERE dt = '$(ago 3)'"
is "$(run)" 'orders-3' 'a day that is emptied is loaded again'
sql -c "UPDATE orders SET amount = 0 WHERE dt = '$(ago 3)'"
is "$(run; state orders)" $'sales-3\nkept' 'one that is edited is kept'
run "'$(ago 3)', rebuild => '{orders}'" > /dev/null
sql > /dev/null -c "SELECT file_define($ORDERS)"
is "$(run; state orders)" $'\nfresh' 'the same definition changes nothing'

pg_dump deliveries > "$SCRATCH/dump"
createdb restored
export PGDATABASE=restored
sql -f "$SCRATCH/dump" > /dev/null
cp -r "$FILES/orders" "$FILES/moved"
sql > /dev/null -c "SELECT file_define('orders', '$FILES/moved/{YYYY-MM-DD}/*.csv*')"
is "$(run; state orders sales)" $'\nfresh fresh' 'nor does a restore, with the files copied elsewhere'
sql > /dev/null -c "SELECT file_define($ORDERS, date_order => 'DMY')"
is "$(run; state orders)" $'orders-5 orders-4 orders-3 orders-1\nkept' 'other settings reload the days that have their files'
sql > /dev/null -c "SELECT partition_define('orders', keep_days => 3)" -c "SELECT partition_retain('orders', 3, force => true)"
order 5 a 1000
is "$(run; sales)" $'\n7:64 6:0 5:9 4:32 3:8 2:0 1:16' 'a day that retention removed stays away'

new_database whole
deliver stock/a.csv 'item\npen\n'
sql > /dev/null -c "SELECT file_define('stock', '$FILES/stock/*.csv')" \
    -c "SELECT model_define('items', 'SELECT count(*) FROM stock', kind => 'table')"
run "'$(ago 3)'" > /dev/null
written=$(rows stock xmin)
run "'$(ago 2)'" > /dev/null
is "$(rows stock xmin)" "$written" 'a whole table is not loaded again for a new day'
deliver stock/b.csv 'Colour,item\nred,ink\n'
is "$(run > /dev/null; rows stock; rows items)" $'(ink,red) (pen,)\n(2)' 'it follows a new file'
rm "$FILES/stock/a.csv"
is "$(run > /dev/null; rows items; state stock items)" $'(1)\nfresh fresh' 'and the removal of one'
sql -c 'TRUNCATE stock'
is "$(run > /dev/null; rows stock)" '(ink,red)' 'it is loaded again if emptied'
mv "$FILES/stock/b.csv" "$SCRATCH"
is "$(run current_date > /dev/null; rows stock; state stock)" $'(ink,red)\nfresh' 'but keeps its rows when no file is left'
sql -c 'TRUNCATE stock'
is "$(run > /dev/null; state stock)" kept 'emptied then, it does not say fresh'
mv "$SCRATCH/b.csv" "$FILES/stock"
is "$(run > /dev/null; rows stock; state stock)" $'(ink,red)\nfresh' 'until the file is back'

new_database widened
deliver "wide_$(ago 2).csv" 'id\n1\n'
sql > /dev/null -c "SELECT file_define('wide', '$FILES/wide_{YYYY-MM-DD}.csv')" \
    -c "SELECT model_define('copied', 'SELECT * FROM wide WHERE dt = \$1')" \
    -c "SELECT model_define('latest', 'SELECT * FROM copied WHERE dt = \$1', kind => 'upsert', key => '{id}')" \
    -c "SELECT zip_define('history', 'wide', key => '{id}')" -c 'CALL warehouse_run()'
deliver "wide_$(ago 1).csv" 'id,colour\n1,red\n'
run > /dev/null
is "$(rows latest 'id, colour'; rows history 'id, colour'; state wide copied latest history)" \
    $'(1,red)\n(1,) (1,red)\nfresh fresh fresh fresh' 'a new column reaches its readers in the same run'

new_database adopted
sql -c "CREATE TABLE logs (n int, ds text); INSERT INTO logs VALUES (1, '$(ago 2 %Y%m%d)'), (2, '$(ago 3 %Y%m%d)')"
deliver "logs/$(ago 3)/7_$(ago 3 %Y%m%d)235959.log" '{"n": 3}'
deliver "logs/$(ago 3)/7_$(ago 2 %Y%m%d)000000.log" '{"n": 0}'
deliver "logs/$(ago 1)/7_$(ago 1 %Y%m%d)000000.log" "n,ds\n4,$(ago 1 %Y%m%d)"
sql > /dev/null -c "SELECT file_define('logs', '$FILES/logs/{YYYY-MM-DD}/*{YYYYMMDD}*.log', 'ds')"
is "$(run > /dev/null; rows logs)" "(1,$(ago 2 %Y%m%d)) (3,$(ago 3 %Y%m%d)) (4,$(ago 1 %Y%m%d))" \
    'a table with rows keeps the days that have no file'
deliver "logs/$(ago 1)/7_$(ago 1 %Y%m%d)000000.log" "n,ds\n4,$(ago 2 %Y%m%d)"
contains "$(outcome 'CALL warehouse_run()')" "line 2, column \"ds\": the row is of $(ago 2), but the file is of $(ago 1)" \
    'a row of another day is refused'
contains "$(outcome "SELECT file_define('logs', '/a.csv')")" 'cannot change the day column' 'the days cannot be defined away'
contains "$(outcome "SELECT model_define('logs', 'SELECT 1 AS n', day_column => 'ds')")" 'already defined as a file' 'it is one kind of node'
for case in "'a.csv'|must be absolute" "'/a/'|not a folder" "'/{YYYY}/a'|A day is written" "'/a', encoding => 'UTF16'|not an encoding" \
    "'/a', date_order => 'DM'|not a date order" "NULL|must not be NULL"; do
    contains "$(outcome "SELECT file_define('t', ${case%|*})")" "${case#*|}" "${case%|*} is refused"
done

# A default that waits for a lock holds the load in mid-file.
new_database writers
sql > /dev/null -c 'CREATE TABLE live (n int, gate text DEFAULT pg_advisory_xact_lock_shared(1), dt date)' \
    -c "SELECT file_define('live', '$FILES/live_{YYYYMMDD}.csv')"
LIVE=live_$(ago 1 %Y%m%d).csv
deliver "$LIVE" 'n\n1\n'
coproc GATE { sql; }
echo 'SELECT pg_advisory_lock(1);' >&"${GATE[1]}"
wait_until "SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory'"
run > "$SCRATCH/built" &
wait_until "SELECT count(*) = 2 FROM pg_locks WHERE locktype = 'advisory'"
echo 2 >> "$FILES/$LIVE"
echo '\q' >&"${GATE[1]}"
wait
is "$(cat "$SCRATCH/built"; rows live n; sql -c 'SELECT detail FROM warehouse_catalog.status')" \
    $'\n\n'"$(ago 1): a file is still being written. CALL warehouse_run()" 'a file that changes while it is read is not loaded'
touch -d '1 hour' "$FILES/$LIVE"
(while [ ! -e "$SCRATCH/stop" ] && [ -d "$SCRATCH" ]; do printf 0 >> "$FILES/$LIVE" && sleep 0.3; done) &
is "$(run; rows live n)" '' 'nor is one that is still growing'
touch "$SCRATCH/stop"
wait
deliver "$LIVE" 'n\n1\n2\n'
is "$(run; rows live n)" $'live-1\n(1) (2)' 'the next run takes it whole'

printf 3 >> "$FILES/$LIVE"
touch -d '3 seconds ago' "$FILES/$LIVE"
is "$(run > /dev/null; rows live n; state live)" $'(1) (2) (3)\nfresh' 'a writer that pauses looks finished'
printf '4\n' >> "$FILES/$LIVE"
is "$(state live)" stale 'until it writes again'
touch -d '1 minute ago' "$FILES/$LIVE"
is "$(run > /dev/null; rows live n)" '(1) (2) (34)' 'and its half row is then replaced'

new_database erased
people() { printf '%s\n' name "${@:2}" | put "people_$1.csv"; }
people "$(ago 2)" ann bob
people "$(ago 1)" ann
deliver staff.csv 'name\nann\ncy\n'
sql > /dev/null -c "SELECT file_define('people', '$FILES/people_{YYYY-MM-DD}.csv'), file_define('staff', '$FILES/staff.csv')" \
    -c "SELECT model_define('seen', 'SELECT name FROM people WHERE dt = \$1'),
               model_define('listed', 'SELECT name FROM staff', kind => 'table')" -c 'CALL warehouse_run()'
is "$(sql -c "SELECT warehouse_erase('people', 'name', 'ann')" -c "SELECT warehouse_erase('staff', 'name', 'ann')"
    run > /dev/null; rows people name; rows seen name; rows listed; state people seen staff listed)" \
    $'(bob)\n(bob)\n(cy)\nfresh fresh fresh fresh' 'an erasure from tables of files reaches their readers'
touch -d '2 minutes ago' "$FILES"/people_* "$FILES/staff.csv"
is "$(run current_date > /dev/null; rows people name; rows staff)" $'(bob)\n(cy)' 'and the same files do not undo it, even in a day that it emptied'
people "$(ago 2)" ann bob dee
is "$(run > /dev/null; rows seen name)" '(ann) (bob) (dee)' 'a new delivery of the person does'

new_database rights
sql -c 'CREATE ROLE loader LOGIN; CREATE ROLE stranger LOGIN; GRANT CREATE ON SCHEMA public TO loader, stranger'
as() { PGUSER=$1 "${@:2}"; }
SECRETS="'secrets', '$FILES/secrets/*/{YYYYMMDD}.csv'"
deliver "secrets/hush/$(ago 1 %Y%m%d).csv" 'n\n1\n'
contains "$(as loader outcome "SELECT file_define($SECRETS)")" 'Grant pg_read_server_files to "loader"' 'defining needs the right'
as loader sql -c 'CREATE TABLE secrets (n int, dt date); GRANT SELECT ON secrets TO stranger'
contains "$(outcome "SELECT file_define($SECRETS)")" "may not read the server's files" "it is the owner's right, not the caller's"
sql -c 'GRANT pg_read_server_files TO loader'
contains "$(as stranger outcome "SELECT file_define($SECRETS)")" 'must be owner' 'only the owner defines'
as loader sql -c "SELECT file_define($SECRETS)" > /dev/null
is "$(as loader run)" 'secrets-1' 'an owner who has it loads'
is "$(as stranger sql -c 'SELECT contents FROM warehouse_catalog.deliveries')" '\x' 'others see no fingerprint of a file'
as loader pg_dump > "$SCRATCH/dump"
is "$(grep -A 1 'COPY warehouse_catalog.deliveries' "$SCRATCH/dump" | grep -c 'x[0-9a-f]\{80\}')" 1 "the owner's dump has it"

seen_by() {
    as "$1" outcome 'TABLE warehouse_catalog.status' 'TABLE warehouse_catalog.runs' 'TABLE warehouse_catalog.marks' \
        'TABLE warehouse_catalog.steps' 'SELECT * FROM warehouse_plan()' 'SET client_min_messages = notice' 'CALL warehouse_run()'
}
deliver "secrets/hush/$(ago 1 %Y%m%d).csv" 'n\nswordfish\n'
as loader outcome 'CALL warehouse_run()' > /dev/null
contains "$(as loader sql -c 'SELECT error FROM warehouse_catalog.runs')" swordfish 'the owner sees what is wrong with a file'
is "$(seen_by stranger | grep -c -e swordfish -e hush -e ERROR)" 0 'others see neither its content nor its name'
chmod 0 "$FILES/secrets/hush"
contains "$(as loader sql -c 'SELECT state, detail FROM warehouse_catalog.status')" 'broken|could not open directory' \
    'a folder that cannot be read is not taken for empty'
is "$(seen_by stranger | grep -c -e hush -e ERROR)" 0 'nor is it named to others'
chmod 755 "$FILES/secrets/hush"
deliver "secrets/hush/$(ago 1 %Y%m%d).csv" 'n\n2\n'
sql -c 'REVOKE pg_read_server_files FROM loader'
contains "$(outcome 'CALL warehouse_run()')" "may not read the server's files" "a superuser's run needs the owner's right"
is "$(state secrets; rows secrets n)" $'broken\n(1)' 'and so does a comparison'

done_testing
