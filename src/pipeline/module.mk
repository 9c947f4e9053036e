pipeline_SQL = model.sql run.sql schedule.sql
