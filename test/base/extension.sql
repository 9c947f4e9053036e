-- What every object of the extension must have.  Each check lists the objects that lack it.
SELECT plan(8);

CREATE TEMPORARY VIEW members AS
SELECT classid, objid, pg_describe_object(classid, objid, 0) AS name
FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'warehouse');

CREATE TEMPORARY VIEW routines AS
SELECT m.name, p.* FROM members m JOIN pg_proc p ON m.classid = 'pg_proc'::regclass AND p.oid = m.objid;

SELECT set_has(
    'SELECT classid::regclass::text FROM members',
    $$VALUES ('pg_proc'), ('pg_type'), ('pg_operator'), ('pg_class'), ('pg_namespace')$$,
    'the checks below see the objects');

-- The row type of a table or view, and an array type, are described by what they come from.
SELECT is_empty($$
    SELECT m.name
    FROM members m
    LEFT JOIN pg_type t ON m.classid = 'pg_type'::regclass AND t.oid = m.objid
    LEFT JOIN pg_class c ON c.oid = CASE m.classid WHEN 'pg_class'::regclass THEN m.objid ELSE t.typrelid END
    WHERE CASE m.classid::regclass::text
              WHEN 'pg_type' THEN t.typcategory <> 'A' AND coalesce(c.relkind, 'c') = 'c'
              WHEN 'pg_class' THEN c.relkind IN ('r', 'v')
              ELSE m.classid::regclass::text IN ('pg_proc', 'pg_operator', 'pg_namespace')
          END
      AND obj_description(m.objid, m.classid::regclass::name) IS NULL
$$, 'every routine, type, operator, table and view has a comment');

SELECT is_empty($$SELECT name FROM routines WHERE provolatile = 'v' AND proparallel = 's' AND prorettype <> 'internal'::regtype$$,
    'nothing volatile runs in a parallel worker');

-- PostgreSQL lists every aggregate as immutable, even one whose final function is volatile.
SELECT is_empty($$
    SELECT name FROM routines
    WHERE provolatile = 'i' AND proparallel <> 's'
      AND oid NOT IN (SELECT aggfnoid FROM pg_aggregate JOIN pg_proc f ON f.oid = aggfinalfn WHERE f.provolatile = 'v')
$$, 'nothing immutable prevents a parallel plan');

SELECT is_empty($$
    SELECT r.name FROM routines r JOIN pg_aggregate a ON a.aggfnoid = r.oid
    WHERE r.pronamespace <> 'warehouse_catalog'::regnamespace
      AND (a.aggcombinefn = 0 OR (a.aggtranstype = 'internal'::regtype AND a.aggserialfn = 0))
$$, 'every aggregate can be split among workers');

SELECT is_empty($$
    SELECT r.name FROM routines r JOIN pg_language l ON l.oid = r.prolang
    WHERE l.lanname NOT IN ('c', 'internal') AND r.prosqlbody IS NULL
      AND coalesce(r.proconfig::text, '') NOT LIKE '%search_path=%pg_temp%'
$$, 'no body is looked up in the caller''s search path');

-- A function of exact types in the extension's schema would be chosen over these, even at installation.
SELECT is_empty($$
    SELECT DISTINCT call[1]
    FROM pg_extension e, pg_config c,
         regexp_matches(pg_read_file(format('%s/extension/warehouse--%s.sql', c.setting, e.extversion)),
                        '[^.\w](\w+)\(', 'g') AS call
    WHERE e.extname = 'warehouse' AND c.name = 'SHAREDIR' AND call[1] IN (
        SELECT p.proname FROM pg_proc p JOIN pg_type t ON t.oid = ANY (p.proargtypes)
        WHERE p.pronamespace = 'pg_catalog'::regnamespace AND t.typname LIKE 'any%')
$$, 'the install script qualifies every polymorphic function that it calls');

CREATE FUNCTION pg_temp.survives(call text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE call;
    RETURN true;
EXCEPTION WHEN OTHERS THEN
    RETURN left(SQLSTATE, 2) <> 'XX' AND SQLSTATE NOT IN ('42601', '42725', '42883');
END
$$;

SELECT is_empty($$
    SELECT call
    FROM routines r, LATERAL (
        SELECT format('SELECT %s(%s) %s', r.oid::regproc, string_agg('NULL::' || type::regtype, ', ' ORDER BY n),
                      CASE r.prokind WHEN 'w' THEN 'OVER ()' END)
        FROM unnest(r.proargtypes) WITH ORDINALITY AS arguments (type, n)
        HAVING bool_and(type NOT IN (SELECT oid FROM pg_type WHERE typtype = 'p'))
    ) AS calls (call)
    WHERE NOT r.proisstrict AND r.prokind <> 'p' AND r.oid NOT IN (SELECT aggtransfn FROM pg_aggregate)
      AND NOT pg_temp.survives(call)
$$, 'what is not strict answers NULL arguments, or refuses them with an error for users');

SELECT * FROM finish();
