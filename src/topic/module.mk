topic_SQL = topic.sql
