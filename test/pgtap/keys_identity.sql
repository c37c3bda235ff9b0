-- Facts whose key holds a version, misses in a key, null keys and closed members.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE account (sk serial PRIMARY KEY, bank text, id int, city text, valid_from date, valid_to date, UNIQUE (bank, id, valid_from));
CREATE TABLE calendar (day_sk int PRIMARY KEY, day date UNIQUE);
INSERT INTO calendar VALUES (10, '2024-01-10'), (20, '2024-01-20');
CREATE FUNCTION change(at date, city text) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT FROM load_dimension('account', format($$SELECT 'b' AS bank, 1 AS id, %L AS city, date %L AS at$$, city, at), changed_at => 'at');
END;
CREATE TABLE staged AS SELECT 'b' AS bank, 1 AS id, day, 7 AS ticket, 100 AS amount FROM calendar;
CREATE TABLE by_day (sk int REFERENCES account, day date, amount int, PRIMARY KEY (sk, day));
CREATE TABLE by_calendar (sk int REFERENCES account, day_sk int REFERENCES calendar, amount int, PRIMARY KEY (day_sk, sk));
CREATE TABLE by_ticket (sk int REFERENCES account, ticket int, amount int);
CREATE FUNCTION ticket(identity text) RETURNS text LANGUAGE sql
RETURN format($$load_fact('by_ticket', 'SELECT * FROM staged WHERE day = ''2024-01-20''', key => 'ticket, sk', event_time => 'day', lookups => %L)$$,
              '{"sk": {"identity": "' || identity || '"}}');
\set day '$$load_fact(''by_day'', ''staged'', key => ''sk, day'', overwrite => ''*'', event_time => ''day'')$$'
\set calendar '$$load_fact(''by_calendar'', ''staged'', key => ''sk, day_sk'', event_time => ''day'')$$'

SELECT change('2024-01-01', 'Oslo') \gset
SELECT gives(:day, 'staged=2 inserted=2', 'a key with the event time');
SELECT gives(:calendar, 'staged=2 inserted=2', 'a key with its calendar key');
SELECT fails(ticket(NULL), '22023 cannot tell whether column "sk" in the key of k.by_ticket means a member or a version%"identity"%', 'any other key asks');
SELECT fails($$load_fact('by_day', 'staged', key => 'sk, day', event_time => 'current')$$, '22023 %a member or a version%', 'and so does the current version');
SELECT fails(ticket('row'), '22023 invalid value for identity%', 'identity has two values');
SELECT gives(ticket('member'), 'staged=1 inserted=1', 'identity answers');

SELECT change('2024-01-15', 'Rome') \gset
SELECT gives(replace(:day, 'key =>', 'dry_run => true, key =>'), 'staged=2 updated=1 existing=1', 'a dry run after a late change');
SELECT gives(:day, 'staged=2 updated=1 existing=1', 'a rerun moves the fact');
SELECT gives(:day, 'staged=2 existing=2', 'once');
SELECT holds('TABLE by_day ORDER BY day', '(1,2024-01-10,100) (2,2024-01-20,100)', 'to the right version');
UPDATE staged SET amount = 5;
SELECT gives(:calendar, 'staged=2 updated=1 existing=1', 'without overwrite too');
SELECT holds('TABLE by_calendar ORDER BY day_sk', '(1,10,100) (2,20,100)', 'where nothing else changes');
SELECT gives(ticket('member'), 'staged=1 updated=1', 'a member is one fact');
SELECT change('2024-01-18', 'Bern') \gset
SELECT gives(ticket('version'), 'staged=1 inserted=1', 'and each version is another');
SELECT holds('SELECT sk FROM by_ticket ORDER BY sk', '(2) (3)', 'as was asked');
SELECT fails($$load_fact('by_ticket', 'staged', key => 'ticket, sk', event_time => 'day', lookups => '{"sk": {"identity": "member"}}')$$,
    '21000 business key (bank, id, ticket)=(b, 1, 7) has conflicting rows%', 'two versions of a member are one key');

SELECT gives($$load_fact('by_day', 'SELECT * FROM staged WHERE day = ''2024-01-20''', key => 'sk, day', event_time => 'day', deleted_when => 'true')$$,
    'staged=1 deleted=1', 'a delete finds its fact on a version that no longer holds');
SELECT gives($$load_fact('by_calendar', 'SELECT * FROM staged WHERE day = ''2024-01-20''', key => 'sk, day_sk', event_time => 'day', on_absent => 'delete')$$,
    'staged=1 updated=1 deleted=1', 'and such a fact is not absent');

