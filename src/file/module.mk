file_SQL = file.sql
