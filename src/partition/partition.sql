CREATE FUNCTION partition_define(
    parent regclass, period text DEFAULT 'day', keep_days integer DEFAULT NULL,
    archive regnamespace DEFAULT NULL, premake integer DEFAULT 3, day_format text DEFAULT NULL,
    bucket_column text DEFAULT NULL, buckets integer DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'warehouse_partition_define' LANGUAGE c;
COMMENT ON FUNCTION partition_define(regclass, text, integer, regnamespace, integer, text, text, integer)
    IS 'says how the partitions of a table are made, and how long they are kept';

CREATE FUNCTION partition_create(parent regclass, day date, through date DEFAULT NULL)
    RETURNS SETOF regclass
    AS 'MODULE_PATHNAME', 'warehouse_partition_create' LANGUAGE c COST 10000 ROWS 10;
COMMENT ON FUNCTION partition_create(regclass, date, date) IS
    'creates the partitions that some days lack, and returns them';

CREATE FUNCTION partition_overwrite(
    parent regclass, query text, day date DEFAULT NULL, force boolean DEFAULT false) RETURNS bigint
    AS 'MODULE_PATHNAME', 'warehouse_partition_overwrite' LANGUAGE c COST 10000;
COMMENT ON FUNCTION partition_overwrite(regclass, text, date, boolean) IS
    'replaces a day, or the days that a query returns, with the rows of the query';

CREATE FUNCTION warehouse_catalog.overwritten_day(
    value anyelement, stored_as anycompatible, table_name text, column_name text, zone text,
    separator text, converts boolean, keeps_time boolean, day date) RETURNS anycompatible
    AS 'MODULE_PATHNAME', 'warehouse_overwritten_day' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.overwritten_day IS
    'checks the day of a new row on a Citus worker, and writes it as its table does';

CREATE FUNCTION partition_retain(
    parent regclass, keep_days integer DEFAULT NULL, today date DEFAULT NULL,
    dry_run boolean DEFAULT false, force boolean DEFAULT false)
    RETURNS TABLE (partition_name text, first_day date, last_day date)
    AS 'MODULE_PATHNAME', 'warehouse_partition_retain' LANGUAGE c COST 10000 ROWS 10;
COMMENT ON FUNCTION partition_retain(regclass, integer, date, boolean, boolean) IS
    'drops or archives the partitions that have expired, and returns them';

CREATE FUNCTION partition_list(parent regclass)
    RETURNS TABLE (partition regclass, first_day date, last_day date,
                   estimated_rows bigint, bytes bigint)
    AS 'MODULE_PATHNAME', 'warehouse_partition_list' LANGUAGE c STRICT COST 10000 ROWS 100;
COMMENT ON FUNCTION partition_list(regclass) IS 'the partitions of a table, oldest first';

CREATE PROCEDURE partition_maintain()
    AS 'MODULE_PATHNAME', 'warehouse_partition_maintain' LANGUAGE c;
COMMENT ON PROCEDURE partition_maintain() IS
    'creates and expires the partitions of every defined table, committing as it goes';
