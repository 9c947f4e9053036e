#!/usr/bin/env bash
# warehouse_report() in Chromium: a failed night, another role, a phone, and a thousand nodes.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=scripts/lib/tap.sh
. "$here/../../scripts/lib/tap.sh"
# shellcheck source=test/lib/browser.sh
. "$here/../lib/browser.sh"

have_chromium || skip_all 'Chromium is missing'

# A zone where it is now about noon, so that no test straddles a midnight.
PGTZ=Etc/GMT$(printf '%+d' $((10#$(date -u +%H) - 12)))
export PGTZ

# open_report WIDTH [SED-SCRIPT]
open_report() {
    sql -c 'SELECT warehouse_report()' > "$SCRATCH/report.html"
    sed "${2:-}" "$SCRATCH/report.html" "$here/report_probe.html" > "$SCRATCH/page.html"
    browse "$1" "$SCRATCH/page.html"
}

ago() {
    sql -c "SELECT current_date - $1"
}

cluster_start report "fsync = off" "client_min_messages = error"
new_database shop
sql > /dev/null <<'SQL'
CREATE SCHEMA ods;
CREATE SCHEMA dws;
CREATE SCHEMA ads;
CREATE TABLE ods.orders AS SELECT n AS amount, 'x' AS card, current_date - n AS dt FROM generate_series(1, 4) n;
SELECT model_define('dws.sales', 'SELECT sum(amount) AS amount, 1 AS margin FROM ods.orders WHERE dt = $1');
SELECT model_define('dws."<img src=x>"', 'SELECT count(*) FROM ods.orders WHERE dt = $1');
SELECT model_define('ads.board', 'SELECT amount FROM dws.sales WHERE dt = $1');
SELECT check_define('dws.sales', 'positive', 'SELECT FROM dws.sales WHERE dt = $1 AND amount < 0');
COMMENT ON TABLE dws.sales IS 'Takings: 销售 😀 </script><img src=x> @facts@';
COMMENT ON COLUMN dws.sales.amount IS 'in cents';
CALL warehouse_run();
SQL

open_report 1200
is "$(fact error)$(fact verdict)$(fact attention)$(fact old)" 'Every table was fresh when this page was made' "all is well"
is "$(fact layers)" ods,dws,ads "the lineage is drawn by layer"
is "$(fact arrows)" 'dws."&lt;img src=x&gt;"' "the arrow keys move in it"
is "$(fact found)" dws.sales "a search finds a comment"
is "$(fact family) $(fact edges) $(fact after)" 'ods.orders,dws.sales,ads.board 2 4' \
    "a chosen table has its ancestors and descendants, until Escape"
contains "$(fact table)" 'Takings: 销售 😀 &lt;/script&gt;&lt;img src=x&gt; @facts@ Reads ods.orders dt on D Query SELECT sum(amount)' \
    "it shows its comment, inputs and query"
contains "$(fact table)" 'amount bigint in cents margin integer dt date Checks positive blocks SELECT FROM' "its columns and checks"
contains "$(fact table)" "daily; built through $(ago 1); 32 kB" "and its size"
is "$(fact markup)" 0 "names and comments stay text"
is "$(grep -c -P '[^\x00-\x7f]|(src|href)="' "$SCRATCH/report.html" || true)" 0 "the page is ASCII, and loads nothing"

sql > /dev/null <<'SQL'
UPDATE ods.orders SET amount = -1 WHERE dt = current_date - 2;
SELECT check_rows('ads.board', 2, severity => 'warn');
SELECT calendar_define(name, known_through => current_date + 30) FROM unnest('{mill, unused}'::text[]) name;
CREATE VIEW shifts AS SELECT is_workday(current_date, 'mill');
SQL
contains "$(sql -c 'CALL warehouse_run()' 2>&1 || true)" 'check "positive" failed' "a night fails"
open_report 390 's/"madeAt" : "[^"]*"/"madeAt" : "2024-01-01T00:00:00Z"/'
is "$(fact verdict)" '2 of 3 tables need attention' "the page opens on that"
contains "$(fact attention)" "faileddws.sales  check \"positive\" of dws.sales failed for $(ago 2)" "with the error first"
contains "$(fact calls)" 'CALL warehouse_run()' "and the call that mends it"
contains "$(fact attention)" 'Check "warn rows" fails for 4 days' "it has the warnings of checks"
is "$(fact attention | grep -o 'Calendar [a-z]*')" 'Calendar mill' "and the calendars in use that end soon"
contains "$(fact grid)" "dws.sales $(ago 4) to $(ago 3): fresh; $(ago 2): failed; $(ago 1): fresh|ads.board $(ago 4) to $(ago 3): fresh; $(ago 2): blocked" \
    "the grid has the state of each day"
contains "$(fact timeline)" "failed $(ago 2)" "the timeline is of the last run"
contains "$(fact old)" 'days ago' "an old page says so"
is "$(fact width | cut -d ' ' -f 2) $(fact 'table fits')" 'true true' "it fits a narrow window"

sql -c 'CREATE ROLE guest LOGIN' -c 'GRANT USAGE ON SCHEMA dws, ods TO guest' -c 'GRANT SELECT (amount, dt) ON dws.sales TO guest'
PGUSER=guest open_report 1200
is "$(fact nodes) $(fact verdict)" '1 1 of 1 table needs attention' "another role sees only what it may read"
is "$(grep -c -E 'orders|ads\.board|margin"|amount . 0|img src=x>\\"' "$SCRATCH/report.html" || true)" 0 "and the file has no more"

new_database large
sql > /dev/null <<'SQL'
CREATE TABLE m0 (amount integer, dt date);
SELECT format('SELECT model_define(%L, %L, period => NULL)', 'm' || n, format('SELECT amount FROM m%s WHERE dt = $1', n / 8))
FROM generate_series(1, 1000) n \gexec
COMMENT ON TABLE m9 IS 'takings';
SQL
open_report 1200
is "$(fact error)$(fact nodes) $(fact stops)" '1001 13' "a thousand nodes are a few stops for Tab"
is "$(fact family | tr , '\n' | wc -l) $(fact edges)" '75 74' "and one can be picked out"

done_testing
