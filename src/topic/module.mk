topic_SQL = tables.sql upgrade.sql topic.sql
