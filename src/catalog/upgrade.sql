-- A connection that still has the library of 0.1.0 would write rows without the new columns, and
-- crash.  It looks this index up by name before it reads or writes any definition, and so stops.
ALTER INDEX warehouse_catalog.definitions_pkey RENAME TO definitions_by_target;
