day_SQL = day.sql
