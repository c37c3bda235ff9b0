-- The recipe of docs/subsets.md.
CREATE SCHEMA app;
CREATE TABLE app.org (id int PRIMARY KEY, name text);
CREATE TABLE app.usr (id int PRIMARY KEY, org_id int NOT NULL REFERENCES app.org, invited_by int REFERENCES app.usr);
CREATE TABLE app.event (org_id int, what text);
CREATE TABLE app.file (kind text, record_id int);
CREATE TABLE app.migration (version text);
CREATE TABLE app.job (payload text);
INSERT INTO app.org VALUES (1, 'Acme'), (2, 'Globex');
INSERT INTO app.usr VALUES (1, 2, NULL), (2, 1, 1), (3, 1, 2), (4, 2, 3);
INSERT INTO app.event VALUES (1, 'joined'), (1, 'paid'), (2, 'joined');
INSERT INTO app.file VALUES ('Org', 1), ('Org', 2), ('Page', 1);
INSERT INTO app.migration VALUES ('1');

SELECT target_table, rows, pulled_in
FROM starload.copy_tables('app.*', 'acme', follow => 'children', filter => $$ {"org": "name = 'Acme'"} $$);

SELECT target_table, rows, pulled_in
FROM starload.copy_tables('app.org', 'acme', follow => 'children', filter => $$ name = 'Acme' $$, dry_run => true);

SELECT target_table, rows, pulled_in
FROM starload.copy_tables('app.*', 'acme', follow => 'children',
    filter => $$ {"org": "name = 'Acme'"} $$,
    whole => 'app.migration',
    exclude => 'app.job',
    links => $$ [
        {"from": "app.event(org_id)", "to": "app.org"},
        {"from": "app.file(record_id)", "to": "app.org", "where": "kind = 'Org'"},
        {"from": "app.usr(invited_by)", "to": null}] $$);
SELECT * FROM acme.usr ORDER BY id;

SET client_min_messages = warning;
DROP SCHEMA app, acme CASCADE;
