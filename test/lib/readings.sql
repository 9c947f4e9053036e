-- How a model with this query would read its inputs, as 'a: dt on D; b: lookup'.
CREATE FUNCTION reads(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    PERFORM model_define('probe', format('SELECT count(*) FROM (%s) q', query), period => NULL,
                         first_day => '2024-01-01');
    SELECT string_agg(format('%s: %s', source, ways), '; ' ORDER BY source::text) INTO result
    FROM (SELECT source, string_agg(way, ', ' ORDER BY way) AS ways
          FROM warehouse_lineage(), string_to_table(reads, '; ') way
          WHERE target = 'probe'::text::regclass GROUP BY source) edges;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN result;
END $$;
