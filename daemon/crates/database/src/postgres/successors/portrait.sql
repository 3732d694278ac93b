-- The catalog's rows about the table $1, as JSON. They are taken whole, so that what a later version of
-- the server adds to them is compared too.
WITH
-- The table, its indexes and the sequences that it owns.
relation (id, tie) AS (
    SELECT $1::regclass::oid, NULL
    UNION ALL SELECT indexrelid, NULL FROM pg_index WHERE indrelid = $1::regclass
    UNION ALL SELECT objid, deptype::text || refobjsubid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = $1::regclass)
SELECT jsonb_object_agg(relname, to_jsonb(class) || jsonb_build_object(
    'tie', tie,
    'relacl', coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)),
    'comment', obj_description(id, 'pg_class'),
    'toast', (SELECT reloptions FROM pg_class WHERE oid = class.reltoastrelid),
    'sequence', (SELECT to_jsonb(it) FROM pg_sequence AS it WHERE seqrelid = id),
    'index', (SELECT to_jsonb(it) || jsonb_build_object('definition', pg_get_indexdef(id))
        FROM pg_index AS it WHERE indexrelid = id),
    'types', ARRAY(
        SELECT to_jsonb(it) FROM pg_type AS own JOIN pg_type AS it ON it.oid IN (own.oid, own.typarray)
        WHERE own.oid = reltype AND relkind = 'r' ORDER BY it.typtype),
    'columns', ARRAY(
        SELECT to_jsonb(it) || jsonb_build_object(
            'comment', col_description(id, attnum),
            -- Some servers keep a version of each column among its options. No two tables have the same.
            'attoptions', nullif(ARRAY(SELECT own FROM unnest(attoptions) AS own WHERE own NOT LIKE 'pg\_attver=%'), '{}'),
            'default', (SELECT pg_get_expr(adbin, id) FROM pg_attrdef WHERE adrelid = id AND adnum = attnum))
        FROM pg_attribute AS it WHERE attrelid = id ORDER BY attnum),
    'constraints', ARRAY(
        SELECT to_jsonb(it) || jsonb_build_object(
            'comment', obj_description(oid, 'pg_constraint'), 'definition', pg_get_constraintdef(oid))
        FROM pg_constraint AS it WHERE conrelid = id ORDER BY conname)))::text
FROM relation JOIN pg_class AS class ON class.oid = id
