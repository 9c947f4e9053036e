#!/usr/bin/env bash
# Cases from ClickHouse's own tests (Apache-2.0) on which its rules and ours agree.
set -euo pipefail
# shellcheck source=scripts/lib/tap.sh
. "$(dirname "$0")/../../scripts/lib/tap.sh"

[ -n "${REFERENCE_DATA:-}" ] || skip_all "REFERENCE_DATA does not name the folder of the funnel vectors"
vectors=$REFERENCE_DATA/funnel_vectors.jsonl

cluster_start vectors "fsync = off"
new_database vectors
sql << 'SQL'
CREATE FUNCTION answer(vector jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    steps text := (SELECT string_agg(format('(r -> 1 -> %s)::boolean', i), ', ')
                   FROM generate_series(0, jsonb_array_length(vector #> '{rows,0,1}') - 1) AS i);
    rest text := format('(r -> 0)::bigint, %L::text, %s', vector ->> 'mode', steps);
    result jsonb;
BEGIN
    EXECUTE format('SELECT to_jsonb(%s) FROM jsonb_array_elements($1) AS r', CASE vector ->> 'fn'
        WHEN 'retention' THEN format('retention(%s)', steps)
        ELSE format('CASE window_funnel($2, %s) WHEN cardinality(array_remove(funnel($2, 1, %1$s), 0))
                     THEN cardinality(funnel_times($2, %1$s)) END', rest) END)
    INTO result USING vector -> 'rows', (vector -> 'within')::bigint;
    RETURN result;
END $$;
SQL

line=0
while read -r vector; do
    line=$((line + 1))
    result=$(sql -v vector="$vector" <<< "SELECT answer(:'vector'), :'vector'::jsonb -> 'expect'")
    is "${result%|*}" "${result#*|}" "vector $line"
done < "$vectors"
done_testing
