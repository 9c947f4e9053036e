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

CREATE TYPE calendar_day AS (
    day date,
    day_id integer,
    year integer,
    quarter integer,
    month integer,
    day_of_month integer,
    day_of_year integer,
    iso_year integer,
    iso_week integer,
    weekday integer,
    week_start date,
    week_end date,
    month_start date,
    month_end date,
    quarter_start date,
    quarter_end date,
    kind text,
    is_workday boolean,
    holiday_name text,
    workday_number integer,
    fiscal_year integer,
    fiscal_quarter integer,
    fiscal_period integer,
    fiscal_week integer,
    fiscal_year_start date,
    fiscal_year_end date,
    fiscal_period_start date,
    fiscal_period_end date,
    lunar_year integer,
    lunar_month integer,
    lunar_day integer,
    lunar_is_leap boolean
);
COMMENT ON TYPE calendar_day IS 'one row of a date dimension';
