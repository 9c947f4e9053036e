#!/usr/bin/env bash
# The house rules example: its figures, retention, buckets, log files and failures.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"
# shellcheck source=scripts/lib/examples.sh
. "$ROOT/scripts/lib/examples.sh"
# shellcheck source=test/lib/dying_source.sh
. "$ROOT/test/lib/dying_source.sh"
# shellcheck source=test/lib/clock.sh
. "$ROOT/test/lib/clock.sh"

# Prints the error, if there is one.
run() {
    sql -c 'SET client_min_messages = warning' -c "CALL warehouse_run($1)" 2>&1 || true
}

night() {
    run "'$1', rebuild => '{ods.members}', force => true"
}

# redelivered DAY: dates its file back, or the run would wait to see whether more comes.
redelivered() {
    touch -d "$1" "$EXAMPLE_FILES/messages-${1//-/}.jsonl"
    run "'$1'"
}

days_of() {
    sql -c "SELECT DISTINCT ds FROM $1 ORDER BY 1" | paste -s -d ' '
}

report() {
    sql -F $'\t' -c "SELECT tier, coalesce(sex, '?'), members, new_members, senders, messages
                     FROM ads.label_daily WHERE ds = day_id('$1'::date)" | sort
}

# The same report, from MariaDB's own SQL over the live table and the text of the log.
plain_report() {
    local senders

    senders=$(sort -u "$EXAMPLE_FILES/messages-${1//-/}.jsonl" | sed 's/.*"from" : \([0-9]*\),.*/(\1)/' | paste -s -d ,)
    mariadb_sql community -e "
        CREATE TEMPORARY TABLE sent (sender int); INSERT INTO sent VALUES $senders;
        SELECT IF(points < 1000, 'plain', IF(points < 3000, 'silver', 'gold')),
               CASE WHEN sex IN ('F', 'female', '女') THEN 'F' WHEN sex IN ('M', '男') THEN 'M' ELSE '?' END,
               COUNT(DISTINCT id), COUNT(DISTINCT IF(DATEDIFF('$1', joined_at) < 30, id, NULL)), COUNT(DISTINCT sender), COUNT(sender)
        FROM members LEFT JOIN sent ON sender = id WHERE NOT is_test GROUP BY 1, 2" | sort
}

messages() {
    sql -c "SELECT * FROM dwd.message WHERE ds = 20240924 ORDER BY message_id" | cksum
}

test_figures() {
    local table

    for table in ods.members ods.messages; do
        is "$(days_of $table)" '20230926 20240626 20240627 20240824 20240825 20240923 20240924' "$table keeps 365 days"
    done
    for table in dwd.member dwd.message; do
        is "$(days_of $table)" '20240627 20240824 20240825 20240923 20240924' "$table keeps 90"
    done
    is "$(days_of dws.member_label)" '20240825 20240923 20240924' 'the labels keep 31'
    is "$(report 2024-09-24)" "$(plain_report 2024-09-24)" 'the report equals a plain query over the sources'
    is "$(sql -F $'\t' -P null=NULL -c 'SELECT id, nickname, email, sex, birthday, points, is_test, joined_at
                                        FROM ods.members WHERE ds = 20240924 ORDER BY id' | cksum)" \
        "$(mariadb_sql community -e 'SELECT * FROM members ORDER BY id' | cksum)" 'ODS is an exact copy, zero dates and emoji included'
    is "$(sql -F $'\t' -c "SELECT count(nickname), count(email), count(birthday), count(*) FILTER (WHERE age_band = 'under 30'),
                                  count(*) FILTER (WHERE age_band = '50 or more')
                           FROM dwd.member JOIN dws.member_label USING (ds, member_id)
                           WHERE ds = 20240924 AND coalesce(email, 'm1@example.com') ~ '^m\d+@example\.com$'
                             AND coalesce(nickname, '') !~ ' '")" \
        "$(mariadb_sql community -e "SELECT SUM(nickname <> ''), SUM(email <> 'n/a'), SUM(YEAR(birthday) > 0),
                                            SUM(TIMESTAMPDIFF(YEAR, birthday, '2024-09-24') < 30),
                                            SUM(TIMESTAMPDIFF(YEAR, birthday, '2024-09-24') >= 50)
                                     FROM members WHERE NOT is_test")" 'members are cleaned, and labelled by age'
    is "$(sql -c 'SELECT count(*) > 0 FROM (SELECT id FROM ods.members WHERE ds = 20240825
                                            EXCEPT SELECT id FROM ods.members WHERE ds = 20240924) gone')" t \
        'deleted members stay in older days only'
    is "$(sql -c 'EXPLAIN SELECT * FROM dws.member_label JOIN dwd.member USING (ds, member_id)
                  WHERE ds BETWEEN 20240924 AND 20240924' | grep -c -E '(Join|Nested Loop) +\(')" 4 'labels join bucket by bucket'
}

