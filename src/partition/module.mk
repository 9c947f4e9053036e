partition_SQL = tables.sql upgrade.sql partition.sql
