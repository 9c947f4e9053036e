behavior_SQL = types.sql aggregate.sql funnel.sql trail.sql dayset.sql cohort.sql paths.sql index.sql upgrade.sql
