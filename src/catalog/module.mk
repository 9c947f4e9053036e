catalog_SQL = schema.sql table_id.sql definition.sql ledger.sql
