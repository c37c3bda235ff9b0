-- The examples of docs/columns.md
CREATE TABLE sale (ticket int, amount numeric, note text, batch_id int, loaded_on date);
CREATE TABLE till ("Ticket" int, "Net Amount" numeric, batch int);
INSERT INTO till VALUES (1, 9.5, 7);

SELECT inserted FROM starload.load_fact('sale', 'till');

SELECT inserted FROM starload.load_fact('sale', 'till',
    columns => '{"amount": "Net Amount", "note": null}',
    stamp => '{"batch_id": "batch", "loaded_on": "current_date"}');
SELECT ticket, amount, note, batch_id, loaded_on IS NOT NULL AS stamped FROM sale;

DROP TABLE sale, till;
