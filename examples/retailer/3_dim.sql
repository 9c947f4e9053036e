-- DIM: every change is a version, from its moment up to the next.  Each zipper follows the change
-- log, the rows that came as files, and one fallback member for the facts that lack theirs.
CREATE SCHEMA dim;

CREATE VIEW ods.category_changes AS
SELECT product_category_name AS category_id, product_category_name_english AS category, changed_at, deleted
FROM cdc.categories
UNION ALL SELECT product_category_name, product_category_name_english, delivered_at, false FROM stg.categories
UNION ALL SELECT 'other category', 'other category', '2000-01-01', false;

CREATE VIEW ods.product_changes AS
SELECT product_id, product_category_name AS category_id, product_photos_qty AS photos,
       product_weight_g AS weight_g, changed_at, deleted
FROM cdc.products
UNION ALL SELECT product_id, product_category_name, product_photos_qty, product_weight_g, delivered_at, false
          FROM stg.products
UNION ALL SELECT 'other product', 'other category', NULL, NULL, '2000-01-01', false;

CREATE VIEW ods.seller_changes AS
SELECT seller_id, seller_city AS city, seller_state AS state, changed_at, deleted FROM cdc.sellers
UNION ALL SELECT seller_id, seller_city, seller_state, delivered_at, false FROM stg.sellers
UNION ALL SELECT 'other seller', 'other city', '--', '2000-01-01', false;

CREATE VIEW ods.member_changes AS
SELECT member_id, level, city, state, changed_at, deleted FROM cdc.members
UNION ALL SELECT 'other member', 'none', 'other city', '--', '2000-01-01', false;

CREATE INDEX ON stg.products (delivered_at);

SELECT zip_define('dim.categories', 'ods.category_changes', key => '{category_id}', grain => 'instant',
                  changed_at => 'changed_at', deleted_column => 'deleted');
SELECT zip_define('dim.products', 'ods.product_changes', key => '{product_id}', grain => 'instant',
                  changed_at => 'changed_at', deleted_column => 'deleted');
SELECT zip_define('dim.sellers', 'ods.seller_changes', key => '{seller_id}', grain => 'instant',
                  changed_at => 'changed_at', deleted_column => 'deleted');
SELECT zip_define('dim.members', 'ods.member_changes', key => '{member_id}', grain => 'instant',
                  changed_at => 'changed_at', deleted_column => 'deleted');
