analysis_SQL = upgrade.sql allocate.sql profile.sql
