#!/usr/bin/env bash
# Compares with independent reference files, where they are at hand.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

reference=${REFERENCE_DATA:-}
[ -n "$reference" ] || skip_all "REFERENCE_DATA does not name the folder of the reference calendars"

new_database reference
sql << SQL
CREATE TABLE official (day date, name text, is_off_day boolean);
CREATE TABLE statutory (day date, name text);
CREATE TABLE lunar (day date, month integer, is_leap boolean);
CREATE TABLE nrf (year integer, first date, last date, weeks integer);
\\copy official FROM '$reference/cn_official.csv' CSV HEADER
\\copy statutory FROM '$reference/cn_statutory.csv' CSV HEADER
\\copy lunar FROM '$reference/cn_lunar_months.csv' CSV HEADER
\\copy nrf FROM '$reference/nrf_454.csv' CSV HEADER
CREATE VIEW china AS SELECT * FROM calendar_days('2007-01-01', '2027-12-30', 'CN');
SQL

# agree OURS THEIRS DESCRIPTION
agree() {
    is "$(sql -c "($1 EXCEPT $2) UNION ALL ($2 EXCEPT $1)" -c "SELECT EXISTS ($2)")" t "$3"
}

agree "SELECT day, is_workday FROM china" \
    "SELECT day, coalesce(NOT is_off_day, weekday <= 5) FROM china LEFT JOIN official USING (day)" \
    "China's days of work and rest"
agree "SELECT day, string_to_table(holiday_name, '; ') FROM china WHERE kind = 'holiday'" \
    "TABLE statutory" "China's statutory holidays and their names"
agree "SELECT day, lunar_month, lunar_is_leap
       FROM calendar_days((SELECT min(day) FROM lunar), (SELECT max(day) FROM lunar))
       WHERE lunar_day = 1" "TABLE lunar" "lunar months"
agree "SELECT fiscal_year, min(day), max(day), max(fiscal_week)
       FROM calendar_days((SELECT min(first) FROM nrf), (SELECT max(last) FROM nrf), NULL, 'NRF')
       GROUP BY 1" "TABLE nrf" "NRF years"
done_testing