CREATE TABLE card (card_sk serial PRIMARY KEY, sk int REFERENCES account, number int, UNIQUE (sk, number));
\set card '$$load_dimension(''card'', ''SELECT ''''b'''' AS bank, 1 AS id, 1 AS number'', as_of => %L, lookups => %L)$$'
SELECT fails(format(:card, '2024-01-02', NULL), '22023 %a member or a version%', 'a snowflake''s key asks too');
SELECT gives(format(:card, '2024-01-02', '{"sk": {"identity": "member"}}'), 'staged=1 inserted=1 keys=1..1', 'and by member');
SELECT gives(format(:card, '2024-02-02', '{"sk": {"identity": "member"}}'), 'staged=1 existing=1', 'it outlasts the parent''s versions');

-- A miss in a key column
CREATE TABLE item (item_sk serial PRIMARY KEY, item_id text UNIQUE);
INSERT INTO item VALUES (-1, '?'), (1, 'A');
CREATE TABLE line (ticket int, item_sk int REFERENCES item);
\set lines '$$load_fact(''line'', ''SELECT 1 AS ticket, unnest(''''%s''''::text[]) AS item_id'', key => %L, %s)$$'
SELECT fails(format(:lines, '{B,C}', 'ticket, item_sk', policy), '23503 %2 rows have no member%The column is in the key%', policy)
FROM unnest(ARRAY[$$on_missing => 'unknown'$$, $$on_missing => 'null'$$, $$lookups => '{"item_sk": {"on_missing": "unknown"}}'$$]) AS policy;
SELECT gives(format(:lines, '{B}', 'ticket', $$on_missing => 'unknown'$$), 'staged=1 inserted=1 missing={"item_sk": 1}', 'outside the key the policy holds');
SELECT gives(format(:lines, '{A}', 'ticket, item_sk', $$on_missing => 'unknown'$$), 'staged=1 inserted=1', 'and without a miss nothing is wrong');

-- A wholly null business key
CREATE TABLE junk (junk_sk serial PRIMARY KEY, gift boolean, pay int, UNIQUE (gift, pay));
INSERT INTO junk (gift, pay) SELECT NULL, nullif(n, 2) FROM generate_series(1, 3000) AS n;
ANALYZE junk;
CREATE TABLE strict_sale (junk_sk int NOT NULL REFERENCES junk);
CREATE TABLE loose_sale (junk_sk int REFERENCES junk);
CREATE TABLE flags AS SELECT NULL::boolean AS gift, unnest('{NULL,1,NULL}'::int[]) AS pay;
SELECT FROM load_fact('strict_sale', 'flags'), load_fact('loose_sale', 'flags') AS l \gset
SELECT holds('TABLE strict_sale', '(2) (1) (2)', 'finds its member if the column cannot be null');
SELECT holds('TABLE loose_sale', '() (1) ()', 'and else gives a null');
INSERT INTO junk VALUES (-1, NULL, NULL);
SELECT gives($$load_fact('strict_sale', 'flags')$$, 'staged=3 inserted=3', 'the unknown member, below key 1, is not such a member');
INSERT INTO junk (gift) VALUES (NULL);
SELECT gives($$load_fact('strict_sale', 'flags', on_missing => 'unknown')$$, 'staged=3 inserted=3 missing={"junk_sk": 2}', 'among two it is a miss');

-- Closed members
UPDATE account SET valid_to = '2024-02-01' WHERE sk = 3;
INSERT INTO account VALUES (4, 'b', 1, 'Kiel', '2024-03-01', '2024-04-01');
CREATE TABLE after (sk int REFERENCES account, day date);
CREATE TABLE late AS SELECT 'b' AS bank, 1 AS id, unnest('{2024-02-10,2024-04-01}'::date[]) AS day;
SELECT fails(format($$load_fact('after', 'late', event_time => 'day', on_missing => %L)$$, policy),
    '23503 %(b, 1) at 2024-02-10 (closed)%"closed": "last"%', 'a miss says that the member is closed, under ' || policy)
FROM unnest('{error,infer}'::text[]) AS policy;
SELECT FROM load_fact('after', 'late', event_time => 'day', lookups => '{"sk": {"closed": "last"}}') \gset
SELECT FROM load_fact('after', 'late', event_time => 'current', lookups => '{"sk": {"closed": "last"}}') \gset
SELECT holds('SELECT sk FROM after', '(3) (4) (4) (4)', '"last" takes the last version before the time');

SELECT * FROM finish();
ROLLBACK;
