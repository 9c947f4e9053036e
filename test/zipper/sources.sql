-- What a definition presumes about its source, and tables whose types differ from the source's.
\ir ../lib/zipper.sql
SELECT no_plan();

CREATE FUNCTION day_column_for(key text, VARIADIC bounds text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS zip, src;
    EXECUTE format('CREATE TABLE src (id int, at timestamp, part %s (part)', key);
    FOR n IN 1 .. cardinality(bounds) LOOP
        EXECUTE format('CREATE TABLE src_%s PARTITION OF src %s', n, bounds[n]);
    END LOOP;
    PERFORM zip_define('zip', 'src', '{id}', changed_at => 'at');
    RETURN (SELECT day_column FROM warehouse_catalog.zippers);
END
$$;

SELECT is(day_column_for(format('%s) PARTITION BY %s', type, strategy), VARIADIC bounds), expected,
          format('%s by %s %s', type, strategy, bounds))
FROM (VALUES
    ('text', 'LIST', ARRAY[$$FOR VALUES IN ('EU', 'US')$$], 'at'),
    ('int', 'LIST', ARRAY['FOR VALUES IN (1)', 'DEFAULT'], 'at'),
    ('bigint', 'RANGE', ARRAY['FOR VALUES FROM (0) TO (10000000)', 'FOR VALUES FROM (10000000) TO (20000000)'], 'at'),
    ('text', 'LIST', ARRAY['DEFAULT'], 'part'),
    ('text', 'LIST', ARRAY[$$FOR VALUES IN ('unknown')$$, $$FOR VALUES IN ('20240101')$$], 'part'),
    ('varchar(10)', 'RANGE', ARRAY[$$FOR VALUES FROM ('2024-01') TO ('2024-02')$$], 'part'),
    ('int', 'RANGE', ARRAY['FOR VALUES FROM (MINVALUE) TO (20240100)'], 'part'),
    ('date', 'RANGE', ARRAY[$$FOR VALUES FROM ('1800-01-01') TO ('1801-01-01')$$], 'part')
) cases (type, strategy, bounds, expected);

CREATE FUNCTION complaint(n integer) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    context text;
BEGIN
    RETURN merged(n);
EXCEPTION WHEN data_exception THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, context = PG_EXCEPTION_CONTEXT;
    RETURN detail || split_part(context, E'\n', 1);
END
$$;

DROP TABLE zip, src;
CREATE TABLE src AS SELECT * FROM (VALUES (1, 'a', 9), (1, 'b', 10)) changes (id, val, version);
SELECT FROM zip_define('zip', 'src', '{id}', changed_at => 'version');
SELECT alike(complaint(1), '%another day_column, or '''' for none.%', 'a sequence number is no day');
SELECT FROM zip_define('zip', 'src', '{id}', changed_at => 'version', day_column => '');
SELECT is(merged(1) || history(), '(1,0,0,1)1:b[1,]', 'and the advice works');

CALL fresh('', 'id int, val text, dt date');
ALTER TABLE zip ALTER val TYPE varchar(1);
INSERT INTO src VALUES (1, 'long', d(1));
SELECT is(complaint(1), 'casting the source''s val to the type in the target', 'a failed cast names its column');

CREATE DOMAIN required AS varchar(5) NOT NULL DEFAULT 'none';
CALL fresh();
INSERT INTO src VALUES (1, 'a', d(1)), (1, 'b', d(2));
SELECT FROM merged(2);
ALTER TABLE src ADD note required;
SELECT is(merged(2) || history(value => 'note'), '(0,1,0,0)1:[1,1] 1:none[2,]',
          'a new column of a domain is NULL in older versions');

CREATE FUNCTION first_end(type text, open_end text, bounds text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL fresh(format('open_end => %L, bounds => %L', open_end, bounds),
               target => format('CREATE TABLE zip (id int, val text, start_dt %s, end_dt %1$s)', type));
    INSERT INTO src VALUES (1, 'a', d(1)), (1, 'b', d(3));
    ASSERT merged(3) || merged(1) = '(1,1,0,0)(0,0,0,1)' AND NOT EXISTS (SELECT FROM zip_check('zip'));
    RETURN (SELECT end_dt FROM zip WHERE val = 'a');
END
$$;

SET timezone = 'Asia/Tokyo';
SELECT is(first_end(type, open_end, bounds), expected, format('%s %s %s', type, open_end, bounds))
FROM (VALUES
    ('timestamp', '9999-12-31 23:59:59', '[]', '2024-01-02 23:59:59'),
    ('timestamptz(3)', '9999-12-31 23:59:59.999', '[]', '2024-01-02 23:59:59.999+09'),
    ('timestamp(0)', '9999-12-31 23:59:59.999', '[]', '2024-01-02 23:59:59'),
    ('text', '9999-12-31 23:59:59', '[]', '2024-01-02 23:59:59'),
    ('date', '9999-12-31 23:59:59', '[]', '2024-01-02'),
    ('timestamp', '9999-12-31 23:59:59', '[)', '2024-01-03 00:00:00'),
    ('date', 'Infinity', '[]', '2024-01-02'),
    ('timestamp', '9999-12-31', '[]', '2024-01-02 00:00:00')
) cases (type, open_end, bounds, expected);

-- A merge reads a day's partition twice, to compare and to merge, and that of the day before not at all.
CREATE FUNCTION rows_read_by_partition(type text, bound text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS zip, src CASCADE;
    EXECUTE format('CREATE TABLE src (id int, dt %s) PARTITION BY RANGE (dt)', type);
    FOR n IN 1 .. 3 LOOP
        EXECUTE format('CREATE TABLE src_%s PARTITION OF src FOR VALUES FROM (%2$L) TO (%3$L);
                        INSERT INTO src SELECT id, %2$L FROM generate_series(1, 1000) id',
                       n, to_char(d(n), bound), to_char(d(n + 1), bound));
    END LOOP;
    PERFORM zip_merge(zip_define('zip', 'src', '{id}', 'dt'), d(1)), merged(2);
    RETURN (SELECT string_agg((pg_stat_get_xact_tuples_returned(('src_' || n)::regclass) / 1000)::text, ' ')
            FROM generate_series(1, 2) n);
END
$$;
SELECT is(rows_read_by_partition(type, bound), '2 2', type)
FROM (VALUES ('date', 'YYYY-MM-DD'), ('int', 'YYYYMMDD'), ('text COLLATE "C"', 'YYYYMMDD'), ('timestamptz', 'YYYY-MM-DD')) v (type, bound);

SELECT * FROM finish();
