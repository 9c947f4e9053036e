ALTER TABLE warehouse_catalog.models
    ADD follows text[] NOT NULL DEFAULT '{}',
    ADD deleted_column text,
    ADD deleted_values text[] NOT NULL DEFAULT '{}';

ALTER TABLE warehouse_catalog.checks
    ADD severity text NOT NULL DEFAULT 'error' CHECK (severity IN ('error', 'warn')),
    ADD tried_at timestamptz DEFAULT 'epoch';

ALTER TABLE warehouse_catalog.marks
    DROP CONSTRAINT marks_state_check,
    ADD CHECK (state IN ('fresh', 'kept', 'stale', 'waiting', 'blocked', 'held', 'failed')),
    ADD cause text,
    ADD corrected boolean NOT NULL DEFAULT false,
    ADD partial boolean NOT NULL DEFAULT false,
    ADD pin text CHECK (pin IN ('accepted', 'copy', 'definition', 'live')),
    ADD flaw text;
COMMENT ON TABLE warehouse_catalog.marks IS 'what is known of a day that is not simply built';
COMMENT ON TABLE warehouse_catalog.cursors IS
    'from 0.1.0: the last change to each input that a node had seen';

DROP FUNCTION model_define(text, text, text, text, text[], text, integer, integer, date);
DROP FUNCTION check_define(regclass, text, text);
DROP FUNCTION warehouse_lineage();
DROP PROCEDURE warehouse_run(date, date, text[], text[], boolean);
DROP PROCEDURE warehouse_nightly(time, text);
DROP FUNCTION warehouse_schedule(time, text);

-- Users' views may stand on "status", so it lets go of its function without being dropped.
CREATE OR REPLACE VIEW warehouse_catalog.status AS
SELECT NULL::regclass AS target, NULL::text AS kind, NULL::text AS state, NULL::date AS newest_day,
       0 AS days_behind, 0 AS stale_days, 0 AS failed_days, 0 AS blocked_days, 0 AS missing_days,
       NULL::timestamptz AS built_at;
DROP FUNCTION warehouse_catalog.node_status();
