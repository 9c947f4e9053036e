citus_SQL = shards.sql
