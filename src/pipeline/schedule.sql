CREATE FUNCTION warehouse_catalog.check_restored_night() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM pg_roles WHERE rolname = NEW.role_name AND pg_has_role(oid, 'USAGE');
    RETURN CASE WHEN FOUND THEN NEW END;
END
$$;
REVOKE ALL ON FUNCTION warehouse_catalog.check_restored_night() FROM PUBLIC;
COMMENT ON FUNCTION warehouse_catalog.check_restored_night() IS
    'admits a row of "nights" only from its role';
CREATE TRIGGER check_role BEFORE INSERT ON warehouse_catalog.nights
    FOR EACH ROW EXECUTE FUNCTION warehouse_catalog.check_restored_night();
ALTER TABLE warehouse_catalog.nights ENABLE ALWAYS TRIGGER check_role;

CREATE PROCEDURE warehouse_nightly(
    at time DEFAULT '00:00', time_zone text DEFAULT NULL, every interval DEFAULT NULL)
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON PROCEDURE warehouse_nightly(time, text, interval) IS
    'once a day from a local time on, runs the days through yesterday and maintains partitions';

CREATE FUNCTION warehouse_schedule(
    at time DEFAULT '02:00', time_zone text DEFAULT NULL, every interval DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_schedule(time, text, interval) IS 'has pg_cron call warehouse_nightly';

CREATE FUNCTION warehouse_unschedule() RETURNS boolean AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_unschedule() IS
    'removes the job of the calling role, and says whether it had one';
