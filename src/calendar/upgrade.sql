DROP FUNCTION calendar_define(text, text, integer[], date);

ALTER TABLE warehouse_catalog.calendar_definitions
    ADD COLUMN known_from date CHECK (known_from BETWEEN '1970-01-01' AND '2199-12-31');

-- This stops a connection that still has the library of 0.1.0, as in catalog/upgrade.sql.
ALTER INDEX warehouse_catalog.calendar_definitions_pkey RENAME TO calendar_definitions_by_name;

-- Citus may send this to the workers as text, so it stands alone.  Their own upgrade then finds it done.
DO $$
BEGIN
    EXECUTE 'ALTER TABLE warehouse_catalog.calendar_definitions_copy ADD COLUMN IF NOT EXISTS known_from date';
END
$$;
