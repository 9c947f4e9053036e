ALTER TABLE warehouse_catalog.zipper_definitions ADD inexact_from date CHECK (isfinite(inexact_from));
