-- The plain aggregate that a topic must equal.  "merged" has the source's columns, with the
-- day as a date in "day" and the order of rows in "at".
CREATE FUNCTION topic_oracle(target regclass, merged text, as_of date) RETURNS text
LANGUAGE sql AS $$
    SELECT format('SELECT %1$s FROM (SELECT %2$s, day %3$s FROM %4$s m GROUP BY %2$s, day) d GROUP BY %2$s',
        concat_ws(', ', keys,
            (SELECT string_agg(format('(SELECT %1$I FROM %2$s s WHERE (%3$s) = (%4$s) AND %1$I IS NOT NULL
                                        ORDER BY at DESC, %1$I DESC LIMIT 1) AS %1$I',
                                      l, merged, keys, outer_keys), ', ')
             FROM unnest(latest) l),
            (SELECT string_agg(concat_ws(', ',
                format('min(day) FILTER (WHERE %1$I <> 0) AS %2$I, max(day) FILTER (WHERE %1$I <> 0) AS %3$I,
                        count(*) FILTER (WHERE %1$I <> 0) AS %4$I, coalesce(sum(%1$I), 0) AS %5$I',
                       m, m || '_first_day', m || '_last_day', m || '_days', m || '_total'),
                (SELECT string_agg(format(
                    'coalesce(sum(%1$I) FILTER (WHERE day > %2$L), 0) AS %3$I,
                     count(*) FILTER (WHERE %1$I <> 0 AND day > %2$L) AS %4$I',
                    m, $3 - w, format('%s_last_%sd', m, w), format('%s_days_last_%sd', m, w)), ', ')
                 FROM unnest(windows) w)), ', ')
             FROM unnest(measures) m)),
        keys,
        (SELECT string_agg(format(', sum(%1$I::numeric) AS %1$I', m), '') FROM unnest(measures) m),
        merged)
    FROM warehouse_catalog.topics t,
         LATERAL (SELECT string_agg(quote_ident(k), ', ') AS keys,
                         string_agg('d.' || quote_ident(k), ', ') AS outer_keys
                  FROM unnest(key) k) names
    WHERE t.target::oid = $1
$$;

-- The rows that only one side has, compared by column name; NULL if there are none.  "have" gives jsonb.
CREATE FUNCTION rows_difference(have text, want text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    difference text;
BEGIN
    EXECUTE format(
        'WITH have (r) AS (%s), want AS (SELECT to_jsonb(o) AS r FROM (%s) o)
         SELECT string_agg(side || r, E''\n'')
         FROM (SELECT ''have '' AS side, r FROM (TABLE have EXCEPT ALL TABLE want) a
               UNION ALL SELECT ''want '', r FROM (TABLE want EXCEPT ALL TABLE have) b LIMIT 4) d',
        have, want) INTO difference;
    RETURN difference;
END
$$;

CREATE FUNCTION topic_difference(target regclass, merged text, as_of date) RETURNS text
LANGUAGE sql AS $$
    SELECT rows_difference(format('SELECT to_jsonb(t) - ''note'' FROM %s t', target),
                           topic_oracle(target, merged, as_of))
$$;
