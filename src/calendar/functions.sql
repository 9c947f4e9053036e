CREATE FUNCTION is_workday(day date, calendar text) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT warehouse_catalog.calendar_support;
COMMENT ON FUNCTION is_workday(date, text) IS 'whether the day is worked, make-up workdays included';

CREATE FUNCTION day_kind(day date, calendar text) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT warehouse_catalog.calendar_support;
COMMENT ON FUNCTION day_kind(date, text) IS 'workday, makeup_workday, weekend, day_off or holiday';

CREATE FUNCTION holiday_name(day date, calendar text) RETURNS text
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT warehouse_catalog.calendar_support;
COMMENT ON FUNCTION holiday_name(date, text) IS 'the holiday that the day belongs to, or NULL';

CREATE FUNCTION add_workdays(day date, n integer, calendar text) RETURNS date
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT warehouse_catalog.calendar_support;
COMMENT ON FUNCTION add_workdays(date, integer, text) IS
    'the n-th workday after the day, or before it if n is negative';

CREATE FUNCTION workdays_between(first date, last date, calendar text) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE
    SUPPORT warehouse_catalog.calendar_support;
COMMENT ON FUNCTION workdays_between(date, date, text) IS
    'the workdays from first up to, not including, last';

CREATE FUNCTION fiscal_period(day date, fiscal text,
    OUT year integer, OUT quarter integer, OUT period integer, OUT week integer,
    OUT year_start date, OUT year_end date, OUT period_start date, OUT period_end date)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE COST 5
    SUPPORT warehouse_catalog.calendar_support;
COMMENT ON FUNCTION fiscal_period(date, text) IS 'where the day lies in a fiscal year';

CREATE FUNCTION lunar_date(day date,
    OUT year integer, OUT month integer, OUT day_of_month integer, OUT is_leap boolean)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 3;
COMMENT ON FUNCTION lunar_date(date) IS 'the day in the Chinese lunar calendar';

CREATE FUNCTION warehouse_catalog.calendar_days_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION warehouse_catalog.calendar_days_support IS 'planner support for calendar_days';

CREATE FUNCTION calendar_days(first date, last date, calendar text = NULL, fiscal text = NULL)
    RETURNS SETOF @extschema@.calendar_day
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE COST 20
    SUPPORT warehouse_catalog.calendar_days_support;
COMMENT ON FUNCTION calendar_days(date, date, text, text) IS
    'a date dimension: one row for each day from first through last';

CREATE FUNCTION calendar_define(name text, base text = NULL, weekend integer[] = NULL,
    known_through date = NULL, known_from date = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calendar_define(text, text, integer[], date, date) IS
    'makes a holiday calendar, or changes the given settings of one';

CREATE FUNCTION calendar_set(calendar text, day date, kind text, name text = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calendar_set(text, date, text, text) IS 'sets the kind and name of one day';

CREATE FUNCTION calendar_unset(calendar text, day date) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calendar_unset(text, date) IS 'undoes calendar_set; false if the day was not set';

CREATE FUNCTION calendar_drop(name text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calendar_drop(text) IS
    'removes a holiday calendar, or every amendment of a built-in one';

CREATE FUNCTION fiscal_define(name text, pattern text = 'months', end_month integer = 12,
    end_weekday integer = 6, end_rule text = 'last', named_by text = 'end',
    extra_week_period integer = NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION fiscal_define(text, text, integer, integer, text, text, integer) IS
    'makes or replaces a fiscal calendar';

CREATE FUNCTION fiscal_drop(name text) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION fiscal_drop(text) IS 'removes a fiscal calendar';

CREATE FUNCTION calendar_publish() RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calendar_publish() IS
    'gives Citus workers the calendars that were changed before there were any';
