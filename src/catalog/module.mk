catalog_SQL = types.sql catalog.sql tables.sql input_types.sql upgrade.sql edits.sql
