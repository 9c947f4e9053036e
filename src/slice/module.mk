slice_SQL = slice.sql
