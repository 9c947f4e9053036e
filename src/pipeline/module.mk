pipeline_SQL = tables.sql upgrade.sql model.sql run.sql schedule.sql forget.sql
