-- The schemas that are the users', the tables that are copied, and the sequences that number their columns.
WITH RECURSIVE
spaces AS (
    SELECT oid AS space, nspname::text AS schema FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
),
relations AS (
    SELECT c.oid AS id, schema, relname::text AS name, c.* FROM pg_class c JOIN spaces ON space = relnamespace
    WHERE c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
        AND c.oid NOT IN (SELECT objoid FROM pg_description
            WHERE classoid = 'pg_class'::regclass AND objsubid = 0 AND description LIKE 'longshore:%')
),
tables AS (SELECT * FROM relations WHERE relkind IN ('r', 'p') AND NOT relispartition),
counters (id, place, sequence) AS (
    SELECT refobjid, refobjsubid, objid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
    WHERE classid = 'pg_class'::regclass AND deptype = 'i'
    UNION SELECT adrelid, adnum, refobjid FROM pg_attrdef
    JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid AND refclassid = 'pg_class'::regclass
    JOIN pg_sequence ON seqrelid = refobjid
    WHERE pg_get_expr(adbin, adrelid) ~ '^nextval\(''.*''::regclass\)$'
)
