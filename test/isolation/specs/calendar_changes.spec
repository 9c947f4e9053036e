# A change reaches other connections with their next snapshot, and changes queue.

setup    { SELECT calendar_define('a'), calendar_define('b'); }
teardown { DELETE FROM warehouse_catalog.calendar_amendments; DELETE FROM warehouse_catalog.calendar_definitions; }

session writer
setup         { BEGIN; }
step set      { SELECT calendar_set('a', '2024-07-01', 'holiday'); }
step a_on_b   { SELECT calendar_define('a', 'b'); }
step commit   { COMMIT; }

session other
step begin_rc { BEGIN; }
step begin_rr { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step ask      { SELECT is_workday('2024-07-01', 'a'); }
step set_too  { SELECT calendar_set('a', '2024-07-01', 'workday'); }
step b_on_a   { SELECT calendar_define('b', 'a'); }
step end      { COMMIT; }

permutation begin_rc ask set ask commit ask end
permutation begin_rr ask set commit ask end ask
permutation set set_too commit ask
permutation a_on_b b_on_a commit
