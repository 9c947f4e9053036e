#!/usr/bin/env bash
# Prints the dashboard as one page that works offline.  Arguments go to psql.
set -euo pipefail
here=$(dirname "$0")
chart_js=${CHART_JS:-/usr/share/javascript/chart.js/chart.min.js}

if [ ! -r "$chart_js" ]; then
    echo "error: $chart_js is missing: install libjs-chart.js, or set CHART_JS to a Chart.js 3 or 4 bundle" >&2
    exit 1
fi
data=$(PGCLIENTENCODING=UTF8 psql -X -q -A -t -v ON_ERROR_STOP=1 "$@" -f "$here/dashboard.sql")

while IFS= read -r line; do
    case $line in
        '/* data */') printf '%s\n' "$data" ;;
        '/* Chart.js */') cat "$chart_js" && echo ;;
        *) printf '%s\n' "$line" ;;
    esac
done < "$here/dashboard.template.html"
