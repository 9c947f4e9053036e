ALTER TABLE warehouse_catalog.topics
    ADD base_day date CHECK (base_day = '-infinity' OR base_day BETWEEN '0001-01-01' AND '9999-12-31'),
    ADD recovered_through date CHECK (recovered_through BETWEEN '0001-01-01' AND '9999-12-31'),
    ADD kept_day date CHECK (kept_day BETWEEN '0001-01-01' AND '9999-12-31'),
    ADD kept_until date,
    ADD kept_cause text CHECK (kept_cause IS NULL OR kept_day IS NOT NULL);
