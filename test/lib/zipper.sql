-- Short ways to say what a zipper holds.  Days are numbered from 2024-01-01, which is 1.

CREATE FUNCTION d(n integer) RETURNS date IMMUTABLE RETURN date '2023-12-31' + n;

-- Such as '1:a[1,2] 1:b[3,]'.
CREATE FUNCTION history(zipper regclass DEFAULT NULL, value text DEFAULT 'val') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format($q$
        SELECT coalesce(string_agg(format('%%s:%%s[%%s,%%s]', id, %s, start_dt - d(0),
                                          nullif(end_dt, '9999-12-31') - d(0)),
                                   ' ' ORDER BY id, start_dt), '')
        FROM %s$q$, value, coalesce(zipper::text, 'zip')) INTO result;
    RETURN result;
END
$$;

-- Such as '(1,0,0,2)': inserted, changed, deleted, unchanged.
CREATE FUNCTION merged(n integer, force boolean DEFAULT false) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN zip_merge(to_regclass('zip'), d(n), force)::text;
END
$$;

-- Starts again with an empty source, and a zipper with these further arguments.
CREATE PROCEDURE fresh(arguments text DEFAULT '', columns text DEFAULT 'id int, val text, dt date',
                       target text DEFAULT '')
LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS zip, src CASCADE;
    EXECUTE format('CREATE TABLE src (%s); %s', columns, target);
    EXECUTE format($q$SELECT zip_define('zip', 'src', '{id}', day_column => 'dt' %s)$q$,
                   coalesce(', ' || nullif(arguments, ''), ''));
END
$$;
