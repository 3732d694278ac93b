-- One table's definition as JSON. $1 is its quoted name; $2 starts the names of Longshore's triggers.
WITH RECURSIVE
target AS (SELECT $1::regclass::oid AS id),
-- The table, and its partitions or children.
family (id) AS (
    SELECT id FROM target
    UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id
),
attribute AS (
    SELECT attnum, attname, atttypid, atttypmod, attnotnull, attgenerated, attidentity, attcollation,
           row_number() OVER (ORDER BY attnum) - 1 AS place,
           (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = id AND adnum = attnum) AS preset
    FROM pg_attribute JOIN target ON attrelid = id
    WHERE attnum > 0 AND NOT attisdropped
),
-- Each column's type, then the types under its domains.
layer (attnum, type, modifier) AS (
    SELECT attnum, atttypid, atttypmod FROM attribute
    UNION ALL
    SELECT attnum, typbasetype, typtypmod FROM layer JOIN pg_type ON oid = type WHERE typtype = 'd'
),
named AS NOT MATERIALIZED (
    SELECT pg_class.oid AS id, json_build_object('schema', nspname, 'name', relname) AS name,
           has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(pg_class.oid, 'SELECT') AS readable
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
)
SELECT json_build_object(
    'columns', ARRAY(
        SELECT json_build_object(
            'name', attname, 'declared', format_type(atttypid, atttypmod), 'not_null', attnotnull,
            'filled', CASE
                WHEN attgenerated <> '' THEN 'Generated'
                WHEN attidentity <> '' OR preset LIKE 'nextval(%' THEN 'Sequence'
                WHEN preset IS NOT NULL OR own.typdefault IS NOT NULL THEN 'Default'
                ELSE 'Null' END,
            'textual', base.typcategory = 'S', 'base', type::bigint, 'modifier', modifier,
            'full_type', format_type(type, modifier), 'bare_type', format_type(type, -1))
        FROM attribute JOIN layer USING (attnum)
        JOIN pg_type AS base ON base.oid = type AND base.typtype <> 'd'
        JOIN pg_type AS own ON own.oid = atttypid
        ORDER BY attnum),
    'indexes', ARRAY(
        SELECT json_build_object(
            'columns', ARRAY(
                SELECT place FROM generate_series(0, indnkeyatts - 1) AS i
                LEFT JOIN attribute ON attnum = indkey[i] ORDER BY i),
            'primary', indisprimary,
            'strict', indisunique OR indisexclusion,
            'plain', indisvalid AND NOT indisexclusion AND indpred IS NULL
                AND (to_jsonb(pg_index) ->> 'indnullsnotdistinct') IS DISTINCT FROM 'true'
                AND NOT EXISTS (
                    SELECT FROM pg_collation WHERE oid = ANY (indcollation) AND NOT collisdeterministic)
                AND NOT EXISTS (
                    SELECT FROM generate_series(0, indnkeyatts - 1) AS i
                    JOIN attribute ON attnum = indkey[i] AND attcollation <> indcollation[i]))
        FROM pg_index JOIN target ON indrelid = id ORDER BY indexrelid),
    'checks', ARRAY(
        SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint JOIN target ON conrelid = id
        WHERE contype = 'c'),
    'foreign_keys', ARRAY(
        SELECT json_build_object(
            'columns', ARRAY(
                SELECT place FROM unnest(conkey) WITH ORDINALITY AS key (attnum, i)
                JOIN attribute USING (attnum) ORDER BY i),
            'parent', name,
            'parent_columns', ARRAY(
                SELECT attname FROM unnest(confkey) WITH ORDINALITY AS key (attnum, i)
                JOIN pg_attribute USING (attnum) WHERE attrelid = confrelid AND readable ORDER BY i))
        FROM pg_constraint JOIN target ON conrelid = target.id JOIN named ON named.id = confrelid
        WHERE contype = 'f' AND NOT EXISTS (
            SELECT FROM pg_constraint AS whole
            WHERE whole.oid = pg_constraint.conparentid AND whole.conrelid = target.id)),
    'referrers', ARRAY(
        SELECT json_build_object(
            'table', name,
            'follows_deletes', confdeltype NOT IN ('a', 'r'),
            'follows_updates', confupdtype NOT IN ('a', 'r'))
        FROM pg_constraint JOIN family ON confrelid = family.id JOIN named ON named.id = conrelid
        WHERE contype = 'f'),
    'reactive',
        EXISTS (SELECT FROM pg_trigger JOIN family ON tgrelid = id
                WHERE NOT tgisinternal AND tgenabled <> 'D' AND NOT starts_with(tgname, $2))
        OR EXISTS (SELECT FROM pg_class JOIN family ON oid = id
                   WHERE relhasrules OR relkind = 'f' OR row_security_active(oid)),
    'merges',
        EXISTS (SELECT FROM pg_class JOIN target ON oid = id WHERE relkind = 'r')
        AND NOT EXISTS (SELECT FROM pg_index JOIN target ON indrelid = id WHERE NOT indimmediate),
    -- A partition or child with constraints of its own.
    'opaque', EXISTS (
        SELECT FROM family JOIN pg_class ON oid = id
        WHERE id <> (SELECT id FROM target) AND (
            NOT relispartition
            OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = id AND conislocal AND conparentid = 0)
            OR EXISTS (SELECT FROM pg_index WHERE indrelid = id AND indisunique
                       AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid))))
)::text
