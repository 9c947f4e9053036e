zipper_SQL = tables.sql upgrade.sql zipper.sql
