citus_SQL = upgrade.sql shards.sql
