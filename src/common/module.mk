common_SQL = schema.sql
