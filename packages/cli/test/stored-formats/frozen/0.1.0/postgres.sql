SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA _segmentstream;
CREATE SCHEMA _segmentstream_secrets;
CREATE SCHEMA bronze;
CREATE SCHEMA gold;
CREATE SCHEMA silver;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE _segmentstream.dead_letters (
    sequence bigint NOT NULL,
    table_schema text,
    table_name text,
    id text,
    run_id text,
    partition_key text,
    scope text,
    origin text,
    column_name text,
    reason text,
    raw text,
    hint text,
    row_key text,
    rejected_at timestamp with time zone,
    superseded boolean
);
ALTER TABLE _segmentstream.dead_letters ALTER COLUMN sequence ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME _segmentstream.dead_letters_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE _segmentstream.format (
    version integer,
    _ss_collated text COLLATE pg_catalog."C.utf8"
);
CREATE TABLE _segmentstream.leases (
    table_key text NOT NULL,
    token text,
    holder text,
    expires_at timestamp with time zone
);
CREATE TABLE _segmentstream.ledger (
    sequence bigint,
    committed_at timestamp with time zone DEFAULT clock_timestamp(),
    commit_id text,
    run_id text,
    pipeline text,
    asset text,
    table_schema text,
    table_name text,
    shape text,
    anew boolean,
    scope text,
    fingerprint text,
    partition_key text,
    row_count bigint,
    version text,
    inputs text
);
CREATE SEQUENCE _segmentstream.ledger_sequence
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE _segmentstream.run_records (
    run_id text NOT NULL,
    key text NOT NULL,
    value text,
    stored_at timestamp with time zone DEFAULT now()
);
CREATE TABLE _segmentstream.state (
    table_schema character varying,
    table_name character varying,
    scope character varying,
    checkpoints integer,
    state character varying
);
CREATE TABLE _segmentstream_secrets.secrets (
    store text NOT NULL,
    name text NOT NULL,
    format integer,
    value text
);
CREATE TABLE bronze._ss_event_schemas (
    stream text COLLATE pg_catalog."C.utf8",
    event_type text COLLATE pg_catalog."C.utf8",
    schema_version bigint,
    snapshot text COLLATE pg_catalog."C.utf8"
);
CREATE TABLE bronze.customers (
    id integer,
    plan text COLLATE pg_catalog."C.utf8",
    valid_from timestamp with time zone,
    valid_to timestamp with time zone
);
CREATE TABLE bronze.events_app (
    event_id text COLLATE pg_catalog."C.utf8",
    event_type text COLLATE pg_catalog."C.utf8",
    schema_version bigint,
    received_at timestamp with time zone,
    received_date date,
    sequence bigint,
    body text COLLATE pg_catalog."C.utf8",
    payload jsonb,
    validation_status text COLLATE pg_catalog."C.utf8",
    validation_errors jsonb
);
CREATE TABLE bronze.events_website (
    event_id text COLLATE pg_catalog."C.utf8",
    event_type text COLLATE pg_catalog."C.utf8",
    schema_version bigint,
    received_at timestamp with time zone,
    received_date date,
    sequence bigint,
    body text COLLATE pg_catalog."C.utf8",
    payload jsonb,
    validation_status text COLLATE pg_catalog."C.utf8",
    validation_errors jsonb
);
CREATE VIEW bronze.events_website_purchase AS
 SELECT
        CASE
            WHEN (_ss_rows._ss_event_id IS NULL) THEN ((concat('segmentstream guard {"code":"invalid_value","column":"_ss_event_id","reason":"is not allowed: the column is declared notNull()","remedy":"Filter out or fill in the nulls, or drop notNull()."} => ', COALESCE("left"(_ss_rows._ss_event_id, 200), 'null'::text), ' (end of guard)'))::boolean)::text
            ELSE _ss_rows._ss_event_id
        END AS _ss_event_id,
    _ss_rows._ss_schema_version,
        CASE
            WHEN ((_ss_rows._ss_received_at >= '0001-01-01 12:13:48+12:13:48'::timestamp with time zone) AND (_ss_rows._ss_received_at <= '10000-01-01 13:44:59.999999+13:45'::timestamp with time zone)) THEN _ss_rows._ss_received_at
            WHEN (_ss_rows._ss_received_at IS NULL) THEN (((concat('segmentstream guard {"code":"invalid_value","column":"_ss_received_at","reason":"is not allowed: the column is declared notNull()","remedy":"Filter out or fill in the nulls, or drop notNull()."} => ', COALESCE("left"((_ss_rows._ss_received_at)::text, 200), 'null'::text), ' (end of guard)'))::boolean)::text)::timestamp with time zone
            ELSE (((concat('segmentstream guard {"code":"invalid_value","column":"_ss_received_at","reason":"is not a time in the years 0001 to 9999","remedy":"Declare a type that holds the value, or round or cast it yourself.","quoted":false} => ', COALESCE("left"((_ss_rows._ss_received_at)::text, 200), 'null'::text), ' (end of guard)'))::boolean)::text)::timestamp with time zone
        END AS _ss_received_at,
        CASE
            WHEN (_ss_rows._ss_sequence IS NULL) THEN (((concat('segmentstream guard {"code":"invalid_value","column":"_ss_sequence","reason":"is not allowed: the column is declared notNull()","remedy":"Filter out or fill in the nulls, or drop notNull()."} => ', COALESCE("left"((_ss_rows._ss_sequence)::text, 200), 'null'::text), ' (end of guard)'))::boolean)::text)::bigint
            ELSE _ss_rows._ss_sequence
        END AS _ss_sequence,
        CASE
            WHEN (_ss_rows._ss_validation_status IS NULL) THEN ((concat('segmentstream guard {"code":"invalid_value","column":"_ss_validation_status","reason":"is not allowed: the column is declared notNull()","remedy":"Filter out or fill in the nulls, or drop notNull()."} => ', COALESCE("left"(_ss_rows._ss_validation_status, 200), 'null'::text), ' (end of guard)'))::boolean)::text
            ELSE _ss_rows._ss_validation_status
        END AS _ss_validation_status,
        CASE
            WHEN (abs(round(_ss_rows.amount, 2)) < '10000000000000000'::numeric) THEN (_ss_rows.amount)::numeric(18,2)
            WHEN (_ss_rows.amount IS NULL) THEN NULL::numeric
            ELSE (((concat('segmentstream guard {"code":"invalid_value","column":"amount","reason":"does not fit decimal(18, 2)","remedy":"Declare a type that holds the value, or round or cast it yourself.","quoted":false} => ', COALESCE("left"((_ss_rows.amount)::text, 200), 'null'::text), ' (end of guard)'))::boolean)::text)::numeric(18,2)
        END AS amount,
    _ss_rows.coupon
   FROM ( SELECT _ss_raw.event_id AS _ss_event_id,
            _ss_raw.schema_version AS _ss_schema_version,
            _ss_raw.received_at AS _ss_received_at,
            _ss_raw.sequence AS _ss_sequence,
            _ss_raw.validation_status AS _ss_validation_status,
                CASE
                    WHEN (
                    CASE
                        WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'string'::text) THEN
                        CASE
                            WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'number'::text) THEN regexp_replace((jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[]), '[.]0*$|([.][0-9]*[1-9])0+$'::text, '\1'::text)
                            ELSE (jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[])
                        END
                        ELSE NULL::text
                    END ~ '^(?:[+-]?[0-9]*(?:[.][0-9]{0,2}0*)?)$'::text) THEN
                    CASE
                        WHEN ((length(
                        CASE
                            WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'string'::text) THEN
                            CASE
                                WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'number'::text) THEN regexp_replace((jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[]), '[.]0*$|([.][0-9]*[1-9])0+$'::text, '\1'::text)
                                ELSE (jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[])
                            END
                            ELSE NULL::text
                        END) <= 400) AND (
                        CASE
                            WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'string'::text) THEN
                            CASE
                                WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'number'::text) THEN regexp_replace((jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[]), '[.]0*$|([.][0-9]*[1-9])0+$'::text, '\1'::text)
                                ELSE (jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[])
                            END
                            ELSE NULL::text
                        END ~ '^(?:[+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]{1,3})?)$'::text)) THEN (
                        CASE
                            WHEN (abs(round((
                            CASE
                                WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'string'::text) THEN
                                CASE
                                    WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'number'::text) THEN regexp_replace((jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[]), '[.]0*$|([.][0-9]*[1-9])0+$'::text, '\1'::text)
                                    ELSE (jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[])
                                END
                                ELSE NULL::text
                            END)::numeric, 2)) < '10000000000000000'::numeric) THEN (
                            CASE
                                WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'string'::text) THEN
                                CASE
                                    WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true)) = 'number'::text) THEN regexp_replace((jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[]), '[.]0*$|([.][0-9]*[1-9])0+$'::text, '\1'::text)
                                    ELSE (jsonb_path_query_first(_ss_raw.payload, 'strict $."amount"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[])
                                END
                                ELSE NULL::text
                            END)::numeric
                            ELSE NULL::numeric
                        END)::numeric(18,2)
                        ELSE NULL::numeric
                    END
                    ELSE NULL::numeric
                END AS amount,
                CASE
                    WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."coupon"'::jsonpath, '{}'::jsonb, true)) = 'string'::text) THEN
                    CASE
                        WHEN (jsonb_typeof(jsonb_path_query_first(_ss_raw.payload, 'strict $."coupon"'::jsonpath, '{}'::jsonb, true)) = 'number'::text) THEN regexp_replace((jsonb_path_query_first(_ss_raw.payload, 'strict $."coupon"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[]), '[.]0*$|([.][0-9]*[1-9])0+$'::text, '\1'::text)
                        ELSE (jsonb_path_query_first(_ss_raw.payload, 'strict $."coupon"'::jsonpath, '{}'::jsonb, true) #>> '{}'::text[])
                    END
                    ELSE NULL::text
                END AS coupon
           FROM bronze.events_website _ss_raw
          WHERE ((_ss_raw.event_type = 'purchase'::text) AND (_ss_raw.sequence IN ( SELECT _ss_raw_1.sequence
                   FROM ( SELECT DISTINCT ON (_ss_raw_2.event_id) _ss_raw_2.event_id,
                            _ss_raw_2.schema_version,
                            _ss_raw_2.received_at,
                            _ss_raw_2.sequence,
                            _ss_raw_2.validation_status
                           FROM ( SELECT _ss_raw_3.event_id,
                                    _ss_raw_3.schema_version,
                                    _ss_raw_3.received_at,
                                    _ss_raw_3.sequence,
                                    _ss_raw_3.validation_status
                                   FROM bronze.events_website _ss_raw_3
                                  WHERE (_ss_raw_3.event_type = 'purchase'::text)) _ss_raw_2
                          ORDER BY _ss_raw_2.event_id,
                                CASE
                                    WHEN (_ss_raw_2.validation_status = 'valid'::text) THEN 0
                                    ELSE 1
                                END, _ss_raw_2.received_at, _ss_raw_2.sequence) _ss_raw_1)))) _ss_rows;
CREATE TABLE bronze.every_type (
    text text COLLATE pg_catalog."C.utf8",
    flag boolean,
    ratio double precision,
    small smallint,
    large bigint,
    money numeric(38,9),
    day date,
    at timestamp with time zone,
    extra jsonb,
    lines jsonb
);
CREATE TABLE bronze.inbox (
    id integer,
    _ss_origin text COLLATE pg_catalog."C.utf8"
);
CREATE TABLE bronze.invoices (
    id integer,
    due date
);
CREATE TABLE bronze.issues (
    id integer
);
CREATE TABLE bronze.orders (
    placed_at timestamp with time zone,
    cents bigint
);
CREATE TABLE bronze.readings (
    level smallint
);
CREATE TABLE bronze.tickets (
    desk text COLLATE pg_catalog."C.utf8",
    id integer,
    updated_at timestamp with time zone,
    asked_from timestamp with time zone
);
CREATE TABLE gold.revenue (
    day date,
    cents bigint
);
CREATE TABLE silver.every_type_counted (
    n bigint
);
CREATE VIEW silver.total AS
 SELECT
        CASE
            WHEN (((_ss_rows.cents >= ('-9223372036854775808'::bigint)::numeric) AND (_ss_rows.cents <= ('9223372036854775807'::bigint)::numeric)) AND (_ss_rows.cents = trunc(_ss_rows.cents))) THEN (_ss_rows.cents)::bigint
            WHEN (_ss_rows.cents IS NULL) THEN NULL::bigint
            ELSE (((concat('segmentstream guard {"code":"invalid_value","column":"cents","reason":"does not fit int64","remedy":"Declare a type that holds the value, or round or cast it yourself.","quoted":false} => ', COALESCE("left"((_ss_rows.cents)::text, 200), 'null'::text), ' (end of guard)'))::boolean)::text)::bigint
        END AS cents
   FROM ( WITH revenue AS NOT MATERIALIZED (
                 SELECT revenue.day,
                    revenue.cents
                   FROM gold.revenue
                )
         SELECT _ss_body.cents
           FROM ( SELECT sum(revenue.cents) AS cents
                   FROM revenue) _ss_body) _ss_rows;
INSERT INTO _segmentstream.dead_letters OVERRIDING SYSTEM VALUE VALUES (1, 'bronze', 'readings', '340fc337-addb-46b4-8f49-138302ed3656', '20261229-222324-8917824', '', '', 'row 2', 'level', '300 is outside the range of int8', '{"level":300}', 'v8:/w9vIgVsZXZlbEnYBHsB', NULL, '2026-12-30 12:08:25.093+13:45', false);
INSERT INTO _segmentstream.dead_letters OVERRIDING SYSTEM VALUE VALUES (2, 'bronze', 'invoices', '5bd91540-b611-4fac-bf83-031a931b6495', '20261229-222324-8917824', '', '', 'invoices.csv, line 3', 'due', '"03/04/2024" is ambiguous: the day or the month may come first. See the option "dateFormat".', '2,03/04/2024', '{"version":1,"format":"csv","header":"id,due"}', NULL, '2026-12-30 12:08:25.526+13:45', false);
INSERT INTO _segmentstream.format VALUES (1, NULL);
INSERT INTO _segmentstream.ledger VALUES (1, '2026-12-30 12:08:25.020073+13:45', '20261229-222324-8917824/every_type', '20261229-222324-8917824', 'shop', 'every_type', 'bronze', 'every_type', '{"schema":{"text":{"kind":"string","nullable":true},"flag":{"kind":"boolean","nullable":true},"ratio":{"kind":"float64","nullable":true},"small":{"kind":"int8","nullable":true},"large":{"kind":"int64","nullable":true},"money":{"kind":"decimal","precision":38,"scale":9,"nullable":true},"day":{"kind":"date","nullable":true},"at":{"kind":"timestamp","nullable":true},"extra":{"kind":"json","nullable":true},"lines":{"kind":"array","element":{"kind":"struct","fields":{"sku":{"kind":"string","nullable":true},"count":{"kind":"int32","nullable":true}},"nullable":true},"nullable":true}},"layout":""}', true, '', '2f09a7c101418239', '', 1, '-2153921376063975869', '');
INSERT INTO _segmentstream.ledger VALUES (2, '2026-12-30 12:08:25.026768+13:45', '20261229-222324-8917824/orders[2024-03-30]', '20261229-222324-8917824', 'shop', 'orders', 'bronze', 'orders', '{"schema":{"placed_at":{"kind":"timestamp","nullable":false},"cents":{"kind":"int64","nullable":true}},"layout":"partitioned by \"placed_at\" in Europe/Berlin"}', true, '', 'e7454a08d0c89a7f loaded day by day', '2024-03-30', 1, '5053531120344639974', '');
INSERT INTO _segmentstream.ledger VALUES (3, '2026-12-30 12:08:25.029219+13:45', '20261229-222324-8917824/tickets{desk=north}/0', '20261229-222324-8917824', 'shop', 'tickets', 'bronze', 'tickets', '{"schema":{"desk":{"kind":"string","nullable":false},"id":{"kind":"int32","nullable":false},"updated_at":{"kind":"timestamp","nullable":false},"asked_from":{"kind":"timestamp","nullable":true}},"layout":""}', true, '["desk","north"]', '02730db1210802ef merged on "id"', '', 1, '7878770272825130873', '');
INSERT INTO _segmentstream.ledger VALUES (4, '2026-12-30 12:08:25.032519+13:45', '20261229-222324-8917824/every_type_counted', '20261229-222324-8917824', 'shop', 'every_type_counted', 'silver', 'every_type_counted', '{"schema":{"n":{"kind":"int64","nullable":true}},"layout":""}', true, '', 'af2798f1d4922d24', '', 1, '6042857575333843411', 'every_type=-2153921376063975869');
INSERT INTO _segmentstream.ledger VALUES (5, '2026-12-30 12:08:25.042958+13:45', '20261229-222324-8917824/orders[2024-03-31]', '20261229-222324-8917824', 'shop', 'orders', 'bronze', 'orders', '{"schema":{"placed_at":{"kind":"timestamp","nullable":false},"cents":{"kind":"int64","nullable":true}},"layout":"partitioned by \"placed_at\" in Europe/Berlin"}', false, '', 'e7454a08d0c89a7f loaded day by day', '2024-03-31', 1, '1911097151232816642', '');
INSERT INTO _segmentstream.ledger VALUES (6, '2026-12-30 12:08:25.067746+13:45', '20261229-222324-8917824/revenue[2024-03-30]', '20261229-222324-8917824', 'shop', 'revenue', 'gold', 'revenue', '{"schema":{"day":{"kind":"date","nullable":true},"cents":{"kind":"int64","nullable":true}},"layout":"partitioned by \"day\" in Europe/Berlin"}', true, '', 'a731e6990a3664cf', '2024-03-30', 1, '-5104349223899932689', 'orders=5053531120344639974');
INSERT INTO _segmentstream.ledger VALUES (7, '2026-12-30 12:08:25.070211+13:45', '20261229-222324-8917824/customers', '20261229-222324-8917824', 'shop', 'customers', 'bronze', 'customers', '{"schema":{"id":{"kind":"int32","nullable":false},"plan":{"kind":"string","nullable":true},"valid_from":{"kind":"timestamp","nullable":false},"valid_to":{"kind":"timestamp","nullable":true}},"layout":""}', true, '', '3aa43430a13a9bd1 kept as a history', '', 2, '-10844976770626241328', '');
INSERT INTO _segmentstream.ledger VALUES (8, '2026-12-30 12:08:25.086098+13:45', '20261229-222324-8917824/revenue[2024-03-31]', '20261229-222324-8917824', 'shop', 'revenue', 'gold', 'revenue', '{"schema":{"day":{"kind":"date","nullable":true},"cents":{"kind":"int64","nullable":true}},"layout":"partitioned by \"day\" in Europe/Berlin"}', false, '', 'a731e6990a3664cf', '2024-03-31', 1, '-5125934331383389140', 'orders=1911097151232816642');
INSERT INTO _segmentstream.ledger VALUES (9, '2026-12-30 12:08:25.111255+13:45', '20261229-222324-8917824/readings', '20261229-222324-8917824', 'shop', 'readings', 'bronze', 'readings', '{"schema":{"level":{"kind":"int8","nullable":true}},"layout":""}', true, '', 'f547182fa708c63c appended to', '', 1, '6042857575333843411', '');
INSERT INTO _segmentstream.ledger VALUES (10, '2026-12-30 12:08:25.111449+13:45', '20261229-222324-8917824/total', '20261229-222324-8917824', 'shop', 'total', 'silver', 'total', '{"schema":{"cents":{"kind":"int64","nullable":true}},"layout":""}', true, '', '95618a0e1e5d0f17', '', 1, '-1853731216342062106', 'revenue=17ee4943675b8b09');
INSERT INTO _segmentstream.ledger VALUES (11, '2026-12-30 12:08:25.210694+13:45', '20261229-222324-8917824/issues/0', '20261229-222324-8917824', 'shop', 'issues', 'bronze', 'issues', '{"schema":{"id":{"kind":"int32","nullable":false}},"layout":""}', true, '', '059324d710fad526 merged on "id"', '', 1, '6042857575333843411', '!unfinished');
INSERT INTO _segmentstream.ledger VALUES (12, '2026-12-30 12:08:25.222525+13:45', '20261229-222324-8917824/issues/1', '20261229-222324-8917824', 'shop', 'issues', 'bronze', 'issues', '{"schema":{"id":{"kind":"int32","nullable":false}},"layout":""}', false, '', '059324d710fad526 merged on "id"', '', 1, '6042857575333843411', '');
INSERT INTO _segmentstream.ledger VALUES (13, '2026-12-30 12:08:25.328174+13:45', '20261229-222324-8917824/inbox/0', '20261229-222324-8917824', 'shop', 'inbox', 'bronze', 'inbox', '{"schema":{"id":{"kind":"int32","nullable":false},"_ss_origin":{"kind":"string","nullable":true}},"layout":""}', true, '', '67fa12ebb920af12 replaced in parts', '', 2, '2128967230545848856', '!unfinished');
INSERT INTO _segmentstream.ledger VALUES (14, '2026-12-30 12:08:25.34802+13:45', '20261229-222324-8917824/inbox/1', '20261229-222324-8917824', 'shop', 'inbox', 'bronze', 'inbox', '{"schema":{"id":{"kind":"int32","nullable":false},"_ss_origin":{"kind":"string","nullable":true}},"layout":""}', false, '', '67fa12ebb920af12 replaced in parts', '', 2, '2128967230545848856', '');
INSERT INTO _segmentstream.ledger VALUES (15, '2026-12-30 12:08:25.391358+13:45', '20261229-222324-8917824/fit', '20261229-222324-8917824', 'shop', 'fit', 'task of shop', 'fit', '{"schema":{},"layout":""}', false, '', '1d8fc6ceb1f94c63', '', 0, 'e763809d16298bd6', '');
INSERT INTO _segmentstream.ledger VALUES (16, '2026-12-30 12:08:25.534447+13:45', '20261229-222324-8917824/invoices', '20261229-222324-8917824', 'shop', 'invoices', 'bronze', 'invoices', '{"schema":{"id":{"kind":"int32","nullable":false},"due":{"kind":"date","nullable":true}},"layout":""}', true, '', '24889dc11119fb02', '', 1, '8680858966357570947', '');
INSERT INTO _segmentstream.ledger VALUES (17, '2026-12-30 12:08:25.536718+13:45', '20261229-222324-8917824/plans', '20261229-222324-8917824', 'shop', 'plans', 'export of shop', 'plans', '{"schema":{},"layout":""}', false, '', '4428ca525f57d4a5', '', 2, 'd138f81a07c90f80', 'inbox=2128967230545848856');
INSERT INTO _segmentstream.ledger VALUES (18, '2026-12-30 12:08:25.613098+13:45', '20261229-222325-572edc2/every_type', '20261229-222325-572edc2', 'shop', 'every_type', 'bronze', 'every_type', '{"schema":{"text":{"kind":"string","nullable":true},"flag":{"kind":"boolean","nullable":true},"ratio":{"kind":"float64","nullable":true},"small":{"kind":"int8","nullable":true},"large":{"kind":"int64","nullable":true},"money":{"kind":"decimal","precision":38,"scale":9,"nullable":true},"day":{"kind":"date","nullable":true},"at":{"kind":"timestamp","nullable":true},"extra":{"kind":"json","nullable":true},"lines":{"kind":"array","element":{"kind":"struct","fields":{"sku":{"kind":"string","nullable":true},"count":{"kind":"int32","nullable":true}},"nullable":true},"nullable":true}},"layout":""}', true, '', '2f09a7c101418239', '', 1, '-2153921376063975869', '');
INSERT INTO _segmentstream.ledger VALUES (19, '2026-12-30 12:08:25.619319+13:45', '20261229-222325-572edc2/every_type_counted', '20261229-222325-572edc2', 'shop', 'every_type_counted', 'silver', 'every_type_counted', '{"schema":{"n":{"kind":"int64","nullable":true}},"layout":""}', true, '', 'af2798f1d4922d24', '', 1, '6042857575333843411', 'every_type=-2153921376063975869');
INSERT INTO _segmentstream.ledger VALUES (20, '2026-12-30 12:08:25.733984+13:45', '0c83531a-6a20-4b59-8a2d-4f1d5c8eb4f7', '0c83531a-6a20-4b59-8a2d-4f1d5c8eb4f7', 'stream website', 'events_website', 'bronze', 'events_website', '{"schema":{"event_id":{"kind":"string","nullable":false},"event_type":{"kind":"string","nullable":true},"schema_version":{"kind":"int64","nullable":true},"received_at":{"kind":"timestamp","nullable":false},"received_date":{"kind":"date","nullable":false},"sequence":{"kind":"int64","nullable":false},"body":{"kind":"string","nullable":false},"payload":{"kind":"json","nullable":true},"validation_status":{"kind":"string","nullable":false},"validation_errors":{"kind":"json","nullable":true}},"layout":""}', true, '', '', '', 0, '0', '');
INSERT INTO _segmentstream.ledger VALUES (21, '2026-12-30 12:08:25.743607+13:45', '91f8fbcc-ba7e-47ba-a72a-0064a1dc0cc2', '91f8fbcc-ba7e-47ba-a72a-0064a1dc0cc2', 'streams', '_ss_event_schemas', 'bronze', '_ss_event_schemas', '{"schema":{"stream":{"kind":"string","nullable":false},"event_type":{"kind":"string","nullable":false},"schema_version":{"kind":"int64","nullable":false},"snapshot":{"kind":"string","nullable":false}},"layout":""}', true, '', '', '', 2, '2631035062883985437', '');
INSERT INTO _segmentstream.ledger VALUES (22, '2026-12-30 12:08:25.759703+13:45', '1475fc67-c196-4cef-8be6-d3f562995d04', '1475fc67-c196-4cef-8be6-d3f562995d04', 'stream website', 'events_website_purchase', 'bronze', 'events_website_purchase', '{"schema":{"_ss_event_id":{"kind":"string","nullable":false},"_ss_schema_version":{"kind":"int64","nullable":true},"_ss_received_at":{"kind":"timestamp","nullable":false},"_ss_sequence":{"kind":"int64","nullable":false},"_ss_validation_status":{"kind":"string","nullable":false},"amount":{"kind":"decimal","precision":18,"scale":2,"nullable":true},"coupon":{"kind":"string","nullable":true}},"layout":""}', true, '', '147335c574ae2b21686ea9b29ad5115c3f0d555177809bd8b332502e04fe9df5', '', 0, '0', 'follows {"schema":"bronze","name":"events_website"}');
INSERT INTO _segmentstream.ledger VALUES (23, '2026-12-30 12:08:25.801881+13:45', '32e7507d-3299-43cb-a952-bf9142fec032', '32e7507d-3299-43cb-a952-bf9142fec032', 'stream app', 'events_app', 'bronze', 'events_app', '{"schema":{"event_id":{"kind":"string","nullable":false},"event_type":{"kind":"string","nullable":true},"schema_version":{"kind":"int64","nullable":true},"received_at":{"kind":"timestamp","nullable":false},"received_date":{"kind":"date","nullable":false},"sequence":{"kind":"int64","nullable":false},"body":{"kind":"string","nullable":false},"payload":{"kind":"json","nullable":true},"validation_status":{"kind":"string","nullable":false},"validation_errors":{"kind":"json","nullable":true}},"layout":""}', true, '', '', '', 0, '0', '');
INSERT INTO _segmentstream.ledger VALUES (24, '2026-12-30 12:08:25.953516+13:45', '0dc595b2-3d76-4f6a-a86c-323c8af3636c', '0dc595b2-3d76-4f6a-a86c-323c8af3636c', 'stream website', 'events_website', 'bronze', 'events_website', '{"schema":{"event_id":{"kind":"string","nullable":false},"event_type":{"kind":"string","nullable":true},"schema_version":{"kind":"int64","nullable":true},"received_at":{"kind":"timestamp","nullable":false},"received_date":{"kind":"date","nullable":false},"sequence":{"kind":"int64","nullable":false},"body":{"kind":"string","nullable":false},"payload":{"kind":"json","nullable":true},"validation_status":{"kind":"string","nullable":false},"validation_errors":{"kind":"json","nullable":true}},"layout":""}', false, '', '', '', 0, '0', '');
INSERT INTO _segmentstream.ledger VALUES (25, '2026-12-30 12:08:26.077714+13:45', 'bbeaad50-2c1e-4677-9689-a3835525fafb', 'bbeaad50-2c1e-4677-9689-a3835525fafb', 'stream website', 'events_website', 'bronze', 'events_website', '{"schema":{"event_id":{"kind":"string","nullable":false},"event_type":{"kind":"string","nullable":true},"schema_version":{"kind":"int64","nullable":true},"received_at":{"kind":"timestamp","nullable":false},"received_date":{"kind":"date","nullable":false},"sequence":{"kind":"int64","nullable":false},"body":{"kind":"string","nullable":false},"payload":{"kind":"json","nullable":true},"validation_status":{"kind":"string","nullable":false},"validation_errors":{"kind":"json","nullable":true}},"layout":""}', false, '', '', '', 1, '-7848781335425689419', '');
INSERT INTO _segmentstream.ledger VALUES (26, '2026-12-30 12:08:27.737928+13:45', '20261229-222327-4032319/every_type', '20261229-222327-4032319', 'shop', 'every_type', 'bronze', 'every_type', '{"schema":{"text":{"kind":"string","nullable":true},"flag":{"kind":"boolean","nullable":true},"ratio":{"kind":"float64","nullable":true},"small":{"kind":"int8","nullable":true},"large":{"kind":"int64","nullable":true},"money":{"kind":"decimal","precision":38,"scale":9,"nullable":true},"day":{"kind":"date","nullable":true},"at":{"kind":"timestamp","nullable":true},"extra":{"kind":"json","nullable":true},"lines":{"kind":"array","element":{"kind":"struct","fields":{"sku":{"kind":"string","nullable":true},"count":{"kind":"int32","nullable":true}},"nullable":true},"nullable":true}},"layout":""}', true, '', '2f09a7c101418239', '', 1, '-2153921376063975869', '');
INSERT INTO _segmentstream.ledger VALUES (27, '2026-12-30 12:08:27.786292+13:45', '20261229-222327-4032319/every_type_counted', '20261229-222327-4032319', 'shop', 'every_type_counted', 'silver', 'every_type_counted', '{"schema":{"n":{"kind":"int64","nullable":true}},"layout":""}', true, '', 'af2798f1d4922d24', '', 1, '6042857575333843411', 'every_type=-2153921376063975869');
INSERT INTO _segmentstream.run_records VALUES ('20261229-222327-4032319', 'steps/0', 'H4sIAAAAAAAAA5WOQQqAIBRE7zJrT+AlOoCIlM5CEAu/BhLdPapN4Krtm2HemAMxQIM7S3e1b4TCLMI6QF/jmqGxtJgCFApneYAw0VfeLHBjDjJlaGNPNYw7v7b8VkfJN/wr+361p70AMcnOHdcAAAA=', '2026-12-30 12:08:27.406538+13:45');
INSERT INTO _segmentstream.run_records VALUES ('20261229-222327-4032319', 'run', 'H4sIAAAAAAAAA8WRzW7cMAyEX8WYs1LIsvdPtz5A0Rx62ywCWqZ3ncqWIdFpt4bfvVC2DVI099wEasghv1nQhTiQwJYKUz+x70eGRbqECQpPoYGFD9RCQSieWWDH2XuFiSINCXZZFTx38nUW2ONJ4coJtiOfWMFTwz7d6j+oly8JttJaa4WRBk4TuezWckezFygkoSjcfs4L7Q77zb7SelfrSoG8v//HkhLDLhBqfHY8LkjuwgPBoolh/MW4mcCCnzleH+U6MVb1Rpd6/8zxPd2jC/Mo3GI9KVyCbznCIs5jYbTZlsYc7owxldnd1boyVXkoQlf85Vc8vPB7gCrCWHzjYQqRfCYYvvMIi3rf1FSZTbNtt66mZk9lt6kOhEwsSXrFpFeFMMstlAVJeLqncz63VHBhdHOMPLor7LZWoJRYMorj24vVgsgSr3kAifAwya2/H3vpyWez8iWSjpyECGsUBvqZ69tbVk+9SAagP21WhcgpzNHxn1wduQu3r5FHJnfJP+tJHd8j+nH7nP7TnmOYp5f3uv4GEsmoZgsDAAA=', '2026-12-30 12:08:27.407543+13:45');
INSERT INTO _segmentstream.run_records VALUES ('20261229-222327-4032319', 'journal/0', 'H4sIAAAAAAAAA4uuVsrOzEtRslJKTClLzEtOVdJRSixRsjI0t7QwtTA2MDA3s7CsjQUAWfhUcCcAAAA=', '2026-12-30 12:08:27.73218+13:45');
INSERT INTO _segmentstream.run_records VALUES ('20261229-222327-4032319', 'journal/1', 'H4sIAAAAAAAAA22NwQqDMBAF/+WdF0liYtb9FekhmBxKMUpd2oPk34uH4sXzDDPTgdezZgiSalk2LRmEpBAbRw7cGxOjHwm7lg1i6O9BLOGdal4XiOmG4CIHHrx3gV1/svW7Q2yj65A/qc7lrt8eP5QEqXiJAAAA', '2026-12-30 12:08:27.770023+13:45');
INSERT INTO _segmentstream.run_records VALUES ('20261229-222327-4032319', 'journal/2', 'H4sIAAAAAAAAAzXKTQqAIBAG0Lt8awlHsdG5SrQQdBHRDzrQIrp7ELR7izfdWJe9QJBV63ZqLTDICiFOMURvLXMig671hJD53+eW93JsEDt45zixo+DJxjCyQTuuDqFnfgFY7Z+tYwAAAA==', '2026-12-30 12:08:27.806706+13:45');
INSERT INTO _segmentstream.run_records VALUES ('20261229-222327-4032319', 'journal/3', 'H4sIAAAAAAAAA4uuVsrOzEtRslJKzUtR0lFKLFGyMjS3tDC1MDYwMDe3NKyNBQANo8XWIwAAAA==', '2026-12-30 12:08:27.827742+13:45');
INSERT INTO _segmentstream.state VALUES ('bronze', 'tickets', '["desk","north"]', 1, '{"column":"updated_at","kind":"timestamp","value":"2024-03-01T09:00:00.000001Z"}');
INSERT INTO _segmentstream.state VALUES ('bronze', 'issues', '', 1, '{"singer":1,"stream":"issues","text":"{\"last\":1}","versions":[null]}');
INSERT INTO _segmentstream.state VALUES ('bronze', 'inbox', '', 1, '{"version":1,"folder":"inbox/","settings":"Wlz_f3MkbRTIRHAVN4hqbdyegUQ3svT3eZo__r6vUcY","files":{"inbox/changed.csv":{"stamp":null,"digest":"Ts4zioJIk60Yp2oxc6zOJLXmCt3vDVW_R-oTBw6ojao"},"inbox/kept.csv":{"stamp":null,"digest":"fN5_tk_YK9FScQzyOOAXuatGwFkkg-3AZ7pPbHX6wQg"}}}');
INSERT INTO _segmentstream.state VALUES ('bronze', 'events_app', '', 1, '{"format":1,"sequence":0,"positions":[],"keptFrom":""}');
INSERT INTO _segmentstream.state VALUES ('bronze', 'events_website', '', 3, '{"format":1,"sequence":1,"positions":[["01798583005893-000000002-fed4f9a02150",151],["01798583006038-000000003-ffadb0b5900b",151]],"keptFrom":""}');
INSERT INTO _segmentstream_secrets.secrets VALUES ('default', 'crm/client_id', 1, 'aFMcB9q/RfBQPvyzfuT9vvFR6aE0UuVbbJplwMSw8Umeh3UMJYV/sr3PTA==');
INSERT INTO _segmentstream_secrets.secrets VALUES ('default', 'crm/client_secret', 1, '2XyqPy20p5TVGv4CoJwt7dz3KZVu0SaLMZ99OxXuqjNSSWeMiBX7rgu92OqM/Mw=');
INSERT INTO _segmentstream_secrets.secrets VALUES ('default', 'crm/refresh_token', 1, 'ckGIKIhoiWvxrrI45XlezzQlgLyCkYcpltHX+BPZttFh0YVS1chP2sxBF0gGcgg=');
INSERT INTO _segmentstream_secrets.secrets VALUES ('default', 'crm/oauth.tokens', 1, '6YtirYa+ig09oux+fBwjoMFuFeVZzZRbYMDKHh3wZlSvzQVc5ACKbBmLMmfCmnTxODj2lMPE4JjAWZG6YALUrf+K2zv90nPbi+M6zo5iVTprBCm5XDiQZ4RBVeLyRAc8fpN5i73XpTRthVTGP9KUjWzs79mhWYJTL9UhHKxYFTorGZN/II5KyrFwkyvSTgdFnUd9/WIVy+tDoQykOC7lMEgKfiE0As0NqI7x8wIVnxoRJBLDSTXxmZXRywPHDk05xw==');
INSERT INTO bronze._ss_event_schemas VALUES ('website', 'purchase', 1, '{"name":"purchase","version":1,"fields":[{"name":"amount","type":{"kind":"decimal","precision":18,"scale":2}}],"hash":"61a5592eaf97e481bff726d8b91a6355c69af900e24e6f7fc4a9e89ca454c8ca"}');
INSERT INTO bronze._ss_event_schemas VALUES ('website', 'purchase', 2, '{"name":"purchase","version":2,"fields":[{"name":"amount","type":{"kind":"decimal","precision":18,"scale":2}},{"name":"coupon","type":{"kind":"string"}}],"hash":"8a6c548703ec0e93efa667bbfbcbc8404cea617f083ec5510af868e49e47c5b4"}');
INSERT INTO bronze.customers VALUES (1, 'free', '2026-12-30 12:08:24.891+13:45', NULL);
INSERT INTO bronze.customers VALUES (2, 'free', '2026-12-30 12:08:24.891+13:45', NULL);
INSERT INTO bronze.events_website VALUES ('delivered', 'purchase', 1, '2026-12-30 12:08:26.037+13:45', '2026-12-29', 1, '{"event_id":"delivered","event_type":"purchase","schema_version":1,"payload":{"amount":"1.10"}}', '{"amount": "1.10"}', 'valid', NULL);
INSERT INTO bronze.every_type VALUES ('Größe ''x'' "y"
', true, 0.1, -128, 9223372036854775807, 12345678901234567890.123456789, '0001-01-01', '2024-03-31 14:44:59.999999+13:45', '{"id": 9007199254740993, "tags": ["a", null]}', '[{"sku": "shoe", "count": 2}, null]');
INSERT INTO bronze.inbox VALUES (2, 'inbox/changed.csv');
INSERT INTO bronze.inbox VALUES (1, 'inbox/kept.csv');
INSERT INTO bronze.invoices VALUES (1, '2024-03-14');
INSERT INTO bronze.issues VALUES (1);
INSERT INTO bronze.orders VALUES ('2024-03-30 12:45:00+13:45', 250);
INSERT INTO bronze.orders VALUES ('2024-03-31 12:45:00+13:45', 250);
INSERT INTO bronze.readings VALUES (1);
INSERT INTO bronze.tickets VALUES ('north', 1, '2024-03-01 22:45:00.000001+13:45', NULL);
INSERT INTO gold.revenue VALUES ('2024-03-30', 250);
INSERT INTO gold.revenue VALUES ('2024-03-31', 250);
INSERT INTO silver.every_type_counted VALUES (1);
SELECT pg_catalog.setval('_segmentstream.dead_letters_sequence_seq', 2, true);
SELECT pg_catalog.setval('_segmentstream.ledger_sequence', 27, true);
ALTER TABLE ONLY _segmentstream.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (table_key);
ALTER TABLE ONLY _segmentstream.run_records
    ADD CONSTRAINT run_records_pkey PRIMARY KEY (run_id, key);
ALTER TABLE ONLY _segmentstream_secrets.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (store, name);
CREATE INDEX dead_letters_lower_lower1_partition_key_idx ON _segmentstream.dead_letters USING btree (lower(table_schema), lower(table_name), partition_key);
CREATE INDEX ledger_commit_id_idx ON _segmentstream.ledger USING hash (commit_id);
CREATE INDEX ledger_lower_lower1_sequence_idx ON _segmentstream.ledger USING btree (lower(table_schema), lower(table_name), sequence);
CREATE INDEX ledger_lower_lower1_sequence_idx1 ON _segmentstream.ledger USING btree (lower(table_schema), lower(table_name), sequence) WHERE anew;
CREATE INDEX ledger_md5_idx ON _segmentstream.ledger USING btree (md5(partition_key));
CREATE INDEX _ss_59acb5425860d100dbb082fe ON bronze.events_app USING btree (received_at);
CREATE INDEX _ss_5b5bf06227a38c25ea11e1b5 ON bronze.issues USING btree (id);
CREATE INDEX _ss_65cd312a457600b6451a515e ON bronze.orders USING btree (placed_at);
CREATE INDEX _ss_7852d6eee32584ffcd6de261 ON bronze.tickets USING btree (id);
CREATE INDEX _ss_8a1212bb200841f0e7a82e3c ON bronze.events_website USING btree (received_at);
CREATE INDEX _ss_d057c41be2e4299d9a16e491 ON bronze.tickets USING btree (desk);
CREATE INDEX _ss_2f29a1688a960de4f7be7b2f ON gold.revenue USING btree (day);
