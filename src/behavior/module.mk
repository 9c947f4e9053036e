behavior_SQL = types.sql upgrade.sql funnel.sql trail.sql dayset.sql cohort.sql
