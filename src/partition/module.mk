partition_SQL = partition.sql
