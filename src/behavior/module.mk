behavior_SQL = funnel.sql trail.sql dayset.sql cohort.sql
