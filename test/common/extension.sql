SELECT plan(1);
SELECT has_schema('warehouse_catalog');
SELECT * FROM finish();
