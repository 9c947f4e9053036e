-- What the scripts of the random graphs need.  The variable "clock" is the path of clock.c's library.
CREATE EXTENSION dblink;
CREATE FUNCTION set_clock(timestamptz) RETURNS void AS :'clock' LANGUAGE c STRICT;

-- As a check, this passes, but the nth call after arm(n, ...) interferes with the run.
CREATE SEQUENCE fuse MINVALUE -1000 START 1;
CREATE FUNCTION arm(calls integer, effect text) RETURNS void LANGUAGE sql AS $$
    SELECT setval('public.fuse', -calls), set_config('test.effect', effect, false)
$$;
CREATE FUNCTION interfere() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF nextval('public.fuse') <> 0 THEN
        RETURN false;
    ELSIF current_setting('test.effect') = 'cancel' THEN
        PERFORM pg_cancel_backend(pg_backend_pid()), pg_sleep(10);
    ELSE
        PERFORM public.dblink_exec('slow', 'COMMIT');
    END IF;
    RETURN false;
END $$;

-- Opens the connection "slow", for transactions that stay open across runs.
CREATE PROCEDURE connect_slow_writer() LANGUAGE sql AS $$
    SELECT dblink_connect('slow', format('host=%s port=%s dbname=%s user=%s',
        current_setting('unix_socket_directories'), current_setting('port'), current_database(), current_user))
$$;
