ALTER TABLE warehouse_catalog.zipper_definitions
    ADD inexact_from date CHECK (isfinite(inexact_from)),
    ADD sequence text[] NOT NULL DEFAULT '{}',
    ADD deleted_values text[] NOT NULL DEFAULT '{}',
    ADD partial text[] NOT NULL DEFAULT '{}',
    ADD placeholder text,
    ADD max_gap_days integer NOT NULL DEFAULT 1 CHECK (max_gap_days >= 1),
    ADD first_start date CHECK (isfinite(first_start)),
    DROP CONSTRAINT zipper_definitions_check,
    ADD CONSTRAINT zipper_definitions_check CHECK (grain = 'day' OR (changed_at IS NOT NULL AND bounds = '[)'));
DROP FUNCTION zip_define(text, regclass, text[], text, text, text, text, text, text[], text[], text, text, text, text);
