-- What every table's definition has, as JSON in `own`. It follows `given`, which has the quoted name.
target AS (SELECT name::regclass::oid AS id FROM given),
attribute AS (
    SELECT attnum, attname, atttypid, atttypmod, attnotnull, attgenerated, attidentity, attcollation,
           row_number() OVER (ORDER BY attnum) - 1 AS place,
           (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = id AND adnum = attnum) AS preset,
           has_column_privilege(id, attnum, 'INSERT') = has_any_column_privilege(id, 'INSERT')
               AND has_column_privilege(id, attnum, 'UPDATE') = has_any_column_privilege(id, 'UPDATE') AS open
    FROM pg_attribute JOIN target ON attrelid = id
    WHERE attnum > 0 AND NOT attisdropped
),
-- Each column's type, then the types under its domains.
layer (attnum, type, modifier) AS (
    SELECT attnum, atttypid, atttypmod FROM attribute
    UNION ALL
    SELECT attnum, typbasetype, typtypmod FROM layer JOIN pg_type ON oid = type WHERE typtype = 'd'
),
own (value) AS (SELECT json_build_object(
    'temporary', (SELECT relpersistence = 't' FROM pg_class JOIN target ON oid = id),
    'columns', ARRAY(
        SELECT json_build_object(
            'name', attname, 'declared', format_type(atttypid, atttypmod), 'not_null', attnotnull,
            'filled', CASE
                WHEN attgenerated <> '' THEN 'Generated'
                WHEN attidentity <> '' OR preset LIKE 'nextval(%' THEN 'Sequence'
                WHEN preset IS NOT NULL OR own.typdefault IS NOT NULL THEN 'Default'
                ELSE 'Null' END,
            'preset', CASE
                WHEN attgenerated <> '' THEN NULL
                WHEN attidentity <> '' THEN format('nextval(%L)', pg_get_serial_sequence((SELECT name FROM given), attname))
                ELSE coalesce(preset, pg_get_expr(own.typdefaultbin, 0)) END,
            'open', open,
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
            'null_equal', (to_jsonb(pg_index) ->> 'indnullsnotdistinct') IS NOT DISTINCT FROM 'true',
            'deferred', EXISTS (
                SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f' AND condeferred),
            'whole', indisvalid AND NOT indisexclusion AND indpred IS NULL,
            'collations', ARRAY(
                SELECT json_build_array(place, collnamespace::regnamespace || '.' || quote_ident(collname))
                FROM generate_series(0, indnkeyatts - 1) AS i JOIN attribute ON attnum = indkey[i]
                JOIN pg_collation ON pg_collation.oid = indcollation[i] ORDER BY i),
            'plain', NOT EXISTS (
                    SELECT FROM pg_collation WHERE oid = ANY (indcollation) AND NOT collisdeterministic)
                AND NOT EXISTS (
                    SELECT FROM generate_series(0, indnkeyatts - 1) AS i
                    JOIN attribute ON attnum = indkey[i] AND attcollation <> indcollation[i]))
        FROM pg_index JOIN target ON indrelid = id ORDER BY indexrelid),
    'checks', ARRAY(
        SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint JOIN target ON conrelid = id
        WHERE contype = 'c' ORDER BY oid),
    'is_readable', (SELECT has_table_privilege(id, 'SELECT') FROM target),
    'merges',
        EXISTS (SELECT FROM pg_class JOIN target ON oid = id WHERE relkind = 'r')
        AND NOT EXISTS (SELECT FROM pg_index JOIN target ON indrelid = id WHERE NOT indimmediate),
    -- If this is false, all of ties.sql would be empty or false. A foreign key has triggers at both ends.
    'has_ties', (
        SELECT relkind <> 'r' OR relpersistence = 'u' OR relispartition OR relhassubclass
            OR relhastriggers OR relhasrules OR relrowsecurity
            OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = pg_class.oid)
            -- A type that is not built in may be a domain, which may call functions too.
            OR EXISTS (SELECT FROM attribute WHERE atttypid >= 10000)
            OR EXISTS (
                SELECT FROM pg_depend WHERE refclassid = 'pg_proc'::regclass
                AND classid IN ('pg_attrdef'::regclass, 'pg_constraint'::regclass) AND objid = ANY (
                    ARRAY(SELECT oid FROM pg_attrdef WHERE adrelid = pg_class.oid)
                    || ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = pg_class.oid)))
        FROM pg_class WHERE oid = (SELECT id FROM target))
))
