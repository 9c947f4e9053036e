zipper_SQL = zipper.sql
