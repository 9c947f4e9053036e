behavior_SQL = types.sql funnel.sql trail.sql dayset.sql cohort.sql upgrade.sql
