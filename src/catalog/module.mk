catalog_SQL = types.sql catalog.sql tables.sql upgrade.sql edits.sql
