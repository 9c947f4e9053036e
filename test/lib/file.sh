# shellcheck shell=bash
# Delivering files to a running cluster.  Source tap.sh first.

FILES=$SCRATCH/files
umask 022
mkdir "$FILES"

# ago DAYS [FORMAT]
ago() {
    date -u -d "$1 days ago" "+${2:-%F}"
}

# put NAME: from standard input.  It is dated back, or a run would wait to see whether more comes.
put() {
    mkdir -p "$(dirname "$FILES/$1")"
    cat > "$FILES/$1"
    touch -d '1 minute ago' "$FILES/$1"
}

# deliver NAME TEXT: with backslash escapes.
deliver() {
    printf '%b' "$2" | put "$1"
}

# outcome STATEMENT...: their output and messages, with the folder left out.
outcome() {
    printf '%s;\n' "$@" | { sql 2>&1 || true; } | sed "s|$FILES/||g"
}

# rows TABLE [COLUMNS]
rows() {
    sql -c "SELECT string_agg(r, ' ' ORDER BY r) FROM (SELECT ROW(${2:-t.*})::text AS r FROM $1 t) s"
}

# state TABLE...
state() {
    sql -c "SELECT string_agg(state, ' ' ORDER BY place) FROM warehouse_catalog.status
            JOIN unnest('{$(IFS=,; echo "$*")}'::regclass[]) WITH ORDINALITY u (target, place) USING (target)"
}

# run [ARGUMENTS]: prints what it built, as table-days_ago.
run() {
    local since

    since=$(sql -c 'SELECT clock_timestamp()')
    sql -c "CALL warehouse_run(${1:-})" -c "SELECT string_agg(target || '-' || current_date - day, ' ' ORDER BY turn, day)
        FROM (SELECT *, min(started_at) OVER (PARTITION BY target) AS turn FROM warehouse_catalog.runs
              WHERE started_at > '$since' AND outcome = 'built') steps"
}
