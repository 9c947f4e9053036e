-- Describes everything in the schemas "warehouse_catalog" and :schema, and every other member of the
-- extension, one property to a line and with no OIDs.
SET search_path = pg_catalog;

WITH schemas AS (SELECT oid FROM pg_namespace WHERE nspname IN ('warehouse_catalog', :'schema')),
relations AS (SELECT * FROM pg_class WHERE relnamespace IN (TABLE schemas)),
members AS (
    SELECT classid, objid FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'warehouse')),
facts (class, id, properties) AS (
    SELECT classid, objid, '{"member": true}'::jsonb FROM members
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object('owner', nspowner::regrole, 'acl', nspacl)
    FROM pg_namespace WHERE oid IN (TABLE schemas)
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object(
               'owner', proowner::regrole, 'acl', proacl, 'parallel', proparallel,
               'arguments', pg_get_function_arguments(oid),
               'definition', CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END)
    FROM pg_proc WHERE pronamespace IN (TABLE schemas)
    UNION ALL
    SELECT 'pg_proc'::regclass, aggfnoid, to_jsonb(a) || jsonb_build_object(
               'aggtranstype', aggtranstype::regtype, 'aggmtranstype', aggmtranstype::regtype,
               'aggsortop', aggsortop::regoperator)
    FROM pg_aggregate a JOIN pg_proc p ON p.oid = aggfnoid WHERE pronamespace IN (TABLE schemas)
    UNION ALL
    SELECT tableoid, oid, to_jsonb(t) - '{oid, typnamespace, typrelid, typelem, typarray, typdefaultbin}'::text[]
               || jsonb_build_object('typbasetype', typbasetype::regtype, 'labels', ARRAY(
                      SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder))
    FROM pg_type t WHERE typnamespace IN (TABLE schemas)
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object(
               'function', oprcode, 'commutator', oprcom::regoperator, 'negator', oprnegate::regoperator,
               'restrict', oprrest, 'join', oprjoin, 'hashes', oprcanhash, 'merges', oprcanmerge)
    FROM pg_operator WHERE oprnamespace IN (TABLE schemas)
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object('function', castfunc::regprocedure, 'context', castcontext)
    FROM pg_cast WHERE (tableoid, oid) IN (TABLE members)
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object('default', opcdefault, 'members', ARRAY(
               SELECT pg_describe_object(tableoid, oid, 0) FROM pg_amop WHERE amopfamily = opcfamily
               UNION SELECT pg_describe_object(tableoid, oid, 0) FROM pg_amproc WHERE amprocfamily = opcfamily
               ORDER BY 1))
    FROM pg_opclass WHERE opcnamespace IN (TABLE schemas)
    UNION ALL
    SELECT 'pg_class'::regclass, oid, jsonb_build_object(
               'owner', relowner::regrole, 'acl', relacl, 'options', reloptions, 'persistence', relpersistence,
               'replica identity', relreplident, 'row security', ARRAY[relrowsecurity, relforcerowsecurity],
               'view', pg_get_viewdef(oid), 'index', pg_get_indexdef(oid),
               'sequence', (SELECT to_jsonb(s) - 'seqrelid' FROM pg_sequence s WHERE seqrelid = oid),
               'dumped', (SELECT extcondition[array_position(extconfig, relations.oid)] FROM pg_extension
                          WHERE extname = 'warehouse'))
    FROM relations
    UNION ALL
    -- By attnum, since C reads some tables by position: a dropped column leaves a gap that counts.
    SELECT 'pg_class'::regclass, attrelid, jsonb_build_object('column ' || attnum, concat_ws(' ',
               attname, format_type(atttypid, atttypmod), nullif(attcollation, 0)::regcollation,
               CASE WHEN attnotnull THEN 'NOT NULL' END, 'DEFAULT ' || pg_get_expr(adbin, adrelid),
               attidentity, attgenerated, attstorage, attacl, col_description(attrelid, attnum)))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid IN (SELECT oid FROM relations) AND attnum > 0
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object('definition', pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace IN (TABLE schemas)
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object('definition', pg_get_triggerdef(oid), 'enabled', tgenabled)
    FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations) AND NOT tgisinternal
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object('command', polcmd, 'roles', polroles::regrole[],
               'using', pg_get_expr(polqual, polrelid), 'check', pg_get_expr(polwithcheck, polrelid))
    FROM pg_policy
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object(
               'event', evtevent, 'function', evtfoid::regproc, 'enabled', evtenabled, 'tags', evttags)
    FROM pg_event_trigger
    UNION ALL
    SELECT tableoid, oid, jsonb_build_object('version', extversion) FROM pg_extension)
SELECT DISTINCT format('%s: %s = %s', pg_describe_object(class, id, 0), key, value)
FROM facts, jsonb_each(properties || jsonb_build_object(
    'comment', obj_description(id, class::regclass::name),
    'initial acl', (SELECT initprivs FROM pg_init_privs WHERE (classoid, objoid, objsubid) = (class, id, 0))))
WHERE value <> 'null'
ORDER BY 1;
