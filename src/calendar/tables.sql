-- store.c knows these tables' columns by position.  There are no foreign keys, because a
-- parallel restore fills the tables in any order.
CREATE TABLE warehouse_catalog.calendar_definitions (
    name text COLLATE "C" CONSTRAINT calendar_definitions_by_name PRIMARY KEY,
    owner warehouse_catalog.calendar_owner,
    base text COLLATE "C",
    weekend integer[] CHECK (weekend OPERATOR(pg_catalog.<@) '{1,2,3,4,5,6,7}' AND
                             NOT weekend OPERATOR(pg_catalog.@>) '{1,2,3,4,5,6,7}'),
    known_through date CHECK (known_through BETWEEN '1970-01-01' AND '2199-12-31'),
    known_from date CHECK (known_from BETWEEN '1970-01-01' AND '2199-12-31')
);
COMMENT ON TABLE warehouse_catalog.calendar_definitions IS
    'what calendar_define() was told; a row with no owner amends a built-in calendar';

CREATE TABLE warehouse_catalog.calendar_amendments (
    calendar text COLLATE "C",
    day date,
    kind text NOT NULL CHECK (kind IN ('workday', 'makeup_workday', 'weekend', 'day_off', 'holiday')),
    name text,
    PRIMARY KEY (calendar, day)
);
COMMENT ON TABLE warehouse_catalog.calendar_amendments IS 'what calendar_set() was told';

CREATE TABLE warehouse_catalog.fiscal_definitions (
    name text COLLATE "C" PRIMARY KEY,
    owner warehouse_catalog.calendar_owner NOT NULL,
    pattern text NOT NULL CHECK (pattern IN ('months', '4-4-5', '4-5-4', '5-4-4', '13x4')),
    end_month integer NOT NULL CHECK (end_month BETWEEN 1 AND 12),
    end_weekday integer NOT NULL CHECK (end_weekday BETWEEN 1 AND 7),
    end_rule text NOT NULL CHECK (end_rule IN ('last', 'nearest')),
    named_by text NOT NULL CHECK (named_by IN ('end', 'start')),
    extra_week_period integer
        CHECK (extra_week_period BETWEEN 1 AND CASE pattern WHEN '13x4' THEN 13 ELSE 12 END),
    CHECK ((extra_week_period IS NULL) = (pattern = 'months'))
);
COMMENT ON TABLE warehouse_catalog.fiscal_definitions IS 'what fiscal_define() was told';

CREATE TABLE warehouse_catalog.calendar_version (stamp bigint PRIMARY KEY);
COMMENT ON TABLE warehouse_catalog.calendar_version IS
    'changes with every calendar, so that connections know when to read them again';

-- On Citus these become reference tables, for the workers to read.  Elsewhere they stay empty.
DO $$
DECLARE
    stored text;
BEGIN
    FOREACH stored IN ARRAY '{calendar_version, calendar_definitions, calendar_amendments,
                              fiscal_definitions}'::text[] LOOP
        EXECUTE pg_catalog.format('
            CREATE TABLE warehouse_catalog.%1$s_copy (LIKE warehouse_catalog.%1$s) USING heap;
            ALTER TABLE warehouse_catalog.%1$s_copy REPLICA IDENTITY FULL;
            COMMENT ON TABLE warehouse_catalog.%1$s_copy IS ''%1$s, for Citus workers''', stored);
    END LOOP;
END
$$;
