upsert_SQL = upsert.sql
