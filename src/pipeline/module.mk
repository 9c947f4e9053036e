pipeline_SQL = tables.sql upgrade.sql model.sql check.sql run.sql schedule.sql forget.sql erase.sql
