-- The hand-written SQL that zippers are measured against.  Each function returns the
-- statements that merge one day of "source" into the table by_hand.

CREATE FUNCTION fill_in(template text, source text, day date, key text, columns text) RETURNS text
RETURN format(template, source, day, key, columns,
              regexp_replace(columns, '(\w+)', 's.\1', 'g'), regexp_replace(columns, '(\w+)', 'z.\1', 'g'),
              regexp_replace(key, '(\w+)', 's.\1', 'g'), regexp_replace(key, '(\w+)', 'z.\1', 'g'));

-- One statement that joins, closes by ctid and inserts.
CREATE FUNCTION changes_by_join(day date, source text DEFAULT 'changes', key text DEFAULT 'id',
                                columns text DEFAULT columns_of('')) RETURNS text
RETURN fill_in($$
    WITH diff AS MATERIALIZED (
        SELECT %5$s, z.ctid AS tid
        FROM %1$s s LEFT JOIN by_hand z ON (%8$s) = (%7$s) AND z.end_dt = '9999-12-31'
        WHERE s.dt = %2$L AND (%6$s) IS DISTINCT FROM (%5$s)
    ), closed AS (
        UPDATE by_hand SET end_dt = date %2$L - 1
        WHERE ctid = ANY (ARRAY(SELECT tid FROM diff WHERE tid IS NOT NULL))
    )
    INSERT INTO by_hand SELECT %4$s, %2$L, '9999-12-31' FROM diff$$, source, day, key, columns);

-- The same, probing the index in key order for the newest version alone.
CREATE FUNCTION changes_by_probe(day date, source text DEFAULT 'changes', key text DEFAULT 'id',
                                 columns text DEFAULT columns_of('')) RETURNS text
RETURN fill_in($$
    WITH diff AS MATERIALIZED (
        SELECT %5$s, z.tid
        FROM (SELECT * FROM %1$s WHERE dt = %2$L ORDER BY %3$s) s
        LEFT JOIN LATERAL (SELECT ctid AS tid, * FROM by_hand WHERE (%3$s) = (%7$s)
                           ORDER BY start_dt DESC LIMIT 1) z ON z.end_dt = '9999-12-31'
        WHERE (%6$s) IS DISTINCT FROM (%5$s)
    ), closed AS (
        UPDATE by_hand SET end_dt = date %2$L - 1
        WHERE ctid = ANY (ARRAY(SELECT tid FROM diff WHERE tid IS NOT NULL))
    )
    INSERT INTO by_hand SELECT %4$s, %2$L, '9999-12-31' FROM diff$$, source, day, key, columns);

CREATE FUNCTION apply_staged(difference text, day date, source text, key text, columns text) RETURNS text
RETURN fill_in('CREATE TEMP TABLE diff AS ' || difference || $$;
    UPDATE by_hand SET end_dt = date %2$L - 1
    WHERE ctid = ANY (ARRAY(SELECT tid FROM diff WHERE tid IS NOT NULL));
    INSERT INTO by_hand SELECT %4$s, %2$L, '9999-12-31' FROM diff WHERE (%3$s) IS NOT NULL$$,
    source, day, key, columns);

-- One full join, staged with the ctid of each version to close.
CREATE FUNCTION snapshot_by_full_join(day date, source text DEFAULT 'snapshots', key text DEFAULT 'id',
                                      columns text DEFAULT columns_of('')) RETURNS text
RETURN apply_staged($$
    SELECT %5$s, z.tid
    FROM (SELECT * FROM %1$s WHERE dt = %2$L) s
    FULL JOIN (SELECT ctid AS tid, * FROM by_hand WHERE end_dt = '9999-12-31') z ON (%8$s) = (%7$s)
    WHERE (%6$s) IS DISTINCT FROM (%5$s)$$, day, source, key, columns);

-- Two joins, which can run in parallel.
CREATE FUNCTION snapshot_by_two_joins(day date, source text DEFAULT 'snapshots', key text DEFAULT 'id',
                                      columns text DEFAULT columns_of('')) RETURNS text
RETURN apply_staged($$
    SELECT %5$s, z.ctid AS tid
    FROM %1$s s LEFT JOIN by_hand z ON (%8$s) = (%7$s) AND z.end_dt = '9999-12-31'
    WHERE s.dt = %2$L AND (%6$s) IS DISTINCT FROM (%5$s)
    UNION ALL
    SELECT $$ || regexp_replace(columns, '\w+', 'NULL', 'g') || $$, z.ctid FROM by_hand z
    WHERE end_dt = '9999-12-31' AND NOT EXISTS (SELECT FROM %1$s s WHERE dt = %2$L AND (%7$s) = (%8$s))$$,
    day, source, key, columns);

-- As Hive does it: write the whole table again.  It has no index, as in Hive.
CREATE FUNCTION changes_by_rewrite(day date) RETURNS text
RETURN fill_in($$
    CREATE TABLE rewritten AS
    SELECT %6$s, z.start_dt,
           CASE WHEN s.id IS NOT NULL AND z.end_dt = '9999-12-31' THEN date %2$L - 1 ELSE z.end_dt END AS end_dt
    FROM by_hand z LEFT JOIN %1$s s ON s.id = z.id AND s.dt = %2$L
    UNION ALL
    SELECT %4$s, dt, '9999-12-31' FROM %1$s WHERE dt = %2$L$$, 'changes', day, 'id', columns_of(''));

CREATE FUNCTION rollback_in_two_scans(day date) RETURNS text
RETURN format($$
    DELETE FROM by_hand WHERE start_dt > %1$L;
    UPDATE by_hand SET end_dt = '9999-12-31' WHERE end_dt >= %1$L AND end_dt < '9999-12-31'$$, day);

CREATE FUNCTION rollback_in_one_scan(day date) RETURNS text
RETURN format($$
    CREATE TEMP TABLE undone AS SELECT ctid AS tid, start_dt > %1$L AS goes FROM by_hand
    WHERE start_dt > %1$L OR (end_dt >= %1$L AND end_dt < '9999-12-31');
    DELETE FROM by_hand WHERE ctid = ANY (ARRAY(SELECT tid FROM undone WHERE goes));
    UPDATE by_hand SET end_dt = '9999-12-31' WHERE ctid = ANY (ARRAY(SELECT tid FROM undone WHERE NOT goes))$$, day);
