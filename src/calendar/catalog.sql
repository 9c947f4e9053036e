-- Unlike regrole, this lets a dump be restored where one of its roles is missing.
CREATE TYPE warehouse_catalog.calendar_owner;
CREATE FUNCTION warehouse_catalog.calendar_owner_in(cstring) RETURNS warehouse_catalog.calendar_owner
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION warehouse_catalog.calendar_owner_out(warehouse_catalog.calendar_owner) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE TYPE warehouse_catalog.calendar_owner (
    INPUT = warehouse_catalog.calendar_owner_in,
    OUTPUT = warehouse_catalog.calendar_owner_out,
    LIKE = pg_catalog.oid
);
COMMENT ON TYPE warehouse_catalog.calendar_owner IS 'a role, or the empty string if it is gone';
COMMENT ON FUNCTION warehouse_catalog.calendar_owner_in IS 'I/O';
COMMENT ON FUNCTION warehouse_catalog.calendar_owner_out IS 'I/O';

-- store.c knows these tables' columns by position.  There are no foreign keys, because a
-- parallel restore fills the tables in any order.
CREATE TABLE warehouse_catalog.calendar_definitions (
    name text COLLATE "C" PRIMARY KEY,
    owner warehouse_catalog.calendar_owner,
    base text COLLATE "C",
    weekend integer[] CHECK (weekend OPERATOR(pg_catalog.<@) '{1,2,3,4,5,6,7}' AND
                             NOT weekend OPERATOR(pg_catalog.@>) '{1,2,3,4,5,6,7}'),
    known_through date CHECK (known_through BETWEEN '1970-01-01' AND '2199-12-31')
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

CREATE FUNCTION warehouse_catalog.calendar_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION warehouse_catalog.calendar_support IS
    'refuses a query that Citus workers would answer from outdated calendars';

CREATE FUNCTION warehouse_catalog.calendar_rows_changing() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.calendar_rows_changing IS
    'lets only administrators write calendar rows directly, and announces the change';

-- INSERT is granted for pg_restore; the trigger decides who may use it.
DO $$
DECLARE
    stored regclass;
BEGIN
    FOREACH stored IN ARRAY '{warehouse_catalog.calendar_definitions,
                              warehouse_catalog.calendar_amendments,
                              warehouse_catalog.fiscal_definitions}'::regclass[] LOOP
        EXECUTE pg_catalog.format('
            CREATE TRIGGER changing BEFORE INSERT OR UPDATE OR DELETE ON %1$s
                FOR EACH ROW EXECUTE FUNCTION warehouse_catalog.calendar_rows_changing();
            CREATE TRIGGER emptying BEFORE TRUNCATE ON %1$s
                EXECUTE FUNCTION warehouse_catalog.calendar_rows_changing();
            ALTER TABLE %1$s ENABLE ALWAYS TRIGGER changing, ENABLE ALWAYS TRIGGER emptying;
            GRANT SELECT, INSERT ON %1$s TO PUBLIC', stored);
        PERFORM pg_catalog.pg_extension_config_dump(stored, '');
    END LOOP;
END
$$;

CREATE FUNCTION warehouse_catalog.calendar_list(
    OUT name text, OUT base text, OUT weekend integer[], OUT first_day date, OUT last_day date,
    OUT built_in boolean, OUT owner text) RETURNS SETOF record
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE ROWS 25;
COMMENT ON FUNCTION warehouse_catalog.calendar_list IS 'the rows of warehouse_catalog.calendars';

CREATE VIEW warehouse_catalog.calendars AS
    SELECT * FROM warehouse_catalog.calendar_list() ORDER BY name COLLATE "C";
COMMENT ON VIEW warehouse_catalog.calendars IS 'every holiday calendar, and the days it knows';
GRANT SELECT ON warehouse_catalog.calendars TO PUBLIC;
