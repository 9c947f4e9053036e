-- The lender's live tables.  Rows are overwritten in place, and never deleted.
DROP DATABASE IF EXISTS lender;
CREATE DATABASE lender;
USE lender;

CREATE TABLE provinces (id int PRIMARY KEY, name varchar(40), updated_at datetime NOT NULL);
CREATE TABLE cities (id int PRIMARY KEY, province_id int, name varchar(40), updated_at datetime NOT NULL);
CREATE TABLE staff (
    id int PRIMARY KEY, name varchar(40), sex char(1), born_on date, department varchar(20),
    joined_on date, left_on date, updated_at datetime NOT NULL);

CREATE TABLE products (
    id int PRIMARY KEY, name varchar(40), term int, min_amount decimal(12, 2), max_amount decimal(12, 2),
    annual_rate decimal(7, 4), monthly_rate decimal(7, 4), daily_rate decimal(7, 6), max_annual_rate decimal(7, 4),
    funding_rate decimal(7, 4), penalty_rate decimal(7, 6), compound_rate decimal(7, 6), discount_rate decimal(7, 4),
    service_rate decimal(7, 4), management_rate decimal(7, 4), guarantee_rate decimal(7, 4),
    insurance_rate decimal(7, 4), channel_rate decimal(7, 4), reserve_rate decimal(7, 4), deposit_rate decimal(7, 4),
    prepayment_rate decimal(7, 4), extension_rate decimal(7, 4), collection_rate decimal(7, 4),
    application_fee decimal(8, 2), review_fee decimal(8, 2), credit_report_fee decimal(8, 2), account_fee decimal(8, 2),
    drawdown_fee decimal(8, 2), transfer_fee decimal(8, 2), late_fee decimal(8, 2), returned_payment_fee decimal(8, 2),
    extension_fee decimal(8, 2), cancellation_fee decimal(8, 2),
    updated_at datetime NOT NULL);

CREATE TABLE users (
    id int PRIMARY KEY, id_type varchar(20), channel varchar(60), user_type varchar(20), manager_id int, sex char(1),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
CREATE TABLE ocr_checks (
    id int PRIMARY KEY, user_id int NOT NULL, result varchar(10),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
CREATE TABLE identity_checks LIKE ocr_checks;

CREATE TABLE applications (
    id int PRIMARY KEY, user_id int NOT NULL, amount decimal(12, 2), status varchar(20),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
CREATE TABLE first_reviews (
    id int PRIMARY KEY, user_id int NOT NULL, application_id int, result varchar(10), credit_limit decimal(12, 2),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
CREATE TABLE final_reviews LIKE first_reviews;

CREATE TABLE drawdowns (
    id int PRIMARY KEY, user_id int NOT NULL, product_id int, term int, amount decimal(12, 2), status varchar(20),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
CREATE TABLE drawdown_employers (
    id int PRIMARY KEY, user_id int NOT NULL, drawdown_id int, name varchar(60), monthly_income decimal(12, 2),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
CREATE TABLE drawdown_addresses (
    id int PRIMARY KEY, user_id int NOT NULL, drawdown_id int, city_id int, street varchar(60),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));

CREATE TABLE repayment_plans (
    id int PRIMARY KEY, user_id int NOT NULL, drawdown_id int,
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
CREATE TABLE instalments (
    id int PRIMARY KEY, user_id int NOT NULL, plan_id int, number int, due_on date,
    principal decimal(12, 2), interest decimal(12, 2),
    paid_principal decimal(12, 2), paid_interest decimal(12, 2), waived_interest decimal(12, 2),
    created_at datetime NOT NULL, updated_at datetime NOT NULL, KEY (updated_at));