test_log_files() {
    local file=$EXAMPLE_FILES/messages-20240924.jsonl before

    is "$(sql -c 'SELECT count(*) FROM ods.messages WHERE ds = 20240924' -c 'SELECT count(*) FROM dwd.message WHERE ds = 20240924')" \
        $'408\n400' 'messages delivered twice count once'
    is "$(sql -c 'SELECT body FROM dwd.message WHERE message_id BETWEEN 20240924001 AND 20240924006 ORDER BY message_id')" \
        '明天见 👋
it is in C:\new\table.txt
two
lines'$'\t''and a tab
she said "yes", twice
¯\_(ツ)_/¯
\.
\N' 'backslashes, quotes and line breaks arrive as they were sent'

    before=$(messages)
    cp "$file" "$SCRATCH/good.jsonl"
    { printf '\xef\xbb\xbf' && sed 's/$/\r\n\r\n  \r/' "$SCRATCH/good.jsonl"; } > "$file"
    is "$(redelivered 2024-09-24)$(messages)" "$before" 'a byte-order mark, CRLF and blank lines change nothing'
    sed '7s/.\{20\}$//' "$SCRATCH/good.jsonl" > "$file"
    contains "$(redelivered 2024-09-24)" "\"$file\", line 7" 'a broken line is named'
    sed '7s/"from"/"sender"/' "$SCRATCH/good.jsonl" > "$file"
    contains "$(redelivered 2024-09-24)" sender_id 'and so is a missing field'
    cp "$EXAMPLE_FILES/messages-20240923.jsonl" "$file"
    contains "$(redelivered 2024-09-24)" 'sent on its day' "another day's file is refused"
    echo > "$file"
    contains "$(redelivered 2024-09-24)" ERROR 'and so is a file that has been emptied'
    is "$(messages)" "$before" 'none of them cost a message'
    cp "$SCRATCH/good.jsonl" "$file"
    is "$(redelivered 2024-09-24)$(messages)" "$before" 'the mended file loads'

    file=$EXAMPLE_FILES/messages-20240925.jsonl
    live_through 2024-09-25
    mv "$file" "$SCRATCH/late.jsonl"
    is "$(night 2024-09-25)" '' 'a missing file does not fail its night'
    is "$(report 2024-09-25)" '' 'but holds back its report'
    mv "$SCRATCH/late.jsonl" "$file"
    plain_report 2024-09-25 > "$SCRATCH/report"
    live_through 2024-09-26
    is "$(night 2024-09-26)$(report 2024-09-25)" "$(cat "$SCRATCH/report")" "the next night makes it, from that day's members"
}

# The log of a night lacks its second half, which turns up three days later.
test_bad_night() {
    local file=$EXAMPLE_FILES/messages-20240927.jsonl day expected

    live_through 2024-09-27
    expected=$(plain_report 2024-09-27)
    cp "$file" "$SCRATCH/whole.jsonl"
    head -n 200 "$SCRATCH/whole.jsonl" > "$file"
    night 2024-09-27
    for day in 28 29 30; do
        live_through "2024-09-$day"
        night "2024-09-$day"
    done
    is "$([ "$(report 2024-09-27)" = "$expected" ] || echo wrong)" wrong 'a short log gives a wrong report'
    cp "$SCRATCH/whole.jsonl" "$file"
    is "$(redelivered 2024-09-27)$(report 2024-09-27)" "$expected" 'the next run repairs it three days later'
    is "$(run "'2024-09-27', rebuild => '{ods.members}'")$(report 2024-09-27)" "$expected" "today's members never replace an old copy"
}

test_dying_source() {
    local before

    before=$(sql -c 'SELECT * FROM ods.members ORDER BY ds, id' | cksum)
    live_through 2024-10-01
    sql -c "ALTER SERVER community OPTIONS (ADD reconnect 'true')"
    run_while_source_dies members "CALL warehouse_run('2024-10-01', rebuild => '{ods.members}', force => true)" restart
    contains "$RUN_OUTPUT" 'ods.members for 2024-10-01: check "pulled every row" failed' 'a copy cut short by a crash of the source fails'
    is "$(sql -c 'SELECT * FROM ods.members ORDER BY ds, id' | cksum)$(report 2024-10-01)" "$before" 'and nothing of it is published'
    is "$(night 2024-10-01)$(report 2024-10-01)" "$(plain_report 2024-10-01)" 'a second run publishes all of it'
}

test_real_night() {
    local yesterday

    yesterday=$(sql -c "SELECT (now() AT TIME ZONE 'Asia/Shanghai')::date - 1")
    live_through "$yesterday"
    is "$(run "'$yesterday'")$(report "$yesterday")" "$(plain_report "$yesterday")" 'yesterday needs no force'
    contains "$(sql -c 'CALL partition_maintain()' 2>&1)" 'because ads.label_daily still needs them' \
        'maintenance waits for a report that lacks the nights in between'
    sql -o /dev/null -c 'SET client_min_messages = warning' -c "SELECT warehouse_forget('ads.label_daily')" \
        -c 'CALL partition_maintain()'
    is "$(days_of ods.members) $(days_of dws.member_label)" "${yesterday//-/} ${yesterday//-/}" 'maintenance drops the old days'
}

# A new warehouse, whose first night is 2024-09-24.
test_scheduled_nights() {
    local day

    example_define house_rules 2> /dev/null
    for day in 2024-09-2{4,5,6}; do
        live_through "$day"
        is "$(night_after "$day")$(report "$day")" "$(plain_report "$day")" \
            "$day: a normal night rebuilds no old day, and leaves every table fresh"
    done
}

cluster_start house_rules "fsync = off"
example_define house_rules
[ -z "$EXAMPLE_SKIPPED" ] || skip_all "$EXAMPLE_SKIPPED"
example_nights > /dev/null
test_figures
test_log_files
test_bad_night
test_dying_source
test_real_night
start_clock '2024-09-25 01:00'
with_clock test_scheduled_nights
done_testing
