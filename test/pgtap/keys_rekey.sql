-- rekey: which columns it takes, by what time, and what it refuses.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE customer (sk int PRIMARY KEY, id text, valid_from date, valid_to date, UNIQUE (id, valid_from));
INSERT INTO customer VALUES (-1, NULL, '2024-06-01', NULL), (1, 'A', '2024-01-01', '2024-02-01'), (2, 'A', '2024-02-01', '2024-03-01');
CREATE TABLE item (item_sk int PRIMARY KEY, code text UNIQUE, valid_from date, valid_to date);
CREATE TABLE calendar (day_sk int PRIMARY KEY, month_start date, day date UNIQUE);
INSERT INTO calendar VALUES (1, '2024-01-01', '2024-01-10'), (2, '2024-01-01', '2024-02-10'), (-1, NULL, NULL);
CREATE TABLE sale (n int, buyer bigint REFERENCES customer, payer int REFERENCES customer, item_sk int REFERENCES item,
                   at timestamptz, paid_sk smallint REFERENCES calendar) PARTITION BY LIST (n);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE sale_other PARTITION OF sale DEFAULT;
INSERT INTO sale (n, buyer, payer, at, paid_sk)
VALUES (1, 1, 1, '2024-02-01', 1), (2, 2, 1, '2023-01-01', 2), (3, 1, 1, '2024-03-05', -1), (4, -1, NULL, '2024-02-05', 2), (5, 1, 2, NULL, NULL);

SELECT holds($$SELECT * FROM rekey('sale', 'AT', dry_run => true)$$, '(buyer,2) (payer,1)', 'a dry run counts each column with history');
SELECT holds('SELECT buyer FROM sale ORDER BY n', '(1) (2) (1) (-1) (1)', 'and changes nothing');
SELECT holds($$SELECT * FROM rekey('sale', 'at', '{"payer": {"event_time": "paid_sk"}}')$$, '(buyer,2) (payer,1)', 'each column can have its own time, in a calendar too');
SELECT holds('SELECT buyer, payer FROM sale ORDER BY n', '(2,1) (1,2) (1,1) (-1,) (1,2)', 'facts without a time, a member or a version stay');
SELECT holds($$SELECT * FROM rekey('sale', 'at', '{"payer": null, "buyer": "source_name"}')$$, '(buyer,0)', 'null leaves a column out, and a rerun changes nothing');
SELECT holds($$SELECT * FROM rekey('sale', 'at', '{"payer": null, "buyer": {"closed": "last"}}')$$, '(buyer,1)', '"closed" takes the last version');

CREATE TABLE bare (key numeric, code text, since timestamp, until timestamp);
INSERT INTO bare VALUES (1, 'A', '2024-01-01', '2024-01-31 23:59:59'), (2, 'A', '2024-02-01', NULL);
CREATE TABLE visit (key int, at timestamp, day date, second timestamp(0), note text);
INSERT INTO visit (key, at) VALUES (2, '2024-01-31 23:59:59.5'), (1, '2024-02-01');
CREATE FUNCTION visits(event_time text, entry text) RETURNS text LANGUAGE sql
RETURN format($$rekey('visit', %L, %L)$$, event_time, format('{"key": {"dimension": "bare", "validity": "since, until" %s}}', entry));
\set match ''', "match": {"code": "any"}'''
SELECT fails($$rekey('visit', 'at')$$, '22023 k.visit references no dimension that keeps history%', 'nothing to rekey is an error');
SELECT fails(visits('at', ''), '22023 cannot tell which columns of k.bare are the business key%', 'so is an unknown key');
SELECT fails(visits(event_time, :match), pattern, 'event_time => ' || event_time)
FROM (VALUES ('day', '22023 column "day" of k.visit is coarser than column "since"%'), ('second', '22023 %coarser%'),
             ('note', '42804 %neither a date%'), ('current', '42703 %'), ('at', '22023 %include their ends%')) AS cases (event_time, pattern);
SELECT gives(visits('at', :match || ', "history": {"inclusive": true}'), 'column_name=key updated=2', 'tables without keys, with inclusive ends');
SELECT holds('SELECT key FROM visit ORDER BY at', '(1) (2)', 'get the right versions');

INSERT INTO customer VALUES (3, 'A', '2024-01-20', '2024-02-20');
UPDATE sale SET buyer = 1 WHERE n = 1;
SELECT fails($$rekey('sale', 'at')$$, '21000 more than one row of k.customer has (id)=(A) at 2024-02-01%', 'versions that overlap are an error');

CREATE TABLE pair (id text, valid_from date, valid_to date, sk int, UNIQUE (sk, valid_from), UNIQUE (id, valid_from));
CREATE TABLE paired (sk int, since date, at date, FOREIGN KEY (sk, since) REFERENCES pair (sk, valid_from));
SELECT fails($$rekey('paired', 'at')$$, '0A000 %several columns%', 'a composite foreign key is refused');

SELECT * FROM finish();
ROLLBACK;
