analysis_SQL = allocate.sql profile.sql
