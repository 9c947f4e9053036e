common_SQL = schema.sql day.sql table_id.sql definition.sql ledger.sql shards.sql
